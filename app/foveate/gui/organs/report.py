"""The one-page report of a scan. It takes nothing from the headers, nor the file's name."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from PyQt6.QtCore import QRectF
from PyQt6.QtGui import QColor, QImage, QPainter, QTransform

from foveate.arrays import Array
from foveate.gui import paper, pictures, theme
from foveate.gui.canvas import to_grey
from foveate.gui.image_view import draw_text
from foveate.gui.organs import wording
from foveate.gui.organs.analysis import Result, analyse
from foveate.gui.organs.drawing import Outline, colour_of, draw_scale_bar
from foveate.gui.organs.planes import Plane, planes_of
from foveate.gui.organs.scene import organ_shape
from foveate.gui.report import Block, Curve, Paragraph, Pictures, Plot, Table, write_pdf
from foveate.gui.scene.renderer import NoOpenGL
from foveate.gui.scene.shapes import Viewpoint
from foveate.gui.view3d import render
from foveate.organs import contrast
from foveate.progress import SILENT, Progress
from foveate.study.organs.entry import Entry, Review
from foveate.study.organs.part import OrgansPart

PICTURE_PX = 660
# Lines of tables and notes beyond which the pictures give way, so that one page holds everything.
SECOND_ROW_UP_TO, LARGE_SLICES_UP_TO = 14, 25


@dataclass(frozen=True, eq=False)
class Report:
    """Any thread may write it, if `part` is a snapshot."""

    part: OrgansPart
    levels: tuple[float, float]
    voxel: Array  # the slices pass through it

    def write(self, path: Path, progress: Progress = SILENT) -> None:
        paper.start_qt()
        part = self.part
        results = {entry: analyse(part, entry) for entry in progress.each(part.organs, "Measuring")}
        shown = {
            e: result
            for e, result in results.items()
            if e.review != Review.REJECTED and result.measures.volume_ml
        }
        planes = list(planes_of(part.scan.grid).values())
        slices = [self._slice(plane, list(shown)) for plane in planes]
        captions = [
            f"{plane.heading(part.scan.is_oriented)} {self.voxel[plane.axis] + 1} of {plane.count}"
            for plane in planes
        ]
        tables = [self._measures(results), *_agreement(results)]
        notes = [f"{entry.name}: {note}" for entry in part.organs if (note := _note(entry))]
        lines = sum(len(table.rows) for table in tables) + sum(1 + len(note) // 100 for note in notes)
        blocks: list[Block] = [
            Paragraph(self._summary(), small=True),
            Pictures(slices, captions, 330 if lines <= LARGE_SLICES_UP_TO else 200),
        ]
        if shown and lines <= SECOND_ROW_UP_TO:
            blocks.append(Pictures([*_in_3d(shown), _cross_sections(shown)], height=350))
        blocks += [
            *tables,
            *(Paragraph(note, small=True) for note in notes),
            Paragraph(part.provenance, small=True),
        ]
        progress.check()
        title = f"Organ report: {part.case_label}" if part.case_label else "Organ report"
        write_pdf(path, title, blocks, part.input_files)

    def _summary(self) -> str:
        grid, (low, high) = self.part.scan.grid, self.levels
        kind = "CT" if contrast.is_ct(self.part.scan) else self.part.scan.modality or "Scan"
        voxel = " × ".join(f"{step:.3g}" for step in grid.spacing[::-1])
        size = " × ".join(map(str, grid.shape[::-1]))
        window = f"window {high - low:.4g}, level {(low + high) / 2:.4g}"
        return f"Made on {date.today()}. {kind} of {size} voxels, each {voxel} mm; {window}."

    def _slice(self, plane: Plane, organs: Sequence[Entry]) -> QImage:
        index, frame = int(self.voxel[plane.axis]), QRectF(0, 0, PICTURE_PX, PICTURE_PX)
        grey = plane.show(to_grey(plane.cut(self.part.scan.voxels, index), self.levels))
        scale = PICTURE_PX / (plane.size * plane.pixel).max()
        transform = QTransform.fromTranslate(PICTURE_PX / 2, PICTURE_PX / 2).scale(*scale * plane.pixel)
        transform.translate(*(1 - plane.size) / 2)
        picture = QImage(PICTURE_PX, PICTURE_PX, QImage.Format.Format_RGB32)
        picture.fill(QColor("black"))
        with QPainter(picture) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(transform.mapRect(QRectF(-0.5, -0.5, *plane.size)), pictures.to_picture(grey))
            for entry in organs:
                if (bitmap := plane.show(entry.mask.plane(plane.axis, index))).any():
                    Outline(bitmap, colour_of(entry)).draw(painter, transform, 3)
            painter.scale(2, 2)  # The lettering is that of the screen, at twice its resolution.
            painter.setFont(paper.font(15))
            frame.setSize(frame.size() / 2)
            draw_scale_bar(painter, frame, scale / 2)
            for place, letters in plane.letters.items() if self.part.scan.is_oriented else ():
                draw_text(painter, frame.adjusted(5, 3, -5, -3), letters, QColor(theme.TEXT), place)
        return picture

    def _measures(self, results: dict[Entry, Result]) -> Table:
        unit = " (HU)" if contrast.is_ct(self.part.scan) else ""
        rows = []
        for entry, result in results.items():
            measures = result.measures
            numbers = [
                wording.millilitres(measures.volume_ml),
                wording.extent(measures),
                wording.intensity(measures),
            ]
            has_numbers = measures.volume_ml and entry.review != Review.REJECTED
            rows.append([entry.name, *(numbers if has_numbers else "–––"), entry.origin, entry.review])
        return Table(["Organ", "Volume (mL)", "Extent (mm)", f"Mean ± SD{unit}", "Outline", "Review"], rows)


def _note(entry: Entry) -> str:
    return f"{wording.remarks(entry)} {entry.comment}".strip()


def _agreement(results: dict[Entry, Result]) -> list[Table]:
    rows = {
        e.name: wording.agreement(result.comparison) for e, result in results.items() if result.comparison
    }
    header = ["Against the reference", *next(iter(rows.values()), ())]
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
        Curve(entry.name, axis.distances, axis.areas / 100, colour_of(entry)) for entry, axis in axes.items()
    ]
    return Plot("Cross-section", "along the organ's axis (mm)", "cm²", curves)
