"""PDF reports and plot pictures. They need no display, any thread can write them, and all text is plain."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from PyQt6.QtCore import QBuffer, QIODevice, QMarginsF, QRectF, QSizeF, Qt
from PyQt6.QtGui import QColor, QFont, QFontMetricsF, QImage, QPageSize, QPainter, QPdfWriter

from foveate import __version__
from foveate.arrays import Array
from foveate.formats.output import replacing
from foveate.gui import paper, pictures
from foveate.gui.paper import BODY, CENTRE, FAINT, INK, LEFT, RIGHT, RULE, SMALL, font, wrap, write
from foveate.gui.plot import Curve, Plot, draw_plot

__all__ = [
    "Block",
    "Curve",
    "Heading",
    "PageBreak",
    "Paragraph",
    "Pictures",
    "Plot",
    "Table",
    "write_pdf",
    "write_picture",
]

TEXT_AREA = QRectF(90, 80, 1010, 1490)  # of an A4 page, in dots
FOOTER = f"Foveate {__version__}. Research software, not a medical device."
GAP, CELL_MARGIN, LINE_SPACING = 18, 8, 1.45
PLOT_HEIGHT = 400

Picture: TypeAlias = QImage | Array | Plot  # An array is uint8, (rows, columns) or (rows, columns, 3).


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str
    small: bool = False


@dataclass(frozen=True)
class Table:
    """Cells are shown by `str`. The header is repeated on each page."""

    header: Sequence[str]
    rows: Sequence[Sequence[Any]]


@dataclass(frozen=True)
class Pictures:
    """Side by side, each as large as its share of the width and `height` allow. A page is 1490 high."""

    pictures: Sequence[Picture]
    captions: Sequence[str] = ()
    height: float = PLOT_HEIGHT


class PageBreak:
    pass


Block: TypeAlias = Heading | Paragraph | Table | Pictures | Plot | PageBreak


def write_pdf(path: Path, title: str, blocks: Iterable[Block], inputs: Iterable[Path] = ()) -> None:
    """A4 pages that hold `title` and then `blocks`."""
    paper.start_qt()
    buffer = QBuffer()  # Qt would not report a full disk.
    buffer.open(QIODevice.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setPageSize(QPageSize(QPageSize.PageSizeId.A4))
    writer.setPageMargins(QMarginsF())
    writer.setResolution(paper.DOTS_AN_INCH)
    writer.setTitle(title)
    writer.setCreator("Foveate")
    with QPainter(writer) as painter:
        painter.setRenderHint(QPainter.RenderHint.LosslessImageRendering)
        pages = _Pages(writer, painter)
        pages.text(title, font(34, bold=True))
        for block in blocks:
            pages.add(block)
    with replacing(path, inputs) as partial:
        partial.write_bytes(buffer.data().data())


def write_picture(path: Path, picture: Picture, size: tuple[int, int] = (900, 560)) -> None:
    """A picture file of the kind that the ending names. A plot gets 1.5 pixels for each dot of `size`."""
    paper.start_qt()
    if isinstance(picture, Plot):
        image = QImage(int(1.5 * size[0]), int(1.5 * size[1]), QImage.Format.Format_RGB32)
        image.fill(QColor("white"))
        with QPainter(image) as painter:
            painter.scale(1.5, 1.5)
            draw_plot(painter, QRectF(0, 0, *size).adjusted(GAP, GAP, -GAP, -GAP), picture)
    else:
        image = _image(picture)
    pictures.write_picture(path, image)


def _image(picture: QImage | Array) -> QImage:
    return picture if isinstance(picture, QImage) else pictures.to_picture(picture)


class _Pages:
    """Lays blocks down the page, and turns it when it is full."""

    def __init__(self, writer: QPdfWriter, painter: QPainter) -> None:
        self._writer, self._painter, self._page = writer, painter, 0
        self._heading: Heading | None = None  # waits for what follows it, so that the two share a page
        self._turn()

    def add(self, block: Block) -> None:
        match block:
            case Heading():
                self._make_room(0)
                self._heading = block
            case Paragraph():
                self.text(block.text, *((font(SMALL), FAINT) if block.small else (font(BODY), INK)))
            case Table():
                self._table(block)
            case Plot():
                self._pictures(Pictures([block]))
            case Pictures():
                self._pictures(block)
            case PageBreak():
                self._turn()

    def text(self, text: str, style: QFont, ink: str = INK) -> None:
        height = LINE_SPACING * style.pixelSize()
        lines = wrap(text, style, TEXT_AREA.width())
        self._make_room(height * min(len(lines), 5))  # A short paragraph stays in one piece.
        for line in lines:
            self._make_room(height)
            write(self._painter, self._take(height), line, style, ink=ink)
        self._y += GAP / 2

    def _turn(self) -> None:
        if self._page:
            self._writer.newPage()
        self._page, self._y = self._page + 1, TEXT_AREA.top()
        footer = QRectF(TEXT_AREA.left(), TEXT_AREA.bottom() + 30, TEXT_AREA.width(), 20)
        write(self._painter, footer, FOOTER, font(14), ink=FAINT)
        write(self._painter, footer, str(self._page), font(14), RIGHT, FAINT)

    def _make_room(self, height: float) -> bool:
        """Gives whether it turned the page."""
        heading, self._heading = self._heading, None
        if is_full := self._y + height + (70 if heading else 0) > TEXT_AREA.bottom():
            self._turn()
        if heading:
            self._y += GAP
            self.text(heading.text, font(24, bold=True))
        return is_full

    def _take(self, height: float) -> QRectF:
        self._y += height
        return QRectF(TEXT_AREA.left(), self._y - height, TEXT_AREA.width(), height)

    def _table(self, table: Table) -> None:
        plain, bold, height = font(SMALL), font(SMALL, bold=True), LINE_SPACING * SMALL
        rows = [[str(cell) for cell in row] for row in table.rows]
        widths = _column_widths(table.header, rows, plain, bold)

        def draw(cells: Sequence[str], style: QFont, rule: str) -> None:
            columns = [wrap(c, style, w - 2 * CELL_MARGIN) for c, w in zip(cells, widths, strict=False)]
            for number in range(max(map(len, columns), default=0)):
                if self._make_room(height) and style is plain:
                    draw(table.header, bold, INK)
                box = self._take(height).translated(CELL_MARGIN, 0)
                for lines, width in zip(columns, widths, strict=False):
                    write(self._painter, box, "".join(lines[number : number + 1]), style, LEFT)
                    box.translate(width, 0)
            self._painter.fillRect(self._take(7).adjusted(0, 3, 0, -3), QColor(rule))

        self._make_room(5 * height)
        draw(table.header, bold, INK)
        for row in rows:
            draw(row, plain, RULE)
        self._y += GAP

    def _pictures(self, row: Pictures) -> None:
        if not row.pictures:
            return
        share = QSizeF((TEXT_AREA.width() + GAP) / len(row.pictures) - GAP, row.height)
        shown = [picture if isinstance(picture, Plot) else _image(picture) for picture in row.pictures]
        keep = Qt.AspectRatioMode.KeepAspectRatio
        sizes = [share if isinstance(p, Plot) else QSizeF(p.size()).scaled(share, keep) for p in shown]
        captions = [wrap(caption, font(SMALL), share.width()) for caption in row.captions]
        height, line_height = max(size.height() for size in sizes), LINE_SPACING * SMALL
        below = line_height * max(map(len, captions), default=0)
        self._make_room(height + below)
        strip = self._take(height + below + GAP)
        for index, (picture, size) in enumerate(zip(shown, sizes, strict=True)):
            cell = QRectF(strip.left() + index * (share.width() + GAP), strip.top(), share.width(), height)
            box = QRectF(cell.topLeft(), size)
            box.moveCenter(cell.center())
            if isinstance(picture, Plot):
                draw_plot(self._painter, box, picture)
            else:
                self._painter.drawImage(box, picture)
            for number, line in enumerate(captions[index] if index < len(captions) else []):
                under = QRectF(
                    cell.left(), cell.bottom() + 4 + number * line_height, cell.width(), line_height
                )
                write(self._painter, under, line, font(SMALL), CENTRE, FAINT)


def _column_widths(header: Sequence[str], rows: list[list[str]], plain: QFont, bold: QFont) -> list[float]:
    """Widths that fill the page. Where the cells do not fit, the widest columns give way and wrap."""
    measure, measure_bold = QFontMetricsF(plain).horizontalAdvance, QFontMetricsF(bold).horizontalAdvance
    wanted = np.array([max(map(measure_bold, title.split() or [""])) for title in header])
    for row in rows:
        wanted[: len(row)] = np.maximum(wanted[: len(row)], list(map(measure, row)))
    wanted += 2 * CELL_MARGIN + 2
    narrowest_first = np.sort(wanted)
    left = TEXT_AREA.width() - np.r_[0, narrowest_first.cumsum()[:-1]]
    widths = np.minimum(wanted, (left / np.arange(len(wanted), 0, -1)).max())
    return list(widths + (TEXT_AREA.width() - widths.sum()) / len(widths))
