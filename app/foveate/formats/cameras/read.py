"""Reads a calibration from whichever files make it up."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from foveate.errors import InputError
from foveate.formats import xma
from foveate.formats.cameras.dlt import NoCamera, dlt_matrix, parse_dlt
from foveate.formats.cameras.lookup import is_lookup_table, parse_lookup_table
from foveate.formats.cameras.mayacam import is_mayacam, parse_mayacam
from foveate.formats.kinds import DICOM, IMAGES, VIDEO, is_not, kind_of
from foveate.formats.own_results import current_files
from foveate.formats.table import read_table
from foveate.markers.calibration.distortion import ChainedWarp, LensWarp, LookupWarp
from foveate.markers.camera import Camera
from foveate.markers.readings import camera_number

CAMERA_ENDINGS = (".csv", ".txt")
RESIDUALS_HEADER = ["camera", "bead", "x", "y", "residual_px", "state"]
GRID_POINTS = "_inpts", "_bspts"  # XMALab exports them beside a lookup table, which says the same.
_CAMERA_FILE_BYTES = 100_000


def read_cameras(paths: Iterable[Path | str] | Path | str) -> list[Camera]:
    """The cameras of MayaCam 2.0 and DLT files in the order given, or of a folder by their numbers.

    XMALab lookup tables among the files go to the cameras that their names say, or else in order.
    """
    given = [Path(paths)] if isinstance(paths, Path | str) else [Path(path) for path in paths]
    found: list[tuple[Path, Camera]] = []
    tables: list[tuple[Path, LookupWarp]] = []
    for path in (
        file for each in given for file in _files(each) if not file.stem.lower().endswith(GRID_POINTS)
    ):
        if path.suffix.lower() == xma.ENDING:
            from foveate.formats.xma.project import open_project

            with open_project(path) as project:
                found += [(path, _checked(path, camera)) for camera in project.cameras()]
            continue
        if kind_of(path) in (VIDEO, IMAGES, DICOM):
            raise InputError(f"{is_not(path, 'a calibration')}. Foveate tracks two videos: choose any two")
        table = read_table(path)
        if is_mayacam(table):
            found.append((path, _checked(path, parse_mayacam(table))))
        elif is_lookup_table(table):
            tables.append((path, parse_lookup_table(table)))
        elif table.cells(0) != RESIDUALS_HEADER:  # They lie beside the cameras that `calibrate` writes.
            with suppress(*([] if path in given else [NoCamera])):  # A folder may hold other tables too.
                found += [(path, _checked(path, camera)) for camera in parse_dlt(table)]
    whole = [camera for _, camera in found if camera.origin_known]
    found = [(path, camera) for path, camera in found if camera.origin_known or not _twin(camera, whole)]
    cameras = [
        camera if camera.origin_known else _twin(camera, _distorted_cameras_in(path.parent)) or camera
        for path, camera in found
    ]
    if not cameras:
        raise InputError(f"{', '.join(map(str, given))}: holds no MayaCam 2.0 or DLT camera")
    if not tables:
        return cameras
    if len(tables) != len(cameras):
        raise InputError(f"{tables[0][0]}: {len(cameras)} cameras need as many lookup tables, in their order")
    order = _order_of_tables([path for path, _ in found], [path for path, _ in tables])
    return [_with_table(camera, *tables[at]) for camera, at in zip(cameras, order, strict=True)]


def in_camera_order(paths: Iterable[Path]) -> list[Path]:
    """XMALab names each file after its calibration picture, and puts the camera's number last."""
    return sorted(paths, key=lambda path: (camera_number(path.name) or 0, path))


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return in_camera_order(file for file in current_files(path) if file.suffix.lower() in CAMERA_ENDINGS)


def _order_of_tables(cameras: Sequence[Path], tables: Sequence[Path]) -> list[int]:
    """Each camera's table is the one with its number or, failing that, a word of its name, like 'dorsal'."""

    def words(path: Path) -> set[str]:
        return set(re.findall(r"[^\W_]+", path.stem.lower()))

    for likeness in (
        lambda one, other: camera_number(one.name) == camera_number(other.name),
        lambda one, other: len(words(one) & words(other)),
    ):
        order = [int(np.argmax([likeness(camera, table) for table in tables])) for camera in cameras]
        if len(set(order)) == len(tables):
            return order
    return list(range(len(tables)))


def _checked(path: Path, camera: Camera) -> Camera:
    rows = camera.matrix[:, :3]
    if np.abs(camera.matrix).max() > 1e15 or not np.linalg.cond(rows) < 1e12:
        raise InputError(f"{path}: its numbers describe no camera")
    return camera


def _twin(dlt: Camera, cameras: Sequence[Camera]) -> Camera | None:
    """The camera that was exported as this DLT, which itself can hold no distortion."""
    for camera in cameras:
        matrix = dlt_matrix(camera)
        if np.allclose(matrix, dlt.matrix * matrix[2, 3], rtol=1e-6, atol=1e-6):
            return camera
    return None


def _distorted_cameras_in(folder: Path) -> list[Camera]:
    cameras = []
    for path in (path for path in current_files(folder) if path.match("*MayaCam*.txt")):
        with suppress(InputError, OSError):
            if path.stat().st_size < _CAMERA_FILE_BYTES:
                cameras.append(parse_mayacam(read_table(path)))
    return [camera for camera in cameras if camera.distortion]


def _with_table(camera: Camera, path: Path, table: LookupWarp) -> Camera:
    height, width = table.shifts.shape[:2]
    if camera.size not in (None, (width, height)):
        raise InputError(f"{path}: is for pictures of {width} × {height}, which its camera does not take")
    if isinstance(camera.distortion, LensWarp):
        return replace(camera, distortion=ChainedWarp(camera.distortion, table))
    if camera.distortion:
        raise InputError(f"{path}: its camera file already corrects the distortion; leave the table out")
    return replace(camera, size=(width, height), distortion=table)
