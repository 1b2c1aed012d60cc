"""The tables of poses, fit errors, joint coordinates and lengths."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from foveate.arrays import Array
from foveate.formats.bones.transforms import write_poses
from foveate.formats.points.xmalab import write_points3d
from foveate.formats.table import write_table
from foveate.markers.bones.arrangement import UNMATCHED, root_mean_square
from foveate.markers.bones.joints import COORDINATES
from foveate.markers.bones.motion import Motion

TRANSFORMS, ERRORS, MATCHES = "transforms.csv", "fit_errors.csv", "bone_markers.csv"
JOINTS, LENGTHS, NAMED_POINTS = "joints.csv", "lengths.csv", "named_points3d.csv"
ALL_TABLES = TRANSFORMS, ERRORS, MATCHES, JOINTS, LENGTHS, NAMED_POINTS


def tables_of(motion: Motion) -> dict[str, Callable[[Path, Motion], None]]:
    """The writer of each table that `motion` has anything for, by its file's name."""
    tables: dict[str, Callable[[Path, Motion], None]] = {}
    if motion.poses:
        tables |= {TRANSFORMS: write_transforms, ERRORS: _write_errors, MATCHES: _write_matches}
        tables[JOINTS] = _write_joints
    if motion.lengths:
        tables[LENGTHS] = _write_lengths
    if motion.names != motion.recording.names:
        tables[NAMED_POINTS] = lambda path, _: write_points3d(path, motion.names, motion.recording.points)
    return tables


def write_transforms(path: Path, motion: Motion, inputs: Iterable[Path] = ()) -> None:
    write_poses(
        path, {name: fit.transforms for name, fit in motion.poses.items()}, motion.skeleton.cutoff, inputs
    )


def _write_errors(path: Path, motion: Motion) -> None:
    """Row for row beside the transforms."""
    header = [f"{name}_{column}" for name in motion.poses for column in ("error", "markers")]
    columns = [column for fit in motion.poses.values() for column in (fit.error, fit.used.sum(1))]
    times = _times(motion)
    write_table(path, ["frame", "time", *header], np.column_stack([np.arange(len(times)), times, *columns]))


def _write_matches(path: Path, motion: Motion) -> None:
    rows = []
    for name, fit in motion.poses.items():
        match, errors = motion.matches[name], root_mean_square(fit.distances.T)
        for at, (marker, track) in enumerate(
            zip(motion.skeleton.bone(name).markers, match.tracks, strict=True)
        ):
            way = "name" if match.by_name[at] else "arrangement"
            found = ("", "") if track == UNMATCHED else (motion.recording.names[track], way)
            rows.append((name, marker, *found, errors[at], fit.used[:, at].sum(), fit.left_out[:, at].sum()))
    write_table(
        path, ["bone", "marker", "track", "matched_by", "error", "frames_used", "frames_left_out"], rows
    )


def _write_joints(path: Path, motion: Motion) -> None:
    write_table(path, ["frame", "time", "joint", *COORDINATES], _rows_by_frame(motion, motion.joints))


def _write_lengths(path: Path, motion: Motion) -> None:
    curves = {name: np.c_[one.length, one.relative, one.velocity] for name, one in motion.lengths.items()}
    header = ["frame", "time", "name", "length", "relative_length", "velocity"]
    write_table(path, header, _rows_by_frame(motion, curves))


def _times(motion: Motion) -> Array:
    return np.arange(len(motion.recording.points)) / (motion.recording.rate or np.nan)


def _rows_by_frame(motion: Motion, curves: Mapping[str, Array]) -> Iterator[tuple[Any, ...]]:
    for frame, time in enumerate(_times(motion).tolist()):
        for name, values in curves.items():
            yield frame, time, name, *values[frame].tolist()
