"""Samples, weights and responses as small pictures."""

import numpy as np
from PyQt6.QtCore import QPoint, QRect, QSize, Qt
from PyQt6.QtGui import QImage, QPainter, QPaintEvent
from PyQt6.QtWidgets import QWidget

from foveate.arrays import Array
from foveate.gui import pictures, theme
from foveate.gui.viewers.canvas import automatic_levels, to_grey

POSITIVE, NEGATIVE = theme.colour(1), theme.colour(0)
GAP = 5
MOST_TILES = 32


def tinted(pixels: Array, strength: Array) -> QImage:
    """A grey picture, coloured where `strength` (rows, columns) nears 1."""
    grey = to_grey(pixels, automatic_levels(pixels))[..., None]
    share = np.clip(strength, 0, 1, dtype=np.float32)[..., None]
    return pictures.to_picture((grey * (1 - share) + share * np.array(POSITIVE, np.float32)).astype(np.uint8))


def sample_picture(sample: Array, target: Array) -> QImage:
    """A target mask is tinted. A sample that is wholly a positive gets a frame."""
    if np.ndim(target):
        return tinted(sample, 0.45 * (target > 0.5))
    frame = np.full(sample.shape, float(target > 0.5))
    frame[1:-1, 1:-1] = 0
    return tinted(sample, frame)


def weights_picture(weights: Array) -> QImage:
    scaled = np.nan_to_num(weights / (np.abs(weights).max() or 1))[..., None]
    return pictures.to_picture((np.abs(scaled) * np.where(scaled > 0, POSITIVE, NEGATIVE)).astype(np.uint8))


class Gallery(QWidget):
    """As many tiles as fit in its rows."""

    def __init__(self, rows: int, side: int) -> None:
        super().__init__()
        self.tiles: list[QImage] = []
        self._rows, self._side = rows, side
        self.setFixedHeight(rows * (side + GAP))

    def sizeHint(self) -> QSize:
        return QSize(self._side, self.height())

    def show_tiles(self, tiles: list[QImage]) -> None:
        self.tiles = tiles
        self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        if not self.tiles:
            return
        size = self.tiles[0].size().scaled(self.width(), self._side, Qt.AspectRatioMode.KeepAspectRatio)
        columns = max(1, (self.width() + GAP) // (size.width() + GAP))
        with QPainter(self) as painter:
            for index, tile in enumerate(self.tiles[: columns * self._rows]):
                corner = QPoint(index % columns * (size.width() + GAP), index // columns * (self._side + GAP))
                painter.drawImage(QRect(corner, size), tile)
