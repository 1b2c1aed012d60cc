"""The tables of strain, beats, distances, rigid bodies and growth."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import combinations
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats.bones.transforms import write_poses
from foveate.formats.output import replacing
from foveate.formats.points.xmalab import write_points3d
from foveate.formats.table import read_records, write_table
from foveate.markers.deformation.beats import mean_beat
from foveate.markers.deformation.fitting import gaps
from foveate.markers.deformation.growth import Growth
from foveate.markers.deformation.result import Deformation
from foveate.markers.deformation.rigid import Body, Distances, distance
from foveate.markers.deformation.screening.quality import TrackQuality, track_quality
from foveate.markers.deformation.settings import EVERY_MARKER, Recording
from foveate.markers.deformation.strain.measures import MEASURES, Strain, at_rest
from foveate.markers.deformation.ventricle.segments import WHOLE_WALL
from foveate.progress import SILENT, Progress

Writers: TypeAlias = dict[str, Callable[[Path], object]]  # by file name
Rows: TypeAlias = Iterator[Sequence[Any]]

ERRORS = [f"{measure}_error" for measure in MEASURES]
ALL_PAIRS_UP_TO = 20  # markers
DECIMALS = 7  # of a strain
FRAMES_AT_A_TIME = 1000


def write_together(
    folder: Path, writers: Writers, inputs: Iterable[Path] = (), progress: Progress = SILENT
) -> None:
    """All the files or none, so that a folder never mixes the results of two runs."""
    inputs = list(inputs)
    with ExitStack() as stack:
        partials = [stack.enter_context(replacing(folder / name, inputs)) for name in writers]
        for partial, write in progress.each(list(zip(partials, writers.values(), strict=True))):
            partial.touch()  # fails under the file's real name
            write(partial)


def _table(header: Sequence[str], rows: Iterable[Sequence[Any]] | Array) -> Callable[[Path], None]:
    return lambda path: write_table(path, header, rows)


def strain_tables(
    result: Deformation, distances: Distances, bodies: list[Body], among: Sequence[str], progress: Progress
) -> Writers:
    """`distances.csv` follows each pair `among` those markers or, with fewer than two, a usual choice."""
    recording, unit = result.recording, result.recording.unit_label
    strain_header = [
        "frame",
        "region",
        *MEASURES,
        "torsion",
        *ERRORS,
        "torsion_error",
        "kind",
        "markers",
        "time",
    ]
    place = ["centre_x", "centre_y", "centre_z", "unit"]
    writers: Writers = {
        "strain.csv": _table(strain_header, _strain_rows(result, progress)),
        "regions.csv": _table(
            ["region", "kind", "weak", "area_lost", *MEASURES, *ERRORS, *place, "markers", "within_error"],
            _region_rows(result),
        ),
        "beats.csv": _table(
            [
                "beat",
                "end_diastole",
                "end_systole",
                "next_end_diastole",
                "beats_a_minute",
                "fractional_volume_decrease",
                "fractional_area_decrease",
                "torsion",
            ],
            _beat_rows(result),
        ),
        "mean_beat.csv": _table(
            [
                "frame_in_beat",
                "region",
                *MEASURES,
                "torsion",
                *(f"{name}_sd" for name in (*MEASURES, "torsion")),
            ],
            _mean_beat_rows(result, progress),
        ),
        "summary.csv": _table(["name", "value"], _summary_rows(result)),
        "track_quality.csv": _table(TrackQuality._fields, track_quality(result)),
        "distance_summary.csv": _table(
            ["first", "second", "mean", "sd", "frames", "unit"],
            (
                [
                    *(recording.names[end] for end in pair),
                    distances.mean[pair],
                    distances.deviation[pair],
                    distances.frames[pair],
                    unit,
                ]
                for pair in combinations(range(len(recording.names)), 2)
            ),
        ),
        "distances.csv": lambda path: _write_distances(path, result, among),
        "bodies.csv": _table(
            ["body", "marker", "x", "y", "z", "precision", "unit"],
            (
                [body.name, recording.names[marker], *point, body.precision, unit]
                for body in bodies
                for marker, point in zip(body.markers, body.shape, strict=True)
            ),
        ),
        "poses.csv": lambda path: write_poses(
            path, {body.name: body.poses for body in bodies}, result.settings.cutoff
        ),
        "points3d_used.csv": lambda path: write_points3d(path, recording.names, result.points),
    }
    return writers


def _measures(strain: Strain) -> Array:
    """(values or errors, frames, MEASURES)."""
    return np.stack([strain.measure(measure) for measure in MEASURES], -1).round(DECIMALS) + 0.0


def _strain_rows(result: Deformation, progress: Progress) -> Rows:
    frames, rate = len(result.points), result.recording.rate or np.nan
    first = int(np.isfinite(result.points[..., 0]).any(1).argmax())
    for start in range(first, frames, FRAMES_AT_A_TIME):
        stretch, blocks = slice(start, start + FRAMES_AT_A_TIME), []
        for name, strain in result.strains.items():
            torsion = np.array([part[stretch] for part in result.torsion]).round(DECIMALS)
            values = np.dstack(
                [_measures(strain.at(stretch)), torsion * (1 if name == EVERY_MARKER else np.nan)]
            )
            blocks.append((name, strain, np.hstack(list(values)).tolist()))
        for frame in range(frames)[stretch]:
            progress.update(frame / frames, "Writing strain")
            for name, strain, rows in blocks:
                yield [
                    frame,
                    name,
                    *rows[frame - start],
                    strain.region.kind,
                    strain.markers[frame],
                    frame / rate,
                ]


def _marker_list(recording: Recording, strain: Strain) -> str:
    return "; ".join(recording.names[marker] for marker in strain.region.markers)


def _region_rows(result: Deformation) -> Rows:
    for name, strain in result.strains.items():
        peaks = {measure: result.at_peak(name, measure) for measure in MEASURES}
        unsure = [measure for measure, peak in peaks.items() if peak.is_within_error(at_rest(measure))]
        state = (
            strain.region.kind,
            "yes" if name in result.weak else "no",
            result.contraction.get(name, np.nan),
        )
        place = *strain.region.centre, result.recording.unit_label
        numbers = np.transpose(list(peaks.values())).round(DECIMALS).ravel()
        yield [name, *state, *numbers, *place, _marker_list(result.recording, strain), "; ".join(unsure)]


def _beat_rows(result: Deformation) -> Rows:
    wall = result.strains.get(WHOLE_WALL, result.whole)
    sizes = result.whole.values("volume_ratio"), wall.values("area_ratio")
    torsion, rate = result.torsion.value, result.recording.rate or np.nan
    for number, (start, systole, end) in enumerate(result.beats, 1):
        decreases = (1 - size[systole] / size[start] for size in sizes)
        yield [
            number,
            start,
            systole,
            end,
            60 * rate / (end - start),
            *decreases,
            torsion[systole] - torsion[start],
        ]


def _mean_beat_rows(result: Deformation, progress: Progress) -> Rows:
    for name, strain in result.strains.items() if result.beats else ():
        progress.check()
        torsion = result.torsion.value * (1 if name == EVERY_MARKER else np.nan)
        beats = [mean_beat(values, result.beats) for values in (*map(strain.values, MEASURES), torsion)]
        table = np.transpose([*(beat.mean for beat in beats), *(beat.deviation for beat in beats)])
        for frame, row in enumerate(table.round(DECIMALS).tolist()):
            yield [frame, name, *row]


def _summary_rows(result: Deformation) -> Rows:
    axis = result.ventricle.axis if result.ventricle else [np.nan] * 3
    yield from {
        "subject": result.subject,
        "unit": result.recording.unit_label,
        "rate_hz": result.recording.rate,
        "cutoff_hz": result.settings.cutoff,
        "reference_frame": result.reference,
        "reference_frames_averaged": len(result.reference_frames),
        "noise": result.noise,
        "beats": len(result.beats),
        **{f"axis_{letter}": part for letter, part in zip("xyz", axis, strict=True)},
        "axis_length": result.length,
        "peak_torsion": float(result.peak_torsion.value),
        "peak_torsion_error": float(result.peak_torsion.error),
    }.items()
    yield from (("left_out", result.recording.names[marker]) for marker in result.left_out)
    yield from (("note", note) for note in result.notes)


def _write_distances(path: Path, result: Deformation, among: Sequence[str]) -> None:
    names, unit = result.recording.names, result.recording.unit_label
    if len(among) > 1 or len(names) <= ALL_PAIRS_UP_TO:
        pairs = list(combinations(result.recording.indices(among if len(among) > 1 else names), 2))
    else:  # each marker with its nearest
        known = result.whole.region.markers
        nearest = known[np.argsort(gaps(result.shape[known], result.shape[known]))[:, 1]]
        pairs = sorted({(min(pair), max(pair)) for pair in zip(known, nearest, strict=True)})
    header = ["frame", *(f"{names[first]} to {names[second]} ({unit})" for first, second in pairs)]
    columns = [np.arange(len(result.points)), *(distance(result.points, *pair) for pair in pairs)]
    write_table(path, header, np.array(columns, float).T)


def growth_tables(growth: Growth) -> Writers:
    before, after = growth.before.recording, growth.after.recording
    regions = (
        [
            name,
            strain.region.kind,
            *growth.lengthening(name),
            *_measures(strain).ravel(),
            _marker_list(before, strain),
        ]
        for name, strain in growth.strains.items()
    )
    matches = (
        [before.names[first], after.names[second], misfit, before.unit_label]
        for (first, second), misfit in zip(growth.pairs, growth.misfits, strict=True)
    )
    return {
        "growth.csv": _table(
            ["region", "kind", "growth", "growth_error", *MEASURES, *ERRORS, "markers"], regions
        ),
        "matches.csv": _table(["before", "after", "misfit", "unit"], matches),
    }


def read_matches(path: Path) -> Mapping[str, str]:
    """The later name of each earlier marker. A row that lacks either name is left out."""
    matches: dict[str, str] = {}
    for line, row in read_records(path, ["before", "after"]):
        if row["before"] and row["after"]:
            if row["before"] in matches or row["after"] in matches.values():
                raise InputError(f"{path}, line {line}: matches a marker a second time")
            matches[row["before"]] = row["after"]
    return matches
