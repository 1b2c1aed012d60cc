"""Samples, weights and responses as small pictures."""

import numpy as np
from PyQt6.QtCore import QPoint, QRect, Qt
from PyQt6.QtGui import QImage, QPainter, QPaintEvent
from PyQt6.QtWidgets import QSizePolicy, QWidget

from foveate.arrays import Array
from foveate.gui import pictures, theme
from foveate.gui.viewers.canvas import automatic_levels, to_grey

POSITIVE, NEGATIVE = theme.colour(1), theme.colour(0)
GAP = 5
MOST_TILES = 32
LEAST_SIDE = 32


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
    """Its tiles, as large as fill it; or, if they would then be tiny, as many as fit."""

    def __init__(self) -> None:
        super().__init__()
        self.tiles: list[QImage] = []
        self.setMinimumHeight(LEAST_SIDE + GAP)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def show_tiles(self, tiles: list[QImage]) -> None:
        self.tiles = tiles
        self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        if not self.tiles:
            return
        for side in range(max(self.height() - GAP, LEAST_SIDE), LEAST_SIDE - 1, -1):
            size = self.tiles[0].size().scaled(self.width(), side, Qt.AspectRatioMode.KeepAspectRatio)
            columns, rows = (
                max(1, (self.width() + GAP) // (size.width() + GAP)),
                self.height() // (side + GAP),
            )
            if columns * rows >= len(self.tiles):
                break
        with QPainter(self) as painter:
            for index, tile in enumerate(self.tiles[: columns * rows]):
                corner = QPoint(
                    index % columns * (size.width() + GAP), index // columns * (size.height() + GAP)
                )
                painter.drawImage(QRect(corner, size), tile)
