import sys
from pathlib import Path
from typing import Annotated

import typer

from foveate.cli import scan_options as shared
from foveate.cli.terminal import OutFolder, progress_bar


def segment(
    scans: Annotated[
        list[Path], typer.Argument(metavar="SCAN...", help="Files, DICOM folders, or folders of them.")
    ],
    out: OutFolder,
    model: shared.Model = None,
    district: shared.District = None,
    organs: shared.Organs = "",
    reference: Annotated[
        Path | None,
        typer.Option(metavar="LABELS", help="Compare with this file, or a folder of NAME_label files."),
    ] = None,
    labels: shared.Labels = "nii.gz",
    surfaces: shared.Surfaces = "stl",
    volume: shared.VolumeOrAll = None,
    spacing: shared.Spacing = None,
    report: shared.Report = False,
    study: Annotated[
        bool, typer.Option("--study", help="Also save a study, to review in the window.")
    ] = False,
) -> None:
    """Outline the organs in scans, and write their labels, surfaces and volumes."""
    from foveate.study.segmenting.many import Outcome, segment_files

    def show(outcome: Outcome) -> None:
        if outcome.refusal:
            print(f"foveate: {outcome.refusal}", file=sys.stderr)
            return
        regions = ", ".join(dict.fromkeys(row["district"] for row in outcome.rows))
        described = ", ".join(map(_described, outcome.rows))
        print(f"{outcome.name} ({regions}): {described}", *outcome.notes, sep="\n")

    options = shared.segment_options(
        model, district, organs, labels, surfaces, volume, spacing, report=report, study=study
    )
    with progress_bar() as progress:
        outcomes = segment_files(scans, out, options, reference, progress, show)
    if any(outcome.refusal for outcome in outcomes):
        raise typer.Exit(2)


def _described(row: dict) -> str:
    if row["state"] == "absent":
        return f"{row['organ']} absent"
    remarks = [
        "partial" * (row["state"] == "partial"),
        row["doubt"],
        row.get("cine_doubt", ""),
        f"Dice {row['dice']:.3f}" if "dice" in row else "",
    ]
    remark = "; ".join(filter(None, remarks))
    size = f"{row['volume_ml']:.1f} ml"
    if "edv_ml" in row:
        size = "EDV {edv_ml:.1f} ml, ESV {esv_ml:.1f} ml, ejection fraction {ejection_fraction_percent:.0f}%"
    return f"{row['organ']} {size.format_map(row)}" + (remark and f" ({remark})")
