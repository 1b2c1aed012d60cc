from pathlib import Path
from typing import Annotated, Literal

import typer

from foveate.cli import scan_options
from foveate.cli.terminal import progress_bar


def beads(
    scan: Annotated[Path, typer.Argument(help="A CT scan, as a file or a folder of slices.")],
    out: Annotated[Path, typer.Option("--out", metavar="FILE", help="The CT marker file to write.")],
    unit: Annotated[
        Literal["mm", "cm", "m"], typer.Option(help="The unit to write. Organs' surfaces are in mm.")
    ] = "mm",
    threshold: Annotated[
        float | None, typer.Option(metavar="VALUE", help="A bead's brightest voxel reaches this: 2000 HU.")
    ] = None,
    volume: scan_options.Volume = None,
    spacing: scan_options.Spacing = None,
) -> None:
    """Find the metal beads in a CT scan, and write their coordinates."""
    from foveate.formats.scans.read import read_scan
    from foveate.study.bones.beads import UNITS_PER_MM, find_beads, write_beads

    with progress_bar() as progress:
        read = read_scan(
            scan, volume=volume, spacing=scan_options.in_array_order(spacing), progress=progress.part(0, 0.5)
        )
        found = find_beads(read, threshold=threshold, progress=progress.part(0.5, 1))
    if read.notice:
        print(read.notice)
    write_beads(out, found, unit, [scan, *read.files])
    for name, position, width in zip(
        found.names, found.positions * UNITS_PER_MM[unit], found.diameters, strict=True
    ):
        print(name, *(f"{value:10.5g}" for value in position), f" {width:.1f} mm wide")
    print(f"Wrote {len(found.names)} beads to {out}, in {unit}: x to the left, y to the back, z to the head.")
    if not read.is_oriented:
        print("The scan does not say which way the animal lies, so the beads may be a mirror image.")
