"""An image with zoom, pan, and window and level, on which views draw and tools act.

Positions are (x, y) in the image's pixels: column and row, with (0, 0) the centre of the top-left one.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PyQt6.QtCore import QEvent, QPointF, QRectF, Qt, pyqtSignal
from PyQt6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QTransform, QWheelEvent
from PyQt6.QtWidgets import QSizePolicy, QWidget

from foveate.arrays import Array
from foveate.gui import pictures, theme

Overlay = Callable[[QPainter, QTransform], object]
WHEEL_NOTCH = 120
ZOOM_PER_NOTCH = 1.25
ZOOM_RANGE = 0.25, 400.0


@dataclass(frozen=True)
class Pointer:
    """Where the mouse is, in the image's pixels, and the keys held."""

    x: float
    y: float
    modifiers: Qt.KeyboardModifier = Qt.KeyboardModifier.NoModifier


class Tool:
    """What the left button does. This one leaves it to pan."""

    def press(self, at: Pointer) -> bool:
        """Return True to take the drag that follows."""
        return False

    def drag(self, at: Pointer) -> None: ...

    def release(self, at: Pointer) -> None: ...

    def double_click(self, at: Pointer) -> bool:
        """Return True to take it; otherwise it counts as another press."""
        return False

    def hover(self, at: Pointer | None) -> None:
        """The mouse moved with no button down, or left the view."""


def automatic_levels(pixels: Array) -> tuple[float, float]:
    """The values to show as black and white, leaving out the few most extreme."""
    sample = pixels[:: max(1, pixels.shape[0] // 128), :: max(1, pixels.shape[1] // 128)]
    sample = sample[np.isfinite(sample)]
    low, high = np.percentile(sample, (0.5, 99.8)) if sample.size else (0, 1)
    return float(low), float(high if high > low else low + 1)


def to_grey(pixels: Array, levels: tuple[float, float]) -> Array:
    low, high = levels
    grey = np.subtract(pixels, low, dtype=np.float32)
    grey *= 255 / max(high - low, 1e-12)
    return np.nan_to_num(grey.clip(0, 255, out=grey), copy=False).astype(np.uint8)


class Canvas(QWidget):
    """Each of `overlays` is called with the painter, in screen pixels, and the transform to them."""

    hovered = pyqtSignal(object)  # a Pointer, or None on leaving
    scrolled = pyqtSignal(int)  # notches of the wheel, if `wheel_scrolls`
    levels_changed = pyqtSignal(float, float)  # by the user
    view_changed = pyqtSignal()
    image_changed = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.pixels: Array | None = None
        self.pixel_size = 1.0, 1.0  # width and height
        self.levels: tuple[float, float] | None = None
        self.zoom, self.centre = 1.0, QPointF()  # At a zoom of 1 the image just fits.
        self.tool = Tool()
        self.first_tool: Tool | None = None  # such as the ruler, which takes the place of `tool`
        self.overlays: list[Overlay] = []
        self.top_overlays: list[Overlay] = []  # the ruler and captions, which nothing should cover
        self.wheel_scrolls = False  # If so, Ctrl and the wheel zoom.
        self._picture: QImage | None = None
        self._dragging: Callable[[QMouseEvent], object] | None = None
        self._held: Tool | None = None
        self._last, self._wheel = QPointF(), 0
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(80, 60)

    def set_image(self, pixels: Array | None, pixel_size: tuple[float, float] = (1.0, 1.0)) -> None:
        """Grey (rows, columns) of any type, or RGB of uint8. An image of another shape is fitted anew."""
        is_alike = (
            pixels is not None and self.pixels is not None and pixels.shape[:2] == self.pixels.shape[:2]
        )
        self.pixels, self.pixel_size, self._picture = pixels, pixel_size, None
        if pixels is not None and self.levels is None:
            self.levels = automatic_levels(pixels)
        if not is_alike:
            self.fit()
        self.image_changed.emit()
        self.update()

    def set_levels(self, levels: tuple[float, float] | None) -> None:
        """The values shown as black and white. With None, the next image sets them."""
        self.levels, self._picture = levels, None
        self.update()

    def auto_levels(self) -> None:
        if self.pixels is not None:
            self._choose_levels(*automatic_levels(self.pixels))

    def fit(self) -> None:
        self.look_at(self.image_rect.center(), 1.0)

    def look_at(self, centre: QPointF, zoom: float | None = None) -> None:
        self.centre, self.zoom = centre, float(np.clip(zoom or self.zoom, *ZOOM_RANGE))
        self.view_changed.emit()
        self.update()

    @property
    def is_adjusting_levels(self) -> bool:
        return self._dragging == self._adjust_levels

    @property
    def image_rect(self) -> QRectF:
        rows, columns = (1, 1) if self.pixels is None else self.pixels.shape[:2]
        return QRectF(-0.5, -0.5, columns, rows)

    @property
    def transform(self) -> QTransform:
        """From the image's pixels to the screen's."""
        (wide, high), image = self.pixel_size, self.image_rect
        scale = self.zoom * min(
            self.width() / (image.width() * wide), self.height() / (image.height() * high)
        )
        moved = QTransform.fromTranslate(self.width() / 2, self.height() / 2)
        return moved.scale(scale * wide, scale * high).translate(-self.centre.x(), -self.centre.y())

    def to_screen(self, x: float, y: float) -> QPointF:
        return self.transform.map(QPointF(x, y))

    def to_image(self, position: QPointF) -> QPointF:
        return self.transform.inverted()[0].map(position)

    def shown_image(self) -> QImage | None:
        """The whole image at its own size, with the levels applied."""
        if self._picture is None and self.pixels is not None:
            levels = self.levels or automatic_levels(self.pixels)
            if self.pixels.ndim == 3:
                self._picture = pictures.to_picture(self.pixels)
            elif self.pixels.dtype == np.uint8:  # A colour table spares a pass over the pixels.
                self._picture = pictures.to_picture(self.pixels)
                self._picture.reinterpretAsFormat(QImage.Format.Format_Indexed8)
                greys = to_grey(np.arange(256), levels).astype(np.uint32)
                self._picture.setColorTable((0xFF000000 | greys * 0x010101).tolist())
            else:
                self._picture = pictures.to_picture(to_grey(self.pixels, levels))
        return self._picture

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.CANVAS))
            picture, transform = self.shown_image(), self.transform
            if picture is None:
                return
            # Smoothing keeps small markers visible when shrunk; far in, the pixels should show.
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, transform.m11() < 8)
            painter.drawImage(transform.mapRect(self.image_rect), picture)
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for overlay in self.overlays + self.top_overlays:
                painter.save()
                try:
                    overlay(painter, transform)
                finally:
                    painter.restore()

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if event is None or self.pixels is None or self._dragging:
            return
        self._last, tool = event.position(), self.first_tool or self.tool
        if event.button() == Qt.MouseButton.RightButton:
            self._dragging = self._adjust_levels
        elif event.button() == Qt.MouseButton.LeftButton and tool.press(self._pointer(event)):
            self._held, self._dragging = tool, lambda moved: tool.drag(self._pointer(moved))
        else:
            self._dragging = self._pan
        self.update()

    def mouseDoubleClickEvent(self, event: QMouseEvent | None) -> None:
        is_left = (
            event is not None and self.pixels is not None and event.button() == Qt.MouseButton.LeftButton
        )
        if not (event and is_left and (self.first_tool or self.tool).double_click(self._pointer(event))):
            self.mousePressEvent(event)
        self.update()

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        if event is None or self.pixels is None:
            return
        if self._dragging and event.buttons() == Qt.MouseButton.NoButton:
            self.mouseReleaseEvent(event)  # A dialog took the release.
        if self._dragging:
            self._dragging(event)
            self.update()
        else:
            (self.first_tool or self.tool).hover(self._pointer(event))
        self._last = event.position()
        self.hovered.emit(self._pointer(event))

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        if event is None or event.buttons() != Qt.MouseButton.NoButton:
            return
        held, self._held, self._dragging = self._held, None, None
        if held:
            held.release(self._pointer(event))
        self.update()

    def leaveEvent(self, event: QEvent | None) -> None:
        self.tool.hover(None)
        self.hovered.emit(None)

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        if event is None:
            return
        turned = event.angleDelta().y()
        if self.wheel_scrolls and not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self._wheel += turned  # A touchpad sends fractions of a notch.
            if notches := int(self._wheel / WHEEL_NOTCH):
                self._wheel -= notches * WHEEL_NOTCH
                self.scrolled.emit(notches)
            return
        fixed = self.to_image(event.position())
        zoom = float(np.clip(self.zoom * ZOOM_PER_NOTCH ** (turned / WHEEL_NOTCH), *ZOOM_RANGE))
        self.look_at(fixed + (self.centre - fixed) * (self.zoom / zoom), zoom)

    def _pointer(self, event: QMouseEvent) -> Pointer:
        at = self.to_image(event.position())
        return Pointer(at.x(), at.y(), event.modifiers())

    def _pan(self, event: QMouseEvent) -> None:
        self.look_at(self.centre + self.to_image(self._last) - self.to_image(event.position()))

    def _adjust_levels(self, event: QMouseEvent) -> None:
        """As on a radiologist's workstation: right widens the window, and down darkens."""
        low, high = self.levels or (0.0, 1.0)
        moved = (event.position() - self._last) / 300
        level, half = (low + high) / 2 + moved.y() * (high - low), (high - low) / 2 * 4 ** moved.x()
        self._choose_levels(level - half, level + half)

    def _choose_levels(self, low: float, high: float) -> None:
        self.set_levels((low, high))
        self.levels_changed.emit(low, high)
