"""The part of two videos that is tracked. Its frames are counted from 0, and are in step."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.markers.detection.dead_pixels import without_dead_pixels
from foveate.markers.tracking.settings import Region, TrackSettings
from foveate.markers.video import Video
from foveate.threads import in_parallel

READ_THROUGH = 8  # frames that are cheaper to decode and drop than to seek past


class View(Video):
    """One camera's share of the clip."""

    def __init__(self, video: Video, frames: range, region: Region | None) -> None:
        self.name, self.shape, self.rate = video.name, video.shape, video.rate
        self._video, self._frames, self.has_flip_flag = video, frames, video.has_flip_flag
        self.jumps = [frame - frames.start for frame in video.jumps if frame in frames[1:]]
        self.region = region or (-0.5, -0.5, video.shape[1] - 0.5, video.shape[0] - 0.5)

    def __len__(self) -> int:
        return len(self._frames)

    def frame(self, index: int) -> Array:
        return self._video.frame(self._frames[index])

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Array]:
        wanted = self._frames[start:stop]
        return self._video.frames(wanted.start, wanted.stop)

    def some_frames(self, indices: Array) -> Iterator[tuple[int, Array]]:
        """The frames at ascending `indices`."""
        for run in np.split(indices, np.flatnonzero(np.diff(indices) > READ_THROUGH) + 1):
            if wanted := set(run.tolist()):
                numbered = enumerate(self.frames(min(wanted), max(wanted) + 1), min(wanted))
                yield from ((index, frame) for index, frame in numbered if index in wanted)

    def holds(self, points: Array, margin: float = 0) -> Array:
        """Whether points (..., 2) lie in the region, by at least `margin` pixels."""
        low, high = np.reshape(self.region, (2, 2))
        return ((points >= low + margin) & (points <= high - margin)).all(axis=-1)


@dataclass(frozen=True)
class Clip:
    views: Sequence[View]
    frames: range  # in the first video

    @classmethod
    def of(cls, videos: Sequence[Video], settings: TrackSettings) -> Clip:
        start, stop = settings.frames or (0, len(videos[0]))
        if not 0 <= start < stop <= len(videos[0]):
            raise InputError(
                f"{videos[0].name}: its {len(videos[0])} frames do not include the range to track."
            )
        frames = range(max(start, -settings.offset), min(stop, len(videos[1]) - settings.offset))
        if not frames:
            raise InputError(f"{videos[1].name}: an offset of {settings.offset} leaves no frame to track.")
        later = range(frames.start + settings.offset, frames.stop + settings.offset)
        videos = in_parallel(without_dead_pixels, videos)
        views = [View(*each) for each in zip(videos, (frames, later), settings.regions, strict=True)]
        for view in views:
            left, top, right, bottom = view.region
            if not (max(left, 0) < min(right, view.shape[1]) and max(top, 0) < min(bottom, view.shape[0])):
                raise InputError(f"{view.name}: the region to track holds no part of the picture.")
        return cls(views, frames)

    def __len__(self) -> int:
        return len(self.frames)

    @property
    def stretches(self) -> list[range]:
        """Its runs of consecutive frames, in the first video. There is one, unless frames were picked out."""
        edges = sorted({0, len(self), *(frame for view in self.views for frame in view.jumps)})
        return [self.frames[start:stop] for start, stop in pairwise(edges)]

    @property
    def name(self) -> str:
        return " and ".join(view.name for view in self.views)
