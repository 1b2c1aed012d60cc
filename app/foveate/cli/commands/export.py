from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from foveate.cli.terminal import progress_bar
from foveate.errors import InputError


class Format(StrEnum):
    XMALAB_2D = "xmalab2d"
    XMALAB_3D = "xmalab3d"
    DLTDV_2D = "dltdv2d"
    DLTDV_3D = "dltdv3d"
    DEEPLABCUT = "deeplabcut"
    TRC = "trc"
    C3D = "c3d"
    VOLUMES = "volumes"
    SECTIONS = "sections"


ORGAN_TABLES = Format.VOLUMES, Format.SECTIONS
POINT_ENDINGS = ".csv", ".trc", ".c3d"


def export(
    source: Annotated[
        Path, typer.Argument(metavar="IN", help="A study, a reviewed cohort, or points in any format.")
    ],
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The file to write.")],
    kind: Annotated[
        Format | None,
        typer.Option("--format", help="By default OUT's ending decides; a CSV is XMALab's, or volumes."),
    ] = None,
    rate: Annotated[float | None, typer.Option(metavar="HZ", help="The frame rate, for TRC and C3D.")] = None,
    unit: Annotated[
        str | None, typer.Option(help="The unit that the points are in, for TRC and C3D.")
    ] = None,
    recording: Annotated[
        str, typer.Option(help="Which one, in DeepLabCut labels or an XMALab project.")
    ] = "",
    origin: Annotated[
        str,
        typer.Option(
            metavar="top|HEIGHT|xmalab",
            help="For points named pt1, pt2: top for DLTdv 8, the image height for DLTdv 7, or xmalab.",
        ),
    ] = "",
) -> None:
    """Write a study's marker tracks, or its organs' labels, surfaces, measures or report."""
    from dataclasses import replace

    from foveate.formats import xma
    from foveate.formats.points.export import POINT_FORMATS, format_for
    from foveate.formats.points.read import read_points
    from foveate.formats.points.xmalab import with_origin
    from foveate.study.batch.summary import summary_at
    from foveate.study.study import ENDING

    if source.is_dir() or summary_at(source):
        from foveate.study.cohort import export_reviewed, studies_of

        with progress_bar() as progress:
            notes = export_reviewed(studies_of(source), out, progress)
        print(*notes, sep="\n")
        return
    if (source.suffix.lower(), out.suffix.lower()) == (xma.ENDING, ENDING):
        from foveate.study.markers.xma import save_trial

        print(*save_trial(source, out, recording, unit or "", rate), out, sep="\n")
        return
    if source.suffix.lower() in (ENDING, xma.ENDING):
        from foveate.study.markers.xma import load_results

        study = load_results(source, recording)
        is_for_points = kind not in ORGAN_TABLES and (kind or out.suffix.lower() in POINT_ENDINGS)
        if study.organs and not (is_for_points and (study.markers or kind)):
            from foveate.study.organs.results.exports import export_organs

            study.organs.sources = tuple(study.protected_paths)
            print(*export_organs(study.organs, out, kind == Format.SECTIONS), sep="\n")
            if not study.organs.has_scan:
                print(f"{study.organs.reference.path}: is missing, so no intensity is measured or shown")
            return
        if (part := study.markers) is None or kind in ORGAN_TABLES:
            raise InputError(f"{source}: holds no {'organs' if part else 'marker tracks'}")
        chosen = POINT_FORMATS[kind] if kind else format_for(out, is_3d=True)
        points = chosen.points_of(part.tracks, part.rate, part.unit)
        inputs = [source, *study.protected_paths]
    elif kind in ORGAN_TABLES:
        raise InputError(f"{source}: is not a study, which --format {kind} needs")
    else:
        points, inputs = read_points(source, recording=recording), [source]
        chosen = POINT_FORMATS[kind] if kind else format_for(out, points.is_3d)
    points = with_origin(points, origin, source)
    if unit and points.unit and unit != points.unit:
        raise InputError(f"{source}: is in {points.unit}; --unit names the unit and converts nothing")
    points = replace(points, rate=points.rate if rate is None else rate, unit=unit or points.unit)
    print(*chosen.write(out, points, inputs), sep="\n")
