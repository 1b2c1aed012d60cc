"""The lists beside the curves: regions, and rigid bodies."""

from collections.abc import Mapping, Sequence

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtGui import QColor, QIcon, QPaintEvent, QPixmap
from PyQt6.QtWidgets import QTreeWidgetItem, QWidget

from foveate.errors import InputError
from foveate.gui import theme
from foveate.gui.deformation.options import Options
from foveate.gui.deformation.series import DISTANCE, ROTATION, TORSION, Series
from foveate.gui.loader import Loader
from foveate.gui.markers.panels.numbers import number_box, show_number
from foveate.gui.widgets import controls, dialogs
from foveate.markers.deformation.result import Deformation
from foveate.markers.deformation.rigid import Body
from foveate.markers.deformation.settings import EVERY_MARKER
from foveate.markers.deformation.strain.measures import at_rest
from foveate.markers.deformation.strain.regions import Kind
from foveate.reports.deformation import formatting


class RegionList(QWidget):
    """It is the curves' legend too."""

    chosen = pyqtSignal(str)

    def __init__(self, options: Options) -> None:
        super().__init__()
        self._options = options
        self.names: list[str] = []
        self.table = controls.table("Region", "Value")
        self.add = controls.button("Add region", self._add, tip="Make a region of the selected markers")
        self.remove = controls.button("Remove region", self._remove, tip="Remove one of your own regions")
        self.remove.setEnabled(False)
        tip = "Select markers in the middle of the septum, and press this for the 16 AHA segments"
        self.septum = controls.button("Mark septum", options.mark_septum, tip=tip)
        buttons = controls.column(self.septum, self.add, self.remove, None, margin=4, spacing=4)
        controls.fill(self, controls.row(self.table, buttons, spacing=0))
        self.table.itemSelectionChanged.connect(self._announce)

    @property
    def current(self) -> str:
        return next(
            (self.names[self.table.indexOfTopLevelItem(item)] for item in self.table.selectedItems()), ""
        )

    def show_series(
        self, result: Deformation, measure: str, shown: Sequence[Series], colours: Mapping[str, theme.Colour]
    ) -> None:
        current, summaries = self.current, {series.name: series.summary for series in shown}
        is_apart, decimals = measure in (DISTANCE, ROTATION), 1 if measure in (TORSION, ROTATION) else 3
        names = list(summaries if is_apart else dict.fromkeys([*result.strains, *result.settings.regions]))
        self.table.blockSignals(True)
        if names != self.names:
            self.names = names
            self.table.clear()
            self.table.addTopLevelItems([QTreeWidgetItem() for _ in names])
        peak = formatting.peak_title(result).capitalize()
        headers = {
            DISTANCE: [f"In {result.recording.unit_label}", "Mean ± SD"],
            ROTATION: ["Body", "Largest"],
        }
        self.table.setHeaderLabels(headers.get(measure, ["Region", peak]))
        drawn = {series.name for series in shown if series.is_drawn}
        for row, name in enumerate(names):
            item = self.table.topLevelItem(row)
            assert item
            title, tip = (name, name) if is_apart else _describe(result, name)
            value = formatting.UNKNOWN
            if name in summaries:
                value = formatting.with_error(summaries[name], decimals, rest=at_rest(measure))
            for column, text in enumerate((title, value)):
                item.setText(column, text)
                item.setToolTip(
                    column, controls.tooltip(formatting.ERROR_NOTE if column and not is_apart else tip)
                )
                item.setForeground(column, QColor(theme.WARNING if name in result.weak else theme.TEXT))
            item.setIcon(0, _swatch(colours[name] if name in drawn else formatting.NO_VALUE))
            item.setSelected(name == current)
        self.table.blockSignals(False)
        self.remove.setEnabled(self.current in result.settings.regions)

    def clear(self) -> None:
        self.table.blockSignals(True)
        self.table.clear()
        self.table.blockSignals(False)
        self.names = []
        self.remove.setEnabled(False)

    def _announce(self) -> None:
        self.remove.setEnabled(self.current in self._options.settings.regions)
        self.chosen.emit(self.current)

    def _add(self) -> None:
        markers, regions = self._options.selected_names(2), self._options.settings.regions
        name = (dialogs.ask_text(self, "The region's name", f"region {len(regions) + 1}") or "").strip()
        if name == EVERY_MARKER or name in regions:
            raise InputError(f"There is already a region {name!r}.")
        if name:
            self._options.change("Add region", regions={**regions, name: markers})

    def _remove(self) -> None:
        regions = self._options.settings.regions
        self._options.change(
            "Remove region", regions={name: regions[name] for name in regions if name != self.current}
        )


def _describe(result: Deformation, name: str) -> tuple[str, str]:
    """A region's title and its tooltip."""
    if name not in result.strains:
        return name, "None of its markers is in the reference frame."
    region = result.strains[name].region
    lines = [
        title := formatting.region_title(name, result.strains[name], name in result.weak),
        formatting.marker_names(result, region.markers) or "Interpolated from the markers round it.",
    ]
    if name in result.contraction:
        lines.append(f"Loses {result.contraction[name]:.0%} of its area {formatting.peak_title(result)}.")
    if region.kind is Kind.CHAMBER:
        lines.append(formatting.CHAMBER_NOTE)
    return title, "\n".join(lines)


def _swatch(colour: theme.Colour) -> QIcon:
    patch = QPixmap(10, 10)
    patch.fill(QColor(*colour))
    return QIcon(patch)


class BodyList(QWidget):
    """Bodies are looked for only while it is in view."""

    def __init__(self, options: Options) -> None:
        super().__init__()
        self._options, self._loader = options, Loader(self)
        self._result: Deformation | None = None
        self._searched: Deformation | None = None
        self.bodies: list[Body] = []
        self.table = controls.table("Body", "Precision", "Markers")
        if header := self.table.header():
            header.setSectionResizeMode(0, header.ResizeMode.ResizeToContents)
            header.setSectionResizeMode(2, header.ResizeMode.Stretch)
        self.tolerance = number_box(
            lambda value: options.change("Set rigid tolerance", rigid_tolerance=value or None),
            *(1e6, 4, "", "automatic", "The largest standard deviation of a distance within a body"),
        )
        self.tolerance.setSingleStep(0.005)
        self.state = controls.Line()
        buttons = controls.row(controls.label("Tolerance"), self.tolerance, self.state)
        controls.fill(self, self.table, buttons, margin=4, spacing=4)
        self.table.itemClicked.connect(
            lambda item: options.session.select(self.bodies[self.table.indexOfTopLevelItem(item)].markers)
        )

    def show_result(self, result: Deformation | None) -> None:
        show_number(self.tolerance, self._options.settings.rigid_tolerance or 0)
        if result is not self._result:
            self._result = result
            self._loader.drop()
            self.table.clear()
            self.state.setText("")
            self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        if (result := self._result) and result is not self._searched:
            self._searched = result
            self._loader.request(result.rigid_bodies, lambda found: self._show_bodies(result, found[1]))

    def _show_bodies(self, result: Deformation, bodies: list[Body]) -> None:
        self.bodies, recording = bodies, result.recording
        for index, body in enumerate(bodies):
            names = ", ".join(recording.names[marker] for marker in body.markers)
            item = QTreeWidgetItem(self.table, [body.name, f"{body.precision:.2g}", names])
            item.setIcon(0, _swatch(theme.colour(index % 7)))
            item.setToolTip(1, controls.tooltip(f"The mean SD of its distances, in {recording.unit_label}"))
            item.setToolTip(2, controls.tooltip(names))
        self.state.setText(recording.unit_label if bodies else "No body found")
