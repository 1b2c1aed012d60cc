from pathlib import Path
from typing import Annotated

import typer

from foveate.cli.terminal import Seed, progress_bar

WITHOUT_DISPLAY = Path("foveate-demo")
Out = Annotated[
    Path | None,
    typer.Option("--out", metavar="DIR", help="Write the results and pictures of the window here, and exit."),
]


def demo(out: Out = None, seed: Seed = 0) -> None:
    """Track a simulated knee and heart, then learn a head phantom and segment a new one.

    With no display it writes to the folder foveate-demo.
    """
    from foveate.gui import demo_run
    from foveate.gui.application import has_display

    if out is None and has_display():
        demo_run.show(seed)
        return
    with progress_bar() as progress:
        lines = demo_run.record(out or WITHOUT_DISPLAY, seed, progress)
    print(*lines, sep="\n")
