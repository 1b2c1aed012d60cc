from pathlib import Path
from typing import Annotated

import typer

from foveate.cli.terminal import OutFolder, progress_bar


def growth(
    before: Annotated[Path, typer.Argument(help="The earlier 3D points, or study.")],
    after: Annotated[Path, typer.Argument(help="The later ones.")],
    out: OutFolder,
    systole: Annotated[
        bool, typer.Option("--systole", help="Compare at end-systole, not end-diastole.")
    ] = False,
    matches: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A table of markers, before and after, to use as it is."),
    ] = None,
    units: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="BEFORE AFTER", help="Where the files state no length unit."),
    ] = None,
) -> None:
    """Match the markers of two recordings of one heart, and measure how it grew."""
    from foveate.formats.deformation import read_matches
    from foveate.markers.deformation.analysis import analyse
    from foveate.markers.deformation.growth import Phase, match_visits, measure_growth, visit
    from foveate.reports.deformation.export import export_growth
    from foveate.reports.deformation.formatting import growth_headline
    from foveate.study.deformation import read_recording

    phase = Phase.END_SYSTOLE if systole else Phase.END_DIASTOLE
    with progress_bar() as progress:
        old, new = (
            visit(analyse(*read_recording(path, unit=unit)), phase)
            for path, unit in zip((before, after), units or (None, None), strict=True)
        )
        if matches:
            named = read_matches(matches)
            pairs = list(
                zip(old.recording.indices(named), new.recording.indices(named.values()), strict=True)
            )
        else:
            matching = match_visits(old, new, progress)
            if matching.ambiguous:
                raise new.recording.error(
                    f"its markers fit those of {before} in several ways or in none; "
                    "give --matches, or use the window"
                )
            pairs = matching.pairs.tolist()
        result = measure_growth(old, new, pairs)
        export_growth(out, result, [before, after, *filter(None, [matches])])
    print(growth_headline(result), *result.notes, sep="\n")
    print(f"Wrote growth.csv, matches.csv and growth.pdf to {out}")
