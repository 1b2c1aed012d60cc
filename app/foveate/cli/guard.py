"""What keeps a command from losing work."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from foveate.formats.own_results import own_results

IN_THE_WINDOW = ("window", "demo")  # which asks before it replaces a file


@contextmanager
def guarded(command: str) -> Iterator[None]:
    """It replaces only its own results, and when it is terminated it tidies up as after Ctrl+C."""
    if command in IN_THE_WINDOW:
        yield
        return
    handler = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        with own_results(command, print):
            yield
    finally:
        signal.signal(signal.SIGTERM, handler)
