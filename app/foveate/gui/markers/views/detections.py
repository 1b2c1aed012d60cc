"""Brackets in the views on whatever a detector scores above a threshold."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from PyQt6.QtCore import QLineF, QObject, QPointF
from PyQt6.QtGui import QColor, QPainter, QPen, QTransform

from foveate.arrays import Array
from foveate.gui import theme
from foveate.gui.loader import Loader
from foveate.gui.markers.views.drawing import ring_radius
from foveate.gui.markers.views.view import MarkerView

if TYPE_CHECKING:
    from foveate.markers.detection.detector import Detector

MOST_DRAWN = 300
BRACKETS = [
    (QPointF(x, y), end) for x in (-1, 1) for y in (-1, 1) for end in (QPointF(x / 3, y), QPointF(x, y / 3))
]


class Detections(QObject):
    """Each frame's candidates are scored once. Moving the threshold only chooses among them."""

    def __init__(self, view: MarkerView) -> None:
        super().__init__(view)
        self.view, self._loader = view, Loader(self)
        self._detector: Detector | None = None
        self._threshold = 1.0
        self._candidates: Array | None = None
        self._scored: tuple[object, ...] = ()
        view.canvas.overlays.append(self._draw)
        view.canvas.image_changed.connect(self._score)

    @property
    def passed(self) -> list[list[float]]:
        """The x, y and score of each."""
        found = self._candidates
        return [] if found is None else found[found[:, 2] >= self._threshold].tolist()

    def show(self, detector: Detector | None, threshold: float) -> None:
        self._detector, self._threshold = detector, threshold
        self._score()
        self.view.canvas.update()

    def _score(self) -> None:
        view, detector, pixels = self.view.view, self._detector, self.view.shown.pixels
        box = self.view.session.part.settings.regions[view]
        if (detector, self.view.shown, box) == self._scored:
            return
        self._scored, self._candidates = (detector, self.view.shown, box), None
        self._loader.drop()
        if detector and pixels is not None:
            self._loader.request(partial(detector.for_view(view).detect, pixels, 0, box=box), self._keep)

    def _keep(self, candidates: Array) -> None:
        self._candidates = candidates[:MOST_DRAWN]
        self.view.canvas.update()

    def _draw(self, painter: QPainter, transform: QTransform) -> None:
        reach = ring_radius(transform, self.view.session.diameter) + 2
        places = (transform.map(QPointF(x, y)) for x, y, _ in self.passed)
        arms = [QLineF(at + corner * reach, at + end * reach) for at in places for corner, end in BRACKETS]
        for pen in (QPen(QColor(0, 0, 0, 170), 3), QPen(QColor(theme.ACCENT), 1.5)) if arms else ():
            painter.setPen(pen)
            painter.drawLines(*arms)
