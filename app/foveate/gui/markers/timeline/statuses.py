"""The timeline's ruler, and its rows of each marker's status in every frame."""

import math

import numpy as np
from PyQt6.QtCore import QEvent, QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QHelpEvent, QMouseEvent, QPainter
from PyQt6.QtWidgets import QToolTip

from foveate.arrays import Array
from foveate.gui import pictures, theme
from foveate.gui.markers.timeline.strip import LEFT, FrameAxis, Strip
from foveate.gui.widgets import controls
from foveate.markers.tracking.association.motion import runs
from foveate.markers.tracks import Status
from foveate.study.markers.doubts import markers_in

# From the most to the least worth a look. They differ in lightness as well as in hue.
LOOKS = {
    Status.MISSING: ("missing", "#0b0c0f"),
    Status.FILLED: ("interpolated", "#d683b1"),
    Status.ONE_VIEW: ("one view", "#56b4e9"),
    Status.MANUAL: ("by hand", "#f5f5f5"),
    Status.BOTH_VIEWS: ("both views", "#2a6f5f"),
}
_RANK = np.argsort(list(LOOKS)).astype(np.uint8)
_COLOURS = np.array([QColor(colour).getRgb()[:3] for _, colour in LOOKS.values()], np.uint8)
TALLEST_ROW, SMALLEST_NAME = 22, 9
LABEL = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextDontClip


def column_starts(frames: int, width: float) -> Array:
    """The first frame of each column of pixels, or each frame where there is room for all."""
    columns = min(frames, int(width))
    return np.arange(columns) * frames // columns


class FrameRuler(Strip):
    """Frame numbers, with a line under the frames that are marked as reviewed."""

    def __init__(self, axis: FrameAxis) -> None:
        super().__init__(axis)
        self.setFixedHeight(self.fontMetrics().height() + 4)
        self.setToolTip(
            "Drag to move through the frames, Shift and drag to select frames, turn the wheel to zoom"
        )

    def draw(self, painter: QPainter) -> None:
        shown = self.axis.shown
        steps = (digit * 10**power for power in range(9) for digit in (1, 2, 5))
        step = next(step for step in steps if step * self.frame_width >= 56)
        painter.setPen(QColor(theme.MUTED))
        painter.drawText(QRectF(0, 0, LEFT - 8, self.height()), LABEL, "frame")
        for frame in range(-(-shown.start // step) * step, shown.stop, step):
            x = self.box_of(range(frame, frame + 1), 0).center().x()
            painter.drawLine(QPointF(x, self.height() - 4), QPointF(x, self.height()))
            painter.drawText(QPointF(x + 4, self.height() - 5), str(frame))
        reviewed = self.session.part.reviewed[shown.start : shown.stop]
        for run in runs(reviewed):
            box = self.box_of(shown[run.start : run.stop])
            painter.fillRect(box.adjusted(0, self.height() - 3, 0, 0), QColor(theme.GOOD))


class StatusRows(Strip):
    """Where a pixel covers many frames it shows the one most worth a look, so no gap can hide."""

    def __init__(self, axis: FrameAxis) -> None:
        super().__init__(axis)
        self.setMinimumHeight(40)

    @property
    def row_height(self) -> float:
        return min(TALLEST_ROW, self.height() / max(len(self.session.visible), 1))

    def marker_at(self, y: float) -> int | None:
        visible, row = self.session.visible, int(y // self.row_height)
        return visible[row] if 0 <= row < len(visible) else None

    def clicked(self, event: QMouseEvent) -> None:
        if (marker := self.marker_at(event.position().y())) is not None:
            self.session.pick(marker, bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier))

    def event(self, event: QEvent | None) -> bool:
        if isinstance(event, QHelpEvent) and (marker := self.marker_at(event.y())) is not None:
            QToolTip.showText(
                event.globalPos(), controls.tooltip(self.describe(self.frame_at(event.x()), marker))
            )
            return True
        return super().event(event)

    def describe(self, frame: int, marker: int) -> str:
        tracks = self.session.tracks
        name, error = tracks.names[marker], tracks.error[frame, marker]
        text = f"{name}, frame {frame}: {LOOKS[self.session.status[frame, marker]][0]}"
        text += f", reprojection error {error:.2f} px" if np.isfinite(error) else ""
        doubts = (
            doubt
            for doubt in tracks.doubts
            if doubt.first <= frame <= doubt.last and name in markers_in(doubt, tracks)
        )
        return "\n".join([text, *(doubt.reason for doubt in doubts)])

    def draw(self, painter: QPainter) -> None:
        visible, shown = self.session.visible, self.axis.shown
        if not visible:
            painter.setPen(QColor(theme.MUTED))
            hint = "Once tracked, each marker's status shows here."
            painter.drawText(self.area, Qt.AlignmentFlag.AlignCenter, hint)
            return
        ranks = _RANK.take(self.session.status[shown.start : shown.stop])
        ranks = np.minimum.reduceat(ranks, column_starts(len(shown), self.area.width()))
        rows = QRectF(LEFT, 0, self.area.width(), self.row_height * len(visible))
        painter.drawImage(rows, pictures.to_picture(_COLOURS[ranks.T[visible]]))
        self._draw_names(painter, visible)
        self._draw_doubts(painter, visible)

    def _draw_names(self, painter: QPainter, visible: list[int]) -> None:
        """Thin rows are named in two columns. Of thinner ones some are, and the selected ones over them."""
        height, font = self.row_height, painter.font()
        font.setPixelSize(int(np.clip(height - 1, SMALLEST_NAME, 12)))
        painter.setFont(font)
        for row, marker in enumerate(visible):
            if height >= 4:
                painter.fillRect(QRectF(LEFT, round(row * height), self.area.width(), 1), QColor(theme.FIELD))
            painter.fillRect(
                QRectF(LEFT - 5, row * height + 1, 3, max(height - 1, 1)), self.session.colours[marker]
            )
        columns = 1 if height >= SMALLEST_NAME else 2
        every, width = math.ceil(SMALLEST_NAME / height / columns), (LEFT - 8) / columns
        named = [
            (marker, n % columns * width, width) for n, marker in enumerate(visible[every // 2 :: every])
        ]
        selected = [marker for marker in self.session.selected if marker in visible]
        tall = max(height, SMALLEST_NAME + 2)
        for marker, left, wide in named + [(marker, 0, LEFT - 8) for marker in selected if every > 1]:
            top = (visible.index(marker) + 0.5) * height - tall / 2
            box = QRectF(left, np.clip(top, -1, self.height() - tall + 1), wide, tall)
            if marker in selected:
                painter.fillRect(box, QColor(theme.SELECTED))
            painter.setPen(QColor(theme.TEXT) if marker in selected else self.session.colours[marker])
            name = self.session.tracks.names[marker]
            painter.drawText(
                box, LABEL, painter.fontMetrics().elidedText(name, Qt.TextElideMode.ElideLeft, int(wide) - 2)
            )

    def _draw_doubts(self, painter: QPainter, visible: list[int]) -> None:
        tracks, height, colour = self.session.tracks, self.row_height, QColor(theme.WARNING)
        rows = {tracks.names[marker]: row for row, marker in enumerate(visible)}
        left, width, start = LEFT, self.frame_width, self.axis.shown.start
        painter.setClipRect(self.area)
        for doubt in tracks.doubts:
            x, wide = left + (doubt.first - start) * width, max((doubt.last - doubt.first + 1) * width, 3)
            for row in [rows[name] for name in markers_in(doubt, tracks) if name in rows]:
                painter.fillRect(QRectF(x, (row + 0.55) * height, wide, 0.45 * height), colour)
