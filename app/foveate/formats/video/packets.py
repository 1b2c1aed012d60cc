"""Which packet of a movie file holds each frame. Built without decoding, wherever that is exact."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats import limits
from foveate.progress import Progress

# Other FFmpeg formats include playlists, which would open further files and addresses.
CONTAINERS = "avi,mov,matroska,asf,cine"
EMPTY_PICTURE_BYTES = 8  # MPEG-4 marks a skipped frame with a packet this small, which yields no picture.


@dataclass(frozen=True)
class PacketIndex:
    stamps: Array  # each packet's time stamp, in file order; it names the packet after a seek
    keys: Array  # the packets from which decoding can start
    shown: Array  # for each frame, the packet that holds it
    ticks: Array  # for each frame, its time in the stream's time base
    is_broken_off: bool = False

    def start_for(self, frame: int) -> int:
        """The last key packet from which `frame` decodes.

        A frame that follows a key frame in the file but is shown before it needs the key before.
        """
        key = int(np.searchsorted(self.keys, self.shown[frame], "right")) - 1
        following = self.shown[frame + 1 : frame + 32]
        if key > 0 and self.keys[key] in following:
            key -= 1
        return int(self.keys[max(key, 0)])


def open_container(path: Path) -> Any:
    # The prefix keeps a colon in a name from being taken for a protocol.
    options = {"format_whitelist": CONTAINERS, "max_pixels": str(2 * limits.FRAME_PIXELS)}
    container = av.open(f"file:{path}", options=options)
    if not container.streams.video or container.streams.video[0].cctx is None:
        container.close()
        raise InputError(f"{path}: holds no video that can be decoded")
    return container


def packets(container: Any) -> Iterator[tuple[int, Any]]:
    """Each video packet from the current position, with its stamp."""
    is_avi = container.format.name == "avi"  # AVI stores no presentation times; FFmpeg's are guesses.
    for packet in container.demux(container.streams.video[0]):
        if packet.size:
            yield packet.dts if is_avi or packet.pts is None else packet.pts, packet


def build_index(path: Path, progress: Progress) -> PacketIndex:
    with open_container(path) as container:
        if index := _from_header(container, path):
            return index
    with open_container(path) as container:
        index, is_exact = _from_packets(container, path, progress)
    if is_exact:
        return index
    with open_container(path) as container:
        return _from_decoding(container, index, progress)


def _from_header(container: Any, path: Path) -> PacketIndex | None:
    """The file's own index, if it is whole and every frame stands alone. Nothing else is read."""
    stream = container.streams.video[0]
    entries = stream.index_entries
    if not stream.cctx.codec.intra_only or not entries or len(entries) != (stream.frames or stream.duration):
        return None
    limits.check(path, "frames", len(entries), limits.FRAMES)
    if any(entry.is_discard or not entry.is_keyframe for entry in entries):
        return None
    stamps = np.array([entry.timestamp for entry in entries])
    if entries[-1].pos >= path.stat().st_size or (np.diff(stamps) <= 0).any():
        return None
    container.seek(int(stamps[-1]), stream=stream)
    if [(stamp, packet.is_corrupt) for stamp, packet in packets(container)] != [(stamps[-1], False)]:
        return None
    order = np.arange(len(stamps))
    return PacketIndex(stamps, order, order, stamps)


def _from_packets(container: Any, path: Path, progress: Progress) -> tuple[PacketIndex, bool]:
    """The index by time stamp, and whether it is sure to equal what decodes."""
    stream, size = container.streams.video[0], path.stat().st_size
    found, is_broken_off = [], False
    for stamp, packet in packets(container):
        if packet.is_corrupt or stamp is None:
            is_broken_off = True
            break
        found.append((stamp, packet.is_keyframe, packet.is_discard, packet.size))
        if len(found) % 100 == 0:
            limits.check(path, "frames", len(found), limits.FRAMES)
            progress.update(min((packet.pos or 0) / size, 1), f"Opening {path.name}")
    stamps, is_key, is_hidden, sizes = np.array(found, np.int64).reshape(-1, 4).T
    visible = np.flatnonzero(is_hidden == 0)
    shown = visible[np.argsort(stamps[visible], kind="stable")]
    index = PacketIndex(stamps, np.union1d([0], np.flatnonzero(is_key)), shown, stamps[shown], is_broken_off)
    if stream.cctx.codec.intra_only or not found:
        return index, True
    hides_order = stream.cctx.has_b_frames and (np.diff(stamps) > 0).all()
    has_empty = stream.cctx.codec.name == "mpeg4" and sizes.min() <= EMPTY_PICTURE_BYTES
    starts_clean = is_key[0] and stamps[0] == stamps.min()
    return index, all([starts_clean, not hides_order, not has_empty, (np.diff(index.ticks) > 0).all()])


def _from_decoding(container: Any, index: PacketIndex, progress: Progress) -> PacketIndex:
    """The order in which the decoder gives out the frames, for a file that does not state it."""
    decoder = container.streams.video[0].cctx
    decoder.options = {"skip_loop_filter": "all", "skip_idct": "all"}
    shown = []
    for order, (_, packet) in zip(range(len(index.stamps)), packets(container), strict=False):
        progress.update(order / len(index.stamps), "Finding the order of the frames")
        packet.pts = order  # The decoder hands this back on the frame that the packet holds.
        shown += [frame.pts for frame in decoder.decode(packet)]
    shown += [frame.pts for frame in decoder.decode(None)]
    held = np.array(list(dict.fromkeys(order for order in shown if order is not None)), int)
    keys = np.union1d([0], np.intersect1d(index.keys, held))
    return PacketIndex(index.stamps, keys, held, np.sort(index.stamps[held]), index.is_broken_off)
