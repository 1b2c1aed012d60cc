"""Reads marker points from any format, told apart by content."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from foveate.errors import InputError
from foveate.formats import xma
from foveate.formats.points import deeplabcut, trc, xmalab
from foveate.formats.points.points import Points
from foveate.formats.table import is_number, read_table

POINT_ENDINGS = (".csv", ".trc", ".c3d")
_TITLE_ROWS = 20
_JUMP_OVER_STEP, _FEWEST_STEPS = 5, 3


def read_points(path: Path | str, *, recording: str = "") -> Points:
    """2D or 3D points from XMALab, DLTdv, DeepLabCut, TRC or C3D, or an XMALab project's in 3D.

    Where a file holds several recordings, `recording` is the name of one, or of its video.
    """
    path = Path(path)
    if path.suffix.lower() == ".c3d":
        from foveate.formats.points.c3d import read_c3d

        return read_c3d(path)
    if path.suffix.lower() == xma.ENDING:
        from foveate.formats.xma.trial import read_trial

        trial = read_trial(path, recording)
        return Points(trial.tracks.names, trial.tracks.points3d, trial.rate)
    table = read_table(path)
    for top, cells in enumerate(table[:_TITLE_ROWS].rows()):
        if trc.is_header(cells):
            return _without_zeros(trc.parse_trc(table[top:]))
        if deeplabcut.is_header(cells):
            return deeplabcut.parse_deeplabcut(table[top:], recording)
        if xmalab.is_header(cells):
            return _without_zeros(xmalab.parse_xmalab(table[top:]))
    table = table.without_empty_rows()
    if all(map(is_number, table.cells(0))):
        raise table.error(0, "has numbers but no header; export the points with a header row")
    raise table.error(0, "is not the header of an XMALab, DLTdv, DeepLabCut or TRC file")


def read_points3d(path: Path) -> Points:
    points = read_points(path)
    if not points.is_3d:
        raise InputError(f"{path}: holds 2D points, where 3D points are needed")
    return points


def _without_zeros(points: Points) -> Points:
    """Some programs write 0, 0, 0 for a missing point. A marker that is really there does not jump to it."""
    is_zero = np.asarray(~points.positions.any(-1))
    for marker in np.flatnonzero(is_zero.any(0)) if points.is_3d else []:
        zero, steps = is_zero[:, marker], np.linalg.norm(np.diff(points.positions[:, marker], axis=0), axis=1)
        own = steps[~zero[1:] & ~zero[:-1] & np.isfinite(steps)]
        if len(own) >= _FEWEST_STEPS and (steps[zero[1:] != zero[:-1]] > _JUMP_OVER_STEP * own.mean()).any():
            points.positions[zero, marker] = np.nan
    return points


def read_points2d(paths: Sequence[Path], recording: str = "") -> Points:
    """One file with every camera, or one file for each camera in turn, whose markers match by name."""
    files = [read_points(path, recording=recording) for path in paths]
    for path, points in zip(paths, files, strict=True):
        if points.is_3d:
            raise InputError(f"{path}: holds 3D points, where 2D points are needed")
        if len(files) > 1 and points.positions.shape[2] > 1:
            raise InputError(f"{path}: already holds every camera; open it alone")
    if len(files) == 1:
        return files[0]
    names = list(dict.fromkeys(name for points in files for name in points.names))
    pixels = np.full((max(len(points.positions) for points in files), len(names), len(files), 2), np.nan)
    for view, points in enumerate(files):
        pixels[: len(points.positions), list(map(names.index, points.names)), view] = points.positions[
            :, :, 0
        ]
    return Points(names, pixels, origin_known=all(points.origin_known for points in files))
