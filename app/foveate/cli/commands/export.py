from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from foveate.errors import InputError


class Format(StrEnum):
    XMALAB_2D = "xmalab2d"
    XMALAB_3D = "xmalab3d"
    DLTDV_2D = "dltdv2d"
    DLTDV_3D = "dltdv3d"
    DEEPLABCUT = "deeplabcut"
    TRC = "trc"
    C3D = "c3d"


def export(
    source: Annotated[
        Path, typer.Argument(metavar="IN", help="A study, or points in any format that is read.")
    ],
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The file to write.")],
    kind: Annotated[
        Format | None, typer.Option("--format", help="By default TRC or C3D by OUT's ending, or else XMALab.")
    ] = None,
    rate: Annotated[float | None, typer.Option(metavar="HZ", help="The frame rate, for TRC and C3D.")] = None,
    unit: Annotated[
        str | None, typer.Option(help="The unit that the points are in, for TRC and C3D.")
    ] = None,
    recording: Annotated[str, typer.Option(help="Which one, in DeepLabCut labels of several.")] = "",
    origin: Annotated[
        str,
        typer.Option(
            metavar="top|HEIGHT", help="For DLTdv xypts: top if y runs down, else the image height."
        ),
    ] = "",
) -> None:
    """Write marker tracks as XMALab, DLTdv, DeepLabCut, TRC or C3D."""
    from dataclasses import replace

    from foveate.formats.points.export import POINT_FORMATS, format_for
    from foveate.formats.points.read import read_points
    from foveate.study.study import ENDING

    if source.suffix.lower() == ENDING:
        from foveate.study.saving import Answers, load_study

        study = load_study(source, Answers(without_missing=True))
        if (part := study.markers) is None:
            raise InputError(f"{source}: holds no marker tracks")
        chosen = POINT_FORMATS[kind] if kind else format_for(out, is_3d=True)
        points = chosen.points_of(part.tracks, part.rate, part.unit)
        inputs = [source, *study.protected_paths]
    else:
        points, inputs = read_points(source, recording), [source]
        chosen = POINT_FORMATS[kind] if kind else format_for(out, points.is_3d)
    if not points.origin_known:
        if origin != "top" and not (origin.isdecimal() and len(origin) < 6):
            raise InputError(
                f"{source}: DLTdv 8 has y down and earlier ones y up; give --origin top or --origin HEIGHT"
            )
        if origin != "top":
            points = replace(points, positions=points.positions * (1, -1) + (0, int(origin) - 1))
    if unit and points.unit and unit != points.unit:
        raise InputError(f"{source}: is in {points.unit}; --unit names the unit and converts nothing")
    points = replace(points, rate=points.rate if rate is None else rate, unit=unit or points.unit)
    print(*chosen.write(out, points, inputs), sep="\n")
