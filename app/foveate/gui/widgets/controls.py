"""Small widgets that every panel uses. They show the user's text as text, never as markup."""

import html
from collections.abc import Callable

from PyQt6.QtCore import QSize, Qt
from PyQt6.QtGui import QColor, QPainter, QPaintEvent
from PyQt6.QtWidgets import (
    QHBoxLayout,
    QHeaderView,
    QLabel,
    QPushButton,
    QSizePolicy,
    QToolButton,
    QTreeWidget,
    QVBoxLayout,
    QWidget,
)

from foveate.gui import theme


def tooltip(text: str) -> str:
    """`text` for setToolTip, which has no plain mode."""
    return f"<qt>{html.escape(text)}</qt>".replace("\n", "<br>") if text else ""


def label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    """`role` is "muted", "heading" or "warning"."""
    made = QLabel(text)
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setProperty("role", role)
    made.setWordWrap(wrap)
    return made


def button(
    title: str, run: Callable[[], object], icon: str = "", tip: str = "", primary: bool = False
) -> QPushButton:
    made = QPushButton(title.replace("&", "&&"))
    if icon:
        made.setIcon(theme.icon(icon))
    made.setToolTip(tooltip(tip))
    made.setProperty("role", "primary" if primary else "")
    made.clicked.connect(lambda: run())
    return made


def icon_button(icon: str, tip: str, run: Callable[[], object]) -> QToolButton:
    made = QToolButton()
    made.setIcon(theme.icon(icon, theme.MUTED))
    made.setToolTip(tooltip(tip))
    made.setAccessibleName(tip)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.clicked.connect(lambda: run())
    return made


def table(*headings: str, rows: int = 0) -> QTreeWidget:
    """A flat list whose first column takes the spare width. With `rows`, it is just that high."""
    made, header = QTreeWidget(), QHeaderView(Qt.Orientation.Horizontal)
    made.setHeader(header)
    made.setHeaderLabels(headings)
    made.setHeaderHidden(not any(headings))
    made.setRootIsDecorated(False)
    header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
    header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
    header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
    if rows:
        made.setFixedHeight(
            rows * (made.fontMetrics().height() + 4) + header.sizeHint().height() * any(headings)
        )
    return made


def row(*widgets: QWidget | None, margin: int = 0, spacing: int = 6) -> QWidget:
    """The widgets side by side. None takes up the spare room."""
    return _box(QHBoxLayout, widgets, margin, spacing)


def column(*widgets: QWidget | None, margin: int = 0, spacing: int = 6) -> QWidget:
    """The widgets one above another. None takes up the spare room."""
    return _box(QVBoxLayout, widgets, margin, spacing)


def fill(parent: QWidget, *widgets: QWidget | None, margin: int = 0, spacing: int = 6) -> None:
    """Lay the widgets out in `parent`, one above another."""
    _box(QVBoxLayout, widgets, margin, spacing, parent)


def give_spare_room(widget: QWidget) -> None:
    """It takes all the height that its column has left, and asks for no more than its minimum."""
    policy = QSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
    policy.setVerticalStretch(255)
    widget.setSizePolicy(policy)


def _box(
    kind: type[QHBoxLayout | QVBoxLayout],
    widgets: tuple[QWidget | None, ...],
    margin: int,
    spacing: int,
    parent: QWidget | None = None,
) -> QWidget:
    box = QWidget() if parent is None else parent
    layout = kind(box)
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for widget in widgets:
        if widget is None:
            layout.addStretch(1)
        else:
            layout.addWidget(widget)
    return box


class Line(QWidget):
    """One line of text that is cut short where it does not fit.

    Unlike a QLabel it never asks for a new layout, so it can change on every frame.
    """

    def __init__(self, text: str = "", colour: str = theme.MUTED) -> None:
        super().__init__()
        self._text, self._colour = text, colour
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)

    def text(self) -> str:
        return self._text

    def setText(self, text: str) -> None:
        self._text = text
        self.update()

    def sizeHint(self) -> QSize:
        return QSize(40, self.fontMetrics().height() + 2)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        shown = self.fontMetrics().elidedText(self._text, Qt.TextElideMode.ElideRight, self.width())
        with QPainter(self) as painter:
            painter.setPen(QColor(self._colour))
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignVCenter, shown)
