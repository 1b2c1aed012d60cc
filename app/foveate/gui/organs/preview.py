"""What a model that is still learning makes of the open scan."""

from __future__ import annotations

import time
from threading import Lock
from typing import TYPE_CHECKING

from foveate.organs.image.scan import Scan
from foveate.progress import Progress

if TYPE_CHECKING:
    from foveate.organs.model import OrganModel
    from foveate.organs.segment import Segmentation

SHARE = 0.15  # of the time, which the training gives up to be watched


class Preview:
    """Any thread may ask."""

    def __init__(self) -> None:
        self._lock, self._progress = Lock(), Progress()
        self._last: Segmentation | None = None
        self._due = 0.0

    def of(self, scan: Scan, model: OrganModel, may_lag: bool, district: str = "") -> Segmentation:
        """With `may_lag`, it may give an earlier model's answer. Raises Cancelled if `reset` comes first."""
        from foveate.organs.segment import segment

        progress = self._progress
        with self._lock:
            start, last = time.monotonic(), self._last
            if (
                last
                and last.trace.scan is scan
                and (last.trace.model is model or (may_lag and start < self._due))
            ):
                return last
            run = segment(
                scan, model, district if district in model.names else model.names[-1], progress=progress
            )
            progress.check()
            self._last, self._due = run, start + (time.monotonic() - start) / SHARE
            return run

    def reset(self, run: Segmentation | None = None) -> None:
        """Stop what is under way. `run` is an answer that is known already."""
        self._progress.cancel.set()
        self._progress, self._last = Progress(), run
