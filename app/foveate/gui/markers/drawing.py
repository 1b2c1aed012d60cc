"""How markers are drawn over a frame, on screen and in a movie."""

from collections.abc import Collection, Iterable

import numpy as np
from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QPainter, QPen, QPolygonF, QTransform

from foveate.arrays import Array
from foveate.gui import pictures, theme
from foveate.gui.canvas import to_grey
from foveate.markers.tracks import Source, Tracks

LOUPE_SIDE = 116  # on screen
SMALLEST_RING = 6.0  # on screen


def marker_colour(marker: int) -> QColor:
    return QColor(*theme.colour(marker))


def polyline(points: Array) -> QPolygonF:
    return QPolygonF([QPointF(x, y) for x, y in points.tolist()])


def ring_radius(transform: QTransform, diameter: float) -> float:
    """A ring stays clear of the marker, so that it hides none of the pixels that are being judged."""
    return max(SMALLEST_RING, 0.9 * diameter * transform.m11())


def draw_markers(
    painter: QPainter,
    transform: QTransform,
    tracks: Tracks,
    frame: int,
    view: int,
    markers: Iterable[int],
    diameter: float,
    selected: Collection[int] = (),
    with_names: bool = True,
) -> None:
    points, sources = tracks.points2d[frame, :, view].tolist(), tracks.source[frame, :, view].tolist()
    radius = ring_radius(transform, diameter)
    for marker in markers:
        x, y = points[marker]
        if np.isnan(x):
            continue
        at, colour = transform.map(QPointF(x, y)), marker_colour(marker)
        draw_symbol(painter, at, radius, sources[marker], colour, marker in selected)
        if with_names or marker in selected:
            corner = at + QPointF(0.7 * radius + 3, -0.7 * radius)
            for shift, shade in ((1, QColor(0, 0, 0)), (0, colour)):
                painter.setPen(shade)
                painter.drawText(corner + QPointF(shift, shift), tracks.names[marker])


def draw_symbol(
    painter: QPainter, at: QPointF, radius: float, source: int, colour: QColor, is_selected: bool = False
) -> None:
    """A ring for a seen point, a dashed ring for a filled one, and a square for one set by hand."""
    style = Qt.PenStyle.DotLine if source == Source.FILLED else Qt.PenStyle.SolidLine
    draw = painter.drawRect if source == Source.MANUAL else painter.drawEllipse
    box = QRectF(at.x() - radius, at.y() - radius, 2 * radius, 2 * radius)
    painter.setPen(QPen(colour, 2.2 if is_selected else 1.4, style))
    draw(box)
    if is_selected:
        for x, y in (1, 0), (-1, 0), (0, 1), (0, -1):
            painter.drawLine(at + QPointF(x, y) * radius, at + QPointF(x, y) * (radius + 5))


def draw_loupe(
    painter: QPainter, corner: QPointF, pixels: Array, at: Array, diameter: float, colour: QColor
) -> None:
    """The recorded pixels round `at`, magnified and stretched to their own contrast, with a cross on it."""
    reach = max(8, round(1.6 * diameter))
    column, row = np.round(at).astype(int)
    steps = np.arange(-reach, reach + 1)
    patch = pixels.take(row + steps, 0, mode="clip").take(column + steps, 1, mode="clip")
    box = QRectF(corner.x(), corner.y(), LOUPE_SIDE, LOUPE_SIDE)
    painter.drawImage(box, pictures.to_picture(to_grey(patch, (float(patch.min()), float(patch.max())))))
    painter.setPen(QPen(colour, 1.5))
    painter.drawRect(box)
    centre = box.center() + QPointF(*(at - (column, row))) * (LOUPE_SIDE / len(steps))
    for arm in QPointF(6, 0), QPointF(0, 6):
        painter.drawLine(centre - arm, centre + arm)
