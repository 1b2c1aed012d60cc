"""How far each plane of an RTSTRUCT or a SEG reaches along its normal. Neither has to say."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from foveate.arrays import Array
from foveate.organs.image.scan import Grid, missing_between

SAME_PLANE_MM = 0.05
_ON_SLICE = 0.1  # of the step between slices
_THICKEST_SLICE_MM = 20


def slabs(
    points: Array, normal: Array, others: Sequence[Array], grid: Grid, is_source: bool, stated: float = 0
) -> Array:
    """The two heights along `normal` between which each of a structure's planes holds.

    `points` has a point of each plane, and `others` has those of every structure of the file. `is_source`
    says that they were drawn on the scan of `grid`, and `stated` is the spacing that the file gives.
    """
    heights, step = points @ normal, np.abs(normal @ grid.affine[:3, :3]).max()
    is_coarser = grid.is_even and stated > 1.5 * step
    if is_source and not is_coarser and _lie_on_slices(points, normal, grid):
        # Each labels its own slice alone, however sparsely they were drawn.
        reach = np.diff(grid.origins @ grid.normal).min(initial=step) / 2
        return heights[:, None] + [-reach, reach]
    if stated:  # Positions are rounded, and no slice may fall into the crack between two planes.
        return heights[:, None] + np.array([-0.501, 0.501]) * stated
    levels = [_distinct(other @ normal) for other in others if len(other)]
    # Structures that share a plane were drawn on the same slices, and show where this one skips some.
    sharing = [own for own in levels if np.abs(own[:, None] - heights).min() <= SAME_PLANE_MM]
    planes = _distinct(np.concatenate([heights, *sharing]))
    steps = np.concatenate([np.diff(own) for own in levels])
    steps = steps[steps <= _THICKEST_SLICE_MM]
    ends = _halfway(planes, float(np.percentile(steps, 50, method="lower")) if len(steps) else step)
    return ends[np.searchsorted(planes, heights, side="right") - 1]


def _lie_on_slices(points: Array, normal: Array, grid: Grid) -> bool:
    slices = grid.to_index(points)[:, 0]
    slices = slices[(slices > -0.5) & (slices < grid.shape[0] - 0.5)]
    return bool(abs(normal @ grid.normal) > 1 - 1e-6 and (np.abs(slices - slices.round()) < _ON_SLICE).all())


def _distinct(heights: Array) -> Array:
    heights = np.sort(heights)
    return heights[np.diff(heights, prepend=-np.inf) > SAME_PLANE_MM]


def _halfway(planes: Array, usual_step: float) -> Array:
    """A plane reaches halfway to the next. Where none is next, it reaches as far as on its other side."""
    steps = np.diff(planes)
    steps[[*missing_between(planes), *np.flatnonzero(steps > _THICKEST_SLICE_MM)]] = np.nan
    sides = np.c_[np.r_[np.nan, steps], np.r_[steps, np.nan]]
    sides = np.nan_to_num(np.where(np.isnan(sides), sides[:, ::-1], sides), nan=usual_step)
    return planes[:, None] + sides * [-0.5, 0.5]
