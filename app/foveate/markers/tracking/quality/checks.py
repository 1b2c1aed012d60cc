"""Checks the calibration against the spots, and refuses when something else explains them better.

A calibration fits when each chain of one view has a chain in the other that stays on its epipolar
line. No fixed limit can tell swapped cameras, so the other order is tried as a rival.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.markers.alignment import Alignment
from foveate.markers.camera import Camera, fundamental_matrix, triangulate
from foveate.markers.readings import Reading, readings, share_a_source
from foveate.markers.tracking.detection.spots import NONE, SPREAD, Spots
from foveate.markers.tracking.quality.choice import explain_choice
from foveate.markers.tracking.rig import Rig, epipolar_lines, off_line, project_with_slopes
from foveate.markers.video import Video

WINDOW, WINDOWS = 48, 4  # frames; a long clip is judged on the stretches with the most links
SINGLE_FRAMES, BEYOND_LUCK = 16, 0.2  # how many, and the share of the error by chance that they may have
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
    def clear_share(self) -> float:
        """The share of a rival's error that this must stay under. Among few points, luck goes further."""
        return min(CLEARLY_BETTER, float(np.exp(-LUCK / np.sqrt(max(np.isfinite(self.distances).sum(), 1)))))

    def beats(self, other: Fit) -> bool:
        return self.error < self.clear_share * other.error - 0.005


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
    count = max(1, round(spots.frames / WINDOW))
    edges = np.linspace(0, spots.frames, count + 1).astype(int)
    links = np.bincount(np.searchsorted(edges, spots.frame[linked], "right") - 1, minlength=count)
    return (range(edges[k], edges[k + 1]) for k in np.argsort(-links, kind="stable")[:WINDOWS])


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
    """Samples of both views' chains, against which any cameras can be tried."""

    def __init__(self, spots: Spots, windows: Sequence[range]) -> None:
        self.frames = min(map(len, windows))
        self._chains = [[_chains(spots, view, w)[: self.frames] for view in range(2)] for w in windows]

    def fit(self, cameras: Sequence[Camera], by_motion: bool = False) -> Fit:
        fits = [_match(cameras, first, second, by_motion) for first, second in self._chains]
        # In fast motion chains pass from one marker to another, which is no fault of the calibration.
        fits = sorted(fits, key=lambda fit: fit.error)[: (len(fits) + 1) // 2]
        return Fit(np.hstack([fit.distances for fit in fits]), np.hstack([fit.pixels for fit in fits]))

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


def _weigh(spots: Spots, given: Sequence[Reading]) -> tuple[_Evidence, list[Reading], Fit]:
    """By chains or, where motion is too fast for those, by single frames, which luck matches more easily."""
    chains = _Evidence(spots, list(_windows(spots)))
    tied, fit = _best_readings(chains, given)
    shown = np.flatnonzero(np.diff(spots.first).all(axis=0))
    if len(shown) and fit.error > 2 * np.median(spots.rows[:, SPREAD]):
        frames = _Evidence(spots, [range(t, t + 1) for t in shown[:: len(shown) // SINGLE_FRAMES + 1]])
        alone, better = _best_readings(frames, given)
        if better.error < BEYOND_LUCK * min(fit.error, frames.chance(alone[0].cameras, 3 * spots.diameter)):
            return frames, alone, better
    return chains, tied, fit


def check_calibration(
    spots: Spots,
    videos: Sequence[Video],
    cameras: Sequence[Camera],
    lenient: bool = False,
    *,
    dlt_origin: str | None = None,
) -> tuple[list[Camera], Fit, list[str]]:
    """A camera for each video, read in the way that fits; how they fit; and notes for the user.

    With `lenient`, a misfit is left for the caller to mend.
    """
    names = _both(videos)
    given = readings(videos, cameras, dlt_origin)
    swapped = readings(videos, cameras[::-1], dlt_origin) if len(cameras) == 2 else []
    evidence, tied, fit = _weigh(spots, given)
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


def measure_rig(spots: Spots, cameras: Sequence[Camera], fit: Fit, alignment: Alignment) -> Rig:
    """The scale, noise and bias that the matched chains show."""
    points = triangulate(cameras, fit.pixels.astype(float))[0]
    middle = np.nanmedian(points.reshape(-1, 3), axis=0)
    scale = np.mean([np.linalg.norm(project_with_slopes(c.matrix, middle)[1], axis=1) for c in cameras])
    means = np.nanmean(fit.distances, axis=0)
    scatter = np.abs(fit.distances - means)[:, np.isfinite(fit.distances).sum(axis=0) > 2]
    expected = np.sqrt(2) * np.median(spots.rows[:, SPREAD])
    noise = max(
        1.3 * np.nanmean(scatter) if scatter.size else 2 * np.abs(means).mean(), expected, LEAST_NOISE_PX
    )
    # The best-matched pairs understate the bias, hence the generous factor.
    return Rig(
        cameras, float(scale), float(noise), float(max(2 * np.abs(means).mean(), noise / 4)), alignment
    )
