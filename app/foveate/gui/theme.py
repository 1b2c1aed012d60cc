"""The dark theme: colours, icons, and a palette that colour-blind users can tell apart."""

from functools import cache
from importlib.resources import files
from string import Template

import qtawesome
from PyQt6.QtCore import QDir, Qt
from PyQt6.QtGui import QColor, QIcon, QPalette
from PyQt6.QtWidgets import QApplication

from foveate.palette import PALETTE, Colour

RESOURCES = files("foveate_resources")

CANVAS = "#101216"  # behind images and 3D
FIELD = "#191c21"  # lists, plots and inputs
PANEL = "#22262d"
RAISED = "#2d323b"
BORDER = "#414854"
TEXT = "#e6e9ee"
MUTED = "#a0a8b5"
DISABLED = "#69717e"
SELECTED = "#2b5273"
PRIMARY = "#1673b1"
ACCENT = "#56b4e9"
GOOD = "#2fc49a"
WARNING = "#f0b429"
BAD = "#f0703c"
FOVEA: Colour = 255, 214, 10


def colour(index: int) -> Colour:
    """The colour of the index-th marker, organ or curve. They repeat, so show a name beside it."""
    return PALETTE[index % len(PALETTE)]


@cache
def icon(name: str, tint: str = TEXT) -> QIcon:
    """A Material Design icon by its name, such as "content-save"."""
    return qtawesome.icon(f"mdi6.{name}", color=tint, color_disabled=DISABLED)


def swatch(shade: Colour) -> QIcon:
    return icon("circle", QColor(*shade).name())


def application_icon() -> QIcon:
    return QIcon(str(RESOURCES / "icon.svg"))


def apply(application: QApplication) -> None:
    role = QPalette.ColorRole
    palette = QPalette(QColor(RAISED), QColor(PANEL))
    texts = role.WindowText, role.Text, role.ButtonText, role.HighlightedText, role.ToolTipText
    shades = {role.Base: FIELD, role.AlternateBase: PANEL, role.PlaceholderText: DISABLED, role.Link: ACCENT}
    for part, shade in (shades | {role.Highlight: SELECTED, role.Accent: ACCENT}).items():
        palette.setColor(part, QColor(shade))
    for part in texts:
        palette.setColor(part, QColor(TEXT))
        palette.setColor(QPalette.ColorGroup.Disabled, part, QColor(DISABLED))
    QDir.addSearchPath("foveate", str(RESOURCES))
    application.setStyle("Fusion")
    if hints := application.styleHints():
        hints.setColorScheme(Qt.ColorScheme.Dark)
    application.setPalette(palette)
    application.setStyleSheet(
        Template((RESOURCES / "theme.qss").read_text("utf-8")).safe_substitute(globals())
    )
    application.setWindowIcon(application_icon())
