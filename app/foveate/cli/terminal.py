"""What the commands share: the progress bar and common options."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from foveate.progress import Progress

Seed = Annotated[int, typer.Option(min=0, help="The same seed repeats the same result.")]
OutFolder = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder for the results.")]


def marker_names(text: str) -> tuple[str, ...]:
    """Separated by commas. A name that holds one goes in double quotes."""
    import csv

    return tuple(filter(None, map(str.strip, next(csv.reader([text], skipinitialspace=True), []))))


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A Progress that draws a bar on a terminal, and nothing elsewhere."""
    if not sys.stderr.isatty():
        yield Progress()
        return
    from rich import console, progress

    label = progress.TextColumn("{task.description}", markup=False)
    columns = label, progress.BarColumn(), progress.TimeRemainingColumn()
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=1)
        yield Progress(lambda done, text: bar.update(task, completed=done, description=text or None))


@contextmanager
def keeping_on_interrupt(progress: Progress, stage: str, offer: str) -> Iterator[Progress]:
    """Once a job has reported `stage`, a first Ctrl+C prints `offer` and has it finish early."""
    stages = set()

    def report(done: float, text: str) -> None:
        stages.add(text)
        progress.report(done, text)

    def interrupt(*_: object) -> None:
        if stage not in stages or progress.finish_early.is_set():
            progress.cancel.set()  # For the job's other threads.
            raise KeyboardInterrupt
        progress.finish_early.set()
        print(offer, file=sys.stderr)

    before = signal.signal(signal.SIGINT, interrupt)
    try:
        yield replace(progress, report=report)
    finally:
        signal.signal(signal.SIGINT, before)
