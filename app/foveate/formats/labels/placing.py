"""Carries a mask from its own grid to a scan's, by patient coordinates."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from foveate.arrays import Array
from foveate.formats.scans.volume import affine_of, same_grid
from foveate.organs.image.mask import Mask
from foveate.organs.image.scan import Grid

_CORNERS = np.array(list(itertools.product((0, 1), repeat=3)))
_ON_VOXEL = 0.05
_TIE = 1e-3  # Grids often differ by exactly half a voxel, where rounding noise must not decide.


def place(mask: Mask, source: Grid, target: Grid) -> Mask:
    """Each voxel of `target` takes the nearest of the even grid `source`."""
    if same_grid(source, target):
        return mask
    if not mask.voxels.size:
        return Mask.empty(target.shape)
    corners = np.c_[mask.corner - 0.5 + _CORNERS * mask.voxels.shape, np.ones(8)] @ source.affine[:3].T
    low, high = _box_round(corners, target)
    if (low >= high).any():
        return Mask.empty(target.shape)
    to_source = np.linalg.inv(source.affine[:3, :3])
    steps = np.array([target.row_step, target.column_step]) @ to_source.T
    # One voxel of padding takes whatever lies outside.
    starts = (target.origins[low[0] : high[0]] - source.origins[0]) @ to_source.T - mask.corner + 1.5 + _TIE
    padded = np.pad(mask.voxels, 1)
    rows, columns = np.ogrid[low[1] : high[1], low[2] : high[2]]
    # An index that varies along rows or columns alone stays one-dimensional, which is far quicker.
    ramps = [
        sum(step * along for step, along in zip(pair, (rows, columns), strict=True) if abs(step) > 1e-7)
        for pair in steps.T
    ]
    voxels = np.empty(high - low, bool)
    for plane, start in zip(voxels, starts, strict=True):
        sides = zip(start, ramps, padded.shape, strict=True)
        plane[:] = padded[
            tuple(np.clip(first + ramp, 0, size - 1).astype(int) for first, ramp, size in sides)
        ]
    return Mask(target.shape, low, voxels).trimmed()


def _box_round(corners: Array, grid: Grid) -> tuple[Array, Array]:
    slices = grid.to_index(corners)[:, 0]
    first, stop = np.clip([np.ceil(slices.min() - 0.01), np.floor(slices.max() + 0.01) + 1], 0, grid.shape[0])
    if first >= stop:
        return np.zeros(3, int), np.zeros(3, int)
    offsets = (corners[:, None] - grid.origins[int(first) : int(stop)]).reshape(-1, 3)
    within = offsets @ np.linalg.pinv([grid.row_step, grid.column_step])
    ends = np.clip([np.floor(within.min(axis=0)), np.ceil(within.max(axis=0)) + 1], 0, grid.shape[1:])
    return np.r_[first, ends[0]].astype(int), np.r_[stop, ends[1]].astype(int)


def place_sheet(
    pixels: Array, origin: Array, steps: Sequence[Array], normal: Array, slab: Array, target: Grid
) -> Mask:
    """One plane of labels, which holds between the heights `slab`. Its first pixel is at `origin`."""
    affine = affine_of([normal * np.ptp(slab), *steps], origin + (slab.mean() - origin @ normal) * normal)
    return place(Mask.from_array(pixels[None]), Grid.from_affine((1, *pixels.shape), affine), target)


def is_crop(part: Grid, whole: Grid) -> bool:
    """Whether every voxel of `part` is one of `whole`, in any order of the axes."""
    index = whole.to_index(part.to_patient(np.r_[_CORNERS * np.subtract(part.shape, 1), _CORNERS]))
    is_inside = ((index[:8] > -0.5) & (index[:8] < np.subtract(whole.shape, 0.5))).all()
    return bool(is_inside and np.abs(index - index.round()).max() < _ON_VOXEL)


def union(masks: Iterable[Mask], shape: tuple[int, ...]) -> Mask:
    parts = [mask for mask in masks if mask.voxels.size]
    if not parts:
        return Mask.empty(shape)
    low = np.min([part.corner for part in parts], axis=0)
    whole = Mask(
        shape, low, np.zeros(np.max([part.corner + part.voxels.shape for part in parts], axis=0) - low, bool)
    )
    for part in parts:
        whole.write(part.box, whole.read(part.box) | part.voxels)
    return whole
