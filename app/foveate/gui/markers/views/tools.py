"""What the left mouse button does in a view: pick, drag and place points, or draw the search region."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QPainter, QPen, QTransform

from foveate.arrays import Array
from foveate.gui import theme
from foveate.gui.markers.session import Drag
from foveate.gui.markers.views.drawing import ring_radius
from foveate.gui.viewers.canvas import Pointer, Tool
from foveate.markers.detection.refine import snap_among
from foveate.study.markers import edits
from foveate.study.markers.setup import change_settings

if TYPE_CHECKING:
    from foveate.gui.markers.views.view import MarkerView

SHAKE = 3  # screen pixels that a click may move without being a drag
Key = Qt.KeyboardModifier


class PointTool(Tool):
    def __init__(self, view: MarkerView) -> None:
        self.view, self.session = view, view.session
        self._pressed = self._grip = np.zeros(2)
        self._held: int | None = None
        self.is_pressed = False
        self._selected_before: tuple[Array, int | None] | None = None  # the last press, and its selection

    def press(self, at: Pointer) -> bool:
        self.session.active_view = self.view.view
        marker = self._marker_at(at)
        self._selected_before = _point(at), self.session.marker
        if marker is None or self.session.is_adding:
            return False
        is_adding = bool(at.modifiers & Key.ControlModifier)
        self.is_pressed = True
        self.session.pick(marker, is_adding)
        self._held, self._pressed = None if is_adding else marker, _point(at)
        self._grip = self._points[marker] - self._pressed
        return True

    def drag(self, at: Pointer) -> None:
        moved = np.linalg.norm(_point(at) - self._pressed) * self.view.canvas.transform.m11()
        if self._held in self.session.selected and (self.session.drag or moved > SHAKE):
            self.session.set_drag(Drag(self._held, self.view.view, _point(at) + self._grip))

    def release(self, at: Pointer) -> None:
        drag = self.session.drag
        self.let_go()
        if drag:
            self._place(drag.marker, drag.point, at)

    def let_go(self) -> None:
        self._held, self.is_pressed = None, False
        if self.session.drag:
            self.session.set_drag(None)

    def double_click(self, at: Pointer) -> bool:
        """Puts the selected marker here, or a new one. A marker that the first click selected never moves."""
        marker, under = self.session.marker, self._marker_at(at)
        if self._selected_before:
            (pressed, before), self._selected_before = self._selected_before, None
            if np.linalg.norm(pressed - _point(at)) * self.view.canvas.transform.m11() <= 2 * SHAKE:
                marker = before
        is_awaited = self.session.is_adding if marker is None else np.isnan(self._points[marker]).any()
        if (under not in (None, marker) and not is_awaited) or at.modifiers & Key.ControlModifier:
            return False
        self.session.active_view = self.view.view
        if marker is not None and marker != self.session.marker:
            self.session.pick(marker)
        self._place(marker, _point(at), at)
        return True

    def hover(self, at: Pointer | None) -> None:
        is_over = at is not None and self._marker_at(at) is not None
        self.view.canvas.setCursor(Qt.CursorShape.CrossCursor if is_over else Qt.CursorShape.ArrowCursor)

    @property
    def _points(self) -> Array:
        return self.session.tracks.points2d[self.view.shown.frame, :, self.view.view]

    def _marker_at(self, at: Pointer) -> int | None:
        """Of markers that overlap, the selected one is taken, so that it can be dragged off the other."""
        session, transform = self.session, self.view.canvas.transform
        reach = (ring_radius(transform, session.diameter) + SHAKE) / transform.m11()
        distances = np.linalg.norm(self._points - _point(at), axis=1)
        near = [
            marker for marker in session.visible if distances[marker] < reach and session.options["tracks"]
        ]
        nearest = min(near, key=distances.__getitem__, default=None)
        if nearest is None or at.modifiers & Key.ControlModifier or session.marker not in near:
            return nearest
        return session.marker if distances[session.marker] < distances[nearest] + reach / 3 else nearest

    def _place(self, marker: int | None, point: Array, at: Pointer) -> None:
        session, shown, view = self.session, self.view.shown, self.view.view
        if shown.pixels is None or not self.view.canvas.image_rect.contains(*point):
            session.shell.say("A point must lie on the picture")
            return
        is_snapping = session.options["snap"] and not at.modifiers & Key.ShiftModifier
        centre = self._snapped(shown.pixels, marker, point) if is_snapping else point
        told = "No marker's centre is near, so the point is where you put it. " if centre is None else ""
        point = point if centre is None else centre
        if marker is None:
            session.do(edits.add_track(session.part, shown.frame, view, point))
            session.select([len(session.tracks.names) - 1])
            session.shell.say(told + "Now double-click the same marker in the other view.")
        else:
            session.do(edits.set_point(session.part, shown.frame, marker, view, point))
            error = session.tracks.error[shown.frame, marker]
            told += f"The reprojection error is {error:.2f} px. " if np.isfinite(error) else ""
            session.shell.say(told + "Press R to re-track from this correction.")

    def _snapped(self, pixels: Array, marker: int | None, point: Array) -> Array | None:
        look = self.session.appearance(self.view.view)
        if look is None:
            return None
        others = self._points if marker is None else np.delete(self._points, marker, axis=0)
        return snap_among(pixels, point, look, others, is_new=marker is None or not self._is_tracked(marker))

    def _is_tracked(self, marker: int) -> bool:
        return bool(self.session.tracks.source[:, marker, self.view.view].any())


class RegionTool(Tool):
    """One drag draws the box to which this view's search is restricted."""

    def __init__(self, view: MarkerView) -> None:
        self.view, self._box = view, QRectF()
        view.canvas.overlays.append(self._draw)

    def press(self, at: Pointer) -> bool:
        self._box = QRectF(at.x, at.y, 0, 0)
        return True

    def drag(self, at: Pointer) -> None:
        self._box.setBottomRight(QPointF(at.x, at.y))

    def hover(self, at: Pointer | None) -> None:
        self.view.canvas.setCursor(Qt.CursorShape.CrossCursor)

    def release(self, at: Pointer) -> None:
        session, canvas = self.view.session, self.view.canvas
        box, self._box = self._box.normalized() & canvas.image_rect, QRectF()
        if min(box.width(), box.height()) > 2 * session.diameter:
            drawn = tuple(round(side) for side in (box.left(), box.top(), box.right(), box.bottom()))
            regions: list[Any] = list(session.part.settings.regions)
            regions[self.view.view], canvas.tool = drawn, self.view.point_tool
            session.do(change_settings(session.part, regions=tuple(regions)))

    def _draw(self, painter: QPainter, transform: QTransform) -> None:
        if not self._box.isNull():
            painter.setPen(QPen(QColor(theme.ACCENT), 1.5))
            painter.drawRect(transform.mapRect(self._box.normalized()))


def _point(at: Pointer) -> Array:
    return np.array([at.x, at.y])
