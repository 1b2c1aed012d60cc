"""The panel's settings. Every change is an edit, so it is saved with the study and can be undone."""

from collections.abc import Callable
from typing import Any

import numpy as np
from PyQt6.QtWidgets import QCheckBox, QFormLayout, QWidget

from foveate.errors import InputError
from foveate.gui.markers.panels.numbers import number_box, show_number
from foveate.gui.markers.session import Session
from foveate.gui.widgets import controls
from foveate.markers.deformation.result import Deformation
from foveate.markers.deformation.screening.subject import Subject
from foveate.markers.deformation.settings import DeformationSettings
from foveate.study.deformation import change_settings
from foveate.study.history import Assign


class Options(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self._axis: tuple[float, ...] | None = None  # as the last result had it
        self.rate = number_box(
            self._set_rate, 1e6, 2, " Hz", "unknown", "Frames a second. Files often state a wrong rate."
        )
        self.cutoff = number_box(
            lambda value: self.change("Set cutoff", cutoff=value or None),
            *(1e6, 1, " Hz", "no filter", "Of a low-pass filter with no delay. The tracks stay as they are."),
        )
        self.reference = number_box(self._set_reference, 0, 0, "", "end-diastole", "The frame of zero strain")
        self.turn = number_box(self._aim_axis, 0, 0, "°", "", "The long axis' angle about Z, from X")
        self.rise = number_box(self._aim_axis, 0, 0, "°", "", "The long axis' angle above the XY plane")
        self.turn.setWrapping(True)
        self.automatic = QCheckBox("Automatic regions")
        self.automatic.setToolTip("A heart's rings and segments, or the parts of another tissue")
        self.automatic.clicked.connect(
            lambda is_on: self.change("Set automatic regions", automatic_regions=is_on)
        )
        self.origin = controls.Line()
        commands: dict[str, tuple[Callable[[], None], str]] = {
            "This frame": (lambda: self._set_reference(session.frame), "Take the frame in view"),
            "Automatic": (lambda: self._set_reference(-1), "End-diastole or, with no beats, the first frame"),
            "Flip": (self._flip, "Exchange the apex and the base"),
            "Estimate": (lambda: self._set_direction(None), "Find the axis from the shape and the motion"),
            "Apex": (lambda: self._set_end("apex"), "The long axis starts amid the selected markers"),
            "Base": (lambda: self._set_end("base"), "The long axis ends amid the selected markers"),
            "Septum": (self.mark_septum, "The selected markers are in the middle of the septum"),
            "Leave out": (lambda: self._use(False), "Leave the selected markers out of every strain"),
            "Keep": (lambda: self._use(True), "Use the selected markers, even if they seem not to move"),
            "No septum": (lambda: self.change("Unmark septum", septum=()), "Go back to rings alone"),
        }
        self.buttons = {title: controls.button(title, run, tip=tip) for title, (run, tip) in commands.items()}
        buttons, form = list(self.buttons.values()), QFormLayout(self)
        form.setContentsMargins(6, 2, 6, 0)
        form.setVerticalSpacing(2)
        form.addRow("Frame rate", controls.row(self.rate, controls.label("Low-pass"), self.cutoff))
        form.addRow("Reference", controls.row(self.reference, *buttons[:2], spacing=4))
        form.addRow("Long axis", controls.row(self.turn, self.rise, *buttons[2:4], spacing=4))
        form.addRow("Selection", controls.row(*buttons[4:9], spacing=4))
        form.addRow(controls.row(self.automatic, self.origin, buttons[9]))
        self.reference.setMinimumWidth(115)

    @property
    def settings(self) -> DeformationSettings:
        return DeformationSettings.unpack(self.session.part.deformation)

    def change(self, title: str, **changes: Any) -> None:
        if any(getattr(self.settings, name) != value for name, value in changes.items()):
            self.session.do(change_settings(self.session.part, title, **changes))

    def selected_names(self, fewest: int) -> tuple[str, ...]:
        if len(self.session.selected) < fewest:
            raise InputError(
                f"First select {fewest} or more markers, with Ctrl and a click in a view or the list."
            )
        return tuple(self.session.tracks.names[marker] for marker in self.session.selected)

    def refresh(self, result: Deformation | None) -> None:
        part, settings = self.session.part, self.settings
        show_number(self.rate, part.rate or 0)
        show_number(self.cutoff, settings.cutoff or 0)
        self.cutoff.setEnabled(bool(part.rate or settings.cutoff))
        is_beating = result and result.subject is Subject.HEART and result.beats
        self.reference.setSpecialValueText("end-diastole" if is_beating else "automatic")
        reference = -1 if settings.reference is None else settings.reference
        show_number(self.reference, reference, (-1, max(part.frames - 1, 0)))
        self.buttons["No septum"].setEnabled(bool(settings.septum))
        self.buttons["Automatic"].setEnabled(settings.reference is not None)
        self.automatic.setChecked(settings.automatic_regions)
        self._axis = tuple(result.ventricle.axis.tolist()) if result and result.ventricle else None
        x, y, z = self._axis or (1, 0, 0)
        show_number(self.turn, float(np.degrees(np.arctan2(y, x))), (-180, 180))
        show_number(self.rise, float(np.degrees(np.arctan2(z, np.hypot(x, y)))), (-90, 90))
        self.buttons["Flip"].setEnabled(self._axis is not None)
        if settings.apex or settings.base:
            lacking = "" if settings.apex and settings.base else "base" if settings.apex else "apex"
            self.origin.setText(f"Now set the {lacking}" if lacking else "Axis by markers")
        else:
            self.origin.setText(
                "Axis set by you"
                if settings.direction
                else "Axis estimated"
                if self._axis
                else "No axis found"
            )

    def mark_septum(self) -> None:
        self.change("Mark septum", septum=self.selected_names(1))

    def _use(self, is_used: bool) -> None:
        chosen, settings = self.selected_names(1), self.settings
        kept, left_out = (
            tuple(n for n in names if n not in chosen) for names in (settings.kept, settings.left_out)
        )
        title = "Keep markers" if is_used else "Leave markers out"
        self.change(title, kept=kept + chosen * is_used, left_out=left_out + chosen * (not is_used))

    def _set_rate(self, rate: float) -> None:
        self.session.do(Assign("Set frame rate", self.session.part, rate=rate or None))

    def _set_reference(self, frame: float) -> None:
        self.change("Set reference frame", reference=int(frame) if frame >= 0 else None)

    def _set_end(self, end: str) -> None:
        self.change(f"Set {end}", **{end: self.selected_names(1)})

    def _set_direction(self, direction: tuple[float, ...] | None) -> None:
        self.change("Set long axis", direction=direction, apex=(), base=())

    def _aim_axis(self, _: float) -> None:
        turn, rise = np.radians([self.turn.value(), self.rise.value()])
        self._set_direction(
            tuple(map(float, (np.cos(rise) * np.cos(turn), np.cos(rise) * np.sin(turn), np.sin(rise))))
        )

    def _flip(self) -> None:
        settings = self.settings
        if settings.apex and settings.base:
            self.change("Flip long axis", apex=settings.base, base=settings.apex)
        elif self._axis:
            self._set_direction(tuple(-part for part in self._axis))
