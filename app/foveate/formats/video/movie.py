"""AVI, MP4, MOV and their like. Frame N is the Nth that a straight decode gives."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats.input import reading
from foveate.formats.video.base import FileVideo, check_frame_size, to_grey
from foveate.formats.video.packets import build_index, open_container, packets
from foveate.formats.video.rounded_times import even_rate, round_rate
from foveate.progress import SILENT, Progress
from foveate.threads import WORKERS

RECENT_BYTES = 48 << 20  # Frames kept from the last seek, so that stepping back decodes nothing.
NEAR_FRAMES = 4  # Decoding on through this many frames is quicker than seeking.


class Movie(FileVideo):
    def __init__(self, path: Path, progress: Progress = SILENT) -> None:
        super().__init__(path)
        with open_container(path) as container:
            stream = container.streams.video[0]
            height, width, promised = stream.cctx.height, stream.cctx.width, _promised_ticks(container)
            tick, stated_rate = float(stream.time_base), stream.guessed_rate
            self._is_jpeg = stream.cctx.codec.name == "mjpeg"
            self._is_intra = stream.cctx.codec.intra_only
            listed = len(stream.index_entries) if "mov" in container.format.name else 0
        check_frame_size(path, height, width)
        self._index = index = build_index(path, progress)
        self._describe(height, width, len(index.shown))
        self.rate = float(stated_rate) if stated_rate else None
        if even := even_rate(index.ticks, tick):
            self.rate, self.numbers = even
        else:
            self._set_times(index.ticks * tick)
            if self.times is not None:
                self.rate = round_rate(index.ticks, tick, self.numbers, float(stated_rate or 0)) or self.rate
        period = 1 / (tick * self.rate) if self.rate else 1
        ends_early = promised > np.ptp(index.stamps) + 1.5 * period
        if index.is_broken_off or listed > len(index.stamps) or (ends_early and _lacks_its_end(path)):
            self.cut_short = f"it breaks off after {len(self)} frames"
        self._lock = Lock()
        self._cursor: Generator[tuple[int, Array], None, None] | None = None
        self._position = -1
        self._recent: OrderedDict[int, Array] = OrderedDict()

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Array]:
        """Each call has a decoder of its own, so threads may read different stretches at once."""
        wanted = range(len(self))[start:stop]
        if not wanted:
            return
        with closing(self._decode(wanted.start, wanted.start, WORKERS)) as decoded:
            for index in wanted:
                with reading(self.path, f"frame {index}"):
                    frame = self._checked(next(decoded)[1], index)
                yield frame

    def close(self) -> None:
        with self._lock:
            self._stop_cursor()
            self._recent.clear()

    def _read(self, index: int) -> Array:
        with self._lock:
            if index not in self._recent:
                self._advance_to(index)
            return self._recent[index].copy()

    def _advance_to(self, index: int) -> None:
        room = 1 if self._is_intra else max(1, RECENT_BYTES // (2 * self.shape[0] * self.shape[1]))
        key = self._index.start_for(index)
        is_ahead = self._position < index and key <= self._index.shown[self._position] + NEAR_FRAMES
        if self._cursor is None or not is_ahead:
            self._stop_cursor()
            self._cursor = self._decode(index, index - room + 1, 1 if self._is_intra else WORKERS)
        try:
            while self._position < index:
                self._position, frame = next(self._cursor)
                self._recent.pop(self._position, None)
                self._recent[self._position] = frame
                if len(self._recent) > room:
                    self._recent.popitem(last=False)
        except Exception:
            self._stop_cursor()
            raise

    def _stop_cursor(self) -> None:
        if self._cursor:
            self._cursor.close()
        self._cursor, self._position = None, -1

    def _decode(self, start: int, earliest: int, threads: int) -> Generator[tuple[int, Array], None, None]:
        """Frames from `start` on with their indices, after those from `earliest` that lie on the way."""
        key, shown = self._index.start_for(start), self._index.shown
        earliest = max(earliest, 0)
        on_the_way = np.flatnonzero(shown[earliest:start] == key)
        expected = start if not len(on_the_way) else earliest + int(on_the_way[0])
        if not len(on_the_way) and (shown[earliest:start] > key).all():
            expected = earliest
        with open_container(self.path) as container:
            for order, picture in self._pictures(container, key, threads):
                if order == shown[expected]:
                    yield expected, picture if self._is_jpeg else self._grey(picture)
                    expected += 1
                    if expected == len(self):
                        return
        raise InputError(f"{self.path}: frame {expected} is damaged and does not decode")

    def _pictures(self, container: Any, key: int, threads: int) -> Iterator[tuple[int, Any]]:
        """What the decoder gives from packet `key` on, each with the number of its packet."""
        decoder = container.streams.video[0].cctx
        decoder.thread_type, decoder.thread_count = "AUTO", threads
        if key and decoder.pix_fmt == "pal8":  # Only the first packet carries the palette.
            decoder.thread_count = 1
            decoder.decode(next(packets(container))[1])
        for order, packet in enumerate(self._packets_from(container, key), key):
            if self._is_jpeg:
                yield order, self._jpeg(packet, decoder)
                continue
            packet.pts = order
            yield from ((frame.pts, frame) for frame in decoder.decode(packet))
        yield from ((frame.pts, frame) for frame in decoder.decode(None))

    def _packets_from(self, container: Any, key: int) -> Iterator[Any]:
        """Seeking is approximate: land at or before the packet, then match the stamps exactly."""
        stamps, keys, stream = self._index.stamps, self._index.keys, container.streams.video[0]
        found = packets(container)
        if key:
            earlier = keys[keys <= key][::-1]
            for landing in [*earlier[:3], 0]:
                container.seek(int(stamps[landing]), stream=stream)
                found = packets(container)
                first = next(found, None)
                if first and (at := np.flatnonzero(stamps[: key + 1] == first[0])).size:
                    found = islice(chain([first], found), key - int(at[0]), None)
                    break
        for expected, (stamp, packet) in zip(stamps[key:], found, strict=False):
            if stamp != expected:
                return
            yield packet

    def _jpeg(self, packet: Any, decoder: Any) -> Array:
        """libjpeg-turbo can leave out the colour planes, which makes it much faster than FFmpeg."""
        from imagecodecs import Jpeg8Error, jpeg8_decode

        try:
            return jpeg8_decode(packet, outcolorspace="GRAYSCALE", out=np.empty(self.shape, np.uint8))
        except (Jpeg8Error, ValueError):  # Interlaced fields and deeper pixels.
            return self._grey(decoder.decode(packet)[0])

    def _grey(self, picture: Any) -> Array:
        """The luma plane as it is stored. Only RGB and packed pictures are converted."""
        form = picture.format
        if form.has_palette:
            indices, colours = picture.to_ndarray()
            return to_grey(colours[None, :, 1:], self.path)[0][indices]
        bits = max(component.bits for component in form.components)
        is_plain = form.name.startswith(("yuv", "gray", "nv12", "nv21")) and not form.is_big_endian
        plane = picture.planes[0]
        if not is_plain or bits > 16 or plane.line_size < 0:  # The last is stored bottom-up.
            return np.array(picture.to_ndarray(format="gray" if bits <= 8 else "gray16le"), order="C")
        rows = np.frombuffer(plane, np.uint8 if bits <= 8 else np.uint16).reshape(plane.height, -1)
        return rows[:, : plane.width].copy()


def _promised_ticks(container: Any) -> float:
    """The length that the header states, in the stream's time base."""
    stream = container.streams.video[0]
    if container.format.name == "avi":
        return stream.frames
    return stream.duration or (container.duration or 0) / 1e6 / stream.time_base


def _lacks_its_end(path: Path) -> bool:
    """Whether a file that ends early is shorter than it says. An AVI may end in dropped frames."""
    size, position = path.stat().st_size, 0
    with path.open("rb") as file:
        while (head := file.read(8)).startswith(b"RIFF"):
            position += 8 + int.from_bytes(head[4:], "little")
            file.seek(position)
    return position == 0 or position > size
