"""An output folder's volumes.csv, to which many runs add, also at the same time."""

from __future__ import annotations

import json
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from foveate.errors import InputError
from foveate.formats.file_names import file_name, file_names
from foveate.formats.table import read_records
from foveate.study.organs.results.tables import VOLUMES_FILE, Row, write_rows

REFUSED = "refused"
LOCK_FILE, NAMES_FILE = ".foveate-lock", ".foveate-names"
WRITING_SHARE = 0.05  # of the run's time; a long table is therefore not written after every scan
_TEXT_COLUMNS = {"scan", "organ", "state", "doubt", "district", "within", "file"}
_NOT_KEPT_AS_TEXT = re.compile(r"-\d+(\.\d+)?(e[+-]?\d+)?|-?\d+,\d+(e[+-]?\d+)?", re.IGNORECASE)


class VolumesTable:
    """Scans are told apart by their `source`, the path from the folder. Any thread may call it."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._path = folder, folder / VOLUMES_FILE
        self._waiting: dict[str, tuple[str, list[Row]]] = {}  # the wanted name and the rows, by source
        self._next_write = 0.0
        earlier = self._read()
        self._listed = {row["file"]: file_name(row["scan"]) for row in earlier if row["file"]}
        self.earlier_organs: dict[str, list[str]] = defaultdict(list)  # by name
        for row in earlier:
            if row["state"] != REFUSED:
                self.earlier_organs[row["scan"]].append(row["organ"])

    def names(self) -> dict[str, str]:
        """The name that each source has been given in this folder."""
        names = dict(self._listed)
        with suppress(OSError, ValueError):
            names |= map(json.loads, (self._folder / NAMES_FILE).read_bytes().splitlines())
        return names

    @contextmanager
    def writing(self, source: str, wanted: str) -> Iterator[str]:
        """Yields the scan's name, which is `wanted` unless another run has taken that. Others wait."""
        with self._locked():
            yield self._claim(source, wanted)

    def add(self, source: str, name: str, rows: list[Row]) -> None:
        """They replace the scan's earlier rows."""
        self._waiting[source] = name, rows
        if time.monotonic() >= self._next_write:
            self.write()

    def write(self) -> None:
        """A run that has only been refused leaves nothing behind."""
        has_results = any(rows[0]["state"] != REFUSED for _, rows in list(self._waiting.values()))
        if not (has_results or (self._waiting and self._path.exists())):
            return
        with self._locked():
            start, waiting = time.monotonic(), dict(self._waiting)
            new = [
                row | {"scan": name, "file": source}
                for source, (wanted, rows) in waiting.items()
                for name in [self._claim(source, wanted)]
                for row in rows
            ]
            redone = {row["scan"] for row in new}
            write_rows(self._path, [row for row in self._read() if row["scan"] not in redone] + new)
            for source in waiting:
                del self._waiting[source]
            self._next_write = start + (time.monotonic() - start) / WRITING_SHARE

    def _claim(self, source: str, wanted: str) -> str:
        names = self.names()
        if source not in names:
            (names[source],) = file_names([wanted], reserved=names.values())
            with (self._folder / NAMES_FILE).open("a", encoding="ascii") as file:
                file.write(json.dumps([source, names[source]]) + "\n")
        return names[source]

    def _read(self) -> list[Row]:
        """A table that is not one of ours has no rows to carry over, and writing keeps it."""
        try:
            records = read_records(self._path, ["scan", "organ", "state", "file"])
        except InputError:
            return []
        return [{column: _value(column, cell) for column, cell in row.items()} for _, row in records]

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self._folder / LOCK_FILE):
                yield
        except OSError as error:
            raise InputError(f"{self._folder}: cannot be written ({error.strerror or error})") from error


def _value(column: str, cell: str) -> str | float:
    """As text, a negative number would be guarded as a formula, and a decimal comma would stay."""
    is_number = column not in _TEXT_COLUMNS and _NOT_KEPT_AS_TEXT.fullmatch(cell)
    return float(cell.replace(",", ".")) if is_number else cell
