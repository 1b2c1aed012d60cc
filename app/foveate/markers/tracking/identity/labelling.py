"""Goes through the trial from its calmest frame, and decides in each which candidate each marker is.

A marker stays on its tracklet while that moves and keeps its distances as expected. Any other marker,
and any that is lost, is assigned anew. That mends swaps in fast motion, and closes gaps of any length.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foveate.arrays import Array
from foveate.markers.tracking.detection.spots import NONE
from foveate.markers.tracking.identity.assignment import assignments
from foveate.markers.tracking.identity.candidates import Candidates
from foveate.markers.tracking.identity.model import Expectation, Model, distances_between
from foveate.progress import Progress

CLEAR_MARGIN = 3.0  # log odds for each marker, over the best rival assignment
SAME_TRACKLET = 3.0  # log odds
PATIENCE = 3  # frames in which a tracklet that no marker takes may yet prove to be a lost one
BRIEF_FRAMES = 30  # a track with fewer points is forgotten once it has been lost for ten times as long


class CloseCall(NamedTuple):
    """A link with a small margin. In the best rival assignment, each of `markers` is one of `instead`."""

    frame: int  # the first after the link
    markers: Array
    instead: Array  # NONE for a point that no marker has


@dataclass(frozen=True)
class Labels:
    marker: Array  # for each candidate, or NONE
    close_calls: list[CloseCall]
    extent: float


def _calmest_frame(candidates: Candidates) -> tuple[int, float]:
    """A frame with nearly the most tracklets and the shortest steps; and those steps' mean square."""
    frames, frame = len(candidates.first) - 1, candidates.frame
    own = np.flatnonzero(candidates.tracklet != NONE)
    own = own[np.argsort(candidates.tracklet[own], kind="stable")]
    linked = (np.diff(candidates.tracklet[own]) == 0) & (np.diff(frame[own]) == 1)
    if not linked.any():
        return int(frame[own[0]]), 1.0
    squares = (np.diff(candidates.points[own], axis=0)[linked] ** 2).mean(axis=1)
    total, count = (
        np.convolve(np.bincount(frame[own[1:]][linked], each, frames), np.ones(5))[2:-2]
        for each in (squares, None)
    )
    present = np.bincount(frame[own], minlength=frames) > 0
    calm = np.where(present & (count >= 0.8 * count[present].max()), total / np.maximum(count, 1), np.inf)
    return int(calm.argmin()), float(calm.min())


class _Labeller:
    def __init__(self, candidates: Candidates, diameter: float, unrest: float) -> None:
        self.candidates, self.diameter = candidates, diameter
        spread = np.sqrt(2 * candidates.points[candidates.tracklet != NONE].var(axis=0).sum())
        self.model = Model(max(float(spread), 10 * diameter), unrest + (diameter / 10) ** 2)
        self.numbers, self.on = np.zeros((2, 0), int)  # of the model's markers, and the tracklet each is on
        self.born = 0
        self.marker = np.full(len(candidates.tracklet), NONE)
        lengths = np.bincount(candidates.tracklet[candidates.tracklet != NONE])
        self.patience = np.minimum(lengths, PATIENCE)
        self.close_calls: list[CloseCall] = []

    def label(self, t: int, backwards: bool = False) -> None:
        candidates, model, here = self.candidates, self.model, self.candidates.of_frame(t)
        model.pass_frame()
        if not len(here):
            return
        chosen = np.full(len(self.on), NONE)
        marker, own = np.nonzero((self.on[:, None] == candidates.tracklet[here]) & (self.on[:, None] != NONE))
        chosen[marker] = here[own]
        if len(chosen):
            self.reassign(t + backwards, here, chosen)
        chosen = np.concatenate([chosen, self.newcomers(here, chosen)])
        seen = np.flatnonzero(chosen != NONE)
        taken = chosen[seen]
        self.on[(self.on[:, None] == candidates.tracklet[taken]).any(axis=1)] = NONE
        self.on[seen], self.marker[taken] = candidates.tracklet[taken], self.numbers[seen]
        model.learn(seen, candidates.points[taken], candidates.variance[taken], candidates.size[taken])

    def free(self, here: Array, chosen: Array) -> Array:
        """Those of `here` that need no spot which one of `chosen` has to itself."""
        picks, merged, chosen = self.candidates.picks, self.candidates.merged, chosen[chosen != NONE]
        claimed = ((picks[here, :, None] == picks[chosen][~merged[chosen]]).any(axis=2) & ~merged[here]).any(
            axis=1
        )
        return here[~claimed & (here[:, None] != chosen).all(axis=1)]

    def surprising(self, expected: Expectation, chosen: Array) -> Array:
        """The markers whose tracklets jump, or break with their distances."""
        seen = np.flatnonzero(chosen != NONE)
        points, noise = self.candidates.points[chosen[seen]], self.candidates.variance[chosen[seen]]
        odds = expected.pair_odds(
            seen[:, None], seen, distances_between(points, points), noise[:, None] + noise
        )
        jumps = ((points - expected.places[seen]) ** 2).sum(axis=1) > self.diameter**2 / 4 + 9 * noise
        return seen[jumps | (odds.sum(axis=1) < 0)]

    def reassign(self, link: int, here: Array, chosen: Array) -> None:
        candidates, expected = self.candidates, self.model.expect()
        chosen[self.surprising(expected, chosen)] = NONE
        markers, settled = np.flatnonzero(chosen == NONE), np.flatnonzero(chosen != NONE)
        if not len(markers) or not len(free := self.free(here, chosen)):
            return
        points, anchors = candidates.points[free], chosen[settled]
        odds = expected.own_odds(markers, points, candidates.size[free]) + candidates.prior[free]
        odds += SAME_TRACKLET * (
            (self.on[markers, None] == candidates.tracklet[free]) & (self.on[markers, None] != NONE)
        )
        apart = distances_between(points, candidates.points[anchors])
        noise = candidates.variance[free, None] + candidates.variance[anchors]
        odds += expected.pair_odds(markers[:, None, None], settled, apart, noise).sum(axis=2)
        choices, totals = assignments(expected, markers, candidates, free, odds)
        chosen[markers] = choices[0]
        self.close_calls += self.rivals(link, markers, choices, totals)

    def rivals(self, link: int, markers: Array, choices: Array, totals: Array) -> Iterator[CloseCall]:
        """For each marker the best assignment that puts it elsewhere, if the margin over that is small."""
        points = self.candidates.points
        given = choices != NONE
        elsewhere = np.linalg.norm(points[choices] - points[choices[0]], axis=2) > self.diameter
        elsewhere = given & (elsewhere | ~given[0])
        # A marker that was lost might also have stayed so.
        elsewhere |= ~given & given[0] & (self.model.markers["age"][markers] > PATIENCE)
        for rival in np.unique(elsewhere.argmax(axis=0)[elsewhere.any(axis=0)]).tolist():
            changed = np.flatnonzero(elsewhere[rival])
            if (totals[0] - totals[rival]) / len(changed) < CLEAR_MARGIN:
                holds = (choices[rival, changed, None] == choices[0]) & given[0]
                instead = np.where(holds.any(axis=1), self.numbers[markers[holds.argmax(axis=1)]], NONE)
                if given[0, changed].any() or holds.any():
                    yield CloseCall(link, self.numbers[markers[changed]], instead)

    def newcomers(self, here: Array, chosen: Array) -> Array:
        """Add a marker for each tracklet that none has taken for a while. Returns their candidates."""
        tracklet = self.candidates.tracklet
        if (tracklet[here] != NONE).sum() == (tracklet[chosen[chosen != NONE]] != NONE).sum():
            return here[:0]
        new = self.free(here[tracklet[here] != NONE], chosen)
        new = new[~self.candidates.merged[new].all(axis=1)]
        self.patience[tracklet[new]] -= 1
        new = new[(self.patience[tracklet[new]] <= 0) | (not self.born)]
        if len(new):
            self.patience[tracklet[new]] = PATIENCE
            self.model.add(len(new))
            self.numbers = np.r_[self.numbers, self.born + np.arange(len(new))]
            self.on, self.born = np.r_[self.on, tracklet[new]], self.born + len(new)
        return new

    def forget_clutter(self) -> None:
        count, age = self.model.markers["count"], self.model.markers["age"]
        if (forgotten := (count < BRIEF_FRAMES) & (age > 10 * BRIEF_FRAMES)).any():
            self.model.keep(kept := np.flatnonzero(~forgotten))
            self.numbers, self.on = self.numbers[kept], self.on[kept]

    def turn_back(self, start: int) -> None:
        """Put each marker where it was first seen from the frame `start` on, moving backwards."""
        candidates, markers, pairs = self.candidates, self.model.markers, self.model.pairs
        for index, number in enumerate(self.numbers):
            own = np.flatnonzero(self.marker == number)[:2]
            points, frames = candidates.points[own], candidates.frame[own]
            markers["place"][index], markers["age"][index] = points[0], frames[0] - start
            markers["steps"][index] = (points[0] - points[-1]) / max(frames[-1] - frames[0], 1)
            self.on[index] = candidates.tracklet[own[0]]
        together = markers["age"][:, None] == markers["age"]
        pairs["latest"] = distances_between(markers["place"], markers["place"])
        pairs["age"] = np.where(together, markers["age"], len(candidates.first))


def label_candidates(candidates: Candidates, diameter: float, progress: Progress) -> Labels:
    frames, (start, unrest) = len(candidates.first) - 1, _calmest_frame(candidates)
    labeller = _Labeller(candidates, diameter, unrest)
    for t in progress.each([*range(start, frames), *range(start - 1, -1, -1)], "Identifying the markers"):
        if t == start - 1:
            labeller.turn_back(start)
        labeller.label(t, t < start)
        if t >= start:
            labeller.forget_clutter()
    return Labels(labeller.marker, labeller.close_calls, labeller.model.extent)
