"""The Training panel. A workspace starts its trainings through `run`, and tells it what is in view."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtGui import QShowEvent
from PyQt6.QtWidgets import QPlainTextEdit, QTabWidget, QTreeWidgetItem, QWidget

from foveate.arrays import Array
from foveate.gui import pictures, theme
from foveate.gui.jobs import Job, Jobs
from foveate.gui.loader import Loader
from foveate.gui.training import gallery
from foveate.gui.training.options import Choice, Number, OptionsForm
from foveate.gui.training.run import Run
from foveate.gui.viewers.image_view import ImageView
from foveate.gui.widgets import controls
from foveate.gui.widgets.hint import Hinted
from foveate.nets.watch import Snapshot, Watch
from foveate.progress import Progress

if TYPE_CHECKING:
    from foveate.gui.training.curves import Curves

Result = TypeVar("Result")
# From a model to a picture and the model's response to it, from 0 to 1. It runs off the GUI thread.
Respond = Callable[[Any], tuple[Array, Array] | None]
NO_RESPONSE = "What the network finds in the picture in view appears here."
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
        self._plot: Curves | None = None
        self._respond_after = 0.0
        self._mistakes: list[object] = []
        self.options, self.status = OptionsForm(options), controls.label(hint, "muted", wrap=True)
        self.train = controls.button("Train", self._request, "school-outline", primary=True)
        self.stop = controls.button(
            "Stop and keep", self._stop, "stop", "End the training and use what it has learnt"
        )
        self.unfold = controls.icon_button("tune", "Show the settings", self.refresh_buttons)
        self.unfold.setCheckable(True)
        self.samples, self.weights = gallery.Gallery(), gallery.Gallery()
        self.response = ImageView("What it finds in view")
        self.mistakes = controls.table("")
        self.run_list = controls.table("Run", "Time", "Result")
        self.summary, self.tabs = QPlainTextEdit(), QTabWidget()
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
        subject: str = "",
    ) -> Job:
        """As `Jobs.run`, for work that trains. It is listed by its `subject` from its first snapshot on."""
        name = ", ".join(filter(None, [subject or title, self.options.describe()]))
        record, start = Run(name), time.monotonic()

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
        self._show_tabs()

    def show_summary(self, text: str) -> None:
        """What came of the run that has just ended."""
        if self.shown:
            self.shown.summary = text
        self.summary.setPlainText(text)
        self.summary.setVisible(bool(text))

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

    def showEvent(self, event: QShowEvent | None) -> None:
        self.refresh_buttons()

    def _lay_out(self, buttons: Sequence[QWidget]) -> None:
        def heading(text: str, tip: str) -> QWidget:
            made = controls.label(text, "heading")
            made.setToolTip(tip)
            return made

        self._buttons, self._losses = controls.row(*buttons), controls.column()
        self._response_page = Hinted(self.response, NO_RESPONSE)
        self.summary.setReadOnly(True)
        self.run_list.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        samples = controls.column(
            heading("Training samples", "What it should find is marked in orange"),
            self.samples,
            heading("First layer's weights", "Orange is positive and blue is negative"),
            self.weights,
        )
        self.tabs.addTab(self._response_page, "Response")
        self.tabs.addTab(samples, "Samples")
        self.tabs.addTab(self.mistakes, "Mistakes")
        self.tabs.addTab(controls.column(self.run_list, self.summary, self.use), "Runs")
        # The tabs take the room that is left, so that nothing lies below the window's edge.
        self.tabs.setMinimumHeight(200)
        self._live = controls.column(self._losses, self.tabs, spacing=4)
        top = controls.row(self.train, self.stop, self.unfold), self.options, self._buttons, self.status
        controls.fill(self, *top, self._live, None, margin=8)
        self._live.setMinimumHeight(460)
        for widget in self._live, self.tabs:
            controls.give_spare_room(widget)
        self.clear()

    def _show_tabs(self) -> None:
        """A model that was loaded, and not trained here, has mistakes alone to show."""
        for index in range(self.tabs.count()):
            is_shown = bool(self._mistakes if self.tabs.widget(index) is self.mistakes else self.runs)
            if is_shown != self.tabs.isTabVisible(index):
                self.tabs.setTabVisible(index, is_shown)
        if self._live.isHidden():
            self.tabs.setCurrentWidget(self._response_page if self.runs else self.mistakes)
        self._losses.setVisible(bool(self.runs))
        self._live.setVisible(bool(self.runs or self._mistakes))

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
            run.number = self.runs[-1].number + 1 if self.runs else 1
            self.runs = [*self.runs, run][-RUNS_KEPT:]
            self.unfold.setChecked(False)  # The room is needed for watching.
        run.add(snapshot)
        self._show_run(run)
        self.watched.emit(snapshot)

    def _show_run(self, run: Run) -> None:
        self.shown, latest = run, run.latest
        assert latest
        (held_out_loss, dice), stage = run.held_out, latest.stage[:1].upper() + latest.stage[1:]
        self.status.setText(
            f"{stage}: step {latest.step:,} of {latest.steps:,}\nLoss {latest.loss:.2g}"
            + ("" if held_out_loss is None else f", held out {held_out_loss:.2g}")
            + ("" if dice is None else f". Held-out Dice {dice:.2f}")
        )
        few = slice(gallery.MOST_TILES)
        self.samples.show_tiles(list(map(gallery.sample_picture, latest.samples[few], latest.targets[few])))
        self.weights.show_tiles(list(map(gallery.weights_picture, latest.filters[few])))
        self._list_runs()
        self._plot_losses()
        self.show_summary(run.summary)
        self._show_tabs()
        self.refresh_buttons()
        if run.model is not None or not (self._loader.busy or time.monotonic() < self._respond_after):
            self.refresh_response()

    def _list_runs(self) -> None:
        self.run_list.clear()
        for run in self.runs:
            assert run.latest
            (loss, dice), name = run.held_out, f"{run.number}. {run.name}"
            result = f"loss {loss or run.latest.loss:.2g}" if dice is None else f"Dice {dice:.2f}"
            item = QTreeWidgetItem(self.run_list, [name, f"{run.seconds:.0f} s", result])
            item.setIcon(0, theme.swatch(theme.colour(run.number - 1)))
            item.setToolTip(0, controls.tooltip(name))
            item.setSelected(run is self.shown)

    def _plot_losses(self) -> None:
        if self._plot is None:  # Not before it is needed, since pyqtgraph is slow to load.
            from foveate.gui.training.curves import Curves

            self._plot = Curves()
            layout = self._losses.layout()
            assert layout is not None
            layout.addWidget(self._plot)
        self._plot.show_runs(self.runs, self.shown)

    def _show_response(self, pixels: Array | None) -> None:
        self.response.canvas.set_image(pixels)
        self._response_page.set_hint(NO_RESPONSE if pixels is None else "")
