"""Finds fonts for text in any script: matplotlib's own first, and then the computer's."""

from contextlib import suppress
from functools import cache
from threading import RLock

from matplotlib.font_manager import fontManager, get_font

FAMILY = "DejaVu Sans"
# matplotlib's settings and reportlab's fonts are global, so one thread draws at a time.
DRAWING = RLock()


def font_file(bold: bool = False) -> str:
    from matplotlib import get_data_path

    return f"{get_data_path()}/fonts/ttf/DejaVuSans{'-Bold' * bold}.ttf"


def with_fonts(text: str) -> tuple[str, list[str]]:
    """`text`, with � for each letter that no font has, and the font families that it needs."""
    families = {letter: _family_of(letter) for letter in text}
    shown = "".join(letter if families[letter] else "�" for letter in text)
    return shown, list(dict.fromkeys([FAMILY, *filter(None, families.values())]))


@cache
def _family_of(letter: str) -> str | None:
    if letter == "\n" or get_font(font_file()).get_char_index(ord(letter)):
        return FAMILY
    for entry in sorted(fontManager.ttflist, key=lambda entry: (abs(_weight(entry.weight)), entry.name)):
        if entry.style == "normal" and not entry.name.startswith("Last Resort"):
            with suppress(OSError, RuntimeError):  # The list of fonts may be older than the files.
                if get_font(entry.fname).get_char_index(ord(letter)):
                    return entry.name
    return None


def _weight(weight: int | str) -> int:
    """How much bolder than usual."""
    return weight - 400 if isinstance(weight, int) else 0
