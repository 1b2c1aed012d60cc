"""Taking a new run into a study without losing anything that the user did by hand."""

import numpy as np

from foveate.arrays import Array
from foveate.markers.camera import Camera
from foveate.markers.tracking.settings import TrackResult
from foveate.markers.tracks import Source, Tracks
from foveate.study.history import Assign
from foveate.study.markers.blocks import ALL, copy_cells, retriangulate
from foveate.study.markers.doubts import reassigned
from foveate.study.markers.edits import free_name
from foveate.study.markers.part import MarkersPart
from foveate.study.markers.sightings import agreement, is_measured, sightings_of

SAME_TRACK = 0.5  # the share of a track's sightings through which another must pass to be the same


def adopt_run(part: MarkersPart, result: TrackResult, frames: range | None = None) -> Assign:
    """The edit that makes `result`, a run over `frames` (by default, those of the settings), the tracks.

    Markers keep their names and order, points set or deleted by hand stay so, reviewed frames and
    frames outside the run's range stay as they are, and tracks that the user deleted stay away.
    """
    frames = frames or range(part.frames)[slice(*part.settings.frames or (None,))]
    tracks = merge_tracks(part, result.tracks, result.cameras, frames)
    found = {"cameras": result.cameras, "detector": result.detector, "notes": result.notes}
    return Assign("Track", part, tracks=tracks, hidden=part.hidden & set(tracks.names), **found)


def merge_tracks(part: MarkersPart, new: Tracks, cameras: list[Camera], frames: range) -> Tracks:
    old = part.tracks
    kept = _kept_cells(part, frames)
    has_kept = (kept & (old.source != Source.MISSING) & (old.source != Source.DELETED)).any(axis=(0, 2))
    successors = _successors(old, new, frames)
    staying = [marker for marker in range(len(old.names)) if has_kept[marker] or marker in successors]
    is_rejected = (agreement(part.rejected, new, frames) > SAME_TRACK).any(axis=0)
    added = [at for at in range(len(new.names)) if at not in successors.values() and not is_rejected[at]]
    names = [old.names[marker] for marker in staying]
    for name in (new.names[marker] for marker in added):
        names.append(free_name([*names, *new.names]) if name in names else name)

    merged = Tracks.empty(part.frames, names)
    origins = [*map(successors.get, staying), *added]
    for column, origin in enumerate(origins):
        tracks, index = (old, staying[column]) if origin is None else (new, origin)
        copy_cells(merged, (ALL, column), tracks, (ALL, index))
    for column, marker in enumerate(staying):
        cells = kept[:, marker]
        merged.points2d[:, column][cells] = old.points2d[:, marker][cells]
        merged.source[:, column][cells] = old.source[:, marker][cells]
        retriangulate(merged, cameras, (cells.any(axis=1) | (marker not in successors), column))

    owners: dict[str, str | None] = dict.fromkeys(new.names)
    owners |= {new.names[at]: name for at, name in zip(origins, names, strict=True) if at is not None}
    doubts = reassigned(old.doubts, frames, dict.fromkeys(old.names))
    doubts = [doubt for doubt in doubts if doubt.marker in names] + reassigned(
        new.doubts, range(part.frames), owners
    )
    merged.doubts = [doubt for doubt in doubts if not part.reviewed[doubt.first : doubt.last + 1].all()]
    return merged


def _kept_cells(part: MarkersPart, frames: range) -> Array:
    """Which (frames, markers, views) a run may not change."""
    source = part.tracks.source
    outside = np.ones(part.frames, bool)
    outside[frames.start : frames.stop] = False
    return (source == Source.MANUAL) | (source == Source.DELETED) | (outside | part.reviewed)[:, None, None]


def _successors(old: Tracks, new: Tracks, frames: range) -> dict[int, int]:
    """Which new track continues each old one. Points set by hand decide, and then all the others."""
    markers = range(len(old.names))
    shares = agreement([sightings_of(old, marker) for marker in markers], new, frames)
    by_hand = agreement([sightings_of(old, marker, by_hand=True) for marker in markers], new, frames)
    namesakes = np.equal.outer(np.array(old.names, str), np.array(new.names, str))
    is_unseen = ~is_measured(old.source[frames.start : frames.stop]).any(axis=(0, 2))
    merit = shares + 2 * by_hand + SAME_TRACK * (namesakes & is_unseen[:, None])
    successors = {}
    while merit.size and merit.max() > SAME_TRACK / 2:
        before, after = map(int, np.unravel_index(merit.argmax(), merit.shape))
        successors[before] = after
        merit[before], merit[:, after] = 0, 0
    return successors
