"""The wall in the 3D view, coloured by a measure, and the key to its colours."""

from collections.abc import Sequence

import numpy as np
from PyQt6.QtCore import QRectF, Qt
from PyQt6.QtGui import QColor, QPainter, QPaintEvent
from PyQt6.QtWidgets import QWidget

from foveate.arrays import Array
from foveate.gui import theme
from foveate.gui.deformation.series import Series
from foveate.gui.pictures import to_picture
from foveate.gui.scene.shapes import Lines, Shape, Spheres, Surface, Viewpoint
from foveate.gui.viewers.view3d import View3D
from foveate.markers.deformation.analysis import Deformation
from foveate.markers.deformation.wall import WallMap
from foveate.reports.deformation import formatting

SHAPES = "wall", "long axis", "axis ends"


class WallView(QWidget):
    """The widget is the colour scale, which shows while the wall is coloured."""

    def __init__(self, view: View3D) -> None:
        super().__init__()
        self._view = view
        self._wall: WallMap | None = None
        self._changes = np.zeros((0, 0))  # (regions, frames) from the value at rest
        self._rest, self._limit = 0, 1.0
        self.is_upright = False  # whether the view has been turned to this heart
        self.setFixedSize(150, 20)
        self.setToolTip("The colours of the wall in the 3D view. Grey is not determined.")
        self.hide()

    def show_result(
        self, result: Deformation | None, measure: str = "", shown: Sequence[Series] = ()
    ) -> None:
        self._wall = wall = WallMap(result, result.ventricle) if result and result.ventricle else None
        is_coloured = False
        if result and wall:
            values, unknown = (
                {series.name: series.values for series in shown},
                np.full(len(result.points), np.nan),
            )
            self._rest, self._mesh = formatting.at_rest(measure), wall.mesh()
            self._changes = (
                np.reshape([values.get(name, unknown) for name in wall.regions], (-1, len(unknown)))
                - self._rest
            )
            self._limit = formatting.colour_limit(self._changes[:, result.peaks])
            is_coloured = bool(np.isfinite(self._changes).any())
            if not self.is_upright:
                self._turn_upright(wall)
        self.setVisible(is_coloured)
        self.update()

    def set_frame(self, frame: int) -> None:
        if self._wall or SHAPES[0] in self._view.shapes:
            others = {name: shape for name, shape in self._view.shapes.items() if name not in SHAPES}
            is_there = self._wall and frame < self._changes.shape[1] and self._view.isVisible()
            self._view.set_shapes(others | (self._shapes(frame) if is_there else {}))

    def _turn_upright(self, wall: WallMap) -> None:
        """Seen from the side, with the base up."""
        self.is_upright, (right, away) = True, wall.across()
        self._view.home = Viewpoint(np.array([right, wall.ventricle.axis, -away])).turned(0, 0.35)
        self._view.fit()

    def _shapes(self, frame: int) -> dict[str, Shape]:
        wall, (places, triangles) = self._wall, self._mesh
        assert wall
        colours = formatting.colours(wall.blend(places, self._changes[:, frame]), self._limit)
        apex, base = wall.carry(wall.axis_ends(), frame)
        ends: Array = np.array([apex, base]) + np.outer((-0.1, 0.2), base - apex)
        surface = Surface(wall.carry(places, frame), triangles, colours, opacity=0.9, pickable=False)
        tips = Spheres(
            ends, formatting.NO_VALUE, wall.ventricle.radius / 60, ("apex", "base"), pickable=False
        )
        return dict(zip(SHAPES, (surface, Lines(ends, (235, 235, 235)), tips), strict=True))

    def paintEvent(self, event: QPaintEvent | None) -> None:
        bar, middle = QRectF(48, 5, self.width() - 96, 10), Qt.AlignmentFlag.AlignCenter
        with QPainter(self) as painter:
            painter.drawImage(bar, to_picture(formatting.colours(np.linspace(-1, 1, 64)[None], 1)))
            painter.setPen(QColor(theme.MUTED))
            for left, value in (0, self._rest - self._limit), (bar.right(), self._rest + self._limit):
                painter.drawText(QRectF(left, 0, 48, self.height()), middle, formatting.number(value, 2))
