"""Plots of the selected markers' position and reprojection error, along the timeline."""

import numpy as np
from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QPainter, QPen, QTransform

from foveate.arrays import Array
from foveate.gui import theme
from foveate.gui.markers.timeline.statuses import LABEL, column_starts
from foveate.gui.markers.timeline.strip import LEFT, FrameAxis, Strip
from foveate.gui.markers.views.drawing import polyline
from foveate.markers.tracking.association.motion import runs

MOST_PLOTTED = 4
LEAST_ERROR_RANGE = 0.5  # px; on a finer scale a tenth of a pixel would look alarming
MUTED = QColor(theme.MUTED)
AXES = [QColor(*theme.colour(axis)) for axis in range(3)]
Curve = tuple[Array, QColor]


class Curves(Strip):
    """Each column of pixels shows the least and the greatest value in its frames, so no spike can hide."""

    def __init__(self, axis: FrameAxis, tip: str) -> None:
        super().__init__(axis)
        self.setMinimumHeight(32)
        self.setToolTip(tip)

    def plot(self, painter: QPainter, curves: list[Curve], low: float, high: float) -> None:
        scale = (self.height() - 8) / max(high - low, 1e-9)
        to_screen = QTransform(self.frame_width, 0, 0, -scale, LEFT, self.height() - 4 + low * scale)
        painter.fillRect(QRectF(LEFT, round(to_screen.dy()), self.area.width(), 1), QColor(theme.RAISED))
        for values, colour in curves:
            self._draw_curve(painter, to_screen, values, colour)

    def label(self, painter: QPainter, words: list[tuple[str, QColor]], scale: str) -> None:
        """Two lines in the margin: what is plotted, and its range with the unit."""
        painter.fillRect(QRectF(0, 0, self.width(), 1), QColor(theme.BORDER))
        font = painter.font()
        font.setPixelSize(11)
        painter.setFont(font)
        right, middle = LEFT - 8, self.height() // 2
        for word, colour in reversed(words):
            painter.setPen(colour)
            painter.drawText(QRectF(0, middle - 14, right, 14), LABEL, word)
            right -= painter.fontMetrics().horizontalAdvance(f" {word}")
        painter.setPen(MUTED)
        painter.drawText(QRectF(0, middle, LEFT - 8, 14), LABEL, scale)

    @property
    def plotted(self) -> tuple[slice, list[int]]:
        """The frames and the markers."""
        return slice(self.axis.shown.start, self.axis.shown.stop), self.session.selected[-MOST_PLOTTED:]

    def _draw_curve(self, painter: QPainter, to_screen: QTransform, values: Array, colour: QColor) -> None:
        starts = column_starts(len(values), self.area.width() / 2)
        ends = np.c_[np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)]
        points = np.c_[np.repeat(starts + 0.5, 2), ends.ravel()]
        is_sparse = len(starts) == len(values)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, is_sparse)
        painter.setPen(QPen(colour, 1))
        for run in runs(np.isfinite(points[:, 1])):
            if len(run) == 2:  # a lone frame
                painter.drawEllipse(to_screen.map(QPointF(*points[run.start])), 1, 1)
            painter.drawPolyline(to_screen.map(polyline(points[run.start : run.stop])))


class PositionCurves(Curves):
    """Without 3D points, it plots x and y in the view that was last clicked."""

    def __init__(self, axis: FrameAxis) -> None:
        super().__init__(
            axis, "The selected markers' coordinates, each from its own mean over the frames in view"
        )

    def draw(self, painter: QPainter) -> None:
        session, (frames, markers) = self.session, self.plotted
        points, letters, unit = session.tracks.points3d[frames], "XYZ", session.part.unit or "cal. units"
        if markers and not any(np.isfinite(points[:, marker, 0]).any() for marker in markers):
            points, letters, unit = session.tracks.points2d[frames, :, session.active_view], "xy", "px"
        is_one = len(markers) == 1
        curves = [
            (values - np.nanmean(values), AXES[axis] if is_one else session.colours[marker])
            for marker in markers
            for axis, values in enumerate(points[:, marker].T.copy())
            if np.isfinite(values).any()
        ]
        reach = max((np.nanmax(np.abs(values)) for values, _ in curves), default=0)
        words = [(letter, AXES[axis]) for axis, letter in enumerate(letters) if is_one]
        self.label(painter, [("Position", MUTED), *words], f"±{reach:.2g} {unit}" if curves else "")
        if curves:
            self.plot(painter, curves, -reach, reach)
        elif session.tracks.names and not markers:
            painter.drawText(self.area, Qt.AlignmentFlag.AlignCenter, "Select a marker to plot it.")


class ErrorCurves(Curves):
    """With no marker selected, it plots the worst error in each frame."""

    def __init__(self, axis: FrameAxis) -> None:
        super().__init__(
            axis, "The selected markers' reprojection error, in pixels; or else each frame's worst"
        )

    def draw(self, painter: QPainter) -> None:
        frames, markers = self.plotted
        errors = self.session.tracks.error[frames]
        curves = [(errors[:, marker].copy(), self.session.colours[marker]) for marker in markers]
        curves = curves or [(np.fmax.reduce(errors, axis=1, initial=np.nan), MUTED)]
        curves = [curve for curve in curves if np.isfinite(curve[0]).any()]
        top = max([LEAST_ERROR_RANGE, *(np.nanmax(values) for values, _ in curves)])
        scale = f"0–{top:.{2 if top < 100 else 4}g} px" if curves else ""
        self.label(painter, [("Error" if markers else "Worst error", MUTED)], scale)
        self.plot(painter, curves, 0, top)
