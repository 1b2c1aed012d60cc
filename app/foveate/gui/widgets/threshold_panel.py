"""A threshold that is dragged on a slider or on its ROC curve, for either job."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import QPointF, Qt, pyqtSignal
from PyQt6.QtGui import QMouseEvent
from PyQt6.QtWidgets import QSlider, QTreeWidgetItem, QWidget

from foveate.arrays import Array
from foveate.gui import theme
from foveate.gui.widgets import controls
from foveate.gui.widgets.hint import Hinted
from foveate.gui.widgets.live_plot import LivePlot

STEPS = 1000
DRAWN_POINTS = 600


@dataclass(frozen=True, eq=False)
class Curve:
    """One method against the truth. `x` and `y` are where it stands at each of `thresholds`."""

    name: str
    thresholds: Array  # falling
    x: Array
    y: Array
    area: float
    counts: Callable[[float], Sequence[int]]  # found, false and missed at a threshold; quick
    limits: tuple[float, float] = (0.0, 1.0)  # of the slider

    def index_at(self, threshold: float) -> int:
        """The last point that is at or above `threshold`, or else the first."""
        return max(0, len(self.thresholds) - int(np.searchsorted(self.thresholds[::-1], threshold)) - 1)


class RocPlot(LivePlot):
    dragged = pyqtSignal(float)
    released = pyqtSignal()

    def __init__(self, x_label: str, y_label: str, least_x: float) -> None:
        super().__init__(x_label, y_label, "roc")
        self._least_x = least_x
        self._curve: Curve | None = None
        self._points = np.zeros((0, 2))
        self.operating_point = pg.ScatterPlotItem(size=12, brush=theme.TEXT, pen=theme.CANVAS)
        self.hideButtons()
        self.setMinimumHeight(150)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def show_curves(self, curves: Sequence[Curve], active: int) -> None:
        self.clear()
        self._curve, self._points = curves[active], self._place(curves[active])
        for index, curve in enumerate(curves):
            points = _thinned(self._place(curve))
            pen = pg.mkPen(theme.colour(index), width=2 if index == active else 1)
            self.addItem(pg.PlotCurveItem(*points.T, pen=pen, antialias=True))
        self.addItem(self.operating_point, ignoreBounds=True)
        if self._least_x:
            most = max(curve.x.max(initial=1) for curve in curves)
            self.label_powers("bottom", np.log10(self._least_x), np.log10(most))
        self.setYRange(0, 1, padding=0.05)
        self.enableAutoRange(axis="x")

    def mark(self, threshold: float) -> None:
        if self._curve:
            self.operating_point.setData(pos=self._points[self._curve.index_at(threshold) :][:1])

    def to_screen(self, x: float, y: float) -> QPointF:
        """From the plot's coordinates, in which x may be a logarithm."""
        return self.getViewBox().mapViewToScene(QPointF(x, y))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._curve and len(self._points) and event.buttons() & Qt.MouseButton.LeftButton:
            at = self.getViewBox().mapSceneToView(self.mapToScene(event.position().toPoint()))
            apart = (self._points - (at.x(), at.y())) / self.getViewBox().viewPixelSize()
            self.dragged.emit(self._curve.thresholds[np.einsum("ij,ij->i", apart, apart).argmin()])

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.released.emit()

    def wheelEvent(self, event: object) -> None:
        """The axes stay put, so that the point stays under the mouse."""

    def _place(self, curve: Curve) -> Array:
        x = np.log10(np.maximum(curve.x, self._least_x)) if self._least_x else curve.x
        return np.c_[x, curve.y]


class ThresholdPanel(QWidget):
    """Shows `hint` and `buttons` until it has curves. With `least_x` above 0, x is logarithmic from there."""

    moved = pyqtSignal(float)  # at every step of a drag: redraw the overlay
    chosen = pyqtSignal(float)  # when the drag ends: make the edit
    activated = pyqtSignal(int)  # the user picked another curve: follow with `set_threshold`

    def __init__(self, hint: str, x_label: str, y_label: str, *buttons: QWidget, least_x: float = 0) -> None:
        super().__init__()
        self.curves: Sequence[Curve] = ()
        self.active, self.threshold = 0, 0.5
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(0, STEPS)
        self.slider.setSingleStep(STEPS // 100)
        self.slider.setPageStep(STEPS // 10)
        self.slider.setToolTip("The least score that counts. Lower finds more, true and false.")
        self.value, self.counts = controls.Line(colour=theme.TEXT), controls.Line(colour=theme.TEXT)
        self.value.setFixedWidth(self.fontMetrics().horizontalAdvance("-0.00000"))
        self.truth = controls.label(role="muted", wrap=True)
        self.plot = RocPlot(x_label, y_label, least_x)
        self.legend = controls.table("Method", "Area", rows=3)
        self.hinted = Hinted(
            controls.column(self.counts, self.plot, self.legend, self.truth, spacing=4), hint
        )
        self.slider_row = controls.row(controls.label("Threshold"), self.slider, self.value)
        controls.fill(self, controls.row(*buttons), self.slider_row, self.hinted, margin=8, spacing=4)
        self.slider.actionTriggered.connect(self._slide)
        self.slider.sliderReleased.connect(self._choose)
        self.plot.dragged.connect(self._move)
        self.plot.released.connect(self._choose)
        self.legend.clicked.connect(lambda index: self._activate(index.row()))
        self.show_hint(hint)

    def show_hint(self, hint: str, can_slide: bool = False) -> None:
        """No curves. With `can_slide` the slider still works, as where there is a result but no truth."""
        self.curves, self.active = (), 0
        self.hinted.set_hint(hint)
        self.slider_row.setVisible(can_slide)

    def show_curves(self, curves: Sequence[Curve], truth: str, active: int = 0) -> None:
        """`truth` says what they are measured against. The threshold acts on the `active` one."""
        self.curves, self.active = curves, active
        self.truth.setText(truth)
        self.legend.clear()
        for index, curve in enumerate(curves):
            item = QTreeWidgetItem(self.legend, [curve.name, f"{curve.area:.4f}"])
            item.setIcon(0, theme.swatch(theme.colour(index)))
            item.setSelected(index == active)
        self.plot.show_curves(curves, active)
        self.hinted.set_hint("")
        self.slider_row.show()
        self.set_threshold(self.threshold)

    def set_threshold(self, threshold: float) -> None:
        """Show a threshold that was set elsewhere, as by an undo. No signal follows."""
        low, high = self._limits
        self.threshold = threshold
        self.slider.setValue(round(float(np.clip((threshold - low) / (high - low or 1), 0, 1)) * STEPS))
        self.value.setText(f"{threshold:.3f}" if abs(threshold) < 10 else f"{threshold:.0f}")
        if self.curves:
            found, false, missed = self.curves[self.active].counts(threshold)
            self.counts.setText(f"{found:,} found     {false:,} false     {missed:,} missed")
            self.plot.mark(threshold)

    @property
    def _limits(self) -> tuple[float, float]:
        return self.curves[self.active].limits if self.curves else (0.0, 1.0)

    def _slide(self) -> None:
        low, high = self._limits
        self._move(low + (high - low) * self.slider.sliderPosition() / STEPS)
        if not self.slider.isSliderDown():
            self._choose()

    def _move(self, threshold: float) -> None:
        self.set_threshold(float(np.clip(threshold, *self._limits)))
        self.moved.emit(self.threshold)

    def _choose(self) -> None:
        self.chosen.emit(self.threshold)

    def _activate(self, index: int) -> None:
        self.show_curves(self.curves, self.truth.text(), index)
        self.activated.emit(index)


def _thinned(points: Array) -> Array:
    """Points evenly spaced along the curve, so that a million candidates draw as fast as a few."""
    if len(points) <= DRAWN_POINTS:
        return points
    steps = np.abs(np.diff(points, axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-12)
    along = np.r_[0, np.cumsum(steps.sum(1))]
    return points[np.searchsorted(along, np.linspace(0, along[-1], DRAWN_POINTS))]
