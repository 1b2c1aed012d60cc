"""Tables in and out, as programs write them and as spreadsheets save them again."""

from __future__ import annotations

import csv
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats import limits
from foveate.formats.input import check_file
from foveate.formats.kinds import is_not, kind_of
from foveate.formats.output import replacing

_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
_QUOTED = re.compile(r'"[^"]*"')
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE | re.ASCII)
_MISSING = {"", "nan", "-nan", "na", "n/a", "#n/a"}
_SAMPLED_LINES = 40


@dataclass(frozen=True)
class Table:
    """The lines of a file that are not blank. They are split into cells only on demand."""

    path: Path
    delimiter: str
    records: list[str]
    lines: list[int]  # where each record starts in the file, from 1

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, rows: slice) -> Table:
        return replace(self, records=self.records[rows], lines=self.lines[rows])

    def cells(self, row: int) -> list[str]:
        """One row as trimmed text, without the empty cells that pad its end."""
        cells = [_as_typed(cell.strip()) for cell in self._split(row)]
        while cells and not cells[-1]:
            cells.pop()
        return cells

    def rows(self) -> Iterator[list[str]]:
        return map(self.cells, range(len(self)))

    def is_empty(self, row: int) -> bool:
        return not self.records[row].strip(f'{self.delimiter}" \t')

    def without_empty_rows(self) -> Table:
        return self.take([row for row in range(len(self)) if not self.is_empty(row)])

    def take(self, rows: list[int]) -> Table:
        return replace(self, records=[self.records[k] for k in rows], lines=[self.lines[k] for k in rows])

    def error(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}: {cause}")

    def numbers(self, width: int, columns: Sequence[int] | None = None) -> Array:
        """Rows of `width` cells as floats. What is missing is NaN, as is all outside `columns`, if given."""
        limits.check(self.path, "values", len(self) * width, limits.TABLE_VALUES)
        used = list(range(width) if columns is None else columns)
        if self.records and self.delimiter == "," and len(used) == width:
            with suppress(ValueError):  # The usual file parses at once; the rest is read cell by cell.
                values = np.loadtxt(self.records, delimiter=",", comments=None, ndmin=2)
                if values.shape == (len(self), width) and not np.isinf(values).any():
                    return values
        values, marks, needed = np.full((len(self), width), np.nan), set[str](), max(used, default=0) + 1
        for row in (row for row in range(len(self)) if not self.is_empty(row)):
            cells = self._split(row)
            if len(cells) < needed or any(cell.strip() for cell in cells[width:]):
                raise self.error(row, f"has {len(cells)} values where {width} belong")
            cells = [cells[column].strip() for column in used]
            values[row, used] = [self.number(row, cell) for cell in cells]
            marks.update(mark for mark in ".," if mark in "".join(cells))
            if len(marks) > 1:
                raise self.error(row, "mixes decimal points and commas; save it without thousands separators")
        return values

    def number(self, row: int, cell: str) -> float:
        """The value of a cell of that row."""
        text = cell.replace("−", "-")
        if _NUMBER.fullmatch(text) and math.isfinite(value := float(text.replace(",", "."))):
            return value
        if text.lower() in _MISSING:
            return math.nan
        raise self.error(row, f"{cell[:40]!r} is not a number")

    def _split(self, row: int) -> list[str]:
        try:
            return next(csv.reader([self.records[row]], delimiter=self.delimiter, skipinitialspace=True))
        except csv.Error as error:
            raise self.error(row, str(error)) from error


def is_number(cell: str) -> bool:
    """Whether a cell holds a number or stands for a missing one."""
    return bool(_NUMBER.fullmatch(cell.replace("−", "-"))) or cell.lower() in _MISSING


def read_table(path: Path) -> Table:
    """A UTF-8 table, separated by commas, semicolons or tabs."""
    records, lines = list[str](), list[int]()
    is_open = False  # A quoted cell may hold a line break.
    for line, text in enumerate(_read_text(path).split("\n"), 1):
        if is_open:
            records[-1] += f"\n{text}"
        elif text.strip(" "):
            records.append(text)
            lines.append(line)
        is_open ^= text.count('"') % 2 == 1
        if is_open and line - lines[-1] > _SAMPLED_LINES:
            break
    if is_open:
        raise InputError(f"{path}, line {lines[-1]}: a quotation mark is never closed")
    table = Table(path, _delimiter(records), records, lines)
    if all(map(table.is_empty, range(len(table)))):
        raise InputError(f"{path}: is empty")
    return table


def read_records(path: Path, required: Sequence[str]) -> list[tuple[int, dict[str, str]]]:
    """The line number and the cells of each row under the header that has the `required` headings.

    The cells are keyed by heading, in lower case. Rows above the header are skipped.
    """
    table = read_table(path).without_empty_rows()
    rows = list(table.rows())
    top = next((row for row, cells in enumerate(rows) if set(required) <= set(map(str.lower, cells))), None)
    if top is None:
        raise InputError(f"{path}: has no header row with {', '.join(required)}")
    header = [cell.lower() for cell in rows[top]]
    if repeated := [name for name in header if name and header.count(name) > 1]:
        raise table.error(top, f"has the heading {repeated[0]!r} twice")
    records = []
    for row, cells in enumerate(rows[top + 1 :], top + 1):
        if len(cells) > len(header):
            raise table.error(row, f"has {len(cells)} cells under {len(header)} headings")
        records.append((table.lines[row], dict(zip(header, cells + [""] * len(header), strict=False))))
    return records


def write_table(
    path: Path,
    header: Sequence[str] | None,
    rows: Iterable[Sequence[Any]] | Array,
    inputs: Iterable[Path] = (),
    *,
    missing: str = "NaN",
    delimiter: str = ",",
) -> None:
    """Write the whole table or nothing. Text that a spreadsheet would run gets a leading apostrophe.

    None is an empty cell, NaN is `missing`, and other floats keep 12 significant digits.
    """
    with replacing(path, inputs) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        for row in rows if header is None else chain([header], rows):
            if isinstance(row, np.ndarray) and row.dtype == float:  # Many times faster than by cell.
                line = (delimiter.join(["%.12g"] * len(row)) % tuple(row.tolist())).replace("nan", missing)
            else:
                line = delimiter.join(_cell(cell, missing) for cell in row)
            file.write(f"{line}\n")


def _cell(value: Any, missing: str) -> str:
    if isinstance(value, float | np.floating):
        digits = 7 if isinstance(value, np.float32) else 12
        return missing if math.isnan(value) else f"{value:.{digits}g}"
    if not isinstance(value, str):
        return "" if value is None else str(value)
    text = f"'{value}" if _FORMULA.match(value) else str(value)
    # The csv module would leave a semicolon bare, and half the world's spreadsheets split there.
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _as_typed(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _read_text(path: Path) -> str:
    check_file(path)
    if kind_of(path):
        raise InputError(is_not(path, "a text table"))
    try:
        limits.check(path, "bytes", path.stat().st_size, limits.TABLE_BYTES)
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: is not UTF-8 text; save it as CSV UTF-8") from error


def _delimiter(records: list[str]) -> str:
    """A semicolon or a tab wins where it parts most lines, or where the others' commas are decimal."""
    sample = [_QUOTED.sub("", record) for record in records[:_SAMPLED_LINES]]
    for mark in ";\t":
        others = [line.strip() for line in sample if mark not in line]
        has_no_rival = all("," not in line or is_number(line) for line in others[1:])
        if 2 * len(others) < len(sample) or (has_no_rival and len(sample) - len(others) > 1):
            return mark
    return ","
