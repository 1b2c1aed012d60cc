"""The calibration object: XMALab's framespec table and its `.ref` file."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np

from foveate.errors import InputError
from foveate.formats import limits
from foveate.formats.table import Table, is_number, read_table
from foveate.markers.calibration.target import FEWEST_BEADS, Target, is_flat

_REFERENCE = re.compile(r"(\d{1,9})(?:[\s,;]+(.*?))?[\s,;]*", re.ASCII)


def read_target(path: Path, references: Path | None = None) -> Target:
    """Without `references`, the `.ref` file of the same name is read, or the only one in the folder."""
    table = read_table(path).without_empty_rows()
    top = next((row for row, cells in enumerate(table.rows()) if _is_bead(cells)), len(table))
    limits.check(path, "beads", len(table) - top, limits.MARKERS)
    beads = np.array([_bead(table, row) for row in range(top, len(table))]).reshape(-1, 3)
    if len(beads) < FEWEST_BEADS:
        raise InputError(f"{path}: lists {len(beads)} beads as X, Y, Z; calibrating needs {FEWEST_BEADS}")
    if top:
        beads = beads * _scale(table, top - 1)
        if sorted(axes := " ".join(table.cells(top - 1)).lower().split()[:3]) == ["x", "y", "z"]:
            beads = beads[:, np.argsort(axes)]
    if is_flat(beads):
        raise InputError(f"{path}: its beads lie in one plane, which one picture cannot calibrate from")
    references = references or _references_beside(path)
    return Target(beads, _read_references(references, len(beads)) if references else {})


def _is_bead(cells: list[str]) -> bool:
    """One number is enough: a mistyped first bead, taken for a header, would shift every bead's number."""
    return len(cells) > 1 and any(cell and is_number(cell) for cell in cells[:3])


def _bead(table: Table, row: int) -> list[float]:
    cells = table.cells(row)
    position = [table.number(row, cell) for cell in cells[:3]]
    if not 3 <= len(cells) <= 4 or not (np.abs(position) < 1e9).all():
        raise table.error(row, "is not a bead's X, Y, Z")
    return position


def _scale(table: Table, header: int) -> list[float]:
    cells = table.cells(header)[:3]
    if len(cells) == 3 and all(
        cell[:1].lower() == "s" and cell[1:] and is_number(cell[1:]) for cell in cells
    ):
        scale = [table.number(header, cell[1:]) for cell in cells]
        if not (np.abs(scale) < 1e9).all():
            raise table.error(header, "has no valid scale factors")
        return scale
    return [1, 1, 1]


def _references_beside(path: Path) -> Path | None:
    files = [file for file in path.parent.iterdir() if file.suffix.lower() == ".ref" and file.name[0] != "."]
    files = [file for file in files if file.stem == path.stem] or files
    return files[0] if len(files) == 1 else None


def _read_references(path: Path, beads: int) -> dict[int, str]:
    table = read_table(path).without_empty_rows()
    references: dict[int, str] = {}
    for row, cells in enumerate(table.rows()):
        match = _REFERENCE.fullmatch(" ".join(cells)[:200])
        if not match and not references:
            continue  # a title
        if not match or not 1 <= int(match[1]) <= beads or int(match[1]) - 1 in references:
            raise table.error(row, f"needs a new bead number from 1 to {beads}, then a name")
        references[int(match[1]) - 1] = match[2] or ""
    if not references:
        raise InputError(f"{path}: names no reference beads")
    return references
