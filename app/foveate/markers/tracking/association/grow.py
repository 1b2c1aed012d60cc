"""Grows the paired stretches into trails, the surest first, and then lets their rivals challenge them.

Two markers on one epipolar line can be paired crosswise for many frames. A stretch that fits better
than the trails holding its spots is therefore grown in their place, and the solution that explains
the whole clip better is kept.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from foveate.arrays import Array
from foveate.markers.tracking.association.pair import BLOCK, Stretch, best_partners, pair, uncertainty
from foveate.markers.tracking.association.tracklet import Follower, Trail, firmest
from foveate.markers.tracking.detection.spots import HEAVY, NONE, Spots
from foveate.markers.tracking.rig import Rig
from foveate.progress import Progress

SHORTEST = 5  # frames in both views
ROUNDS = 3
UNPAIRED_MISFIT, CLEAR_MISFIT = 5.0, 6.0
CLEAR_LEAD, CLEAR_SHARE = 10.0, 0.015  # in log odds, and of them: a biased centre misleads in every frame
CHALLENGES = 2  # for any two trails, in a round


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
        self.trails: dict[int, Trail] = {}
        self.owner, self.partner = np.full((2, len(spots)), NONE, np.int32)
        self.made = 0
        self.close_calls: list[Array] = []

    def add(self, trail: Trail, key: int | None = None) -> int:
        key, self.made = self.made if key is None else key, self.made + 1
        self.trails[key] = trail
        self.room[trail.picks[trail.picks != NONE]] -= 1
        own, pairs = trail.picks[trail.alone], trail.picks[trail.alone.all(axis=1)]
        self.claimed[own], self.owner[own], self.partner[pairs] = True, key, pairs[:, ::-1]
        return key

    def remove(self, key: int) -> Trail:
        trail = self.trails.pop(key)
        self.room[trail.picks[trail.picks != NONE]] += 1
        own = trail.picks[trail.alone]
        self.claimed[own], self.owner[own], self.partner[own] = False, NONE, NONE
        return trail

    def is_marker(self, trail: Trail) -> bool:
        """Whether both views show it for long enough. A spot that it shares must be dark enough for two."""
        shown = trail.alone | (trail.merged & (self.room[trail.picks] > 0))
        both = shown.all(axis=1) & trail.alone.any(axis=1)
        paired = (trail.picks != NONE).all(axis=1)
        return bool(both.sum() >= max(min(SHORTEST, (self.spots.frames + 1) // 2), paired.sum() / 3))

    def grow(self, picks: Array, back: int = 0) -> list[int]:
        trail = self.follower.trail_through(picks, back)
        return [self.add(trail)] if self.is_marker(trail) else []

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
        """Follow a trail again, now that the others have claimed their spots."""
        trail = self.remove(key)
        firm = firmest(trail.picks, trail.merged)
        self.grow(trail.picks[firm[len(firm) // 2]], back)

    def rivalry(self, stretch: Stretch) -> tuple[Array, float, Array]:
        """Its pairs that no trail has, their summed misfit, and that of each view's present partners."""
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
        """A pair to grow and the trails in its way, if the stretch fits better than they do."""
        picks, own, held = self.rivalry(stretch)
        lasting = len(picks) > 0.7 * min(self.spots.frames, BLOCK)  # Then a near tie is worth a trial too.
        if own > (held.mean() + CLEAR_MISFIT if lasting else min(held.mean(), 2 * held.min())):
            return None
        seed = picks[len(picks) // 2]
        return seed, tuple(sorted(set(self.owner[seed].tolist()) - {NONE}))

    def contested(self, stretch: Stretch) -> Iterator[Array]:
        """Spots that the stretch pairs about as well as a trail does, if nothing else speaks against it.

        That is so if it spans most of the trail, or if the two partners meet at one of its ends.
        """
        picks, own, held = self.rivalry(stretch)
        for view in np.flatnonzero(own < held + CLEAR_MISFIT):
            paired = picks[self.partner[picks[:, view]] != NONE]
            if len(paired) < 0.7 * len(picks):
                continue
            trail = self.trails[self.owner[paired[len(paired) // 2, view]]]
            ends = self.spots.points[[paired[[0, -1], 1 - view], self.partner[paired[[0, -1], view]]]]
            meet = np.linalg.norm(ends[0] - ends[1], axis=1) / self.spots.diameter
            if len(picks) > 0.7 * min(len(trail.picks), BLOCK) or (meet.min() < 1 and meet.max() > 2):
                yield paired.ravel()  # If this trail takes the partner, the one that has it now is wrong too.

    def challenge(self, seed: Array, keys: tuple[int, ...]) -> None:
        """Grow `seed` in place of those trails, and keep the result if it is better."""
        old = [self.remove(key) for key in keys]
        freed = np.isin(self.middles, np.concatenate([trail.picks[trail.picks != NONE] for trail in old]))
        nearby = [self.stretches[index] for index in np.flatnonzero(freed.any(axis=1))]
        new = self.grow(seed) + self.start(nearby, False) + self.start(nearby, True)
        weight = self.spots.weight
        held = sum(trail.worth(weight) for trail in old)
        lead = sum(self.trails[key].worth(weight) for key in new) - held
        if abs(lead) < CLEAR_LEAD + CLEAR_SHARE * held:
            pairs = np.concatenate([trail.picks[trail.alone.all(axis=1)] for trail in old])
            partners = self.partner[pairs[:, 0]]
            self.close_calls.append(pairs[(partners != pairs[:, 1]) & (partners != NONE), 0])
        if lead <= 1:
            for key in new:
                self.remove(key)
            for key, trail in zip(keys, old, strict=True):
                self.add(trail, key)


def grow_trails(spots: Spots, rig: Rig, progress: Progress) -> tuple[list[Trail], list[Array]]:
    """The trails, and runs of their spots whose pairing is in doubt."""
    grower, text = _Grower(spots, rig), "Following the markers"
    grower.start(progress.part(0, 0.25).each(grower.stretches, text), sharing=False)
    for turn in range(ROUNDS):
        part = progress.part((turn + 1) / (ROUNDS + 1), (turn + 2) / (ROUNDS + 1))
        grower.follower.learn_flow(grower.partner)
        for key in part.part(0, 0.5).each(list(grower.trails), text):
            grower.revise(key, 1 - turn % 2)
        settled, tried = set(grower.trails), Counter[tuple[int, ...]]()
        grower.start(part.part(0.5, 0.6).each(grower.stretches, text), sharing=True)
        for stretch in part.part(0.6, 1).each(grower.stretches, text):
            if (rival := grower.challenged_by(stretch)) and tried[rival[1]] < CHALLENGES:
                tried[rival[1]] += 1
                grower.challenge(*rival)
        if set(grower.trails) == settled:
            break
    contested = [run for stretch in grower.stretches for run in grower.contested(stretch)]
    return list(grower.trails.values()), contested + grower.close_calls


def grow_more(trails: list[Trail], spots: Spots, seeds: Array, rig: Rig, progress: Progress) -> list[Trail]:
    """New trails through the spots `seeds`, beside the `trails` that are settled."""
    grower = _Grower(spots, rig)
    for trail in trails:
        grower.add(trail)
    grower.follower.learn_flow(grower.partner)
    is_seed = np.zeros(len(spots), bool)
    is_seed[seeds] = True
    stretches = [stretch for stretch in grower.stretches if is_seed[stretch.picks].any()]
    keys = grower.start(progress.each(stretches, "Following the markers"), sharing=True)
    return [grower.trails[key] for key in keys]
