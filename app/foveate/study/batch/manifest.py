"""The manifest: a table with `name`, then `scan` or `cam1,cam2` with `calibration` or `animal`."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from foveate.errors import InputError
from foveate.formats.file_names import file_names
from foveate.formats.table import read_records

SUMMARY_FILE = "summary.csv"
_VIDEO_COLUMNS = ("cam1", "cam2", "calibration")
_ANIMAL_ENDINGS = ".foveate", ".xma"  # Other text in that column is the user's own label for the animal.


@dataclass(frozen=True)
class BatchCase:
    name: str
    folder: str  # the name, as every file system takes it
    scan: Path | None = None
    reference: Path | None = None
    videos: tuple[Path, ...] = ()
    calibration: tuple[Path, ...] = ()
    settings: dict[str, Any] = field(default_factory=dict)  # the row's own, which outrank the run's
    fault: str = ""  # what is wrong with the row; the other rows still run
    animal: Path | None = None  # a study whose calibration, unit, rate, names and bones it takes over

    @property
    def inputs(self) -> list[Path]:
        return list(filter(None, (self.scan, self.reference, *self.videos, *self.calibration, self.animal)))


def read_manifest(path: Path) -> list[BatchCase]:
    """Paths count from the manifest's folder. Columns that mean nothing here are left alone."""
    records = read_records(path, required=["name"])
    if not records:
        raise InputError(f"{path}: lists no cases")
    columns = records[0][1].keys()
    if "scan" not in columns and not ({"cam1", "cam2"} <= columns and {"calibration", "animal"} & columns):
        raise InputError(
            f"{path}: needs the column scan, or the columns cam1, cam2 and calibration or animal"
        )
    lines: dict[str, int] = {}
    for line, cells in records:
        if not cells["name"]:
            raise InputError(f"{path}, line {line}: has no name")
        if lines.setdefault(cells["name"], line) != line:
            raise InputError(f"{path}, line {line}: repeats the name of line {lines[cells['name']]}")
    cases = []
    for (line, cells), folder in zip(records, file_names(lines, reserved=[SUMMARY_FILE]), strict=True):
        try:
            cases.append(_case(cells, folder, path.absolute().parent))
        except ValueError as error:
            cases.append(BatchCase(cells["name"], folder, fault=f"{path}, line {line}: {error}"))
    return cases


def _case(cells: dict[str, str], folder: str, base: Path) -> BatchCase:
    def located(text: str) -> Path:
        return (base / Path(text).expanduser()).resolve()

    given = [cells.get(column, "") for column in _VIDEO_COLUMNS]
    if cells.get("scan") and not any(given):
        reference = located(cells["reference"]) if cells.get("reference") else None
        settings: dict[str, Any] = {"district": cells.get("district"), "volume": _whole(cells, "volume")}
        settings["spacing"] = _numbers(cells, "spacing", 3)[::-1]
        return BatchCase(cells["name"], folder, located(cells["scan"]), reference, settings=_stated(settings))
    animal = located(cells["animal"]) if cells.get("animal", "").lower().endswith(_ANIMAL_ENDINGS) else None
    if cells.get("scan") or not (all(given[:2]) and (given[2] or animal)):
        raise ValueError("needs either a scan, or all of cam1, cam2 and calibration, or a study under animal")
    videos = located(given[0]), located(given[1])
    calibration = tuple(located(part.strip()) for part in re.split(r"[|;]", given[2]) if part.strip())
    settings = {"markers": _whole(cells, "markers"), "diameter": sum(_numbers(cells, "diameter", 1))}
    return BatchCase(cells["name"], folder, None, None, videos, calibration, _stated(settings), animal=animal)


def _stated(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value}


def _numbers(cells: dict[str, str], column: str, count: int) -> tuple[float, ...]:
    parts = cells.get(column, "").replace(",", ".").split()
    try:
        numbers = tuple(map(float, parts))
    except ValueError:
        numbers = (math.nan,)
    if numbers and (len(numbers) != count or not all(0 < number < 1e6 for number in numbers)):
        raise ValueError(f"{column} should be {'a number' if count == 1 else f'{count} numbers'} above 0")
    return numbers


def _whole(cells: dict[str, str], column: str) -> int:
    number = sum(_numbers(cells, column, 1))
    if number % 1:
        raise ValueError(f"{column} should be a whole number")
    return int(number)
