"""Joint angles, fit errors and lengths along the timeline."""

from __future__ import annotations

import html
from typing import TYPE_CHECKING, NamedTuple

import pyqtgraph as pg
from PyQt6.QtCore import Qt, pyqtSignal

from foveate.arrays import Array
from foveate.gui import theme
from foveate.gui.bones.state import Item, bone_colour
from foveate.gui.widgets.live_plot import LivePlot
from foveate.markers.bones.joints import COORDINATES
from foveate.markers.bones.skeleton import Bone, Joint, Length

if TYPE_CHECKING:
    from foveate.markers.bones.motion import Motion

SMOOTH_UP_TO = 5000  # points in all; more are drawn thin and plain, which is many times faster


class Measure(NamedTuple):
    of: type
    unit: str  # with {} for the length unit
    field: slice | str


MEASURES = {
    "Fit error": Measure(Bone, "{}", "error"),
    "Joint angles": Measure(Joint, "degrees", slice(0, 3)),
    "Joint translations": Measure(Joint, "{}", slice(3, 6)),
    "Length": Measure(Length, "{}", "length"),
    "Relative length": Measure(Length, "L/L₀", "relative"),
    "Velocity": Measure(Length, "{}/s", "velocity"),
}


def curves_of(motion: Motion, measure: Measure, picked: Item | None) -> dict[str, tuple[Array, theme.Colour]]:
    """Every bone or length, or the three coordinates of one joint."""
    if isinstance(measure.field, slice):
        joints = [picked.name] if picked and picked.name in motion.joints else list(motion.joints)[:1]
        return {
            f"{joint} {name}": (values, theme.colour(axis))
            for joint in joints
            for axis, (name, values) in enumerate(
                zip(COORDINATES[measure.field], motion.joints[joint].T[measure.field], strict=True)
            )
        }
    if measure.of is Bone:
        return {name: (fit.error, bone_colour(motion.skeleton, name)) for name, fit in motion.poses.items()}
    return {
        name: (getattr(curve, measure.field), theme.colour(number))
        for number, (name, curve) in enumerate(motion.lengths.items())
    }


class BonePlot(LivePlot):
    frame_chosen = pyqtSignal(int)

    def __init__(self) -> None:
        super().__init__("Frame", name="bones")
        self.cursor_line = pg.InfiniteLine(0, movable=True, pen=pg.mkPen(theme.TEXT))
        self.addItem(self.cursor_line, ignoreBounds=True)
        self.setMouseEnabled(x=True, y=False)
        self.getViewBox().setAutoVisible(y=True)
        self.setToolTip("Click or drag the line to go to a frame. Scroll to zoom.")
        self._legend = pg.LegendItem(labelTextColor=theme.TEXT, verSpacing=-6)
        self.getPlotItem().layout.addItem(self._legend, 2, 3)  # beside the curves, so that it hides none
        self.getPlotItem().layout.setAlignment(self._legend, Qt.AlignmentFlag.AlignBottom)
        self._frames = 0
        self.cursor_line.sigDragged.connect(lambda line: self.frame_chosen.emit(round(line.value())))
        self.scene().sigMouseClicked.connect(self._click)

    def show_curves(self, curves: dict[str, tuple[Array, theme.Colour]], unit: str) -> None:
        self._legend.clear()
        for old in self.getPlotItem().listDataItems()[:]:
            self.removeItem(old)
        self.getAxis("left").setLabel(html.escape(unit), color=theme.MUTED)
        is_smooth = sum(len(values) for values, _ in curves.values()) <= SMOOTH_UP_TO
        for name, (values, colour) in curves.items():
            pen = pg.mkPen(colour, width=1.5 if is_smooth else 1)
            line = self.plot(values, pen=pen, connect="finite", antialias=is_smooth)
            line.setDownsampling(auto=not is_smooth, method="peak")
            self._legend.addItem(line, html.escape(name))
            if len(values) != self._frames:
                self._frames = len(values)
                self.setLimits(xMin=-0.01 * self._frames, xMax=1.01 * self._frames)
                self.setXRange(0, self._frames - 1)
        self._legend.setMaximumHeight(20 * len(curves) + 8)
        self.enableAutoRange(axis="y")

    def _click(self, click: pg.GraphicsScene) -> None:
        if self.getViewBox().sceneBoundingRect().contains(click.scenePos()):
            self.frame_chosen.emit(round(self.getViewBox().mapSceneToView(click.scenePos()).x()))
