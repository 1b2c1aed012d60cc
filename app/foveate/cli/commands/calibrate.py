import re
from pathlib import Path
from typing import Annotated

import typer

from foveate.cli.terminal import OutFolder, progress_bar
from foveate.errors import InputError

PICK_FORM = "CAMERA:BEAD:X,Y"


def calibrate(
    images: Annotated[
        list[Path],
        typer.Argument(metavar="IMAGE...", help="Each camera's picture of the object, in one place."),
    ],
    framespec: Annotated[Path, typer.Option("--object", metavar="FRAMESPEC", help="The beads' X, Y and Z.")],
    out: OutFolder,
    references: Annotated[
        Path | None,
        typer.Option(metavar="REF", help="The shaped beads. By default, the .ref beside FRAMESPEC."),
    ] = None,
    grid: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="IMAGE", help="A picture of the perforated grid. Repeat for each camera, in order."
        ),
    ] = None,
    pick: Annotated[
        list[str] | None,
        typer.Option(
            metavar=PICK_FORM, help="Where a bead is, if matching is ambiguous. Give four for a camera."
        ),
    ] = None,
    mirrored: Annotated[
        bool, typer.Option("--mirrored", help="The pictures are seen from the detector's back.")
    ] = False,
) -> None:
    """Calibrate cameras from pictures of a calibration object, and correct their distortion."""
    from dataclasses import replace

    from foveate.formats.cameras.framespec import read_target
    from foveate.markers.calibration.calibrate import Ambiguous
    from foveate.study.calibration_run import Shot, write_calibration

    if grid and len(grid) != len(images):
        raise InputError(f"{grid[0]}: give --grid once for each of the {len(images)} cameras, in their order")
    target = read_target(framespec, references)
    picks = _parse_picks(pick or [], len(images), len(target.beads))
    shots, results = [], []
    with progress_bar() as progress:
        for camera, path in enumerate(images):
            share = progress.part(camera / len(images), (camera + 1) / len(images))
            shot = replace(Shot.open(path), picks=picks[camera])
            shots.append(shot.with_grid(grid[camera], share.part(0, 0.4)) if grid else shot)
            try:
                results.append(shots[-1].calibrate(target, mirrored, share.part(0.4, 1)))
            except Ambiguous as error:
                how = f"in the window, or give --pick {camera + 1}:BEAD:X,Y four times"
                raise InputError(str(error) if shot.picks else f"{error} {how}") from error
    files = write_calibration(out, shots, results, [framespec, *filter(None, [references])])
    for file, result in zip(files, results, strict=True):
        print(f"{file}: {result.summary()}")


def _parse_picks(texts: list[str], cameras: int, beads: int) -> list[dict]:
    picks: list[dict] = [{} for _ in range(cameras)]
    for text in texts:
        match = re.fullmatch(
            r"(\d{1,4}):(\d{1,4}):(\d{1,5}(?:\.\d*)?),(\d{1,5}(?:\.\d*)?)", text.replace(" ", "")
        )
        if not match or not (1 <= int(match[1]) <= cameras and 1 <= int(match[2]) <= beads):
            raise InputError(
                f"--pick {text}: must be {PICK_FORM}, with camera 1 to {cameras} and bead 1 to {beads}"
            )
        picks[int(match[1]) - 1][int(match[2]) - 1] = float(match[3]), float(match[4])
    return picks
