"""The plots of every run's loss and held-out Dice."""

from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QWidget

from foveate.arrays import Array
from foveate.gui import theme
from foveate.gui.training.run import Run, smoothed
from foveate.gui.widgets import controls
from foveate.gui.widgets.live_plot import LivePlot

LEAST_LOSS = 1e-6  # A logarithmic axis has no 0.
AXIS_WIDTH = 52
SOLID, DASHED = Qt.PenStyle.SolidLine, Qt.PenStyle.DashLine


class Curves(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.dice = LivePlot("", "held-out Dice", "dice")
        self.loss = LivePlot("step (solid: training, dashed: held out)", "loss", "losses")
        for plot in self.dice, self.loss:
            plot.setMouseEnabled(False, False)
            plot.hideButtons()
            plot.getAxis("left").setWidth(AXIS_WIDTH)
            plot.getAxis("bottom").setStyle(maxTickLevel=0)
        self.dice.setYRange(-0.05, 1.15, padding=0)
        self.dice.getAxis("left").setTicks([[(value, f"{value:g}") for value in (0, 0.5, 0.8, 1)]])
        self.dice.showGrid(y=True, alpha=0.4)
        self.dice.setToolTip("Overlap with labels that the network does not train on: 1 is perfect")
        self.loss.setToolTip("Lower is better. If the dashed curve rises, the network is learning by heart.")
        controls.fill(self, self.dice, self.loss, spacing=2)

    def show_runs(self, runs: Sequence[Run], shown: Run | None) -> None:
        self.dice.clear()
        self.loss.clear()
        drawn, has_dice, last = [np.zeros(0)], False, 1.0
        for run in runs:
            steps, *losses, dice = run.curves().T
            colour, last = (*theme.colour(run.number - 1), 255 if run is shown else 110), max(last, steps[-1])
            has_dice |= bool(_draw(self.dice, steps, dice, colour, SOLID).size)
            for loss, style in zip(losses, (SOLID, DASHED), strict=True):
                drawn.append(_draw(self.loss, steps, np.log10(np.maximum(loss, LEAST_LOSS)), colour, style))
        self.dice.setVisible(has_dice)
        self.setFixedHeight(250 if has_dice else 170)
        for plot in self.dice, self.loss:
            plot.setXRange(0, last, padding=0.02)
        if (powers := np.concatenate(drawn)).size:
            self.loss.label_powers("left", powers.min(), powers.max())


def _draw(plot: LivePlot, steps: Array, values: Array, colour: tuple[int, ...], style: Qt.PenStyle) -> Array:
    """Returns the values that it drew."""
    values = smoothed(values)
    if np.isfinite(values).any():
        plot.plot(steps, values, pen=pg.mkPen(colour, width=2, style=style), connect="finite", antialias=True)
    return values[np.isfinite(values)]
