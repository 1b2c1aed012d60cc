"""Grows the paired stretches into tracklets, the surest first, and then lets their rivals challenge them.

Two markers on one epipolar line can be paired crosswise for many frames. A stretch that fits better
than the tracklets holding its spots is therefore grown in their place, and the solution that explains
the whole clip better is kept.
"""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterable

import numpy as np

from foveate.arrays import Array
from foveate.markers.tracking.association.pair import BLOCK, Stretch, best_partners, pair, uncertainty
from foveate.markers.tracking.association.tracklet import Follower, Tracklet, firmest
from foveate.markers.tracking.detection.spots import HEAVY, NONE, Spots
from foveate.markers.tracking.rig import Rig
from foveate.progress import Progress

log = logging.getLogger(__name__)

SHORTEST = 5  # frames in both views
ROUNDS = 3
UNPAIRED_MISFIT, CLEAR_MISFIT = 5.0, 6.0
CHALLENGES = 2  # for any two tracklets, in a round


class _Grower:
    def __init__(self, spots: Spots, rig: Rig) -> None:
        self.spots, ideal = spots, rig.ideal_spots(spots)
        # How many more markers each spot is dark enough for.
        self.room = (1 + (spots.weight > HEAVY) + (spots.weight > HEAVY + 1)).astype(np.int8)
        sigma = uncertainty(spots, rig)
        self.stretches = pair(spots, ideal, sigma, rig)
        self.middles = np.array([s.picks[len(s.picks) // 2] for s in self.stretches], int).reshape(-1, 2)
        self.follower = Follower(spots, ideal, sigma, best_partners(spots, self.stretches), rig)
        self.claimed = self.follower.claimed
        self.tracklets: dict[int, Tracklet] = {}
        self.owner, self.partner = np.full((2, len(spots)), NONE, np.int32)
        self.made = 0

    def add(self, tracklet: Tracklet, key: int | None = None) -> int:
        key, self.made = self.made if key is None else key, self.made + 1
        self.tracklets[key] = tracklet
        self.room[tracklet.picks[tracklet.picks != NONE]] -= 1
        own, pairs = tracklet.picks[tracklet.alone], tracklet.picks[tracklet.alone.all(axis=1)]
        self.claimed[own], self.owner[own], self.partner[pairs] = True, key, pairs[:, ::-1]
        return key

    def remove(self, key: int) -> Tracklet:
        tracklet = self.tracklets.pop(key)
        self.room[tracklet.picks[tracklet.picks != NONE]] += 1
        own = tracklet.picks[tracklet.alone]
        self.claimed[own], self.owner[own], self.partner[own] = False, NONE, NONE
        return tracklet

    def is_marker(self, tracklet: Tracklet) -> bool:
        """Whether both views show it for long enough. A spot that it shares must be dark enough for two."""
        shown = tracklet.alone | (tracklet.merged & (self.room[tracklet.picks] > 0))
        both = shown.all(axis=1) & tracklet.alone.any(axis=1)
        paired = (tracklet.picks != NONE).all(axis=1)
        return bool(both.sum() >= max(min(SHORTEST, (self.spots.frames + 1) // 2), paired.sum() / 3))

    def grow(self, picks: Array, back: int = 0) -> list[int]:
        tracklet = self.follower.tracklet_through(picks, back)
        return [self.add(tracklet)] if self.is_marker(tracklet) else []

    def start(self, stretches: Iterable[Stretch], sharing: bool) -> list[int]:
        """Grow those that are still free. With `sharing`, a spot dark enough for two counts as free."""
        keys = []
        for stretch in stretches:
            taken = self.claimed[stretch.picks]
            barred = (
                (taken & (self.room[stretch.picks] <= 0)) | taken.all(axis=1, keepdims=True)
                if sharing
                else taken
            )
            free = np.flatnonzero(~barred.any(axis=1))
            if len(free) >= min(3, self.spots.frames):
                keys += self.grow(stretch.picks[free[len(free) // 2]])
        return keys

    def revise(self, key: int, back: int) -> None:
        """Follow a tracklet again, now that the others have claimed their spots."""
        tracklet = self.remove(key)
        firm = firmest(tracklet.picks, tracklet.merged)
        self.grow(tracklet.picks[firm[len(firm) // 2]], back)

    def rivalry(self, stretch: Stretch) -> tuple[Array, float, Array]:
        """Its pairs that no tracklet has, their summed misfit, and that of each view's present partners."""
        picks = stretch.picks[self.owner[stretch.picks[:, 0]] != self.owner[stretch.picks[:, 1]]]
        if len(picks) < max(min(3, self.spots.frames), len(stretch.picks) / 2):
            return picks, np.inf, np.zeros(2)
        partners = self.partner[picks]
        pairs = np.concatenate(
            [picks, np.c_[picks[:, 0], partners[:, 0]], np.c_[partners[:, 1], picks[:, 1]]]
        )
        misfits = np.where((pairs == NONE).any(axis=1), UNPAIRED_MISFIT, self.follower.misfit(pairs))
        own, *held = misfits.reshape(3, -1).sum(axis=1)
        return picks, own, np.array(held)

    def challenged_by(self, stretch: Stretch) -> tuple[Array, tuple[int, ...]] | None:
        """A pair to grow and the tracklets in its way, if the stretch fits better than they do."""
        picks, own, held = self.rivalry(stretch)
        lasting = len(picks) > 0.7 * min(self.spots.frames, BLOCK)  # Then a near tie is worth a trial too.
        if own > (held.mean() + CLEAR_MISFIT if lasting else min(held.mean(), 2 * held.min())):
            return None
        seed = picks[len(picks) // 2]
        return seed, tuple(sorted(set(self.owner[seed].tolist()) - {NONE}))

    def challenge(self, seed: Array, keys: tuple[int, ...]) -> None:
        """Grow `seed` in place of those tracklets, and keep the result if it is better."""
        old = [self.remove(key) for key in keys]
        freed = np.isin(
            self.middles, np.concatenate([tracklet.picks[tracklet.picks != NONE] for tracklet in old])
        )
        nearby = [self.stretches[index] for index in np.flatnonzero(freed.any(axis=1))]
        new = self.grow(seed) + self.start(nearby, False) + self.start(nearby, True)
        weight = self.spots.weight
        held = sum(tracklet.worth(weight) for tracklet in old)
        lead = sum(self.tracklets[key].worth(weight) for key in new) - held
        if lead <= 1:
            for key in new:
                self.remove(key)
            for key, tracklet in zip(keys, old, strict=True):
                self.add(tracklet, key)


def grow_tracklets(spots: Spots, rig: Rig, progress: Progress) -> list[Tracklet]:
    grower, text = _Grower(spots, rig), "Following the markers"
    grower.start(progress.part(0, 0.25).each(grower.stretches, text), sharing=False)
    for turn in range(ROUNDS):
        part = progress.part((turn + 1) / (ROUNDS + 1), (turn + 2) / (ROUNDS + 1))
        grower.follower.learn_flow(grower.partner)
        for key in part.part(0, 0.5).each(list(grower.tracklets), text):
            grower.revise(key, 1 - turn % 2)
        settled, tried = set(grower.tracklets), Counter[tuple[int, ...]]()
        grower.start(part.part(0.5, 0.6).each(grower.stretches, text), sharing=True)
        for stretch in part.part(0.6, 1).each(grower.stretches, text):
            if (rival := grower.challenged_by(stretch)) and tried[rival[1]] < CHALLENGES:
                tried[rival[1]] += 1
                grower.challenge(*rival)
        if set(grower.tracklets) == settled:
            break
    log.info("%d paired stretches grew into %d tracklets", len(grower.stretches), len(grower.tracklets))
    return list(grower.tracklets.values())


def grow_more(
    tracklets: list[Tracklet], spots: Spots, seeds: Array, rig: Rig, progress: Progress
) -> list[Tracklet]:
    """New tracklets through the spots `seeds`, beside the `tracklets` that are settled."""
    grower = _Grower(spots, rig)
    for tracklet in tracklets:
        grower.add(tracklet)
    grower.follower.learn_flow(grower.partner)
    is_seed = np.zeros(len(spots), bool)
    is_seed[seeds] = True
    stretches = [stretch for stretch in grower.stretches if is_seed[stretch.picks].any()]
    keys = grower.start(progress.each(stretches, "Following the markers"), sharing=True)
    return [grower.tracklets[key] for key in keys]
