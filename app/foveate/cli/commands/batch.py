import sys
from pathlib import Path
from typing import Annotated

import typer

from foveate.cli import scan_options as shared
from foveate.cli.terminal import OutFolder, Seed, progress_bar


def batch(
    manifest: Annotated[Path, typer.Argument(help="A CSV with name, then scan or cam1,cam2,calibration.")],
    out: OutFolder,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Run on this Dask cluster, which sees the same files."),
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, max=256, help="Local processes; by default one a core, up to 8.")
    ] = None,
    model: shared.Model = None,
    district: shared.District = None,
    organs: shared.Organs = "",
    labels: shared.Labels = "nii.gz",
    surfaces: shared.Surfaces = "stl",
    report: shared.Report = False,
    volume: shared.VolumeOrAll = None,
    spacing: shared.Spacing = None,
    diameter: Annotated[
        float | None, typer.Option(min=1, metavar="PX", help="The markers' visible width.")
    ] = None,
    markers: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="How many markers there are.")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Segment or track a cohort. A second run redoes only what is missing or has changed."""
    from foveate.markers.tracking.settings import TrackSettings
    from foveate.study.batch.case import BatchSettings, CaseResult
    from foveate.study.batch.run import run_batch

    def show(result: CaseResult) -> None:
        if result.failure:
            print(f"foveate: {result.name}: {result.failure}", file=sys.stderr)
        for note in result.notes:
            print(note)

    settings = BatchSettings(
        shared.segment_options(model, district, organs, labels, surfaces, volume, spacing, report=report),
        TrackSettings(diameter=diameter, markers=markers, seed=seed),
    )
    with progress_bar() as progress:
        results = run_batch(manifest, out, settings, scheduler, workers, progress, show)
    failed, kept = sum(bool(one.failure) for one in results), sum(one.was_kept for one in results)
    print(
        f"{len(results) - failed - kept} done, {kept} up to date, {failed} failed; see {out / 'summary.csv'}"
    )
    if failed:
        raise typer.Exit(2)
