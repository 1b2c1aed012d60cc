"""The Training panel. A workspace starts its trainings through `run`, and tells it what is in view."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtGui import QShowEvent
from PyQt6.QtWidgets import QTreeWidgetItem, QWidget

from foveate.arrays import Array
from foveate.gui import pictures, theme
from foveate.gui.jobs import Job, Jobs
from foveate.gui.loader import Loader
from foveate.gui.training import gallery
from foveate.gui.training.options import Choice, Number, OptionsForm
from foveate.gui.training.run import Run
from foveate.gui.viewers.image_view import ImageView
from foveate.gui.widgets import controls
from foveate.nets.watch import Snapshot, Watch
from foveate.progress import Progress

if TYPE_CHECKING:
    from foveate.gui.training.losses import LossPlot

Result = TypeVar("Result")
# From a model to a picture and the model's response to it, from 0 to 1. It runs off the GUI thread.
Respond = Callable[[Any], tuple[Array, Array] | None]
RUNS_KEPT = 8
RESPONDING_SHARE = 0.2  # of the time, so that watching hardly slows the training


class TrainingPanel(QWidget):
    """`buttons` are the workspace's own, such as Save and Load. `hint` says what Train learns from."""

    train_requested = pyqtSignal(dict)  # the options' values by key
    watched = pyqtSignal(Snapshot)  # each snapshot, on the GUI thread
    model_chosen = pyqtSignal(object)  # that of an earlier run
    mistake_chosen = pyqtSignal(object)
    _arrived = pyqtSignal(Run, Snapshot)

    def __init__(self, jobs: Jobs, options: Sequence[Choice | Number], hint: str, *buttons: QWidget) -> None:
        super().__init__()
        # Called on the GUI thread, to take hold of the frame or slice in view.
        self.respond: Callable[[], Respond | None] = lambda: None
        self.can_train: Callable[[], object] = lambda: True
        self.runs: list[Run] = []
        self.shown: Run | None = None
        self._jobs, self._loader, self._hint = jobs, Loader(self), hint
        self._job: Job | None = None
        self._plot: LossPlot | None = None
        self._respond_after = 0.0
        self._mistakes: list[object] = []
        self.options, self.status = OptionsForm(options), controls.label(hint, "muted", wrap=True)
        self.train = controls.button("Train", self._request, "school-outline", primary=True)
        self.stop = controls.button(
            "Stop and keep", self._stop, "stop", "End the training and use what it has learnt"
        )
        self.unfold = controls.icon_button("tune", "Show the settings", self.refresh_buttons)
        self.unfold.setCheckable(True)
        self.samples, self.weights = gallery.Gallery(2, 42), gallery.Gallery(2, 28)
        self.response = ImageView("Response to the picture in view")
        self.mistakes = controls.table("", rows=5)
        self.run_list = controls.table("Run", "Time", "Loss", rows=4)
        self.use = controls.button("Use this run's model", self._use)
        self._lay_out(buttons)
        self._arrived.connect(self._add_snapshot)
        self.mistakes.itemSelectionChanged.connect(self._choose_mistake)  # Focus alone selects nothing.
        self.run_list.clicked.connect(lambda index: self._show_run(self.runs[index.row()]))
        jobs.changed.connect(self.refresh_buttons)
        self.refresh_buttons()

    def run(
        self,
        title: str,
        work: Callable[[Progress, Watch], Result],
        done: Callable[[Result], object],
        model_of: Callable[[Result], object] = lambda result: result,
        ended: Callable[[], object] | None = None,
    ) -> Job:
        """As `Jobs.run`, for work that trains. It is listed once its first snapshot comes."""
        record, start = Run(self.options.describe() or title), time.monotonic()

        def watched_work(progress: Progress) -> Result:
            def watch(snapshot: Snapshot) -> None:
                progress.check()
                record.seconds = time.monotonic() - start
                self._arrived.emit(record, snapshot)

            return work(progress, watch)

        def finish(result: Result) -> None:
            record.model = model_of(result)
            if record in self.runs:
                self._show_run(record)
            done(result)

        self._job = self._jobs.run(title, watched_work, finish, ended=ended, can_finish_early=True)
        self.refresh_buttons()
        return self._job

    def show_mistakes(self, mistakes: Sequence[tuple[str, object]]) -> None:
        """Worst first: the words to list, and what `mistake_chosen` gives for each."""
        self.mistakes.clear()
        self._mistakes = [place for _, place in mistakes]
        self.mistakes.addTopLevelItems(QTreeWidgetItem([words]) for words, _ in mistakes)
        self._mistakes_section.setVisible(bool(mistakes))

    def refresh_response(self) -> None:
        """Call when another frame or slice is in view."""
        run = self.shown
        if not (run and run.latest and self.isVisible() and not self.visibleRegion().isEmpty()):
            return
        model, current, respond = run.model, run.latest.current, self.respond()

        def work() -> Array | None:
            start = time.monotonic()
            answer = respond and respond(current() if model is None else model)
            self._respond_after = start + (time.monotonic() - start) / RESPONDING_SHARE
            return pictures.to_array(gallery.tinted(answer[0], 0.8 * answer[1])) if answer else None

        self._loader.request(work, self._show_response)

    def refresh_buttons(self) -> None:
        """Call when `can_train` may have changed."""
        is_training = self._job in self._jobs.running
        self.train.setEnabled(not self._jobs.busy and bool(self.can_train()))
        self.stop.setVisible(is_training)
        self.train.setVisible(not is_training)
        self.unfold.setVisible(bool(self.runs) and not is_training)
        for widget in self.options, self._buttons:
            widget.setVisible(self.unfold.isChecked() and not is_training)
        self.use.setEnabled(self.shown is not None and self.shown.model is not None and not self._jobs.busy)

    def clear(self) -> None:
        """Forget the runs, as when another study is opened."""
        self.runs, self.shown = [], None
        self.unfold.setChecked(True)
        self.refresh_buttons()
        self._loader.drop()
        self._show_response(None)
        self.show_mistakes([])
        self.status.setText(self._hint)
        for section in self._live, self._runs_section:
            section.hide()

    def showEvent(self, event: QShowEvent | None) -> None:
        self.refresh_buttons()

    def _lay_out(self, buttons: Sequence[QWidget]) -> None:
        def heading(text: str, tip: str) -> QWidget:
            made = controls.label(text, "heading")
            made.setToolTip(tip)
            return made

        self.response.setFixedHeight(230)
        self._buttons, self._losses = controls.row(*buttons), controls.column()
        self._live = controls.column(
            self._losses,
            heading("Training samples", "What it should find is marked in orange"),
            self.samples,
            heading("First layer's weights", "Orange is positive and blue is negative"),
            self.weights,
            self.response,
            spacing=4,
        )
        self._mistakes_section = controls.column(
            heading("Worst mistakes", "Choose one to go there"), self.mistakes
        )
        runs_heading = heading("Runs", "Their losses are plotted together. Choose one to inspect it.")
        self._runs_section = controls.column(runs_heading, self.run_list, self.use)
        top = controls.row(self.train, self.stop, self.unfold), self.options, self._buttons, self.status
        controls.fill(self, *top, self._live, self._mistakes_section, self._runs_section, None, margin=8)
        self.clear()

    def _request(self) -> None:
        self.train_requested.emit(self.options.values())

    def _stop(self) -> None:
        if self._job:
            self._job.progress.finish_early.set()

    def _use(self) -> None:
        if self.shown:
            self.model_chosen.emit(self.shown.model)

    def _choose_mistake(self) -> None:
        for item in self.mistakes.selectedItems():
            self.mistake_chosen.emit(self._mistakes[self.mistakes.indexOfTopLevelItem(item)])

    def _add_snapshot(self, run: Run, snapshot: Snapshot) -> None:
        if self._job not in self._jobs.running:
            return
        if run not in self.runs:
            self.runs = [*self.runs, run][-RUNS_KEPT:]
            self.unfold.setChecked(False)  # The room is needed for watching.
        run.add(snapshot)
        self._show_run(run)
        self.watched.emit(snapshot)

    def _show_run(self, run: Run) -> None:
        self.shown, latest = run, run.latest
        assert latest
        validation = "" if latest.validation_loss is None else f", on validation {latest.validation_loss:.3g}"
        stage = latest.stage[:1].upper() + latest.stage[1:]
        self.status.setText(
            f"{stage}: step {latest.step:,} of {latest.steps:,}\nLoss {latest.loss:.3g}{validation}"
        )
        few = slice(gallery.MOST_TILES)
        self.samples.show_tiles(list(map(gallery.sample_picture, latest.samples[few], latest.targets[few])))
        self.weights.show_tiles(list(map(gallery.weights_picture, latest.filters[few])))
        self._list_runs()
        self._plot_losses()
        for section in self._live, self._runs_section:
            section.show()
        self.refresh_buttons()
        if run.model is not None or not (self._loader.busy or time.monotonic() < self._respond_after):
            self.refresh_response()

    def _list_runs(self) -> None:
        self.run_list.clear()
        for index, run in enumerate(self.runs):
            assert run.latest
            loss = run.latest.loss if run.latest.validation_loss is None else run.latest.validation_loss
            item = QTreeWidgetItem(self.run_list, [run.name, f"{run.seconds:.0f} s", f"{loss:.3g}"])
            item.setIcon(0, theme.swatch(theme.colour(index)))
            item.setToolTip(0, controls.tooltip(run.name))
            item.setSelected(run is self.shown)

    def _plot_losses(self) -> None:
        if self._plot is None:  # Not before it is needed, since pyqtgraph is slow to load.
            from foveate.gui.training.losses import LossPlot

            self._plot = LossPlot()
            layout = self._losses.layout()
            assert layout is not None
            layout.addWidget(self._plot)
        self._plot.show_runs(self.runs, self.shown)

    def _show_response(self, pixels: Array | None) -> None:
        self.response.canvas.set_image(pixels)
        self.response.setVisible(pixels is not None)
