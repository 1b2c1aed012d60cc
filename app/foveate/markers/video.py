"""What the marker pipeline needs of a video, wherever its frames come from."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

from foveate.arrays import Array


class Video(ABC):
    """Grey frames (rows, columns) of uint8 or uint16, counted from 0. Safe to read from any thread.

    Points in a frame are (x, y): column and row, with (0, 0) the centre of the top-left pixel.
    """

    name: str
    shape: tuple[int, int]
    rate: float | None = None  # frames a second, as the file states it
    has_flip_flag = False  # It asks to be turned upside down, as it was here. Other programs ignore that.
    jumps: Sequence[int] = ()  # the frames that do not follow on from the one before

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def frame(self, index: int) -> Array: ...

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Array]:
        """Consecutive frames, one in memory at a time."""
        return map(self.frame, range(len(self))[start:stop])

    def uncut(self) -> Video:
        """With the frames at its end that were cut off because the other camera had stopped."""
        return self

    def close(self) -> None:  # noqa: B027
        """Release the file, if there is one."""


def for_offset(videos: Sequence[Video], offset: int) -> list[Video]:
    """An offset finds partners for frames that had none, so with one neither video is cut short."""
    return [video.uncut() if offset else video for video in videos]


class ArrayVideo(Video):
    """A video held in memory as (frames, rows, columns)."""

    def __init__(self, pixels: Array, name: str = "video", rate: float | None = None) -> None:
        self.pixels, self.name, self.rate = pixels, name, rate
        self.shape = pixels.shape[1], pixels.shape[2]

    def __len__(self) -> int:
        return len(self.pixels)

    def frame(self, index: int) -> Array:
        return self.pixels[index]
