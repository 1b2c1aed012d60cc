"""Cutting the chosen organ along the line of sight, with a lasso in the 3D view."""

import numpy as np
from PyQt6.QtCore import QEvent, QObject, QPointF, Qt
from PyQt6.QtGui import QMouseEvent, QPainter, QPolygonF

from foveate.gui import theme
from foveate.gui.organs.session import Session
from foveate.gui.organs.shaper import Shaper
from foveate.gui.organs.views.drawing import pen
from foveate.gui.viewers.view3d import SceneCanvas
from foveate.study.organs import regions


class Lasso(QObject):
    """Takes the left button while the scissors are in hand."""

    def __init__(self, session: Session, canvas: SceneCanvas) -> None:
        super().__init__(canvas)
        self._session, self._canvas = session, canvas
        self._corners: list[QPointF] = []
        canvas.overlays.append(self._draw)
        canvas.installEventFilter(self)

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        if not isinstance(event, QMouseEvent) or self._session.tool != "Scissors":
            return False
        if Qt.MouseButton.LeftButton not in event.buttons() | event.button():
            return False
        self._corners.append(event.position())
        if event.type() == QEvent.Type.MouseButtonRelease:
            corners, self._corners = self._corners, []
            self._cut(corners, keeps=bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier))
        self._canvas.update()
        return True

    def _cut(self, corners: list[QPointF], keeps: bool) -> None:
        size, viewpoint = (self._canvas.width(), self._canvas.height()), self._canvas.viewpoint
        inside = regions.polygon(size[::-1], np.array([(at.y(), at.x()) for at in corners]))
        if inside.any():
            seen = viewpoint.project(np.r_[np.eye(3), np.zeros((1, 3))], size)[:, ::-1]
            Shaper(self._session).cut(np.c_[(seen[:3] - seen[3]).T, seen[3]], inside, keeps)

    def _draw(self, painter: QPainter) -> None:
        painter.setPen(pen(theme.WARNING, 1.5))
        painter.drawPolygon(QPolygonF(self._corners))
