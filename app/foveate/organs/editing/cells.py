"""A coarse grid over a box of the scan, so that completing a lung costs no more than a kidney."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foveate.arrays import Array
from foveate.organs.image.mask import Box

MOST_CELLS = 48  # along one axis


def ends_of(box: Box) -> Array:
    """The starts and the stops, (2, 3)."""
    return np.array([(side.start, side.stop) for side in box]).T


def box_between(start: Array, stop: Array, shape: Sequence[int]) -> Box:
    low, high = np.clip(np.floor(start), 0, shape), np.clip(np.ceil(stop), 0, shape)
    return tuple(map(slice, low.astype(int).tolist(), high.astype(int).tolist()))


def joined(*boxes: Box) -> Box:
    """The box round all that hold anything."""
    full = [ends for ends in map(ends_of, boxes) if (ends[1] > ends[0]).all()]
    ends = np.concatenate(full or [np.zeros((2, 3), int)])
    return tuple(map(slice, ends.min(0).tolist(), ends.max(0).tolist()))


def sampled(values: Array, places: Sequence[Array]) -> Array:
    """Linear interpolation on the grid of `places`, which holds fractional indices for each axis."""
    for size, at in zip(values.shape, places, strict=True):
        weights = np.maximum(1 - abs(np.clip(at, 0, size - 1) - np.arange(size)[:, None]), 0)
        values = np.tensordot(values, weights.astype(np.float32), (0, 0))
    return values


@dataclass(frozen=True)
class Cells:
    """Equal cells that fill `box`. Along an axis with few voxels, each cell is one voxel."""

    box: Box

    @property
    def sizes(self) -> Array:
        """The box's size in voxels."""
        return np.diff(ends_of(self.box), axis=0)[0]

    @property
    def counts(self) -> Array:
        return np.minimum(self.sizes, MOST_CELLS)

    def means(self, block: Array) -> Array:
        """The mean in each cell of `block`, which holds the box's voxels."""
        across, down, along = map(_shares, self.sizes, self.counts)
        layers = []
        for shares in across:  # A layer at a time, so that the box is never held as floats.
            first, last = np.flatnonzero(shares)[[0, -1]]
            slab = (
                np.nan_to_num(block[first : last + 1]) if block.dtype.kind == "f" else block[first : last + 1]
            )
            layers.append(down @ np.tensordot(shares[first : last + 1], slab.astype(np.float32), 1) @ along.T)
        return np.array(layers)

    def at_voxels(self, values: Array, box: Box) -> Array:
        """The cells' `values`, interpolated to the voxels of any `box`."""
        sides = zip(box, self.box, self.counts / self.sizes, strict=True)
        return sampled(
            values,
            [(np.arange(to.start, to.stop) + 0.5 - own.start) * scale - 0.5 for to, own, scale in sides],
        )

    def voxels_of(self, cells: Box, shape: Sequence[int], margin: float = 0) -> Box:
        """The box of the scan that these cells cover, with a `margin` in cells."""
        (start, stop), corner, step = ends_of(cells), ends_of(self.box)[0], self.sizes / self.counts
        start, stop = np.maximum(start - margin, 0), np.minimum(stop + margin, self.counts)
        return box_between(corner + start * step + 1e-6, corner + stop * step - 1e-6, shape)


def _shares(size: int, count: int) -> Array:
    """(cells, voxels): each voxel's share of each cell."""
    edges, voxels = np.linspace(0, size, count + 1)[:, None], np.arange(size)
    overlap = np.minimum(edges[1:], voxels + 1) - np.maximum(edges[:-1], voxels)
    return (np.maximum(overlap, 0) * count / size).astype(np.float32)
