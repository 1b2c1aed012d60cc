"""Feeds the Threshold panel with the detectors' ROC curves."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from foveate.gui.markers.panels.training import DetectorTraining
from foveate.gui.markers.views.detections import Detections
from foveate.gui.markers.views.view import MarkerView
from foveate.gui.widgets import controls
from foveate.gui.widgets.threshold_panel import Curve, ThresholdPanel
from foveate.markers.detection.settings import TITLES
from foveate.study.markers import detecting
from foveate.study.markers.setup import change_settings

if TYPE_CHECKING:
    from foveate.markers.detection.detector import Detector

HINT = (
    "Compare draws ROC curves for the default network, the 1999 paper's network and template matching. They "
    "are scored on imported reference points, or else on checked frames, or else on simulated markers."
)


class DetectorThreshold(ThresholdPanel):
    def __init__(self, views: Sequence[MarkerView], training: DetectorTraining) -> None:
        measure = controls.button(
            "Compare",
            lambda: self._measure(),
            "chart-bell-curve-cumulative",
            "Draw the three ROC curves",
            primary=True,
        )
        use = controls.button(
            "Track with this", lambda: self._use(), tip="Make the chosen method the detector"
        )
        super().__init__(HINT, "false detections per image", "sensitivity", measure, use, least_x=0.01)
        self.session, self.training = training.session, training
        self.measure_button, self.use_button = measure, use
        self.measurement: detecting.Measurement | None = None
        self.detections = [Detections(view) for view in views]
        self._is_shown = False
        self.moved.connect(self._show_detections)
        self.chosen.connect(self._choose_threshold)
        self.activated.connect(self._refresh)
        self.session.changed.connect(self._refresh)
        self.session.shell.jobs.changed.connect(self._refresh_buttons)
        self._refresh()

    @property
    def detector(self) -> Detector | None:
        """The one that the slider acts on."""
        return self.measurement.detectors[self.active] if self.measurement else self.session.part.detector

    def set_shown(self, is_shown: bool) -> None:
        """The brackets are in the views only while this panel is."""
        self._is_shown = is_shown
        self._refresh()

    def _measure(self) -> None:
        work = partial(detecting.measure, self.session.snapshot(), with_rivals=True)
        self.session.shell.jobs.run("Comparing the detectors", work, self._show_measurement)

    def _show_measurement(self, measured: detecting.Measurement) -> None:
        self.measurement, curves = measured, []
        for detector, roc in zip(measured.detectors, measured.rocs, strict=True):
            points, limits = (
                (roc.thresholds, roc.false_per_image, roc.recall),
                (detector.lowest_score, detector.highest_score),
            )
            curves.append(Curve(TITLES[detector.method], *points, roc.area, roc.at, limits))
        self.show_curves(curves, f"Scored on {measured.truth.description}.")
        if self.session.part.detector is None:
            self._use()
        self._refresh()
        self._list_mistakes()

    def _refresh(self) -> None:
        part = self.session.part
        if self.measurement and not self.measurement.holds_for(part):
            self.measurement = None
        if not self.measurement:
            self.show_hint(HINT if part.videos else "Open videos first.", can_slide=part.detector is not None)
        if detector := self.detector:
            self.set_threshold(detecting.threshold_of(part, detector))
        self._refresh_buttons()
        self._show_detections()

    def _refresh_buttons(self) -> None:
        self.measure_button.setEnabled(bool(self.session.part.videos) and not self.session.shell.jobs.busy)
        self.use_button.setVisible(self.detector is not self.session.part.detector)

    def _show_detections(self) -> None:
        for detections in self.detections:
            detections.show(self.detector if self._is_shown else None, self.threshold)

    def _choose_threshold(self, threshold: float) -> None:
        if self.detector is self.session.part.detector:
            self.session.do(change_settings(self.session.part, threshold=threshold))
            self.session.shell.say("Track now uses this threshold")
        self._list_mistakes()

    def _use(self) -> None:
        if detector := self.detector:
            self.training.use_detector(detector, self.threshold if self.measurement and self.active else None)

    def _list_mistakes(self) -> None:
        if measured := self.measurement:
            self.training.worst.show(measured.rocs[self.active], measured.truth, self.threshold)
