"""What is known of a bone in CT space: its markers, in XMALab's layout, and its anatomical axes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats.points import xmalab
from foveate.formats.table import is_number, read_table, write_table

ROUNDING = 0.01  # how far from orthonormal the axes in a file may be
TITLE_ROWS = 20


def read_ct_markers(path: Path) -> tuple[tuple[str, ...], Array]:
    """The names, and the positions (markers, 3). Maya repeats the one row for every frame."""
    table = read_table(path).without_empty_rows()
    top = next((row for row, cells in enumerate(table[:TITLE_ROWS].rows()) if xmalab.is_header(cells)), None)
    if top is None or not (points := xmalab.parse_xmalab(table[top:])).is_3d:
        raise InputError(f"{path}: a CT marker file has the header NAME_x,NAME_y,NAME_z,... over one row")
    first = points.positions[0]
    if lacking := np.flatnonzero(np.isnan(first[:, 0])).tolist():
        raise InputError(f"{path}: has no position for {points.names[lacking[0]]}")
    if np.nanmax(np.abs(points.positions - first)) > 1e-4 * np.ptp(first, axis=0).max():
        raise InputError(f"{path}: holds moving points, where one row of CT coordinates is needed")
    return tuple(points.names), first


def write_ct_markers(path: Path, names: Sequence[str], positions: Array, inputs: Iterable[Path] = ()) -> None:
    write_table(
        path, [f"{name}_{axis}" for name in names for axis in "xyz"], positions.reshape(1, -1), inputs
    )


def read_axes(path: Path) -> Array:
    """A 4 × 4 matrix, from the first row of 16 numbers, which a frame number may lead, or from four rows."""
    table = read_table(path).without_empty_rows()[:TITLE_ROWS]
    table = table.take([row for row, cells in enumerate(table.rows()) if all(map(is_number, cells))])
    width = len(table.cells(0)) if table else 0
    if width not in (16, 17) and (width, len(table)) != (4, 4):
        raise InputError(f"{path}: axes are a 4 × 4 matrix, as a row of 16 numbers or as four rows of four")
    axes = table[: 4 if width == 4 else 1].numbers(width).ravel()[-16:].reshape(4, 4)
    if not np.allclose(axes[:, 3], (0, 0, 0, 1)):
        axes = axes.T.copy()  # The origin in the last column shows that it acts on columns.
    turn = axes[:3, :3]
    is_rigid = np.allclose(axes[:, 3], (0, 0, 0, 1)) and np.allclose(turn @ turn.T, np.eye(3), atol=ROUNDING)
    if not (is_rigid and np.isfinite(axes).all()):
        raise InputError(f"{path}: its matrix is not three perpendicular axes of length 1 and an origin")
    if np.linalg.det(turn) < 0:
        raise InputError(f"{path}: its axes are left-handed, so they give no joint angles; reverse one")
    left, _, right = np.linalg.svd(turn)
    axes[:3, :3] = left @ right
    return axes
