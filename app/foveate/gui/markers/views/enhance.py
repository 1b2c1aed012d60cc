"""The contrast-enhanced mode, in which a marker looks the same over bone as over soft tissue."""

import numpy as np

from foveate.arrays import Array

BACKGROUND_PX = 16  # wider than any marker
ROWS_ALIKE = 4  # The background changes slowly, so working it out for every fourth row does not show.
SPREADS_SHOWN = 12


def enhance(pixels: Array) -> Array:
    """Each pixel relative to its surroundings, as uint8 round mid-grey. X-ray shadows multiply."""
    from PIL import Image

    values, (rows, columns) = pixels.astype(np.float32), pixels.shape
    coarse = np.asarray(
        Image.fromarray(values[::ROWS_ALIKE]).reduce((BACKGROUND_PX, BACKGROUND_PX // ROWS_ALIKE))
    )
    floor = 0.1 * coarse.mean() + 1e-6  # Without it the black outside the field of view turns to noise.
    size, covered = (columns, -(-rows // ROWS_ALIKE)), (0, 0, columns / BACKGROUND_PX, rows / BACKGROUND_PX)
    background = np.asarray(Image.fromarray(coarse + floor).resize(size, Image.Resampling.BILINEAR, covered))
    values += floor
    spread = np.quantile(np.abs(values[:: 2 * ROWS_ALIKE, ::9] / background[::2, ::9] - 1), 0.75)
    gain = np.float32(128 / (SPREADS_SHOWN * max(spread, 1e-4)))
    values *= (gain / background).repeat(ROWS_ALIKE, axis=0)[:rows]
    values += 128 - gain
    return values.clip(0, 255, out=values).astype(np.uint8)
