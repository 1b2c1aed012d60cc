"""What the user can do to points and tracks by hand. Each function returns an edit, not yet done.

Markers are given by their index. An edit that says which marker is which (swap, split, join) marks
the points on both sides of each seam as set by hand, so that tracking again keeps to it. Every edit
checks the points that it leaves, and raises or ends doubts.
"""

from collections.abc import Collection, Mapping, Sequence
from itertools import count

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.markers.deformation.settings import DeformationSettings
from foveate.markers.tracking.association.motion import runs
from foveate.markers.tracking.names import numbered
from foveate.markers.tracks import Doubt, Source, Tracks
from foveate.study.history import Assign, Edit, Together
from foveate.study.markers.blocks import (
    ALL,
    Insert,
    Overwrite,
    Remove,
    block_of,
    copy_cells,
    realigned,
    retriangulate,
)
from foveate.study.markers.doubts import STEPS_COMPARED, reassigned, rechecked, unusual_error
from foveate.study.markers.interpolation import bridge
from foveate.study.markers.part import MarkersPart
from foveate.study.markers.sightings import SAME_MARKER_PX, is_measured, sightings_of


def set_point(part: MarkersPart, frame: int, marker: int, view: int, point: Array) -> Edit:
    """Move a point, or add it where there is none."""
    is_new = np.isnan(part.tracks.points2d[frame, marker, view]).any()
    edits = _set_points(part, range(frame, frame + 1), marker, [view], point, Source.MANUAL)
    return Together("Add point" if is_new else "Move point", edits)


def delete_points(part: MarkersPart, frames: range, marker: int, views: Sequence[int] = (0, 1)) -> Edit:
    title = "Delete point" if len(frames) == 1 else "Delete points"
    return Together(title, _set_points(part, frames, marker, views, np.nan, Source.DELETED))


def interpolate_points(part: MarkersPart, frames: range, markers: Sequence[int]) -> Edit:
    """Fill in what is not measured of these markers in `frames`, from the measured points on both sides."""
    tracks, span = part.tracks, slice(frames.start, frames.stop)
    whole, wanted = block_of(tracks, ALL, markers), np.zeros((part.frames, 2), bool)
    wanted[span] = True
    for column in range(len(markers)):
        bridge(whole.points2d[:, column], whole.source[:, column], wanted)
    block = block_of(whole, span, range(len(markers)))
    filled = (block.source == Source.FILLED).any(axis=2) & np.isfinite(block.points2d).all(axis=(2, 3))
    if not filled.any():
        raise InputError(f"There is no gap in {describe(frames)} with measured points before and after it")
    retriangulate(block, part.cameras)
    moves: list[_Move] = [
        (frames[gap.start : gap.stop], {name: None})
        for name, own in zip(block.names, filled.T, strict=True)
        for gap in runs(own)
    ]
    if set(tracks.names) - part.hidden <= set(block.names):  # That ends the doubts of these whole frames.
        shared = (
            d for d in tracks.doubts if d.marker not in tracks.names and {d.first, d.last} <= set(frames)
        )
        moves.append((frames, dict.fromkeys(doubt.marker for doubt in shared)))
    left = _moved(tracks.doubts, moves)
    settled = Assign("", part, dismissed=(*part.dismissed, *(d for d in tracks.doubts if d not in left)))
    return Together("Interpolate", [*_overwrite(part, span, markers, block, moves), settled])


def add_track(part: MarkersPart, frame: int, view: int, point: Array) -> Edit:
    """A new last track, with one point."""
    block = Tracks.empty(part.frames, numbered([None], part.tracks.names))
    block.points2d[frame, 0, view], block.source[frame, 0, view] = point, Source.MANUAL
    return Insert(part.tracks, len(part.tracks.names), block, "Add marker")


def rename_tracks(part: MarkersPart, names: Mapping[int, str]) -> Edit:
    tracks = part.tracks
    renamed = [
        " ".join(names[index].split()) if index in names else old for index, old in enumerate(tracks.names)
    ]
    for name in (renamed[marker] for marker in names):
        if not name or renamed.count(name) > 1:
            raise InputError(f"Another marker is already called {name}" if name else "A marker needs a name")
    owners = {tracks.names[marker]: renamed[marker] for marker in names}
    hidden = frozenset(owners.get(name, name) for name in part.hidden)
    regions = part.deformation and DeformationSettings.unpack(part.deformation).renamed(owners).pack()
    colours = dict(zip(renamed, part.colour_numbers().values(), strict=True))
    edits = [
        Assign("", tracks, names=renamed),
        Assign("", part, hidden=hidden, deformation=regions, colours=colours),
        Assign("", part, skeleton=part.skeleton.renamed(owners)),
    ]
    return Together("Rename", [*edits, *_pass_doubts(tracks, [(range(part.frames), owners)])])


def hide_tracks(part: MarkersPart, markers: Collection[int], hide: bool = True) -> Edit:
    names = {part.tracks.names[marker] for marker in markers}
    return Assign(
        "Hide" if hide else "Show", part, hidden=part.hidden | names if hide else part.hidden - names
    )


def delete_tracks(part: MarkersPart, markers: Collection[int]) -> Edit:
    """Remove whole tracks, and remember where they were so that a new run does not bring them back."""
    sightings = (sightings_of(part.tracks, marker) for marker in markers)
    remember = Assign("", part, rejected=(*part.rejected, *sightings))
    names = dict.fromkeys(part.tracks.names[marker] for marker in markers)
    doubts = _pass_doubts(part.tracks, [(range(part.frames), names)])
    return Together("Delete track", [remember, *doubts, *_remove(part, markers)])


def swap_tracks(
    part: MarkersPart, frames: range, first: int, second: int, views: Sequence[int] = (0, 1)
) -> Edit:
    """Exchange two markers' points over `frames`, in both views or in one."""
    tracks, pair = part.tracks, [first, second]
    around, inside = _with_neighbours(part, frames)
    block = block_of(tracks, around, pair)
    if len(views) == 2:
        copy_cells(block, inside, block_of(block, inside, [1, 0]), ALL)
    else:
        for array in block.points2d, block.source:
            array[inside, :, views[0]] = array[inside, ::-1, views[0]].copy()
        retriangulate(block, part.cameras, inside)
    _pin_seams(block, inside)
    one, other = block.names
    moves: list[_Move] = [(frames, {one: other, other: one}), *_settled(part, frames, block.names)]
    return Together("Swap tracks", _overwrite(part, around, pair, block, moves))


def split_track(part: MarkersPart, frames: range, marker: int) -> Edit:
    """Move a marker's points over `frames` to a new last track."""
    tracks, name = part.tracks, part.tracks.names[marker]
    if not is_measured(tracks.source[frames.start : frames.stop, marker]).any():
        raise InputError(f"{name} has no points in {describe(frames)}")
    around, inside = _with_neighbours(part, frames)
    rest, piece = (
        block_of(tracks, around, [marker]),
        Tracks.empty(part.frames, [free_name(tracks.names, name)]),
    )
    moved = slice(frames.start, frames.stop)
    copy_cells(piece, moved, rest, inside)
    copy_cells(rest, inside, Tracks.empty(1, [name]), ALL)
    _pin_seams(rest, inside)
    _pin_seams(piece, moved)
    moves = [(frames, {name: piece.names[0]}), *_settled(part, frames, [name, *piece.names])]
    edits: list[Edit] = [Overwrite(tracks, around, [marker], rest), Insert(tracks, len(tracks.names), piece)]
    return Together("Split track", [*edits, *_pass_doubts(tracks, moves)])


def join_tracks(part: MarkersPart, frames: range, kept: int, other: int) -> Edit:
    """Give `kept` the points that `other` has over `frames`. `other` goes if nothing is left of it."""
    tracks, pair = part.tracks, [kept, other]
    around, inside = _with_neighbours(part, frames)
    block = block_of(tracks, around, pair)
    points, source = block.points2d[inside], block.source[inside]
    _refuse_overlap(points, source, frames, block.names)
    taken = _RANK[source[:, 1]] > _RANK[source[:, 0]]
    points[:, 0][taken], source[:, 0][taken] = points[:, 1][taken], source[:, 1][taken]
    changed = np.flatnonzero(taken.any(axis=1)) + inside.start
    if not len(changed):
        raise InputError(f"{block.names[1]} has no points to add to {block.names[0]} in {describe(frames)}")
    retriangulate(block, part.cameras, (changed, 0))
    whole = np.flatnonzero(taken.all(axis=1)) + inside.start
    copy_cells(block, (whole, 0), block, (whole, 1))  # Imported 3D points have no pixels to come from.
    copy_cells(block, (inside, 1), Tracks.empty(1, [""]), (0, 0))
    _pin_seams(block, slice(changed[0], changed[-1] + 1))
    moves: list[_Move] = [(frames, {block.names[1]: block.names[0]})]
    remains = is_measured(np.delete(tracks.source[:, other], slice(frames.start, frames.stop), 0)).any()
    if not remains:
        moves.append((range(part.frames), {block.names[1]: None}))
    edits = _overwrite(part, around, pair, block, moves)
    return Together("Join tracks", edits if remains else [*edits, *_remove(part, [other])])


def dismiss_doubt(part: MarkersPart, doubt: Doubt) -> Edit:
    """The user has looked at a doubtful place and found it right. A new run does not raise it again."""
    rest = Assign("", part.tracks, doubts=[other for other in part.tracks.doubts if other != doubt])
    return Together("Dismiss doubt", [rest, Assign("", part, dismissed=(*part.dismissed, doubt))])


def mark_reviewed(part: MarkersPart, frames: range, reviewed: bool = True) -> Edit:
    """Say that every marker in `frames` is tracked and right, which makes them truth for ROC curves."""
    marked = part.reviewed.copy()
    marked[frames.start : frames.stop] = reviewed
    return Assign("Mark as checked" if reviewed else "Mark as not checked", part, reviewed=marked)


def free_name(taken: Collection[str], like: str) -> str:
    """The first unused of `like`-2, `like`-3, ..."""
    return next(name for number in count(2) if (name := f"{like}-{number}") not in taken)


def describe(frames: range) -> str:
    return f"frame {frames.start}" if len(frames) == 1 else f"frames {frames.start} to {frames.stop - 1}"


_Move = tuple[range, Mapping[str, str | None]]
_RANK = np.argsort([Source.MISSING, Source.DELETED, Source.FILLED, Source.SEEN, Source.MANUAL])


def _set_points(
    part: MarkersPart, frames: range, marker: int, views: Sequence[int], point: Array | float, source: Source
) -> list[Edit]:
    span = slice(frames.start, frames.stop)
    block = block_of(part.tracks, span, [marker])
    block.points2d[:, :, list(views)], block.source[:, :, list(views)] = point, source
    retriangulate(block, part.cameras)
    return _overwrite(part, span, [marker], block, [(frames, dict.fromkeys(block.names))])


def _overwrite(
    part: MarkersPart, span: slice, markers: Sequence[int], block: Tracks, moves: Sequence[_Move]
) -> list[Edit]:
    """Put `block` into the tracks, pass the doubts on, and check it among the frames round it."""
    span, block = realigned(part.tracks, part.cameras, span, markers, block)
    tracks, start = part.tracks, max(span.start - 2 * STEPS_COMPARED, 0)
    wider = block_of(tracks, slice(start, span.stop + 2 * STEPS_COMPARED), markers)
    copy_cells(wider, slice(span.start - start, span.stop - start), block, ALL)
    frames = range(span.start, span.stop + 1)  # A jump counts for the frame that it leads to.
    doubts = rechecked(
        _moved(tracks.doubts, moves), wider, frames, part.dismissed, unusual_error(tracks), start
    )
    changed = [] if doubts == tracks.doubts else [Assign("", tracks, doubts=doubts)]
    return [Overwrite(tracks, span, markers, block), *changed]


def _remove(part: MarkersPart, markers: Collection[int]) -> list[Edit]:
    tracks = part.tracks
    removals = (Remove(tracks, at, block_of(tracks, ALL, [at])) for at in sorted(markers, reverse=True))
    keep_colours = Assign("", part, colours=part.colour_numbers())
    return [hide_tracks(part, markers, hide=False), keep_colours, *removals]


def _pass_doubts(tracks: Tracks, moves: Sequence[_Move]) -> list[Edit]:
    doubts = _moved(tracks.doubts, moves)
    return [] if doubts == tracks.doubts else [Assign("", tracks, doubts=doubts)]


def _moved(doubts: list[Doubt], moves: Sequence[_Move]) -> list[Doubt]:
    for frames, owners in moves:
        doubts = reassigned(doubts, frames, owners)
    return doubts


def _settled(part: MarkersPart, frames: range, names: Sequence[str]) -> list[_Move]:
    """The user has decided what happens at the seams, so the run's doubts end there."""
    seams = (end for end in (frames.start, frames.stop) if 0 < end < part.frames)
    return [(range(seam - 1, seam + 1), dict.fromkeys(names)) for seam in seams]


def _with_neighbours(part: MarkersPart, frames: range) -> tuple[slice, slice]:
    """`frames` with one more at each end, and where `frames` lie in that."""
    start = max(frames.start - 1, 0)
    return slice(start, min(frames.stop + 1, part.frames)), slice(frames.start - start, frames.stop - start)


def _pin_seams(block: Tracks, inside: slice) -> None:
    """Mark as set by hand each view's first and last measured point inside, and its neighbours outside."""
    for source in block.source.reshape(len(block.source), -1).T:
        measured = np.flatnonzero(is_measured(source[inside])) + inside.start
        outside = [at for at in (inside.start - 1, inside.stop) if 0 <= at < len(source)]
        ends = [*measured[:1], *(measured[-1:] if inside.stop < len(source) else []), *outside]
        source[[at for at in ends if source[at] == Source.SEEN]] = Source.MANUAL


def _refuse_overlap(points: Array, source: Array, frames: range, names: Sequence[str]) -> None:
    apart = ~(np.linalg.norm(points[:, 0] - points[:, 1], axis=-1) < SAME_MARKER_PX)
    both = np.flatnonzero((is_measured(source).all(axis=1) & apart).any(axis=1)) + frames.start
    if len(both):
        raise InputError(
            f"{names[0]} and {names[1]} are both seen, in different places, in "
            f"{describe(range(both[0], both[-1] + 1))}: delete the wrong points first, or swap instead"
        )
