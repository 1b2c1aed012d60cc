"""A scan as the networks see it: evenly spaced, untilted, and always in the same order of axes.

With axial slices that order is towards the head, the back and the patient's left.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from foveate.arrays import Array
from foveate.organs.image.mask import Box
from foveate.organs.image.scan import Grid

THICK_RATIO = 2.5  # Slices this much thicker than their pixels are not cut across.
# The networks bear this much error of scale. Within it the scan's own voxels serve, unblurred.
SCALE_TOLERANCE = 1.2


@dataclass(frozen=True)
class Slicing:
    """Which way a district's scans are sliced."""

    across: int = 2  # the patient axis that the slices are stacked along
    thick: bool = False  # follow a scan's own thick slices, however oblique
    flat: bool = False  # work slice by slice, on the scan's own slices


def is_thick(grid: Grid) -> bool:
    return bool(grid.spacing.max() > THICK_RATIO * np.median(grid.spacing))


def directions(grid: Grid) -> Array:
    """The unit vector of each of the grid's axes, as rows."""
    steps = np.array([grid.normal, grid.row_step, grid.column_step])
    return steps / np.linalg.norm(steps, axis=1, keepdims=True)


def box_of(low: Array, high: Array, shape: tuple[int, ...]) -> Box:
    """The voxels of `shape` from fractional index `low` to `high`; at least the nearest one."""
    start = np.clip(np.floor(low + 1e-3), 0, np.subtract(shape, 1)).astype(int)
    stop = np.clip(np.ceil(high - 1e-3) + 1, start + 1, shape).astype(int)
    return tuple(map(slice, start.tolist(), stop.tolist()))


def box_within(inner: Box, outer: Box) -> Box:
    """`inner`, counted from the corner of `outer`."""
    return tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(inner, outer, strict=True))


def box_ends(box: Box) -> tuple[Array, Array]:
    return np.array([side.start for side in box]), np.array([side.stop for side in box])


class ResampledGrid:
    """`grid` at about `spacing` (mm, in the resampled grid's order of axes; the grid's own if None)."""

    def __init__(self, grid: Grid, slicing: Slicing, spacing: Array | None = None) -> None:
        self.grid = grid
        self.order, self._flipped = _orientation(grid, slicing)
        gaps = np.diff(grid.origins @ grid.normal)
        native = np.r_[np.median(gaps) if len(gaps) else grid.thickness, grid.spacing[1:]]
        ratio = np.ones(3) if spacing is None else spacing[np.argsort(self.order)] / native
        if slicing.flat:
            ratio[self.order[0]] = 1
        nearest = np.maximum(1, np.round(ratio))
        self._steps = np.where(np.abs(np.log(ratio / nearest)) < np.log(SCALE_TOLERANCE), nearest, ratio)
        self._bins = np.maximum(1, self._steps).astype(int)

        # `_frame` has the grid's order of axes, so its planes are parallel to the scan's slices.
        axes = np.c_[grid.normal * native[0], grid.row_step, grid.column_step]
        offsets = np.linalg.solve(axes, (grid.origins - grid.origins[0]).T).T
        extent = np.ptp(offsets, axis=0) + np.array([1, *grid.shape[1:]])
        self._size = np.maximum(1, np.ceil(extent / self._steps - 0.05)).astype(int)
        first = grid.origins[0] + axes @ (offsets.min(0) + (self._steps - 1) / 2)
        self._frame = axes * self._steps, first

        self.shape = tuple(self._size[self.order].tolist())
        self.spacing = (native * self._steps)[self.order]
        self.axes = (self._frame[0] * np.where(self._flipped, -1, 1))[:, self.order]
        self.origin = first + self._frame[0] @ np.where(self._flipped, self._size - 1, 0)

    @property
    def whole(self) -> Box:
        return tuple(slice(0, size) for size in self.shape)

    def to_patient(self, index: Array) -> Array:
        return index @ self.axes.T + self.origin

    def to_index(self, points: Array) -> Array:
        return (points - self.origin) @ np.linalg.inv(self.axes).T

    def holds(self, point: Array, margin: Array | float = 0.0) -> bool:
        """Whether a patient point is inside, or at most `margin` mm outside."""
        from_middle = np.abs(self.to_index(point) - np.subtract(self.shape, 1) / 2)
        return bool((from_middle <= np.divide(self.shape, 2) + margin / self.spacing).all())

    def take(self, read: Callable[[Box], Array], box: Box) -> Array:
        """A box of the resampled grid, as float32. `read` gives any box of a volume on the scan's grid."""
        from foveate.organs.image import sampling

        start, size = self._in_frame(box)
        corners = start + np.arange(size[0])[:, None] * [1, 0, 0]
        origins = self.grid.to_index(corners @ self._frame[0].T + self._frame[1])
        half = (self._bins - 1) / 2
        reach = (size - 1) * self._steps * [0, 1, 1]
        low = np.maximum(np.floor(origins.min(0) - half + 1e-3), 0)
        whole_bins = np.ceil((origins.max(0) + reach - half - low) / self._bins - 1e-3) + 1
        source = box_of(low, low + whole_bins * self._bins - 1, self.grid.shape)
        values = read(source)
        if self._bins.max() > 1:
            # Each further type would be compiled anew.
            kind = values.dtype if values.dtype in (np.int16, np.uint8) else np.dtype(np.float32)
            values = sampling.binned(np.require(values, kind, ("C", "W")), *self._bins)
        origins = ((origins - box_ends(source)[0] - half) / self._bins).round(3)
        down, right = np.diag(self._steps / self._bins)[1:]
        block = _planes(values, origins, down, right, size)
        return np.ascontiguousarray(np.flip(block, self._backwards).transpose(self.order))

    def scan_box(self, box: Box) -> Box:
        """The scan's voxels that a box of the resampled grid covers."""
        start, size = self._in_frame(box)
        layers = start - 0.5 + np.arange(size[0] + 1)[:, None] * [1, 0, 0]
        corners = np.r_[layers, layers + size * [0, 1, 1]]
        index = self.grid.to_index(corners @ self._frame[0].T + self._frame[1])
        return box_of(index.min(0) + 0.5, index.max(0) - 0.5, self.grid.shape)

    def give(self, block: Array, box: Box) -> Array:
        """The reverse of `take`: `block`, which fills `box`, on the voxels of `scan_box(box)`."""
        block = np.flip(block.transpose(np.argsort(self.order)), self._backwards)
        start, stop = box_ends(self.scan_box(box))
        corners = self.grid.to_patient(start + np.arange(stop[0] - start[0])[:, None] * [1, 0, 0])
        origins = np.linalg.solve(self._frame[0], (corners - self._frame[1]).T).T - self._in_frame(box)[0]
        down, right = np.diag(1 / self._steps)[1:]
        return _planes(block, origins.round(3), down, right, stop - start)

    @property
    def _backwards(self) -> tuple[int, ...]:
        return tuple(np.flatnonzero(self._flipped))

    def _in_frame(self, box: Box) -> tuple[Array, Array]:
        start, stop = (ends[np.argsort(self.order)] for ends in box_ends(box))
        return np.where(self._flipped, self._size - stop, start), stop - start


@dataclass(frozen=True, eq=False)
class Block:
    """Values that fill a box of a resampled grid."""

    resampled: ResampledGrid
    box: Box
    values: Array

    def to_patient(self, index: Array) -> Array:
        return self.resampled.to_patient(index + box_ends(self.box)[0])

    def to_index(self, points: Array) -> Array:
        return self.resampled.to_index(points) - box_ends(self.box)[0]

    @property
    def corner(self) -> Array:
        """The first voxel, in mm along the grid's axes, which all grids of one scan and slicing share."""
        return self.to_patient(np.zeros(3)) @ np.linalg.inv(self.resampled.axes).T * self.resampled.spacing

    def places(self, axis: int) -> Array:
        """Likewise, each voxel along one axis."""
        return self.corner[axis] + np.arange(self.values.shape[axis]) * self.resampled.spacing[axis]


def _planes(values: Array, origins: Array, down: Array, right: Array, size: Array) -> Array:
    from foveate.organs.image import sampling

    values = np.require(values, np.float32, ("C", "W"))
    is_aligned = down[1] == right[2] == 1 and (origins == np.arange(len(origins))[:, None] * [1, 0, 0]).all()
    if is_aligned and values.shape == tuple(size):
        return values
    return sampling.planes(values, np.ascontiguousarray(origins), down, right, size[1], size[2])


def _orientation(grid: Grid, slicing: Slicing) -> tuple[list[int], Array]:
    """The grid axis behind each resampled grid axis, and which grid axes run backwards."""
    wanted = [slicing.across, *(axis for axis in (2, 1, 0) if axis != slicing.across)]
    cosines = directions(grid)[:, wanted]
    orders = list(permutations(range(3)))
    if slicing.thick and is_thick(grid):
        orders = [order for order in orders if order[0] == grid.spacing.argmax()]
    order = list(max(orders, key=lambda order: np.abs(cosines[order, range(3)]).sum()))
    return order, (cosines[order, range(3)] < 0)[np.argsort(order)]
