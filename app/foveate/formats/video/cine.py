"""Phantom cine files. FFmpeg decodes them; the header gives what it leaves out."""

from __future__ import annotations

import struct
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats.video.movie import Movie
from foveate.progress import SILENT, Progress

PACKINGS = {256: "packed to 10 bits", 1024: "packed to 12 bits"}
SETUP_LENGTH_AT, SENSOR_BITS_AT = 142, 896
TIME_STAMP_BLOCK = 1002


class Cine(Movie):
    """Pixels are the sensor's counts, and frames are numbered from the trigger."""

    is_numbered = True

    def __init__(self, path: Path, progress: Progress = SILENT) -> None:
        with path.open("rb") as file:
            first, count, bitmap, setup, offsets = _unpack(file, 16, "<iIIII")
            (packing,) = _unpack(file, bitmap + 16, "<I")
            if packing:
                how = PACKINGS.get(packing, "compressed")
                raise InputError(f"{path}: is a cine {how}, which is not read; save it unpacked")
            (setup_length,) = _unpack(file, setup + SETUP_LENGTH_AT, "<H")
            (self._bits,) = _unpack(file, setup + SENSOR_BITS_AT, "<I")
            times = _time_stamps(file, setup + setup_length, min(offsets, path.stat().st_size))
        super().__init__(path, progress)
        if len(self) < count:
            self.cut_short = f"it holds {len(self)} of {count} frames"
        if len(times) >= len(self):
            self._set_times(times[: len(self)])
        self.numbers = self.numbers + first

    def _grey(self, picture: Any) -> Array:
        frame = super()._grey(picture)
        if frame.dtype == np.uint16 and 8 < self._bits < 16:
            frame >>= 16 - self._bits  # FFmpeg stretches the counts to 16 bits.
        return frame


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
