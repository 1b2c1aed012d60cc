"""The shortcut list, and the About box."""

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QDialog, QMessageBox, QTreeWidget, QTreeWidgetItem

from foveate import __version__
from foveate.gui.shell.pages import PagedShell
from foveate.gui.widgets import controls

NOTICE = "Foveate is research software, and not a medical device."
GESTURES = (
    ("Ctrl+wheel", "Zoom"),
    ("Middle drag", "Pan"),
    ("Right drag", "Window (sideways) and level (up and down)"),
    ("Drag in 3D", "Turn"),
    ("Right drag in 3D", "Pan"),
)


def show_shortcuts(window: PagedShell) -> None:
    sections = {"Mouse": [*(window.current.gestures if window.current else ()), *GESTURES]}
    for action in window.shown_actions:
        if action.keys:
            menu, *submenu = action.declared.menu.split("/")
            title = ": ".join([*submenu, action.declared.title.rstrip("…")])
            sections.setdefault(menu, []).append((action.keys, title))
    tree = QTreeWidget()
    tree.setColumnCount(2)
    tree.setHeaderHidden(True)
    tree.setAlternatingRowColors(True)
    for title, entries in sections.items():
        QTreeWidgetItem(tree, [title]).addChildren([QTreeWidgetItem(entry) for entry in entries])
    tree.expandAll()
    tree.resizeColumnToContents(0)
    dialog = QDialog(window)
    dialog.setWindowTitle("Keys and mouse")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    controls.fill(dialog, tree, controls.row(None, controls.button("Close", dialog.close)), margin=8)
    dialog.resize(640, min(640, window.height() - 40))
    dialog.show()


def show_about(window: PagedShell) -> None:
    purpose = "Tracks markers in biplane X-ray video, and outlines organs in CT and MR."
    lines = f"Foveate {__version__}", purpose, NOTICE, "Free software under the GNU GPL, version 3."
    QMessageBox.about(window, "About Foveate", "\n\n".join(lines))
