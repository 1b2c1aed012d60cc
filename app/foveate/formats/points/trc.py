"""TRC, the motion capture table that OpenSim reads."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from foveate.errors import InputError
from foveate.formats import limits
from foveate.formats.points.points import Points, by_frame, distinct
from foveate.formats.table import Table, is_number, write_table

_FIELDS = "DataRate CameraRate NumFrames NumMarkers Units OrigDataRate OrigDataStartFrame OrigNumFrames"


def is_header(cells: list[str]) -> bool:
    return bool(cells) and cells[0].lower() == "datarate"


def parse_trc(table: Table) -> Points:
    """`table` starts at its `DataRate` row."""
    table = table.without_empty_rows()
    if len(table) < 5 or not table.cells(2) or not table.cells(2)[0].lower().startswith("frame"):
        raise table.error(0, "is not followed by its values, the 'Frame#' row and rows of points")
    fields = dict(zip(map(str.lower, table.cells(0)), table.cells(1), strict=False))
    names = [cell for cell in table.cells(2)[2:] if cell]
    if names != table.cells(2)[2::3] and len(table.cells(3)) != 2 + 3 * len(names):
        names = table.cells(2)[2::3]  # Some markers have no name.
    limits.check(table.path, "markers", len(names), limits.MARKERS)
    rate, promised, markers = (table.number(1, fields.get(key.lower(), "")) for key in _FIELDS.split()[1:4])
    if markers > len(names) and len(table.cells(3)) == 2 + 3 * markers:
        names += [""] * int(markers - len(names))
    if not names or markers != len(names):
        raise table.error(2, f"names {len(names)} markers, but NumMarkers is {markers:g}")
    body = table[4:]
    # Users delete rows and leave NumFrames, so only a broken last row shows that the file was cut.
    if len(body) < promised and len(body.records[-1].split(body.delimiter)) < 2 + 3 * len(names):
        raise InputError(f"{table.path}: is cut short: it holds {len(body)} of {promised:.0f} frames")
    values = _padded(body, 2 + 3 * len(names)).numbers(2 + 3 * len(names))
    first = np.nan_to_num(values[:, 0], nan=1).min()
    positions = by_frame(body, values[:, 0], values[:, 2:], first)
    if is_number(fields.get("datarate", "-")):
        rate = table.number(1, fields["datarate"])
    return Points(
        distinct(names),
        positions.reshape(len(positions), len(names), 3),
        rate if rate > 0 else None,
        fields.get("units") or None,
        max(int(first) - 1, 0),
    )


def write_trc(path: Path, points: Points, inputs: Iterable[Path] = ()) -> None:
    rate, unit = points.rate_and_unit(path)
    count, markers, first = len(points.positions), len(points.names), points.first_frame
    frames = np.arange(count) + first
    names = ["_".join(name.replace('"', "'").split()) for name in points.names]  # Readers split at spaces.
    head: list[list] = [
        ["PathFileType", 4, "(X/Y/Z)", path.name],
        _FIELDS.split(),
        [rate, rate, count, markers, unit, rate, first + 1, count],
        ["Frame#", "Time", *(cell for name in distinct(names) for cell in (name, "", ""))],
        ["", "", *(f"{axis}{number + 1}" for number in range(markers) for axis in "XYZ")],
        [],
    ]
    values = np.c_[frames + 1, frames / rate, points.positions.reshape(count, 3 * markers)]
    write_table(path, None, [*head, *values], inputs, delimiter="\t")


def _padded(body: Table, width: int) -> Table:
    """Writers leave off the empty cells of markers missing at a row's end."""
    mark = body.delimiter
    return replace(body, records=[row + mark * (width - 1 - row.count(mark)) for row in body.records])
