"""Puts two cameras' frames in step."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats.video.base import FileVideo
from foveate.markers.video import Video

RATES_AGREE_WITHIN = 0.01
AFTER_THE_END = "because the other camera had stopped"


class SteppedVideo(Video):
    """A video laid on a shared timeline. Where it has no frame it is plain grey, so nothing is seen."""

    def __init__(self, video: FileVideo, timeline: Array, own: Array, count: int) -> None:
        """The first `count` instants of `timeline`, where the video's frames are at the instants `own`."""
        self.video, self._timeline, self._own = video, timeline, own
        self.name, self.shape, self.rate, self.has_flip_flag = (
            video.name,
            video.shape,
            video.rate,
            video.has_flip_flag,
        )
        shown = timeline[:count]
        self.indices = np.where(
            np.isin(shown, own), np.searchsorted(own, shown), -1
        )  # -1 where there is no frame
        if len(np.unique(steps := np.diff(shown))) > 1:
            self.jumps = (np.flatnonzero(steps > np.gcd.reduce(steps)) + 1).tolist()

    def __len__(self) -> int:
        return len(self.indices)

    def uncut(self) -> Video:
        count = len(self._timeline)
        return self if count == len(self) else SteppedVideo(self.video, self._timeline, self._own, count)

    def frame(self, index: int) -> Array:
        own = int(self.indices[index])
        return self._blank.copy() if own < 0 else self.video.frame(own)

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Array]:
        wanted = self.indices[start:stop]
        present = wanted[wanted >= 0]  # always consecutive
        frames = self.video.frames(int(present[0]), int(present[-1]) + 1) if len(present) else iter(())
        for own in wanted:
            yield self._blank.copy() if own < 0 else next(frames)

    def close(self) -> None:
        self.video.close()

    @cached_property
    def _blank(self) -> Array:
        first = self.video.frame(0)
        return np.full_like(first, first.mean())


def in_step(first: FileVideo, second: FileVideo) -> tuple[tuple[Video, Video], list[str]]:
    """Both videos on one timeline, from the first camera's first frame until either ends."""
    videos = first, second
    is_numbered = first.is_numbered and second.is_numbered
    numbers = [video.numbers - (0 if is_numbered else video.numbers[0]) for video in videos]
    if not len(np.intersect1d(numbers[0], numbers[1])):
        spans = " and ".join(f"{own[0]} to {own[-1]}" for own in numbers)
        raise InputError(f"{first.path} and {second.path}: share no frame number ({spans})")
    notes = _compare_rates(first, second, numbers)
    timeline = _timeline(*numbers)
    is_even = len(np.unique(np.diff(timeline))) < 2
    stepped: list[Video] = []
    for video, own in zip(videos, numbers, strict=True):
        notes += _describe_losses(video, own, timeline)
        is_plain = is_even and np.array_equal(own, timeline)
        rest = np.r_[timeline[-1], own[own > timeline[-1]]]
        whole = np.r_[timeline, _timeline(rest, rest, timeline)[1:]]
        stepped.append(video if is_plain else SteppedVideo(video, whole, own, len(timeline)))
    if not is_even:
        notes.append(f"{first.path}: the frames are not evenly spaced in time ({_listed(timeline)})")
    return (stepped[0], stepped[1]), notes


def dropped_frames_note(video: FileVideo) -> str:
    """For a video that is used alone: which frames its recording lacks, or nothing."""
    lacking = np.setdiff1d(_timeline(video.numbers, video.numbers), video.numbers)
    return f"{video.path}: lacks frame {_listed(lacking)} of its recording" if len(lacking) else ""


def _timeline(first: Array, second: Array, before: Array | tuple[()] = ()) -> Array:
    """It keeps the step of the timeline `before`, which it continues."""
    held = np.union1d(first, second)
    held = held[(held >= first[0]) & (held <= min(first[-1], second[-1]))]
    step = max(int(np.gcd.reduce(np.r_[np.diff(held), np.diff(before)].astype(int))), 1)
    # Frames that both dropped keep their place too, unless these are just a few chosen frames.
    is_dense = (held[-1] - held[0]) // step < 2 * len(held)
    return np.arange(held[0], held[-1] + 1, step) if is_dense else held


def _compare_rates(first: FileVideo, second: FileVideo, numbers: list[Array]) -> list[str]:
    if not first.rate or not second.rate or abs(first.rate / second.rate - 1) < RATES_AGREE_WITHIN:
        return []
    rates = f"{first.path} and {second.path}: state {first.rate:.5g} and {second.rate:.5g} frames a second"
    if not np.array_equal(numbers[0], numbers[1]):
        raise InputError(f"{rates} and differ in length, so their frames cannot be paired")
    return [f"{rates}; they are paired frame by frame"]


def _describe_losses(video: FileVideo, own: Array, timeline: Array) -> list[str]:
    notes = [f"{video.path}: is cut short: {video.cut_short}"] if video.cut_short else []
    if len(lacking := np.setdiff1d(timeline, own)):
        notes.append(f"{video.path}: lacks frame {_listed(lacking)}; this camera is blank there")
    unused = np.setdiff1d(own, timeline)
    early, late = unused[unused < timeline[0]], unused[unused > timeline[0]]
    for left, reason in (early, "because camera 1 had not started"), (late, AFTER_THE_END):
        if len(left):
            notes.append(
                f"{video.path}: {len(left)} of its {len(own)} frames are left out, {reason} ({_listed(left)})"
            )
    return notes


def _listed(numbers: Array) -> str:
    if len(numbers) > 2 and np.ptp(numbers) == len(numbers) - 1:
        return f"{numbers[0]} to {numbers[-1]}"
    more = f" and {len(numbers) - 5} more" if len(numbers) > 5 else ""
    return ", ".join(map(str, numbers[:5])) + more
