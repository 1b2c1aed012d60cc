"""The contrast-enhanced mode, in which a marker looks the same over bone as over soft tissue."""

import numpy as np

from foveate.arrays import Array

BACKGROUND_PX = 16  # wider than any marker
SPREADS_SHOWN = 12


def enhance(pixels: Array) -> Array:
    """Each pixel relative to its surroundings, as uint8 round mid-grey. X-ray shadows multiply."""
    from PIL import Image

    values = pixels.astype(np.float32)
    coarse = np.asarray(Image.fromarray(values).reduce(BACKGROUND_PX))
    floor = 0.1 * coarse.mean() + 1e-6  # Without it the black outside the field of view turns to noise.
    rows, columns = pixels.shape
    covered = 0, 0, columns / BACKGROUND_PX, rows / BACKGROUND_PX
    background = Image.fromarray(coarse + floor).resize((columns, rows), Image.Resampling.BILINEAR, covered)
    values += floor
    values /= np.asarray(background)
    spread = np.quantile(np.abs(values[::9, ::9] - 1), 0.75) + 1e-6
    values -= 1
    values *= np.float32(128 / (SPREADS_SHOWN * spread))
    values += 128
    return values.clip(0, 255, out=values).astype(np.uint8)
