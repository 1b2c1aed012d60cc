"""What a report is made of. Lengths are in mm. Text is never read as markup or as a formula."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from foveate.arrays import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure

INK, FAINT_INK, RULE = "#1b1f24", "#5c6570", "#dde1e6"
# Okabe and Ito's colours, which colour-blind readers can tell apart, less the yellow.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
TEXT_WIDTH, TEXT_HEIGHT, FIGURE_GAP = 180.0, 262.0, 4.0  # on an A4 page
PLOT_HEIGHT = 62.0


@dataclass(frozen=True)
class Heading:
    """It shares a page with the block after it."""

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
    legend: str = ""  # small print under it


@dataclass(frozen=True, eq=False)
class Curve:
    """A line, broken where it is NaN, or else `dots`. `band` is shaded on either side of `y`."""

    name: str  # for the legend, unless empty
    x: Array | Sequence[float]
    y: Array | Sequence[float]
    colour: str | None = None
    dashed: bool = False
    dots: bool = False
    band: Array | None = None


@dataclass(frozen=True)
class Plot:
    title: str
    x_label: str
    y_label: str
    curves: Sequence[Curve]
    x_range: tuple[float, float] | None = None
    y_range: tuple[float, float] | None = None
    marks: Sequence[float] = ()  # upright lines at these x
    marks_name: str = ""  # for the legend


# A function draws on an empty matplotlib figure. An array is uint8, (rows, columns) or (rows, columns, 3).
Picture: TypeAlias = "Plot | Callable[[Figure], object] | Array"


@dataclass(frozen=True)
class Pictures:
    """Side by side, each as large as its share of the width and `height` allow."""

    pictures: Sequence[Picture]
    captions: Sequence[str] = ()  # one under each picture
    height: float = PLOT_HEIGHT
    legend: str = ""  # small print under them all


class PageBreak:
    pass


Block: TypeAlias = Heading | Paragraph | Table | Pictures | Plot | PageBreak


def column_width(count: int) -> float:
    """Of each of `count` pictures in a row."""
    return (TEXT_WIDTH + FIGURE_GAP) / count - FIGURE_GAP
