"""The status bar's display of the latest running job."""

import math
import time

from PyQt6.QtCore import Qt, QTimer
from PyQt6.QtWidgets import QProgressBar, QSizePolicy, QWidget

from foveate.gui.jobs import Jobs
from foveate.gui.widgets import controls, dialogs

STEPS = 1000
WORTH_KEEPING_SECONDS = 20
KEEP, ABANDON = "Keep what is done", "Abandon it"


def time_left(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{math.ceil(seconds)} s left" if seconds < 90 else f"{round(seconds / 60)} min left"


class JobBar(QWidget):
    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self._jobs = jobs
        self.text, self.left = controls.label(), controls.label(role="muted")
        self.left.setMinimumWidth(self.fontMetrics().horizontalAdvance(time_left(6000)))
        self.bar = QProgressBar()
        self.bar.setTextVisible(False)
        self.bar.setFixedWidth(180)
        self.finish = controls.button("Stop and keep", self._finish, tip="Stop here, and keep what is done")
        self.cancel = controls.button("Cancel", self._cancel, tip="Abandon this work")
        for button in self.finish, self.cancel:
            button.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
            button.setStyleSheet("QPushButton { padding: 1px 8px; }")
        controls.fill(self, controls.row(self.text, self.bar, self.left, self.finish, self.cancel, spacing=8))
        self.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Preferred)
        self._timer = QTimer(self)
        self._timer.setInterval(100)
        self._timer.timeout.connect(self._refresh)
        jobs.changed.connect(self._refresh)
        self.hide()

    def _finish(self) -> None:
        self._jobs.running[-1].progress.finish_early.set()

    def _cancel(self) -> None:
        """Work that has taken long is not thrown away without an offer to keep it."""
        job = self._jobs.running[-1]
        answer: str | None = ABANDON
        if job.can_finish_early and time.monotonic() - job.started > WORTH_KEEPING_SECONDS:
            answer = dialogs.ask(self, f"{job.title} has not finished.", KEEP, ABANDON)
        if answer == KEEP:
            job.progress.finish_early.set()
        elif answer == ABANDON:
            self._jobs.cancel(job)

    def _refresh(self) -> None:
        self.setVisible(self._jobs.busy)
        if not self._jobs.busy:
            self._timer.stop()
            return
        job, others = self._jobs.running[-1], len(self._jobs.running) - 1
        text = f"{job.title}: {job.text}" if job.text not in ("", job.title) else job.title
        text = self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, 440)
        self.text.setText(f"{text} (and {others} more)" if others else text)
        self.bar.setRange(0, STEPS if job.fraction else 0)
        self.bar.setValue(round(job.fraction * STEPS))
        self.left.setText(time_left(job.seconds_left))
        self.finish.setVisible(job.can_finish_early)
        self.finish.setEnabled(not job.progress.finish_early.is_set())
        self._timer.start()
