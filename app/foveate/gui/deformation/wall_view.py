"""The wall in the 3D view, coloured by a measure, and the key to its colours."""

from collections.abc import Callable

import numpy as np
from PyQt6.QtCore import QRectF, Qt
from PyQt6.QtGui import QColor, QPainter, QPaintEvent
from PyQt6.QtWidgets import QWidget

from foveate.arrays import Array
from foveate.gui import theme
from foveate.gui.pictures import to_picture
from foveate.gui.scene.shapes import Lines, Shape, Spheres, Surface, Viewpoint
from foveate.gui.viewers.view3d import View3D
from foveate.markers.deformation.result import Deformation
from foveate.markers.deformation.strain.measures import MEASURES, at_rest
from foveate.markers.deformation.ventricle.segments import WHOLE_WALL, Wall
from foveate.markers.deformation.ventricle.surface import SPOKES, WallSurface
from foveate.reports.deformation import formatting

SHAPES = "wall", "long axis", "axis ends"
WHITE = (235, 235, 235)


class WallView(QWidget):
    """The widget is the colour scale, which shows while the wall is coloured."""

    def __init__(self, view: View3D) -> None:
        super().__init__()
        self._view = view
        self._surface: WallSurface | None = None
        self._result: Deformation | None = None
        self._colour_by: Callable[[int], Array] | None = None  # a frame's change from rest in each segment
        self._rest, self._limit = 0, 1.0
        self.is_upright = False  # whether the view has been turned to this heart
        self.setFixedSize(150, 20)
        self.setToolTip("The colours of the wall in the 3D view. Grey has no marker near it.")
        self.hide()

    def show_result(self, result: Deformation | None, measure: str = "") -> None:
        fit = result.wall if result else None
        if result is not self._result:
            self._surface = WallSurface(fit, result.shape) if result and fit else None
        if result and self._result and result.settings.septum != self._result.settings.septum:
            self.is_upright = False
        self._result, self._colour_by = result, None
        if result and fit:
            strain, self._rest = fit.strain(WHOLE_WALL, fit.covered), at_rest(measure)
            if measure in MEASURES and strain.has(measure):
                self._colour_by = lambda frame: strain.at([frame]).by_segment(measure)[0] - self._rest
                self._limit = formatting.colour_limit(
                    strain.at(result.peaks).by_segment(measure) - self._rest
                )
            if not self.is_upright:
                self._turn_upright(fit.wall)
        self.setVisible(self._colour_by is not None)
        self.update()

    def set_frame(self, frame: int) -> None:
        result, surface = self._result, self._surface
        if surface or SHAPES[0] in self._view.shapes:
            shapes = {name: shape for name, shape in self._view.shapes.items() if name not in SHAPES}
            if result and surface and frame < len(result.points) and self._view.isVisible():
                shapes |= self._shapes(result, surface, frame)
            self._view.set_shapes(shapes)

    def _turn_upright(self, wall: Wall) -> None:
        """Seen from the front, with the base up."""
        self.is_upright, (lateral, anterior) = True, wall.across
        self._view.home = Viewpoint(np.array([lateral, wall.ventricle.axis, anterior])).turned(0, 0.35)
        if self._result and self._surface:  # The wall reaches beyond its markers.
            whole = Lines(self._surface.through(self._result.shape), WHITE)
            self._view.canvas.look_from(self._view.home.fitted([whole]))

    def _shapes(self, result: Deformation, surface: WallSurface, frame: int) -> dict[str, Shape]:
        changes = surface.blend(self._colour_by(frame)) if self._colour_by else 0 * surface.measured
        share = surface.measured[:, None]
        colours = share * formatting.colours(changes, self._limit) + (1 - share) * formatting.NO_VALUE
        points = surface.through(result.points[frame])
        rings = points.reshape(-1, SPOKES, 3)
        apex, base = rings[0].mean(0), rings[-1].mean(0)
        places, labels = [apex - 0.06 * (base - apex), base + 0.15 * (base - apex)], ["apex", "base"]
        if result.settings.septum:
            places, labels = [*places, rings[-1, SPOKES // 2]], [*labels, "septum"]
        radius = float(np.ptp(surface.places, axis=0).max()) / 150
        shapes = (
            Surface(points, surface.triangles, colours.astype(np.uint8), pickable=False),
            Lines(np.array(places[:2]), WHITE),
            Spheres(np.array(places), WHITE, radius, labels, pickable=False),
        )
        return dict(zip(SHAPES, shapes, strict=True))

    def paintEvent(self, event: QPaintEvent | None) -> None:
        bar, middle = QRectF(48, 5, self.width() - 96, 10), Qt.AlignmentFlag.AlignCenter
        with QPainter(self) as painter:
            painter.drawImage(bar, to_picture(formatting.colours(np.linspace(-1, 1, 64)[None], 1)))
            painter.setPen(QColor(theme.MUTED))
            for left, value in (0, self._rest - self._limit), (bar.right(), self._rest + self._limit):
                painter.drawText(QRectF(left, 0, 48, self.height()), middle, formatting.number(value, 2))
