"""DeepLabCut's labels and predictions, of one animal or several."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from foveate.arrays import Array
from foveate.formats import limits
from foveate.formats.points.points import Points, by_frame, distinct
from foveate.formats.table import Table, write_table

LEAST_LIKELIHOOD = 0.6  # DeepLabCut's own default cutoff
_LAST_NUMBER = re.compile(r"(\d{1,15})(?:\.[a-z]+\d?|[.,]0+)?$", re.I | re.ASCII)
_VIEW = re.compile(r"(.+)_cam([12])", re.I | re.S)


def is_header(cells: list[str]) -> bool:
    return bool(cells) and cells[0].lower() == "scorer"


def parse_deeplabcut(table: Table) -> Points:
    """`table` starts at its `scorer` row. A label's frame is the number in its image's name."""
    table = table.without_empty_rows()
    levels = {cells[0].lower(): cells for cells in table[:4].rows() if cells}
    if "bodyparts" not in levels or "coords" not in levels:
        raise table.error(0, "is not followed by DeepLabCut's 'bodyparts' and 'coords' rows")
    coords = [cell.lower() for cell in levels["coords"]]
    body = table[4 if "individuals" in levels else 3 :]
    starts = np.array([at for at in range(len(coords)) if coords[at : at + 2] == ["x", "y"]], int)
    labels = [levels[level] for level in ("individuals", "bodyparts") if level in levels]
    if not body or not len(starts) or min(map(len, labels)) <= starts[-1]:
        raise table.error(0, "has no x and y columns or no rows under it")
    limits.check(table.path, "markers", len(starts), 2 * limits.MARKERS)
    skip = int(starts[0])
    values = body.numbers(len(coords) - skip, skip)
    for at in starts:
        if coords[at + 2 : at + 3] == ["likelihood"]:
            values[values[:, at + 2 - skip] < LEAST_LIKELIHOOD, at - skip] = np.nan
    frames = np.array([_frame(cells[:skip]) for cells in body.rows()])
    values = by_frame(body, frames, values, 0)
    names = ["_".join(label[at] for label in labels) for at in starts]
    if "z" in coords and starts[-1] + 2 < len(coords):
        return Points(distinct(names), values[:, starts[:, None] - skip + np.arange(3)])
    return _by_view(names, values[:, starts[:, None] - skip + np.arange(2)])


def write_deeplabcut(path: Path, names: Sequence[str], pixels: Array, inputs: Iterable[Path] = ()) -> None:
    """One camera's `pixels` (frames, markers, 2) as predictions, of likelihood 1 or, if missing, 0."""
    likelihood = np.isfinite(pixels).all(axis=-1, keepdims=True)
    values = np.concatenate([pixels, likelihood], axis=-1).reshape(len(pixels), 3 * len(names))
    levels = [
        ["scorer", *["Foveate"] * 3 * len(names)],
        ["bodyparts", *(name for name in names for _ in range(3))],
        ["coords", *["x", "y", "likelihood"] * len(names)],
    ]
    write_table(path, None, [*levels, *np.c_[np.arange(len(values)), values]], inputs, missing="")


def _frame(index: list[str]) -> float:
    match = _LAST_NUMBER.search(index[-1]) if index else None
    return float(match[1]) if match else np.nan


def _by_view(names: list[str], pixels: Array) -> Points:
    """XROMM labs train one network on both cameras, with parts named `bead_cam1` and `bead_cam2`."""
    parts = [(match[1], int(match[2])) for name in names if (match := _VIEW.fullmatch(name))]
    markers = list(dict.fromkeys(marker for marker, _ in parts))
    if len(set(parts)) != len(names) or len(names) != 2 * len(markers):
        return Points(distinct(names), pixels[:, :, None])
    return Points(
        markers, pixels[:, [[parts.index((marker, view)) for view in (1, 2)] for marker in markers]]
    )
