"""What every video on disk has, beyond its frames."""

from __future__ import annotations

from abc import abstractmethod
from functools import cached_property
from pathlib import Path

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats import limits
from foveate.formats.input import reading
from foveate.markers.video import Video

FLOAT_WHITE = 30_000  # leaves room for later frames twice as bright as the first
LUMA_WEIGHTS = np.array([0.299, 0.587, 0.114], np.float32)


class FileVideo(Video):
    """`numbers` rises, one integer a frame, and skips where the recording dropped frames.

    Where `is_numbered`, they are the camera's own and so can be compared between cameras. Otherwise
    they count frame periods from 0.
    """

    numbers: Array
    is_numbered = False
    times: Array | None = None  # seconds from the first frame, where the file stores them
    cut_short = ""  # how the file falls short of its header, if it does

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, path.name

    def __len__(self) -> int:
        return len(self.numbers)

    def frame(self, index: int) -> Array:
        index = range(len(self))[index]
        with reading(self.path, f"frame {index}"):
            return self._checked(self._read(index), index)

    @abstractmethod
    def _read(self, index: int) -> Array: ...

    def _checked(self, frame: Array, index: int) -> Array:
        if frame.shape != self.shape:
            sizes = (f"{shape[1]} × {shape[0]}" for shape in (frame.shape, self.shape))
            raise InputError(
                "{}: frame {} is {} pixels, but the first is {}".format(self.path, index, *sizes)
            )
        return self._as_counts(frame, index) if frame.dtype.kind == "f" else frame

    def _as_counts(self, frame: Array, index: int) -> Array:
        """Floating-point pixels, as flat-field correction leaves them, on one scale for all frames."""
        counts = np.nan_to_num(frame, posinf=0, neginf=0) * self._float_gain
        if np.mean((counts < -FLOAT_WHITE / 20) | (counts > 0xFFFF)) > 0.01:
            raise InputError(
                f"{self.path}: frame {index} is negative or far brighter than the first; save it as 16 bits"
            )
        return counts.clip(0, 0xFFFF).round().astype(np.uint16)

    @cached_property
    def _float_gain(self) -> np.float64:
        white = np.percentile(np.nan_to_num(self._read(0), posinf=0, neginf=0), 99.9)
        return FLOAT_WHITE / np.float64(max(white, 1e-30))

    def _describe(self, height: int, width: int, frames: int) -> None:
        """Take the size that the header states, before anything of that size is allocated."""
        if min(height, width, frames) < 1:
            raise InputError(f"{self.path}: holds no frames")
        check_frame_size(self.path, height, width)
        limits.check(self.path, "frames", frames, limits.FRAMES)
        self.shape, self.numbers = (height, width), np.arange(frames)

    def _set_times(self, times: Array) -> None:
        """Take the rate and the dropped frames from each frame's time in seconds."""
        steps = np.diff(times)
        if not len(steps) or not (steps > 0).all():
            return
        # Time stamps are rounded, so they are first tried against the stated rate.
        stated = (times - times[0]) * (self.rate or 0)
        periods = np.diff(stated.round())
        if periods.min() < 1 or np.median(periods) > 1 or np.abs(stated - stated.round()).max() > 0.45:
            is_single = steps < 1.75 * np.percentile(steps, 50, method="lower")
            periods = np.where(is_single, 1, np.round(steps / steps[is_single].mean()))
        limits.check(self.path, "frame periods", int(periods.sum()), limits.FRAMES)
        self.times = times - times[0]
        self.numbers = np.r_[0, np.cumsum(periods)].astype(int)
        self.rate = float(self.numbers[-1] / self.times[-1])


def check_frame_size(path: Path, height: int, width: int) -> None:
    limits.check(path, "pixels a frame", height * width, limits.FRAME_PIXELS)


def to_grey(pixels: Array, path: Path) -> Array:
    """(rows, columns), with or without trailing channels, as grey uint8 or uint16. Grey floats stay."""
    kind, size = pixels.dtype.kind, pixels.dtype.itemsize
    if kind == "f" and pixels.ndim == 2:
        return pixels
    if kind not in "iu" or (size > 2 and pixels.max() > 0xFFFF) or (kind == "i" and pixels.min() < 0):
        raise InputError(f"{path}: has {pixels.dtype.name} pixels; save them as unsigned 8 or 16 bits")
    if pixels.ndim == 3:
        pixels = pixels[..., :3] @ LUMA_WEIGHTS + 0.5 if pixels.shape[2] > 2 else pixels[..., 0]
    return np.require(pixels, np.uint8 if size == 1 else np.uint16, ["C", "W"])
