"""A cine's volume curves as a table, in words, and in the report."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from foveate.formats.table import write_table
from foveate.organs.image.planes import first_view, planes_of
from foveate.reports.blocks import COLOURS, Block, Curve, Heading, Paragraph, Picture, Pictures, Plot, Table
from foveate.reports.organs import SectionPicture
from foveate.study.organs.cine.curve import VolumeCurve, volume_curve
from foveate.study.organs.part import OrgansPart
from foveate.study.organs.results.formatting import millilitres
from foveate.study.organs.results.tables import rounded

CURVE_COLUMNS = "organ", "phase", "time_ms", "volume_ml", "state", "doubt", "outline", "review"
PLOT_HEIGHT_MM = 42


def curves_of(part: OrgansPart) -> dict[str, VolumeCurve]:
    curves: dict[str, VolumeCurve] = {}
    for entry in (entry for phase in (part, *part.phases) for entry in phase.organs):
        if not any(entry in curve.entries for curve in curves.values()):
            curves[entry.name] = volume_curve(part, entry)
    return curves


def function_in_words(curve: VolumeCurve) -> dict[str, str]:
    if not (function := curve.function):
        return {}
    return {
        "End-diastolic volume": f"{millilitres(function['edv_ml'])} mL (phase {function['ed_phase']})",
        "End-systolic volume": f"{millilitres(function['esv_ml'])} mL (phase {function['es_phase']})",
        "Stroke volume": f"{millilitres(function['stroke_volume_ml'])} mL",
        "Ejection fraction": f"{function['ejection_fraction_percent']:.0f}%",
    }


def export_curves(part: OrgansPart, path: Path) -> None:
    times = part.cine.times_ms if part.cine else None
    rows = [
        [
            name,
            index + 1,
            times and rounded(times[index]),
            rounded(curve.volumes_ml[index]),
            one.state,
            one.doubt,
            one.origin,
            str(one.review),
        ]
        for name, curve in curves_of(part).items()
        for index, one in enumerate(curve.entries)
        if one
    ]
    write_table(path, CURVE_COLUMNS, rows, part.input_files, missing="")


def report_blocks(part: OrgansPart) -> Iterator[Block]:
    if not part.cine:
        return
    curves = {name: curve for name, curve in curves_of(part).items() if np.isfinite(curve.volumes_ml).any()}
    yield Heading(f"Through the {len(part.phases)} phases")
    yield from (Paragraph(f"{name}: {curve.remark}") for name, curve in curves.items() if curve.remark)
    if words := {name: function_in_words(curve) for name, curve in curves.items() if curve.function}:
        yield Table(
            ["Organ", *next(iter(words.values()))], [[name, *own.values()] for name, own in words.items()]
        )
    if curves:
        ends = next((_ends(part, curve) for curve in curves.values() if curve.function), {})
        pictures: list[Picture] = [_plot(curves, part.cine.times_ms), *ends.values()]
        yield Pictures(pictures, ["", *ends], PLOT_HEIGHT_MM)
    yield Paragraph(f"The rest of this report is of {part.cine.title_of(part.phase)}.")


def _ends(part: OrgansPart, curve: VolumeCurve) -> dict[str, Picture]:
    """The two outlines that the ejection fraction rests on."""
    plane = planes_of(part.scan.grid)[first_view(part.scan.grid)]
    ends = {"End-diastole": curve.largest, "End-systole": curve.smallest}
    pictures = {
        title: SectionPicture(part.phases[index].scan, plane, entry.mask.trimmed(), entry.shown_colour)
        for title, index in ends.items()
        if (entry := curve.entries[index])
    }
    width = max(
        (part.scan.grid.spacing * one.mask.voxels.shape)[plane.within].max() for one in pictures.values()
    )
    return {title: replace(one, least_width_mm=width) for title, one in pictures.items()}


def _plot(curves: Mapping[str, VolumeCurve], times_ms: Sequence[float] | None) -> Plot:
    lines = []
    shown = sorted(curves.items(), key=lambda item: not item[1].is_ventricle)[: len(COLOURS)]
    for (name, curve), colour in zip(shown, COLOURS, strict=False):
        x = times_ms or range(1, len(curve.entries) + 1)
        lines += [Curve(name, x, curve.volumes_ml, colour), Curve("", x, curve.volumes_ml, colour, dots=True)]
    highest = max(np.nanmax(curve.volumes_ml) for _, curve in shown)
    return Plot("Volume", "time (ms)" if times_ms else "phase", "mL", lines, y_range=(0, 1.1 * highest))
