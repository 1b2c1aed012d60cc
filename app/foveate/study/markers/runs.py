"""Taking a new run into a study without losing anything that the user did by hand."""

from dataclasses import replace

import numpy as np

from foveate.arrays import Array
from foveate.markers.alignment import Alignment, spliced
from foveate.markers.tracking.names import NUMBERED
from foveate.markers.tracking.settings import TrackResult
from foveate.markers.tracks import Doubt, Source, Tracks
from foveate.study.history import Assign, Edit, Together
from foveate.study.markers.blocks import ALL, Insert, block_of, copy_cells, retriangulate
from foveate.study.markers.doubts import doubts_of_hand_edits, reassigned
from foveate.study.markers.edits import free_name
from foveate.study.markers.interpolation import bridge
from foveate.study.markers.part import MarkersPart
from foveate.study.markers.sightings import agreement, is_measured

SAME_TRACK = 0.5  # the share of a deleted track's points through which another must pass to be the same


def adopt_run(
    part: MarkersPart, result: TrackResult, frames: range | None = None, given: Tracks | None = None
) -> Assign:
    """The edit that makes `result`, a run over its own `frames` or the settings', the tracks.

    The run continued the tracks `given` (by default, the part's) under their names. What stays as it
    is: points set or deleted by hand, reviewed frames, frames outside the run, and any track that was
    edited while the run was under way. Tracks that the user deleted stay away.
    """
    frames = result.frames or frames or range(part.frames)[slice(*part.settings.frames or (None,))]
    tracks = _merge(part, result, frames, given or part.tracks)
    found = {"cameras": result.cameras, "detector": result.detector, "notes": result.notes}
    looks = {"hidden": part.hidden & set(tracks.names), "colours": part.colour_numbers()}
    return Assign("Track", part, tracks=tracks, rejected_tracks=result.rejected, **looks, **found)


def restore_track(part: MarkersPart, marker: int) -> Edit:
    """Make one of the rejected tracks the last track. Its name keeps it from being rejected again."""
    rejected = part.rejected_tracks
    assert rejected is not None
    block = block_of(rejected, ALL, [marker])
    block.names = [
        free_name(part.tracks.names, "restored") if "restored" in part.tracks.names else "restored"
    ]
    rough = ~is_measured(block.source)
    block.points2d[rough], block.source[rough], block.alignment = (
        np.nan,
        Source.MISSING,
        part.tracks.alignment,
    )
    retriangulate(block, part.cameras)
    others = [other for other in range(len(rejected.names)) if other != marker]
    left = replace(block_of(rejected, ALL, others), doubts=[rejected.doubts[other] for other in others])
    insert = Insert(part.tracks, len(part.tracks.names), block)
    return Together("Restore track", [insert, Assign("", part, rejected_tracks=left)])


def _alignment(old: Tracks, new: Tracks, frames: range) -> Alignment | None:
    """A run over some frames cannot see that a camera had moved before them, so that shift stays."""
    both = spliced(old.alignment, frames, new.alignment)
    if old.alignment and old.alignment.shift[frames].any() and len(frames) < len(old.source):
        return replace(both or Alignment.none(len(old.source)), shift=old.alignment.shift)
    return both


def _merge(part: MarkersPart, result: TrackResult, frames: range, given: Tracks) -> Tracks:
    old, new = part.tracks, result.tracks
    kept = _kept_cells(part, frames)
    continued = [name for name in old.names if name in new.names and _is_unchanged(name, old, given)]
    staying = [
        name
        for marker, name in enumerate(old.names)
        if name in new.names
        or not NUMBERED.fullmatch(name)
        or is_measured(old.source[:, marker])[kept[:, marker]].any()
    ]
    is_rejected = agreement(part.rejected, new, frames).max(axis=0, initial=0) > SAME_TRACK
    names = {name: name for name in continued}  # from the run's to the study's
    for name, is_unwanted in zip(new.names, is_rejected, strict=True):
        if name not in given.names and not is_unwanted:
            names[name] = free_name([*staying, *new.names], name) if name in staying else name

    merged = Tracks.empty(part.frames, list(dict.fromkeys([*staying, *names.values()])))
    merged.alignment = _alignment(old, new, frames)
    for name, own in names.items():
        copy_cells(merged, (ALL, merged.names.index(own)), new, (ALL, new.names.index(name)))
    changed = np.zeros(merged.error.shape, bool)
    for column, name in enumerate(staying):
        marker = old.names.index(name)
        cells = kept[:, marker] | (name not in continued)
        merged.points2d[:, column][cells] = old.points2d[:, marker][cells]
        merged.source[:, column][cells] = old.source[:, marker][cells]
        # What the user interpolated is interpolated again, where the run has nothing better.
        bridged = (old.source[:, marker] == Source.FILLED) & (merged.source[:, column] == Source.MISSING)
        if bridged.any():
            bridge(merged.points2d[:, column], merged.source[:, column], bridged)
        changed[:, column] = (cells | bridged).any(axis=1)
    retriangulate(merged, result.cameras, ALL if merged.alignment else changed)

    shared = {doubt.marker for doubt in old.doubts} - set(old.names)  # Doubts of whole frames.
    is_shifted = old.alignment and merged.alignment and merged.alignment.shift is old.alignment.shift
    lost = [name for name in staying if name in given.names and name not in new.names]
    doubts = [
        doubt
        for doubt in reassigned(
            old.doubts, frames, dict.fromkeys([*continued, *lost, *([] if is_shifted else shared)])
        )
        if doubt.marker in staying or doubt.marker in shared
    ]
    doubts += reassigned(new.doubts, range(part.frames), dict.fromkeys(new.names) | names)
    doubts += [
        Doubt(name, frames[0], frames[-1], "not found this time, so its earlier points are kept")
        for name in lost
    ]
    doubts += doubts_of_hand_edits(merged, doubts)
    merged.doubts = [doubt for doubt in doubts if not _is_settled(doubt, part)]
    return merged


def _is_settled(doubt: Doubt, part: MarkersPart) -> bool:
    """The reason holds the measured figures, so only the very same doubt counts as dismissed."""
    return doubt in part.dismissed or bool(part.reviewed[doubt.first : doubt.last + 1].all())


def _kept_cells(part: MarkersPart, frames: range) -> Array:
    """Which (frames, markers, views) a run may not change."""
    source, is_fixed = part.tracks.source, np.ones(part.frames, bool)
    is_fixed[frames.start : frames.stop] = part.reviewed[frames.start : frames.stop]
    return (source == Source.MANUAL) | (source == Source.DELETED) | is_fixed[:, None, None]


def _is_unchanged(name: str, now: Tracks, then: Tracks) -> bool:
    if name not in then.names:
        return False
    after, before = (tracks.points2d[:, tracks.names.index(name)] for tracks in (now, then))
    return np.array_equal(after, before, equal_nan=True)
