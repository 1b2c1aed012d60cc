"""Drawing for print: a Qt that needs no display, and plain text."""

import sys
from functools import cache

from PyQt6.QtCore import QRectF, Qt
from PyQt6.QtGui import QColor, QFont, QPainter, QTextLayout, QTextOption
from PyQt6.QtWidgets import QApplication

INK, FAINT, RULE = "#1b1f24", "#5c6570", "#dde1e6"
# Lengths on paper are in dots, 144 to the inch.
DOTS_AN_INCH = 144
BODY, SMALL = 19, 16

LEFT = Qt.AlignmentFlag.AlignLeft
CENTRE = Qt.AlignmentFlag.AlignHCenter
RIGHT = Qt.AlignmentFlag.AlignRight


def start_qt() -> None:
    """Fonts need an application. A command has none, and may have no display."""
    if QApplication.instance() is None:
        _own_application()


@cache  # keeps it alive
def _own_application() -> QApplication:
    # Windows and macOS always have a display, and only their own platforms know their fonts.
    native = sys.platform in ("win32", "darwin")
    return QApplication(["foveate"] if native else ["foveate", "-platform", "offscreen"])


def font(size: int, bold: bool = False) -> QFont:
    chosen = QFont()
    chosen.setPixelSize(size)
    chosen.setBold(bold)
    chosen.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    return chosen


def write(
    painter: QPainter, box: QRectF, text: str, style: QFont, side: Qt.AlignmentFlag = LEFT, ink: str = INK
) -> None:
    """One line, at the middle of the box's height."""
    painter.setFont(style)
    painter.setPen(QColor(ink))
    painter.drawText(box, side | Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextDontClip, text)


def wrap(text: str, style: QFont, width: float) -> list[str]:
    """`text` as lines no wider than `width`."""
    option = QTextOption()
    option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
    lines = []
    for paragraph in text.splitlines() or [""]:
        layout, units = QTextLayout(paragraph, style), paragraph.encode("utf-16-le")  # as Qt counts
        layout.setTextOption(option)
        layout.beginLayout()
        while (line := layout.createLine()).isValid():
            line.setLineWidth(width)
            start = 2 * line.textStart()
            lines.append(units[start : start + 2 * line.textLength()].decode("utf-16-le").rstrip())
        layout.endLayout()
    return lines
