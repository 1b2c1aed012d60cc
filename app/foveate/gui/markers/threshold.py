"""Feeds the Threshold panel with the detectors' ROC curves, and shows in the views what passes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from PyQt6.QtCore import QLineF, QPointF
from PyQt6.QtGui import QColor, QPainter, QPen, QTransform

from foveate.arrays import Array
from foveate.gui import theme, widgets
from foveate.gui.loader import Loader
from foveate.gui.markers.drawing import ring_radius
from foveate.gui.markers.session import Session
from foveate.gui.markers.training import DetectorTraining
from foveate.gui.markers.view import MarkerView
from foveate.gui.threshold_panel import Curve, ThresholdPanel
from foveate.study.history import Assign
from foveate.study.markers import detecting
from foveate.study.markers.blocks import copy_of

if TYPE_CHECKING:
    from foveate.markers.detection.detector import Detector
    from foveate.markers.detection.roc import Mistake

HINT = (
    "Measure compares the default network, the paper's network and template matching. It takes imported "
    "points as the truth, or else the frames marked as reviewed, or else synthetic markers."
)
MISTAKES_LISTED, MOST_DRAWN = 30, 500


class DetectorThreshold(ThresholdPanel):
    """Each frame's candidates are scored once. Moving the threshold only chooses among them."""

    def __init__(self, session: Session, views: Sequence[MarkerView], training: DetectorTraining) -> None:
        measure = widgets.button(
            "Measure", lambda: self.measure(), "chart-bell-curve-cumulative", primary=True
        )
        use = widgets.button(
            "Track with this", lambda: self._use(), tip="Make the chosen method the study's detector"
        )
        super().__init__(
            HINT, "false detections in a picture", "share of markers found", measure, use, least_x=0.01
        )
        self.session, self.views, self.training = session, views, training
        self.measure_button, self.use_button = measure, use
        self.measurement: detecting.Measurement | None = None
        self.candidates: dict[int, Array] = {}  # (n, 3) for each view, of what `_scored` names
        self._scored: tuple[object, ...] = ()
        self._measured_on: tuple[object, ...] = ()
        self._loader, self._is_shown = Loader(self), False
        for view in views:
            view.canvas.overlays.append(partial(self._draw, view))
        views[-1].canvas.image_changed.connect(self._score)
        views[0].canvas.image_changed.connect(self._score)
        self.moved.connect(self._repaint)
        self.chosen.connect(self._choose_threshold)
        self.activated.connect(self._refresh)
        training.mistake_chosen.connect(self._go_to)
        session.changed.connect(self._refresh)
        session.shell.jobs.changed.connect(self._refresh_buttons)
        self._refresh()

    @property
    def detector(self) -> Detector | None:
        """The one that the slider acts on."""
        return (
            list(self.measurement.detectors.values())[self.active]
            if self.measurement
            else self.session.part.detector
        )

    def measure(self) -> None:
        part = replace(self.session.part, tracks=copy_of(self.session.tracks))
        self.session.shell.jobs.run(
            "Measuring the detectors", partial(detecting.measure, part), self._show_measurement
        )

    def set_shown(self, is_shown: bool) -> None:
        """The crosses are in the views only while this panel is."""
        self._is_shown = is_shown
        self._score()
        self._repaint()

    def _show_measurement(self, measurement: detecting.Measurement) -> None:
        self.measurement, self._measured_on = measurement, self._basis
        curves = [
            Curve(title, roc.thresholds, roc.false_per_image, roc.recall, roc.area, roc.at, (each.lowest_score, each.highest_score))
            for (title, each), roc in zip(measurement.detectors.items(), measurement.rocs, strict=True)
        ]  # fmt: skip
        self.show_curves(curves, measurement.truth)
        if self.session.part.detector is None:
            self._use()
        self._refresh()

    @property
    def _basis(self) -> tuple[object, ...]:
        part = self.session.part
        return part, part.truth, part.reviewed.tobytes()

    def _refresh(self) -> None:
        part, measurement = self.session.part, self.measurement
        if measurement and (
            self._measured_on != self._basis or part.detector not in (None, *measurement.detectors.values())
        ):
            self.measurement = None
        if not self.measurement:
            self.show_hint(HINT if part.videos else "Open videos first.", can_slide=part.detector is not None)
        if detector := self.detector:
            chosen = part.settings.threshold if detector is part.detector else None
            self.set_threshold(detector.threshold if chosen is None else chosen)
        self._list_mistakes()
        self._refresh_buttons()
        self._score()
        self._repaint()

    def _refresh_buttons(self) -> None:
        self.measure_button.setEnabled(bool(self.session.part.videos) and not self.session.shell.jobs.busy)
        self.use_button.setVisible(self.detector is not self.session.part.detector)

    def _choose_threshold(self, threshold: float) -> None:
        part = self.session.part
        if self.detector is part.detector:
            self.session.do(
                Assign("Set threshold", part, settings=replace(part.settings, threshold=threshold))
            )
            self.session.shell.say("The next run uses this threshold")
        self._list_mistakes()

    def _use(self) -> None:
        if detector := self.detector:
            self.training.use_detector(detector)

    def _list_mistakes(self) -> None: ...

    def _go_to(self, mistake: Mistake) -> None: ...

    def _score(self) -> None:
        detector, pictures = self.detector, [view.shown for view in self.views]
        wanted, regions = (
            (detector, *pictures, self.session.part.settings.regions),
            self.session.part.settings.regions,
        )
        if not self._is_shown or wanted == self._scored:
            return

        def work() -> dict[int, Array]:
            shown = (
                (view, picture.pixels)
                for view, picture in enumerate(pictures)
                if detector and picture.pixels is not None
            )
            return {
                view: detector.for_view(view).detect(pixels, 0, box=regions[view])
                for view, pixels in shown
                if detector
            }

        def keep(candidates: dict[int, Array]) -> None:
            if wanted == self._scored:
                self.candidates = candidates
                self._repaint()

        self._scored, self.candidates = wanted, {}
        self._loader.request(work, keep)

    def _repaint(self) -> None:
        for view in self.views:
            view.canvas.update()

    def _draw(self, view: MarkerView, painter: QPainter, transform: QTransform) -> None:
        if not self._is_shown or view.view not in self.candidates:
            return
        found = self.candidates[view.view][:MOST_DRAWN]
        reach, arms = ring_radius(transform, self.session.diameter), []
        for x, y, _ in found[found[:, 2] >= self.threshold].tolist():
            at = transform.map(QPointF(x, y))
            arms += [
                QLineF(at + arm * 0.45, at + arm)
                for arm in (QPointF(i, j) * reach for i in (-1, 1) for j in (-1, 1))
            ]
        for pen in QPen(QColor(0, 0, 0, 170), 3), QPen(QColor(theme.WARNING), 1.5):
            painter.setPen(pen)
            painter.drawLines(*arms) if arms else None
