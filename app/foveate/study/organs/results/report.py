"""The report of a scan. It takes nothing from the headers, nor the file's name."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date
from pathlib import Path

from foveate.organs.image import contrast
from foveate.organs.image.planes import first_view, planes_of
from foveate.organs.image.resampling import is_thick
from foveate.organs.image.window_level import ct_levels, window_for
from foveate.reports.blocks import (
    Block,
    Curve,
    Heading,
    Paragraph,
    Picture,
    Pictures,
    Plot,
    Table,
    column_width,
)
from foveate.reports.organs import SectionPicture, from_the_front, telling_plane
from foveate.reports.pdf import write_pdf
from foveate.study.organs.entry import Entry, Review
from foveate.study.organs.part import OrgansPart
from foveate.study.organs.results import formatting
from foveate.study.organs.results.measuring import Measured, measure_organs

ALL_PLANES_UP_TO, CURVES_UP_TO, ONE_PAGE_UP_TO = 2, 7, 10  # organs
PICTURES_A_ROW = 5


def write_report(part: OrgansPart, path: Path, measured: Mapping[Entry, Measured] | None = None) -> None:
    measured, is_ct = measured or measure_organs(part), contrast.is_ct(part.scan)
    shown = {entry: measured[entry] for entry in part.exported if measured[entry].measures.volume_ml}
    blocks: list[Block] = [
        *_doubts(part.organs),
        Heading("Measures"),
        _measures(measured, is_ct),
        *_agreement(shown),
        *(Paragraph(f"{entry.name}: {entry.comment}") for entry in part.organs if entry.comment),
        Paragraph(_review(part.organs)),
    ]
    if shown:
        blocks += [Heading("Outlines"), *_sections(part, shown, is_ct), _overview(part, shown)]
    small_print = [_scan(part, is_ct), *_grouped(part.organs, lambda entry: entry.provenance)]
    blocks += [Paragraph(text, small=True) for text in small_print]
    title = f"Organ report: {part.case_label}" if part.case_label else "Organ report"
    write_pdf(path, title, blocks, part.input_files, one_page=len(part.organs) <= ONE_PAGE_UP_TO)


def _doubts(organs: Sequence[Entry]) -> Iterator[Block]:
    doubts_first = sorted(organs, key=lambda entry: not entry.doubt)
    if remarks := _grouped(doubts_first, formatting.remarks, names_all=True):
        yield Heading("To check")
        yield from map(Paragraph, remarks)
    elif any(entry.state for entry in organs):
        yield Paragraph("The model has no doubt about any outline.")


def _grouped(organs: Sequence[Entry], text_of: Callable[[Entry], str], names_all: bool = False) -> list[str]:
    """Each text once, after the organs that it is about, unless that is all of them."""
    groups = defaultdict(list)
    for entry in organs:
        groups[text_of(entry)].append(entry.name)
    is_named = names_all or len(groups) > 1
    return [f"{', '.join(names)}: " * is_named + text for text, names in groups.items() if text]


def _measures(measured: Mapping[Entry, Measured], is_ct: bool) -> Table:
    rows = []
    for entry, own in measured.items():
        numbers = [
            formatting.millilitres(own.measures.volume_ml),
            formatting.extent(own.measures),
            formatting.intensity(own.measures),
            formatting.expected_dice(entry),
        ]
        has_numbers = own.measures.volume_ml and not entry.is_rejected
        state = f", {entry.state}" * (entry.state == "partial" or entry.is_absent)
        rows.append([entry.name, *(numbers if has_numbers else "––––"), entry.origin + state, entry.review])
    intensity = "HU" if is_ct else "Intensity"
    return Table(["Organ", "Volume, mL", "Extent, mm", intensity, "Expected Dice", "Outline", "Review"], rows)


def _agreement(measured: Mapping[Entry, Measured]) -> list[Table]:
    rows = {entry: formatting.agreement(own.comparison) for entry, own in measured.items() if own.comparison}
    header = ["Against the reference", *next(iter(rows.values()), ())]
    return [Table(header, [[entry.name, *texts.values()] for entry, texts in rows.items()])] if rows else []


def _review(organs: Sequence[Entry]) -> str:
    reviewed = sorted((one for one in organs if one.review != Review.OPEN), key=lambda one: one.reviewed_at)
    if not reviewed:
        return "Not reviewed."
    signatures = {entry.reviewer: formatting.signature(entry) for entry in reviewed}  # each one's last
    count = f"{len(reviewed)} of {len(organs)} reviewed " if len(reviewed) < len(organs) else "Reviewed "
    return (count + " and ".join(filter(None, signatures.values()))).strip() + "."


def _sections(part: OrgansPart, shown: Mapping[Entry, Measured], is_ct: bool) -> Iterator[Pictures]:
    """The doubtful come first. Thick slices are legible only as they were taken."""
    scan, first = part.scan, first_view(part.scan.grid)
    pictures, captions = [], []
    for entry in sorted(shown, key=lambda entry: not entry.doubt):
        window = window_for(shown[entry].measures.mean_intensity) if is_ct else ""
        if len(shown) <= ALL_PLANES_UP_TO:
            planes = list(planes_of(scan.grid).values())
        else:
            planes = [
                planes_of(scan.grid)[first] if is_thick(scan.grid) else telling_plane(scan, first, entry.mask)
            ]
        for plane in planes:
            levels = ct_levels(window) if window else None
            pictures.append(SectionPicture(scan, plane, entry.mask, entry.shown_colour, levels))
            captions.append(f"{entry.name}\n{pictures[-1].title}" + (window and f", {window.lower()}"))
    count = 3 if len(shown) <= ALL_PLANES_UP_TO else min(len(shown), PICTURES_A_ROW)
    for start in range(0, len(pictures), count):
        row: list[Picture] = list(pictures[start : start + count])
        row += [lambda figure: None] * (count - len(row))
        yield Pictures(row, captions[start : start + count], column_width(count))


def _overview(part: OrgansPart, shown: Mapping[Entry, Measured]) -> Pictures:
    """An organ that holds others would hide them."""
    holders = {entry.within for entry in shown} - {""}
    solids = [(entry.mask, entry.shown_colour) for entry in shown if entry.learnt_as not in holders]
    pictures: list[Picture] = [from_the_front(part.scan, solids)]
    if len(shown) <= CURVES_UP_TO:
        curves = [
            Curve(entry.name, own.measures.axis.distances, own.measures.axis.areas / 100, _ink(entry))
            for entry, own in shown.items()
        ]
        pictures.append(Plot("Cross-section", "along the organ's axis (mm)", "cm²", curves))
    return Pictures(pictures, ["From the front" * part.scan.is_oriented], 55)


def _ink(entry: Entry) -> str:
    """The organ's colour, dark enough for white paper."""
    return "#" + bytes(level * 4 // 5 for level in entry.shown_colour).hex()


def _scan(part: OrgansPart, is_ct: bool) -> str:
    grid, kind = part.scan.grid, "CT" if is_ct else part.scan.modality or "A scan"
    voxel, size = (
        " × ".join(f"{step:.3g}" for step in grid.spacing[::-1]),
        " × ".join(map(str, grid.shape[::-1])),
    )
    missing = "" if part.has_scan else " Its file is missing."
    return (
        f"Made on {date.today()}. {kind} of {size} voxels, each {voxel} mm.{missing} Expected Dice is the "
        "model's estimate of how well its outline overlaps the true one, from 0 to 1."
    )
