"""Long work, off the GUI thread, with progress and cancel."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from threading import Thread
from typing import Any, TypeVar

from PyQt6.QtCore import QObject, Qt, pyqtSignal

from foveate.errors import Cancelled
from foveate.gui import preload
from foveate.progress import Progress

Result = TypeVar("Result")


@dataclass(eq=False)
class Job:
    title: str
    done: Callable[[Any], object] | None
    failed: Callable[[Exception], object] | None
    ended: Callable[[], object] | None
    can_finish_early: bool
    is_export: bool
    fraction: float = 0.0
    text: str = ""
    started: float = field(default_factory=time.monotonic)

    def __post_init__(self) -> None:
        self.progress = Progress(self._report)

    def _report(self, fraction: float, text: str) -> None:
        self.fraction, self.text = fraction, text or self.text

    @property
    def seconds_left(self) -> float | None:
        """None until enough is done to tell."""
        elapsed = time.monotonic() - self.started
        if elapsed < 1 or self.fraction < 0.03:
            return None
        return max(0.0, elapsed * (1 - self.fraction) / self.fraction)


class Jobs(QObject):
    """Runs each job on a thread of its own, and hands back its result on the GUI thread."""

    changed = pyqtSignal()
    failed = pyqtSignal(Exception)
    _returned = pyqtSignal(Job, Future)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.running: list[Job] = []
        self._threads: list[Thread] = []
        self._returned.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def busy(self) -> bool:
        return bool(self.running)

    def run(
        self,
        title: str,
        work: Callable[[Progress], Result],
        done: Callable[[Result], object] | None = None,
        *,
        failed: Callable[[Exception], object] | None = None,
        ended: Callable[[], object] | None = None,
        can_finish_early: bool = False,
        is_export: bool = False,
    ) -> Job:
        """Start `work`, which must touch no widget and change nothing in the study.

        `done` gets its result. `failed` gets its exception, which otherwise is shown as one line.
        Neither is called once the job is cancelled. `ended` is called first, however it ends.
        The window asks before it abandons a job that `can_finish_early` or `is_export`.
        """
        job = Job(title, done, failed, ended, can_finish_early, is_export)
        thread = Thread(target=self._work, args=(job, work), name="foveate-job", daemon=True)
        self._threads = [*filter(Thread.is_alive, self._threads), thread]
        self.running.append(job)
        thread.start()
        self.changed.emit()
        return job

    def cancel(self, job: Job) -> None:
        """The job ends at once for the user. Its thread follows at its next update."""
        job.progress.cancel.set()
        self._end(job)

    def cancel_all(self) -> None:
        for job in list(self.running):
            self.cancel(job)

    def join(self, timeout: float | None = None) -> None:
        for thread in self._threads:
            thread.join(timeout)

    def _work(self, job: Job, work: Callable[[Progress], object]) -> None:
        outcome: Future[object] = Future()
        preload.wait()
        try:
            outcome.set_result(work(job.progress))
        except Exception as error:
            outcome.set_exception(error)
        if not job.progress.cancel.is_set():
            self._returned.emit(job, outcome)

    def _end(self, job: Job) -> bool:
        if job not in self.running:
            return False
        self.running.remove(job)
        if job.ended:
            job.ended()
        self.changed.emit()
        return True

    def _deliver(self, job: Job, outcome: Future[object]) -> None:
        error = outcome.exception()
        if not self._end(job) or isinstance(error, Cancelled):
            return
        if isinstance(error, Exception):
            (job.failed or self.failed.emit)(error)
        elif job.done:
            job.done(outcome.result())
        self.changed.emit()
