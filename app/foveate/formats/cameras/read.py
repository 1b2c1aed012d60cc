"""Reads a calibration from whichever files make it up."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from foveate.errors import InputError
from foveate.formats.cameras.dlt import dlt_matrix, parse_dlt
from foveate.formats.cameras.lookup import is_lookup_table, parse_lookup_table
from foveate.formats.cameras.mayacam import is_mayacam, parse_mayacam
from foveate.formats.table import read_table
from foveate.markers.calibration.distortion import ChainedWarp, LensWarp, LookupWarp
from foveate.markers.camera import Camera

CAMERA_ENDINGS = (".csv", ".txt")
RESIDUALS_HEADER = ["camera", "bead", "x", "y", "residual_px", "state"]
_CAMERA_FILE_BYTES = 100_000


def read_cameras(paths: Iterable[Path]) -> list[Camera]:
    """The cameras of MayaCam 2.0 and DLT files, or of folders of them, in the order given.

    XMALab lookup tables among the files go to the cameras in that order too.
    """
    given = [Path(path) for path in paths]
    whole: list[Camera] = []
    bare: list[tuple[Path, Camera]] = []
    tables: list[tuple[Path, LookupWarp]] = []
    cameras: list[Camera] = []
    for path in (file for each in given for file in _files(each)):
        table = read_table(path)
        if is_mayacam(table):
            whole.append(_checked(path, parse_mayacam(table)))
            cameras.append(whole[-1])
        elif is_lookup_table(table):
            tables.append((path, parse_lookup_table(table)))
        elif table.cells(0) != RESIDUALS_HEADER:  # They lie beside the cameras that `calibrate` writes.
            found = [_checked(path, camera) for camera in parse_dlt(table)]
            bare += [(path, camera) for camera in found]
            cameras += found
    for path, camera in bare:
        if _twin(camera, whole):
            cameras.remove(camera)
        elif twin := _twin(camera, _distorted_cameras_in(path.parent)):
            cameras[cameras.index(camera)] = twin
    if not cameras:
        raise InputError(f"{', '.join(map(str, given))}: holds no MayaCam 2.0 or DLT camera")
    if tables and len(tables) != len(cameras):
        raise InputError(f"{tables[0][0]}: {len(cameras)} cameras need as many lookup tables, in their order")
    return [_with_table(camera, *table) for camera, table in zip(cameras, tables, strict=False)] or cameras


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = (file for file in path.iterdir() if not file.name.startswith("."))
    return sorted(file for file in files if file.suffix.lower() in CAMERA_ENDINGS)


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
    for path in folder.glob("*MayaCam*.txt"):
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
