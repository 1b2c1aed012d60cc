"""Checks the calibration against the spots, and refuses when something else explains them better.

A calibration fits when each chain of one view has a chain in the other that stays on its epipolar
line. No fixed limit can tell swapped cameras or a few frames' delay, so those are tried as rivals.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.markers.camera import Camera, fundamental_matrix, triangulate
from foveate.markers.readings import Reading, readings, share_a_source
from foveate.markers.tracking.detection.spots import NONE, SPREAD, Spots
from foveate.markers.tracking.quality.choice import explain_choice
from foveate.markers.tracking.rig import Rig, epipolar_lines, off_line, project_with_slopes
from foveate.markers.video import Video

LARGEST_OFFSET = 10
WINDOW, WINDOWS = 48, 4  # frames; a long clip is judged on its liveliest stretches
CHAINS, PARTNERS = 40, 400
MATCHED_SHARE = 0.7  # the rest may be clutter, or out of the other camera's sight
CLEARLY_BETTER, LUCK = 0.75, 3.6
LARGEST_ERROR_PX = 1.0
LEAST_NOISE_PX = 0.03


@dataclass(frozen=True)
class Fit:
    """How well matched chains keep to each other's epipolar lines."""

    distances: Array  # (frames, pairs), signed, in pixels, NaN where either is unseen
    pixels: Array  # (frames, pairs, 2, 2), recorded

    @property
    def error(self) -> float:
        """As a reprojection error, which shares the distance between the two views."""
        return float(np.nanmean(np.abs(self.distances), axis=0).mean() / 2) if self.distances.size else np.inf

    @property
    def scatter(self) -> float:
        """The part of the error that changes from frame to frame. No fault of the calibration is in it."""
        return Fit(self.distances - np.nanmean(self.distances, axis=0), self.pixels).error

    @property
    def clear_share(self) -> float:
        """The share of a rival's error that this must stay under. Among few points, luck goes further."""
        return min(CLEARLY_BETTER, float(np.exp(-LUCK / np.sqrt(max(np.isfinite(self.distances).sum(), 1)))))

    def beats(self, other: Fit) -> bool:
        return self.error < self.clear_share * other.error - 0.005

    def is_steadier(self, other: Fit) -> bool:
        steadier = self.scatter < self.clear_share * other.scatter - 0.002
        return self.beats(other) or (steadier and self.error < other.error)


def check_sizes(videos: Sequence[Video], cameras: Sequence[Camera]) -> None:
    if len(videos) != 2 or len(cameras) < 2:
        raise InputError(f"Tracking needs two videos and two cameras, not {len(videos)} and {len(cameras)}.")
    if len(cameras) > 2:
        if not readings(videos, cameras):
            raise InputError(
                f"{_both(videos)}: no two of the {len(cameras)} cameras take pictures of their sizes."
            )
        return
    for number, (video, camera) in enumerate(zip(videos, cameras, strict=True), 1):
        height, width = video.shape
        if camera.size and tuple(camera.size) != (width, height):
            swapped = cameras[2 - number].size == (width, height)
            raise InputError(
                f"{video.name}: the pictures are {width} × {height}, but camera {number} was calibrated for "
                f"{camera.size[0]} × {camera.size[1]}. "
                + ("The cameras seem to be swapped." if swapped else "Were they cropped, binned or resized?")
            )
    if share_a_source(*cameras):
        raise InputError(f"{_both(videos)}: the two cameras are the same, so they give no depth.")


def _both(videos: Sequence[Video]) -> str:
    return " and ".join(video.name for video in videos)


def _windows(spots: Spots) -> Iterator[range]:
    linked = np.flatnonzero(spots.links[0] != NONE)
    steps = np.linalg.norm(spots.points[spots.links[0, linked]] - spots.points[linked], axis=1)
    count = max(1, round(spots.frames / WINDOW))
    edges = np.linspace(0, spots.frames, count + 1).astype(int)
    motion = np.bincount(np.searchsorted(edges, spots.frame[linked], "right") - 1, steps, count)
    return (range(edges[k], edges[k + 1]) for k in np.argsort(-motion, kind="stable")[:WINDOWS])


def _chains(spots: Spots, view: int, frames: range) -> Array:
    """The longest chains within `frames`, as points (frames, chains, 2)."""
    inside = slice(spots.first[view, frames.start], spots.first[view, frames.stop])
    _, column, lengths = np.unique(spots.chain[inside], return_inverse=True, return_counts=True)
    points = np.full((len(frames), len(lengths), 2), np.nan, np.float32)
    points[spots.frame[inside] - frames.start, column] = spots.points[inside]
    longest = np.argsort(-lengths, kind="stable")[:PARTNERS]
    return points[:, longest[lengths[longest] >= min(4, lengths.max(initial=0))]]


def _length(chains: Array) -> float:
    """How much there is to match, with short chains, which are mostly clutter, counting for little."""
    return float((np.isfinite(chains[..., 0]).sum(axis=0) ** 2).sum())


def _match(cameras: Sequence[Camera], first: Array, second: Array, by_motion: bool) -> Fit:
    """Match the longest chains of the view that has fewer spots, each to a partner of its own.

    Partners are those nearest each other's lines or, `by_motion`, those at the steadiest distance.
    """
    flipped = _length(second) < _length(first)
    order = slice(None, None, -1 if flipped else 1)
    (few, many), (own, other) = (first, second)[order], cameras[order]
    lengths = np.isfinite(few[..., 0]).sum(axis=0)
    few = few[:, lengths >= max(1, 0.3 * lengths.max(initial=0))][:, :CHAINS]
    lines = epipolar_lines(fundamental_matrix(own, other), own.to_ideal(few)).astype(np.float32)
    distances = off_line(lines[:, :, None], other.to_ideal(many)[:, None])
    shared = np.isfinite(distances).sum(axis=0)
    enough = shared >= np.minimum(6, np.isfinite(few[..., 0]).sum(axis=0))[:, None]
    steady = np.nansum(distances, axis=0) / np.maximum(shared, 1) if by_motion else 0
    costs = np.nansum(np.abs(distances - steady), axis=0) / np.maximum(shared, 1) + 0.003 * np.abs(steady)
    costs[~enough] = np.inf
    pairs = []
    for _ in range(int(np.ceil(MATCHED_SHARE * min(costs.shape)))):
        i, j = np.unravel_index(costs.argmin(), costs.shape)
        if np.isfinite(costs[i, j]):
            pairs.append((i, j))
            costs[i], costs[:, j] = np.inf, np.inf
    rows, columns = np.array(pairs, int).reshape(-1, 2).T
    return Fit(distances[:, rows, columns], np.stack([few[:, rows], many[:, columns]][order], axis=2))


class _Evidence:
    """Samples of both views' chains, against which any cameras and any delay can be tried."""

    def __init__(self, spots: Spots) -> None:
        windows = list(_windows(spots))
        self.frames = min(map(len, windows))
        self._chains = [[_chains(spots, view, w)[: self.frames] for view in range(2)] for w in windows]

    def fit(
        self, cameras: Sequence[Camera], offset: int = 0, frames: slice | None = None, by_motion: bool = False
    ) -> Fit:
        early = self.shared(offset) if frames is None else frames
        late = slice(early.start + offset, early.stop + offset)
        fits = [_match(cameras, first[early], second[late], by_motion) for first, second in self._chains]
        return Fit(np.hstack([fit.distances for fit in fits]), np.hstack([fit.pixels for fit in fits]))

    def shared(self, offset: int) -> slice:
        """The first view's frames that still have a partner at this offset."""
        return slice(max(0, -offset), self.frames - max(0, offset))

    def better_offset(self, cameras: Sequence[Camera]) -> tuple[int, Fit] | None:
        reach = min(LARGEST_OFFSET, self.frames // 2, self.frames - 4)
        fits = {offset: self.fit(cameras, offset) for offset in range(-reach, reach + 1)}
        best = min(fits, key=lambda offset: fits[offset].error + fits[offset].scatter, default=0)
        # Judged on the same frames too, since the dropped ones may simply be the noisy ones.
        if best and all(map(fits[best].is_steadier, (fits[0], self.fit(cameras, 0, self.shared(best))))):
            return best, fits[best]
        return None

    def chance(self, cameras: Sequence[Camera], shift: float) -> float:
        """The error that wrong partners reach, which is small among many markers."""
        lines = epipolar_lines(fundamental_matrix(*cameras), np.nanmean(self._chains[0][0], axis=(0, 1)))
        moves = (np.c_[np.eye(3, 2), [*(side * shift * lines[:2]), 1]] for side in (-1, 1))
        moved = (replace(cameras[1], matrix=move @ cameras[1].matrix) for move in moves)
        return float(np.mean([self.fit([cameras[0], camera]).error for camera in moved]))


def _best_readings(evidence: _Evidence, given: Sequence[Reading]) -> tuple[list[Reading], Fit]:
    """Those that none clearly beats, likeliest first, and how the first of them fits."""
    fits = {reading: evidence.fit(reading.cameras) for reading in given}
    best = min(fits.values(), key=lambda fit: fit.error)
    tied = [reading for reading, fit in fits.items() if not best.beats(fit)]
    return tied, fits[tied[0]]


def check_calibration(
    spots: Spots,
    videos: Sequence[Video],
    cameras: Sequence[Camera],
    offset: int = 0,
    lenient: bool = False,
    *,
    dlt_origin: str | None = None,
) -> tuple[list[Camera], Fit, list[str]]:
    """A camera for each video, read in the way that fits; how they fit; and notes for the user.

    `offset` is the one already applied. With `lenient`, a misfit is left for the caller to mend.
    """
    evidence, names = _Evidence(spots), _both(videos)
    given = readings(videos, cameras, dlt_origin)
    swapped = readings(videos, cameras[::-1], dlt_origin) if len(cameras) == 2 else []
    tied, fit = _best_readings(evidence, given)
    chosen = tied[0].cameras
    if not fit.distances.size:
        raise InputError(f"{names}: no marker was found in both videos at the same time.")
    limit = max(LARGEST_ERROR_PX, spots.diameter / 6)
    if fit.distances.shape[1] > 2:
        noise = max(0.1, 2 * float(np.median(spots.rows[:, SPREAD])))
        limit = min(limit, max(0.7 * evidence.chance(chosen, 3 * spots.diameter), noise))
    measured = f"{fit.error:.2f} px as given"
    other = _best_readings(evidence, swapped)[1] if swapped else fit
    if other.beats(fit) and other.error < limit:
        raise InputError(
            f"{names}: the cameras seem to be swapped. The markers fit to {other.error:.2f} px in the other "
            f"order, and to {measured}. Exchange the two videos."
        )
    rivals = [(False, chosen)]
    if fit.error > limit and not lenient:
        rivals = [(each in swapped, each.cameras) for each in given + swapped]
    delays = [(swap, *delay) for swap, each in rivals if (delay := evidence.better_offset(each))]
    for swap, frames, better in sorted(delays, key=lambda delay: delay[2].error)[:1]:
        if better.error < limit and better.is_steadier(fit):
            advice = (
                f"Exchange the videos and use offset {-offset - frames}"
                if swap
                else f"Use offset {offset + frames}"
            )
            raise InputError(
                f"{names}: the videos seem to be {'swapped and ' * swap}"
                f"{abs(frames)} frame{'s' * (abs(frames) > 1)} "
                f"out of step. The markers then fit to {better.error:.2f} px, and to {measured}. {advice}."
            )
    if fit.error > limit and not lenient:
        error = max(fit.error, evidence.fit(chosen, by_motion=True).error)
        raise InputError(
            f"{names}: the calibration does not fit these videos. The markers are about "
            f"{error:.1f} px off, where up to {limit:.1f} px is accepted. It may be meant for undistorted "
            "pictures, or come from a session in which the cameras stood differently."
            + " Or the DLT file counts its pixels otherwise than you stated."
            * bool(dlt_origin and tied[0].origin)
        )
    return chosen, fit, explain_choice(tied, fit.pixels, videos, len(cameras), bool(dlt_origin))


def measure_rig(spots: Spots, cameras: Sequence[Camera], fit: Fit) -> Rig:
    """The scale, noise and bias that the matched chains show."""
    points = triangulate(cameras, fit.pixels.astype(float))[0]
    middle = np.nanmedian(points.reshape(-1, 3), axis=0)
    scale = np.mean([np.linalg.norm(project_with_slopes(c.matrix, middle)[1], axis=1) for c in cameras])
    means = np.nanmean(fit.distances, axis=0)
    scatter = np.abs(fit.distances - means)[:, np.isfinite(fit.distances).sum(axis=0) > 2]
    expected = np.sqrt(2) * np.median(spots.rows[:, SPREAD])
    noise = max(1.3 * np.nanmean(scatter) if scatter.size else 0, expected, LEAST_NOISE_PX)
    # The best-matched pairs understate the bias, hence the generous factor.
    return Rig(cameras, float(scale), float(noise), float(max(2 * np.abs(means).mean(), noise / 4)))
