"""Recognises a marker that was hidden for a while, so that it resumes under its own name."""

from __future__ import annotations

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.markers.tracking.association.motion import Motion, bridge
from foveate.markers.tracking.association.tracklet import Trail
from foveate.markers.tracking.detection.spots import NONE, Spots, take
from foveate.markers.tracking.draft import Draft, Worry
from foveate.markers.tracking.rig import Rig
from foveate.markers.tracks import Source
from foveate.progress import Progress

COMPARED = 5  # frames at the start of a trail
TOGETHER = 4  # trails that start within this many frames compete for the lost markers
FEWEST = 4  # markers that make an arrangement
FARTHEST = 8.0  # diameters from where the marker was expected, however vague that is


class _Register:
    """The markers known so far, into which trails are entered in order of time."""

    def __init__(self, spots: Spots, ideal: Array, rig: Rig) -> None:
        self.spots, self.ideal, self.rig = spots, ideal, rig
        self.picks = np.empty((spots.frames, 0, 2), np.int32)
        self.merged = np.empty((spots.frames, 0, 2), bool)
        self.motion = Motion(np.empty((spots.frames, 0, 3)))
        self.worries: list[Worry] = []

    def path(self, trail: Trail) -> Array:
        return self.rig.triangulate(take(self.ideal, trail.picks))

    def add_markers(self, count: int) -> range:
        def longer(values: Array, blank: float) -> Array:
            widths = [(0, 0), (0, count), (0, 0)][: values.ndim]
            return np.pad(values, widths, constant_values=blank) if count else values

        self.picks, self.merged = longer(self.picks, NONE), longer(self.merged, False)
        self.motion.points, self.motion.seen = (
            longer(self.motion.points, np.nan),
            longer(self.motion.seen, False),
        )
        return range(self.picks.shape[1] - count, self.picks.shape[1])

    def enter(self, trail: Trail, marker: int) -> None:
        picks, merged = self.picks[trail.frames, marker], self.merged[trail.frames, marker]
        better = trail.alone | ((picks == NONE) & trail.merged)
        picks[better], merged[better] = trail.picks[better], trail.merged[better]
        path = self.rig.triangulate(take(self.ideal, picks))
        self.motion.points[trail.frames, marker] = bridge(path)
        self.motion.seen[trail.frames, marker] = np.isfinite(path[:, 0])

    def lost_during(self, trail: Trail) -> Array:
        """The markers that are not alone on another spot while the trail is alone on its own."""
        picks = self.picks[trail.frames]
        elsewhere = (picks != NONE) & ~self.merged[trail.frames] & trail.alone[:, None]
        return np.flatnonzero(elsewhere.sum(axis=(0, 2)) <= 1)

    def miss(self, trail: Trail, marker: int) -> tuple[float, float]:
        """How far the trail starts from where the marker should be, and how far it might."""
        path, known = self.path(trail), np.flatnonzero(self.motion.seen[:, marker])
        rows = np.flatnonzero(np.isfinite(path[:, 0]))
        known = known[(known < trail.start + rows[0]) | (known > trail.start + rows[-1])]
        if not len(known):
            return np.inf, 0
        gap = range(trail.start + rows[0], trail.start + min(rows[0] + COMPARED, rows[-1] + 1))
        frames, guess = next(self.motion.predict(self.motion.points[:, marker], known, gap, [marker]))
        distance = np.nanmean(np.linalg.norm(guess.points - path[frames - trail.start], axis=1))
        vague = 1 if guess.supported.all() else 2
        return float(distance), float(vague * guess.error.mean())

    def recognise_together(self, trails: list[Trail]) -> list[Trail]:
        """After every marker was lost at once, no motion is known: only their arrangement tells."""
        from foveate.markers.deformation.matching import match_markers

        start, seen = trails[0].start, self.motion.seen
        earlier = np.flatnonzero(seen[:start].sum(axis=1) >= FEWEST)[-TOGETHER:]
        if len(trails) < FEWEST or not len(earlier) or seen[start].sum() >= FEWEST - 1:
            return trails
        before = self.motion.points[earlier[seen[earlier].sum(axis=1).argmax()]].astype(float)
        after = np.array([path[np.isfinite(path[:, 0])][0] for path in map(self.path, trails)])
        try:
            matching = match_markers(before, after)
        except InputError:
            return trails
        left = list(trails)
        for marker, index in [] if matching.ambiguous else matching.pairs.tolist():
            if marker in self.lost_during(trails[index]):
                self.enter(trails[index], marker)
                left.remove(trails[index])
        return left

    def recognise(self, trails: list[Trail]) -> list[Trail]:
        """Enter the trails that are lost markers, the clearest first. Returns the others."""
        diameter, options = self.spots.diameter, []
        for trail in trails:
            for marker in self.lost_during(trail).tolist():
                distance, error = self.miss(trail, marker)
                if distance < min(diameter + 4 * error, FARTHEST * diameter):
                    options.append((distance, trail, marker))
        options.sort(key=lambda option: option[0])
        left = list(trails)
        for distance, trail, marker in options:
            if trail in left and marker in self.lost_during(trail):
                rivals = [other for other, t, m in options if (t is trail) != (m == marker)]
                if distance > 1.5 * diameter or min(rivals, default=np.inf) < 2 * distance:
                    reason = "found again after it was hidden, but it may be another marker"
                    self.worries.append(Worry(marker, range(trail.start, trail.start + 1), reason))
                self.enter(trail, marker)
                left.remove(trail)
        return left

    def draft(self) -> Draft:
        users = np.bincount(self.picks[self.picks != NONE], minlength=len(self.spots)).astype(np.uint8)
        source = np.where(
            self.merged | ((users > 1) | self.spots.vague)[self.picks],
            np.uint8(Source.FILLED),
            np.uint8(Source.SEEN),
        )
        source[self.picks == NONE] = Source.MISSING
        return Draft(take(self.spots.points, self.picks).astype(float), source, self.picks, self.worries)


def rejoin(trails: list[Trail], spots: Spots, ideal: Array, rig: Rig, progress: Progress) -> Draft:
    register = _Register(spots, ideal, rig)
    waiting = sorted(trails, key=lambda trail: trail.start)
    while waiting:
        progress.update(waiting[0].start / spots.frames, "Recognising markers")
        group = [trail for trail in waiting if trail.start <= waiting[0].start + TOGETHER]
        waiting = waiting[len(group) :]
        new = register.recognise(register.recognise_together(group))
        for trail, marker in zip(new, register.add_markers(len(new)), strict=True):
            register.enter(trail, marker)
    return register.draft()
