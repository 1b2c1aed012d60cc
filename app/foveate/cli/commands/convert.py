from pathlib import Path
from typing import Annotated

import typer

from foveate.cli import scan_options as shared
from foveate.cli.terminal import progress_bar
from foveate.errors import InputError


def convert(
    source: Annotated[Path, typer.Argument(metavar="IN", help="A scan or a label file.")],
    out: Annotated[
        Path,
        typer.Argument(
            metavar="OUT",
            help="Ends in .nii.gz, .nii, .nrrd or .mha. For labels also .seg.nrrd, .rtstruct.dcm, .seg.dcm, "
            ".stl or .ply. With no ending, a scan becomes a folder of DICOM slices.",
        ),
    ],
    like: Annotated[
        Path | None,
        typer.Option(metavar="SCAN", help="The scan that the labels belong to; they get its grid."),
    ] = None,
    flatten: Annotated[
        bool, typer.Option("--flatten", help="Where organs overlap, keep only the smaller one.")
    ] = False,
    volume: shared.Volume = None,
    spacing: shared.Spacing = None,
) -> None:
    """Write a scan or a label file in the format that OUT's ending names."""
    from foveate.formats.labels.image import Overlapping
    from foveate.study.converting import convert_file

    try:
        with progress_bar() as progress:
            notes = convert_file(source, out, like, volume, shared.in_array_order(spacing), flatten, progress)
    except Overlapping as error:
        raise InputError(f"{error}, or give --flatten to keep the smaller organ there") from error
    for note in notes:
        print(note)
