"""What the main window needs of a page that does one of the jobs."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum
from pathlib import Path
from pkgutil import resolve_name

from PyQt6.QtCore import QByteArray, QEvent, QSize, Qt, QTimer
from PyQt6.QtWidgets import QDockWidget, QMainWindow, QScrollArea, QTabWidget, QWidget

from foveate.gui import settings
from foveate.gui.shell.actions import Action
from foveate.gui.shell.interface import Shell
from foveate.gui.shell.registry import WORKSPACES
from foveate.gui.widgets import controls
from foveate.gui.widgets.fields import FieldGuard
from foveate.study.history import Edit

LARGEST_SHARE = 0.36  # of a small window, that one dock takes at first
SMALL_SCREEN_PX = 1366  # In a wider window the docks at the sides start wider too.
AREAS = {
    "left": Qt.DockWidgetArea.LeftDockWidgetArea,
    "right": Qt.DockWidgetArea.RightDockWidgetArea,
    "bottom": Qt.DockWidgetArea.BottomDockWidgetArea,
}


class Claim(IntEnum):
    """How surely some files belong to a workspace. Between equal claims the one in view wins."""

    NO = 0
    MAYBE = 1  # a folder, a TIFF or a DICOM file may be a video or a scan
    YES = 2


class Workspace(QMainWindow):
    """A subclass sets its central widget and adds its docks in `__init__`, and fills in the hooks.

    It changes the study only through `shell.do`, and runs long work through `shell.jobs`.
    """

    # What the mouse does in its views, as (gesture, effect), for the shortcut list.
    gestures: Sequence[tuple[str, str]] = ()

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell, Qt.WindowType.Widget)
        self.setWindowFlags(Qt.WindowType.Widget)
        self.shell = shell
        self.docks: dict[str, QDockWidget] = {}
        self._sizes: dict[QDockWidget, int] = {}
        self._put_away: list[QWidget] = []
        self._default_layout = QByteArray()
        self._fields = FieldGuard(self)
        self._tidying = QTimer(self)
        self._tidying.setSingleShot(True)
        self._tidying.timeout.connect(self._tidy_titles)
        self._tidying.timeout.connect(self.guard_fields)
        self.setDockOptions(self.dockOptions() | QMainWindow.DockOption.GroupedDragging)
        self.setTabPosition(Qt.DockWidgetArea.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        self.setCorner(Qt.Corner.BottomRightCorner, AREAS["right"])

    @classmethod
    def claim(cls, paths: Sequence[Path]) -> Claim:
        """Whether it can open these files, which exist and were given together. It must be quick."""
        return Claim.NO

    def open_files(self, paths: Sequence[Path]) -> None:
        """Read them in a job, then add them to the study or call `shell.start_study`."""

    def choose_files(self) -> None:
        """Ask for its main input, and open it. The start page's button calls this."""

    def run_job(self) -> None:
        """Do what its primary button does. The demo calls this."""

    def declare_actions(self) -> list[Action]:
        """Asked for once. They are in the menus, and their keys work, while it is in view."""
        return []

    def show_study(self) -> None:
        """Show `shell.study`, which is new and may lack this workspace's part."""

    def show_edit(self, edit: Edit) -> None:
        """Redraw after `edit`, to either part, was done, undone or redone."""

    def shut_down(self) -> None:
        """Stop timers and close files, as the window closes."""

    def add_dock(
        self,
        title: str,
        panel: QWidget,
        area: str = "right",
        behind: str = "",
        size: int = 0,
        scroll: bool = True,
    ) -> QDockWidget:
        """Dock a panel "left", "right" or "bottom", or as a tab `behind` the dock with that title.

        `size` is its width, or its height at the bottom. With `scroll`, a panel that does not fit
        scrolls, where otherwise it would push the window past the screen's edge.
        """
        dock = self.docks[title] = QDockWidget(title, self)
        dock.setObjectName(title)
        dock.setWidget(Scrolling(panel) if scroll else panel)
        self.addDockWidget(AREAS[area], dock)
        for signal in dock.dockLocationChanged, dock.topLevelChanged, dock.visibilityChanged:
            signal.connect(lambda _: self._tidying.start())
        if behind:
            self.tabifyDockWidget(self.docks[behind], dock)
            self.docks[behind].raise_()
        if size:
            self._sizes[dock] = size
        return dock

    def reveal(self, title: str) -> None:
        """Bring a dock to the front, even if it was closed."""
        self.docks[title].show()
        self.docks[title].raise_()

    def guard_fields(self) -> None:
        """Call after adding input fields to a panel that is already in view."""
        self._fields.guard(self)

    def restore_layout(self) -> None:
        """Acts the first time that it is in view, since Qt sizes docks only then."""
        if not self._default_layout.isEmpty():
            return
        for dock, size in self._sizes.items():
            is_low = self.dockWidgetArea(dock) == AREAS["bottom"]
            size = size if is_low else round(size * max(1, self.width() / SMALL_SCREEN_PX))
            size = min(size, round(LARGEST_SHARE * (self.height() if is_low else self.width())))
            self.resizeDocks([dock], [size], Qt.Orientation.Vertical if is_low else Qt.Orientation.Horizontal)
        self._tidy_titles()
        if layout := self.layout():
            layout.activate()
        self._default_layout = self.saveState()
        self.restoreState(settings.store().value(self._layout_key, self._default_layout, QByteArray))

    def set_in_view(self, is_in_view: bool) -> None:
        """Floating docks are windows of their own, which would otherwise stay over another page."""
        if is_in_view:
            self._put_away, floating = [], self._put_away
        else:
            windows = {dock.window() for dock in self.docks.values()} - {self.shell}
            floating = self._put_away = [window for window in windows if window and window.isVisible()]
        for floater in floating:
            floater.setVisible(is_in_view)

    def remember_layout(self) -> None:
        self.set_in_view(True)
        if not self._default_layout.isEmpty():
            settings.store().setValue(self._layout_key, self.saveState())

    def reset_layout(self) -> None:
        self.restoreState(self._default_layout)

    def _tidy_titles(self) -> None:
        """A dock with a tab needs no title bar as well: the tab names it, and drags it."""
        for dock in self.docks.values():
            has_tab = any(not other.isHidden() for other in self.tabifiedDockWidgets(dock))
            if has_tab != (dock.titleBarWidget() is not None):
                dock.setTitleBarWidget(controls.row() if has_tab else None)

    @property
    def _layout_key(self) -> str:
        return f"docks/{type(self).__name__}"


def workspace_class(name: str) -> type[Workspace]:
    return resolve_name(WORKSPACES[name])


class Scrolling(QScrollArea):
    """Scrolls a panel up and down, and is never so narrow as to cut it off."""

    def __init__(self, panel: QWidget) -> None:
        super().__init__()
        self._panel = panel
        self.setWidgetResizable(True)
        self.setWidget(panel)

    def minimumSizeHint(self) -> QSize:
        bar = self.verticalScrollBar()
        width = self._panel.minimumSizeHint().width() + (bar.sizeHint().width() if bar else 0)
        return super().minimumSizeHint().expandedTo(QSize(width, 0))

    def event(self, event: QEvent | None) -> bool:
        if event and event.type() == QEvent.Type.LayoutRequest:
            self.updateGeometry()
        return super().event(event)
