"""What the user's marks say of each cell: by shape, by appearance, and by a random walk.

No cue depends on the scan's units or on which tissues are bright, since all are learnt from the marks.
"""

from itertools import product

import numpy as np
from scipy import ndimage, sparse

from foveate.arrays import Array
from foveate.organs.editing.cells import Cells, sampled
from foveate.organs.image.mask import Mask
from foveate.organs.image.scan import Scan

CUES = 10
SHAPE_CUE, APPEARANCE_CUE, WALKER_CUE = 0, 3, 5
LARGEST_CUE = 3.9
SHAPE_POINTS = 400
SHAPE_NODES = 18  # along each axis, at which the smooth shape is worked out
SHAPE_STIFFNESS = 2e-4
NEAR_SHARE = 0.12  # of the box: the distance over which marks tell of their surroundings
GREY_BINS = 48
WALKER_STEPS = 40
WALKER_PULL = 0.002  # towards the shape, which settles regions that edges cut off from every mark


def cues(scan: Scan, cells: Cells, inside: Mask, known: Mask) -> Array:
    """(slices, rows, columns, CUES) for the cells. `inside` is a part of `known`."""
    grey = cells.means(scan.voxels[cells.box])
    seen = cells.means(known.read(cells.box))
    is_seen = seen > 0
    share = cells.means(inside.read(cells.box)) / np.maximum(seen, 1e-9)
    is_in = share >= min(0.5, share.max())
    is_out = is_seen & ~is_in
    walls = _walls(cells, scan.grid.shape) & ~is_seen
    if not is_out.any():
        is_out = walls if walls.any() else ~is_in
    depth = _signed_distance(is_in, is_out)
    shape = _interpolated_shape(depth, is_in | is_out)
    nearness = is_out / (1 + (depth / NEAR_SHARE) ** 2)
    core = is_in & (depth >= np.quantile(depth[is_in], 0.25))
    level, spread, contrast = _grey_scales(grey, core, nearness)
    levelled = (grey - level) / spread
    levelled -= _local_mean(np.clip(levelled, -3, 3), core)
    squashed = np.arcsinh(levelled / 1.5)
    walker = _random_walk(squashed, is_in, is_out | walls, 0.5 + 0.5 * np.tanh(shape / 0.05))
    widths = np.sort(scan.grid.spacing * cells.sizes / cells.counts)
    layers = [
        2 * np.tanh(shape / 0.08),
        squashed,
        np.arcsinh((grey - level) / contrast),
        _log_odds(squashed, is_in, nearness) / 2,
        2 * np.exp(-(levelled**2) / 6) - 1,
        3 * (walker - 0.5),
        2 * is_seen * (2 * share - 1),
        np.sqrt(_blurred(is_seen, NEAR_SHARE / 2)) * 3 - 1,
        2 * np.tanh(depth / NEAR_SHARE) / (1 + (np.abs(depth) / NEAR_SHARE) ** 2),
        np.full(grey.shape, np.log(widths[2] / widths[1])),
    ]
    return np.clip(np.stack(layers, -1, dtype=np.float32), -LARGEST_CUE, LARGEST_CUE)


def _walls(cells: Cells, shape: tuple[int, ...]) -> Array:
    """The box's outermost cells, except where the scan ends: an organ may run on out of sight."""
    walls = np.zeros(cells.counts, bool)
    for axis, (side, size) in enumerate(zip(cells.box, shape, strict=True)):
        walls.swapaxes(0, axis)[0] |= side.start > 0
        walls.swapaxes(0, axis)[-1] |= side.stop < size
    return walls


def _signed_distance(is_in: Array, is_out: Array) -> Array:
    """The distance to the marks outside less that to the marks inside, in a box of side 1."""
    step = 1 / np.array(is_in.shape)
    to_out, to_in = (ndimage.distance_transform_edt(~marks, step) for marks in (is_out, is_in))
    return (to_out - to_in - np.sign(to_out - to_in) * step.min() / 2).astype(np.float32)


def _interpolated_shape(depth: Array, is_marked: Array) -> Array:
    """The smoothest function through the marks' signed distances: a polyharmonic spline."""
    places, values = np.argwhere(is_marked), depth[is_marked]
    urgency = np.random.default_rng(0).exponential(size=len(values)) * (values**2 + 0.03**2)
    chosen = np.argsort(urgency)[:SHAPE_POINTS]  # mostly near the outlines
    points, values = (places[chosen] + 0.5) / depth.shape, values[chosen]

    def basis(at: Array) -> Array:
        squares = (at**2).sum(1)[:, None] + (points**2).sum(1) - 2 * at @ points.T
        squares = np.maximum(squares, 0, dtype=np.float32)
        return np.c_[squares * np.sqrt(squares), np.ones(len(at), np.float32), at.astype(np.float32)]

    rows = basis(points)
    system = np.r_[rows, np.c_[rows[:, -4:].T, np.zeros((4, 4))]]
    system += np.diag(np.r_[np.full(len(points), SHAPE_STIFFNESS), np.full(4, -1e-6)])
    weights = np.linalg.solve(system, np.r_[values, np.zeros(4)])
    nodes = np.array(list(product(np.linspace(0, 1, SHAPE_NODES), repeat=3)))
    coarse = (basis(nodes) @ weights.astype(np.float32)).reshape((SHAPE_NODES,) * 3)
    return sampled(coarse, [(np.arange(size) + 0.5) / size * (SHAPE_NODES - 1) for size in depth.shape])


def _grey_scales(grey: Array, core: Array, nearness: Array) -> tuple[float, float, float]:
    """The organ's grey level, its spread, and how far its surroundings differ."""
    level = float(np.median(grey[core]))
    apart = np.abs(grey - level)
    typical = float(np.median(apart[nearness > 0.3 * nearness.max()]))
    contrast = typical or float(apart.mean()) or 1.0
    return level, float(np.hypot(1.48 * np.median(apart[core]), 0.1 * contrast)), contrast


def _blurred(values: Array, share: float) -> Array:
    """By a Gaussian whose width is a `share` of the box."""
    values = values.astype(np.float32)
    for size in values.shape:
        offsets = (np.arange(size) - np.arange(size)[:, None]) / (share * size)
        weights = np.exp(-np.minimum(offsets**2 / 2, 20))
        values = np.tensordot(values, (weights / weights.sum(0)).astype(np.float32), (0, 0))
    return values


def _local_mean(values: Array, where: Array) -> Array:
    """The mean of `values` at the marks nearby, which follows an MR scan's shading. Zero far from them."""
    density = _blurred(where, NEAR_SHARE)
    return _blurred(values * where, NEAR_SHARE) / (density + 0.05 * density.max())


def _log_odds(squashed: Array, is_in: Array, nearness: Array) -> Array:
    """How much commoner each cell's grey is among the marks inside than among those just outside."""
    bins = np.clip((squashed / 8 + 0.5) * GREY_BINS, 0, GREY_BINS - 1)
    counts = [np.bincount(np.rint(bins).astype(int).ravel(), w.ravel(), GREY_BINS) for w in (is_in, nearness)]
    within, around = (ndimage.gaussian_filter1d(one / max(one.sum(), 1e-9), 1.0) for one in counts)
    return np.interp(bins, np.arange(GREY_BINS), np.log((within + 3e-4) / (around + 1e-3)))


def _random_walk(grey: Array, is_in: Array, is_out: Array, prior: Array) -> Array:
    """The chance that a walk which avoids edges meets a mark inside first, by conjugate gradients."""
    degree, bands, offsets = np.zeros(grey.size, np.float32), [], []
    for axis in np.flatnonzero(np.array(grey.shape) > 1):
        ease = np.zeros(grey.shape, np.float32)
        ease.swapaxes(0, axis)[:-1] = np.exp(-8 * np.diff(grey.swapaxes(0, axis), axis=0) ** 2) + 1e-3
        stride = int(np.prod(grey.shape[axis + 1 :]))
        bands += [-ease.ravel(), -np.roll(ease.ravel(), stride)]
        offsets += [-stride, stride]
        degree -= bands[-1] + bands[-2]
    pull = np.where(is_in | is_out, 10, WALKER_PULL).astype(np.float32).ravel()
    chance = np.where(is_in | is_out, is_in, prior).astype(np.float32).ravel()
    degree += pull
    system = sparse.dia_array(([degree, *bands], [0, *offsets]), (grey.size,) * 2)
    residual = pull * chance - system @ chance
    direction = residual / degree
    size = residual @ direction
    for _ in range(WALKER_STEPS):
        if size < 1e-9:
            break
        change = system @ direction
        length = size / (direction @ change)
        chance += length * direction
        residual -= length * change
        scaled = residual / degree
        size, before = residual @ scaled, size
        direction = scaled + size / before * direction
    return chance.reshape(grey.shape)
