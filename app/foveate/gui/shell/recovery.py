"""Autosaved copies of unsaved work, which outlive a crash."""

from __future__ import annotations

import shutil
import uuid
from dataclasses import dataclass
from pathlib import Path

from PyQt6.QtCore import QDir, QLockFile

from foveate.gui import settings
from foveate.study.study import ENDING


@dataclass(eq=False)
class Autosave:
    """One study's autosaved copy. Its window holds the lock, which the system frees in a crash."""

    path: Path
    _lock: QLockFile

    @classmethod
    def take(cls, path: Path) -> Autosave | None:
        """None if a running window has it."""
        lock = QLockFile(f"{path.parent}.lock")
        lock.setStaleLockTime(0)  # Age says nothing: a window may stay open for weeks.
        return cls(path, lock) if lock.tryLock(0) else None

    @classmethod
    def new(cls, name: str) -> Autosave | None:
        """None if the user's folder cannot be written."""
        path = _folder() / uuid.uuid4().hex / f"{name.lstrip('.')}{ENDING}"
        return cls.take(path) if QDir().mkpath(str(_folder())) else None

    def release(self) -> None:
        self._lock.unlock()

    def discard(self) -> None:
        shutil.rmtree(self.path.parent, ignore_errors=True)
        self.release()


def abandoned() -> list[Path]:
    """The autosaves of windows that did not close properly, the latest first."""
    found = []
    for path in _folder().glob(f"*/[!.]*{ENDING}"):
        if autosave := Autosave.take(path):
            found.append(path)
            autosave.release()
    return sorted(found, key=lambda path: path.stat().st_mtime, reverse=True)


def _folder() -> Path:
    return settings.home() / "autosaves"
