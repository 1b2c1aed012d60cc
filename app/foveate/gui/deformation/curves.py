"""The curves, with a cursor that is the timeline's frame."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import Qt, pyqtSignal

from foveate.gui import theme
from foveate.gui.deformation.series import Series
from foveate.gui.widgets.live_plot import LivePlot
from foveate.markers.deformation.beats import Beat, usual_lengths

SMOOTH_UP_TO = 5000  # points in all; more are drawn thin and plain, which is many times faster


class CurvePlot(LivePlot):
    frame_chosen = pyqtSignal(int)

    def __init__(self) -> None:
        super().__init__("Frame", name="deformation")
        self.cursor_line = pg.InfiniteLine(
            0, movable=True, pen=pg.mkPen(theme.TEXT), hoverPen=pg.mkPen(theme.ACCENT, width=2)
        )
        self.cursor_line.setZValue(10)
        self.addItem(self.cursor_line, ignoreBounds=True)
        self.setMouseEnabled(x=True, y=False)
        self.getViewBox().setAutoVisible(y=True)
        self.setToolTip(
            "Click or drag the line to go to a frame. Scroll to zoom. ▲ end-diastole, ▼ end-systole."
        )
        self._drawn: list[Any] = []
        self._beats: Sequence[Beat] = ()  # while the mean beat is shown
        self._frame = self._length = 0
        self.cursor_line.sigDragged.connect(lambda line: self._choose(line.value()))
        self.scene().sigMouseClicked.connect(
            lambda click: self._choose(self.getViewBox().mapSceneToView(click.scenePos()).x())
        )

    def show_series(
        self, shown: Sequence[Series], colours: Mapping[str, theme.Colour], chosen: str, beats: Sequence[Beat]
    ) -> None:
        for item in self._drawn:
            self.removeItem(item)
        self._drawn = []
        is_mean = any(series.plotted is not series.values for series in shown)
        self._beats = beats if is_mean else ()
        self.getAxis("bottom").setLabel("Frames from end-diastole" if is_mean else "Frame", color=theme.MUTED)
        is_smooth = sum(len(series.plotted) for series in shown) <= SMOOTH_UP_TO
        has_choice = any(series.name == chosen for series in shown)
        for series in sorted(shown, key=lambda series: series.name == chosen):
            colour, values = colours[series.name], series.plotted
            if series.band is not None:
                self._add_band(values, series.band, colour, is_smooth)
            strength = 70 if has_choice and series.name != chosen else 255
            width = 2.5 if is_smooth and series.name == chosen else 1
            self._add_line(values, pg.mkPen((*colour, strength), width=width), is_smooth)
        if shown and beats:
            marks = np.cumsum([[0, *usual_lengths(beats)]], 1) if is_mean else np.array(beats)
            top = np.fmax.reduce([series.plotted for series in shown])
            for frames, symbol in (np.unique(marks[:, ::2]), "t1"), (marks[:, 1], "t"):
                frames = frames[np.isfinite(top[frames])]
                self._add(
                    pg.ScatterPlotItem(
                        frames, top[frames], symbol=symbol, size=8, pen=None, brush=theme.MUTED
                    )
                )
        if shown and len(shown[0].plotted) != self._length:
            self._length = len(shown[0].plotted)
            self.setLimits(xMin=-0.01 * self._length, xMax=1.01 * self._length)
            self.setXRange(0, self._length - 1)
        self.enableAutoRange(axis="y")
        self.set_frame(self._frame)

    def set_frame(self, frame: int) -> None:
        self._frame, beat = frame, self._nearest_beat(frame)
        self.cursor_line.setVisible(beat is None or beat.start <= frame <= beat.end)
        self.cursor_line.setValue(frame if beat is None else float(np.interp(frame, beat, self._mean_marks)))

    @property
    def _mean_marks(self) -> list[int]:
        return np.cumsum([0, *usual_lengths(self._beats)]).tolist()

    def _nearest_beat(self, frame: int) -> Beat | None:
        return next(
            (beat for beat in reversed(self._beats) if beat.start <= frame), next(iter(self._beats), None)
        )

    def _choose(self, x: float) -> None:
        beat = self._nearest_beat(self._frame)
        frame = x if beat is None else min(float(np.interp(x, self._mean_marks, beat)), beat.end - 1)
        self.frame_chosen.emit(round(frame))

    def _add(self, item: Any) -> Any:
        self.addItem(item)
        self._drawn.append(item)
        return item

    def _add_line(self, values: Any, pen: Any, is_smooth: bool) -> Any:
        line = self._add(pg.PlotDataItem(values, pen=pen, connect="finite", antialias=is_smooth))
        if not is_smooth:
            line.setDownsampling(auto=True, method="peak")
            line.setClipToView(True)
        return line

    def _add_band(self, values: Any, band: Any, colour: theme.Colour, is_smooth: bool) -> None:
        pen = pg.mkPen((*colour, 150), style=Qt.PenStyle.DotLine if is_smooth else Qt.PenStyle.SolidLine)
        edges = [self._add_line(values + side * band, pen, is_smooth) for side in (-1, 1)]
        if is_smooth and np.isfinite(band).all():
            self._add(pg.FillBetweenItem(*edges, brush=(*colour, 50)))
