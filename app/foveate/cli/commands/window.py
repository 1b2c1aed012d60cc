from pathlib import Path
from typing import Annotated

import typer

Files = Annotated[
    list[Path] | None,
    typer.Argument(metavar="[FILE]...", help="A study, two videos and their calibration, or a scan."),
]


def window(files: Files = None) -> None:
    """Open the window. The word `window` may be left out."""
    from foveate.gui.application import run

    run(files or [])
