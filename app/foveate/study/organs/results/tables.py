"""A study's organs as the rows of volumes.csv, and of the table of cross-sections."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foveate.formats.table import write_table
from foveate.study.organs.entry import Entry

if TYPE_CHECKING:
    from foveate.study.organs.results.measuring import Measured

Row = dict[str, Any]

VOLUMES_FILE = "volumes.csv"
SECTION_COLUMNS = ("organ", "distance_mm", "area_mm2", "x_mm", "y_mm", "z_mm")
_FIRST_COLUMNS = ("scan", "organ", "volume_ml", "state", "doubt")


def volume_row(entry: Entry, measured: Measured | None) -> Row:
    words = {
        "organ": entry.name,
        "state": entry.state if entry.is_absent or entry.state != "absent" else "",
        "doubt": entry.doubt and f"implausible: {entry.doubt}",
        "expected_quality": None if entry.expected_dice is None else round(entry.expected_dice, 3),
        "district": entry.region,
        "value": entry.value,
        "within": entry.within,
    }
    if measured is None:
        return words
    measures, comparison = measured.measures, measured.comparison
    numbers = {
        "volume_ml": measures.volume_ml,
        **{f"centroid_{axis}_mm": at for axis, at in zip("xyz", measures.centroid, strict=True)},
        **{f"extent_{axis}_mm": size for axis, size in zip("xyz", measures.extent, strict=True)},
        "mean_intensity": measures.mean_intensity,
        "intensity_sd": measures.intensity_sd,
    }
    if comparison:
        numbers |= {
            "dice": comparison.dice,
            "mean_distance_mm": comparison.mean_surface_distance_mm,
            "distance_95_mm": comparison.hausdorff_95_mm,
            "largest_distance_mm": comparison.hausdorff_mm,
            **dict(zip(("ca", "tp", "tn"), comparison.rates, strict=True)),
        }
    if curve := measured.curve:
        words |= {"phase": curve.entries.index(entry) + 1, "cine_doubt": curve.remark}
        numbers |= curve.function
    return words | {name: rounded(number) for name, number in numbers.items()}


def reviewed_row(scan: str, entry: Entry, measured: Measured | None) -> Row:
    """The row of volumes.csv, with who made the outline and what its reviewer said."""
    review = {"outline": entry.origin, "review": str(entry.review), "comment": entry.comment}
    signature = {"reviewer": entry.reviewer, "reviewed_at": entry.reviewed_at}
    return {"scan": scan} | volume_row(entry, measured) | review | signature


def section_rows(measured: Mapping[Entry, Measured]) -> list[list[Any]]:
    axes = {entry.name: own.measures.axis for entry, own in measured.items()}
    return [
        [name, *map(rounded, section)]
        for name, axis in axes.items()
        for section in zip(axis.distances, axis.areas, *axis.points.T, strict=True)
    ]


def write_rows(
    path: Path, rows: Sequence[Row], inputs: Iterable[Path] = (), first: Sequence[str] = _FIRST_COLUMNS
) -> None:
    """With every column that any row has, in the order of the fullest row."""
    columns = list(
        dict.fromkeys([*first, *max(rows, key=len, default={}), *(column for row in rows for column in row)])
    )
    cells = ([row.get(column) for column in columns] for row in rows)
    legible = ([as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in cells)
    write_table(path, columns, legible, inputs, missing="")


def as_text(name: str) -> str:
    """A file's name may hold bytes that are not UTF-8. They are spelt out."""
    return name.encode(errors="backslashreplace").decode()


def rounded(number: float) -> float:
    return float(f"{number:.6g}")
