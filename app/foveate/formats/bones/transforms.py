"""XMALab's rigid-body file."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from foveate.arrays import Array
from foveate.formats.table import write_table

ENTRIES = (
    "R11",
    "R12",
    "R13",
    "01",
    "R21",
    "R22",
    "R23",
    "02",
    "R31",
    "R32",
    "R33",
    "03",
    "TX",
    "TY",
    "TZ",
    "1",
)


def write_poses(
    path: Path, poses: Mapping[str, Array], cutoff: float | None, inputs: Iterable[Path] = ()
) -> None:
    """A row for each frame, with each body's matrix (frames, 4, 4) row by row."""
    filtered = f"_{cutoff:g}Hz" if cutoff else ""
    header = [f"{name}_{entry}{filtered}" for name in poses for entry in ENTRIES]
    rows = np.hstack([matrices.reshape(-1, 16) for matrices in poses.values()] or [np.empty((0, 0))])
    write_table(path, header, rows, inputs)
