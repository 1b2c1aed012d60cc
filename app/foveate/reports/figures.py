"""Draws a report's figures with matplotlib, without pyplot and so on any thread."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context, rcParamsDefault
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator
from PIL import Image

from foveate.arrays import Array
from foveate.formats.output import replacing
from foveate.reports.blocks import COLOURS, FAINT_INK, INK, RULE, Curve, Picture, Plot
from foveate.reports.fonts import DRAWING, FAMILY, with_fonts

DOTS_AN_INCH, MM_AN_INCH = 300, 25.4
MOST_POINTS = 2000
LONGEST_NAME = 40  # letters in a legend
LETTER_WIDTH, LEGEND_SAMPLE, LEGEND_LINE = 1.3, 6.5, 3.4  # mm
# On matplotlib's defaults, so that the user's own settings change no report.
STYLE: Any = {name: rcParamsDefault[name] for name in rcParamsDefault if name != "backend"} | {
    "font.family": [FAMILY],
    "font.size": 7,
    "text.parse_math": False,
    "text.color": INK,
    "axes.edgecolor": FAINT_INK,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.titlesize": 8,
    "axes.titleweight": "bold",
    "axes.titley": 1.0,
    "grid.color": RULE,
    "grid.linewidth": 0.4,
    "lines.linewidth": 1.1,
    "lines.markersize": 3,
    "legend.frameon": False,
    "legend.handlelength": 1.5,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.0,
    "legend.labelspacing": 0.25,
    "legend.borderpad": 0,
    "legend.borderaxespad": 0,
    **{f"{axis}tick.major.size": 2 for axis in "xy"},
    **{f"{axis}tick.major.width": 0.6 for axis in "xy"},
}


def render(picture: Picture, size: tuple[float, float]) -> Array:
    """The pixels of a figure that is `size` mm wide and high. They can go into a PDF and a file alike."""
    if isinstance(picture, np.ndarray):
        return picture
    with DRAWING, rc_context(STYLE):
        figure = Figure((size[0] / MM_AN_INCH, size[1] / MM_AN_INCH), DOTS_AN_INCH)
        canvas = FigureCanvasAgg(figure)
        if isinstance(picture, Plot):
            draw_plot(figure, picture)
        else:
            picture(figure)
        for text in figure.findobj(Text):
            if not (text.get_text().isascii() and text.get_text().isprintable()):
                shown, families = with_fonts(text.get_text())
                text.set(text=shown, fontfamily=families, **{"fontweight": "normal"} if families[1:] else {})
        canvas.draw()
        return np.asarray(canvas.buffer_rgba())[..., :3].copy()


def write_picture(
    path: Path, picture: Picture, size: tuple[float, float] = (130, 80), inputs: Iterable[Path] = ()
) -> None:
    """A PNG file."""
    image = Image.fromarray(render(picture, size))
    with replacing(path, inputs) as partial:
        image.save(partial, "PNG", dpi=(DOTS_AN_INCH, DOTS_AN_INCH), compress_level=2)


def draw_plot(figure: Figure, plot: Plot) -> None:
    """The title, then the legend, then the axes. Fixed margins take half the time of fitted ones."""
    width, height = figure.get_size_inches() * MM_AN_INCH
    axes = figure.add_axes((0, 0, 1, 1))
    lines = [_draw_curve(axes, curve, index) for index, curve in enumerate(plot.curves)]
    named = [(line, curve.name) for line, curve in zip(lines, plot.curves, strict=True) if curve.name]
    marks = [axes.axvline(x, color=FAINT_INK, linewidth=0.6, linestyle=":") for x in plot.marks]
    named += [(mark, plot.marks_name) for mark in marks[:1] if plot.marks_name]
    top = 6.0
    figure.text(0.5 / width, 1 - 1 / height, plot.title, size=8, weight="bold", va="top")
    if named:
        names = [name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "…" for _, name in named]
        widths = LEGEND_SAMPLE + LETTER_WIDTH * np.array(list(map(len, names)))
        columns = len(names) if widths.sum() < width else max(1, int(width / widths.max()))
        corner = 0.5 / width, 1 - 5 / height
        figure.legend(
            [line for line, _ in named], names, loc="upper left", bbox_to_anchor=corner, ncols=columns
        )
        top = min(top + LEGEND_LINE * -(-len(names) // columns), 0.6 * height)
    axes.set_position((14 / width, 9 / height, 1 - 16.5 / width, 1 - (9 + top) / height))
    axes.set_xlabel(plot.x_label)
    axes.set_ylabel(plot.y_label)
    axes.xaxis.set_label_coords(0.5, 0.5 / height, _across(axes, figure))
    axes.xaxis.label.set_verticalalignment("bottom")
    axes.yaxis.set_label_coords(3.2 / width, 0.5, _across(figure, axes))
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.grid(axis="y")
    axes.set_xmargin(0.03 if any(curve.dots for curve in plot.curves) else 0)
    if plot.x_range:
        axes.set_xlim(plot.x_range)
    axes.set_ylim(plot.y_range or _visible_range(*axes.get_ylim()))


def _across(x: Axes | Figure, y: Axes | Figure) -> Any:
    """Coordinates from 0 to 1: of `x` sideways, and of `y` upwards."""
    from matplotlib.transforms import blended_transform_factory

    return blended_transform_factory(*(p.transAxes if isinstance(p, Axes) else p.transFigure for p in (x, y)))


def _visible_range(low: float, high: float) -> tuple[float, float]:
    """A curve that is level but for rounding must look level."""
    scale = max(abs(high), 1)
    return (low, high) if high - low > 1e-4 * scale else (low - 0.01 * scale, high + 0.01 * scale)


def _draw_curve(axes: Axes, curve: Curve, index: int) -> Any:
    x, y, low, high = _outline(curve).T
    colour = curve.colour or COLOURS[index % len(COLOURS)]
    if curve.band is not None:
        axes.fill_between(x, low, high, color=colour, alpha=0.18, linewidth=0)
    repeat = 0 if curve.colour else index // len(COLOURS)
    dashes = "--" if curve.dashed else ("-", "--", ":", "-.")[repeat % 4]
    return axes.plot(x, y, "o" if curve.dots else dashes, color=colour, lw=0.5 if len(x) > 1000 else 1.1)[0]


def _outline(curve: Curve) -> Array:
    """Rows of (x, y, y − band, y + band). A long curve keeps the extremes of each stretch."""
    y, band = np.asarray(curve.y, float), 0 if curve.band is None else np.nan_to_num(curve.band)
    rows = np.c_[curve.x, y, y - band, y + band]
    if len(rows) <= 2 * MOST_POINTS or curve.dots:
        return rows
    starts = np.linspace(0, len(rows), MOST_POINTS, endpoint=False).astype(int)
    low, high = np.fmin.reduceat(rows, starts), np.fmax.reduceat(rows, starts)
    low[:, 3], high[:, 2] = high[:, 3], low[:, 2]
    return np.stack([low, high], 1).reshape(-1, 4)
