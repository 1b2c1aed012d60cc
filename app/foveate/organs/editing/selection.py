"""Voxels chosen by their grey value, or by where they are seen."""

import numpy as np
import scipy  # Its parts load when they are first used.

from foveate.arrays import Array
from foveate.organs.editing.cells import box_between, ends_of
from foveate.organs.image.mask import Mask, bounding_box
from foveate.organs.image.scan import Grid, Scan

FIRST_REACH = 24  # voxels from the seed


def thresholded(scan: Scan, low: float, high: float, within: Mask | None = None) -> Mask:
    """The voxels from `low` to `high`, both included."""
    if within is None:
        return Mask.from_array(_between(scan.voxels, low, high))
    voxels = within.voxels & _between(scan.voxels[within.box], low, high)
    return Mask(within.shape, within.corner, voxels).trimmed()


def grown_region(scan: Scan, seed: Array, tolerance: float) -> Mask:
    """The voxels joined face to face with `seed` whose grey is within `tolerance` of that round it."""
    shape = scan.grid.shape
    level = float(
        np.median(scan.voxels[box_between(np.subtract(seed, (0, 1, 1)), np.add(seed, (1, 2, 2)), shape)])
    )
    box = box_between(seed - FIRST_REACH, seed + FIRST_REACH, shape)
    while True:  # Most regions are far smaller than the scan, so the box grows only where they reach it.
        start, stop = ends = ends_of(box)
        alike = _between(scan.voxels[box], level - tolerance, level + tolerance)
        alike[tuple(seed - start)] = True
        parts = scipy.ndimage.label(alike)[0]
        region = parts == parts[tuple(seed - start)]
        is_reached = ends_of(bounding_box(region)) + start == ends
        ends = ends + is_reached * np.array([[-1], [1]]) * 2 * (stop - start)
        if (wider := box_between(ends[0], ends[1], shape)) == box:
            return Mask(shape, start, region).trimmed()
        box = wider


def seen_through(mask: Mask, grid: Grid, projection: Array, stencil: Array) -> Mask:
    """The mask's voxels that fall on the true pixels of a picture.

    `projection` (2, 4) takes a patient's (x, y, z, 1) to a row and a column of `stencil`.
    """
    framed = np.pad(stencil, 1)
    steps = projection[:, :3] @ np.transpose([grid.row_step, grid.column_step])
    pixels = np.indices(mask.voxels.shape[1:]) + mask.corner[1:, None, None]
    offsets = np.tensordot(steps, pixels, 1).astype(np.float32)
    origins = (grid.origins[mask.box[0]] @ projection[:, :3].T + projection[:, 3] + 1.5).astype(np.float32)
    seen = mask.voxels.copy()
    for section, origin in zip(seen, origins, strict=True):
        rows, columns = (
            np.clip(offset[section] + start, 0, size - 1).astype(np.int32)
            for offset, start, size in zip(offsets, origin, framed.shape, strict=True)
        )
        section[section.copy()] = framed[rows, columns]
    return Mask(mask.shape, mask.corner, seen).trimmed()


def _between(values: Array, low: float, high: float) -> Array:
    if values.dtype.kind in "iu":  # Compared with a fraction, every voxel would first become a double.
        low, high = int(np.ceil(low)), int(np.floor(high))
    chosen = np.empty(values.shape, bool)
    for section, out in zip(values, chosen, strict=True):
        np.logical_and(section >= low, section <= high, out=out)
    return chosen
