"""The folders of results: tables, figures and a PDF report."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from foveate.formats import own_results
from foveate.formats.deformation import growth_tables, strain_tables, write_together
from foveate.markers.deformation.growth import Growth
from foveate.markers.deformation.result import Deformation
from foveate.progress import SILENT, Progress
from foveate.reports.deformation.growth_report import growth_report
from foveate.reports.deformation.strain_report import StrainReport
from foveate.reports.figures import write_picture
from foveate.reports.pdf import write_pdf

FIGURES = (
    *("circumferential", "longitudinal", "torsion", "size", "principal", "regions", "rotation", "markers"),
    *("bullseye_circumferential", "bullseye_longitudinal", "bullseye_thickening"),
    *("segments_basal", "segments_mid", "segments_apical"),
)


def export_strain(
    folder: Path,
    result: Deformation,
    among: Sequence[str] = (),
    inputs: Iterable[Path] = (),
    progress: Progress = SILENT,
) -> None:
    """The tables, figures and report. Distances over time are between the markers `among`, if given."""
    distances, bodies = result.rigid_bodies(progress.part(0, 0.1))
    progress.update(0.1, "Drawing the report")
    report = StrainReport(result, bodies)
    writers = strain_tables(result, distances, bodies, among, progress.part(0.3, 0.9))
    writers |= {
        f"{name}.png": partial(write_picture, picture=drawn) for name, drawn in report.pictures.items()
    }
    writers["report.pdf"] = lambda path: write_pdf(path, report.title, report.blocks)
    write_together(folder, writers, inputs, progress.part(0.3, 1))
    for name in set(FIGURES) - set(report.pictures):  # An earlier run's would pass for one of this.
        own_results.discard(folder / f"{name}.png")


def export_growth(folder: Path, growth: Growth, inputs: Iterable[Path] = ()) -> None:
    writers = growth_tables(growth)
    writers["growth.pdf"] = lambda path: write_pdf(path, "Growth", growth_report(growth))
    write_together(folder, writers, inputs)
