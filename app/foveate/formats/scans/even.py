"""Puts unevenly spaced slices on an even grid, for the formats that can hold no other."""

from __future__ import annotations

import numpy as np

from foveate.arrays import Array
from foveate.formats.scans.volume import affine_of
from foveate.organs.image.scan import Grid

_MOST_SLICES_PER_SLICE = 8
_ROUNDING_MM = 0.101


def written_grid(grid: Grid) -> Grid:
    """Some scanners round positions to a tenth of a millimetre, which is no reason to resample."""
    off = np.abs(Grid.from_affine(grid.shape, grid.affine).origins - grid.origins).max()
    return grid if grid.is_even or off <= min(_ROUNDING_MM, grid.spacing.min() / 4) else upright_grid(grid)


def upright_grid(grid: Grid) -> Grid:
    """The even, upright grid that covers `grid`, with its pixel size and about its smallest step."""
    heights = (grid.origins - grid.origins[0]) @ grid.normal
    gaps = min(round(heights[-1] / np.diff(heights).min()), _MOST_SLICES_PER_SLICE * len(heights))
    shifts = _shifts(grid, grid.origins[0])
    low, high = np.floor(shifts.min(axis=0) + 0.01), np.ceil(shifts.max(axis=0) - 0.01)
    origin = grid.origins[0] + low @ [grid.row_step, grid.column_step]
    steps = [grid.normal * heights[-1] / gaps, grid.row_step, grid.column_step]
    return Grid.from_affine(
        (gaps + 1, *(grid.shape[1:] + high - low).astype(int).tolist()), affine_of(steps, origin)
    )


def evened(voxels: Array, grid: Grid, even: Grid, is_labels: bool) -> Array:
    """Labels take the nearest voxel, and a scan is interpolated. Any further axes are kept."""
    from scipy.ndimage import affine_transform

    shifts, outside = _shifts(grid, even.origins[0]), 0 if is_labels else voxels.min()
    result = np.empty((*even.shape, *voxels.shape[3:]), voxels.dtype)

    def moved(index: int) -> Array:
        offset = np.r_[-shifts[index].round(3), np.zeros(voxels.ndim - 3)]
        order, kind = (0, voxels.dtype) if is_labels else (1, np.float64)
        scale = np.eye(len(offset))
        return affine_transform(
            voxels[index], scale, offset, result.shape[1:], kind, order, "grid-constant", outside
        )

    for index, place in enumerate(grid.to_index(even.origins)[:, 0].clip(0, len(voxels) - 1).round(3)):
        below, share = int(place), place % 1
        if is_labels or not share:
            plane = moved(below + (share > 0.5))
        else:
            plane = moved(below) * (1 - share) + moved(below + 1) * share
        result[index] = plane if is_labels or voxels.dtype.kind == "f" else plane.round()
    return result


def _shifts(grid: Grid, origin: Array) -> Array:
    """By how many rows and columns each slice starts beside `origin`."""
    return (grid.origins - origin) @ np.linalg.pinv([grid.row_step, grid.column_step])
