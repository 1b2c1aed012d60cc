"""Short work for a view, off the GUI thread, where only the latest request matters."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from PyQt6.QtCore import QObject, Qt, pyqtSignal

from foveate.errors import Cancelled

Result = TypeVar("Result")


class Loader(QObject):
    """Runs one request at a time. A new request replaces any that is still waiting.

    The one under way is still delivered, so that a view keeps moving while the user scrubs.
    The window closes every loader that is among its descendants.
    """

    _returned = pyqtSignal(Future)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._pool = ThreadPoolExecutor(1, "foveate-loader")
        self._waiting: tuple[Callable[[], Any], Callable[[Any], object]] | None = None
        self._done: Callable[[Any], object] | None = None
        self._is_working = self._is_closed = False
        self._returned.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def busy(self) -> bool:
        return self._is_working

    def request(self, work: Callable[[], Result], done: Callable[[Result], object]) -> None:
        """`done` gets the result of `work` on the GUI thread. An exception is shown as one line."""
        self._waiting = work, done
        self._start_next()

    def drop(self) -> None:
        """Deliver nothing that has been requested so far, as when another file is opened."""
        self._waiting = self._done = None

    def close(self) -> None:
        self.drop()
        self._is_closed = True
        self._pool.shutdown()

    def _start_next(self) -> None:
        if self._waiting and not (self._is_working or self._is_closed):
            (work, self._done), self._waiting, self._is_working = self._waiting, None, True
            self._pool.submit(work).add_done_callback(self._returned.emit)

    def _deliver(self, outcome: Future[object]) -> None:
        done, self._is_working = self._done, False
        self._start_next()
        if done and not isinstance(outcome.exception(), Cancelled):
            done(outcome.result())
