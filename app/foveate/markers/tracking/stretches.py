"""Tracks a few chosen frames of a recording, between which no marker can be followed."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from foveate.errors import InputError
from foveate.markers.alignment import spliced
from foveate.markers.camera import Camera
from foveate.markers.tracking.names import names_from_trial, numbered
from foveate.markers.tracking.settings import NamedPoints, TrackResult
from foveate.markers.tracks import Doubt, Tracks
from foveate.progress import Progress

BY_ARRANGEMENT = "named by its place among the other markers, since the frames before are missing"
log = logging.getLogger(__name__)


def track_stretches(
    track: Callable[[range, Sequence[Camera], Progress], TrackResult],
    stretches: Sequence[range],
    cameras: Sequence[Camera],
    kept_names: Sequence[str],
    names_from: NamedPoints | None,
    progress: Progress,
) -> TrackResult:
    """`track` each stretch of consecutive frames alone, and match their markers by arrangement in 3D.

    One that has no match becomes a track of its own. `kept_names` are those that `track` carries over.
    """
    log.info("The frames fall into %d stretches, which are tracked apart", len(stretches))
    results: dict[range, TrackResult] = {}
    failures: dict[range, InputError] = {}
    for done, frames in enumerate(sorted(stretches, key=len, reverse=True)):  # The longest reads the cameras.
        try:
            results[frames] = track(
                frames, cameras, progress.part(done / len(stretches), (done + 1) / len(stretches))
            )
            cameras = results[frames].cameras
        except InputError as error:
            failures[frames] = error
    if len(failures) >= len(results):
        raise next(iter(failures.values()))

    renamed: dict[range, list[str]] = {}
    doubts, taken = list[Doubt](), [*kept_names, *(names_from.names if names_from else [])]
    for frames, result in sorted(results.items(), key=lambda each: -len(each[1].tracks.names)):
        own, points = result.tracks.names, result.tracks.points3d[frames]
        matched = names_from_trial(names_from, points)[0] if names_from else [None] * len(own)
        found = [
            name if name in kept_names else None if new in own and new in kept_names else new
            for name, new in zip(own, matched, strict=True)
        ]
        renamed[frames] = names = numbered(found, taken)
        taken += names
        now = dict(zip(own, names, strict=True))
        doubts += [
            replace(doubt, marker=now.get(doubt.marker, doubt.marker)) for doubt in result.tracks.doubts
        ]
        doubts += [
            Doubt(name, frames.start, frames.start, BY_ARRANGEMENT)
            for name in found
            if name and name not in kept_names
        ]
        names_from = names_from or NamedPoints(names, points)

    first, used = next(iter(results.values())), set().union(*renamed.values())
    tracks = Tracks.empty(len(first.tracks.source), [name for name in dict.fromkeys(taken) if name in used])
    tracks.doubts = doubts
    for frames, names in renamed.items():
        cells = np.ix_(frames, [tracks.names.index(name) for name in names])
        for array in ("points2d", "source", "points3d", "error"):
            getattr(tracks, array)[cells] = getattr(results[frames].tracks, array)[frames]
    for frames, result in results.items():
        tracks.alignment = spliced(tracks.alignment, frames, result.tracks.alignment)
    counts = sorted({len(names) for names in renamed.values()})
    notes = [
        f"The frames are not consecutive, so {len(results)} stretches were tracked apart, each with "
        f"{' to '.join(map(str, dict.fromkeys([counts[0], counts[-1]])))} markers. Matched by their "
        f"arrangement, they make {len(tracks.names)} tracks: check the names.",
        *first.notes[1:],
        *(
            f"Frames {frames[0]} to {frames[-1]} have no tracks. {error}"
            for frames, error in failures.items()
        ),
    ]
    return replace(first, tracks=tracks, cameras=list(cameras), notes=notes, frames=None)
