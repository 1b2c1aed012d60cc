"""Feeds the Training panel with the marker detector's trainings."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from foveate.arrays import Array
from foveate.gui.loader import Loader
from foveate.gui.markers.panels.mistakes import Mistakes
from foveate.gui.markers.session import Session
from foveate.gui.markers.views.view import MarkerView
from foveate.gui.training.options import Choice, Number
from foveate.gui.training.panel import Respond, TrainingPanel
from foveate.markers.detection.settings import TITLES
from foveate.nets.watch import Watch
from foveate.progress import Progress
from foveate.study.markers import detecting, setup

if TYPE_CHECKING:
    from foveate.markers.detection.detector import Detector

HINT = "The detector learns from synthetic markers on these videos' own background. Track trains one too."
OPTIONS = (
    Choice("method", "Method", {title: method for method, title in TITLES.items()}),
    Choice("bright", "Markers are", {"dark or bright": None, "dark": False, "bright": True}),
    Number("steps", "Steps", 100, 1_000_000, tip="How long it trains", step=100),
    Number("hidden", "Hidden nodes", 2, 512, tip="In the first hidden layer. The paper tried 3, 4 and 5."),
    Number("window", "Window", 5, 31, unit="px", tip="The side of the paper's window or template", step=2),
)


class DetectorTraining(TrainingPanel):
    def __init__(self, session: Session, views: Sequence[MarkerView]) -> None:
        super().__init__(session.shell.jobs, OPTIONS, HINT)
        self.session, self.worst = session, Mistakes(views, self)
        self._measurer, self._is_shown = Loader(self), False
        self._measured: detecting.Measurement | None = None
        self.can_train = lambda: session.part.videos
        self.respond = self._respond
        self.train_requested.connect(self._train)
        self.model_chosen.connect(self.use_detector)
        session.opened.connect(self.clear)
        session.changed.connect(self.refresh_buttons)
        session.changed.connect(self._find_mistakes)
        session.frame_changed.connect(self.refresh_response)

    def use_detector(self, detector: Detector, threshold: float | None = None) -> None:
        self.session.do(setup.set_detector(self.session.part, detector, threshold))
        self.session.shell.say(f"Track now uses this detector, for {detector.appearance}")

    def set_shown(self, is_shown: bool) -> None:
        self._is_shown = is_shown
        self.refresh_response()
        self._find_mistakes()

    def _find_mistakes(self) -> None:
        """Measuring takes a moment, so it waits until this panel is in view."""
        part, measured = self.session.part, self._measured
        if measured and measured.holds_for(part) and measured.detectors[0] is part.detector:
            return
        self._measured = None
        self._measurer.drop()
        if self._is_shown and part.detector and part.videos:
            self._measurer.request(partial(detecting.measure, self.session.snapshot()), self._list_mistakes)
        elif measured or not part.detector:
            self.worst.clear()

    def _list_mistakes(self, measured: detecting.Measurement) -> None:
        self._measured = measured
        self.worst.show(
            measured.rocs[0], measured.truth, detecting.threshold_of(self.session.part, measured.detectors[0])
        )

    def _train(self, options: dict[str, Any]) -> None:
        part, nodes, window = self.session.part, options["hidden"], options["window"]
        layers = (nodes, max(nodes // 2, 2)) if nodes and options["method"] == "network" else (nodes,)
        chosen = options | {"hidden": nodes and layers, "window": window and window | 1}

        def work(progress: Progress, watch: Watch) -> Detector:
            return detecting.train(part, progress, watch, **chosen)

        self.run("Training the detector", work, self.use_detector)

    def _respond(self) -> Respond | None:
        if not self.session.part.videos:
            return None
        part, view = self.session.part, min(self.session.active_view, len(self.session.part.videos) - 1)
        index = part.frame_of(view, self.session.frame)

        def respond(detector: Detector) -> tuple[Array, Array] | None:
            if index is None:
                return None
            frame = part.videos[view].frame(index)
            return frame, detector.for_view(view).response(frame)

        return respond
