"""Plots in the window's theme."""

import pyqtgraph as pg
from PyQt6.QtGui import QImage, QResizeEvent

from foveate.gui import pictures, theme, widgets


class LivePlot(pg.PlotWidget):
    """A pyqtgraph plot with a button that saves it as a picture.

    pyqtgraph reads labels, titles and legends as HTML: pass the user's text through html.escape.
    """

    def __init__(self, x_label: str = "", y_label: str = "", name: str = "plot") -> None:
        self._save = widgets.icon_button("camera-outline", "Save this plot as a picture", self.export)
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

    def picture(self) -> QImage:
        return self.viewport().grab().toImage()

    def export(self) -> None:
        pictures.export_picture(self, self.picture(), self._name)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        self._save.move(self.width() - self._save.sizeHint().width() - 2, 2)
