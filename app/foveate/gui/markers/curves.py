"""Plots of the selected markers' position and reprojection error, along the timeline."""

from collections.abc import Iterator

import numpy as np
from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QPainter, QPen, QTransform

from foveate.arrays import Array
from foveate.gui import theme
from foveate.gui.markers.drawing import marker_colour, polyline
from foveate.gui.markers.statuses import column_starts
from foveate.gui.markers.strip import LEFT, FrameAxis, Strip

MOST_PLOTTED = 4
Curve = tuple[Array, QColor]


class Curves(Strip):
    """Each column of pixels shows the least and the greatest value in its frames, so no spike can hide."""

    def __init__(self, axis: FrameAxis) -> None:
        super().__init__(axis)
        self.setMinimumHeight(36)

    def curves(self, frames: slice) -> Iterator[Curve]:
        raise NotImplementedError

    def labels(self) -> tuple[str, str]:
        """What is plotted, and its unit."""
        raise NotImplementedError

    def draw(self, painter: QPainter) -> None:
        shown = self.axis.shown
        painter.fillRect(QRectF(0, 0, self.width(), 1), QColor(theme.BORDER))
        painter.setPen(QColor(theme.MUTED))
        font = painter.font()
        font.setPixelSize(11)
        painter.setFont(font)
        curves = [
            curve for curve in self.curves(slice(shown.start, shown.stop)) if np.isfinite(curve[0]).any()
        ]
        if curves:
            low, high = self.limits([values for values, _ in curves])
            margin = QRectF(0, 1, LEFT - 8, self.height() - 1)
            painter.drawText(margin, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignTop, f"{high:.3g}")
            painter.drawText(margin, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignBottom, f"{low:.3g}")
            scale = (self.height() - 8) / max(high - low, 1e-9)
            to_screen = QTransform(self.frame_width, 0, 0, -scale, LEFT, self.height() - 4 + low * scale)
            for values, colour in curves:
                self._draw_curve(painter, to_screen, values, colour)
        title, unit = self.labels()
        text = f" {title} ({unit}) " if self.session.selected else f" {title}: select a marker "
        box = painter.boundingRect(self.area.adjusted(0, 1, 0, 0), Qt.AlignmentFlag.AlignLeft, text)
        painter.fillRect(box, QColor(25, 28, 33, 190))
        painter.setPen(QColor(theme.MUTED))
        painter.drawText(box, text)

    def limits(self, curves: list[Array]) -> tuple[float, float]:
        return min(map(np.nanmin, curves)), max(map(np.nanmax, curves))

    def _draw_curve(self, painter: QPainter, to_screen: QTransform, values: Array, colour: QColor) -> None:
        starts = column_starts(len(values), self.area.width() / 2)
        ends = np.c_[np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)]
        points = np.c_[np.repeat(starts + 0.5, 2), ends.ravel()]
        is_sparse = len(starts) == len(values)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, is_sparse)
        painter.setPen(QPen(colour, 1))
        is_known = np.isfinite(points[:, 1])
        for start, stop in np.flatnonzero(np.diff(is_known, prepend=False, append=False)).reshape(-1, 2):
            if stop - start == 2:
                painter.drawEllipse(to_screen.map(QPointF(*points[start])), 1, 1)
            painter.drawPolyline(to_screen.map(polyline(points[start:stop])))


class PositionCurves(Curves):
    """X, Y and Z, each from its own mean in view. Without 3D points, x and y in the view last clicked."""

    def curves(self, frames: slice) -> Iterator[Curve]:
        tracks, markers = self.session.tracks, self.session.selected[-MOST_PLOTTED:]
        for marker in markers:
            points = (
                tracks.points3d[frames, marker]
                if self._has_3d
                else tracks.points2d[frames, marker, self.session.active_view]
            )
            for axis, values in enumerate(np.ascontiguousarray(points.T)):
                if np.isfinite(values).any():
                    yield values - np.nanmean(values), marker_colour(marker if len(markers) > 1 else axis)

    def labels(self) -> tuple[str, str]:
        is_one = len(self.session.selected) == 1
        if not self._has_3d:
            return "Position from the mean" + ", x blue, y orange" * is_one, "px"
        return "Position from the mean" + ", X blue, Y orange, Z green" * is_one, self.session.part.unit_label

    @property
    def _has_3d(self) -> bool:
        points = self.session.tracks.points3d
        return any(
            np.isfinite(points[:, marker, 0]).any() for marker in self.session.selected[-MOST_PLOTTED:]
        )


class ErrorCurves(Curves):
    def curves(self, frames: slice) -> Iterator[Curve]:
        for marker in self.session.selected[-MOST_PLOTTED:]:
            yield self.session.tracks.error[frames, marker].copy(), marker_colour(marker)

    def labels(self) -> tuple[str, str]:
        return "Reprojection error", "px"

    def limits(self, curves: list[Array]) -> tuple[float, float]:
        """From zero, and never so fine that a tenth of a pixel looks alarming."""
        return 0.0, max(super().limits(curves)[1], 0.5)
