"""Grows the paired stretches into trails, the surest first, so that each leaves the next less choice."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from foveate.arrays import Array
from foveate.markers.tracking.flow import measure_flow
from foveate.markers.tracking.follow import Scene, follow
from foveate.markers.tracking.pair import Stretch, best_partners, pair, uncertainty
from foveate.markers.tracking.rig import Rig, epipolar_lines
from foveate.markers.tracking.spots import HEAVY, NONE, Spots
from foveate.progress import Progress

SHORTEST = 5  # frames in both views
REVISIONS = 2
LIKELY_MERGED, UNLIKELY_MERGED = -0.7, -3.5  # log priors


@dataclass(frozen=True, eq=False)
class Trail:
    """One marker's spots (frames, 2) from frame `start`, for as long as it could be followed."""

    start: int
    picks: Array
    merged: Array

    @property
    def frames(self) -> slice:
        return slice(self.start, self.start + len(self.picks))

    @property
    def alone(self) -> Array:
        """(frames, 2): where it has a spot to itself."""
        return (self.picks != NONE) & ~self.merged

    def firm_frames(self) -> Array:
        """The rows that are safest to follow it from: amid a run that is alone in the most views."""
        views = np.where((self.picks != NONE).all(axis=1), self.alone.sum(axis=1), -9)
        firmness = np.convolve(views, [1, 1, 3, 1, 1])[2:-2]
        return np.flatnonzero(firmness == firmness.max())


class _Grower:
    def __init__(self, spots: Spots, ideal: Array, rig: Rig) -> None:
        self.spots, self.rig = spots, rig
        sigma = uncertainty(spots, rig)
        self.stretches = pair(spots, ideal, sigma, rig)
        self.flow = measure_flow(spots, ideal, best_partners(spots, self.stretches), rig)
        self.heavy = spots.weight > HEAVY
        odds = np.where(self.heavy, LIKELY_MERGED, UNLIKELY_MERGED).astype(np.float32)
        across = epipolar_lines(rig.fundamental, ideal[spots.of_view(0)].mean(axis=0))[:2].copy()
        self.claimed = np.zeros(len(spots), bool)
        self.scene = Scene(
            spots.first,
            ideal,
            sigma,
            odds,
            spots.links,
            self.claimed,
            rig.matrices,
            across,
            rig.bias,
            spots.diameter,
        )

    def claim(self, trail: Trail, claimed: bool = True) -> None:
        self.claimed[trail.picks[trail.alone]] = claimed

    def _follow(self, picks: Array, back: int) -> Array:
        """The path from `picks` on, with them as its first row."""
        start, place = int(self.spots.frame[picks[0]]), self.rig.triangulate(self.scene.ideal[picks])
        path = follow(self.scene, self.flow, start, picks.copy(), place, back)
        return np.vstack([np.r_[picks, self.claimed[picks]], path], dtype=np.int32)

    def grow(self, picks: Array, back: int) -> Trail:
        """Follow a pair to one end, and from there all the way to the other.

        A wrong pair soon turns into one of its two markers, and the way back then stays with that one.
        """
        out = self._follow(picks, back)
        turn = Trail(0, out[:, :2], out[:, 2:] > 0).firm_frames()[-1]
        path = np.vstack([out[:turn:-1], self._follow(out[turn, :2], 1 - back)])
        end = int(self.spots.frame[picks[0]]) + (len(out) - 1) * (-1 if back else 1)
        start, path = (end, path) if back else (end - len(path) + 1, path[::-1])
        return self._trimmed(Trail(start, path[:, :2].copy(), path[:, 2:] > 0))

    def _trimmed(self, trail: Trail) -> Trail:
        """Beyond its last frame in both views, nothing checks a trail but the chain that it is on."""
        picks, chain = trail.picks, self.spots.chain
        both = np.flatnonzero((picks != NONE).all(axis=1) & trail.alone.any(axis=1))
        if not len(both):
            return Trail(trail.start, picks[:0], trail.merged[:0])
        for end in (picks[both[-1] :], picks[both[0] :: -1]):
            held = (end != NONE) & ((chain[end] == chain[end[0]]) | (end != NONE).all(axis=1, keepdims=True))
            end[~np.logical_and.accumulate(held)] = NONE
        used = np.flatnonzero((picks != NONE).any(axis=1))
        kept = slice(used[0], used[-1] + 1)
        return Trail(trail.start + int(used[0]), picks[kept], (trail.merged & (picks != NONE))[kept])

    def is_marker(self, trail: Trail) -> bool:
        """Whether both views show it for long enough. A spot that it shares must be dark enough for two."""
        shown = trail.alone | (trail.merged & self.heavy[trail.picks])
        both = shown.all(axis=1) & trail.alone.any(axis=1)
        paired = (trail.picks != NONE).all(axis=1)
        return bool(both.sum() >= max(min(SHORTEST, (self.spots.frames + 1) // 2), paired.sum() / 3))

    def seed(self, stretch: Stretch, sharing: bool) -> Array | None:
        """The middle pair among those of a stretch that are still free, if enough of them are."""
        taken = self.claimed[stretch.picks]
        usable = ~(taken & ~self.heavy[stretch.picks]).any(axis=1) & ~taken.all(axis=1)
        free = np.flatnonzero(usable if sharing else ~taken.any(axis=1))
        return stretch.picks[free[len(free) // 2]] if len(free) >= min(3, self.spots.frames) else None

    def start_trails(self, sharing: bool, progress: Progress) -> list[Trail]:
        trails = []
        for stretch in progress.each(self.stretches, "Following the markers"):
            if (picks := self.seed(stretch, sharing)) is not None and self.is_marker(
                trail := self.grow(picks, 0)
            ):
                self.claim(trail)
                trails.append(trail)
        return trails

    def revise(self, trails: list[Trail], back: int, progress: Progress) -> list[Trail]:
        """Follow each again, now that the others have claimed their spots."""
        revised = []
        for trail in progress.each(trails, "Following the markers"):
            self.claim(trail, False)
            firm = trail.firm_frames()
            if self.is_marker(again := self.grow(trail.picks[firm[len(firm) // 2]], back)):
                self.claim(again)
                revised.append(again)
        return revised


def grow_trails(spots: Spots, ideal: Array, rig: Rig, progress: Progress) -> list[Trail]:
    """`ideal` (spots, 2) holds the spots' undistorted points."""
    grower = _Grower(spots, ideal, rig)
    trails: list[Trail] = []
    for turn in range(REVISIONS + 1):
        part = progress.part(turn / (REVISIONS + 1), (turn + 1) / (REVISIONS + 1))
        trails = grower.revise(trails, turn % 2, part.part(0, 0.5))
        trails += grower.start_trails(turn > 0, part.part(0.5, 1))
    return trails
