"""What a workspace, and each part of the window, may ask of the window round it."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Protocol

from PyQt6.QtWidgets import QMainWindow, QStatusBar

from foveate.gui.jobs import Jobs
from foveate.gui.shell.banner import Banner
from foveate.gui.widgets import controls
from foveate.study.history import Edit
from foveate.study.study import Study

MESSAGE_MS = 8000


class Cases(Protocol):
    """Scans or studies that are reviewed one after another."""

    def open(
        self,
        cases: Mapping[str, Path],
        open_scan: Callable[[Path], object] = ...,
        notes: Mapping[str, str] | None = ...,
    ) -> None: ...

    def can_step(self, by: int) -> bool: ...

    def step(self, by: int) -> None: ...

    def show_table(self) -> None: ...


class Shell(QMainWindow):
    """The open study, its jobs and the messages about it."""

    cases: Cases

    def __init__(self) -> None:
        super().__init__()
        self.study = Study()
        self.jobs = Jobs(self)
        self.banner, self.status_bar = Banner(), QStatusBar()

    def do(self, edit: Edit) -> None:
        """Change the study. Every workspace then gets `show_edit`."""
        self.study.history.do(edit)

    def say(self, text: str, stays: bool = False) -> None:
        """A message in the status bar, which passes unless it `stays` until the next one."""
        self.status_bar.setToolTip(controls.tooltip(text))  # It may not all fit.
        self.status_bar.showMessage(text, 0 if stays else MESSAGE_MS)

    def complain(self, text: str) -> None:
        """A message across the top, which stays until it is dismissed or other files are opened."""
        self.banner.set_text(text)

    def open_files(self, paths: Sequence[Path]) -> None:
        """Open whatever these are, as from the menu, a drop or the command line."""
        raise NotImplementedError

    def start_study(self, study: Study, discard: bool = False) -> bool:
        """Put `study` in the place of the open one. False if the user would rather keep that."""
        raise NotImplementedError

    def refresh_actions(self) -> None:
        """Ask each action whether it is enabled and checked. Edits, jobs and actions do so already."""
        raise NotImplementedError
