"""The 3D tracks that an analysis of deformation starts from: a study's, or a file's."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from foveate.errors import InputError
from foveate.markers.deformation.settings import DeformationSettings, Recording
from foveate.progress import SILENT, Progress
from foveate.study.history import Assign
from foveate.study.markers.doubts import markers_in
from foveate.study.markers.part import MarkersPart
from foveate.study.study import ENDING


def recording_of(part: MarkersPart, source: str) -> tuple[Recording, DeformationSettings]:
    """A copy of its tracks, which another thread may use, and its settings less any deleted markers."""
    names, settings = list(part.tracks.names), DeformationSettings.unpack(part.deformation)
    used = {*settings.apex, *settings.base}.union(*settings.regions.values(), *settings.matches.values())
    doubtful = tuple(
        sorted({name for doubt in part.tracks.doubts for name in markers_in(doubt, part.tracks)})
    )
    recording = Recording(source, names, part.tracks.points3d.copy(), part.rate, part.unit, doubtful)
    return recording, settings.renamed(dict.fromkeys(used - set(names), ""))


def change_settings(part: MarkersPart, title: str, **changes: Any) -> Assign:
    """The edit that changes these fields of its DeformationSettings."""
    settings = replace(DeformationSettings.unpack(part.deformation), **changes)
    return Assign(title, part, deformation=settings.pack())


def read_recording(
    path: Path | str, rate: float | None = None, unit: str | None = None, progress: Progress = SILENT
) -> tuple[Recording, DeformationSettings]:
    """From 3D points or a study. `rate` corrects the file's, and `unit` names one that it does not state."""
    path = Path(path)
    if path.suffix.lower() == ENDING:
        from foveate.study.saving import Answers, load_study

        part = load_study(path, Answers(without_missing=True), progress).markers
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
    if unit and recording.unit and unit != recording.unit:
        raise recording.error(f"states that its unit is {recording.unit}, not {unit}")
    return replace(
        recording, rate=recording.rate if rate is None else rate, unit=unit or recording.unit
    ), settings
