"""Named points over time, as a file holds them."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats import limits
from foveate.formats.table import Table


@dataclass(eq=False)
class Points:
    """`positions` is (frames, markers, 3) or, in pixels, (frames, markers, views, 2). NaN is missing."""

    names: list[str]
    positions: Array
    rate: float | None = None  # frames a second, where the file states it
    unit: str | None = None  # of 3D points, where the file states it
    first_frame: int = 0  # the recording's frame in row 0; always 0 for pixels
    origin_known: bool = True  # false for DLTdv, whose y ran upwards before version 8

    def __post_init__(self) -> None:
        self.positions = np.where(np.isnan(self.positions).any(-1, keepdims=True), np.nan, self.positions)

    @property
    def is_3d(self) -> bool:
        return self.positions.ndim == 3

    def from_frame_zero(self) -> Array:
        """The positions with a row for every frame of the recording."""
        return np.concatenate(
            [np.full((self.first_frame, *self.positions.shape[1:]), np.nan), self.positions]
        )

    def rate_and_unit(self, path: Path) -> tuple[float, str]:
        """For a format at `path` that must state both. Neither is ever assumed."""
        if not self.rate or not 0 < self.rate < np.inf:
            raise InputError(f"{path}: this format states the frame rate, so set it first (--rate)")
        if not self.unit:
            raise InputError(f"{path}: this format states the length unit, so set it first (--unit)")
        return self.rate, self.unit


def distinct(names: list[str]) -> list[str]:
    """A name for each unnamed marker, and a number after each repeated name."""
    reserved, result = set(names), dict[str, None]()
    for number, given in enumerate(names, 1):
        name = stem = given or f"marker{number:03}"
        repeats = count(2)
        while name in result or (name != given and name in reserved):
            name = f"{stem} ({next(repeats)})"
        result[name] = None
    return list(result)


def by_frame(table: Table, frames: Array, values: Array, first: float) -> Array:
    """`values`, one row for each of `table`, placed by frame number from `first`, with NaN between."""
    if (wrong := ~((frames == np.round(frames)) & (frames >= first))).any():
        raise table.error(int(wrong.argmax()), "has no valid frame number")
    order = np.argsort(frames, kind="stable")
    if (repeats := np.diff(frames[order]) == 0).any():
        row = int(order[repeats.argmax() + 1])
        raise table.error(row, f"repeats frame {frames[row]:.0f}")
    span = int(frames.max() - first) + 1
    limits.check(table.path, "frames", span, limits.FRAMES)
    limits.check(table.path, "values", span * values.shape[1], limits.TABLE_VALUES)
    placed = np.full((span, values.shape[1]), np.nan)
    placed[(frames - first).astype(int)] = values
    return placed
