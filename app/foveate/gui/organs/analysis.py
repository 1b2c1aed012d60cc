"""Each organ's measures and surface, kept up to date off the GUI thread."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from PyQt6.QtCore import QObject, QTimer, pyqtSignal

from foveate.gui.loader import Loader
from foveate.organs.image.mask import Box
from foveate.organs.surface import Surface, surface
from foveate.study.organs.entry import Entry
from foveate.study.organs.part import OrgansPart
from foveate.study.organs.results.measuring import Measured, measure_organ

if TYPE_CHECKING:
    from foveate.gui.organs.session import Session

SETTLE_MS = 120  # A burst of strokes or undos is analysed once.


@dataclass(frozen=True, eq=False)
class Result(Measured):
    box: Box
    surface: Surface


def analyse(part: OrgansPart, entry: Entry) -> Result:
    measured = measure_organ(part, entry)
    return Result(measured.measures, measured.comparison, entry.mask.box, surface(entry.mask, part.scan.grid))


def _key(part: OrgansPart, entry: Entry) -> object:
    return entry.revision, part.reference_of(entry), part.scan


class Analysis(QObject):
    updated = pyqtSignal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session, self._loader = session, Loader(self)
        self._results: dict[Entry, tuple[object, Result]] = {}
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._start_next)
        session.opened.connect(self._loader.drop)
        session.changed.connect(self._start_soon)

    @property
    def is_current(self) -> bool:
        return self._stale() is None

    def latest(self, entry: Entry) -> Result | None:
        """It lags a moment behind an edit, so it is for the screen and not for an export."""
        return self._results[entry][1] if entry in self._results else None

    def _entries(self) -> dict[Entry, OrgansPart]:
        """Each organ with its phase. Those in view come first, and a cine's others are ready for playing."""
        shown = self._session.part
        return {entry: part for part in ([shown, *shown.phases] if shown else ()) for entry in part.organs}

    def _stale(self) -> tuple[OrgansPart, Entry] | None:
        known = {entry: key for entry, (key, _) in self._results.items()}
        pairs = ((part, entry) for entry, part in self._entries().items())
        return next((pair for pair in pairs if known.get(pair[1]) != _key(*pair)), None)

    def _start_soon(self) -> None:
        has_new = any(entry not in self._results for entry in self._session.organs)
        self._timer.start(0 if has_new else SETTLE_MS)

    def _start_next(self) -> None:
        self._results = {entry: self._results[entry] for entry in self._entries() if entry in self._results}
        if stale := self._stale():
            part, entry = stale
            copy = part.snapshot(entry)
            work = partial(analyse, copy, copy.organs[part.organs.index(entry)])
            self._loader.request(work, partial(self._keep, entry, _key(part, entry)))

    def _keep(self, entry: Entry, key: object, result: Result) -> None:
        self._results[entry] = key, result
        self.updated.emit()
        if not self._timer.isActive():
            self._start_next()
