"""The 3D tracks that an analysis of deformation starts from: a study's, or a file's."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from foveate.errors import InputError
from foveate.markers.deformation.settings import DeformationSettings, Recording, TrackRecord
from foveate.markers.tracks import Tracks
from foveate.progress import SILENT, Progress
from foveate.study.history import Assign
from foveate.study.markers.doubts import markers_in
from foveate.study.markers.part import MarkersPart
from foveate.study.study import ENDING


def recording_of(part: MarkersPart, source: str) -> tuple[Recording, DeformationSettings]:
    """A copy of its tracks, which another thread may use, and its settings less any deleted markers."""
    tracks, settings = part.tracks, DeformationSettings.unpack(part.deformation)
    doubtful = tuple(sorted({name for doubt in tracks.doubts for name in markers_in(doubt, tracks)}))
    recording = Recording(
        source, list(tracks.names), tracks.points3d.copy(), part.rate, part.unit, doubtful, _record(tracks)
    )
    return recording, settings.renamed(dict.fromkeys(settings.markers - set(tracks.names), ""))


def _record(tracks: Tracks) -> TrackRecord | None:
    """None for 3D points that were imported, and not tracked."""
    if not tracks.source.any():
        return None
    in_doubt = np.zeros(tracks.error.shape, bool)
    for doubt in tracks.doubts:
        in_doubt[doubt.first : doubt.last + 1, np.isin(tracks.names, list(markers_in(doubt, tracks)))] = True
    return TrackRecord(tracks.status(), tracks.error.copy(), in_doubt)


def change_settings(part: MarkersPart, title: str, **changes: Any) -> Assign:
    """The edit that changes these fields of its DeformationSettings."""
    settings = replace(DeformationSettings.unpack(part.deformation), **changes)
    return Assign(title, part, deformation=settings.pack())


def read_recording(
    path: Path | str, *, rate: float | None = None, unit: str | None = None, progress: Progress = SILENT
) -> tuple[Recording, DeformationSettings]:
    """From 3D points or a study. `rate` corrects the file's, and `unit` names one that it does not state."""
    path = Path(path)
    if path.suffix.lower() == ENDING:
        from foveate.study.saving import Answers, load_study

        part = load_study(path, Answers(without_missing=True), progress=progress).markers
        if part is None:
            raise InputError(f"{path}: holds no markers")
        for video in part.videos:
            video.close()
        recording, settings = recording_of(part, str(path))
    else:
        from foveate.formats.points.read import read_points3d

        points, settings = read_points3d(path), DeformationSettings()
        recording = Recording(
            str(path), points.names, points.from_frame_zero(), points.rate, points.unit or ""
        )
        recording = _with_record(recording, path.with_name(f"tracks{ENDING}"))
    if unit and recording.unit and unit != recording.unit:
        raise recording.error(f"states that its unit is {recording.unit}, not {unit}")
    return replace(
        recording, rate=recording.rate if rate is None else rate, unit=unit or recording.unit
    ), settings


def _with_record(recording: Recording, study: Path) -> Recording:
    """With the quality of its tracks, if `foveate track` wrote these very points beside that study."""
    with suppress(InputError):
        if study.is_file() and (tracked := read_recording(study)[0]).names == recording.names:
            own, theirs = recording.points, tracked.points
            if own.shape == theirs.shape and np.allclose(own, theirs, atol=1e-4, equal_nan=True):
                return replace(recording, doubtful=tracked.doubtful, record=tracked.record)
    return recording
