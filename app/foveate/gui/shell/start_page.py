"""The first page: the two jobs with their demos, work to recover, and recent studies."""

from datetime import datetime
from functools import partial
from pathlib import Path

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QIcon
from PyQt6.QtWidgets import QFrame, QLabel, QScrollArea, QTreeWidget, QTreeWidgetItem, QWidget

from foveate.gui import settings, theme
from foveate.gui.shell import recovery
from foveate.gui.shell.help_pages import NOTICE
from foveate.gui.shell.pages import PagedShell
from foveate.gui.shell.window_actions import PAGES, choose_folder, choose_study
from foveate.gui.widgets import controls, dialogs
from foveate.gui.widgets.hint import Hinted
from foveate.study.saving import saved_name

WIDTH = 920


class StartPage(QScrollArea):
    def __init__(self, window: PagedShell) -> None:
        super().__init__()
        self._window = window
        self.recent = QTreeWidget()
        self.recent.setColumnCount(2)
        self.recent.setHeaderHidden(True)
        self.recent.setRootIsDecorated(False)
        self.recent.setStyleSheet("QTreeWidget::item { padding: 3px; }")
        self.recent.setCursor(Qt.CursorShape.PointingHandCursor)
        self.recent.itemClicked.connect(self._open_recent)
        self.recent.itemActivated.connect(self._open_recent)
        self._hinted = Hinted(self.recent, "")
        self._hinted.setFixedHeight(170)
        self._recoveries = controls.column()
        self._clear = controls.button("Clear list", self._forget, "broom", "Forget these. The studies stay.")
        recent_title = controls.row(
            controls.label("Recent studies", "heading"),
            None,
            self._clear,
            controls.button("Open a study…", partial(choose_study, window), "folder-open-outline"),
        )
        page = controls.column(
            _title(),
            self._recoveries,
            controls.row(self._markers_card(), self._organs_card(), spacing=16),
            controls.column(recent_title, self._hinted),
            controls.label(f"You can also drop files anywhere on this window. {NOTICE}", "muted", wrap=True),
            spacing=14,
        )
        page.setFixedWidth(WIDTH)
        self.setWidgetResizable(True)
        self.setWidget(controls.column(None, controls.row(None, page, None), None, margin=12))

    def refresh(self) -> None:
        self.recent.clear()
        for path in settings.recent_studies():
            item = QTreeWidgetItem(self.recent, [saved_name(path), str(path.parent)])
            item.setIcon(0, theme.icon("file-document-outline", theme.MUTED))
            item.setData(0, Qt.ItemDataRole.UserRole, path)
        self._clear.setVisible(bool(self.recent.topLevelItemCount()))
        self.recent.setColumnWidth(0, WIDTH // 3)
        self._hinted.set_hint(
            "" if self.recent.topLevelItemCount() else "Studies that you save will be listed here."
        )
        for old in self._recoveries.findChildren(QFrame, "banner"):
            old.hide()
            old.deleteLater()
        abandoned, layout = recovery.abandoned(), self._recoveries.layout()
        assert layout is not None
        for path in abandoned:
            layout.addWidget(self._recovery_row(path))
        self._recoveries.setVisible(bool(abandoned))

    def _markers_card(self) -> QFrame:
        return self._card(
            "markers",
            "Track markers",
            "Follow radiopaque markers through biplane X-ray video with no clicks, "
            "and measure how a heart deforms or how bones move.",
            controls.button("Open videos…", partial(self._choose, "markers"), "video-outline", primary=True),
            controls.button("Demo: a heart", partial(self._demo, "markers"), "play"),
            controls.button("Demo: a knee", partial(self._demo, "bones"), "play"),
        )

    def _organs_card(self) -> QFrame:
        return self._card(
            "organs",
            "Outline organs",
            "Segment a CT or MR scan and review the result, or complete any other organ from three outlines.",
            controls.button("Open a scan…", partial(self._choose, "organs"), "file-outline", primary=True),
            controls.button(
                "Folder…",
                partial(choose_folder, self._window),
                "folder-outline",
                tip="DICOM, or many scans to review",
            ),
            controls.button("Demo: a head", partial(self._demo, "organs"), "play"),
        )

    def _card(self, name: str, title: str, text: str, *buttons: QWidget) -> QFrame:
        card = QFrame()
        card.setObjectName("card")
        heading = controls.row(
            _picture(theme.icon(PAGES[name], theme.ACCENT), 36), _large(title, 1.4), None, spacing=10
        )
        explanation = controls.label(text, "muted", wrap=True)
        controls.fill(card, heading, explanation, None, controls.row(*buttons, None), margin=16, spacing=10)
        card.setFixedWidth((WIDTH - 16) // 2)
        return card

    def _recovery_row(self, path: Path) -> QFrame:
        when = datetime.fromtimestamp(path.stat().st_mtime).strftime("%d %B at %H:%M")
        text = controls.Line(f"Unsaved work on {path.stem} was left on {when}.", theme.TEXT)
        recover = controls.button("Recover", partial(self._window.document.recover, path), primary=True)
        frame = QFrame()
        frame.setObjectName("banner")
        controls.fill(
            frame,
            controls.row(text, recover, controls.button("Discard…", partial(self._discard, path))),
            margin=8,
        )
        return frame

    def _discard(self, path: Path) -> None:
        if dialogs.ask(self, f"Discard the unsaved work on {path.stem} for good?", "Discard"):
            if autosave := recovery.Autosave.take(path):
                autosave.discard()
            self.refresh()

    def _choose(self, name: str) -> None:
        self._window.workspace(name).choose_files()

    def _demo(self, name: str) -> None:
        from foveate.gui.demo import Demo

        Demo(self._window, [name]).start()

    def _forget(self) -> None:
        settings.forget_studies()
        self.refresh()

    def _open_recent(self, item: QTreeWidgetItem) -> None:
        if not self._window.jobs.busy:  # A double click is a click and an activation.
            self._window.open_files([item.data(0, Qt.ItemDataRole.UserRole)])


def _title() -> QWidget:
    motto = controls.label("Measures anatomy in X-ray images with small neural networks", "muted")
    words = controls.column(None, _large("Foveate", 2.2), motto, None, spacing=0)
    return controls.row(_picture(theme.application_icon(), 68), words, None, spacing=14)


def _large(text: str, factor: float) -> QLabel:
    made = controls.label(text, "heading")
    made.setStyleSheet(f"font-size: {made.font().pointSizeF() * factor:.0f}pt;")
    return made


def _picture(icon: QIcon, size: int) -> QLabel:
    made = QLabel()
    made.setPixmap(icon.pixmap(size))
    return made
