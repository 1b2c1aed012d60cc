"""A case's folder: whether it is up to date, and how new results replace old ones without losing edits."""

from __future__ import annotations

import hashlib
import json
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from foveate.errors import InputError
from foveate.formats import own_results
from foveate.formats.input import check_file, reading

RECORD_FILE = "result.json"


def digest(path: Path) -> str:
    check_file(path)
    with reading(path, "the file"):
        return own_results.digest(path)


def fingerprint(settings: object, files: Iterable[Path]) -> str:
    """Of the contents and not the dates, which copying changes and some edits do not."""
    return hashlib.sha256(json.dumps([repr(settings), *map(digest, files)]).encode()).hexdigest()


def kept_summary(folder: Path, wanted: str) -> dict[str, Any] | None:
    """The case's row of the summary, if all its files are there and were made from the same things."""
    record = _record(folder)
    is_whole = all((folder / name).is_file() and (folder / name).stat().st_size for name in record["files"])
    return record["summary"] if record["fingerprint"] == wanted and is_whole else None


def last_summary(folder: Path) -> dict[str, Any]:
    """The case's row as it was last written, whether or not that is up to date."""
    return _record(folder)["summary"]


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """A hidden folder beside `folder`, so that a study's relative paths hold in both."""
    prefix = f".{hashlib.sha256(folder.name.encode()).hexdigest()[:16]}"
    stage = folder.with_name(f"{prefix}.{uuid.uuid4().hex[:8]}.partial")
    try:
        for abandoned in folder.parent.glob(f"{prefix}.*.partial"):  # by a worker that was killed
            shutil.rmtree(abandoned, ignore_errors=True)
        stage.mkdir(parents=True)
        yield stage
    except OSError as error:
        raise InputError(f"{folder}: cannot be written ({error.strerror or error})") from error
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def publish(
    stage: Path, folder: Path, made_from: str, summary: dict[str, Any], inputs: Iterable[Path]
) -> list[str]:
    """Move the staged files into `folder`. Returns a note for each file that is kept under another name."""
    files, notes = sorted(path.name for path in stage.glob("[!.]*")), list[str]()
    record = {"fingerprint": made_from, "summary": summary, "files": files}
    (stage / RECORD_FILE).write_text(json.dumps(record, indent=1), encoding="utf-8")
    before = _record(folder)["files"]
    for path in inputs:
        if path.parent == folder.resolve() and path.name in (*files, *before, RECORD_FILE):
            raise InputError(f"{path}: is an input and would be overwritten; choose another folder")
    folder.mkdir(exist_ok=True)
    with own_results.own_results("batch", notes.append, folder):
        for name in (RECORD_FILE, *(name for name in before if name not in files)):
            own_results.discard(folder / name)
        for name in (*files, RECORD_FILE):  # The record comes last, as it says that all is there.
            own_results.put(stage / name, folder / name)
    return notes


def _record(folder: Path) -> dict[str, Any]:
    try:
        record = json.loads((folder / RECORD_FILE).read_bytes())
        return {
            "fingerprint": record["fingerprint"],
            "summary": dict(record["summary"]),
            "files": [Path(name).name for name in record["files"]],
        }
    except (OSError, ValueError, LookupError, TypeError):
        return {"fingerprint": "", "summary": {}, "files": []}
