"""Plots in the window's theme."""

import math

import pyqtgraph as pg
from PyQt6.QtGui import QImage, QResizeEvent

from foveate.gui import pictures, theme
from foveate.gui.widgets import controls


class LivePlot(pg.PlotWidget):
    """A pyqtgraph plot with a button that saves it as a picture.

    pyqtgraph reads labels, titles and legends as HTML: pass the user's text through html.escape.
    """

    def __init__(self, x_label: str = "", y_label: str = "", name: str = "plot") -> None:
        self._save = controls.icon_button("camera-outline", "Save this plot as a picture", self.export)
        super().__init__(background=theme.FIELD, enableMenu=False)
        self._name = name
        self._save.setParent(self)
        self.setAntialiasing(True)
        self.setMinimumHeight(90)
        self.getPlotItem().layout.setContentsMargins(2, 6, 8, 2)
        for side, text in (("bottom", x_label), ("left", y_label)):
            axis = self.getAxis(side)
            axis.setPen(theme.BORDER)
            axis.setTextPen(theme.MUTED)
            axis.enableAutoSIPrefix(False)
            if text:
                axis.setLabel(text, color=theme.MUTED)

    def label_powers(self, side: str, low: float, high: float) -> None:
        """Label an axis on which logarithms from `low` to `high` are plotted, with few and round numbers."""
        span = high - low
        steps = (1,) if span > 2 else (1, 2, 5) if span > 0.8 else (1, 1.5, 2, 3, 5, 7)
        powers = range(math.floor(low), math.ceil(high) + 1, 1 + int(span / 7))
        values = [step * 10.0**power for power in powers for step in steps]
        self.getAxis(side).setTicks([[(math.log10(value), f"{value:g}") for value in values]])

    def picture(self) -> QImage:
        return self.viewport().grab().toImage()

    def export(self) -> None:
        pictures.export_picture(self, self.picture(), self._name)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        self._save.move(self.width() - self._save.sizeHint().width() - 2, 2)
