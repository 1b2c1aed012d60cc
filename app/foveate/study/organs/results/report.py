"""The report of a scan. It takes nothing from the headers, nor the file's name."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date
from pathlib import Path

import numpy as np

from foveate.organs.image import contrast
from foveate.organs.image.planes import planes_of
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
from foveate.study.organs.cine import results as cine
from foveate.study.organs.entry import Entry, Review
from foveate.study.organs.part import OrgansPart
from foveate.study.organs.results import formatting
from foveate.study.organs.results.measuring import Measured, measure_organs

ALL_PLANES_UP_TO, CURVES_UP_TO, ONE_PAGE_UP_TO = 2, 7, 14  # organs
LARGE_A_ROW, SMALL_A_ROW = 3, 5  # pictures


def write_report(part: OrgansPart, path: Path, measured: Mapping[Entry, Measured] | None = None) -> None:
    measured, is_ct = measured or measure_organs(part), contrast.is_ct(part.scan)
    shown = {entry: own for entry, own in measured.items() if own.measures.volume_ml}
    blocks: list[Block] = [
        *[Paragraph(part.notice)] * bool(part.notice),
        *_doubts(part.organs),
        *cine.report_blocks(part),
        Heading("Measures"),
        _measures(part.organs, shown, is_ct),
        *_agreement(shown),
        *(Paragraph(f"{entry.name}: {entry.comment}") for entry in part.organs if entry.comment),
        Paragraph(_review(part.organs)),
    ]
    if shown:
        blocks += [Heading("Outlines"), *_pictures(part, shown, is_ct)]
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


def _measures(organs: Sequence[Entry], shown: Mapping[Entry, Measured], is_ct: bool) -> Table:
    rows = []
    for entry in organs:
        numbers = ["–"] * 4
        if entry in shown:
            measures = shown[entry].measures
            numbers = [formatting.millilitres(measures.volume_ml), formatting.extent(measures)]
            numbers += [formatting.intensity(measures), formatting.expected_dice(entry) or "–"]
        state = f", {entry.state}" * (entry.state == "partial" or entry.is_absent)
        rows.append([entry.name, *numbers, entry.origin + state, entry.review])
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


def _pictures(part: OrgansPart, shown: Mapping[Entry, Measured], is_ct: bool) -> Iterator[Pictures]:
    """The doubtful organs come first. The view of all leaves out one that would hide its parts."""
    scan, holders = part.scan, {entry.within for entry in shown} - {""}
    tiles: list[tuple[Picture, str]] = []
    for entry in sorted(shown, key=lambda entry: not entry.doubt):
        window = window_for(shown[entry].measures.mean_intensity) if is_ct else ""
        is_alone = len(shown) <= ALL_PLANES_UP_TO
        for plane in planes_of(scan.grid).values() if is_alone else [telling_plane(scan.grid, entry.mask)]:
            levels = ct_levels(window) if window else None
            picture = SectionPicture(scan, plane, entry.mask, entry.shown_colour, levels)
            tiles.append((picture, f"{entry.name}\n{picture.title}" + (window and f", {window.lower()}")))
    solids = [(entry.mask, entry.shown_colour) for entry in shown if entry.learnt_as not in holders]
    front = from_the_front(scan, solids), "From the front" * scan.is_oriented
    has_curves = len(shown) <= CURVES_UP_TO
    tiles += [] if has_curves else [front]
    count = int(np.clip(len(shown), LARGE_A_ROW, SMALL_A_ROW))
    tiles += [(lambda figure: None, "")] * (-len(tiles) % count)
    for start in range(0, len(tiles), count):
        pictures, captions = zip(*tiles[start : start + count], strict=True)
        yield Pictures(pictures, captions, column_width(count))
    if has_curves:
        yield Pictures([front[0], _cross_sections(shown)], [front[1]])


def _cross_sections(shown: Mapping[Entry, Measured]) -> Plot:
    axes = {entry: own.measures.axis for entry, own in shown.items()}
    curves = [
        Curve(entry.name, axis.distances, axis.areas / 100, _ink(entry)) for entry, axis in axes.items()
    ]
    return Plot("Cross-section", "along the organ's axis (mm)", "cm²", curves)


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
