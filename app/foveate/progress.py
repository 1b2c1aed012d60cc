"""How a long job reports where it is, and learns that it should stop."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from threading import Event
from typing import TypeVar

from foveate.errors import Cancelled

Item = TypeVar("Item")


@dataclass(frozen=True)
class Progress:
    """Passed down into a job. `report` gets the fraction done and a few words, on the job's thread.

    Setting `cancel` aborts the job at its next update. Setting `finish_early` ends a training, or the
    search for markers, and keeps what is done.
    """

    report: Callable[[float, str], None] = lambda fraction, text: None
    cancel: Event = field(default_factory=Event)
    finish_early: Event = field(default_factory=Event)

    def check(self) -> None:
        if self.cancel.is_set():
            raise Cancelled

    def update(self, fraction: float, text: str = "") -> None:
        self.check()
        self.report(fraction, text)

    def part(self, start: float, stop: float) -> Progress:
        """The progress of one stage, whose 0 to 1 maps onto `start` to `stop` of this job."""
        return replace(self, report=lambda done, text: self.report(start + done * (stop - start), text))

    def each(self, items: Sequence[Item], text: str = "") -> Iterator[Item]:
        for index, item in enumerate(items):
            self.update(index / len(items), text)
            yield item


SILENT = Progress()
