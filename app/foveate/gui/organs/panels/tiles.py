"""The pictures and bars of the attention stepper. They take whatever room there is."""

from PyQt6.QtCore import QRectF, Qt
from PyQt6.QtGui import QColor, QImage, QPainter, QPaintEvent, QTransform
from PyQt6.QtWidgets import QSizePolicy, QWidget

from foveate.arrays import Array
from foveate.gui import pictures, theme
from foveate.gui.organs.views.drawing import Outline, draw_label
from foveate.gui.viewers.canvas import to_grey


class Tile(QWidget):
    """A picture with its pixels showing, and a caption in its corner."""

    def __init__(self, caption: str) -> None:
        super().__init__()
        self.caption = caption
        self.pixels: Array | None = None
        self._picture: QImage | None = None
        self._outline: Outline | None = None
        self._aspect = 1.0
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(70, 70)

    def show_pixels(
        self,
        pixels: Array | None,
        levels: tuple[float, float] | None = None,
        aspect: float = 1.0,
        outline: Outline | None = None,
    ) -> None:
        """`aspect` is a pixel's width over its height."""
        self.pixels, self._aspect, self._outline, self._picture = pixels, aspect, outline, None
        if pixels is not None:
            self._picture = pictures.to_picture(to_grey(pixels, levels or (pixels.min(), pixels.max())))
        self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            frame = QRectF(self.rect())
            painter.fillRect(frame, QColor(theme.CANVAS))
            if self._picture is None:
                painter.setPen(QColor(theme.MUTED))
                painter.drawText(frame, Qt.AlignmentFlag.AlignCenter, "Not on this slice")
            else:
                columns, rows = self._picture.width(), self._picture.height()
                scale = min(frame.width() / (columns * self._aspect), frame.height() / rows)
                transform = QTransform.fromTranslate(frame.center().x(), frame.center().y())
                transform.scale(scale * self._aspect, scale).translate((1 - columns) / 2, (1 - rows) / 2)
                painter.drawImage(transform.mapRect(QRectF(-0.5, -0.5, columns, rows)), self._picture)
                if self._outline:
                    self._outline.draw(painter, transform, 2, 0.2)
            draw_label(painter, frame.adjusted(6, 3, -6, -3), "top left", self.caption)


class Bars(QWidget):
    """Named values from 0 to 1, in the order given, as many as fit."""

    HEIGHT = 22

    def __init__(self, style: str, rows: int = 0) -> None:
        """`style` formats a value. With `rows`, it is just that high."""
        super().__init__()
        self.values: dict[str, float] = {}
        self._style = style
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        if rows:
            self.setFixedHeight(rows * self.HEIGHT)

    def show_values(self, values: dict[str, float]) -> None:
        self.values = values
        self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        middle = Qt.AlignmentFlag.AlignVCenter
        with QPainter(self) as painter:
            painter.setPen(QColor(theme.TEXT))
            for row, (name, value) in enumerate(list(self.values.items())[: self.height() // self.HEIGHT]):
                bar = QRectF(0, row * self.HEIGHT, self.width(), self.HEIGHT - 3)
                painter.fillRect(bar, QColor(theme.FIELD))
                painter.fillRect(bar.adjusted(0, 0, (value - 1) * bar.width(), 0), QColor(theme.PRIMARY))
                shown = self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, self.width() - 50)
                painter.drawText(bar.adjusted(5, 0, 0, 0), middle, shown)
                painter.drawText(
                    bar.adjusted(0, 0, -5, 0),
                    middle | Qt.AlignmentFlag.AlignRight,
                    format(value, self._style),
                )
