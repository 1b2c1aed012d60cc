"""Grey values on the scale that the networks learn on: about -2 for air to 2 for the brightest tissue."""

import numpy as np

from foveate.arrays import Array
from foveate.organs.image.mask import Box, bounding_box
from foveate.organs.image.scan import Scan

AIR_HU = -1000
CT_SCALE = 0.6
BODY_LEVEL = -1.1  # after `normalised`: brighter than air and lung
EVERYWHERE = (slice(None),) * 3


def is_ct(scan: Scan) -> bool:
    """Where the file does not say: only CT has air, or lung, far below zero."""
    if scan.modality:
        return scan.modality == "CT"
    return bool(np.mean(scan.voxels[::2, ::4, ::4] < AIR_HU / 2) > 0.002)


def bright_level(values: Array, by_slice: bool, within: Box = EVERYWHERE) -> Array:
    """The mean of the brighter tissue `within` a box, against which scans other than CT are measured.

    Thick MR slices are acquired one at a time and often scaled so, hence `by_slice`.
    """
    sample = values[:, within[1], within[2]] if by_slice else values[within][::2, ::2, ::2]
    over = (1, 2) if by_slice else None
    bright = sample > sample.mean(over, keepdims=True)
    level = np.abs(sample * bright).sum(over, keepdims=True) / (bright.sum(over, keepdims=True) + 1e-6)
    return np.where(level > 0, level, 1).astype(np.float32)


def levelled(values: Array, hounsfield: bool, by_slice: bool, within: Box = EVERYWHERE) -> Array:
    """CT keeps its Hounsfield units. In other scans, bright tissue becomes 1."""
    return np.maximum(values, AIR_HU) if hounsfield else values / bright_level(values, by_slice, within)


def compressed(values: Array, hounsfield: bool) -> Array:
    """Levelled values as the networks take them."""
    return CT_SCALE * np.arcsinh(values / 60) if hounsfield else 2 * np.arcsinh(1.5 * values) - 1.5


def expanded(values: Array) -> Array:
    """Compressed CT back in Hounsfield units."""
    return 60 * np.sinh(values / CT_SCALE)


def normalised(values: Array, hounsfield: bool, by_slice: bool, within: Box = EVERYWHERE) -> Array:
    return compressed(levelled(values, hounsfield, by_slice, within), hounsfield)


def air(hounsfield: bool) -> float:
    """The levelled value of air."""
    return AIR_HU if hounsfield else 0.0


def body_box(values: Array) -> Box:
    """The part of a normalised volume that is not air, with a margin; all of it if all is air."""
    box = bounding_box(values > BODY_LEVEL)
    ends = zip(box, values.shape, strict=True)
    return tuple(slice(max(side.start - 2, 0), min(side.stop + 2, n) if side.stop else n) for side, n in ends)
