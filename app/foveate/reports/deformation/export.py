"""The folders of results: tables, plots and a PDF report."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from foveate.arrays import Array
from foveate.formats.deformation import growth_tables, strain_tables, write_together
from foveate.markers.deformation.analysis import Deformation
from foveate.markers.deformation.beats import mean_beat
from foveate.markers.deformation.growth import Growth
from foveate.markers.deformation.regions import Kind
from foveate.markers.deformation.rigid import Body
from foveate.markers.deformation.strain import MEASURES, Measured
from foveate.markers.deformation.wall import WallMap
from foveate.progress import SILENT, Progress
from foveate.reports.blocks import (
    COLOURS,
    INK,
    Block,
    Curve,
    Heading,
    Paragraph,
    Picture,
    Pictures,
    Plot,
    Table,
)
from foveate.reports.deformation import formatting
from foveate.reports.deformation.formatting import region_title, with_error
from foveate.reports.figures import write_picture
from foveate.reports.pdf import write_pdf

CONVENTIONS = (
    "Strains are Green-Lagrange strains against the reference frame; shortening is negative. ± is one"
    " standard error, from the misfit and the tracking noise; it leaves out errors of the calibration and of"
    f" the axis. {formatting.UNKNOWN} is not determined by the region's markers."
)


def export_strain(
    folder: Path,
    result: Deformation,
    among: Sequence[str] = (),
    inputs: Iterable[Path] = (),
    progress: Progress = SILENT,
) -> None:
    """Every table, plot and the report. Distances over time are written for the markers `among`, if given."""
    distances, bodies = result.rigid_bodies(progress.part(0, 0.1))
    writers = strain_tables(result, distances, bodies, among, progress.part(0.1, 0.9))
    plots = _plots(result)
    writers |= {f"{name}.png": partial(write_picture, picture=plot) for name, plot in plots.items()}
    writers["report.pdf"] = lambda path: write_pdf(path, "Deformation", _strain_report(result, plots, bodies))
    write_together(folder, writers, inputs, progress)


def export_growth(folder: Path, growth: Growth, inputs: Iterable[Path] = ()) -> None:
    writers = growth_tables(growth)
    writers["growth.pdf"] = lambda path: write_pdf(path, "Growth", _growth_report(growth))
    write_together(folder, writers, inputs)


def _plots(result: Deformation) -> dict[str, Plot]:
    rate, whole = result.recording.rate, result.whole
    step, unit = (1 / rate, "s") if rate else (1, "frames")
    times = step * np.arange(len(result.points))
    marks = [step * beat.start for beat in result.beats] if len(result.beats) < 30 else []

    def over_time(title: str, y_label: str, series: dict[str, Measured]) -> Plot:
        curves = [Curve(name, times, value, band=error) for name, (value, error) in series.items()]
        return Plot(title, f"Time ({unit})", y_label, curves, marks=marks)

    principal = (("line_strain",), ("surface_e1", "surface_e2"), ("e1", "e2", "e3"))[
        len(whole.region.basis) - 1
    ]
    title = "The chamber (all markers)" if whole.region.kind is Kind.CHAMBER else "All markers"
    size = ("Length", "Area", "Volume")[len(whole.region.basis) - 1]
    plots = {
        "principal": over_time(title, "Principal strain", {name: whole.measure(name) for name in principal}),
        "size": over_time(f"{size} of {title.lower()}", "Ratio to the reference", {"": whole.size()}),
        "torsion": over_time("Torsion", "Apex against base (°)", {"": result.torsion}),
    }
    measure = "area_ratio" if result.ventricle else principal[0]
    curves = []
    for name, strain in list(result.strains.items())[1:]:
        if strain.has(measure):
            values, is_weak = strain.values(measure), name in result.weak
            values = mean_beat(values, result.beats).mean if result.beats else values
            few = len(result.strains) <= len(COLOURS) + 1
            colour = None if few else COLOURS[1] if is_weak else COLOURS[0]
            label = region_title(result, name) if few or is_weak else ""
            curves.append(Curve(label, step * np.arange(len(values)), values, colour))
    title = "Each region" + f" in the mean {formatting.beat_word(result)}" * bool(result.beats)
    return plots | {"regions": Plot(title, f"Time ({unit})", MEASURES[measure], curves)}


def _strain_report(result: Deformation, plots: dict[str, Plot], bodies: list[Body]) -> list[Block]:
    recording, cutoff, unit = result.recording, result.settings.cutoff, result.recording.unit_label
    facts = [
        f"{Path(recording.source).name}: {len(recording.names)} markers in {len(result.points)} frames"
        + (f" at {recording.rate:g} Hz" if recording.rate else ", rate unknown"),
        f"Lengths are in {unit}",
        f"Low-pass filtered at {cutoff:g} Hz" if cutoff else "Not filtered",
        f"The reference is frame {result.reference}",
    ]
    blocks: list[Block] = [Paragraph(". ".join(facts) + "."), Paragraph(formatting.headline(result))]
    blocks += map(Paragraph, result.notes)
    if bodies:
        rows = [[body.name, f"{body.precision:.2g}", _names(result, body.markers)] for body in bodies]
        blocks += [Heading("Rigid bodies"), Table(["Body", f"SD of distances ({unit})", "Markers"], rows)]
        if len(bodies) > 1:
            blocks.append(
                Paragraph("A strain that spans two bodies describes their joint, not any tissue.", small=True)
            )
    shown = [plot for plot in plots.values() if any(np.isfinite(curve.y).any() for curve in plot.curves)]
    blocks += [Pictures(shown[start : start + 2]) for start in range(0, len(shown), 2)]
    if result.ventricle:
        blocks += _maps(WallMap(result, result.ventricle))
    blocks.append(Heading(f"Regions {formatting.peak_title(result)}"))
    for measures in (
        ("circumferential", "longitudinal", "area_ratio", "thickening_from_area"),
        ("e1", "e2", "e3", "volume_ratio", "radial", "thickening"),
        ("line_strain",),
    ):
        blocks += _region_table(result, measures)
    is_chamber = result.whole.region.kind is Kind.CHAMBER
    blocks.append(Paragraph(f"{formatting.CHAMBER_NOTE} " * is_chamber + CONVENTIONS, small=True))
    members = [
        [name, strain.region.kind, _names(result, strain.region.markers)]
        for name, strain in result.strains.items()
    ]
    blocks += [Heading("The regions' markers"), Table(["Region", "Kind", "Markers"], members)]
    return blocks


def _names(result: Deformation, markers: Iterable[int]) -> str:
    return ", ".join(result.recording.names[marker] for marker in markers)


def _region_table(result: Deformation, measures: Sequence[str]) -> list[Block]:
    """Only the regions and the measures that have a value."""
    measures = [
        measure for measure in measures if any(strain.has(measure) for strain in result.strains.values())
    ]
    rows = [
        [region_title(result, name)] + [with_error(result.at_peak(name, measure)) for measure in measures]
        for name, strain in result.strains.items()
        if any(map(strain.has, measures))
    ]
    return [Table(["Region", *(MEASURES[measure] for measure in measures)], rows)] if rows else []


def _maps(wall: WallMap) -> list[Block]:
    result, pictures, captions = wall.deformation, [], []
    if not wall.regions:
        return []
    is_measured = all(result.strains[name].has("thickening") for name in wall.regions)
    for measure in "circumferential", "longitudinal", "thickening" if is_measured else "thickening_from_area":
        pictures.append(
            _bulls_eye(wall, np.array([result.at_peak(name, measure).value for name in wall.regions]))
        )
        captions.append(MEASURES[measure])
    note = (
        "Seen from the apex, which is in the middle. Dots are markers; colours are blended between regions."
    )
    return [
        Heading(f"The wall {formatting.peak_title(result)}"),
        Pictures(pictures, captions),
        Paragraph(note, small=True),
    ]


def _bulls_eye(wall: WallMap, values: Array) -> Picture:
    """The wall laid flat."""
    limit = formatting.colour_limit(values)
    level, angle = np.meshgrid(np.linspace(0, 1, 30), np.linspace(0, 2 * np.pi, 90))
    blended = wall.blend(wall.place(level, angle).reshape(-1, 3), values).reshape(level.shape)
    levels, angles = wall.locate(wall.deformation.shape[wall.deformation.whole.region.markers])

    def draw(figure: Figure) -> None:
        axes = figure.add_subplot(polar=True, xticks=[], yticks=[])
        mesh = axes.pcolormesh(
            angle, level, blended, cmap="RdBu_r", vmin=-limit, vmax=limit, shading="gouraud"
        )
        axes.plot(angles, levels, "o", color=INK)
        figure.colorbar(mesh, location="bottom")

    return draw


def _growth_report(growth: Growth) -> list[Block]:
    before, after = growth.before.recording, growth.after.recording
    blocks: list[Block] = []
    for title, side, matched in zip(
        ("Before", "After"), (growth.before, growth.after), growth.pairs.T, strict=True
    ):
        left = [name for marker, name in enumerate(side.recording.names) if marker not in matched]
        text = f"{title}: {Path(side.recording.source).name}, at {side.moment}."
        blocks.append(Paragraph(text + f" Not matched: {', '.join(left)}." * bool(left)))
    blocks += map(Paragraph, [formatting.growth_headline(growth), *growth.notes])
    blocks += [Heading("Regions"), Table(formatting.GROWTH_HEADER, formatting.growth_rows(growth))]
    earlier = growth.before.deformation
    if earlier.ventricle:
        wall = WallMap(replace(earlier, shape=growth.before.shape, strains=growth.strains), earlier.ventricle)
        if wall.regions:
            percent = np.array([100 * growth.lengthening(name).value for name in wall.regions])
            blocks.append(Pictures([_bulls_eye(wall, percent)], ["Growth in length (%), seen from the apex"]))
    rows = [
        [before.names[first], after.names[second], f"{misfit:.2g}"]
        for (first, second), misfit in zip(growth.pairs, growth.misfits, strict=True)
    ]
    return [*blocks, Heading("Matches"), Table(["Before", "After", f"Misfit ({before.unit_label})"], rows)]
