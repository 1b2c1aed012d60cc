"""A canvas with what every 2D view has: a title, a ruler, a readout, captions and export."""

import math

import numpy as np
from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QImage, QPainter, QPen, QTransform
from PyQt6.QtWidgets import QWidget

from foveate.gui import pictures, theme
from foveate.gui.viewers.canvas import Canvas, Pointer, Tool
from foveate.gui.widgets import controls

Align = Qt.AlignmentFlag
PLACES = {
    "top left": Align.AlignTop | Align.AlignLeft,
    "top": Align.AlignTop | Align.AlignHCenter,
    "top right": Align.AlignTop | Align.AlignRight,
    "left": Align.AlignVCenter | Align.AlignLeft,
    "right": Align.AlignVCenter | Align.AlignRight,
    "bottom left": Align.AlignBottom | Align.AlignLeft,
    "bottom": Align.AlignBottom | Align.AlignHCenter,
    "bottom right": Align.AlignBottom | Align.AlignRight,
}


def draw_text(
    painter: QPainter, where: QRectF | QPointF, text: str, colour: QColor, place: str = "top left"
) -> None:
    """Text with a dark edge, to be legible on any image. At a point, its top left corner is there."""
    box = where if isinstance(where, QRectF) else QRectF(where.x(), where.y(), 1000, 200)
    painter.setPen(QColor(0, 0, 0, 200))
    for shift in (-1, 0), (1, 0), (0, -1), (0, 1):
        painter.drawText(box.translated(*shift), PLACES[place], text)
    painter.setPen(colour)
    painter.drawText(box, PLACES[place], text)


def draw_ruler(painter: QPainter, ends: list[QPointF], length: str) -> None:
    colour = QColor(theme.WARNING)
    painter.setPen(QPen(colour, 1.5))
    for point in ends:
        painter.drawEllipse(point, 2.5, 2.5)
    if len(ends) == 2:
        painter.drawLine(ends[0], ends[1])
        draw_text(painter, (ends[0] + ends[1]) / 2 + QPointF(8, 4), length, colour)


class Ruler(Tool):
    def __init__(self) -> None:
        self.ends: tuple[Pointer, Pointer] | None = None

    def press(self, at: Pointer) -> bool:
        self.ends = at, at
        return True

    def drag(self, at: Pointer) -> None:
        self.ends = self.ends and (self.ends[0], at)


class ImageView(QWidget):
    """Subclasses draw through `canvas.overlays`, act through `canvas.tool`, and may refine the readouts."""

    def __init__(self, title: str = "", unit: str = "px") -> None:
        super().__init__()
        self.unit = unit  # of the canvas's pixel size
        self.canvas, self.ruler = Canvas(), Ruler()
        self.title, self.readout = controls.Line(title, theme.TEXT), controls.Line()
        self._captions: dict[str, tuple[str, bool]] = {}
        self._pointer: Pointer | None = None
        self._is_exporting = False
        self.ruler_button = controls.icon_button(
            "ruler", "Ruler: drag to measure a distance", self._switch_ruler
        )
        self.ruler_button.setCheckable(True)
        self.header = controls.row(
            self.title,
            self.ruler_button,
            controls.icon_button(
                "contrast-circle",
                "Automatic window and level. Right-drag to set them.",
                self.canvas.auto_levels,
            ),
            controls.icon_button("fit-to-screen-outline", "Fit the image to the view", self.canvas.fit),
            controls.icon_button("camera-outline", "Save this view as a picture", self.export),
            spacing=0,
        )
        self.header.setContentsMargins(6, 0, 0, 0)
        footer = controls.row(self.readout)
        footer.setContentsMargins(6, 0, 0, 0)
        controls.fill(self, self.header, self.canvas, footer, spacing=0)
        self.canvas.top_overlays += [self._draw_ruler, self._draw_captions]
        self.canvas.hovered.connect(self._read_out)
        self.canvas.image_changed.connect(lambda: self._read_out(self._pointer))
        self.canvas.levels_changed.connect(self._show_levels)

    def set_caption(self, place: str, text: str, private: bool = False) -> None:
        """Text at one of PLACES. What is `private`, such as a patient's name, is in no exported picture."""
        self._captions[place] = text, private
        self.canvas.update()

    def value_at(self, at: Pointer) -> float | None:
        """None outside the image."""
        pixels, row, column = self.canvas.pixels, round(at.y), round(at.x)
        if pixels is None or not (0 <= row < pixels.shape[0] and 0 <= column < pixels.shape[1]):
            return None
        return float(np.mean(pixels[row, column]))

    def describe(self, at: Pointer, value: float) -> str:
        """The readout for a position inside the image."""
        return f"x {at.x:.1f}   y {at.y:.1f} px   value {value:.5g}"

    def distance(self, start: Pointer, end: Pointer) -> float:
        """What the ruler reads, in `unit`."""
        wide, high = self.canvas.pixel_size
        return math.hypot((end.x - start.x) * wide, (end.y - start.y) * high)

    def picture(self) -> QImage:
        """The view as it is on screen, without private captions."""
        self._is_exporting = True
        try:
            return self.canvas.grab().toImage()
        finally:
            self._is_exporting = False

    def export(self) -> None:
        pictures.export_picture(self, self.picture())

    def _switch_ruler(self) -> None:
        self.canvas.first_tool = self.ruler if self.ruler_button.isChecked() else None
        self.ruler.ends = None
        self.canvas.update()

    def _read_out(self, at: Pointer | None) -> None:
        self._pointer = at
        if not self.canvas.is_adjusting_levels:
            value = self.value_at(at) if at else None
            self.readout.setText("" if at is None or value is None else self.describe(at, value))

    def _show_levels(self, low: float, high: float) -> None:
        self.readout.setText(f"window {high - low:.4g}   level {(low + high) / 2:.4g}")

    def _draw_ruler(self, painter: QPainter, transform: QTransform) -> None:
        if ends := self.ruler.ends:
            on_screen = [transform.map(QPointF(at.x, at.y)) for at in ends]
            draw_ruler(painter, on_screen, f"{self.distance(*ends):.1f} {self.unit}")

    def _draw_captions(self, painter: QPainter, transform: QTransform) -> None:
        box = QRectF(self.canvas.rect()).adjusted(6, 4, -6, -4)
        for place, (text, is_private) in self._captions.items():
            if not (is_private and self._is_exporting):
                draw_text(painter, box, text, QColor(theme.TEXT), place)
