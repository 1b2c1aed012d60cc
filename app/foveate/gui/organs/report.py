"""The one-page report of a scan. It takes nothing from the headers, nor the file's name."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
from PyQt6.QtCore import QRectF
from PyQt6.QtGui import QColor, QImage, QPainter, QTransform

from foveate.gui import paper, pictures
from foveate.gui.organs import formatting
from foveate.gui.organs.analysis import Result, analyse
from foveate.gui.organs.views.drawing import Outline, colour_of, draw_scale_bar, draw_side_letters
from foveate.gui.organs.views.scene import organ_shape
from foveate.gui.report import Block, Curve, Paragraph, Pictures, Plot, Table, write_pdf
from foveate.gui.scene.renderer import NoOpenGL
from foveate.gui.scene.shapes import Viewpoint
from foveate.gui.viewers.canvas import to_grey
from foveate.gui.viewers.view3d import render
from foveate.organs.compare import shared_box
from foveate.organs.image import contrast
from foveate.organs.image.mask import Mask
from foveate.organs.image.planes import Plane, planes_of
from foveate.organs.image.scan import Scan
from foveate.study.organs.entry import Entry, Review
from foveate.study.organs.part import OrgansPart

PICTURE_PX = 660
LEAST_FIELD_MM = 200  # A picture shows this much round small organs, for their surroundings.
LETTERS_A_LINE = 100
# Lines of tables and notes beyond which the pictures give way, so that one page holds everything.
SECOND_ROW_UP_TO, LARGE_SLICES_UP_TO = 16, 28


def write_report(part: OrgansPart, path: Path, levels: tuple[float, float]) -> None:
    """`levels` are the values shown as black and white. Any thread may call it with a snapshot."""
    paper.start_qt()
    results = {entry: analyse(part, entry) for entry in part.organs}
    shown = {entry: results[entry] for entry in part.exported if results[entry].measures.volume_ml}
    slices, captions = [], []
    for plane in planes_of(part.scan.grid).values():
        index = _most_telling(plane, [entry.mask for entry in shown])
        slices.append(_slice(part.scan, plane, index, list(shown), levels))
        captions.append(f"{plane.heading(part.scan.is_oriented)} {index + 1} of {plane.count}")
    tables = [_measures(results, contrast.is_ct(part.scan)), *_agreement(results)]
    notes = [f"{entry.name}: {note}" for entry in part.organs if (note := _note(entry))] + _sources(
        part.organs
    )
    lines = sum(len(table.rows) + 1 for table in tables) + sum(
        1 + len(note) // LETTERS_A_LINE for note in notes
    )
    lines += sum(len(entry.name) // 20 for entry in part.organs) + len(part.case_label) // 30
    blocks: list[Block] = [
        Paragraph(_summary(part, levels), small=True),
        Pictures(slices, captions, 330 if lines <= LARGE_SLICES_UP_TO else 150),
    ]
    if shown and lines <= SECOND_ROW_UP_TO:
        blocks.append(Pictures([*_in_3d(shown), _cross_sections(shown)], height=350))
    blocks += [*tables, *(Paragraph(note, small=True) for note in notes)]
    title = f"Organ report: {part.case_label}" if part.case_label else "Organ report"
    write_pdf(path, title, blocks, part.input_files)


def _summary(part: OrgansPart, levels: tuple[float, float]) -> str:
    scan = part.scan
    kind, (low, high) = "CT" if contrast.is_ct(scan) else scan.modality or "A scan", levels
    voxel = " × ".join(f"{step:.3g}" for step in scan.grid.spacing[::-1])
    size = " × ".join(map(str, scan.grid.shape[::-1]))
    window = (
        f"window {high - low:.4g}, level {(low + high) / 2:.4g}" if part.has_scan else "its file is missing"
    )
    return f"Made on {date.today()}. {kind} of {size} voxels, each {voxel} mm; {window}."


def _most_telling(plane: Plane, masks: Sequence[Mask]) -> int:
    """The slice that shows the most organs, each as near to its largest as may be."""
    merit = np.zeros(plane.count)
    for mask in masks:
        areas = np.count_nonzero(mask.voxels, axis=tuple(plane.within))
        merit[mask.box[plane.axis]] += np.sqrt(areas / areas.max())
    return int(merit.argmax()) if masks else plane.count // 2


def _slice(
    scan: Scan, plane: Plane, index: int, organs: Sequence[Entry], levels: tuple[float, float]
) -> QImage:
    centre, field = (plane.size - 1) / 2, (plane.size * plane.pixel).max()
    if organs:
        seen = plane.bounds(shared_box(*(entry.mask for entry in organs)), index)
        wanted = max(LEAST_FIELD_MM, 1.3 * (np.ptp(seen, axis=0) * plane.pixel).max())
        centre, field = (seen.mean(0), wanted) if wanted < field else (centre, field)
    transform = QTransform.fromTranslate(PICTURE_PX / 2, PICTURE_PX / 2)
    transform.scale(*PICTURE_PX / field * plane.pixel).translate(*-centre)
    picture = QImage(PICTURE_PX, PICTURE_PX, QImage.Format.Format_RGB32)
    picture.fill(QColor("black"))
    grey = plane.show(to_grey(plane.cut(scan.voxels, index), levels))
    with QPainter(picture) as painter:
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.drawImage(transform.mapRect(QRectF(-0.5, -0.5, *plane.size)), pictures.to_picture(grey))
        for entry in organs:
            if (bitmap := plane.show(entry.mask.plane(plane.axis, index))).any():
                Outline(bitmap, colour_of(entry)).draw(painter, transform, 3)
        painter.scale(2, 2)  # The lettering is that of the screen, at twice its resolution.
        painter.setFont(paper.font(15))
        frame = QRectF(0, 0, PICTURE_PX / 2, PICTURE_PX / 2)
        draw_scale_bar(painter, frame, frame.width() / field)
        draw_side_letters(painter, frame, plane.letters if scan.is_oriented else {})
    return picture


def _measures(results: dict[Entry, Result], is_ct: bool) -> Table:
    rows = []
    for entry, result in results.items():
        measures = result.measures
        numbers = [
            formatting.millilitres(measures.volume_ml),
            formatting.extent(measures),
            formatting.intensity(measures),
        ]
        has_numbers = measures.volume_ml and entry.review != Review.REJECTED
        rows.append([entry.name, *(numbers if has_numbers else "–––"), entry.origin, entry.review])
    return Table(
        ["Organ", "Volume, mL", "Extent, mm", "HU" if is_ct else "Intensity", "Outline", "Review"], rows
    )


def _note(entry: Entry) -> str:
    return f"{formatting.remarks(entry)} {entry.comment}".strip()


def _sources(organs: Sequence[Entry]) -> list[str]:
    """Which model made which outlines."""
    made: dict[str, list[str]] = {}
    for entry in organs:
        made.setdefault(entry.provenance, []).append(entry.name)
    return [f"{', '.join(names)}: " * (len(made) > 1) + source for source, names in made.items() if source]


def _agreement(results: dict[Entry, Result]) -> list[Table]:
    rows = {
        e.name: formatting.agreement(result.comparison) for e, result in results.items() if result.comparison
    }
    header = ["Against reference", *next(iter(rows.values()), ())]
    return [Table(header, [[name, *texts.values()] for name, texts in rows.items()])] if rows else []


def _in_3d(results: dict[Entry, Result]) -> list[QImage]:
    shapes = [replace(organ_shape(entry, result), opacity=1.0) for entry, result in results.items()]
    try:
        return [render(shapes, Viewpoint().turned(-0.45, 0.25).fitted(shapes), (900, 640), "white")]
    except NoOpenGL:
        return []


def _cross_sections(results: dict[Entry, Result]) -> Plot:
    """Its legend is also the key to the outlines' colours."""
    axes = {entry: result.measures.axis for entry, result in results.items()}
    curves = [
        Curve(entry.name, axis.distances, axis.areas / 100, QColor(*colour_of(entry)).darker(120).name())
        for entry, axis in axes.items()
    ]
    return Plot("Cross-section", "along the organ's axis (mm)", "cm²", curves)
