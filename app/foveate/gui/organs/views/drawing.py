"""What is drawn over a slice, on screen and in the report."""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np
from PyQt6 import sip
from PyQt6.QtCore import QLineF, QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QImage, QPainter, QPen, QTransform

from foveate.arrays import Array
from foveate.gui import pictures, theme
from foveate.gui.viewers.image_view import PLACES, draw_text
from foveate.organs.image.mask import bounding_box
from foveate.study.organs.entry import Colour, Entry


def colour_of(entry: Entry) -> Colour:
    return entry.shown_colour


def pen(colour: QColor | str, width: float = 1, style: Qt.PenStyle = Qt.PenStyle.SolidLine) -> QPen:
    """A pen whose width is in screen pixels at any zoom."""
    made = QPen(QColor(colour), width, style)
    made.setCosmetic(True)
    return made


class Outline:
    """A bitmap that is not empty, ready to draw at any zoom along the edges of its pixels."""

    def __init__(self, bitmap: Array, colour: Colour) -> None:
        rows, columns = bounding_box(bitmap[None])[1:]
        inside = np.ascontiguousarray(bitmap[rows, columns])
        self.colour = QColor(*colour)
        self._area = QRectF(columns.start - 0.5, rows.start - 0.5, *inside.shape[::-1])
        self._tint = pictures.to_picture(inside.view(np.uint8))
        self._tint.reinterpretAsFormat(QImage.Format.Format_Indexed8)
        self._tint.setColorTable([0, self.colour.rgb()])
        ends = np.r_[_edges(inside), _edges(inside.T)[:, [1, 0, 3, 2]]]
        self._lines: Any = sip.array(QLineF, len(ends))  # type: ignore[call-arg]
        corner = np.tile([self._area.left(), self._area.top()], 2)
        np.frombuffer(cast(bytearray, self._lines), float)[:] = (ends + corner).ravel()

    def draw(self, painter: QPainter, transform: QTransform, width: float, tint: float = 0) -> None:
        painter.save()
        painter.setTransform(transform, True)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.setPen(pen(self.colour, width))
        painter.drawLines(self._lines)
        if not tint and width < 2:  # A bare thin line is chequered, to show on bone and on air alike.
            painter.setPen(pen("black", width, Qt.PenStyle.DotLine))
            painter.drawLines(self._lines)
        if tint:
            painter.setOpacity(tint)
            painter.drawImage(self._area, self._tint)
        painter.restore()


def _edges(inside: Array) -> Array:
    """The level stretches of a bitmap's boundary, as rows of (x, y, x, y) from its top-left corner."""
    padded = np.pad(inside, 1)
    boundary = padded[1:] != padded[:-1]
    y, x = np.divmod(np.flatnonzero(boundary[:, 1:] != boundary[:, :-1]), inside.shape[1] + 1)
    return np.c_[x, y].reshape(-1, 4)


def draw_label(painter: QPainter, frame: QRectF, place: str, text: str, colour: str = theme.TEXT) -> None:
    """Text on a dark ground, which is legible even over bone."""
    box = painter.boundingRect(frame, PLACES[place], text)
    painter.fillRect(box.adjusted(-3, 0, 3, 0), QColor(0, 0, 0, 170))
    draw_text(painter, box, text, QColor(colour))


def draw_side_letters(painter: QPainter, frame: QRectF, letters: Mapping[str, str]) -> None:
    for place, text in letters.items():
        draw_label(painter, frame.adjusted(6, 3, -6, -3), place, text)


def draw_scale_bar(painter: QPainter, frame: QRectF, pixels_per_mm: float) -> None:
    """A round length, in the bottom right corner."""
    most = frame.width() / 4 / pixels_per_mm
    decade = 10 ** np.floor(np.log10(most))
    length = decade * max(step for step in (1, 2, 5) if step * decade <= most * 1.001)
    end = frame.bottomRight() - QPointF(10, 8)
    start = end - QPointF(length * pixels_per_mm, 0)
    for colour, width in (("black", 4), (theme.TEXT, 2)):
        painter.setPen(QPen(QColor(colour), width))
        painter.drawLine(start, end)
    draw_label(painter, frame.adjusted(0, 0, -12, -11), "bottom right", f"{length:g} mm")
