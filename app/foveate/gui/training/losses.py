"""The plot of every run's losses."""

from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import Qt

from foveate.gui import theme
from foveate.gui.training.run import Run
from foveate.gui.widgets.live_plot import LivePlot

LEAST_LOSS = 1e-6  # A logarithmic axis has no 0.


class LossPlot(LivePlot):
    def __init__(self) -> None:
        super().__init__("step (solid: training, dashed: validation)", "loss", "losses")
        self.setFixedHeight(150)
        self.setMouseEnabled(False, False)
        self.hideButtons()

    def show_runs(self, runs: Sequence[Run], shown: Run | None) -> None:
        self.clear()
        shown_losses = [np.zeros(0)]
        for index, run in enumerate(runs):
            steps, *losses = run.losses().T
            colour = (*theme.colour(index), 255 if run is shown else 130)
            for loss, style in zip(losses, (Qt.PenStyle.SolidLine, Qt.PenStyle.DashLine), strict=True):
                powers = np.log10(np.maximum(loss, LEAST_LOSS))
                if np.isfinite(powers).any():
                    pen = pg.mkPen(colour, width=1 if style == Qt.PenStyle.SolidLine else 2, style=style)
                    self.plot(steps, powers, pen=pen, connect="finite", antialias=True)
                    shown_losses.append(powers[np.isfinite(powers)])
        if (powers := np.concatenate(shown_losses)).size:
            self.label_powers("left", powers.min(), powers.max())
