"""The Tracking panel: the calibration, the detector, and every setting of a run."""

from collections.abc import Mapping
from typing import Any

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QPushButton, QWidget

from foveate.errors import InputError
from foveate.formats import limits
from foveate.gui.markers.panels.numbers import number_box, show_number
from foveate.gui.markers.session import Session
from foveate.gui.shell.actions import Action
from foveate.gui.widgets import controls
from foveate.markers.detection.settings import NARROWEST, TITLES, WIDEST
from foveate.markers.readings import DLT_ORIGINS
from foveate.study.history import Assign
from foveate.study.markers.setup import change_settings, set_dlt_origin

UNITS = {"calibration units": "", "mm": "mm", "cm": "cm", "m": "m", "in": "in"}


class SettingsPanel(QWidget):
    """Every change is an edit, so it is saved with the study and can be undone."""

    def __init__(self, session: Session, actions: Mapping[str, Action]) -> None:
        super().__init__()
        self.session, self._actions = session, actions
        self.buttons: dict[str, QPushButton] = {}
        self.calibration, self.detector = controls.Line(), controls.label(role="muted", wrap=True)
        self.unit, self.refine = QComboBox(), QCheckBox("Refine the cameras' pose")
        self.unit.addItems(UNITS)
        self.unit.setToolTip("The unit of length of the calibration object. Setting it changes no number.")
        self.refine.setToolTip("Adjust the cameras' relative pose to the tracked markers, keeping the scale")
        self.origin = QComboBox()
        self.origin.setToolTip("How the DLT file counts pixels, which it does not say itself")
        self.origin.addItem("as the markers fit")
        for origin, words in DLT_ORIGINS.items():
            self.origin.addItem(words.partition(" (")[0], origin)
            self.origin.setItemData(self.origin.count() - 1, words, Qt.ItemDataRole.ToolTipRole)
        self.origin.activated.connect(self._set_origin)
        self.rate = number_box(
            self._set_rate, 1e6, 2, " Hz", "unknown", "Frames a second. Files often state a wrong rate."
        )
        self.diameter = number_box(
            self._set_diameter, WIDEST, 1, " px", "estimate", "A marker's visible width"
        )
        self.count = number_box(
            lambda count: self._change(markers=int(count) or None),
            limits.MARKERS,
            0,
            "",
            "estimate",
            "Keep at most this many markers",
        )
        self.first = number_box(self._set_frames, 0, 0, "", "", "The first frame to track")
        self.last = number_box(self._set_frames, 0, 0, "", "", "The last frame to track")
        offset_tip = "Frame t of camera 1 was taken with frame t + offset of camera 2"
        self.offset = number_box(
            lambda value: self._change(offset=int(value)), 0, 0, " frames", "", offset_tip
        )
        self.seed = number_box(
            lambda value: self._change(seed=int(value)), 1e9, 0, "", "", "The same seed gives the same tracks"
        )
        self.notes = controls.label(role="muted", wrap=True)
        self.notes.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._lay_out()
        self.unit.textActivated.connect(self._set_unit)
        self.refine.clicked.connect(self._set_refining)
        for signal in session.changed, session.options_changed, session.shell.jobs.changed:
            signal.connect(self._refresh)

    def _lay_out(self) -> None:
        form = self._form = QFormLayout(self)
        form.setContentsMargins(8, 8, 8, 8)
        form.setVerticalSpacing(4)
        rows: list[tuple[str, QWidget]] = [
            ("Calibration", self.calibration),
            ("", self._buttons({"Open…": "Open calibration…", "Make…": "Calibrate…"})),
            ("DLT pixels", self.origin),
            ("Length unit", self.unit),
            ("Frame rate", self.rate),
            ("Marker width", self.diameter),
            ("Markers", self.count),
            ("Frames", controls.row(self.first, self.last)),
            (
                "Region",
                self._buttons({"Draw": "Draw the search region", "Clear": "Search the whole picture"}),
            ),
            ("Frame offset", self.offset),
            ("Random seed", self.seed),
            ("", self.refine),
            ("Detector", self.detector),
            (
                "",
                self._buttons(
                    {"Load…": "Load detector…", "Save…": "Save detector…", "Discard": "Discard detector"}
                ),
            ),
            ("Names", self._buttons({"From another trial…": "Take names from another trial…"})),
        ]
        form.addRow(self.notes)
        for title, field in rows:
            form.addRow(title, field)

    def _buttons(self, titles: Mapping[str, str]) -> QWidget:
        for short, title in titles.items():
            action = self._actions[title]
            self.buttons[title] = controls.button(short, action.run, tip=action.tip or title)
            self.buttons[title].setMinimumWidth(40)
        return controls.row(*(self.buttons[title] for title in titles.values()), spacing=4)

    def _change(self, **changes: Any) -> None:
        self.session.do(change_settings(self.session.part, **changes))

    def _set_diameter(self, diameter: float) -> None:
        """Below the narrowest width lies only "estimate", so a step goes from the one to the other."""
        is_estimated = diameter < NARROWEST and (self.session.part.settings.diameter or not diameter)
        self._change(diameter=None if is_estimated else max(diameter, NARROWEST))

    def _set_refining(self, is_on: bool) -> None:
        self._change(refine_cameras=is_on)
        self.session.shell.say("The pose will be refined when you next press Track." * is_on)

    def _set_frames(self, _: float) -> None:
        frames = int(self.first.value()), int(self.last.value()) + 1
        self._change(frames=None if frames == (0, self.session.part.frames) else frames)

    def _set_origin(self) -> None:
        try:
            self.session.do(set_dlt_origin(self.session.part, self.origin.currentData()))
        except InputError as error:
            self.session.shell.complain(str(error))
            self._refresh()

    def _set_rate(self, rate: float) -> None:
        self.session.do(Assign("Set frame rate", self.session.part, rate=rate or None))

    def _set_unit(self, text: str) -> None:
        if UNITS.get(text, text) != self.session.part.unit:
            self.session.do(Assign("Set unit", self.session.part, unit=UNITS.get(text, text)))

    def _refresh(self) -> None:
        part = self.session.part
        settings, last = part.settings, max(part.frames - 1, 0)
        start, stop = settings.frames or (0, last + 1)
        show_number(self.rate, part.rate or 0)
        show_number(self.diameter, settings.diameter or 0)
        show_number(self.count, settings.markers or 0)
        show_number(self.first, start, (0, stop - 1))
        show_number(self.last, stop - 1, (start, last))
        show_number(self.offset, settings.offset, (-last, last))
        show_number(self.seed, settings.seed)
        if self.unit.findText(part.unit_label) < 0:
            self.unit.addItem(part.unit_label)
        self.unit.setCurrentText(part.unit_label)
        self.refine.setChecked(settings.refine_cameras)
        self.origin.setCurrentIndex(max(self.origin.findData(settings.dlt_origin), 0))
        self._form.setRowVisible(self.origin, any(c.dlt_origin or not c.origin_known for c in part.cameras))
        is_distorted = any(camera.distortion for camera in part.cameras)
        self.calibration.setText(
            f"{len(part.cameras)} cameras" + ", with distortion" * is_distorted
            if part.cameras
            else "none yet"
        )
        self.detector.setText(
            f"{TITLES[part.detector.method]}, for {part.detector.appearance.kind}"
            if part.detector
            else "Track will train one"
        )
        self.notes.setText("\n".join([*part.video_notes, *part.notes]))
        self.notes.setVisible(bool(self.notes.text()))
        for title, button in self.buttons.items():
            button.setEnabled(bool(self._actions[title].enabled()))
        self.setEnabled(part.frames > 0 and not self.session.shell.jobs.busy)
