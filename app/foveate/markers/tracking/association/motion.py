"""Predicts where a marker is from where the others are.

The markers of one organ move together, so their coordinates over time form a matrix of low rank. A
marker's place is regressed on the leading singular vectors of its companions' motion. How far to
trust that is measured, by hiding frames beside the gap and predicting those.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from foveate.arrays import Array

COMPANIONS = 8
LEARNT_FROM = 120  # frames at most
PIECE = 40  # frames of a long gap that share their companions
BRIDGED, BRIDGE_ERROR = (
    3,
    2.0,
)  # a companion's own gaps are interpolated up to this length and error, in pixels
NOISE = 0.15  # of a 3D coordinate, in pixels
WEIGHT_LEEWAY = 0.3
NEAR_FRAMES = 6.0  # over which a known frame's misfit fades


def runs(flags: Array) -> list[range]:
    """The stretches in which `flags` is true."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return [range(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]


def interpolate(frames: Array, known: Array, values: Array) -> Array:
    return np.column_stack([np.interp(frames, known, column) for column in values.T])


def bridge(path: Array) -> Array:
    """One marker's points (frames, 3), with its short gaps interpolated where it moves steadily."""
    path, known = path.copy(), np.flatnonzero(np.isfinite(path[:, 0]))
    if len(known) < 3:
        return path
    spans = np.diff(known)
    bends = np.linalg.norm(np.diff(np.diff(path[known], axis=0) / spans[:, None], axis=0), axis=1)
    errors = np.maximum(np.r_[0, bends], np.r_[bends, 0]) * spans / 4
    for gap in np.flatnonzero((spans > 1) & (spans <= BRIDGED + 1) & (errors < BRIDGE_ERROR)):
        start, stop = known[gap : gap + 2]
        path[start : stop + 1] = np.linspace(path[start], path[stop], stop - start + 1)
    return path


@dataclass(frozen=True)
class Prediction:
    points: Array  # (frames, 3)
    error: Array  # (frames,): the expected distance from the truth; infinite where nothing is known
    supported: Array  # (frames,): whether companions were seen, or it is mere interpolation


def _regress(own: Array, others: Array, later: Array) -> tuple[Array, Array, Array]:
    """Learn `own` (n, 3) from `others` (n, k, 3), and apply it to `later` (m, k, 3).

    Returns the misfits, the predictions, and their variance from poses that were never seen.
    """
    count, middle = len(own), own.mean(axis=0)
    if not others.shape[1]:
        return own - middle, np.tile(middle, (len(later), 1)), np.zeros(len(later))
    moves = np.concatenate([others, later]) - others.mean(axis=0)
    fitted = middle + moves.mean(axis=1)

    # One weight for each companion, the same on all axes, is exact for any rigid or affine motion.
    design = moves.transpose(0, 2, 1)
    learning = design[:count].reshape(3 * count, -1)
    covariance = np.linalg.inv(learning.T @ learning / NOISE**2 + np.eye(design.shape[2]) / WEIGHT_LEEWAY**2)
    fitted += design @ (covariance @ learning.T @ (own - fitted[:count]).ravel() / NOISE**2)
    variance = ((design[count:] @ covariance) * design[count:]).sum(axis=(1, 2))

    # The singular vectors that stand above the noise explain the rest, such as a wall that bends.
    flat = moves.reshape(len(moves), -1)
    left, sizes, right = np.linalg.svd(flat[:count], full_matrices=False)
    shrunk = sizes / (sizes**2 + (3 * NOISE) ** 2 * (count + flat.shape[1]))
    fitted += flat @ (right.T * shrunk) @ (left.T @ (own - fitted[:count]))
    return own - fitted[:count], fitted[count:], variance


def _forecast(path: Array, others: Array, known: Array, frames: Array) -> tuple[Array, Array]:
    """Rows `frames` of `path` from its rows `known`, joined to those smoothly; and the variance."""
    misfits, points, variance = _regress(path[known], others[known], others[frames])
    beyond = np.maximum(0, np.maximum(known[0] - frames, frames - known[-1]))
    fading = np.exp(-beyond / NEAR_FRAMES) if others.shape[1] else np.ones(len(frames))
    return points + fading[:, None] * interpolate(frames, known, misfits), variance


def _trial_error(
    path: Array, others: Array, known: Array, frames: Array, reach: int, open_end: bool
) -> float:
    """The error in predicting known frames on either side of `frames`, up to `reach` from the rest."""
    split = int(np.searchsorted(known, frames[0]))
    length = min(max(reach if open_end else 2 * reach, 2), len(known) // 3)
    errors = []
    for side in (known[:split][::-1], known[split:]):
        if len(hidden := side[:length] if open_end else side[1 : length + 1]):
            points = _forecast(path, others, np.setdiff1d(known, hidden, assume_unique=True), hidden)[0]
            errors.append(((points - path[hidden]) ** 2).sum(axis=1))
    if not errors:
        return np.inf
    return float(np.sqrt(np.concatenate(errors).mean() * max(1, reach / length)))


class Motion:
    """`points` (frames, markers, 3) holds what is known of every marker, in a unit of about one pixel."""

    def __init__(self, points: Array) -> None:
        self.seen = np.isfinite(points[..., 0])
        self.points = np.empty(points.shape, np.float32)
        for marker in range(points.shape[1]):
            self.points[:, marker] = bridge(points[:, marker])

    def _companions(self, path: Array, known: Array, frames: Array, exclude: list[int]) -> Array:
        """Those present throughout whose motion is most like that of `path`."""
        present = np.isfinite(self.points[known, :, 0])
        usable = np.isfinite(self.points[frames, :, 0]).all(axis=0) & (present.mean(axis=0) > 0.6)
        usable[exclude] = False
        candidates = np.flatnonzero(usable)
        apart = self.points[known][:, candidates] - path[known, None]
        middle = np.nanmean(apart, axis=0)
        drift = np.sqrt(np.nanmean(((apart - middle) ** 2).sum(axis=2), axis=0))
        unlike = drift + 0.02 * np.linalg.norm(middle, axis=1)
        chosen: list[int] = []
        common = np.ones(len(known), bool)
        for candidate in candidates[np.argsort(unlike)[: 2 * COMPANIONS]]:
            if (common & present[:, candidate]).mean() > 0.5 and len(chosen) < COMPANIONS:
                chosen.append(candidate)
                common &= present[:, candidate]
        return np.array(chosen, int)

    def _predict_piece(self, path: Array, known: Array, frames: Array, exclude: list[int]) -> Prediction:
        at = int(np.searchsorted(known, frames[0]))
        open_end = at in (0, len(known))
        away = np.abs(frames[:, None] - known[max(0, at - 1) : at + 1]).min(axis=1)
        span = LEARNT_FROM // 2 + 2 * int(away.max())
        near = known[max(0, at - span) : at + span]
        near = np.union1d(near[:: -(-len(near) // LEARNT_FROM)], known[max(0, at - 4) : at + 4])
        companions = self._companions(path, near, frames, exclude)
        near = near[np.isfinite(self.points[near[:, None], companions, 0]).all(axis=1)]

        first, last = min(near[0], frames[0]), max(near[-1], frames[-1]) + 1
        local, others = path[first:last], self.points[first:last, companions].astype(float)

        def attempt(others: Array) -> tuple[Array, Array]:
            points, variance = _forecast(local, others, near - first, frames - first)
            reach = int(away.max())
            trial = (
                _trial_error(local, others, near - first, frames - first, reach, open_end)
                if len(near) > 2
                else np.inf
            )
            return points, np.sqrt(trial**2 + variance)

        points, error = attempt(others)
        supported = 2 * self.seen[frames[:, None], companions].sum(axis=1) >= max(len(companions), 1)
        if error.max() > 3 * NOISE and len(companions) and not open_end:
            alone, lone_error = attempt(others[:, :0])
            if lone_error.max() < error.max() / 2:  # It moves like none of them, but smoothly.
                return Prediction(alone, lone_error, np.zeros(len(frames), bool))
        return Prediction(points, error, supported)

    def predict(
        self, path: Array, known: Array, gap: range, exclude: list[int]
    ) -> Iterator[tuple[Array, Prediction]]:
        """Piece by piece, a marker's `path` over a `gap` between its `known` frames, without `exclude`."""
        for frames in np.array_split(np.array(gap), -(-len(gap) // PIECE)):
            yield frames, self._predict_piece(path, known, frames, exclude)
