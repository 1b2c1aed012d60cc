"""The chosen organ's measures, its agreement with a reference, and its cross-section along its axis."""

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import Qt
from PyQt6.QtGui import QShowEvent
from PyQt6.QtWidgets import QFormLayout, QLabel, QWidget

from foveate.gui import theme
from foveate.gui.organs.analysis import Result
from foveate.gui.organs.session import Session
from foveate.gui.organs.views.drawing import colour_of
from foveate.gui.widgets import controls
from foveate.gui.widgets.hint import Hinted
from foveate.gui.widgets.live_plot import LivePlot
from foveate.study.organs.results import formatting

TIPS = {
    "Volume": "In millilitres",
    "Centroid": "In patient millimetres",
    "Extent": "Right to left × front to back × foot to head",
    "Intensity": "Mean ± standard deviation inside the organ",
    "Outline": "Who made it",
    "Expected Dice": "The model's own estimate of how well its outline overlaps the true one: 1 is perfect",
    "Dice": "Overlap with the reference, which is drawn dotted: 1 is perfect",
    "Mean surface distance": "Between the organ's surface and the reference's",
    "95% Hausdorff distance": "95% of the distances between the two surfaces are shorter",
    "Hausdorff distance": "The largest distance between the two surfaces",
    "Accuracy": "The share of voxels that are right, in the box round the organ and the reference",
    "Sensitivity": "The share of the reference that is found",
    "Specificity": "The share of the background that is left out, in the box round both",
}


class MeasuresPanel(Hinted):
    def __init__(self, session: Session) -> None:
        super().__init__(QWidget(), "Segment or draw an organ to see its measures.")
        self._session = session
        self._shown: Result | None = None
        self._name = controls.label(role="heading", wrap=True)
        self.values: dict[str, QLabel] = {name: controls.label(wrap=True) for name in TIPS}
        table = QWidget()
        self._form = QFormLayout(table)
        self._form.setContentsMargins(0, 0, 0, 0)
        for name, value in self.values.items():
            value.setToolTip(TIPS[name])
            value.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            self._form.addRow(controls.label(name, "muted"), value)
        self.plot = LivePlot("along its axis (mm)", "cross-section (mm²)", "cross-section")
        self.plot.setFixedHeight(200)
        self.plot.setMouseEnabled(False, False)
        self._curve = self.plot.plot(fillLevel=0)
        self._place = pg.InfiniteLine(movable=True, pen=theme.TEXT, hoverPen=theme.ACCENT)
        self._place.sigDragged.connect(self._go_along)
        self.plot.addItem(self._place, ignoreBounds=True)
        self.model = controls.label(role="muted", wrap=True)
        controls.fill(self.content, self._name, table, self.plot, self.model, None, margin=8)
        session.changed.connect(self._refresh)
        session.analysis.updated.connect(self._refresh)
        session.moved.connect(self._show_place)

    def showEvent(self, event: QShowEvent | None) -> None:
        self._refresh()

    def _refresh(self) -> None:
        session, entry = self._session, self._session.selected
        result = session.analysis.latest(entry) if entry else None
        if not (session.part and entry and result and result.measures.volume_ml):
            self._shown = None
            self.set_hint(
                f"{entry.name} has no outline yet."
                if entry
                else "Segment or draw an organ to see its measures."
            )
            return
        self.set_hint("")
        measures = result.measures
        texts = {
            "Volume": f"{formatting.millilitres(measures.volume_ml)} mL",
            "Centroid": session.describe(measures.centroid),
            "Extent": f"{formatting.extent(measures)} mm",
            "Intensity": formatting.intensity(measures) + (" HU" if session.is_ct else ""),
            "Outline": entry.origin,
            "Expected Dice": formatting.expected_dice(entry),
        } | (formatting.agreement(result.comparison) if result.comparison else {})
        for name, value in self.values.items():
            value.setText(texts.get(name, ""))
            self._form.setRowVisible(value, bool(texts.get(name)))
        self._name.setText(entry.name)
        self.model.setText(entry.provenance)
        if result is not self._shown:
            self._shown, colour = result, colour_of(entry)
            self._curve.setData(
                measures.axis.distances, measures.axis.areas, pen=colour, fillBrush=(*colour, 60)
            )
            self._show_place()

    def _show_place(self) -> None:
        if self._shown and self._session.part and self.isVisible() and not self._place.moving:
            axis = self._shown.measures.axis
            nearest = np.linalg.norm(axis.points - self._session.point, axis=1).argmin()
            self._place.setValue(axis.distances[nearest])

    def _go_along(self) -> None:
        if self._shown:
            axis = self._shown.measures.axis
            self._session.go_to(axis.points[abs(axis.distances - self._place.value()).argmin()])
