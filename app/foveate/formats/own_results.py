"""A command replaces only its own unchanged results, and keeps any other file under another name.

A hidden file in each folder lists the digest, the command and the name of everything that commands
wrote there. Lines are only added, each before its file appears, so runs may be killed or overlap.
"""

import hashlib
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

LEDGER_FILE = ".foveate-results"


@dataclass(frozen=True, eq=False)
class _Run:
    command: str
    folder: Path | None
    say: Callable[[str], object]


_runs: list[_Run] = []  # Those of the whole process, since a command writes from several threads.


@contextmanager
def own_results(command: str, say: Callable[[str], object], folder: Path | None = None) -> Iterator[None]:
    """Guards all that is written within `folder`, or anywhere. `say` is told of each file that is kept.

    Where several guard one file, the outermost decides.
    """
    _runs.append(run := _Run(command, folder and folder.resolve(), say))
    try:
        yield
    finally:
        _runs.remove(run)


def put(finished: Path, path: Path) -> None:
    """Move a finished file to `path`."""
    if run := _run_guarding(path):
        new = digest(finished)
        if path.is_file() and (old := digest(path)) != new and not _is_own(path, old, run):
            _keep(path, run)
        with path.with_name(LEDGER_FILE).open("ab") as ledger:
            ledger.write(_line(path, new, run))
    finished.replace(path)


def discard(path: Path, keeps_others: bool = False) -> None:
    """Clear away an earlier result that would pass for one of this run.

    With `keeps_others`, a file that is not the command's own stays under its name.
    """
    if path.is_file() and (run := _run_guarding(path)):
        if _is_own(path, digest(path), run):
            path.unlink()
        elif not keeps_others:
            _keep(path, run)


def current_files(folder: Path) -> list[Path]:
    """What a folder holds, without hidden files and those that were kept from earlier."""
    return sorted(path for path in folder.iterdir() if not re.match(r"\.|earlier\d+_", path.name))


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _run_guarding(path: Path) -> _Run | None:
    guards = (run for run in _runs[:] if not run.folder or path.parent.resolve().is_relative_to(run.folder))
    return next(guards, None)


def _is_own(path: Path, contents: str, run: _Run) -> bool:
    ledger = path.with_name(LEDGER_FILE)
    return ledger.exists() and _line(path, contents, run) in ledger.read_bytes()


def _keep(path: Path, run: _Run) -> None:
    names = (path.with_name(f"earlier{number}_{path.name}") for number in count(1))
    kept = path.rename(next(name for name in names if not os.path.lexists(name)))
    run.say(f"{path}: was not as `foveate {run.command}` had left it, and is kept as {kept.name}")


def _line(path: Path, contents: str, run: _Run) -> bytes:
    return os.fsencode(f"{contents} {run.command} {path.name}\n")
