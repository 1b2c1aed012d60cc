from pathlib import Path
from typing import Annotated

import typer

from foveate.cli import scan_options as shared
from foveate.cli.terminal import progress_bar


def complete(
    scan: Annotated[Path, typer.Argument(metavar="SCAN", help="A scan's file or DICOM folder.")],
    labels: Annotated[
        Path,
        typer.Argument(
            metavar="LABELS",
            help="Each organ outlined once in each plane, or scribbled inside and outside. "
            "The rest is named `unlabelled`.",
        ),
    ],
    out: Annotated[
        Path,
        typer.Option(
            "--out",
            metavar="FILE",
            help="Ends in .nii.gz, .nii, .nrrd, .mha, .seg.nrrd, .rtstruct.dcm or .seg.dcm.",
        ),
    ],
    volume: shared.Volume = None,
    spacing: shared.Spacing = None,
) -> None:
    """Complete any organ from a few outlines or scribbles, with no training."""
    from foveate.study.completing import complete_file

    with progress_bar() as progress:
        notes = complete_file(
            scan, labels, out, volume=volume, spacing=shared.in_array_order(spacing), progress=progress
        )
    print("\n".join(notes))
