"""Holds the tracks to the points that the user set, and carries each correction to the frames around.

A point that lies on another track says that the two were confused, so they are exchanged from where
that can have happened. A point that lies on no track is followed through the pixels.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foveate.arrays import Array
from foveate.markers.centring import CLEAR_SIGNIFICANCE
from foveate.markers.tracking.association.motion import runs
from foveate.markers.tracking.clip import Clip
from foveate.markers.tracking.detection.finder import Finder
from foveate.markers.tracking.detection.spots import NONE, Spots
from foveate.markers.tracking.draft import Draft
from foveate.markers.tracking.names import NUMBERED, same_tracks
from foveate.markers.tracking.rig import Rig
from foveate.markers.tracks import Source, Tracks
from foveate.progress import Progress

# In marker diameters:
SAME_MARKER = 0.6
ENCOUNTER = 1.5


@dataclass
class _Corrector:
    draft: Draft
    pins: Array  # (frames, markers, 2, 2), NaN where the user set nothing
    earlier: Array  # the tracks as the user left them, in the same shape
    spots: Spots
    clip: Clip
    finders: Sequence[Finder]
    rig: Rig

    def holder(self, t: int, marker: int, view: int) -> int | None:
        """The track that passes through a pin, its own for choice."""
        gaps = np.linalg.norm(self.draft.pixels[t, :, view] - self.pins[t, marker, view], axis=1)
        gaps = np.nan_to_num(gaps / self.spots.diameter, nan=np.inf)
        gaps[(self.draft.source[t, :, view] == Source.MANUAL)] = np.inf
        if gaps[marker] < SAME_MARKER:
            gaps[marker] -= 0.2
        return int(gaps.argmin()) if gaps.min() < SAME_MARKER else None

    def free_frames(self, t: int, markers: list[int]) -> range:
        """The frames round `t` up to an earlier pin, and up to a later one that already holds."""
        earlier = np.flatnonzero(np.isfinite(self.pins[:t, markers]).any(axis=(1, 2, 3)))
        gaps = np.linalg.norm(self.draft.pixels[t + 1 :, markers] - self.pins[t + 1 :, markers], axis=-1)
        holding = (gaps < SAME_MARKER * self.spots.diameter).any(axis=(1, 2))
        later = np.flatnonzero(holding & ~(gaps >= SAME_MARKER * self.spots.diameter).any(axis=(1, 2)))
        return range(
            earlier[-1] + 1 if len(earlier) else 0, t + 1 + later[0] if len(later) else len(self.pins)
        )

    def seams(self, first: int, second: int, view: int, frames: range) -> list[int]:
        """The frames at which two tracks can have been confused: where they meet, or both are lost."""
        pair = self.draft.pixels[frames.start : frames.stop, [first, second], view]
        gaps = np.linalg.norm(pair[:, 0] - pair[:, 1], axis=1)
        lost = np.isnan(pair[..., 0])
        gaps[lost.all(axis=1)] = 0
        meetings = runs(gaps < ENCOUNTER * self.spots.diameter)
        return [frames.start + run.start + int(gaps[run.start : run.stop].argmin()) for run in meetings]

    def misfit(self, first: int, second: int, frames: slice) -> float:
        """How far the first view of each track is from the epipolar line of the second view of the other."""
        crossed = self.draft.pixels[:, [[first, second], [second, first]], [0, 1]]
        return float(np.nansum(np.minimum(np.abs(self.rig.misses(crossed, frames)), 3)))

    def was_exchanged(self, marker: int, other: int, frames: slice) -> bool:
        """Whether the user's tracks had these two the other way round. A new run must not undo that."""
        now, before = self.draft.pixels[frames, [marker, other]], self.earlier[frames, [marker, other]]
        kept, exchanged = (np.linalg.norm(before - each, axis=-1) for each in (now, now[:, ::-1]))
        near = SAME_MARKER * self.spots.diameter
        return bool((exchanged < near).sum() >= (kept < near).sum())

    def exchange(self, t: int, marker: int, other: int, view: int) -> None:
        free = self.free_frames(t, [marker, other])
        start, *further = reversed([free.start, *self.seams(marker, other, view, range(free.start, t))])
        for seam in further:
            if not self.was_exchanged(marker, other, slice(seam, start)):
                break
            start = seam
        stop = free.stop
        if stop < len(self.pins):
            stop = min(self.seams(marker, other, view, range(t + 1, stop)), default=stop)
        frames, opposite = slice(start, stop), 1 - view
        if self.draft.source[t, [marker, other], opposite].max() == Source.MANUAL:
            whole = False
        elif np.isfinite(self.pins[t, marker, opposite, 0]):
            whole = self.holder(t, marker, opposite) == other
        else:
            kept = (self.misfit(marker, marker, frames) + self.misfit(other, other, frames)) / 2
            absent = np.isnan(self.draft.pixels[frames, marker]).all()
            whole = bool(absent) or self.misfit(marker, other, frames) > kept
        self.draft.exchange(marker, other, frames, slice(None) if whole else slice(view, view + 1))

    def step(self, t: int, marker: int, view: int, guess: Array) -> Array | None:
        """The marker's centre near `guess`, unless there is none or a track has it already."""
        diameter, here = self.spots.diameter, self.draft.pixels[t, :, view]
        nearby = self.spots.points[self.spots.of_frame(view, t)]
        gaps = np.linalg.norm(nearby - guess, axis=1)
        start = nearby[gaps.argmin()] if gaps.min(initial=np.inf) < diameter else guess
        taken = here[self.draft.measured[t, :, view]]
        if (np.linalg.norm(taken - start, axis=1) < SAME_MARKER * diameter).any():
            return None
        fit = self.finders[view].centre(self.clip.views[view].frame(t), np.vstack([start, taken]))
        found = fit.significance[0] > CLEAR_SIGNIFICANCE and abs(np.log(fit.diameter[0] / diameter)) < 0.6
        inside = self.clip.views[view].holds(fit.points[0])
        return (
            fit.points[0] if found and inside and np.linalg.norm(fit.points[0] - guess) < diameter else None
        )

    def follow(self, t: int, marker: int, view: int, progress: Progress) -> None:
        draft, free = self.draft, self.free_frames(t, [marker])
        for frames in (range(t + 1, free.stop), range(t - 1, free.start - 1, -1)):
            point, speed = self.pins[t, marker, view], np.zeros(2)
            for frame in frames:
                progress.check()
                if (centre := self.step(frame, marker, view, point + speed)) is None:
                    break
                point, speed, at = centre, centre - point, (frame, marker, view)
                draft.pixels[at], draft.source[at], draft.picks[at] = centre, Source.SEEN, NONE


def named_tracks(draft: Draft, fixed: Tracks | None, clip: Clip, diameter: float) -> list[int]:
    """The tracks that continue one which the user has named or restored, and so vouches for."""
    if fixed is None:
        return []
    named = [marker for marker, name in enumerate(fixed.names) if not NUMBERED.fullmatch(name)]
    earlier = fixed.points2d[clip.frames.start : clip.frames.stop, named]
    return [marker for marker in same_tracks(earlier, draft.pixels, diameter) if marker is not None]


def continue_tracks(
    draft: Draft,
    fixed: Tracks,
    spots: Spots,
    clip: Clip,
    finders: Sequence[Finder],
    rig: Rig,
    progress: Progress,
) -> tuple[Draft, list[str | None]]:
    """The draft with the markers of `fixed` first, and its points that were set or deleted; and the names."""
    rows = slice(clip.frames.start, clip.frames.stop)
    successors = same_tracks(fixed.points2d[rows], draft.pixels, spots.diameter)
    new = [marker for marker in range(draft.markers) if marker not in successors]
    draft, added = draft.select([*successors, *new]), [(0, 0), (0, len(new)), (0, 0), (0, 0)]
    earlier = np.pad(fixed.points2d[rows], added, constant_values=np.nan)
    pins = np.where(np.pad(fixed.source[rows, ..., None] == Source.MANUAL, added), earlier, np.nan)
    corrector = _Corrector(draft, pins, earlier, spots, clip, finders, rig)
    for t, marker, view in progress.each(
        np.argwhere(np.isfinite(pins[..., 0])).tolist(), "Applying corrections"
    ):
        holder = corrector.holder(t, marker, view)
        if holder is None:
            corrector.follow(t, marker, view, progress)
        elif holder != marker:
            corrector.exchange(t, marker, holder, view)
        draft.pixels[t, marker, view], draft.source[t, marker, view] = pins[t, marker, view], Source.MANUAL
    deleted = np.nonzero(fixed.source[rows] == Source.DELETED)
    draft.pixels[deleted], draft.source[deleted] = np.nan, Source.DELETED
    return draft, [*fixed.names, *[None] * len(new)]
