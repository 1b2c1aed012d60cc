import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from foveate.cli import scan_options as shared
from foveate.cli.terminal import Seed, progress_bar


def train(
    folders: Annotated[
        list[Path],
        typer.Argument(
            metavar="DIR...", help="One for each body region: NAME_image.*, NAME_label.* and labels.json."
        ),
    ],
    out: Annotated[Path, typer.Option("--out", metavar="MODEL", help="The model file to write.")],
    preset: Annotated[
        Literal["default", "paper"] | None, typer.Option(help="`paper` is the method of 1992.")
    ] = None,
    budget: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="About how long a region takes on two cores; 60 by default."),
    ] = None,
    start: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="MODEL",
            help="Go on from this model, or from `shipped`, and keep its body regions.",
        ),
    ] = None,
    district: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A name for each DIR, in place of the folder's.")
    ] = None,
    width: Annotated[
        int | None, typer.Option(help="The networks' channels: 16 (the default), 32 or 48.")
    ] = None,
    credit: Annotated[
        str | None, typer.Option(help="Whose scans and labels these are; kept in the model.")
    ] = None,
    caveats: Annotated[
        str | None, typer.Option(help="Where the model should not be trusted; kept in it.")
    ] = None,
    any_contrast: Annotated[
        bool, typer.Option("--any-contrast", help="Also learn MR scans redrawn in other contrasts.")
    ] = False,
    keep_outliers: Annotated[
        bool,
        typer.Option("--keep-outliers", help="Also learn from scans whose labels disagree with the rest."),
    ] = False,
    seed: Seed = 0,
    volume: shared.Volume = None,
    spacing: shared.Spacing = None,
) -> None:
    """Learn organs from labelled scans, and report Dice on labels that were held out."""
    from foveate.formats.model import read_model, shipped_model
    from foveate.study.training_run import district_folders, settings_after, train_folders

    districts = district_folders(folders, district)
    model = None if start is None else shipped_model() if start == "shipped" else read_model(Path(start))
    given = {"preset": preset, "budget": budget, "width": width, "credit": credit, "caveats": caveats}
    settings = settings_after(
        model, districts, seed=seed, any_contrast=any_contrast, keep_outliers=keep_outliers, **given
    )
    inputs, sizes = [Path(start)] if start else [], shared.in_array_order(spacing)
    notify = partial(print, file=sys.stderr)
    with progress_bar() as progress:
        model = train_folders(
            districts, out, settings, model, inputs, volume, sizes, notify=notify, progress=progress
        )
    print(model.describe())
