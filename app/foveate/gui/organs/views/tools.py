"""What the left button does in a slice view."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

import numpy as np
from PyQt6.QtCore import QPointF, QRectF, QSizeF, Qt
from PyQt6.QtGui import QColor, QPainter, QPolygonF, QTransform

from foveate.arrays import Array
from foveate.gui import preload, theme
from foveate.gui.organs.views.drawing import colour_of, draw_label, pen
from foveate.gui.viewers.canvas import Pointer, Tool
from foveate.organs.editing import morphology
from foveate.study.history import Assign
from foveate.study.organs import edits, regions, shaping
from foveate.study.organs.entry import Entry

if TYPE_CHECKING:
    from foveate.gui.organs.views.slice_view import SliceView

NEAR_PX = 7


def xy_of(at: Pointer) -> Array:
    return np.array([at.x, at.y])


def is_shifted(at: Pointer) -> bool:
    return bool(at.modifiers & Qt.KeyboardModifier.ShiftModifier)


class SliceTool(Tool):
    """Each view has its own of each kind."""

    key: ClassVar[str]
    icon: ClassVar[str]
    help: ClassVar[str]

    def __init__(self, view: SliceView) -> None:
        self.view, self.session = view, view.session

    def draw(self, painter: QPainter, transform: QTransform) -> None: ...

    def confirm(self) -> None:
        """Enter was pressed, or the slice is about to change."""

    def abandon(self) -> None:
        """Escape was pressed."""

    def take_back(self) -> None:
        """Backspace was pressed."""

    def circle(self, painter: QPainter, transform: QTransform, centre: Array, radius_mm: float) -> None:
        size = radius_mm * self.view.pixels_per_mm
        painter.drawEllipse(transform.map(QPointF(*centre)), size, size)


class Crosshair(SliceTool):
    key, icon = "C", "crosshairs"
    help = "Click to move the crosshair. The wheel changes the slice; Ctrl and the wheel zoom."

    def press(self, at: Pointer) -> bool:
        if is_shifted(at):
            return False
        self.drag(at)
        return True

    def drag(self, at: Pointer) -> None:
        self.session.move_to(self.view.voxel_at(at))

    def double_click(self, at: Pointer) -> bool:
        if under := [entry for entry in self.session.organs if self.session.holds_cursor(entry)]:
            self.session.select(under[-1])
        return True


class Region(SliceTool):
    key, icon = "R", "selection-ellipse"
    help = "Drag out a circle to read the mean and standard deviation inside it."

    centre: Array | None = None
    radius = 0.0

    def press(self, at: Pointer) -> bool:
        self.centre, self.radius = xy_of(at), 0.0
        return True

    def drag(self, at: Pointer) -> None:
        self.radius = float(np.linalg.norm((xy_of(at) - self.centre) * self.view.plane.pixel))

    def abandon(self) -> None:
        self.centre = None

    def values(self) -> Array:
        if self.centre is None or not self.session.has_scan:
            return np.zeros(0)
        plane, centre = self.view.plane, self.centre * self.view.plane.pixel
        return self.view.image()[regions.stroke(plane.places, centre, centre, self.radius)].astype(float)

    def draw(self, painter: QPainter, transform: QTransform) -> None:
        if self.centre is None or not len(values := self.values()):
            return
        painter.setPen(pen(theme.WARNING, 1.5))
        self.circle(painter, transform, self.centre, self.radius)
        below = transform.map(QPointF(*self.centre)) + QPointF(-50, self.radius * self.view.pixels_per_mm + 2)
        text = f"mean {values.mean():.4g}{self.view.value_unit}\nSD {values.std():.3g}, {len(values)} pixels"
        draw_label(painter, QRectF(below, QSizeF(400, 100)), "top left", text, theme.WARNING)


class DrawingTool(SliceTool):
    labels_slice = True  # Whoever draws on a slice has seen to all of it.

    def organ(self) -> Entry | None:
        """The organ to draw, which is made visible."""
        entry = self.session.selected
        if entry is None:
            self.session.shell.say("Add an organ first.")
        elif not entry.is_visible:
            self.session.do(Assign("Show organ", entry, is_visible=True))
        if not self.session.shows_outlines:
            self.session.set_option("shows_outlines", True)
        return entry

    def commit(self, region: Array, inside: bool, ball_mm: float = 0) -> None:
        """With `ball_mm`, `region` is the path of a ball of that radius."""
        session, entry, title = self.session, self.session.selected, type(self).__name__
        if entry is None:
            return
        if self.labels_slice and not (ball_mm or entry.is_completed):
            session.do(edits.paint(entry, self.view.section, region, inside, title))
            return
        preload.wait()
        stroke = shaping.on_section(entry.mask.shape, self.view.section, region)
        if ball_mm and stroke.voxels.size:
            stroke = morphology.grown(stroke, session.scan.grid, ball_mm)
        session.do(shaping.mark(session.scan, entry, stroke, inside, title))

    @property
    def tolerance(self) -> float:
        low, high = self.view.canvas.levels or (0, 1)
        return (high - low) * self.session.tolerance / 100

    @property
    def colour(self) -> QColor:
        entry = self.session.selected
        return QColor(*colour_of(entry)) if entry else QColor(theme.TEXT)


class Brush(DrawingTool):
    key, icon = "B", "brush"
    help = "Drag to paint the chosen organ. Shift erases; [ and ] change the size."
    paints = True

    _last: Array | None = None
    _path: Array  # the pixels that its centre has crossed

    def press(self, at: Pointer) -> bool:
        if self.organ():
            self._last = xy_of(at)
            self._path = np.zeros(self.view.plane.places.shape[1:], bool)
            self.view.stroke = self._path.copy(), self.paints != is_shifted(at)
            self.drag(at)
        return True

    def drag(self, at: Pointer) -> None:
        if self.view.stroke is None or self._last is None:
            return
        plane, (region, _) = self.view.plane, self.view.stroke
        start, self._last = self._last, xy_of(at)
        region |= regions.stroke(
            plane.places, start * plane.pixel, self._last * plane.pixel, self.session.brush_mm / 2
        )
        # A brush smaller than a pixel still leaves an unbroken line.
        path = np.linspace(start, self._last, int(2 * abs(self._last - start).max()) + 2)
        under = np.rint(plane.to_section(path)).astype(int)
        self._path[tuple(under[((under >= 0) & (under < region.shape)).all(1)].T)] = True
        region |= self._path
        self.view.show_outlines()

    def release(self, at: Pointer) -> None:
        self.confirm()

    def confirm(self) -> None:
        stroke, self.view.stroke = self.view.stroke, None
        if stroke and self.session.is_ball and self.labels_slice:
            self.commit(self._path, stroke[1], self.session.brush_mm / 2)
        elif stroke:
            self.commit(*stroke)
        if stroke:
            self.view.show_outlines()

    def abandon(self) -> None:
        self.view.stroke = None
        self.view.show_outlines()

    def hover(self, at: Pointer | None) -> None:
        self._last = None if at is None else xy_of(at)
        self.view.canvas.update()

    def draw(self, painter: QPainter, transform: QTransform) -> None:
        if self._last is not None:
            painter.setPen(
                pen(self.colour, 1, Qt.PenStyle.SolidLine if self.paints else Qt.PenStyle.DashLine)
            )
            self.circle(painter, transform, self._last, self.session.brush_mm / 2)


class Eraser(Brush):
    key, icon = "E", "eraser"
    help = "Drag to erase from the chosen organ. [ and ] change the size."
    paints = False


class Polygon(DrawingTool):
    key, icon = "P", "vector-polygon"
    help = "Drag round the organ, or click corners and press Enter. Shift cuts out; Esc abandons."

    def __init__(self, view: SliceView) -> None:
        super().__init__(view)
        self._corners: list[Array] = []
        self._pointer: Array | None = None
        self._presses, self._adds = 0, True

    def press(self, at: Pointer) -> bool:
        if self._corners or self.organ():
            if not self._corners:
                self._presses, self._adds = 0, not is_shifted(at)
            self._presses += 1
            self._corners.append(xy_of(at))
        return True

    def drag(self, at: Pointer) -> None:
        self._pointer = xy_of(at)
        if self._corners and self._apart(self._corners[-1], self._pointer) > 2:
            self._corners.append(self._pointer)

    def release(self, at: Pointer) -> None:
        if len(self._corners) < 4:
            return
        gap, size = (self._apart(self._corners[0], np.array(to)) for to in (xy_of(at), self._corners))
        is_lasso = self._presses == 1 and size > NEAR_PX
        if is_lasso or gap < min(NEAR_PX, size / 2):
            self.confirm()

    def double_click(self, at: Pointer) -> bool:
        is_closing = len(self._corners) > 2
        if is_closing:
            self.confirm()
        return is_closing

    def hover(self, at: Pointer | None) -> None:
        self._pointer = None if at is None else xy_of(at)
        self.view.canvas.update()

    def confirm(self) -> None:
        corners, self._corners = np.array(self._corners), []
        if len(corners) > 2:
            # Where slices are uneven, a straight side on screen is bent on the grid.
            sides = np.linspace(corners, np.roll(corners, -1, 0), max(1, 200 // len(corners)), False, axis=1)
            plane = self.view.plane
            self.commit(
                regions.polygon(plane.places.shape[1:], plane.to_section(sides.reshape(-1, 2))), self._adds
            )

    def abandon(self) -> None:
        self._corners = []

    def take_back(self) -> None:
        del self._corners[-1:]

    def draw(self, painter: QPainter, transform: QTransform) -> None:
        if self._corners:
            points = self._corners + ([] if self._pointer is None else [self._pointer])
            line = transform.map(QPolygonF([QPointF(*point) for point in points]))
            painter.setPen(
                pen(self.colour, 1.5, Qt.PenStyle.SolidLine if self._adds else Qt.PenStyle.DashLine)
            )
            painter.drawPolyline(line)
            painter.drawEllipse(line[0], 4, 4)

    def _apart(self, point: Array, others: Array) -> float:
        """The largest distance, in screen pixels."""
        millimetres = np.linalg.norm((others - point) * self.view.plane.pixel, axis=-1)
        return float(millimetres.max() * self.view.pixels_per_mm)


class Fill(DrawingTool):
    key, icon = "F", "format-color-fill"
    help = "Click in a closed outline, or on tissue of even grey, to fill it. Shift removes a patch."

    def press(self, at: Pointer) -> bool:
        row, column = self.view.voxel_at(at)[self.view.plane.within].tolist()
        image, entry = self.view.image(), self.organ()
        if entry is None or not (0 <= row < image.shape[0] and 0 <= column < image.shape[1]):
            return True
        bitmap = entry.mask.plane(*self.view.section)
        if is_shifted(at):
            self.commit(regions.patch(bitmap, (row, column)) & bitmap, False)
        elif not bitmap[row, column]:
            self.commit(regions.filling(bitmap, image, (row, column), self.tolerance), True)
        return True
