from enum import StrEnum
from math import isfinite
from pathlib import Path
from typing import Annotated

import typer

from foveate.cli.terminal import Seed, progress_bar
from foveate.errors import InputError
from foveate.markers.detection.settings import NARROWEST, WIDEST, Box, DetectorSettings


class Methods(StrEnum):
    network = "network"
    paper = "paper"
    template = "template"


def detect(
    video: Annotated[Path, typer.Argument(help="A video, or a folder of pictures.")],
    out: Annotated[Path, typer.Option(metavar="F.csv", help="Columns frame,x,y,score; frames from 0.")],
    diameter: Annotated[
        float | None,
        typer.Option(
            metavar="PX", min=NARROWEST, max=WIDEST, help="A marker's visible width. Estimated if absent."
        ),
    ] = None,
    markers: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Keep at most N in each frame.")
    ] = None,
    bright: Annotated[
        bool | None, typer.Option("--bright/--dark", help="The markers' polarity. Estimated if absent.")
    ] = None,
    method: Annotated[
        Methods, typer.Option(help="The default network, the 1999 paper's, or template matching.")
    ] = Methods.network,
    keep_all: Annotated[bool, typer.Option("--all", help="Keep candidates below the threshold too.")] = False,
    frames: Annotated[
        tuple[int, int] | None, typer.Option(metavar="FIRST LAST", help="Only these frames, counted from 0.")
    ] = None,
    region: Annotated[
        Box | None, typer.Option(metavar="LEFT TOP RIGHT BOTTOM", help="Search only here, in pixels.")
    ] = None,
    detector: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A saved detector: nothing is trained.")
    ] = None,
    save_detector: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the detector for other videos.")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Find the markers in each frame of one X-ray video, with no labels."""
    from foveate.formats.detector import write_detector
    from foveate.study.detection_run import detect_file

    if diameter is not None and not isfinite(diameter):
        raise InputError("--diameter must be a number")
    if detector and (diameter or bright is not None or method != Methods.network):
        raise InputError(
            f"{detector}: a saved detector has its own method, size and polarity; leave those out"
        )
    span = (frames[0], frames[1] + 1) if frames else None
    settings = DetectorSettings(method.value, diameter, markers, bright, (region,), span, seed=seed)
    with progress_bar() as progress:
        run = detect_file(video, out, settings, detector, keep_all, progress)
    if save_detector:
        write_detector(save_detector, run.detector, [video, out])
    print(*run.notes, sep="\n")
