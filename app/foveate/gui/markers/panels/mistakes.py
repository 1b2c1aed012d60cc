"""A detector's worst mistakes: lists them, and shows one in its view."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from PyQt6.QtCore import QPointF
from PyQt6.QtGui import QColor, QPainter, QPen, QTransform

from foveate.gui import theme
from foveate.gui.markers.views import drawing
from foveate.gui.markers.views.view import MARGIN, MarkerView
from foveate.gui.training.panel import TrainingPanel
from foveate.gui.viewers.image_view import draw_text
from foveate.gui.widgets.fields import FieldGuard

if TYPE_CHECKING:
    from foveate.markers.detection.roc import Mistake, Roc
    from foveate.markers.detection.truth import Truth

LISTED = 30
WORDS = {"false": "Not a marker", "missed": "Missed marker"}


class Mistakes:
    def __init__(self, views: Sequence[MarkerView], panel: TrainingPanel) -> None:
        self.views, self.panel, self.session = views, panel, views[0].session
        self.chosen: Mistake | None = None
        self._truth: Truth | None = None
        panel.mistake_chosen.connect(self._go_to)
        panel.mistakes.installEventFilter(FieldGuard(panel))  # The arrow keys step through the list.
        for view in views:
            view.canvas.top_overlays.append(partial(self._draw, view))

    def show(self, roc: Roc, truth: Truth, threshold: float) -> None:
        self.clear()
        self._truth, mistakes = truth, roc.mistakes(threshold, LISTED)
        self.panel.show_mistakes([(self._describe(mistake), mistake) for mistake in mistakes])

    def clear(self) -> None:
        self.chosen = None
        self.panel.show_mistakes([])
        for view in self.views:
            view.canvas.update()

    def _describe(self, mistake: Mistake) -> str:
        place = f"camera {mistake.view + 1}, frame {mistake.frame}"
        return f"{WORDS[mistake.kind]}, score {mistake.score:.2f}: {place}"

    def _go_to(self, mistake: Mistake) -> None:
        self.chosen, self.session.active_view = mistake, mistake.view
        self.session.jump(mistake.frame - mistake.view * self.session.part.settings.offset)
        canvas = self.views[mistake.view].canvas
        canvas.look_at(QPointF(mistake.x, mistake.y), max(canvas.zoom, 2))

    def _draw(self, view: MarkerView, painter: QPainter, transform: QTransform) -> None:
        """The loupe shows what the detector was given, since a synthetic marker is not in the video."""
        mistake, shown = self.chosen, (view.view, self.session.part.frame_of(view.view, view.shown.frame))
        if not (mistake and self._truth and (mistake.view, mistake.frame) == shown):
            return
        colour, diameter = QColor(theme.BAD), self.session.diameter
        radius = 2 * drawing.ring_radius(transform, diameter)
        painter.setPen(QPen(colour, 2.5))
        painter.drawEllipse(transform.map(QPointF(mistake.x, mistake.y)), radius, radius)
        [known] = [frame for frame in self._truth.frames if (frame.view, frame.index) == shown]
        corner = QPointF(MARGIN, view.canvas.height() - drawing.LOUPE_SIDE - MARGIN)
        drawing.draw_loupe(painter, corner, known.pixels, np.array([mistake.x, mistake.y]), diameter, colour)
        draw_text(painter, corner - QPointF(0, 18), WORDS[mistake.kind], colour)
