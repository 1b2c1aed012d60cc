"""Tracks in each format that other programs read. The window's menu and the commands share this list."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from foveate.errors import InputError
from foveate.formats.output import replacing
from foveate.formats.points import deeplabcut, trc, xmalab
from foveate.formats.points.points import Points
from foveate.markers.tracks import Tracks


@dataclass(frozen=True)
class PointFormat:
    """`write(path, points, inputs)` returns the files written: DeepLabCut takes one for each camera."""

    title: str
    ending: str
    write: Callable[[Path, Points, Sequence[Path]], list[Path]]
    is_3d: bool

    def export(
        self, path: Path, tracks: Tracks, rate: float | None, unit: str | None, inputs: Sequence[Path] = ()
    ) -> list[Path]:
        positions = tracks.points3d if self.is_3d else tracks.points2d
        if not positions.size:
            raise InputError(f"{path}: there are no tracks to export")
        return self.write(path, Points(tracks.names, positions, rate, unit or None), inputs)


def _xmalab(path: Path, points: Points, inputs: Sequence[Path]) -> list[Path]:
    write = xmalab.write_points3d if points.is_3d else xmalab.write_points2d
    write(path, points.names, points.from_frame_zero(), inputs)
    return [path]


def _dltdv(path: Path, points: Points, inputs: Sequence[Path]) -> list[Path]:
    xmalab.write_dltdv(path, points.from_frame_zero(), inputs)
    return [path]


def _deeplabcut(path: Path, points: Points, inputs: Sequence[Path]) -> list[Path]:
    views = np.moveaxis(points.positions, 2, 0)
    paths = [path.with_stem(f"{path.stem}_cam{view + 1}") for view in range(len(views))]
    paths = paths if len(views) > 1 else [path]
    with ExitStack() as together:  # Every camera's file appears, or none.
        for file, pixels in zip(paths, views, strict=True):
            deeplabcut.write_deeplabcut(together.enter_context(replacing(file, inputs)), points.names, pixels)
    return paths


def _trc(path: Path, points: Points, inputs: Sequence[Path]) -> list[Path]:
    trc.write_trc(path, points, inputs)
    return [path]


def _c3d(path: Path, points: Points, inputs: Sequence[Path]) -> list[Path]:
    from foveate.formats.points.c3d import write_c3d

    write_c3d(path, points, inputs)
    return [path]


POINT_FORMATS = {
    "xmalab2d": PointFormat("XMALab 2D points", ".csv", _xmalab, is_3d=False),
    "xmalab3d": PointFormat("XMALab 3D points", ".csv", _xmalab, is_3d=True),
    "dltdv2d": PointFormat("DLTdv xypts", ".csv", _dltdv, is_3d=False),
    "dltdv3d": PointFormat("DLTdv xyzpts", ".csv", _dltdv, is_3d=True),
    "deeplabcut": PointFormat("DeepLabCut, a file for each camera", ".csv", _deeplabcut, is_3d=False),
    "trc": PointFormat("TRC", ".trc", _trc, is_3d=True),
    "c3d": PointFormat("C3D", ".c3d", _c3d, is_3d=True),
}
