"""What is known of a bone in CT space: its markers, in XMALab's layout, and its anatomical axes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats.points import xmalab
from foveate.formats.points.points import distinct
from foveate.formats.table import Table, is_number, read_table, write_table

ROUNDING = 0.01  # how far from orthonormal the axes in a file may be
TITLE_ROWS = 20
MAYA_ENTRIES = [*(f"r{row}{column}" for row in "xyz" for column in "xyz0"), "tx", "ty", "tz", "t1"]
NAME_HEADINGS, AXIS_HEADINGS = ("name", "label", "marker"), ("xyz", "lps", "ras")


def read_ct_markers(path: Path) -> tuple[tuple[str, ...], Array]:
    """The names, and the positions (markers, 3). Maya repeats the one row for every frame."""
    table = read_table(path).without_empty_rows()
    top = next((row for row, cells in enumerate(table[:TITLE_ROWS].rows()) if xmalab.is_header(cells)), None)
    if top is not None and (points := xmalab.parse_xmalab(table[top:])).is_3d:
        names, frames = tuple(points.names), points.positions
    elif rows := _marker_rows(table):
        names, frames = rows[0], rows[1][None]
    else:
        raise InputError(
            f"{path}: a CT marker file has the header NAME_x,NAME_y,NAME_z,... over one row, "
            "or name,x,y,z over a row for each marker"
        )
    first = frames[0]
    if lacking := np.flatnonzero(np.isnan(first).any(1)).tolist():
        raise InputError(f"{path}: has no position for {names[lacking[0]]}")
    if np.nanmax(np.abs(frames - first)) > 1e-4 * np.ptp(first, axis=0).max():
        raise InputError(f"{path}: holds moving points, where one row of CT coordinates is needed")
    return names, first


def write_ct_markers(path: Path, names: Sequence[str], positions: Array, inputs: Iterable[Path] = ()) -> None:
    write_table(
        path, [f"{name}_{axis}" for name in names for axis in "xyz"], positions.reshape(1, -1), inputs
    )


def read_axes(path: Path) -> Array:
    """A 4 × 4 matrix, from a row of 16 numbers or from four rows of four."""
    axes = _matrix(read_table(path).without_empty_rows())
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


def _matrix(table: Table) -> Array:
    """Maya repeats the row for every frame. Its headings, if there are any, tell the columns."""
    rows = [" ".join(cells).split() if len(cells) == 1 else cells for cells in table.rows()]
    columns = next(filter(None, map(_entry_columns, rows[:TITLE_ROWS])), [])
    numbers = []
    for row, cells in enumerate(rows):
        cells = [cells[at] for at in columns if at < len(cells)] if columns else cells
        if len(cells) >= 4 and all(map(is_number, cells)):
            numbers.append([table.number(row, cell) for cell in cells])
    numbers = [row for row in numbers if np.isfinite(row[-16:]).all()]
    widths = set(map(len, numbers))
    if widths == {4} and len(numbers) == 4:
        return np.array(numbers)
    if widths not in ({16}, {17}):
        raise InputError(
            f"{table.path}: axes are a 4 × 4 matrix, as a row of 16 numbers or as four rows of four"
        )
    matrices = np.array(numbers)[:, -16:].reshape(-1, 4, 4)  # A frame number may lead.
    is_transforms = any("_r11" in cell.lower() for cells in rows[:TITLE_ROWS] for cell in cells)
    if is_transforms and np.ptp(matrices, axis=0).any():
        raise InputError(f"{table.path}: holds a bone's poses in the world, not its axes in CT space")
    return matrices[0]


def _entry_columns(headings: list[str]) -> list[int]:
    """Where the 16 entries are, under Maya's headings such as `jaw.rxx`."""
    entries = [re.split(r"[._ ]", heading.lower())[-1] for heading in headings]
    is_one_matrix = all(entries.count(entry) == 1 for entry in MAYA_ENTRIES)
    return [entries.index(entry) for entry in MAYA_ENTRIES] if is_one_matrix else []


def _marker_rows(table: Table) -> tuple[tuple[str, ...], Array] | None:
    """From a table with a row for each marker, such as 3D Slicer's."""
    for top, cells in enumerate(table[:TITLE_ROWS].rows()):
        headings = [cell.lower() for cell in cells]
        name = next((headings.index(one) for one in NAME_HEADINGS if one in headings), None)
        axes = next((axes for axes in AXIS_HEADINGS if set(axes) <= set(headings)), None)
        if name is not None and axes and (body := table[top + 1 :]):
            columns = [headings.index(axis) for axis in axes]
            positions = body.numbers(len(headings), columns)[:, columns]
            return tuple(distinct(["".join(row[name : name + 1]) for row in body.rows()])), positions
    return None
