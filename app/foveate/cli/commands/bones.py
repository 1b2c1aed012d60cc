import re
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from foveate.cli.terminal import OutFolder, marker_names, progress_bar
from foveate.errors import InputError

_PAIR = re.compile(r"[^-=/\\][^=/\\]*=.*|[^-:/\\][^:/\\]*:[^/\\]*")  # NAME=VALUE or PARENT:CHILD
_TAKE_PAIRS = "--bone", "--axes", "--joint", "--markers", "--length", "--rest-length"


class Command(TyperCommand):
    """Reads `--bone a=1 b=2` as `--bone a=1 --bone b=2`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spread: list[str] = []
        for word in args:
            if len(spread) > 1 and spread[-2] in _TAKE_PAIRS and _PAIR.fullmatch(word):
                spread.append(spread[-2])
            spread.append(word)
        return super().parse_args(ctx, spread)


def _repeated(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


def bones(
    points3d: Annotated[Path, typer.Argument(help="3D points (XMALab, DLTdv, TRC, C3D) or a study.")],
    out: OutFolder,
    bone: Annotated[
        list[str] | None, _repeated("NAME=CT_MARKERS...", "A bone, by its CT marker file.")
    ] = None,
    axes: Annotated[
        list[str] | None, _repeated("NAME=FILE...", "A bone's anatomical axes in CT space.")
    ] = None,
    joint: Annotated[list[str] | None, _repeated("PARENT:CHILD...", "A joint between two bones.")] = None,
    markers: Annotated[list[str] | None, _repeated("NAME=A,B,C...", "A bone made from these tracks.")] = None,
    beads: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The CT's beads, among which --markers are found.")
    ] = None,
    length: Annotated[
        list[str] | None, _repeated("NAME=A,B...", "A length along markers, as of a muscle.")
    ] = None,
    rest_length: Annotated[
        list[str] | None, _repeated("NAME=L0...", "Its L₀, or else the first length.")
    ] = None,
    rate: Annotated[
        float | None, typer.Option(metavar="HZ", help="Frames a second; corrects the file's.")
    ] = None,
    cutoff: Annotated[float | None, typer.Option(metavar="HZ", help="Low-pass filter the results.")] = None,
    ct_scale: Annotated[
        float, typer.Option(metavar="FACTOR", help="Multiplies CT coordinates: 0.1 from mm to cm.")
    ] = 1.0,
    save_study: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the study with these bones, for other trials.")
    ] = None,
) -> None:
    """Find bones' poses, joint angles and muscle lengths from 3D points."""
    from foveate.markers.bones.matching import OtherUnit
    from foveate.markers.bones.motion import summary
    from foveate.markers.bones.skeleton import Length
    from foveate.study.bones.run import track_bones

    sources: dict[str, Path | tuple[str, ...]] = {
        name: Path(file) for name, file in _pairs("--bone", bone).items()
    }
    _pairs("--markers", [*(bone or []), *(markers or [])])
    sources |= {name: marker_names(text) for name, text in _pairs("--markers", markers).items()}
    paths, rests = _pairs("--length", length), _pairs("--rest-length", rest_length)
    if unknown := set(rests) - set(paths):
        raise InputError(f"--rest-length: no --length is called {min(unknown)}")
    lengths = [Length(name, marker_names(text), _number(rests.get(name))) for name, text in paths.items()]
    with progress_bar() as progress:
        try:
            motion = track_bones(
                points3d,
                sources,
                axes=_pairs("--axes", axes),
                joints=list(map(_joint, joint or [])),
                lengths=lengths,
                rate=rate,
                cutoff=cutoff,
                ct_scale=ct_scale,
                beads=beads,
                out=out,
                study=save_study,
                progress=progress,
            )
        except OtherUnit as other:
            raise InputError(f"{other}; give --ct-scale {ct_scale * other.factor:g}") from other
    no_rate = ["The file states no frame rate, so times and velocities are NaN; give --rate."]
    print(*summary(motion), *motion.notes, *no_rate * (not motion.recording.rate), sep="\n")
    print(f"The tables are in {out}.")


def _pairs(option: str, values: list[str] | None) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for value in values or []:
        name, _, text = map(str.strip, value.partition("="))
        if not name or not text or name in pairs:
            raise InputError(f"{option} {value!r}: give a name that is not yet used, then = and its value")
        pairs[name] = text
    return pairs


def _joint(text: str) -> tuple[str, str]:
    parent, _, child = map(str.strip, text.partition(":"))
    return parent, child


def _number(text: str | None) -> float | None:
    try:
        return None if text is None else float(text)
    except ValueError:
        raise InputError(f"--rest-length: {text!r} is not a number") from None
