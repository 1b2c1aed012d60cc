"""Steps through a folder of scans or a batch's results, keeping the work on each in its own study."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QComboBox, QWidget

from foveate.gui import settings, theme
from foveate.gui.shell.document import Document
from foveate.gui.shell.interface import Shell
from foveate.gui.widgets import controls, dialogs
from foveate.progress import Progress
from foveate.study.saving import study_for
from foveate.study.study import ENDING

if TYPE_CHECKING:
    from foveate.gui.shell.case_table import CaseTable


class CaseStepper(QWidget):
    """A strip above the page, shown while one of its cases is open."""

    def __init__(self, window: Shell, document: Document) -> None:
        super().__init__()
        self._window, self._document = window, document
        self._open_scan: Callable[[Path], object] = lambda path: None
        self.cases: dict[str, Path] = {}  # by unique name; each is a scan or a study
        self.studies: Path | None = None  # where the scans' studies are kept
        self._notes: Mapping[str, str] = {}
        self._key = ""
        self._opened_as: int | None = None  # the open study's case, before a save gives it another path
        self.table: CaseTable | None = None
        self.box, self.note = QComboBox(), controls.Line(colour=theme.WARNING)
        self.box.setFixedWidth(320)
        self.box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.box.setToolTip("Cases with a mark have a saved study")
        self.box.activated.connect(self.go_to)
        self.back = controls.button("Previous", lambda: self.step(-1), "chevron-left", "Save, and go back")
        self.forward = controls.button("Next", lambda: self.step(1), "chevron-right", "Save, and go on")
        self.all = controls.button(
            "All cases…", self.show_table, "table", "How far each case is reviewed, and an export of all"
        )
        controls.fill(self, controls.row(self.back, self.box, self.forward, self.all, self.note), margin=3)
        document.saved.connect(self._follow_save)
        self.hide()

    @property
    def index(self) -> int | None:
        """Of the open study; None if it is not one of the cases."""
        study = self._window.study
        own = study.path, *study.input_paths, _case_saved_as(study.path)
        return next((index for index, path in enumerate(self.cases.values()) if path in own), None)

    def open(
        self,
        cases: Mapping[str, Path],
        open_scan: Callable[[Path], object] = lambda path: None,
        notes: Mapping[str, str] | None = None,
    ) -> None:
        """`open_scan` is called for a case that has no study yet. `notes` say what is doubtful, by name."""
        self.cases = {name: path.resolve() for name, path in cases.items()}
        self._open_scan, self._notes, self._opened_as = open_scan, notes or {}, self.index
        self._key = _key("studies", next(iter(self.cases.values())).parent)
        kept = settings.store().value(self._key, "", str)
        self.studies = Path(kept) if kept and Path(kept).is_dir() else None
        self.box.clear()
        self.box.addItems(f"{number} of {len(cases)}:  {name}" for number, name in enumerate(cases, 1))
        for index in range(len(cases)):
            self._mark_if_saved(index)
        self._open(0)

    def can_step(self, by: int) -> bool:
        return not self.isHidden() and 0 <= self.box.currentIndex() + by < len(self.cases)

    def step(self, by: int) -> None:
        if self.can_step(by):
            self.go_to(self.box.currentIndex() + by)

    def go_to(self, index: int) -> None:
        if index != self.index and self._put_away():
            self._open(index)
        else:
            self.follow_study()

    def follow_study(self) -> None:
        """A scan's study goes with the others, also when the user saves it."""
        study, index = self._window.study, self.index
        self._opened_as = index
        if index is not None and (place := self._study_path(index)) and not place.exists():
            study.path = study.path or place
        self._show(index)

    def show_table(self) -> None:
        from foveate.gui.shell.case_table import CaseTable
        from foveate.study.cohort import CaseState, case_state

        def read(progress: Progress) -> dict[str, CaseState]:
            states = {name: case_state(studies[name]) for name in progress.each(list(studies))}
            return states | {name: CaseState("failed") for name in studies if name not in self.cases}

        def show(states: dict[str, CaseState]) -> None:
            self.table = self.table or CaseTable(self, self._open_from_table, self._export)
            self.table.show_states(states, self._notes, self.box.currentIndex())
            self.table.open()

        if self.cases and self._put_away():
            studies = self._all_studies()
            self._window.jobs.run("Reading the cases", read, show)

    def _open_from_table(self, name: str) -> None:
        if self.table and name in self.cases:
            self.table.close()
            self.go_to(list(self.cases).index(name))

    def _export(self) -> None:
        from foveate.study.cohort import export_reviewed

        def done(notes: list[str]) -> None:
            self._window.say(notes[0], stays=True)
            self._window.complain(" ".join(notes[1:]))

        if self.table and (folder := dialogs.open_folder(self.table, "A folder for the reviewed results")):
            self.table.close()
            work = partial(export_reviewed, self._all_studies(), folder)
            self._window.jobs.run("Exporting the cases", work, done, is_export=True)

    def _all_studies(self) -> dict[str, Path | None]:
        """With the cases that failed, which have only a note."""
        studies = {name: self._study_path(index) for index, name in enumerate(self.cases)}
        return studies | {name: None for name in self._notes if name not in studies}

    def _follow_save(self) -> None:
        """Wherever a case's study is saved, that is the one to come back to."""
        if (index := self._opened_as) is not None and (study := self._window.study.path):
            case, store = list(self.cases.values())[index], settings.store()
            store.setValue(_key("study_of", case), str(study))
            store.setValue(_key("case_of", study), str(case))
            self._mark_if_saved(index)

    def _open(self, index: int) -> None:
        self._show(index)  # Even if the case cannot be read, so that Next gets past it.
        self._window.complain("")
        study = self._study_path(index)
        if study and (study.exists() or study in self.cases.values()):
            self._document.open(study)
        else:
            self._open_scan(list(self.cases.values())[index])

    def _study_path(self, index: int) -> Path | None:
        name, path = list(self.cases.items())[index]
        if (saved := _stored("study_of", path)) and saved.exists() and _case_saved_as(saved) == path:
            return saved
        return path if path.suffix == ENDING else self.studies and study_for(path, name, self.studies)

    def _put_away(self) -> bool:
        """Save the open study. False if the user would rather stay."""
        study, index = self._window.study, self.index
        if study.history.is_clean or index is None:
            return True
        if not (study.path or self.studies or self._choose_folder()):
            return False
        study.path = study.path or self._study_path(index)
        self._document.save()
        self._document.wait()
        return study.history.is_clean

    def _choose_folder(self) -> bool:
        question = "Where should your work on these scans be kept?"
        detail = "Each scan gets a study in that folder, saved whenever you move on."
        is_willing = dialogs.ask(self, question, "Choose a folder…", detail=detail)
        if is_willing and (folder := dialogs.open_folder(self, "A folder for the studies")):
            self.studies = folder.resolve()
            settings.store().setValue(self._key, str(self.studies))
        return self.studies is not None

    def _mark_if_saved(self, index: int) -> None:
        if (path := self._study_path(index)) and path.exists():
            self.box.setItemIcon(index, theme.icon("content-save-outline", theme.MUTED))

    def _show(self, index: int | None) -> None:
        self.setVisible(index is not None)
        if index is not None:
            self.box.setCurrentIndex(index)
            self.note.setText(self._notes.get(list(self.cases)[index], ""))
            self.note.setToolTip(controls.tooltip(self.note.text()))
            self.back.setEnabled(self.can_step(-1))
            self.forward.setEnabled(self.can_step(1))
        self._window.refresh_actions()


def _key(kind: str, path: Path) -> str:
    return f"{kind}/{sha256(bytes(path)).hexdigest()[:16]}"


def _stored(kind: str, path: Path) -> Path | None:
    stored = settings.store().value(_key(kind, path), "", str)
    return Path(stored) if stored else None


def _case_saved_as(study: Path | None) -> Path | None:
    return study and _stored("case_of", study)
