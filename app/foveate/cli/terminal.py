"""What the commands share: the progress bar and common options."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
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
