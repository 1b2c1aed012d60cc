"""Calibrates both cameras side by side, and saves or hands over the result."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from PyQt6.QtWidgets import QCheckBox, QComboBox, QDialog, QPushButton, QWidget

from foveate.errors import InputError
from foveate.formats.cameras.framespec import read_target
from foveate.gui import theme
from foveate.gui.calibration.pane import CameraPane
from foveate.gui.calibration.view import LEGEND
from foveate.gui.jobs import Jobs
from foveate.gui.shell.job_bar import JobBar
from foveate.gui.widgets import controls, dialogs
from foveate.markers.calibration.calibrate import Calibration
from foveate.markers.calibration.target import Target
from foveate.markers.camera import Camera
from foveate.study.calibration_run import write_calibration

UNITS = {"calibration units": "", "mm": "mm", "cm": "cm", "m": "m", "in": "in"}


class CalibrationDialog(QDialog):
    """`use` takes the cameras and their unit, or raises InputError. Without it, the dialog can only save."""

    def __init__(
        self, parent: QWidget | None = None, use: Callable[[list[Camera], str], object] | None = None
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Calibrate the cameras")
        self.resize(1180, 700)
        self.jobs, self._use = Jobs(self), use
        self.target: Target | None = None
        self._object_files: list[Path] = []
        self.panes = [CameraPane(number, self.jobs) for number in (1, 2)]
        self.object_button = controls.button(
            "Calibration object…",
            self.choose_object,
            "table",
            "Its framespec, and its .ref file if it has one",
        )
        self.object_line, self.message = controls.Line("No framespec yet"), controls.label(wrap=True)
        self.units = QComboBox()
        self.units.addItems(UNITS)
        self.mirrored = QCheckBox("Mirrored pictures")
        self.mirrored.setToolTip(controls.tooltip("The pictures are as seen from the detector's back."))
        self.save_button = controls.button("Save MayaCam and DLT…", self.save, "content-save")
        self.use_button = controls.button("Use for these videos", self.accept, primary=True)
        close = controls.button("Close", self.reject)
        panes = controls.row(*self.panes, spacing=12)
        controls.fill(
            self,
            controls.row(
                self.object_button, self.object_line, controls.label("Its unit"), self.units, self.mirrored
            ),
            panes,
            self.message,
            controls.row(controls.Line(LEGEND), JobBar(self.jobs), self.save_button, self.use_button, close),
            margin=10,
        )
        self.layout().setStretchFactor(panes, 1)  # type: ignore[union-attr]
        self.use_button.setVisible(use is not None)
        for button in self.findChildren(QPushButton):
            button.setAutoDefault(False)
        for signal in (self.jobs.changed, *(pane.changed for pane in self.panes)):
            signal.connect(self._refresh)
        self.mirrored.toggled.connect(self._pass_on)
        self.jobs.failed.connect(lambda error: self._say(str(error), theme.WARNING))
        self.finished.connect(self.jobs.cancel_all)
        self._say("")
        self._refresh()

    @property
    def cameras(self) -> list[Camera]:
        return [result.camera for result in self._results]

    @property
    def unit(self) -> str:
        return UNITS[self.units.currentText()]

    def accept(self) -> None:
        """A refusal leaves the dialog open, so that the calibration can still be mended or saved."""
        try:
            if self._use:
                self._use(self.cameras, self.unit)
        except InputError as error:
            self._say(str(error), theme.WARNING)
        else:
            super().accept()

    def choose_object(self) -> None:
        filters = "Framespec and references (*.csv *.txt *.ref);;All files (*)"
        paths = dialogs.open_files(self, "The object's framespec, with its .ref file", filters)
        references = next((path for path in paths if path.suffix.lower() == ".ref"), None)
        framespec = next(
            (path for path in [*paths, *self._object_files] if path.suffix.lower() != ".ref"), None
        )
        if paths and framespec:
            files = [framespec, *filter(None, [references])]
            self.jobs.run(
                "Opening", lambda _: read_target(framespec, references), lambda new: self._take(new, files)
            )
        elif paths:
            self._say(f"{paths[0]}: choose it together with the framespec", theme.WARNING)

    def save(self) -> None:
        folder = dialogs.open_folder(self, "Choose a folder for the camera files")
        if not folder:
            return
        if (folder / "dlt.csv").exists() and not dialogs.ask(
            self, f"{folder} holds a calibration.", "Replace it"
        ):
            return
        arguments = folder, [pane.shot for pane in self.panes if pane.shot], self._results, self._object_files
        self.jobs.run(
            "Saving", lambda _: write_calibration(*arguments), lambda _: self._say(f"Saved in {folder}")
        )

    @property
    def _results(self) -> list[Calibration]:
        return [pane.result for pane in self.panes if pane.result]

    def _take(self, target: Target, files: list[Path]) -> None:
        self.target, self._object_files = target, files
        shaped = ", ".join(map(target.label, target.references)) or "none, so pick four beads in each picture"
        self.object_line.setText(f"{files[0].name}: {len(target.beads)} beads. References: {shaped}")
        self._say("")
        self._pass_on()

    def _pass_on(self) -> None:
        for pane in self.panes:
            pane.set_target(self.target, self.mirrored.isChecked())

    def _say(self, text: str, colour: str = theme.TEXT) -> None:
        self.message.setText(text)
        self.message.setStyleSheet(f"color: {colour}")
        self.message.setVisible(bool(text))

    def _refresh(self) -> None:
        is_ready = len(self._results) == len(self.panes) and not self.jobs.busy
        self.save_button.setEnabled(is_ready)
        self.use_button.setEnabled(is_ready)
