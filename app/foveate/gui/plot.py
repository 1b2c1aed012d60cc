"""Plots for print. They use no widget, so any thread can draw them, and a PDF gets them as vectors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QFontMetricsF, QPainter, QPen, QPolygonF

from foveate.arrays import Array
from foveate.gui.paper import BODY, CENTRE, FAINT, RIGHT, RULE, SMALL, font, write

# Okabe and Ito's colours, which colour-blind readers can tell apart, less the yellow.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
MOST_POINTS = 2000
LEGEND_LINE, LEGEND_SAMPLE = 24, 34


@dataclass(frozen=True, eq=False)
class Curve:
    """A line, broken where it is NaN, or else `dots`. `band` is shaded on either side of `y`."""

    name: str
    x: Array | Sequence[float]
    y: Array | Sequence[float]
    colour: str | tuple[int, int, int] | None = None
    dashed: bool = False
    dots: bool = False
    band: Array | None = None

    def outline(self) -> Array:
        """Rows of (x, y, y − band, y + band). A long curve keeps the extremes of each stretch."""
        y, band = np.asarray(self.y, float), 0 if self.band is None else np.nan_to_num(self.band)
        rows = np.c_[self.x, y, y - band, y + band]
        if len(rows) <= 2 * MOST_POINTS or self.dots:
            return rows
        starts = np.linspace(0, len(rows), MOST_POINTS, endpoint=False).astype(int)
        low, high = np.fmin.reduceat(rows, starts), np.fmax.reduceat(rows, starts)
        low[:, 3], high[:, 2] = high[:, 3], low[:, 2]
        return np.stack([low, high], 1).reshape(-1, 4)


@dataclass(frozen=True)
class Plot:
    title: str
    x_label: str
    y_label: str
    curves: Sequence[Curve]
    x_range: tuple[float, float] | None = None
    y_range: tuple[float, float] | None = None
    marks: Sequence[float] = ()  # upright lines at these x


def draw_plot(painter: QPainter, box: QRectF, plot: Plot) -> None:
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    write(painter, QRectF(box.left(), box.top(), box.width(), 30), plot.title, font(BODY, bold=True))
    pens = [_pen(curve, index) for index, curve in enumerate(plot.curves)]
    legend = _draw_legend(painter, box.adjusted(0, 32, 0, 0), plot.curves, pens)
    area = box.adjusted(82, 42 + legend, -18, -56)
    outlines = [curve.outline() for curve in plot.curves]
    every = np.vstack([np.empty((0, 4)), *outlines])
    x_range, y_range = plot.x_range or _span(every[:, 0], 0), plot.y_range or _span(every[:, 2:], 0.05)

    def place(x: Array, y: Array) -> list[QPointF]:
        across = area.left() + (x - x_range[0]) / np.diff(x_range) * area.width()
        down = area.bottom() - (y - y_range[0]) / np.diff(y_range) * area.height()
        return list(map(QPointF, across.tolist(), down.tolist()))

    _draw_axes(painter, area, plot, x_range, y_range)
    painter.setClipRect(area.adjusted(-5, -5, 5, 5))
    for curve, rows, pen in zip(plot.curves, outlines, pens, strict=True):
        known = np.flatnonzero(np.isfinite(rows).all(1))
        for run in np.split(known, np.flatnonzero(np.diff(known) > 1) + 1):
            x, y, low, high = rows[run].T
            if curve.band is not None:
                shade = pen.color()
                shade.setAlpha(45)
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(shade)
                painter.drawPolygon(QPolygonF(place(x, low) + place(x, high)[::-1]))
            _draw_points(painter, place(x, y), pen, curve.dots or len(x) == 1)
    painter.restore()


def _pen(curve: Curve, index: int) -> QPen:
    colour = curve.colour or COLOURS[index % len(COLOURS)]
    dashed = curve.dashed or (curve.colour is None and index >= len(COLOURS))
    style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
    return QPen(QColor(colour) if isinstance(colour, str) else QColor(*colour), 2.2, style)


def _draw_points(painter: QPainter, points: list[QPointF], pen: QPen, dots: bool) -> None:
    if dots:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(pen.color())
        for point in points:
            painter.drawEllipse(point, 4.5, 4.5)
    elif len(points) > MOST_POINTS / 2:  # Qt takes seconds to join the corners of a dense, wide line.
        painter.setPen(QPen(pen.color(), 0))
        painter.drawPolyline(QPolygonF(points))
    else:
        painter.setPen(pen)
        painter.drawPolyline(QPolygonF(points))


def _draw_legend(painter: QPainter, box: QRectF, curves: Sequence[Curve], pens: list[QPen]) -> float:
    """Gives the height that it took."""
    metrics, x, y = QFontMetricsF(font(SMALL)), box.left(), box.top()
    for curve, pen in zip(curves, pens, strict=True):
        if not curve.name:
            continue
        name = metrics.elidedText(curve.name, Qt.TextElideMode.ElideRight, box.width() - LEGEND_SAMPLE)
        width = LEGEND_SAMPLE + metrics.horizontalAdvance(name)
        if x + width > box.right():
            x, y = box.left(), y + LEGEND_LINE
        sample = [QPointF(x + along, y + LEGEND_LINE / 2) for along in ((14,) if curve.dots else (1, 27))]
        _draw_points(painter, sample, pen, curve.dots)
        write(painter, QRectF(x + LEGEND_SAMPLE, y, width, LEGEND_LINE), name, font(SMALL))
        x += width + 20
    return y - box.top() + (LEGEND_LINE if x > box.left() else 0)


def _draw_axes(
    painter: QPainter, area: QRectF, plot: Plot, x_range: tuple[float, float], y_range: tuple[float, float]
) -> None:
    small = font(SMALL)
    for value in _ticks(*y_range):
        y = float(np.interp(value, y_range, (area.bottom(), area.top())))
        painter.setPen(QPen(QColor(RULE if value else FAINT), 1))
        painter.drawLine(QPointF(area.left(), y), QPointF(area.right(), y))
        write(painter, QRectF(area.left() - 68, y - 10, 60, 20), f"{value:g}", small, RIGHT, FAINT)
    for value in _ticks(*x_range):
        x = float(np.interp(value, x_range, (area.left(), area.right())))
        write(painter, QRectF(x - 40, area.bottom() + 6, 80, 20), f"{value:g}", small, CENTRE, FAINT)
        painter.drawLine(QPointF(x, area.bottom()), QPointF(x, area.bottom() + 5))
    painter.drawPolyline(QPolygonF([area.topLeft(), area.bottomLeft(), area.bottomRight()]))
    painter.setPen(QPen(QColor(FAINT), 1, Qt.PenStyle.DotLine))
    for x in np.interp(plot.marks, x_range, (area.left(), area.right())).tolist():
        painter.drawLine(QPointF(x, area.top()), QPointF(x, area.bottom()))
    write(painter, QRectF(area.left(), area.bottom() + 30, area.width(), 22), plot.x_label, small, CENTRE)
    painter.save()
    painter.translate(area.left() - 82, area.bottom())
    painter.rotate(-90)
    write(painter, QRectF(0, 0, area.height(), 22), plot.y_label, small, CENTRE)
    painter.restore()


def _span(values: Array, margin: float) -> tuple[float, float]:
    known = values[np.isfinite(values)]
    low, high = (float(known.min()), float(known.max())) if known.size else (0.0, 1.0)
    # A curve that is level but for rounding must look level.
    room = margin * (high - low) if high - low > 1e-4 * max(abs(high), 1) else 0.01 * max(abs(high), 1)
    return low - room, high + room


def _ticks(low: float, high: float) -> list[float]:
    """About five round values."""
    rough = (high - low) / 7
    power = 10 ** np.floor(np.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    return [step * count for count in range(int(np.ceil(low / step)), int(np.floor(high / step + 1e-9)) + 1)]
