"""Plain text in a PDF, wrapped to the width that it is given."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.platypus import Flowable

from foveate.reports.blocks import INK
from foveate.reports.fonts import font_file, with_fonts

LINE_SPACING = 1.4
WORD = r" *[^ ]+(?: ± [^ ]+)?"  # A value keeps its error on its line.
INVISIBLE = 3  # a PDF's mode of rendering text


@dataclass(frozen=True)
class Style:
    size: float  # points
    bold: bool = False
    ink: str = INK
    align: float = 0  # 0 is left and 1 is right
    space_before: float = 0
    space_after: float = 0

    def width(self, text: str) -> float:
        if _is_simple(text):
            return _font(self.bold).stringWidth(text, self.size)
        from matplotlib.textpath import text_to_path

        return text_to_path.get_text_width_height_descent(*self.for_matplotlib(text), False)[0]

    def for_matplotlib(self, text: str) -> tuple[str, Any]:
        from matplotlib.font_manager import FontProperties

        shown, families = with_fonts(text)
        is_bold = self.bold and len(families) == 1  # Other fonts may have no bold.
        return shown, FontProperties(family=families, weight="bold" if is_bold else "normal", size=self.size)

    def wrap(self, text: str, width: float) -> list[str]:
        lines = []
        for paragraph in unicodedata.normalize("NFC", text).expandtabs(1).splitlines() or [""]:
            line = ""
            for word in [paragraph] if self.width(paragraph) <= width else re.findall(WORD, paragraph):
                for piece in [word] if self.width(word.lstrip(" ")) <= width else word:
                    if line and self.width(line + piece) > width:
                        lines.append(line)
                        line, piece = "", piece.lstrip(" ")
                    line += piece
            lines.append(line)
        return lines


class Text(Flowable):
    width: float

    def __init__(self, text: str, style: Style) -> None:
        super().__init__()
        self._text, self._style, self._leading = text, style, LINE_SPACING * style.size
        self.spaceBefore, self.spaceAfter = style.space_before, style.space_after

    def wrap(self, width: float, _: float) -> tuple[float, float]:
        if width != self.width:
            self._lines = self._style.wrap(self._text, width)
            self.width, self.height = width, self._leading * len(self._lines)
        return self.width, self.height

    def split(self, width: float, height: float) -> list[Text]:
        self.wrap(width, height)
        count = int(height / self._leading)
        if count >= len(self._lines):
            return [self]
        style, parts = replace(self._style, space_before=0), (self._lines[:count], self._lines[count:])
        return [Text("\n".join(lines), style) for lines in parts] if count > 1 else []

    def draw(self) -> None:
        style = self._style
        for number, line in enumerate(self._lines):
            x = style.align and style.align * (self.width - style.width(line))
            draw_line(self.canv, x, self.height - number * self._leading - 1.05 * style.size, line, style)


def draw_line(canvas: Any, x: float, y: float, line: str, style: Style) -> None:
    canvas.setFillColor(style.ink)
    if _is_simple(line):
        canvas.setFont(_font(style.bold).fontName, style.size)
        canvas.drawString(x, y, line)
        return
    # matplotlib joins letters, orders them from the right and falls back on other fonts; reportlab does not.
    canvas.saveState()
    canvas.translate(x, y)
    _draw_outlines(canvas, line, style)
    hidden = _font(False, "hidden")  # so that the line can be searched for and copied
    for letter in line:
        hidden.face.charToGlyph.setdefault(ord(letter), hidden.face.charToGlyph[ord("M")])
    canvas.setFont(hidden.fontName, style.size)
    canvas.drawString(0, 0, line, mode=INVISIBLE)
    canvas.restoreState()


def _draw_outlines(canvas: Any, line: str, style: Style) -> None:
    from matplotlib.path import Path
    from matplotlib.textpath import text_to_path

    shown, font = style.for_matplotlib(line)
    vertices, codes = text_to_path.get_text_path(font, shown)
    path = canvas.beginPath()
    for polygon in Path(vertices, codes).to_polygons() if len(codes) else ():
        for index, corner in enumerate(np.asarray(polygon) * style.size / text_to_path.FONT_SCALE):
            (path.lineTo if index else path.moveTo)(*corner)
    canvas.drawPath(path, stroke=0, fill=1, fillMode=1)


@cache
def _font(bold: bool, purpose: str = "shown") -> TTFont:
    font = TTFont(f"Foveate-{purpose}{'-bold' * bold}", font_file(bold))
    font.face.name += purpose.encode()  # reportlab would take two fonts of one name for the same.
    registerFont(font)
    return font


def _is_simple(text: str) -> bool:
    """Whether it is set letter by letter, from the left, in the report's own font."""
    return text.isascii() or all(map(_is_simple_letter, text))


@cache
def _is_simple_letter(letter: str) -> bool:
    is_known = ord(letter) in _font(True).face.charToGlyph and ord(letter) < 0x10000
    return is_known and unicodedata.bidirectional(letter) not in ("R", "AL", "NSM")
