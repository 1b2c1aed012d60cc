"""XMALab's 2D and 3D point tables, and DLTdv's, which have the same layout."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats import limits
from foveate.formats.points.points import Points, by_frame, distinct
from foveate.formats.table import Table, write_table

_HEADING = re.compile(r"(?P<name>.*?)(?:[_ ]cam(?P<view>\d{1,2}))?[_ ](?P<axis>[xyz])", re.I | re.S)
_OFFSETS = re.compile(r"cam\d+_offset", re.I)
_CUTOFF = re.compile(r"_[\d.]+Hz$", re.I)
_FRAME_HEADINGS = {"frame", "frames", "frame#", "frame number", "frame_number", "fnum"}


def is_header(cells: list[str]) -> bool:
    return sum(bool(_HEADING.fullmatch(cell)) for cell in cells) >= 2


def parse_xmalab(table: Table) -> Points:
    """`table` starts at its header."""
    header = table.cells(0)
    offsets = len(_OFFSETS.findall("".join(header)))  # XMALab writes no comma after these headings.
    header = [rest for cell in header if (rest := _OFFSETS.sub("", cell)) or not cell]
    # The offsets stand between the frame number and the points.
    leading = next((at for at, cell in enumerate(header) if _HEADING.fullmatch(cell)), 0)
    header[leading:leading] = [""] * offsets
    names, columns = _columns(table, header)
    frame_column = next((at for at, cell in enumerate(header) if cell.lower() in _FRAME_HEADINGS), None)
    body = table[1:].without_empty_rows() if frame_column is not None else _one_row_a_frame(table[1:])
    if not body:
        raise table.error(0, "has no rows under it")
    used = [
        *columns.ravel(),
        *range(leading, leading + offsets),
        *([] if frame_column is None else [frame_column]),
    ]
    values = body.numbers(len(header), used)
    if (shifted := np.nan_to_num(values[:, leading : leading + offsets]).any(axis=1)).any():
        raise body.error(int(shifted.argmax()), "has a camera offset; export the points without offsets")
    positions, first = values, 0
    if frame_column is not None:
        frames = values[:, frame_column]
        base = 0 if (frames == 0).any() else 1  # XMALab counts from 1, and scripts from 0.
        if columns.ndim == 2 and np.isfinite(frames).all():
            first = max(int(frames.min()) - base, 0)
        positions = by_frame(body, frames, positions, first + base)
    is_dltdv = columns.ndim == 3 and names == _dltdv_names(len(names))
    return Points(names, positions[:, columns] - is_dltdv, first_frame=first, origin_known=not is_dltdv)


def with_origin(points: Points, origin: str, path: Path) -> Points:
    """A table in DLTdv's names was read as from 1 with y down. `origin` is the user's word on that."""
    if points.origin_known or origin == "top":
        return points
    if origin == "xmalab":
        return replace(points, positions=points.positions + 1)
    if origin.isdecimal() and len(origin) < 6:
        return replace(points, positions=points.positions * (1, -1) + (0, int(origin) - 1))
    raise InputError(
        f"{path}: does not say how it counts pixels; give --origin top if it is from DLTdv 8, "
        "--origin HEIGHT if from an earlier one, or --origin xmalab"
    )


def write_points2d(path: Path, names: Sequence[str], pixels: Array, inputs: Iterable[Path] = ()) -> None:
    """`pixels` (frames, markers, views, 2) in XMALab's default layout: raw, from 0, y down."""
    if list(names) == _dltdv_names(len(names)):  # Those names alone mark a file as counted from 1.
        names = [f"pt{number:03}" for number in range(1, len(names) + 1)]
    _write_pixels(path, names, pixels, inputs)


def _write_pixels(path: Path, names: Sequence[str], pixels: Array, inputs: Iterable[Path]) -> None:
    views = range(1, pixels.shape[2] + 1)
    header = [f"{_plain(name)}_cam{view}_{axis}" for name in names for view in views for axis in "XY"]
    write_table(path, header, pixels.reshape(len(pixels), len(header)), inputs)


def write_points3d(path: Path, names: Sequence[str], points: Array, inputs: Iterable[Path] = ()) -> None:
    """`points` (frames, markers, 3) in XMALab's default layout."""
    header = [f"{_plain(name)}_{axis}" for name in names for axis in "XYZ"]
    write_table(path, header, points.reshape(len(points), len(header)), inputs)


def write_dltdv(path: Path, positions: Array, inputs: Iterable[Path] = ()) -> None:
    """DLTdv's `xyzpts`, or `xypts` as version 8 has them: from 1, y down. It numbers its points."""
    names = _dltdv_names(positions.shape[1])
    if positions.ndim == 3:
        write_points3d(path, names, positions, inputs)
    else:
        _write_pixels(path, names, positions + 1, inputs)


def _dltdv_names(count: int) -> list[str]:
    return [f"pt{number}" for number in range(1, count + 1)]


def _plain(name: str) -> str:
    return re.sub(r"[\r\n]+", " ", name)  # XMALab reads line by line.


def _columns(table: Table, headings: list[str]) -> tuple[list[str], Array]:
    """The markers' names, and the column of each (marker, axis) or (marker, view, axis)."""
    limits.check(table.path, "columns", len(headings), 8 * limits.MARKERS)
    markers: dict[tuple[str, int], dict[tuple[int, str], int]] = {}
    spelt: dict[str, str] = {}
    for column, heading in enumerate(headings):
        match = _HEADING.fullmatch(heading)
        if not match:
            continue  # a frame number, a time or remarks
        name, part, repeat = match["name"], (int(match["view"] or 0), match["axis"].upper()), 0
        while part in markers.setdefault((name.lower(), repeat), {}):
            repeat += 1
        markers[name.lower(), repeat][part] = column
        spelt.setdefault(f"{name.lower()}{repeat}", _CUTOFF.sub("", name))
    if not markers:
        raise table.error(0, "has no heading like name_X or name_cam1_X")
    limits.check(table.path, "markers", len(markers), limits.MARKERS)
    names = [spelt[f"{name}{repeat}"] for name, repeat in markers]
    views = sorted({view for parts in markers.values() for view, _ in parts})
    if any(axis == "Z" for parts in markers.values() for _, axis in parts) or views == [0]:
        wanted, shape = [(views[0], axis) for axis in "XYZ"], [3]
    else:
        wanted, shape = [(view, axis) for view in range(1, views[-1] + 1) for axis in "XY"], [-1, 2]
    for name, parts in zip(names, markers.values(), strict=True):
        if set(parts) != set(wanted):
            raise table.error(
                0, f"{name[:40]!r} lacks a column: each needs _X, _Y, _Z or _cam1_X, _cam1_Y, …"
            )
    columns = np.array([[parts[part] for part in wanted] for parts in markers.values()])
    return distinct(names), columns.reshape(len(names), *shape)


def _one_row_a_frame(body: Table) -> Table:
    """Without frame numbers, an empty row may be a spreadsheet's spacer or a frame with no points."""
    filled = body.without_empty_rows()
    if not filled:
        return filled
    body = body[: body.lines.index(filled.lines[-1]) + 1]
    if len(filled) == len(body) or any("nan" in record.lower() for record in filled.records):
        return filled
    if any("" in cells or len(cells) < len(filled.cells(0)) for cells in filled.rows()):
        return body  # Here missing points are empty cells.
    row = next(row for row in range(len(body)) if body.is_empty(row))
    raise body.error(row, "is an empty row: delete it or, if it is a frame without points, fill it with NaN")
