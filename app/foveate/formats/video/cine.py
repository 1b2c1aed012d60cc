"""Phantom cine files. FFmpeg decodes plain ones and pycine packed ones; the header gives the times."""

from __future__ import annotations

import struct
from pathlib import Path
from types import SimpleNamespace
from typing import Any, BinaryIO

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats.video.base import FileVideo
from foveate.formats.video.movie import Movie
from foveate.progress import SILENT, Progress

PACKED_10, PACKED_12 = 256, 1024
SETUP_LENGTH_AT, FLIP_AT, RATE_AT, SENSOR_BITS_AT = 142, 760, 768, 896
TIME_STAMP_BLOCK = 1002


def open_cine(path: Path, progress: Progress = SILENT) -> FileVideo:
    """Pixels are the sensor's counts, and frames are numbered from the trigger."""
    with path.open("rb") as file:
        first, count, bitmap, setup, offsets = _unpack(file, 16, "<iIIII")
        width, height, packing = _unpack(file, bitmap + 4, "<iixxxxI")
        if packing not in (0, PACKED_10):
            how = "packed to 12 bits" if packing == PACKED_12 else "compressed"
            raise InputError(f"{path}: is a cine {how}, which is not read; save it unpacked")
        (length,) = _unpack(file, setup + SETUP_LENGTH_AT, "<H")
        flip, rate, bits = (_unpack(file, setup + at, "<I")[0] for at in (FLIP_AT, RATE_AT, SENSOR_BITS_AT))
        times = _time_stamps(file, setup + length, min(offsets, path.stat().st_size))
    video = (
        PackedCine(path, (height, width), count, offsets, rate)
        if packing
        else PlainCine(path, bits, progress)
    )
    video.is_numbered, video.has_flip_flag = True, bool(flip)
    if len(video) < count:
        video.cut_short = f"it holds {len(video)} of {count} frames"
    if len(times) >= len(video):
        video._set_times(times[: len(video)])
    video.numbers = video.numbers + first
    return video


class PlainCine(Movie):
    def __init__(self, path: Path, bits: int, progress: Progress) -> None:
        super().__init__(path, progress)
        self._bits = bits

    def _grey(self, picture: Any) -> Array:
        frame = super()._grey(picture)
        if frame.dtype == np.uint16 and 8 < self._bits < 16:
            frame >>= 16 - self._bits  # FFmpeg stretches the counts to 16 bits.
        return frame


class PackedCine(FileVideo):
    """Ten bits a pixel on the maker's curve, made linear again in twelve."""

    def __init__(self, path: Path, shape: tuple[int, int], count: int, offsets: int, rate: int) -> None:
        super().__init__(path)
        self._describe(*shape, count)
        self._bytes, self.rate = shape[0] * shape[1] * 10 // 8, float(rate) or None
        starts = np.fromfile(path, "<i8", count, offset=offsets)
        self._starts = starts[: np.cumprod(starts <= path.stat().st_size - 8 - self._bytes).sum()]
        self._describe(*shape, len(self._starts))
        self._linear = _linear_counts()

    def _read(self, index: int) -> Array:
        from pycine.raw import unpack_10bit

        with self.path.open("rb") as file:
            (annotation,) = _unpack(file, self._starts[index], "<I")
            file.seek(self._starts[index] + annotation)
            frame = self._linear[unpack_10bit(file.read(self._bytes), *self.shape[::-1])]
        return frame[::-1].copy() if self.has_flip_flag else frame  # As FFmpeg does for plain ones.


def _linear_counts() -> Array:
    """What pycine makes of each of the 1024 codes. As a table, it is many times faster on a frame."""
    from pycine.raw import create_raw_array

    codes = np.packbits(np.arange(1024)[:, None] >> np.arange(9, -1, -1) & 1).tobytes()
    row = SimpleNamespace(biWidth=1024, biHeight=1, biCompression=PACKED_10)
    return create_raw_array(codes, {"bitmapinfoheader": row})[0]


def _unpack(file: BinaryIO, position: int, layout: str) -> tuple[int, ...]:
    file.seek(position)
    return struct.unpack(layout, file.read(struct.calcsize(layout)))


def _time_stamps(file: BinaryIO, position: int, end: int) -> Array:
    """Seconds from the first frame. The header's rate is wrong for a file saved with decimation."""
    while position + 8 <= end:
        size, kind = _unpack(file, position, "<IHxx")
        if size < 8 or position + size > end:
            break
        if kind == TIME_STAMP_BLOCK and size >= 16:
            fraction, seconds = np.frombuffer(file.read(size - 8), "<u4").reshape(-1, 2).T.astype(np.int64)
            return seconds - seconds[0] + fraction / 2**32
        position += size
    return np.empty(0)
