"""What there is to say of a scan that has just been opened: what it lacks, and what lies beside it."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QComboBox, QSizePolicy, QWidget

from foveate.gui.loader import Loader
from foveate.gui.organs.session import Session
from foveate.gui.shell.banner import Banner
from foveate.gui.widgets import controls
from foveate.study.organs.part import OrgansPart

Import = Callable[[Sequence[Path]], object]
CHOICE_LETTERS = 18


class Notices(QWidget):
    def __init__(self, session: Session, as_organs: Import, as_references: Import) -> None:
        super().__init__()
        self._session, self._loader = session, Loader(self)
        self._found: list[Path] = []
        self.warning = Banner()
        self.choice = QComboBox()
        self.choice.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.choice.setMinimumContentsLength(CHOICE_LETTERS)
        self.choice.currentTextChanged.connect(lambda text: self.choice.setToolTip(controls.tooltip(text)))
        self.edit_button = controls.button(
            "Open as organs", partial(self._take, as_organs), tip="To correct, review, export or train on"
        )
        self.compare_button = controls.button(
            "Compare", partial(self._take, as_references), tip="As a reference, drawn dotted"
        )
        self.offer = controls.row(
            controls.label("Labels beside this scan:"),
            self.choice,
            self.edit_button,
            self.compare_button,
            None,
            controls.icon_button("close", "Dismiss", lambda: self._show_found([])),
            margin=4,
        )
        controls.fill(self, self.warning, self.offer, spacing=0)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.offer.hide()
        session.opened.connect(self._show_scan)
        session.changed.connect(lambda: self._show_found(self._found))

    def _show_scan(self) -> None:
        part = self._session.part
        self._loader.drop()
        self._show_found([])
        self.warning.set_text(part.notice if part else "")
        if part and not (part.references or any(entry.is_imported for entry in part.organs)):
            self._loader.request(partial(_labels_beside, part), self._show_found)

    def _show_found(self, found: list[Path]) -> None:
        taken = self._session.part.sources if self._session.part else ()
        if (found := [path for path in found if path not in taken]) != self._found:
            self._found = found
            self.choice.clear()
            self.choice.addItems([self._title(path) for path in found])
            self.offer.setVisible(bool(found))

    def _title(self, path: Path) -> str:
        """An archive gives every file the same name, in a folder that says what it is."""
        is_near = path.parent in (
            self._session.scan.files[0].parent,
            self._session.scan.files[0].parent.parent,
        )
        return path.name if is_near else f"{path.parent.name}/{path.name}"

    def _take(self, use: Import) -> None:
        if not self._session.shell.jobs.busy:
            use([self._found[self.choice.currentIndex()]])


def _labels_beside(part: OrgansPart) -> list[Path]:
    from foveate.formats.labels.beside import labels_beside

    return labels_beside(part.reference.path, part.scan)
