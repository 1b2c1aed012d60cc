"""Reads a cohort's summary.csv, to review its cases."""

from pathlib import Path

from foveate.errors import InputError
from foveate.formats.table import read_records
from foveate.study.batch.manifest import SUMMARY_FILE


def summary_at(path: Path) -> Path | None:
    """`path` if it is a batch's summary, or the one in it."""
    summary = path / SUMMARY_FILE if path.is_dir() else path
    return summary if summary.name == SUMMARY_FILE and summary.is_file() else None


def studies_in_order(summary: Path) -> dict[str, Path | None]:
    """Every case's study by name; None for a case that failed."""
    records = read_records(summary, required=["name", "doubt", "study"])
    return {
        cells["name"]: summary.parent / cells["study"] if cells["study"] else None for _, cells in records
    }


def studies_by_doubt(path: Path) -> dict[str, Path]:
    """Each finished case's study by name, most doubtful first. `path` is the summary or its folder."""
    path = path / SUMMARY_FILE if path.is_dir() else path
    found = []
    for line, cells in read_records(path, required=["name", "doubt", "study"]):
        try:
            if cells["study"]:
                found.append(
                    (float(cells["doubt"].replace(",", ".")), cells["name"], path.parent / cells["study"])
                )
        except ValueError as error:
            raise InputError(f"{path}, line {line}: its doubt is not a number") from error
    if not found:
        raise InputError(f"{path}: lists no finished case")
    return {name: study for _, name, study in sorted(found, key=lambda case: -case[0])}
