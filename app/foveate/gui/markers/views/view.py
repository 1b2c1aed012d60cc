"""One camera's view: the frame, the markers on it, the epipolar line and the loupe."""

import numpy as np
from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QPainter, QPainterPath, QPen, QTransform

from foveate.arrays import Array
from foveate.gui import theme
from foveate.gui.markers.session import Session
from foveate.gui.markers.views import drawing
from foveate.gui.markers.views.player import Picture
from foveate.gui.markers.views.tools import PointTool
from foveate.gui.viewers.canvas import Pointer, automatic_levels
from foveate.gui.viewers.image_view import ImageView
from foveate.study.markers.epipolar import partner_curve

MARGIN = 6
KEEP_CLEAR = 30  # screen pixels between a marker that is brought into view and the view's edge


class MarkerView(ImageView):
    """It draws the tracks of the frame whose pixels it has, which may lag behind the timeline."""

    def __init__(self, session: Session, view: int) -> None:
        super().__init__(f"Camera {view + 1}")
        self.session, self.view, self.shown = session, view, Picture(0)
        self._is_enhanced = False
        self.point_tool = self.canvas.tool = PointTool(self)
        self.canvas.overlays += [self._draw_region, self._draw_epipolar_line, self._draw_markers]
        self.canvas.top_overlays.insert(0, self._draw_loupe)
        session.opened.connect(self._clear)
        session.selection_changed.connect(lambda: self._bring_into_view(session.frame))
        for signal in session.changed, session.selection_changed, session.options_changed, session.dragged:
            signal.connect(self.canvas.update)

    def show_picture(self, picture: Picture) -> None:
        if picture.shown is not None and picture.is_enhanced != self._is_enhanced:
            self._is_enhanced = picture.is_enhanced
            self.canvas.set_levels((0, 255) if picture.is_enhanced else None)
        if self._is_in_view(self.shown.frame):  # It is followed, unless the user has looked elsewhere.
            self._bring_into_view(picture.frame)
        self.shown = picture
        part = self.session.part
        index = part.frame_of(self.view, picture.frame)
        self.set_caption("top", "This video has no such frame" if index is None else "")
        if index is not None:
            self.title.setText(f"Camera {self.view + 1}, frame {index}: {part.videos[self.view].name}")
        if picture.shown is not None:
            if self.canvas.levels is None:  # Markers are darker than the darkest tissue, so black lies lower.
                low, high = automatic_levels(picture.shown)
                self.canvas.set_levels((max(0.0, low - (high - low) / 3), high))
            self.canvas.set_image(picture.shown)
        elif self.canvas.pixels is not None:
            self.canvas.set_image(np.zeros_like(self.canvas.pixels))

    def point_of(self, marker: int | None, view: int | None = None) -> Array | None:
        """Where a marker is in the frame on show, or where it is being dragged to."""
        view = self.view if view is None else view
        if marker is None:
            return None
        if (drag := self.session.drag) and (drag.marker, drag.view) == (marker, view):
            return drag.point
        point = self.session.tracks.points2d[self.shown.frame, marker, view]
        return point if np.isfinite(point).all() else None

    def _is_in_view(self, frame: int) -> bool | None:
        """Whether the selected marker is, or None if there is none in that frame."""
        marker = self.session.marker
        if marker is None or np.isnan(point := self.session.tracks.points2d[frame, marker, self.view]).any():
            return None
        inside = QRectF(self.canvas.rect()).adjusted(KEEP_CLEAR, KEEP_CLEAR, -KEEP_CLEAR, -KEEP_CLEAR)
        return self.canvas.zoom <= 1 or inside.contains(self.canvas.to_screen(*point))

    def _bring_into_view(self, frame: int) -> None:
        if self._is_in_view(frame) is False and not self.point_tool.is_pressed:
            self.canvas.look_at(QPointF(*self.session.tracks.points2d[frame, self.session.marker, self.view]))

    def zoom_to(self, markers: list[int], frames: slice) -> None:
        """Fill the view with where these markers go in these frames."""
        points = self.session.tracks.points2d[frames, markers, self.view].reshape(-1, 2)
        points = points[np.isfinite(points).all(axis=1)]
        if len(points) and self.canvas.pixels is not None:
            low, high = points.min(axis=0), points.max(axis=0)
            size = 1.2 * (high - low) + 16 * self.session.diameter
            scale = min(np.divide((self.canvas.width(), self.canvas.height()), size))
            zoom = self.canvas.zoom * scale / self.canvas.transform.m11()
            if zoom > 1:
                self.canvas.look_at(QPointF(*(low + high) / 2), zoom)
            else:
                self.canvas.fit()

    def value_at(self, at: Pointer) -> float | None:
        """The recorded value, also in the enhanced mode."""
        if self.shown.pixels is None or super().value_at(at) is None:
            return None
        return float(self.shown.pixels[round(at.y), round(at.x)])

    def _clear(self) -> None:
        self.shown, self._is_enhanced = Picture(0), False
        self.canvas.set_levels(None)
        self.canvas.set_image(None)
        self.title.setText(f"Camera {self.view + 1}")
        self.set_caption("top", "")

    def _draw_markers(self, painter: QPainter, transform: QTransform) -> None:
        session, drag = self.session, self.session.drag
        if not session.options["tracks"]:
            return
        dragged = drag.marker if drag and drag.view == self.view else None
        markers = [marker for marker in session.visible if marker != dragged]
        where = session.tracks, self.shown.frame, self.view, markers, session.colours, session.diameter
        drawing.draw_markers(painter, transform, *where, session.selected, session.options["names"])
        if drag and dragged is not None:
            radius = drawing.ring_radius(transform, session.diameter)
            drawing.draw_symbol(
                painter, transform.map(QPointF(*drag.point)), radius, 0, session.colours[dragged], True
            )

    def _draw_epipolar_line(self, painter: QPainter, transform: QTransform) -> None:
        """The line on which the selected marker must lie here, given where it is in the other view."""
        session, marker = self.session, self.session.marker
        other = self.point_of(marker, 1 - self.view)
        if marker is None or other is None or self.shown.pixels is None or not session.options["tracks"]:
            return
        curve = partner_curve(session.part, self.shown.frame, marker, self.view, other)
        clip = QPainterPath()
        clip.addRect(transform.mapRect(self.canvas.image_rect))
        if (own := self.point_of(marker)) is not None:  # The marker itself stays uncovered.
            radius = drawing.ring_radius(transform, session.diameter)
            clip.addEllipse(transform.map(QPointF(*own)), radius, radius)
        painter.setClipPath(clip)
        painter.setPen(QPen(session.colours[marker], 1))
        painter.drawPolyline(transform.map(drawing.polyline(curve)))

    def _draw_region(self, painter: QPainter, transform: QTransform) -> None:
        if region := self.session.part.settings.regions[self.view]:
            painter.setPen(QPen(QColor(theme.ACCENT), 1.5, Qt.PenStyle.DashLine))
            painter.drawRect(transform.mapRect(QRectF(QPointF(*region[:2]), QPointF(*region[2:]))))

    def _draw_loupe(self, painter: QPainter, transform: QTransform) -> None:
        session, marker = self.session, self.session.marker
        point = self.point_of(marker)
        if marker is None or point is None or self.shown.pixels is None or not session.options["loupe"]:
            return
        side = drawing.LOUPE_SIDE + MARGIN
        corner = QPointF(self.canvas.width() - side, MARGIN)
        at = transform.map(QPointF(*point))
        if at.x() > corner.x() - KEEP_CLEAR and at.y() < side + KEEP_CLEAR:
            corner.setY(self.canvas.height() - side)
        drawing.draw_loupe(
            painter, corner, self.shown.pixels, point, session.diameter, session.colours[marker]
        )
