"""Tracking from files to a folder of results, as `foveate track` and `foveate batch` do it."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict, replace
from pathlib import Path

from foveate import __version__
from foveate.errors import InputError
from foveate.formats.output_set import replacing_all
from foveate.formats.own_results import own_results
from foveate.formats.points.xmalab import write_points2d, write_points3d
from foveate.formats.table import write_table
from foveate.markers.tracking.settings import NamedPoints, TrackResult, TrackSettings
from foveate.markers.tracks import Status, Tracks
from foveate.progress import SILENT, Progress
from foveate.study.bones.animal import as_trial_of, load_markers, with_animal_names
from foveate.study.bones.run import write_trial_motion
from foveate.study.markers.part import MarkersPart
from foveate.study.saving import save_study
from foveate.study.study import ENDING, TRACKS_STEM, Study

RECORD = "run.json"
RESULTS = "points2d.csv", "points3d.csv", "status.csv", "doubts.csv", RECORD
STATUS_WORDS = {status.value: status.name.lower() for status in Status}


def track_files(
    cam1: Path | str,
    cam2: Path | str,
    calibration: Sequence[Path | str] | Path | str,
    out: Path | str,
    settings: TrackSettings = TrackSettings(),  # noqa: B008
    *,
    progress: Progress = SILENT,
    unit: str = "",
    rate: float | None = None,
    detector: Path | str | None = None,
    names_from: Path | str | None = None,
    animal: Path | str | None = None,
    trial: str = "",
) -> TrackResult:
    """Track two videos, and write the tables and a study to the folder `out`.

    `detector` is a saved one, and `names_from` holds the 3D points or the study of another trial.
    `animal` is a study whose calibration, unit, rate, names and bones this `trial` takes over.
    """
    from foveate.formats.detector import read_detector
    from foveate.markers.tracking.track import track

    cam1, cam2, out = Path(cam1), Path(cam2), Path(out)
    calibration = [Path(calibration)] if isinstance(calibration, Path | str) else list(map(Path, calibration))
    detector, names_from, animal = (Path(path) if path else None for path in (detector, names_from, animal))
    if out.exists() and not out.is_dir():
        raise InputError(f"{out}: is a file, and the results need a folder")
    saved = read_detector(detector) if detector else None
    names = read_named_points(names_from) if names_from else None
    part = MarkersPart.open([cam1, cam2], calibration, progress.part(0, 0.02))
    part = replace(part.with_settings(settings), trial=trial)
    with ExitStack() as stack:
        for video in part.videos:
            stack.enter_context(closing(video))
        if animal:
            part = as_trial_of(load_markers(Path(animal)), part)
        if len(part.cameras) < 2:
            files = ", ".join(map(str, calibration)) or animal
            raise InputError(
                f"{files}: tracking needs two cameras, and this calibration has {len(part.cameras)}"
            )
        result = track(
            part.videos,
            part.cameras,
            settings,
            detector=saved,
            fixed=None,
            progress=progress.part(0.02, 0.97),
            watch=None,
            names_from=names,
        )
    result = with_animal_names(part, result)
    part = replace(
        part, tracks=result.tracks, cameras=result.cameras, detector=result.detector, notes=result.notes
    )
    part.rejected_tracks = result.rejected
    part.unit, part.rate = unit or part.unit, rate or part.rate
    progress.update(0.97, "Writing the results")
    study, kept = out / f"{TRACKS_STEM}{ENDING}", list[str]()
    with own_results("track", kept.append, out):
        write_results(
            out, part, [cam1, cam2, *calibration, *filter(None, [detector, names_from, animal])], study
        )
        of_bones = write_trial_motion(out, part)
    written = f"Lengths are in {part.unit_label}. The tables and the study {study.name} are in {out}."
    return replace(result, notes=[*part.video_notes, *result.notes, *of_bones, *kept, written])


def read_named_points(path: Path) -> NamedPoints:
    from foveate.study.deformation import read_recording

    recording, _ = read_recording(path)
    return NamedPoints(list(recording.names), recording.points)


def write_results(
    folder: Path, part: MarkersPart, inputs: Sequence[Path] = (), study: Path | None = None
) -> list[Path]:
    """Write the tables and the record of the run, all or none, and with them the `study` if one is named."""
    tracks, paths = part.tracks, [folder / name for name in RESULTS] + ([study] if study else [])
    record = {
        "foveate": __version__,
        "length_unit": part.unit_label,
        "frame_rate": part.rate,
        "settings": asdict(part.settings),
        "notes": [*part.video_notes, *part.notes],
    }
    with replacing_all(paths, inputs) as (points2d, points3d, status, doubts, run, *studies):
        write_points2d(points2d, tracks.names, tracks.points2d)
        write_points3d(points3d, tracks.names, tracks.points3d)
        write_table(status, ["frame", "marker", "status", "error_px"], _status_rows(tracks))
        rows = ((doubt.marker, doubt.first, doubt.last, doubt.reason) for doubt in tracks.doubts)
        write_table(doubts, ["marker", "first_frame", "last_frame", "reason"], rows)
        for partial in studies:
            save_study(Study(markers=part), partial)
        run.write_text(json.dumps(record, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
    return paths


def _status_rows(tracks: Tracks) -> Iterator[tuple[int, str, str, float]]:
    for frame, (statuses, errors) in enumerate(zip(tracks.status(), tracks.error, strict=True)):
        for name, status, error in zip(
            tracks.names, statuses.tolist(), errors.round(4).tolist(), strict=True
        ):
            yield frame, name, STATUS_WORDS[status], error
