"""The retina: each slice as a small square of samples, centred on the body."""

import numpy as np

from foveate.arrays import Array
from foveate.organs.attention.anatomy import Anatomy, Overview, centre_of
from foveate.organs.image import contrast

SIDE = 32
CELL = 2  # pixels of the overview across one sample


def retina(overview: Overview, anatomy: Anatomy) -> Array:
    """(slices, SIDE, SIDE), normalised. A cell has one size in mm in every scan, so size is evidence too."""
    centre = centre_of(overview.values > contrast.BODY_LEVEL)[1:]
    pitch = CELL * anatomy.coarse_spacing[1:] / overview.resampled.spacing[1:]
    fields = []
    for middle, step, size in zip(centre, pitch, overview.values.shape[1:], strict=True):
        apart = np.abs(middle + step * (np.arange(SIDE)[:, None] - (SIDE - 1) / 2) - np.arange(size))
        fields.append((np.clip((step + 1) / 2 - apart, 0, 1) / step).astype(np.float32))
    air = contrast.air(anatomy.hounsfield)
    return normalised(fields[0] @ (overview.levelled - air) @ fields[1].T + air, anatomy)


def normalised(samples: Array, anatomy: Anatomy) -> Array:
    """Each slice by itself, so that what else the scan shows changes nothing."""
    return contrast.normalised(samples, anatomy.hounsfield, by_slice=True)
