"""Least squares for every frame at once, over the markers that each frame has."""

from dataclasses import dataclass

import numpy as np

from foveate.arrays import Array

RIDGE = 1e-11  # makes the variance of an undetermined coefficient huge, where it would be an error
LOOSE_RIDGE = 0.02
SAMPLED_FRAMES = 200


@dataclass(frozen=True, eq=False)
class LinearFit:
    coefficients: Array  # (frames, terms, channels)
    scatter: Array  # (frames, channels, channels): covariance about the fit; NaN with no marker to spare
    count: Array  # (frames,) markers used
    # Frames with the same markers share a pattern, and what depends only on those is stored once.
    pattern: Array  # (frames,) indices
    present: Array  # (patterns, markers) bool
    inverse: Array  # (patterns, terms, terms): times a channel's variance, the coefficients' covariance


def fit_linear(design: Array, values: Array, loose: int = 0) -> LinearFit:
    """Fit `values` (frames, markers, channels) by `design` (markers, terms), whose entries are near 1.

    The last `loose` terms are held back where they are poorly determined, and their part counts as scatter.
    """
    seen = np.isfinite(values[..., 0])
    packed = np.ascontiguousarray(np.packbits(seen, axis=1))
    _, first, pattern = np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], True, True)
    present, terms = seen[first], design.shape[1]
    normal = np.tensordot(present, design[:, :, None] * design[:, None], 1)
    firm = terms - loose
    inverse = np.linalg.inv(normal + np.diag(np.repeat([RIDGE, LOOSE_RIDGE], [firm, loose])))
    known, missing = values.copy(), np.nonzero(~seen)
    known[missing] = 0
    commonest = np.bincount(pattern).argmax()
    others = np.flatnonzero(pattern != commonest)
    coefficients = _times_each(inverse[commonest] @ design.T, known)
    coefficients[others] = inverse[pattern[others]] @ _times_each(design.T, known[others])
    misfit = np.subtract(known, _times_each(design[:, :firm], coefficients[:, :firm]), out=known)
    misfit[missing] = 0
    count = present.sum(1)[pattern]
    spare = np.where(count > firm, count - firm, np.nan)
    scatter = misfit.swapaxes(1, 2) @ misfit / spare[:, None, None]
    return LinearFit(coefficients, scatter, count, pattern, present, inverse)


def _times_each(matrix: Array, stack: Array) -> Array:
    """`matrix @ stack` as one large product, which is several times faster than many small ones."""
    count, rows, channels = stack.shape
    flat = stack.reshape(count, rows * channels) @ np.kron(matrix.T, np.eye(channels))
    return flat.reshape(count, len(matrix), channels)


def centroid(points: Array) -> Array:
    """The mean (..., 1, 3) of the points (..., markers, 3) that are there, or zero."""
    seen = np.isfinite(points[..., None, :, 0])
    return (seen / np.maximum(seen.sum(-1, keepdims=True), 1)) @ np.where(np.isnan(points), 0, points)


def principal_axes(points: Array) -> tuple[Array, Array]:
    """The spreads (3,), widest first, and their directions as the rows of a rotation."""
    offsets = points - points.mean(0)
    variances, directions = np.linalg.eigh(offsets.T @ offsets / len(points))
    first, second = directions[:, 2], directions[:, 1]
    return np.sqrt(variances[::-1].clip(0)), np.array([first, second, np.cross(first, second)])


def rigid_motion(source: Array, target: Array, scaled: bool = False) -> tuple[Array, Array]:
    """The turn (..., 3, 3) and shift (..., 1, 3) for which `source @ turn + shift` is nearest `target`.

    Both are (..., markers, 3), and a marker that either lacks is left out. With `scaled`, the turn
    also changes the size.
    """
    missing = np.isnan(source + target)
    source, target = np.where(missing, np.nan, source), np.where(missing, np.nan, target)
    start, end = centroid(source), centroid(target)
    source, target = np.nan_to_num(source - start), np.nan_to_num(target - end)
    left, _, right = np.linalg.svd(source.swapaxes(-1, -2) @ target)
    left[..., 2] *= np.linalg.det(left @ right)[..., None]  # never a mirror image
    turn = left @ right
    if scaled:
        sizes = [(points**2).sum((-2, -1), keepdims=True) for points in (source, target)]
        turn = turn * np.sqrt(sizes[1] / sizes[0])
    return turn, end - start @ turn


def mean_shape(points: Array, like: Array) -> Array:
    """The mean (markers, 3) of frames (frames, markers, 3), each moved rigidly onto `like`."""
    turn, shift = rigid_motion(points, like)
    shared = np.isfinite(points + like)[..., 0].sum(1)
    moved = (points @ turn + shift)[shared >= min(3, shared.max())]
    return np.where(np.isnan(moved).all(0), np.nan, centroid(moved.swapaxes(0, 1))[:, 0])


def gaps(first: Array, second: Array) -> Array:
    """The distances (..., n, m) from each of `first` (..., n, 3) to each of `second` (..., m, 3)."""
    return np.linalg.norm(first[..., :, None, :] - second[..., None, :, :], axis=-1)


def unit_vectors(vectors: Array) -> Array:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-300)


def mean_and_deviation(values: Array) -> tuple[Array, Array]:
    """Over the first axis and without the NaN. The deviation of fewer than two values is NaN."""
    count = np.isfinite(values).sum(0)
    mean = np.nansum(values, 0) / np.where(count, count, np.nan)
    return mean, np.sqrt(np.nansum((values - mean) ** 2, 0) / np.where(count > 1, count - 1, np.nan))


def median(values: Array, quantile: float = 0.5) -> Array:
    """Or another quantile, over the last axis and without the NaN. It is NaN where all are."""
    ordered, count = np.sort(values), np.isfinite(values).sum(-1, keepdims=True)
    rank = quantile * np.maximum(count - 1, 0)
    ends = np.take_along_axis(ordered, np.concatenate([np.floor(rank), np.ceil(rank)], -1).astype(int), -1)
    return ends.mean(-1)


def sample_frames(points: Array) -> Array:
    """Some of the frames that have markers, chosen so as to keep in step with no beat."""
    frames = np.flatnonzero(np.isfinite(points[..., 0]).any(1))
    return points[np.sort(np.random.default_rng(0).permutation(frames)[:SAMPLED_FRAMES])]
