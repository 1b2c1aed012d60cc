"""Finding a rigid arrangement of markers among tracks, and how surely it is the only one."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations
from math import comb, log, perm

import numpy as np

from foveate.arrays import Array
from foveate.markers.bones.skeleton import FEWEST_MARKERS, radius
from foveate.markers.deformation.fitting import gaps, rigid_motion

UNMATCHED = -1
# Lengths are shares of the bone's radius, since no file states its unit.
LARGEST_ERROR, LARGEST_UNNAMED_ERROR = 0.1, 0.05
SMALLEST_CREDIBLE_ERROR = 0.005  # no CT is better, so a closer fit is luck
PAIRING_DISTANCES = 0.03, 0.1, 0.25
CHANCE_SPREAD = 3  # chance meets an error e in one degree of freedom with a probability of 3 e / radius
CHANCE_MATCHES_OF_WHOLE, CHANCE_MATCHES_OF_PART = 1.0, 0.05
CLEAR_LOG_ODDS = log(200)
SEED_FRAMES, SEED_TRIANGLES, GUESSES_PER_TRIANGLE, SCORED_GUESSES = 4, 20, 40, 40


@dataclass(frozen=True, eq=False)
class Fit:
    tracks: Array  # (markers,) the track of each, or UNMATCHED
    error: float  # the median over frames of the RMS distance from the fitted shape, over the radius
    evidence: float  # minus the log of how many matches as good chance would give

    @property
    def count(self) -> int:
        return int((self.tracks != UNMATCHED).sum())

    @property
    def is_credible(self) -> bool:
        chance = CHANCE_MATCHES_OF_WHOLE if self.count == len(self.tracks) else CHANCE_MATCHES_OF_PART
        return self.error <= LARGEST_UNNAMED_ERROR and self.evidence >= -log(chance)


def gather(points: Array, tracks: Array) -> Array:
    """`points` (frames, tracks, 3) in the order of a bone's markers, with NaN for the unmatched."""
    gathered = np.full((len(points), len(tracks), 3), np.nan)
    gathered[:, tracks != UNMATCHED] = points[:, tracks[tracks != UNMATCHED]]
    return gathered


def misfits(shape: Array, points: Array) -> Array:
    """The distance (..., markers) of each of `points` (..., markers, 3) from `shape` fitted to them."""
    turn, shift = rigid_motion(shape, points)
    return np.linalg.norm(shape @ turn + shift - points, axis=-1)


def root_mean_square(distances: Array) -> Array:
    """Over the last axis, without the NaN."""
    count = np.isfinite(distances).sum(-1)
    return np.sqrt(np.nansum(distances**2, -1) / np.where(count, count, np.nan))


def score(shape: Array, sample: Array, tracks: Array) -> Fit:
    """How well these `tracks` of `sample` (frames, tracks, 3) keep `shape`, where most are seen together."""
    points = gather(sample, tracks)
    seen = np.isfinite(points[..., 0]).sum(1)
    if (count := int(seen.max(initial=0))) < FEWEST_MARKERS:
        return Fit(tracks, np.inf, -np.inf)
    error = float(np.median(root_mean_square(misfits(shape, points[seen == count])))) / radius(shape)
    choices = comb(len(shape), count) * perm(int(np.isfinite(sample[..., 0]).any(0).sum()), count)
    coverage = (seen == count).mean()  # Of two pieces of one track, the longer wins.
    return Fit(tracks, error, float(_closeness(error, count)) - log(choices) + 0.1 * log(coverage))


def search(shape: Array, sample: Array) -> list[Fit]:
    """The ways in which `shape` lies among the tracks `sample` (frames, tracks, 3), best first.

    Three tracks that have the sides of three markers fix a pose, which pairs off the other markers.
    """
    seen = np.isfinite(sample[..., 0]).sum(1)
    seeds = [
        part[seen[part].argmax()] for part in np.array_split(np.arange(len(seen)), SEED_FRAMES) if len(part)
    ]
    guesses = {guess for frame in seeds for guess in _guesses(shape, sample[frame])}
    fits = [score(shape, sample, np.array(guess)) for guess in sorted(guesses)]
    return sorted(fits, key=lambda fit: -fit.evidence)


def rival(fits: list[Fit], sample: Array) -> Fit | None:
    """A match that contradicts the first of `fits`, and is nearly as likely."""
    best, seen = fits[0].tracks, np.isfinite(sample[..., 0])

    def contradicts(other: Array) -> bool:
        paired = other != UNMATCHED
        return (paired & (other == best)).sum() < 2 or any(
            # Two tracks that are never seen together may be pieces of one.
            new in best or (old != UNMATCHED and (seen[:, old] & seen[:, new]).any())
            for old, new in zip(best[paired], other[paired], strict=True)
            if old != new
        )

    close = (fit for fit in fits[1:] if fit.evidence > fits[0].evidence - CLEAR_LOG_ODDS)
    return next((fit for fit in close if contradicts(fit.tracks)), None)


def _closeness(error: Array | float, count: Array | int) -> Array:
    """Minus the log of the chance that `count` unrelated points fit a shape so well."""
    return -(3 * count - 6) * np.log(CHANCE_SPREAD * np.maximum(error, SMALLEST_CREDIBLE_ERROR))


def _guesses(shape: Array, frame: Array) -> list[tuple[int, ...]]:
    present, size = np.flatnonzero(np.isfinite(frame[:, 0])), radius(shape)
    if len(present) < FEWEST_MARKERS:
        return []
    points, found = frame[present], []
    apart = gaps(points, points) + np.diag(np.full(len(points), np.inf))
    for triangle in _triangles(shape):
        corners = _alike_triangles(shape[triangle], apart, PAIRING_DISTANCES[-1] * size)
        turn, shift = rigid_motion(shape[triangle], points[corners])
        distances = gaps(shape @ turn + shift, points)
        nearest = distances.argmin(2)
        is_mutual = np.take_along_axis(distances.argmin(1), nearest, 1) == np.arange(len(shape))
        for reach in PAIRING_DISTANCES:
            found.append(np.where(is_mutual & (distances.min(2) < reach * size), present[nearest], UNMATCHED))
    tracks = np.concatenate(found)
    tracks = np.unique(tracks[(tracks != UNMATCHED).sum(1) >= FEWEST_MARKERS], axis=0)
    errors = root_mean_square(
        misfits(shape, np.where((tracks == UNMATCHED)[..., None], np.nan, frame[tracks]))
    )
    order = np.argsort(-_closeness(errors / size, (tracks != UNMATCHED).sum(1)))
    return list(map(tuple, tracks[order[:SCORED_GUESSES]].tolist()))


def _triangles(shape: Array) -> list[Array]:
    """Large ones fix a pose best, but they must not all lean on a marker that may be untracked."""
    spread = np.unique(np.linspace(0, len(shape) - 1, 30).astype(int))
    corners = np.array(list(combinations(spread, 3)))
    first, second, third = shape[corners].swapaxes(0, 1)
    areas, uses, chosen = (
        np.linalg.norm(np.cross(second - first, third - first), axis=1),
        np.zeros(len(shape)),
        [],
    )
    for _ in range(min(SEED_TRIANGLES, len(corners))):
        best = (areas * 0.6 ** uses[corners].sum(1)).argmax()
        chosen.append(corners[best])
        uses[corners[best]] += 1
        areas[best] = -1
    return chosen


def _alike_triangles(triangle: Array, apart: Array, tolerance: float) -> Array:
    """The corners (n, 3) of those whose sides are nearest `triangle`'s, among points `apart` (m, m)."""
    sides = gaps(triangle, triangle)
    first, second = np.nonzero(np.abs(apart - sides[0, 1]) < tolerance)
    unlike = (apart[first, second, None] - sides[0, 1]) ** 2
    unlike = unlike + (apart[first] - sides[0, 2]) ** 2 + (apart[second] - sides[1, 2]) ** 2
    pair, third = np.nonzero(unlike < tolerance**2)
    best = np.argsort(unlike[pair, third])[:GUESSES_PER_TRIANGLE]
    return np.c_[first[pair], second[pair], third][best]
