"""The small pictures of the attention stepper."""

from PyQt6.QtCore import QRectF, QSize, Qt
from PyQt6.QtGui import QColor, QImage, QPainter, QPaintEvent, QTransform
from PyQt6.QtWidgets import QSizePolicy, QWidget

from foveate.arrays import Array
from foveate.gui import pictures, theme
from foveate.gui.organs.views.drawing import Outline
from foveate.gui.viewers.canvas import to_grey
from foveate.gui.widgets import controls

SIDE = 92


class Tile(QWidget):
    """A picture with its pixels showing, above a caption."""

    def __init__(self, caption: str, tip: str) -> None:
        super().__init__()
        self.caption = caption
        self.pixels: Array | None = None
        self._picture: QImage | None = None
        self._outline: Outline | None = None
        self._aspect = 1.0
        self.setToolTip(controls.tooltip(tip))
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setMinimumWidth(70)

    def sizeHint(self) -> QSize:
        return QSize(SIDE, SIDE + self.fontMetrics().height() + 2)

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
            frame = QRectF(0, 0, self.width(), SIDE)
            painter.fillRect(frame, QColor(theme.CANVAS))
            painter.setPen(QColor(theme.MUTED))
            painter.drawText(
                self.rect(), Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignHCenter, self.caption
            )
            if self._picture is None:
                painter.drawText(frame, Qt.AlignmentFlag.AlignCenter, "not on\nthis slice")
                return
            columns, rows = self._picture.width(), self._picture.height()
            scale = min(frame.width() / (columns * self._aspect), SIDE / rows)
            transform = QTransform.fromTranslate(frame.center().x(), frame.center().y())
            transform.scale(scale * self._aspect, scale).translate((1 - columns) / 2, (1 - rows) / 2)
            painter.drawImage(transform.mapRect(QRectF(-0.5, -0.5, columns, rows)), self._picture)
            if self._outline:
                self._outline.draw(painter, transform, 1, 0.2)


class Bars(QWidget):
    """The likeliest few of some named probabilities."""

    MOST = 4

    def __init__(self, tip: str) -> None:
        super().__init__()
        self.chances: dict[str, float] = {}
        self.setToolTip(controls.tooltip(tip))
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)

    def show_chances(self, chances: dict[str, float]) -> None:
        likeliest = sorted(chances, key=chances.__getitem__)[-self.MOST :]
        self.chances = {name: chance for name, chance in chances.items() if name in likeliest}
        self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        height, middle = SIDE / self.MOST, Qt.AlignmentFlag.AlignVCenter
        with QPainter(self) as painter:
            painter.setPen(QColor(theme.TEXT))
            for row, (name, chance) in enumerate(self.chances.items()):
                bar = QRectF(0, row * height, self.width(), height - 3)
                painter.fillRect(bar, QColor(theme.FIELD))
                painter.fillRect(bar.adjusted(0, 0, (chance - 1) * bar.width(), 0), QColor(theme.PRIMARY))
                shown = self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideRight, self.width() - 50)
                painter.drawText(bar.adjusted(5, 0, 0, 0), middle, shown)
                painter.drawText(
                    bar.adjusted(0, 0, -5, 0), middle | Qt.AlignmentFlag.AlignRight, f"{chance:.0%}"
                )
