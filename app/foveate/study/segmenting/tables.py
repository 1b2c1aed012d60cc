"""The rows of volumes.csv, and of each scan's table of cross-sections."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foveate.formats.table import write_table

if TYPE_CHECKING:
    from foveate.organs.compare import Comparison
    from foveate.organs.image.mask import Organ
    from foveate.organs.measures import Measures
    from foveate.organs.quality.finding import Finding

Row = dict[str, Any]

VOLUMES_FILE = "volumes.csv"
SECTION_COLUMNS = ("organ", "distance_mm", "area_mm2", "x_mm", "y_mm", "z_mm")
_FIRST_COLUMNS = ("scan", "organ", "volume_ml", "state", "doubt")


def volume_row(
    organ: Organ, measures: Measures, finding: Finding, comparison: Comparison | None = None
) -> Row:
    numbers = {
        "volume_ml": measures.volume_ml,
        **{f"centroid_{axis}_mm": at for axis, at in zip("xyz", measures.centroid, strict=True)},
        **{f"extent_{axis}_mm": size for axis, size in zip("xyz", measures.extent, strict=True)},
        "mean_intensity": measures.mean_intensity,
        "intensity_sd": measures.intensity_sd,
    }
    if comparison:
        numbers |= {name: value for name, value in vars(comparison).items() if name != "rates"}
        numbers |= comparison.rates._asdict()
    words = {"organ": organ.name, "value": organ.value, "state": finding.state}
    words["doubt"] = finding.doubt and f"implausible: {finding.doubt}"
    return words | {name: rounded(number) for name, number in numbers.items()}


def section_rows(organ: Organ, measures: Measures) -> list[list[Any]]:
    axis = measures.axis
    sections = zip(axis.distances, axis.areas, *axis.points.T, strict=True)
    return [[organ.name, *map(rounded, section)] for section in sections]


def write_rows(
    path: Path, rows: Sequence[Row], inputs: Iterable[Path] = (), first: Sequence[str] = _FIRST_COLUMNS
) -> None:
    """With every column that any row has."""
    columns = list(dict.fromkeys([*first, *(column for row in rows for column in row)]))
    write_table(path, columns, ([row.get(column) for column in columns] for row in rows), inputs, missing="")


def matching(organ: Organ, references: Sequence[Organ]) -> Organ | None:
    """The reference of the same name, however it is spelt; or else the nameless one of the same value."""
    named = (one for one in references if _letters(one.name) == _letters(organ.name))
    return next(named, None) or next((one for one in references if one.name == str(organ.value)), None)


def rounded(number: float) -> float:
    return float(f"{number:.6g}")


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold())) or name
