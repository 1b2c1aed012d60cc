from math import isfinite
from pathlib import Path
from typing import Annotated, Literal

import typer

from foveate.cli.terminal import OutFolder, Seed, keeping_on_interrupt, progress_bar
from foveate.errors import Cancelled, InputError

Box = tuple[float, float, float, float]
BOX = "LEFT TOP RIGHT BOTTOM"


def track(
    cam1: Annotated[Path, typer.Argument(help="The first camera's video, or folder of pictures.")],
    cam2: Annotated[Path, typer.Argument(help="The second camera's.")],
    out: OutFolder,
    calibration: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE...", help="One DLT file, or a MayaCam 2.0 file for each camera, or their folder."
        ),
    ] = None,
    # An option takes one value, so the files after the first arrive as arguments.
    more: Annotated[list[Path] | None, typer.Argument(hidden=True, metavar="")] = None,
    diameter: Annotated[
        float | None,
        typer.Option(metavar="PX", min=2, max=60, help="A marker's visible width. Estimated if absent."),
    ] = None,
    markers: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Keep the N best-supported tracks.")
    ] = None,
    frames: Annotated[
        tuple[int, int] | None,
        typer.Option(metavar="FIRST LAST", help="Track only these frames, counted from 0."),
    ] = None,
    region1: Annotated[
        Box | None, typer.Option(metavar=BOX, help="Search only here in CAM1, in pixels.")
    ] = None,
    region2: Annotated[Box | None, typer.Option(metavar=BOX, help="Search only here in CAM2.")] = None,
    offset: Annotated[
        int, typer.Option(metavar="N", help="Frame t of CAM1 was taken with frame t + N of CAM2.")
    ] = 0,
    detector: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A saved detector: nothing is trained.")
    ] = None,
    save_detector: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the detector for other trials.")
    ] = None,
    animal: Annotated[
        Path | None,
        typer.Option(
            metavar="STUDY", help="Take over this trial's calibration, unit, rate, names and bones."
        ),
    ] = None,
    names_from: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Name and order the markers as in this trial's study or 3D points."
        ),
    ] = None,
    dlt_origin: Annotated[
        Literal["1-up", "1-down", "0-up", "0-down"] | None,
        typer.Option(help="A DLT's first pixel number and direction of y: XMALab 1-up, DLTdv 8 1-down."),
    ] = None,
    refine_pose: Annotated[
        bool, typer.Option("--refine-pose", help="Adjust the cameras' relative pose to the markers.")
    ] = False,
    unit: Annotated[
        str, typer.Option(help="The calibration's length unit, such as mm. Nothing is converted.")
    ] = "",
    rate: Annotated[
        float | None, typer.Option(metavar="HZ", help="Frames a second; corrects the file's.")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Track the markers of two X-ray videos in 3D, with no clicks."""
    from foveate.formats.detector import write_detector
    from foveate.markers.tracking.settings import TrackSettings
    from foveate.study.tracking_run import track_files

    if not (calibration or animal):
        raise InputError("give the cameras' --calibration, or another trial's study as --animal")
    videos, files = [cam1, cam2], [*(calibration or []), *(more or [])]
    if more and len(calibration or []) != 1:
        raise InputError("give --calibration once with all its files, or once for each file")
    if not all(number > 0 and isfinite(number) for number in (rate, diameter) if number is not None):
        raise InputError("--rate and --diameter must be positive numbers")
    span = (frames[0], frames[1] + 1) if frames else None
    settings = TrackSettings(
        diameter=diameter,
        markers=markers,
        regions=(region1, region2),
        frames=span,
        offset=offset,
        refine_cameras=refine_pose,
        seed=seed,
        dlt_origin=dlt_origin,
    )
    offer = "Keeping the frames that are done. Press Ctrl+C again to discard them."
    with progress_bar() as bar, keeping_on_interrupt(bar, "Finding markers", offer) as progress:
        result = track_files(
            cam1,
            cam2,
            files,
            out,
            settings,
            progress=progress,
            unit=unit,
            rate=rate,
            detector=detector,
            names_from=names_from,
            animal=animal,
        )
    if save_detector:
        write_detector(save_detector, result.detector, [*videos, *files])
    doubts = len(result.tracks.doubts)
    review = f"Stretches to review: {doubts}, listed in doubts.csv." if doubts else "No stretch is in doubt."
    print(*result.notes, review, sep="\n")
    if progress.finish_early.is_set():
        raise Cancelled
