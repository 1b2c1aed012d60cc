"""Actions are declared once, as data. The menus, the toolbar and the shortcut list are built from them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from PyQt6.QtCore import QObject, Qt
from PyQt6.QtGui import QAction, QKeySequence
from PyQt6.QtWidgets import QMenu, QMenuBar, QToolBar, QToolButton

from foveate.gui import theme
from foveate.gui.widgets import controls

FIRST_MENUS, LAST_MENU = ("File", "Edit", "View"), "Help"


@dataclass(frozen=True)
class Action:
    title: str
    run: Callable[[], object]
    menu: str  # such as "Edit", or "File/Export" for a submenu
    shortcut: str | tuple[str, ...] = ()
    icon: str = ""  # a name for theme.icon
    tip: str = ""
    enabled: Callable[[], object] = lambda: True
    checked: Callable[[], object] | None = None  # makes it a switch, whose state `run` changes
    toolbar: bool = False
    titled: bool = False  # in the toolbar, with its title beside the icon
    primary: bool = False  # the button that runs the job: in the toolbar, coloured, with its title
    group: str = ""  # a line separates neighbours of different groups


class BoundAction(QAction):
    """An Action as Qt needs it."""

    def __init__(self, declared: Action, parent: QObject) -> None:
        super().__init__(declared.title.replace("&", "&&"), parent)
        self.declared = declared
        keys = (declared.shortcut,) if isinstance(declared.shortcut, str) else declared.shortcut
        self.setShortcuts([QKeySequence(key) for key in keys])
        self.setCheckable(declared.checked is not None)
        if declared.icon:
            self.setIcon(theme.icon(declared.icon))
            self.setIconVisibleInMenu(declared.checked is None)  # An icon would hide the tick.
        name = declared.title.rstrip("…") + (f" ({self.keys})" if self.keys else "")
        self.setToolTip(controls.tooltip(f"{name}\n{declared.tip}".strip()))
        self.triggered.connect(lambda: declared.run())

    @property
    def keys(self) -> str:
        return " or ".join(key.toString(QKeySequence.SequenceFormat.NativeText) for key in self.shortcuts())

    def refresh(self) -> None:
        self.setEnabled(bool(self.declared.enabled()))
        if self.declared.checked:
            self.setChecked(bool(self.declared.checked()))


def fill_menus(bar: QMenuBar, actions: Sequence[BoundAction]) -> dict[str, QMenu]:
    """Replace the bar's menus. Returns each menu and submenu by its path."""
    bar.clear()
    for old in bar.findChildren(QMenu, "declared", Qt.FindChildOption.FindDirectChildrenOnly):
        old.deleteLater()
    named = [action.declared.menu.partition("/")[0] for action in actions]
    menus: dict[str, QMenu] = {}
    for title in sorted(dict.fromkeys([*FIRST_MENUS, *named]), key=LAST_MENU.__eq__):
        menus[title] = QMenu(f"&{title}", bar)
        menus[title].setObjectName("declared")
        bar.addMenu(menus[title])
    groups: dict[str, str] = {}
    for action in actions:
        path, group = action.declared.menu, action.declared.group
        if path not in menus:
            above, _, title = path.partition("/")
            menus[path] = QMenu(title, menus[above])
            menus[above].addMenu(menus[path])
        if groups.setdefault(path, group) != group:
            menus[path].addSeparator()
        groups[path] = group
        menus[path].addAction(action)
    return menus


def fill_toolbar(bar: QToolBar, actions: Sequence[BoundAction]) -> None:
    bar.clear()
    shown = [
        action
        for action in actions
        if action.declared.toolbar or action.declared.titled or action.declared.primary
    ]
    for index, action in enumerate(shown):
        declared = action.declared
        if index and declared.group != shown[index - 1].declared.group:
            bar.addSeparator()
        bar.addAction(action)
        button = bar.widgetForAction(action)
        if isinstance(button, QToolButton) and (declared.primary or declared.titled):
            button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
            button.setProperty("role", "primary" if declared.primary else "")
            button.setStyleSheet("/* Setting any sheet makes Qt read the role. */")
