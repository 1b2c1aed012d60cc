"""Dynamic elastic interpolation: the sections of an organ between those that are known.

A force field pulls two contours towards each other in steps, stiffly at first and then ever more
locally. The paths of their points say what moves where. Each missing section is then a blend of the
two signed distance maps, carried along those paths, so holes and branches need no rules of their own.
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from foveate.arrays import Array
from foveate.organs.image.mask import Mask, bounding_box
from foveate.organs.image.scan import Grid
from foveate.progress import SILENT, Progress

CONTOUR_POINTS = 160
STEPS = 8
SOFTENING = 0.72  # of the force field's reach, from one step to the next
FIELD_NODES = 24
MARGIN = 2
# Towards a slice known to be empty, an organ ends after this share of the gap.
TAPER = 0.6


def interpolate(
    mask: Mask,
    grid: Grid,
    slices: Iterable[int] | None = None,
    axis: int = 0,
    progress: Progress = SILENT,
) -> Mask:
    """`mask` with the gaps between `slices` filled in, and nothing else changed.

    `slices` are the sections across `axis` that are to be believed, empty ones too. By default they
    are those that hold anything. Their gaps may be of any size.
    """
    keys = filled_slices(mask, axis) if slices is None else sorted(set(slices))
    gaps = [(low, high) for low, high in pairwise(keys) if high - low > 1]
    heights = grid.origins @ grid.normal if axis == 0 else np.arange(mask.shape[axis])
    spacing = np.delete(grid.spacing, axis)
    box = [
        slice(max(side.start - MARGIN, 0), min(side.stop + MARGIN, size))
        for side, size in zip(mask.box, mask.shape, strict=True)
    ]
    box[axis] = slice(0, mask.shape[axis])
    block = mask.read(tuple(box))
    stack = np.moveaxis(block, axis, 0)
    for low, high in progress.each(gaps, "Interpolating"):
        fractions = (heights[low + 1 : high] - heights[low]) / (heights[high] - heights[low])
        stack[low + 1 : high] = between(stack[low], stack[high], fractions, spacing)
    return Mask(mask.shape, np.array([side.start for side in box]), block).trimmed()


def filled_slices(mask: Mask, axis: int = 0) -> list[int]:
    """The sections across `axis` that hold anything."""
    others = tuple(other for other in range(3) if other != axis)
    return (np.flatnonzero(mask.voxels.any(axis=others)) + mask.corner[axis]).tolist()


def between(
    first: Array, second: Array, fractions: Array | Sequence[float], spacing: Array | None = None
) -> Array:
    """The sections (n, rows, columns) at `fractions` of the way from one 2D bitmap to another."""
    sections = np.zeros((len(fractions), *first.shape), bool)
    if not (first.any() or second.any()):
        return sections
    box = bounding_box((first | second)[None])[1:]
    pixel = np.ones(2) if spacing is None else spacing / spacing.min()
    start, end = (np.pad(bitmap[box], MARGIN) for bitmap in (first, second))
    if start.any() and end.any():
        blended = _morphed(_depth(start, pixel), _depth(end, pixel), fractions)
    else:
        depth = _depth(start | end, pixel)
        away = fractions if start.any() else 1 - np.asarray(fractions)
        blended = [depth > depth.max() * (share / TAPER) ** 2 for share in away]
    sections[:, box[0], box[1]] = np.array(blended)[:, MARGIN:-MARGIN, MARGIN:-MARGIN]
    return sections


def _depth(bitmap: Array, pixel: Array) -> Array:
    """The signed distance to the contour: positive inside."""
    from scipy.ndimage import distance_transform_edt as distance

    return np.where(bitmap, distance(bitmap, pixel) - 0.5, 0.5 - distance(~bitmap, pixel))


def _morphed(start: Array, end: Array, fractions: Array | Sequence[float]) -> list[Array]:
    from scipy.ndimage import map_coordinates

    origins, paths = _paths(start, end)
    pixels = np.indices(start.shape, np.float32)
    sections = []
    for share in fractions:
        field = _spread(origins + share * paths, paths, start.shape)
        behind = map_coordinates(start, pixels - share * field, order=1, mode="nearest")
        ahead = map_coordinates(end, pixels + (1 - share) * field, order=1, mode="nearest")
        sections.append((1 - share) * behind + share * ahead > 0)
    return sections


def _contour(depth: Array) -> tuple[Array, Array]:
    """Points (n, 2) on the contour, and the unit normal at each."""
    from scipy.ndimage import binary_erosion, gaussian_filter

    points = np.argwhere((depth > 0) & ~binary_erosion(depth > 0))
    points = points[np.random.default_rng(0).permutation(len(points))[:CONTOUR_POINTS]]
    slopes = np.stack(np.gradient(gaussian_filter(depth, 1)), -1)[points[:, 0], points[:, 1]]
    return points.astype(float), slopes / (np.linalg.norm(slopes, axis=1, keepdims=True) + 1e-9)


def _squared_distances(first: Array, second: Array) -> Array:
    return (first[:, :1] - second[:, 0]) ** 2 + (first[:, 1:] - second[:, 1]) ** 2


def _paths(start: Array, end: Array) -> tuple[Array, Array]:
    """Where points of both contours are at the start (n, 2), and how far they move by the end."""
    (first, first_normals), (second, second_normals) = _contour(start), _contour(end)
    turns = _squared_distances(first_normals, second_normals)
    moved = [first.copy(), second.copy()]
    apart = np.sqrt(_squared_distances(first, second))
    reach = max(3 * np.median(np.r_[apart.min(0), apart.min(1)]), start.max(), end.max(), 2)
    for _ in range(STEPS):
        # Each point is drawn to the nearest one that faces the same way.
        cost = _squared_distances(*moved) + turns * (reach / 2) ** 2
        pulled = moved[0][np.r_[np.arange(len(first)), cost.argmin(0)]]
        pulling = moved[1][np.r_[cost.argmin(1), np.arange(len(second))]]
        forces = pulling - pulled
        # A branch or a hole with no counterpart within reach exerts no force, and fades in place.
        trust = np.exp(-(forces**2).sum(1) / reach**2)
        for points, anchors, share in ((moved[0], pulled, 0.5), (moved[1], pulling, -0.5)):
            weights = trust * np.exp(-0.5 * _squared_distances(points, anchors) / reach**2)
            points += share * (weights @ forces) / (weights.sum(1, keepdims=True) + 0.5)
        reach = max(reach * SOFTENING, 2)
    paths = 2 * np.r_[moved[0] - first, second - moved[1]]
    return np.concatenate(moved) - paths / 2, paths


def _spread(points: Array, vectors: Array, shape: tuple[int, ...]) -> Array:
    """A smooth field (2, rows, columns) that has about `vectors` at `points`."""
    rows, columns = (np.linspace(0, size - 1, min(size, FIELD_NODES)) for size in shape)
    nodes = np.stack(np.meshgrid(rows, columns, indexing="ij"), -1).reshape(-1, 2)
    weights = 1 / (_squared_distances(nodes, points) + max(rows[1], columns[1]) ** 2) ** 2
    coarse = (weights @ vectors / weights.sum(1, keepdims=True)).T.reshape(2, len(rows), len(columns))
    down, across = (
        np.maximum(1 - abs(np.arange(size)[:, None] - at) / at[1], 0)
        for size, at in zip(shape, (rows, columns), strict=True)
    )
    return down @ coarse @ across.T
