"""DeepLabCut's labels and predictions, of one animal or several."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats import limits
from foveate.formats.points.points import Points, by_frame, distinct
from foveate.formats.table import Table, write_table
from foveate.markers.readings import CAMERA_IN_NAME

LEAST_LIKELIHOOD = 0.6  # DeepLabCut's own default cutoff
_LAST_NUMBER = re.compile(r"(\d{1,15})(?:\.[a-z]+\d?|[.,]0+)?$", re.I | re.ASCII)
_VIEW = re.compile(r"(.+)_cam([12])", re.I | re.S)
# XROMM_DLCTools and DeepXROMM name a frame TRIAL_cam1_0001.png, from 1. DeepLabCut's img0000.png is from 0.
_COUNTED_FROM_ONE = re.compile(r"_(cam\d|rgb)_\d+\.[a-z]+$", re.I | re.ASCII)


class SeveralRecordings(InputError):
    """Several recordings or trials in one file. The user picks one of `choices`."""

    def __init__(self, path: Path, choices: list[str]) -> None:
        listed = ", ".join(repr(choice[:60]) for choice in choices[:10])
        super().__init__(f"{path}: choose one of its recordings: {listed} (--recording)")
        self.choices = choices


def is_header(cells: list[str]) -> bool:
    return bool(cells) and cells[0].lower() == "scorer"


def parse_deeplabcut(table: Table, recording: str = "") -> Points:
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
    used = [at for at, cell in enumerate(coords) if cell in ("x", "y", "z", "likelihood")]
    values = body.numbers(max(map(len, levels.values())), used)
    for at in starts:
        if coords[at + 2 : at + 3] == ["likelihood"]:
            values[values[:, at + 2] < LEAST_LIKELIHOOD, at] = np.nan
    names = ["_".join(label[at] for label in labels) for at in starts]
    views = _views(body, [cells[:skip] for cells in body.rows()], values, recording)
    if views.shape[1] > 1:
        return Points(distinct(names), views[:, :, starts[:, None] + np.arange(2)].swapaxes(1, 2))
    values = views[:, 0]
    if all(coords[at + 2 : at + 3] == ["z"] for at in starts):
        return Points(distinct(names), values[:, starts[:, None] + np.arange(3)])
    return _by_view(names, values[:, starts[:, None] + np.arange(2)])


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


def _views(body: Table, indices: list[list[str]], values: Array, recording: str) -> Array:
    """The rows of one recording as (frames, cameras, values). A label file often mixes several of both."""
    groups: dict[str, dict[int, dict[int, float]]] = {}
    has_zero = any(re.search(r"_0+\.[a-z]+$", index[-1], re.I) for index in indices if index)
    for row, index in enumerate(indices):
        *folders, file = re.split(r"[/\\]", "/".join(index))
        frame = _LAST_NUMBER.search(file)
        stem = file[: frame.start()].strip("_-. ") if frame else file
        if stem.lower() in ("img", "frame") and folders:  # DeepLabCut names the folder after the video.
            stem = folders[-1]
        camera = CAMERA_IN_NAME.search(stem)
        rows = groups.setdefault(CAMERA_IN_NAME.sub("", stem), {}).setdefault(
            int(camera[1]) if camera else 0, {}
        )
        first = bool(_COUNTED_FROM_ONE.search(file)) and not has_zero
        rows[row] = float(frame[1]) - first if frame else np.nan
    wanted = CAMERA_IN_NAME.sub("", Path(recording).stem).lower()
    chosen = [name for name in groups if len(groups) == 1 or name == recording or name.lower() == wanted]
    if len(chosen) != 1:
        raise SeveralRecordings(body.path, list(groups))
    placed = [
        by_frame(body.take(list(rows)), np.array(list(rows.values())), values[list(rows)], 0)
        for _, rows in sorted(groups[chosen[0]].items())
    ]
    count = max(map(len, placed))
    return np.stack(
        [np.pad(view, ((0, count - len(view)), (0, 0)), constant_values=np.nan) for view in placed], 1
    )


def _by_view(names: list[str], pixels: Array) -> Points:
    """XROMM labs train one network on both cameras, with parts named `bead_cam1` and `bead_cam2`."""
    parts = [(match[1], int(match[2])) for name in names if (match := _VIEW.fullmatch(name))]
    markers = list(dict.fromkeys(marker for marker, _ in parts))
    if len(set(parts)) != len(names) or len(names) != 2 * len(markers):
        return Points(distinct(names), pixels[:, :, None])
    return Points(
        markers, pixels[:, [[parts.index((marker, view)) for view in (1, 2)] for marker in markers]]
    )
