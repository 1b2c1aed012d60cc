"""Lays a report's blocks out on A4 pages."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from io import BytesIO
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from reportlab import platypus, rl_config
from reportlab.lib.pagesizes import A4
from reportlab.lib.units import mm
from reportlab.lib.utils import ImageReader

from foveate import __version__
from foveate.arrays import Array
from foveate.formats.output import replacing
from foveate.reports.blocks import (
    FAINT_INK,
    INK,
    RULE,
    TEXT_HEIGHT,
    TEXT_WIDTH,
    Block,
    Heading,
    PageBreak,
    Paragraph,
    Pictures,
    Plot,
    Table,
    column_width,
)
from foveate.reports.figures import render
from foveate.reports.fonts import DRAWING
from foveate.reports.text import Style, Text, draw_line

rl_config.useA85 = 0  # It would spend most of the time on spelling pictures out in ASCII.

FOOTER = f"Foveate {__version__}. Research software, not a medical device."
TITLE = Style(16, bold=True, space_after=5)
HEADING = Style(11, bold=True, space_before=9, space_after=3)
BODY = Style(9, space_after=4)
SMALL_PRINT = Style(7.5, ink=FAINT_INK, space_after=4)
CELL = Style(7.5)
CELL_MARGIN = 4  # points
MOST_LINES_A_ROW = 20  # A longer cell goes on in another row, so that it can cross pages.
LEFT_MARGIN, BOTTOM_MARGIN = 15 * mm, 20 * mm


def write_pdf(
    path: Path, title: str, blocks: Iterable[Block], inputs: Iterable[Path] = (), *, one_page: bool = False
) -> None:
    """Pages that hold `title` and then `blocks`. With `one_page`, all is shrunk as far as that needs.

    The file's metadata hold none of the text, since a title may name a patient.
    """
    buffer, size = BytesIO(), (TEXT_WIDTH * mm, TEXT_HEIGHT * mm)
    frame = platypus.Frame(LEFT_MARGIN, BOTTOM_MARGIN, *size, 0, 0, 0, 0)
    pages = platypus.PageTemplate(frames=[frame], onPage=_draw_footer)
    about = {"title": "Foveate report", "creator": "Foveate", "author": "", "subject": ""}
    rows = [Pictures([block]) if isinstance(block, Plot) else block for block in blocks]
    with DRAWING:
        story = [Text(title, TITLE)]
        for block, following in pairwise([*rows, PageBreak()]):
            if isinstance(block, Heading) and not one_page:  # It needs room for the start of what follows.
                height = following.height + 18 if isinstance(following, Pictures) else 25
                story.append(platypus.CondPageBreak((10 + height) * mm))
            story += _flowables(block)
        document = platypus.BaseDocTemplate(buffer, pagesize=A4, pageTemplates=[pages], **about)
        document.build([platypus.KeepInFrame(*size, story, mode="shrink")] if one_page else story)
    with replacing(path, inputs) as partial:
        partial.write_bytes(buffer.getvalue())


def _draw_footer(canvas: Any, document: Any) -> None:
    page, height = str(document.page), BOTTOM_MARGIN / 2
    draw_line(canvas, LEFT_MARGIN, height, FOOTER, SMALL_PRINT)
    draw_line(canvas, LEFT_MARGIN + TEXT_WIDTH * mm - SMALL_PRINT.width(page), height, page, SMALL_PRINT)


def _flowables(block: Block) -> Iterator[Any]:
    match block:
        case Heading():
            yield Text(block.text, HEADING)
        case Paragraph():
            yield Text(block.text, SMALL_PRINT if block.small else BODY)
        case Table():
            yield _table(block)
            if block.legend:
                yield Text(block.legend, SMALL_PRINT)
        case Pictures() if len(block.pictures):
            yield _picture_row(block)
        case PageBreak():
            yield platypus.PageBreak()


def _table(table: Table) -> Any:
    count = len(table.header)
    rows = [[*map(str, row), *[""] * (count - len(row))] for row in table.rows]
    styles = [
        replace(CELL, align=1) if column and _are_numbers(row[column] for row in rows) else CELL
        for column in range(count)
    ]
    header = [Text(text, replace(style, bold=True)) for text, style in zip(table.header, styles, strict=True)]
    looks = [
        ("VALIGN", (0, 0), (-1, -1), "TOP"),
        ("VALIGN", (0, 0), (-1, 0), "BOTTOM"),
        ("LINEBELOW", (0, 1), (-1, -1), 0.4, RULE),
        ("LINEBELOW", (0, 0), (-1, 0), 0.6, INK),
        *_padding(CELL_MARGIN, 1.5),
    ]
    widths, cells = _column_widths(table.header, rows), [header]
    for row in rows:
        lines = [CELL.wrap(text, width - 2 * CELL_MARGIN) for text, width in zip(row, widths, strict=True)]
        for start in range(0, max(map(len, lines)), MOST_LINES_A_ROW):
            texts = ("\n".join(cell[start : start + MOST_LINES_A_ROW]) for cell in lines)
            cells.append(list(map(Text, texts, styles)))
    return platypus.LongTable(cells, widths, style=looks, repeatRows=1, spaceAfter=3 if table.legend else 7)


def _are_numbers(cells: Iterable[str]) -> bool:
    return all(not cell or cell.lstrip("(<>≤≥+-−")[:1] in "0123456789–" for cell in cells)


def _padding(sideways: float, upright: float) -> list[tuple[Any, ...]]:
    sides = {"LEFT": sideways, "RIGHT": sideways, "TOP": upright, "BOTTOM": upright}
    return [(f"{side}PADDING", (0, 0), (-1, -1), room) for side, room in sides.items()]


def _column_widths(header: Sequence[str], rows: list[list[str]]) -> list[float]:
    """Widths that fill the page. Where the cells do not fit, the widest columns give way and wrap."""
    bold, page = replace(CELL, bold=True), TEXT_WIDTH * mm
    wanted = np.array([max(map(bold.width, title.split() or [""])) for title in header], float)
    for row in rows:
        wanted = np.maximum(wanted, list(map(CELL.width, row)))
    wanted += 2 * CELL_MARGIN + 1
    left = page - np.r_[0, np.sort(wanted).cumsum()[:-1]]
    widths = np.minimum(wanted, (left / np.arange(len(wanted), 0, -1)).max())
    return (widths + (page - widths.sum()) / len(widths)).tolist()


def _picture_row(row: Pictures) -> Any:
    count, room = len(row.pictures), (column_width(len(row.pictures)), row.height)
    cells: list[list[Any]] = [[_Picture(render(picture, room), room) for picture in row.pictures]]
    looks = [("ALIGN", (0, 0), (-1, -1), "CENTER"), ("VALIGN", (0, 0), (-1, -1), "TOP"), *_padding(0, 1)]
    if row.captions:
        captions = [*row.captions, *[""] * (count - len(row.captions))]
        cells.append([Text(caption, replace(SMALL_PRINT, align=0.5)) for caption in captions])
    if row.legend:
        cells.append([Text(row.legend, SMALL_PRINT), *[""] * (count - 1)])
        looks.append(("SPAN", (0, -1), (-1, -1)))
    return platypus.Table(cells, TEXT_WIDTH * mm / count, style=looks, splitByRow=0, spaceAfter=5)


class _Picture(platypus.Flowable):
    def __init__(self, pixels: Array, room: tuple[float, float]) -> None:
        super().__init__()
        self._image = Image.fromarray(pixels)
        scale = mm * min(room[0] / self._image.width, room[1] / self._image.height)
        self.width, self.height = scale * self._image.width, scale * self._image.height

    def draw(self) -> None:
        self.canv.drawImage(ImageReader(self._image), 0, 0, self.width, self.height)
