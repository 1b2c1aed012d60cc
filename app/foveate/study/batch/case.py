"""One case of a cohort. This is what a local process or a Dask worker runs."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from foveate import __version__
from foveate.errors import InputError
from foveate.log import explain
from foveate.markers.tracking.settings import TrackSettings
from foveate.markers.tracks import Status
from foveate.study.batch import results
from foveate.study.batch.manifest import BatchCase
from foveate.study.organs.results.tables import VOLUMES_FILE, Row, rounded, write_rows
from foveate.study.segmenting.options import SegmentOptions
from foveate.study.study import ENDING

if TYPE_CHECKING:
    from foveate.organs.model import OrganModel
    from foveate.study.organs.entry import Entry

_STATE_DOUBTS = {"whole": 0, "partial": 1, "absent": 2}
_IMPLAUSIBLE_DOUBT = 4


@dataclass(frozen=True)
class BatchSettings:
    organs: SegmentOptions = field(default_factory=SegmentOptions)
    markers: TrackSettings = field(default_factory=TrackSettings)


@dataclass(frozen=True)
class CaseResult:
    name: str
    summary: Row = field(default_factory=dict)
    failure: str = ""
    was_kept: bool = False  # from an earlier run
    notes: list[str] = field(default_factory=list)


def run_case(case: BatchCase, out: Path, settings: BatchSettings) -> CaseResult:
    """Running it again is harmless, so a case whose worker died is simply given to another."""
    folder = out / case.folder
    try:
        if case.fault:
            raise InputError(case.fault)
        own: Any = replace(settings.organs if case.scan else settings.markers, **case.settings)
        made_from = _fingerprint(case, own, folder)
        if summary := results.kept_summary(folder, made_from):
            return CaseResult(case.name, summary, was_kept=True)
        with results.staging(folder) as stage:
            summary = _segment(case, case.scan, stage, own) if case.scan else _track(case, stage, own)
            summary["notes"] = summary["notes"].replace(str(stage), folder.name)
            summary["study"] = f"{folder.name}/{next(stage.glob(f'*{ENDING}')).name}"
            notes = results.publish(stage, folder, made_from, summary, case.inputs)
        return CaseResult(case.name, summary, notes=notes)
    except Exception as error:  # Explained here, where its traceback is.
        return CaseResult(case.name, failure=explain(error))


def _fingerprint(case: BatchCase, settings: Any, folder: Path) -> str:
    from foveate.study.reference import FileReference

    files = [file for path in case.inputs if path != case.scan for file in _files_of(path)]
    if case.scan:
        from foveate.formats.scans.read import list_volumes

        files += dict.fromkeys(file for volume in list_volumes(case.scan) for file in volume.files)
        files += settings.model_files()
        settings = replace(settings, model=None)
    # A study finds its inputs by these paths, so it is made anew when they change.
    places = [FileReference(path, "").relative_to(folder) for path in case.inputs]
    return results.fingerprint(
        (__version__, case.name, settings, places, [file.name for file in files]), files
    )


def _files_of(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return sorted(
        file for file in path.iterdir() if file.is_file() and file.name[0] != "." and file.stat().st_size
    )


@lru_cache(maxsize=1)
def _model(path: Path | None, contents: str) -> OrganModel:
    """A worker outlives a run, and meanwhile the file may get other `contents`."""
    return SegmentOptions(path).load_model()


def _segment(case: BatchCase, scan: Path, stage: Path, options: SegmentOptions) -> Row:
    from foveate.study.segmenting.single import segmented_part, write_results

    model = _model(options.model, results.digest(options.model) if options.model else "")
    options = replace(options, study=True)
    part = segmented_part(scan, model, options, case.reference)
    part.case_label = part.phases[0].case_label = case.name
    result = write_results(part, stage, case.folder, options)
    write_rows(stage / VOLUMES_FILE, result.rows)
    doubts = [
        f"{row['organ']} is {what}"
        for row in result.rows
        for what in (row["state"], row["doubt"])
        if what not in ("whole", "")
    ]
    summary = {
        "doubt": _organs_doubt(part.organs),
        "doubts": "; ".join(doubts),
        "notes": "; ".join(result.notes),
    }
    summary["district"] = part.district
    for measure in ("volume_ml", "dice", "edv_ml", "esv_ml", "ejection_fraction_percent"):
        summary |= {f"{row['organ']}_{measure}": row[measure] for row in result.rows if measure in row}
    return summary


def _organs_doubt(organs: list[Entry]) -> float:
    """Whole points for the findings, plus the Dice that the least certain organ expects to lose."""
    points = sum(_STATE_DOUBTS[entry.state] + _IMPLAUSIBLE_DOUBT * bool(entry.doubt) for entry in organs)
    expected = [entry.expected_dice for entry in organs if entry.expected_dice is not None]
    return round(points + 1 - min(expected, default=1), 4)


def _track(case: BatchCase, stage: Path, settings: TrackSettings) -> Row:
    from foveate.study.bones.run import NO_TABLES
    from foveate.study.tracking_run import track_files

    result = track_files(
        case.videos[0], case.videos[1], case.calibration, stage, settings, animal=case.animal, trial=case.name
    )
    tracks = result.tracks
    seen = float((tracks.status() == Status.BOTH_VIEWS).mean()) if tracks.names else 0.0
    errors = tracks.error[np.isfinite(tracks.error)]
    doubts = [note for note in result.notes if note.startswith(NO_TABLES)]
    doubts += [f"{one.marker}, frames {one.first} to {one.last}: {one.reason}" for one in tracks.doubts]
    return {
        "doubt": round(len(doubts) + 1 - seen, 4),
        "doubts": "; ".join(doubts[:5] + [f"and {len(doubts) - 5} more"] * (len(doubts) > 5)),
        "notes": " ".join(result.notes),
        "markers": len(tracks.names),
        "frames": len(tracks.points3d),
        "seen_in_both_views": rounded(seen),
        "median_error_px": rounded(float(np.median(errors))) if len(errors) else None,
    }
