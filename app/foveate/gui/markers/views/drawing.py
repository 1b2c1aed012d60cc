"""How markers are drawn over a frame, on screen and in a movie."""

import math
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from itertools import starmap

import numpy as np
from PyQt6.QtCore import QPointF, QRect, QRectF, QSize, QSizeF, Qt
from PyQt6.QtGui import QColor, QFont, QFontMetrics, QImage, QPainter, QPen, QPolygonF, QRegion, QTransform

from foveate.arrays import Array
from foveate.gui import pictures
from foveate.gui.viewers.canvas import to_grey
from foveate.markers.centring import grey_levels_of
from foveate.markers.tracks import Source, Tracks

LOUPE_SIDE = 116  # on screen
LEAST_CONTRAST = 0.04  # of white, in the loupe
SMALLEST_RING = 6.0  # on screen


def polyline(points: Array) -> QPolygonF:
    return QPolygonF(starmap(QPointF, points.tolist()))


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
    colours: Sequence[QColor],
    diameter: float,
    selected: Collection[int] = (),
    with_names: bool = True,
) -> None:
    points, sources = tracks.points2d[frame, :, view].tolist(), tracks.source[frame, :, view].tolist()
    radius = ring_radius(transform, diameter)
    places = {at: transform.map(QPointF(*points[at])) for at in markers if not math.isnan(points[at][0])}
    taken = QRegion()
    for marker, at in places.items():
        draw_symbol(painter, at, radius, sources[marker], colours[marker], marker in selected)
        taken += _square(at, radius).toRect()
    for marker in sorted(places, key=lambda marker: marker not in selected):
        if with_names or marker in selected:
            tag = _name_tag(tracks.names[marker], colours[marker].name(), painter.deviceTransform().m11())
            boxes = _boxes_round(places[marker], radius + 2, tag.deviceIndependentSize())
            # A name for which there is no room is left out until the user zooms in, or selects it.
            box = next(
                (box for box in boxes if not taken.intersects(box)), boxes[0] if marker in selected else None
            )
            if box:
                painter.drawImage(box.topLeft(), tag)
                taken += box


def draw_symbol(
    painter: QPainter, at: QPointF, radius: float, source: int, colour: QColor, is_selected: bool = False
) -> None:
    """A ring for a seen point, a dashed ring for a filled one, and a square for one set by hand."""
    style = Qt.PenStyle.DotLine if source == Source.FILLED else Qt.PenStyle.SolidLine
    draw = painter.drawRect if source == Source.MANUAL else painter.drawEllipse
    painter.setPen(QPen(QColor(0, 0, 0, 150), 1))  # A dark rim keeps a pale ring visible on white.
    draw(_square(at, radius + 1.2))
    painter.setPen(QPen(colour, 2.2 if is_selected else 1.4, style))
    draw(_square(at, radius))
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
    painter.drawImage(
        box, pictures.to_picture(to_grey(patch, loupe_levels(patch, grey_levels_of(pixels) - 1)))
    )
    painter.setPen(QPen(colour, 1.5))
    painter.drawRect(box)
    centre = box.center() + QPointF(*(at - (column, row))) * (LOUPE_SIDE / len(steps))
    for pen in QPen(QColor(0, 0, 0, 150), 3), painter.pen():
        painter.setPen(pen)
        for arm in QPointF(6, 0), QPointF(0, 6):
            painter.drawLine(centre - arm, centre + arm)


def loupe_levels(patch: Array, white: float) -> tuple[float, float]:
    """The patch's own range, widened where it is nearly flat so that it keeps its own brightness."""
    low, high = float(patch.min()), float(patch.max())
    lacking, brightness = max(LEAST_CONTRAST * max(white, 1) - (high - low), 0), high / max(white, 1)
    return low - lacking * brightness, high + lacking * (1 - brightness)


def _square(at: QPointF, radius: float) -> QRectF:
    return QRectF(at.x() - radius, at.y() - radius, 2 * radius, 2 * radius)


def _boxes_round(at: QPointF, gap: float, size: QSizeF) -> list[QRect]:
    """Where a name may go: to the right, to the left, above, below, and at the corners."""
    x, y, width, height = at.x(), at.y(), round(size.width()), round(size.height())
    corners = [(x + gap, y - height / 2), (x - gap - width, y - height / 2)]
    corners += [(x - width / 2, y - gap - height), (x - width / 2, y + gap)]
    near = 0.7 * gap
    corners += [(left, top) for top in (y - near - height, y + near) for left in (x + near, x - near - width)]
    return [QRect(round(left), round(top), width, height) for left, top in corners]


@lru_cache(maxsize=1024)
def _name_tag(name: str, colour: str, pixel_ratio: float) -> QImage:
    """A name on a dark ground, which is legible over bone and air alike, and quicker to draw than text."""
    font = QFont()
    font.setPixelSize(11)
    metrics = QFontMetrics(font)
    name = metrics.elidedText(name, Qt.TextElideMode.ElideMiddle, 160)
    size = QSize(metrics.horizontalAdvance(name) + 6, metrics.height())
    tag = QImage(size * pixel_ratio, QImage.Format.Format_ARGB32_Premultiplied)
    tag.setDevicePixelRatio(pixel_ratio)
    tag.fill(QColor(16, 18, 22, 190))
    with QPainter(tag) as painter:
        painter.setFont(font)
        painter.setPen(QColor(colour).lighter(115))
        painter.drawText(3, metrics.ascent(), name)
    return tag
