"""The 3D view: named shapes that the user turns, zooms and clicks."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from PyQt6.QtCore import QEvent, QPointF, QRectF, QSize, Qt, pyqtSignal
from PyQt6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen, QWheelEvent
from PyQt6.QtWidgets import QSizePolicy, QWidget

from foveate.arrays import Array
from foveate.gui import pictures, theme
from foveate.gui.loader import Loader
from foveate.gui.scene.renderer import RENDERER, NoOpenGL
from foveate.gui.scene.shapes import Shape, Spheres, Viewpoint
from foveate.gui.viewers.canvas import WHEEL_NOTCH, ZOOM_PER_NOTCH
from foveate.gui.viewers.image_view import draw_ruler, draw_text
from foveate.gui.widgets import controls
from foveate.gui.widgets.hint import Hinted

CLICK_WITHIN_PX = 4
RULER_HELP = "Click two points to measure."
Hit = tuple[str, Array]


def render(
    shapes: Iterable[Shape], viewpoint: Viewpoint, size: tuple[int, int], background: str = theme.CANVAS
) -> QImage:
    """A picture with no widget, as for a report. It waits for the drawing, and may raise NoOpenGL."""
    shade = QColor(background)
    return pictures.to_picture(
        RENDERER.draw(shapes, viewpoint, size, (shade.red(), shade.green(), shade.blue()))
    )


class SceneCanvas(QWidget):
    """Paints the latest picture from the drawing process, and asks for another when it is out of date."""

    clicked = pyqtSignal(str, object)  # a shape's name, and the point (3,) on it
    hovered = pyqtSignal(object)  # those two, or None
    failed = pyqtSignal(str)

    def __init__(self, letters: str, unit: str) -> None:
        super().__init__()
        self.shapes: dict[str, Shape] = {}
        self.viewpoint = Viewpoint()
        self.letters = letters
        self.ruler: list[Array] = []  # its ends so far
        self.unit = unit
        self.overlays: list[Callable[[QPainter], object]] = []
        self._drawer, self._picker, self._pointer = Loader(self), Loader(self), Loader(self)
        self._asked: tuple[Any, ...] = ()
        self._drawn: tuple[QImage, list[Shape], Viewpoint] | None = None
        self._pressed = self._last = QPointF()
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(80, 60)
        self.setMouseTracking(True)

    def sizeHint(self) -> QSize:
        return QSize(280, 220)

    def look_from(self, viewpoint: Viewpoint) -> None:
        self.viewpoint = viewpoint
        self.update()

    def picture(self) -> QImage:
        """The scene as it is now. It waits for the drawing, and may raise NoOpenGL."""
        shapes = list(self.shapes.values())
        self._drawn = render(shapes, self.viewpoint, self._device_size), shapes, self.viewpoint
        return self.grab().toImage()

    @property
    def length(self) -> str:
        """What the ruler reads, once it has both ends."""
        return f"{math.dist(*self.ruler):.4g} {self.unit}" if len(self.ruler) == 2 else ""

    @property
    def _size(self) -> tuple[int, int]:
        return self.width(), self.height()

    @property
    def _device_size(self) -> tuple[int, int]:
        size = self.size() * self.devicePixelRatio()
        return size.width(), size.height()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        self._ask_for_picture()
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.CANVAS))
            if self._drawn is None:
                return
            picture, shapes, viewpoint = self._drawn
            painter.drawImage(self.rect(), picture)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for shape in shapes:
                if isinstance(shape, Spheres):
                    self._draw_labels(painter, shape, viewpoint)
            self._draw_axes(painter, viewpoint)
            for overlay in self.overlays:
                overlay(painter)
            draw_ruler(
                painter, [QPointF(*viewpoint.project(end, self._size)) for end in self.ruler], self.length
            )

    def _ask_for_picture(self) -> None:
        shapes, viewpoint, size = wanted = list(self.shapes.values()), self.viewpoint, self._device_size
        if wanted == self._asked or not shapes:
            return
        self._asked = wanted

        def draw() -> QImage | NoOpenGL:
            try:
                return render(shapes, viewpoint, size)
            except NoOpenGL as reason:
                return reason

        def show(picture: QImage | NoOpenGL) -> None:
            if isinstance(picture, NoOpenGL):
                self._drawer.drop()
                self.failed.emit(str(picture))
            else:
                self._drawn = picture, shapes, viewpoint
                self.update()

        self._drawer.request(draw, show)

    def _draw_labels(self, painter: QPainter, spheres: Spheres, viewpoint: Viewpoint) -> None:
        beside = spheres.radius * viewpoint.scale(self._size) + 2
        for name, (x, y) in zip(spheres.labels, viewpoint.project(spheres.points, self._size), strict=False):
            if np.isfinite(x + y):
                draw_text(painter, QPointF(x + beside, y - 14), name, QColor(theme.TEXT))

    def _draw_axes(self, painter: QPainter, viewpoint: Viewpoint) -> None:
        origin = QPointF(36, self.height() - 36)
        for axis in np.argsort(viewpoint.axes[2]):  # The nearest is drawn last.
            direction = QPointF(viewpoint.axes[0, axis], -viewpoint.axes[1, axis])
            colour = QColor(*theme.colour(axis))
            painter.setPen(QPen(colour, 2))
            painter.drawLine(origin, origin + direction * 19)
            box = QRectF(-10, -10, 20, 20).translated(origin + direction * 27)
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, self.letters[axis])

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if event:
            self._pressed = self._last = event.position()

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        if event is None:
            return
        moved, self._last, view = event.position() - self._last, event.position(), self.viewpoint
        if event.buttons() == Qt.MouseButton.LeftButton and not event.modifiers():
            self.look_from(view.turned(moved.x() / 100, moved.y() / 100))
        elif event.buttons() != Qt.MouseButton.NoButton:
            shift = (moved.y() * view.axes[1] - moved.x() * view.axes[0]) / view.scale(self._size)
            self.look_from(replace(view, centre=view.centre + shift))
        else:
            self._pick(self._pointer, event.position(), self.hovered.emit)

    def leaveEvent(self, event: QEvent | None) -> None:
        self._pointer.drop()
        self.hovered.emit(None)

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        if event and (event.position() - self._pressed).manhattanLength() < CLICK_WITHIN_PX:
            self._pick(self._picker, event.position(), self._report_click)

    def _report_click(self, hit: Hit | None) -> None:
        if hit:
            self.clicked.emit(*hit)

    def _pick(self, loader: Loader, position: QPointF, report: Callable[[Hit | None], object]) -> None:
        """A sphere stands for its centre, so that the ruler measures between markers."""
        at, shapes = position * self.devicePixelRatio(), dict(self.shapes)
        viewpoint, size = self.viewpoint, self._device_size

        def pick() -> Hit | None:
            hit = RENDERER.pick(shapes, viewpoint, size, (at.x(), at.y()))
            if hit and isinstance(shape := shapes[hit[0]], Spheres):
                return hit[0], shape.points[np.nanargmin(np.linalg.norm(shape.points - hit[1], axis=1))]
            return hit

        if self._drawn:
            loader.request(pick, report)

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        if event:
            closer = ZOOM_PER_NOTCH ** (event.angleDelta().y() / WHEEL_NOTCH)
            self.look_from(replace(self.viewpoint, radius=self.viewpoint.radius / closer))


class View3D(QWidget):
    """Shows `hint` while it has no shapes. `letters` name the x, y and z axes: "LPS" for a patient."""

    picked = pyqtSignal(str, object)  # a click, unless it was for the ruler

    def __init__(self, hint: str, letters: str = "XYZ", title: str = "", unit: str = "mm") -> None:
        super().__init__()
        self.canvas = SceneCanvas(letters, unit)
        self.home = Viewpoint().turned(-0.45, 0.25)  # the direction that "Fit" goes back to
        self.readout = controls.Line()
        self.hinted = Hinted(self.canvas, hint)
        self._hint, self._failure = hint, ""
        self.ruler_button = controls.icon_button("ruler", f"Ruler. {RULER_HELP}", self.clear_ruler)
        self.ruler_button.setCheckable(True)
        self.header = controls.row(
            controls.Line(title, theme.TEXT) if title else self.readout,
            self.ruler_button,
            controls.icon_button("fit-to-screen-outline", "Fit. Drag to turn; right-drag to pan.", self.fit),
            controls.icon_button("camera-outline", "Save this view as a picture", self.export),
            spacing=0,
        )
        footers = [controls.row(self.readout)] if title else []
        for line in self.header, *footers:
            line.setContentsMargins(6, 0, 0, 0)
        controls.fill(self, self.header, self.hinted, *footers, spacing=0)
        self.canvas.failed.connect(self._fail)
        self.canvas.clicked.connect(self._click)
        self.canvas.hovered.connect(self._read_out)

    @property
    def shapes(self) -> Mapping[str, Shape]:
        return self.canvas.shapes

    def set_shapes(self, shapes: Mapping[str, Shape]) -> None:
        """Show these and no others. Only new objects are sent for drawing. The first ones are fitted."""
        was_empty = not self.canvas.shapes
        self.canvas.shapes = dict(shapes)
        if was_empty:
            self.fit()
            self.clear_ruler()
        self.hinted.set_hint(self._failure or ("" if shapes else self._hint))
        self.canvas.update()

    def fit(self) -> None:
        self.canvas.look_from(self.home.fitted(self.shapes.values()))

    def picture(self) -> QImage | None:
        """None if there is nothing to show, or no OpenGL."""
        try:
            return self.canvas.picture() if self.shapes and not self._failure else None
        except NoOpenGL as reason:
            self._fail(str(reason))
            return None

    def export(self) -> None:
        if picture := self.picture():
            pictures.export_picture(self, picture, "3d")

    def describe(self, name: str, point: Array) -> str:
        """The readout for a point on a shape."""
        return f"{name}   {', '.join(f'{value:.2f}' for value in point)} {self.canvas.unit}"

    def clear_ruler(self) -> None:
        self.canvas.ruler = []
        self.canvas.update()
        self._read_out(None)

    def _click(self, name: str, point: Array) -> None:
        if not self.ruler_button.isChecked():
            self.picked.emit(name, point)
            return
        ends = self.canvas.ruler
        self.canvas.ruler = [*ends, point] if len(ends) == 1 else [point]
        self.canvas.update()

    def _read_out(self, hit: Hit | None) -> None:
        self.readout.setText(self.describe(*hit) if hit else RULER_HELP * self.ruler_button.isChecked())

    def _fail(self, reason: str) -> None:
        self._failure = reason
        self.hinted.set_hint(reason)
