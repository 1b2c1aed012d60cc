"""DLT coefficients: 11 rows, one column a camera."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats.table import Table, is_number, write_table
from foveate.markers.camera import Camera


class NoCamera(InputError):
    """A table of some other kind."""


def parse_dlt(table: Table) -> list[Camera]:
    """The matrices as they stand. The file does not say where its pixel origin is."""
    table = table.without_empty_rows()
    top = next((row for row, cells in enumerate(table.rows()) if all(map(is_number, cells))), len(table))
    # A mistyped first row looks like a title, and is read again so that the message can name it.
    body = table[top - 1 :] if top and len(table) - top == 10 else table[top:]
    if len(body) == 5 and len(body.cells(0)) == 3:
        raise InputError(f"{table.path}: is MayaCam 1.0, which loses part of the camera; export MayaCam 2.0")
    if len(body) not in (11, 12):
        raise NoCamera(f"{table.path}: is neither MayaCam 2.0 nor 11 rows of DLT coefficients")
    values = body.numbers(len(body.cells(0)))
    if (holes := np.isnan(values).any(axis=1)).any():
        raise body.error(int(holes.argmax()), "a coefficient is missing")
    if len(values) == 12 and (values[-1] != 1).any():
        raise body.error(11, "is a twelfth row, but a DLT has 11 coefficients")
    return [Camera(np.append(column, 1).reshape(3, 4), origin_known=False) for column in values[:11].T]


def write_dlt(path: Path, cameras: Sequence[Camera], inputs: Iterable[Path] = ()) -> None:
    if any(camera.origin_known and camera.size is None for camera in cameras):
        raise InputError(f"{path}: a DLT needs the image height, which this calibration lacks")
    matrices = np.array([dlt_matrix(camera).ravel() for camera in cameras])
    if not matrices[:, 11].all():
        raise InputError(f"{path}: a DLT cannot describe a camera at the origin; export MayaCam 2.0")
    write_table(path, None, (matrices[:, :11] / matrices[:, 11:]).T, inputs)


def dlt_matrix(camera: Camera) -> Array:
    """The matrix in XMALab's DLT convention: undistorted pixels, counted from 1, with y up."""
    if not camera.origin_known or camera.size is None:
        return camera.matrix
    return np.array([[1, 0, 1], [0, -1, camera.size[1]], [0, 0, 1]]) @ camera.matrix
