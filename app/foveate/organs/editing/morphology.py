"""The usual changes of a mask's shape. Each works within the mask's box, and gives a new mask."""

import numpy as np
import scipy  # Its parts load when they are first used.

from foveate.arrays import Array
from foveate.organs.editing.cells import box_between, ends_of, joined
from foveate.organs.image.mask import Box, Mask
from foveate.organs.image.scan import Grid
from foveate.threads import in_parallel

TOUCHING = np.ones((3, 3, 3), bool)  # Voxels that share a corner are of one part.
SQUARED_RADIUS = 30_000  # Squared distances are counted in such shares of it, so that two fit 16 bits.


def union(mask: Mask, other: Mask) -> Mask:
    box = joined(mask.box, other.box)
    return _placed(mask, box, mask.read(box) | other.read(box))


def intersection(mask: Mask, other: Mask) -> Mask:
    return _placed(mask, mask.box, mask.voxels & other.read(mask.box))


def difference(mask: Mask, other: Mask) -> Mask:
    return _placed(mask, mask.box, mask.voxels & ~other.read(mask.box))


def largest_part(mask: Mask, grid: Grid) -> Mask:
    parts, volumes = _parts(mask, grid)
    return _placed(mask, mask.box, mask.voxels & (parts == volumes.argmax()))


def without_islands(mask: Mask, grid: Grid, smallest_ml: float) -> Mask:
    parts, volumes = _parts(mask, grid)
    return _placed(mask, mask.box, mask.voxels & (volumes >= 1000 * smallest_ml)[parts])


def holes_filled(mask: Mask, across: int | None = None) -> Mask:
    """What is enclosed in 3D or, given the axis `across` some slices, what is enclosed within its slice."""
    neighbours = scipy.ndimage.generate_binary_structure(3, 1)
    if across is not None:
        neighbours.swapaxes(0, across)[[0, 2]] = False
    gaps, count = scipy.ndimage.label(np.pad(~mask.voxels, 1, constant_values=True), neighbours)
    is_filled = np.ones(count + 1, bool)
    is_filled[gaps[0, 0, 0] if across is None else gaps.swapaxes(0, across)[:, 0, 0]] = False
    return _placed(mask, mask.box, is_filled[gaps[1:-1, 1:-1, 1:-1]])


def smoothed(mask: Mask, grid: Grid, width_mm: float) -> Mask:
    """A majority vote, weighted by a Gaussian with this full width at half maximum."""
    box = _widened(mask, np.ones(3))  # Beyond this there is no organ, unless the scan ends there.
    share = mask.read(box).astype(np.float32)
    across, down, along = (  # As matrices, the three blurs run several times as fast.
        scipy.ndimage.gaussian_filter1d(np.eye(size, dtype=np.float32), sigma, 0, mode="nearest")
        for size, sigma in zip(share.shape, width_mm / 2.355 / grid.spacing, strict=True)
    )
    for section in share:
        section[...] = down @ section @ along.T
    for section in share.swapaxes(0, 1):
        section[...] = across @ section
    return _placed(mask, box, share > 0.5)


def grown(mask: Mask, grid: Grid, millimetres: float) -> Mask:
    """Every voxel whose centre is within that distance of one of the mask's."""
    box = _widened(mask, millimetres / _least_steps(grid))
    return _placed(mask, box, _within(mask.read(box), box, grid, millimetres))


def shrunk(mask: Mask, grid: Grid, millimetres: float) -> Mask:
    """Where the scan cuts the organ off, it does not shrink: that is not its surface."""
    box = _widened(mask, np.ones(3))
    return _placed(mask, box, ~_within(~mask.read(box), box, grid, millimetres))


def _within(voxels: Array, box: Box, grid: Grid, radius: float) -> Array:
    """A Euclidean distance transform that looks no farther than `radius`, and so is ten times as quick."""
    scale = SQUARED_RADIUS / (radius * 1.0005) ** 2
    heights = (grid.origins @ grid.normal)[box[0]]
    far = np.uint16(SQUARED_RADIUS + 1)
    apart = np.where(voxels, np.uint16(0), far)

    def section(index: int) -> Array:
        squares, costs = apart[index].copy(), scale * (heights - heights[index]) ** 2
        for other in np.flatnonzero(costs <= SQUARED_RADIUS):
            np.minimum(squares, apart[other] + np.uint16(costs[other]), out=squares)
        for step in grid.spacing[1:]:
            before = squares.copy()
            for shift in range(1, min(int(radius * 1.0005 / step), len(squares) - 1) + 1):
                moved = before + np.uint16(scale * (shift * step) ** 2)
                np.minimum(squares[shift:], moved[:-shift], out=squares[shift:])
                np.minimum(squares[:-shift], moved[shift:], out=squares[:-shift])
            squares = np.ascontiguousarray(squares.T)
        return squares < far

    return np.array(in_parallel(section, range(len(voxels))), bool).reshape(voxels.shape)


def _least_steps(grid: Grid) -> Array:
    return np.r_[np.diff(grid.origins @ grid.normal).min(initial=grid.spacing[0]), grid.spacing[1:]]


def _parts(mask: Mask, grid: Grid) -> tuple[Array, Array]:
    """Each voxel's part, numbered from 1, and each number's volume in mm³."""
    parts, count = scipy.ndimage.label(mask.voxels, TOUCHING)
    volumes = np.zeros(count + 1)
    for section, inside, volume in zip(parts, mask.voxels, grid.voxel_volumes[mask.box[0]], strict=True):
        volumes += np.bincount(section[inside], minlength=count + 1) * volume
    return parts, volumes


def _widened(mask: Mask, by: Array) -> Box:
    start, stop = ends_of(mask.box)
    return box_between(start - by, stop + by, mask.shape)


def _placed(like: Mask, box: Box, voxels: Array) -> Mask:
    return Mask(like.shape, ends_of(box)[0], voxels).trimmed()
