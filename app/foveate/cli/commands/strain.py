from pathlib import Path
from typing import Annotated, Any

import typer

from foveate.cli.terminal import OutFolder, marker_names, progress_bar
from foveate.errors import InputError


def strain(
    points3d: Annotated[Path, typer.Argument(help="3D points (XMALab, DLTdv, TRC, C3D) or a study.")],
    out: OutFolder,
    rate: Annotated[
        float | None, typer.Option(metavar="HZ", help="Frames a second; corrects the file's.")
    ] = None,
    reference: Annotated[
        int | None,
        typer.Option(metavar="FRAME", help="The frame of zero strain, from 0, in place of end-diastole."),
    ] = None,
    cutoff: Annotated[
        float | None, typer.Option(metavar="HZ", help="Low-pass filter the points first.")
    ] = None,
    unit: Annotated[str | None, typer.Option(help="The length unit, where the file states none.")] = None,
    region: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=A,B,...", help="A region and its markers. Repeat it for more."),
    ] = None,
    apex: Annotated[str, typer.Option(metavar="A,...", help="Markers round the long axis at the apex.")] = "",
    base: Annotated[str, typer.Option(metavar="A,...", help="Markers round the long axis at the base.")] = "",
    axis: Annotated[
        tuple[float, float, float] | None,
        typer.Option(metavar="X Y Z", help="Or its direction, apex to base."),
    ] = None,
    septum: Annotated[
        str, typer.Option(metavar="A,...", help="Markers in the middle of the septum, for the AHA segments.")
    ] = "",
    leave_out: Annotated[
        str, typer.Option(metavar="A,...", help="Markers to leave out of every strain.")
    ] = "",
    keep: Annotated[
        str, typer.Option(metavar="A,...", help="Markers to use even if they do not move with the wall.")
    ] = "",
    distances: Annotated[
        str, typer.Option(metavar="A,B,...", help="Follow the distances between these.")
    ] = "",
    rigid_tolerance: Annotated[
        float | None,
        typer.Option(min=0, help="The largest standard deviation of a distance in a rigid body."),
    ] = None,
) -> None:
    """Measure strain, torsion, beats, distances and rigid bodies from 3D points."""
    from dataclasses import replace

    from foveate.markers.deformation.analysis import analyse
    from foveate.reports.deformation.export import export_strain
    from foveate.reports.deformation.formatting import headline
    from foveate.study.deformation import read_recording

    if bool(apex) != bool(base) or (apex and axis):
        raise InputError("give the long axis either by --apex and --base together, or by --axis")
    given = {"cutoff": cutoff, "reference": reference, "rigid_tolerance": rigid_tolerance}
    changes: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if apex or axis:
        changes |= {"apex": marker_names(apex), "base": marker_names(base), "direction": axis}
    lists = {"septum": septum, "left_out": leave_out, "kept": keep}
    changes |= {name: marker_names(text) for name, text in lists.items() if text}
    with progress_bar() as progress:
        recording, settings = read_recording(points3d, rate=rate, unit=unit, progress=progress.part(0, 0.1))
        settings = replace(settings, regions={**settings.regions, **_regions(region or [])}, **changes)
        if len(recording.indices(marker_names(distances))) == 1:
            raise InputError("--distances needs at least two markers")
        result = analyse(recording, settings, progress=progress.part(0.1, 0.2))
        export_strain(out, result, marker_names(distances), [points3d], progress.part(0.2, 1))
    print(headline(result), *result.notes, f"Wrote strain.csv, report.pdf and more to {out}", sep="\n")


def _regions(options: list[str]) -> dict[str, tuple[str, ...]]:
    regions = {}
    for option in options:
        name, _, markers = map(str.strip, option.partition("="))
        if not name or name in regions or len(marker_names(markers)) < 2:
            raise InputError(
                f"--region {option!r}: give a new name and two or more markers, as in septum=m1,m2,m3"
            )
        regions[name] = marker_names(markers)
    return regions
