from enum import StrEnum
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from foveate.cli.terminal import OutFolder, Seed, progress_bar


class Paper(StrEnum):
    """Each names a module of `study.reproduce`, whose `reproduce(options, progress)` gives a Reproduction."""

    markers = "markers"
    organs = "organs"


def reproduce(
    paper: Annotated[Paper, typer.Argument(help="Whose experiments to rerun.")],
    out: OutFolder,
    video: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Markers: this video instead of simulated images.")
    ] = None,
    truth: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Markers: the video's 2D points.")
    ] = None,
    camera: Annotated[
        int, typer.Option(metavar="N", min=1, help="Markers: which camera of the points is the video's.")
    ] = 1,
    cord: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Organs: labelled scans of the spinal cord, for Table 3."),
    ] = None,
    brain: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Organs: labelled scans of the brain, for Table 4.")
    ] = None,
    organ: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Organs: the label to use, where a folder has several."),
    ] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="A short trial: less training, fewer repeats.")
    ] = False,
    seed: Seed = 0,
) -> None:
    """Rerun a paper's experiments, and set the results beside its own."""
    from foveate.study.reproduce.report import write_reproduction
    from foveate.study.reproduce.results import Options

    experiments = import_module(f"foveate.study.reproduce.{paper.value}")
    options = Options(video, truth, camera - 1, quick, seed, cord, brain, organ or ())
    with progress_bar() as progress:
        reproduction = experiments.reproduce(options, progress)
    write_reproduction(out, reproduction, [path for path in (video, truth) if path])
    print(f"Wrote report.pdf, with its tables and figures, to {out}.")
