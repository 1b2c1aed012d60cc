"""A picture of the calibration object, with each bead's residual drawn over it."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from PyQt6.QtCore import QPointF, Qt, pyqtSignal
from PyQt6.QtGui import QColor, QPainter, QPen, QTransform

from foveate.arrays import Array
from foveate.gui import theme
from foveate.gui.viewers.canvas import Pointer, Tool
from foveate.gui.viewers.image_view import ImageView, draw_text
from foveate.markers.calibration.calibrate import Calibration, State
from foveate.markers.calibration.target import Target

RESIDUAL_GAIN = 50
RADIUS = 7.0  # of a mark, on screen
COLOURS = {State.USED: theme.GOOD, State.OUTLIER: theme.BAD, State.SHAPED: theme.ACCENT}
LEGEND = f"○ used, with its residual × {RESIDUAL_GAIN}     □ rejected     ◌ overlapped, shaped or not found"


class PickTool(Tool):
    def __init__(self, view: BeadView) -> None:
        self.view = view

    def press(self, at: Pointer) -> bool:
        if self.view.value_at(at) is not None:
            self.view.picked.emit(at.x, at.y)
        return True


class BeadView(ImageView):
    picked = pyqtSignal(float, float)

    def __init__(self, title: str) -> None:
        super().__init__(title)
        self.target: Target | None = None
        self.result: Calibration | None = None
        self.picks: Mapping[int, Array] = {}
        self.canvas.overlays += [self._draw_beads, self._draw_picks]

    def show_state(
        self, target: Target | None, result: Calibration | None, picks: Mapping[int, Array]
    ) -> None:
        self.target, self.result, self.picks = target, result, picks
        self.canvas.update()

    def set_picking(self, is_picking: bool) -> None:
        self.canvas.tool = PickTool(self) if is_picking else Tool()
        self.canvas.setCursor(Qt.CursorShape.CrossCursor if is_picking else Qt.CursorShape.ArrowCursor)

    def describe(self, at: Pointer, value: float) -> str:
        if self.result and self.target:
            distances = np.linalg.norm(self.result.expected - (at.x, at.y), axis=1)
            bead = int(distances.argmin())
            if distances[bead] * self.canvas.transform.m11() < 2 * RADIUS:
                residual = self.result.residuals_px[bead]
                off = "" if np.isnan(residual) else f", {residual:.2f} px off"
                return f"Bead {self.target.label(bead)}: {self.result.states[bead]}{off}"
        return super().describe(at, value)

    def _draw_beads(self, painter: QPainter, transform: QTransform) -> None:
        if self.result is None or self.target is None:
            return
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for bead, state in enumerate(self.result.states):
            expected, found = self.result.expected[bead], self.result.found[bead]
            at, colour = transform.map(QPointF(*expected)), QColor(COLOURS.get(state, theme.WARNING))
            painter.setPen(
                QPen(colour, 1.6, Qt.PenStyle.DotLine if np.isnan(found[0]) else Qt.PenStyle.SolidLine)
            )
            if state is State.OUTLIER:
                painter.drawRect(
                    round(at.x() - RADIUS), round(at.y() - RADIUS), int(2 * RADIUS), int(2 * RADIUS)
                )
                painter.drawLine(at, transform.map(QPointF(*found)))
            else:
                painter.drawEllipse(at, RADIUS, RADIUS)
            if state is State.USED:
                painter.drawLine(at, transform.map(QPointF(*expected + RESIDUAL_GAIN * (found - expected))))
            if state is State.OUTLIER or bead in self.target.references:
                draw_text(painter, at + QPointF(RADIUS + 3, 0), self.target.label(bead), colour)

    def _draw_picks(self, painter: QPainter, transform: QTransform) -> None:
        if self.result or self.target is None:
            return
        for bead, (x, y) in self.picks.items():
            at, colour = transform.map(QPointF(x, y)), QColor(theme.ACCENT)
            painter.setPen(QPen(colour, 1.6))
            for arm in QPointF(RADIUS, 0), QPointF(0, RADIUS):
                painter.drawLine(at - arm, at + arm)
            draw_text(painter, at + QPointF(RADIUS + 3, 0), self.target.label(bead), colour)
