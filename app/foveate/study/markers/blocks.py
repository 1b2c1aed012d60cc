"""The two changes that every edit of tracks is made of: overwrite a block, and add or remove tracks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foveate.markers.camera import Camera, triangulate
from foveate.markers.tracks import Source, Tracks
from foveate.study.history import Edit, Together

ARRAYS = "points2d", "source", "points3d", "error"
ALL = slice(None)


def block_of(tracks: Tracks, frames: slice, markers: Sequence[int]) -> Tracks:
    """A copy of some frames of some tracks, without doubts."""
    arrays = {name: getattr(tracks, name)[frames].take(markers, axis=1) for name in ARRAYS}
    return Tracks([tracks.names[marker] for marker in markers], **arrays)


def copy_of(tracks: Tracks) -> Tracks:
    arrays = {name: getattr(tracks, name).copy() for name in ARRAYS}
    return Tracks(list(tracks.names), **arrays, doubts=list(tracks.doubts), alignment=tracks.alignment)


def lengthened(tracks: Tracks, frames: int) -> Tracks:
    """A copy with empty rows added, up to `frames`."""
    longer = Tracks.empty(frames, list(tracks.names))
    copy_cells(longer, slice(len(tracks.source)), tracks, ALL)
    longer.doubts = list(tracks.doubts)
    longer.alignment = tracks.alignment and tracks.alignment.within(frames, range(len(tracks.source)))
    return longer


def copy_cells(target: Tracks, into: Any, origin: Tracks, out_of: Any) -> None:
    """Copy between two indices of (frames, markers)."""
    for name in ARRAYS:
        getattr(target, name)[into] = getattr(origin, name)[out_of]


def shift_second_view(tracks: Tracks, by: int) -> None:
    """Row t of the second view becomes what row t + `by` was."""
    rows = np.arange(len(tracks.source)) + by
    for array, nothing in (tracks.points2d, np.nan), (tracks.source, Source.MISSING):
        array[:, :, 1] = array[rows % len(rows), :, 1]
        array[rows != rows % len(rows), :, 1] = nothing
    if tracks.alignment:
        tracks.alignment = replace(tracks.alignment, delay=tracks.alignment.delay + by)


def can_triangulate(cameras: Sequence[Camera]) -> bool:
    return len(cameras) == 2 and all(camera.origin_known for camera in cameras)


def retriangulate(tracks: Tracks, cameras: Sequence[Camera], cells: Any = ALL) -> None:
    """Make the 3D points and errors of some (frames, markers) follow their 2D points."""
    pixels = tracks.alignment.aligned(tracks.points2d) if tracks.alignment else tracks.points2d
    found = triangulate(cameras, pixels[cells]) if can_triangulate(cameras) else (np.nan, np.nan)
    tracks.points3d[cells], tracks.error[cells] = found


def realigned(
    tracks: Tracks, cameras: Sequence[Camera], span: slice, markers: Sequence[int], block: Tracks
) -> tuple[slice, Tracks]:
    """A `block` for `span`, triangulated as the tracks are aligned, and widened to the frames it affects."""
    if not tracks.alignment or not can_triangulate(cameras):
        return span, block
    whole = block_of(tracks, ALL, markers)
    copy_cells(whole, span, block, ALL)
    reach = int(np.abs(tracks.alignment.delay).max()) + 2  # The cubic reaches two rows to either side.
    span = slice(max(span.start - reach, 0), min(span.stop + reach, len(tracks.source)))
    whole.points3d[span], whole.error[span] = triangulate(
        cameras, tracks.alignment.aligned(whole.points2d, span)
    )
    return span, block_of(whole, span, range(len(markers)))


@dataclass(eq=False)
class Overwrite:
    """Puts `block` over some frames of some tracks, and keeps what was there in its place."""

    tracks: Tracks
    frames: slice
    markers: Sequence[int]
    block: Tracks
    title: str = "Change points"

    def apply(self) -> None:
        replaced = block_of(self.tracks, self.frames, self.markers)
        copy_cells(self.tracks, (self.frames, list(self.markers)), self.block, ALL)
        self.block = replaced

    def revert(self) -> None:
        self.apply()


@dataclass(eq=False)
class Insert:
    """Puts the whole tracks of `block` before the track at `index`."""

    tracks: Tracks
    index: int
    block: Tracks
    title: str = "Add tracks"

    def apply(self) -> None:
        self._splice(self.index, self.block)

    def revert(self) -> None:
        self._splice(self.index + len(self.block.names), block_of(self.block, ALL, []))

    def _splice(self, resume: int, block: Tracks) -> None:
        tracks, index = self.tracks, self.index
        for name in ARRAYS:
            old = getattr(tracks, name)
            setattr(tracks, name, np.concatenate([old[:, :index], getattr(block, name), old[:, resume:]], 1))
        tracks.names = [*tracks.names[:index], *block.names, *tracks.names[resume:]]


class Remove(Insert):
    """The reverse: takes out the tracks that `block` is a copy of."""

    apply, revert = Insert.revert, Insert.apply


def only_overwrite(edit: Edit) -> Overwrite | None:
    """The one block to which an edit is confined, if it is, so that a view need redraw nothing else."""
    steps = edit.edits if isinstance(edit, Together) else []
    blocks = [step for step in steps if isinstance(step, Overwrite)]
    return blocks[0] if len(blocks) == 1 and not any(isinstance(step, Insert) for step in steps) else None
