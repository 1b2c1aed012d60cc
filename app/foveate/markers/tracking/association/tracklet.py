"""Tracklets: one marker's spots in both views, for as long as it could be followed without a break."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foveate.arrays import Array
from foveate.markers.tracking.association.flow import measure_flow
from foveate.markers.tracking.association.follow import SCORE_STEPS, Scene, follow
from foveate.markers.tracking.detection.spots import HEAVY, NONE, Spots
from foveate.markers.tracking.rig import Rig, epipolar_lines

LIKELY_MERGED, UNLIKELY_MERGED = -0.7, -3.5  # log priors
FIRST_PAIR = 14.0  # about what a well-fitting pair of spots adds to a score
WORST_MISFIT = 9.0
# A spot adds about 8 to a score, which must not count twice unless the spot is as dark as two markers.
SHARING_COSTS, DOUBLE = (8.0, 3.2), 1.8


@dataclass(frozen=True, eq=False)
class Tracklet:
    start: int
    picks: Array  # (frames, 2): a spot or NONE
    merged: Array  # (frames, 2): whether the spot seems to hold another marker too
    gains: Array  # (frames,): what each frame adds to the log odds that the tracklet is real

    @property
    def frames(self) -> slice:
        return slice(self.start, self.start + len(self.picks))

    @cached_property
    def alone(self) -> Array:
        """(frames, 2): where it has a spot to itself."""
        return (self.picks != NONE) & ~self.merged

    def worth(self, weight: Array) -> float:
        """Its log odds. Sharing a spot costs less the more of a second marker's `weight` the spot has."""
        costs = np.interp(weight[self.picks[self.merged]], (HEAVY, DOUBLE), SHARING_COSTS)
        return float(self.gains.sum() - costs.sum())


def firmest(picks: Array, merged: Array) -> Array:
    """The rows that are safest to follow a marker from: amid a run that is alone in the most views."""
    views = np.where((picks != NONE).all(axis=1), 2 - merged.sum(axis=1), -1)
    firmness = np.convolve(views, [1, 1, 9, 1, 1])[2:-2]
    return np.flatnonzero(firmness == firmness.max())


class Follower:
    """Follows pairs of spots. `claimed` marks the spots that other markers have to themselves."""

    def __init__(self, spots: Spots, ideal: Array, sigma: Array, partner: Array, rig: Rig) -> None:
        self.spots, self.rig = spots, rig
        self.claimed = np.zeros(len(spots), bool)
        odds = np.where(spots.weight > HEAVY, LIKELY_MERGED, UNLIKELY_MERGED).astype(np.float32)
        across = epipolar_lines(rig.fundamental, ideal[spots.of_view(0)].mean(axis=0))[:2]
        self.scene = Scene(
            spots.first,
            ideal,
            sigma,
            odds,
            spots.links,
            self.claimed,
            rig.matrices,
            np.outer([0, 1], across),
            rig.bias,
            spots.diameter,
        )
        self.learn_flow(partner)

    def learn_flow(self, partner: Array) -> None:
        self.flow = measure_flow(self.spots, self.scene.ideal, partner, self.rig)

    def misfit(self, pairs: Array) -> Array:
        """The squared distance of pairs of spots (n, 2) from one epipolar line, in standard deviations."""
        distances = self.rig.off_line(*self.scene.ideal[pairs.T])
        variance = (self.scene.sigma[pairs] ** 2).sum(axis=1) + self.rig.bias**2
        return np.minimum(distances**2 / variance, WORST_MISFIT)

    def _follow(self, picks: Array, back: int) -> tuple[Array, Array]:
        """The picks and merges (frames, 4) from `picks` on, with them as the first row; and the gains."""
        start, place = int(self.spots.frame[picks[0]]), self.rig.triangulate(self.scene.ideal[picks])
        path = follow(self.scene, self.flow, start, picks.copy(), place, back)
        first = FIRST_PAIR - self.misfit(picks[None]) / 2
        gains = np.concatenate([first, np.diff(path[:, 4], prepend=0) / SCORE_STEPS], dtype=np.float32)
        return np.vstack([[*picks, *self.claimed[picks]], path[:, :4]], dtype=np.int32), gains

    def tracklet_through(self, picks: Array, back: int) -> Tracklet:
        """Follow a pair to one end, and from there all the way to the other.

        A wrong pair soon turns into one of its two markers, and the way back then stays with that one.
        """
        out, out_gains = self._follow(picks, back)
        turn = firmest(out[:, :2], out[:, 2:])[-1]
        home, home_gains = self._follow(out[turn, :2], 1 - back)
        path, gains = np.vstack([out[:turn:-1], home]), np.concatenate([out_gains[:turn:-1], home_gains])
        end = int(self.spots.frame[picks[0]]) + (len(out) - 1) * (-1 if back else 1)
        start, path, gains = (end, path, gains) if back else (end - len(path) + 1, path[::-1], gains[::-1])
        return self._trimmed(start, path[:, :2].copy(), path[:, 2:] > 0, gains)

    def _trimmed(self, start: int, picks: Array, merged: Array, gains: Array) -> Tracklet:
        """Beyond its last frame in both views, nothing checks a tracklet but the chain that it is on."""
        both = np.flatnonzero((picks != NONE).all(axis=1) & ~merged.all(axis=1))
        if not len(both):
            return Tracklet(start, picks[:0], merged[:0], gains[:0])
        for end in (picks[both[-1] :], picks[both[0] :: -1]):
            on_chain = self.spots.chain[end] == self.spots.chain[end[0]]
            held = (end != NONE) & (on_chain | (end != NONE).all(axis=1, keepdims=True))
            end[~np.logical_and.accumulate(held)] = NONE
        used = np.flatnonzero((picks != NONE).any(axis=1))
        kept = slice(used[0], used[-1] + 1)
        # The filter forgives a slow drift from the epipolar line, which is just what betrays a wrong pair.
        paired = (picks != NONE).all(axis=1)
        gains[paired] -= self.misfit(picks[paired]) / 2
        return Tracklet(start + int(used[0]), picks[kept], (merged & (picks != NONE))[kept], gains[kept])
