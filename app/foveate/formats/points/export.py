"""Tracks in each format that other programs read. The window's menu and the commands share this list."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from foveate.errors import InputError
from foveate.formats.output_set import replacing_all
from foveate.formats.points import deeplabcut, trc, xmalab
from foveate.formats.points.points import Points
from foveate.markers.tracks import Tracks


@dataclass(frozen=True)
class PointFormat:
    title: str
    ending: str
    _write: Callable[[Path, Points, Sequence[Path]], list[Path]]
    is_3d: bool

    def write(self, path: Path, points: Points, inputs: Sequence[Path] = ()) -> list[Path]:
        """Returns the files written: DeepLabCut takes one for each camera."""
        if not points.positions.size:
            raise InputError(f"{path}: there are no tracks to export")
        if points.is_3d != self.is_3d:
            raise InputError(f"{path}: {self.title} cannot hold {3 if points.is_3d else 2}D points")
        return self._write(path, points, inputs)

    def points_of(self, tracks: Tracks, rate: float | None, unit: str | None) -> Points:
        return Points(tracks.names, tracks.points3d if self.is_3d else tracks.points2d, rate, unit or None)

    def export(
        self, path: Path, tracks: Tracks, rate: float | None, unit: str | None, inputs: Sequence[Path] = ()
    ) -> list[Path]:
        return self.write(path, self.points_of(tracks, rate, unit), inputs)


def format_for(path: Path, is_3d: bool) -> PointFormat:
    """The first format that has this file's ending."""
    fitting = [kind for kind in POINT_FORMATS.values() if kind.ending == path.suffix.lower()]
    if not fitting:
        raise InputError(f"{path}: must end in .csv, .trc or .c3d")
    return next((kind for kind in fitting if kind.is_3d == is_3d), fitting[0])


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
    with replacing_all(paths, inputs) as partials:
        for partial, pixels in zip(partials, views, strict=True):
            deeplabcut.write_deeplabcut(partial, points.names, pixels)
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
    "deeplabcut": PointFormat("DeepLabCut", ".csv", _deeplabcut, is_3d=False),
    "trc": PointFormat("TRC", ".trc", _trc, is_3d=True),
    "c3d": PointFormat("C3D", ".c3d", _c3d, is_3d=True),
}
