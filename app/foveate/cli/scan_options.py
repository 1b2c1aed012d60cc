"""The options that the commands for scans share."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from foveate.study.segmenting.options import SegmentOptions

Volume = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Which volume, from 1, of a scan that holds several.")
]
VolumeOrAll = Annotated[
    str | None,
    typer.Option(
        "--volume",
        metavar="N|all",
        help="Which volume, from 1, of a scan that holds several; or all the phases of a cine.",
    ),
]
Spacing = Annotated[
    tuple[float, float, float] | None,
    typer.Option(metavar="X Y Z", help="The mm between columns, rows and slices, where a file stores none."),
]
Model = Annotated[
    Path | None,
    typer.Option("--model", metavar="MODEL", help="A model from `train`, in place of the shipped ones."),
]
District = Annotated[
    str | None, typer.Option(metavar="NAME", help="Use this body region, even on a scan that is unlike it.")
]
Labels = Annotated[
    Literal["nii.gz", "seg.nrrd", "nrrd", "mha", "rtstruct.dcm", "seg.dcm"],
    typer.Option(help="The format of the labels. DICOM needs a DICOM scan, and names the patient."),
]
Surfaces = Annotated[Literal["stl", "ply", "none"], typer.Option(help="The format of the surfaces.")]
Organs = Annotated[str, typer.Option(metavar="NAME,...", help="Outline only these organs.")]
Report = Annotated[bool, typer.Option("--report", help="Also write a PDF report of each scan.")]


def _volume_choice(text: str | None) -> tuple[int | None, bool]:
    """The volume, and whether its whole cine is meant: `3`, `all`, or `all:3` where there are several."""
    if not (match := re.fullmatch(r"(all)?(?:(?(1):)([1-9]\d*))?", (text or "").lower())):
        raise typer.BadParameter("must be a number from 1, or all", param_hint="--volume")
    return int(match[2]) if match[2] else None, bool(match[1])


def in_array_order(spacing: tuple[float, float, float] | None) -> tuple[float, float, float] | None:
    return spacing[::-1] if spacing else None


def segment_options(
    model: Path | None,
    district: str | None,
    organs: str,
    labels: str,
    surfaces: str,
    volume: str | None,
    spacing: tuple[float, float, float] | None,
    *,
    report: bool,
    study: bool = False,
) -> "SegmentOptions":
    from foveate.study.segmenting.options import SegmentOptions

    number, cine = _volume_choice(volume)
    return SegmentOptions(
        model,
        district,
        number,
        in_array_order(spacing),
        f".{labels}",
        None if surfaces == "none" else f".{surfaces}",
        organs=tuple(filter(None, map(str.strip, organs.split(",")))),
        cine=cine,
        study=study,
        report=report,
    )
