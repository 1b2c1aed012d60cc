"""The panel's settings. Every change is an edit, so it is saved with the study and can be undone."""

from typing import Any

import numpy as np
from PyQt6.QtWidgets import QCheckBox, QFormLayout, QWidget

from foveate.errors import InputError
from foveate.gui.markers.panels.numbers import number_box, show_number
from foveate.gui.markers.session import Session
from foveate.gui.widgets import controls
from foveate.markers.deformation.analysis import Deformation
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
        self.reference = number_box(self._set_reference, 0, 0, "", "", "The frame of zero strain")
        self.turn = number_box(self._aim_axis, 0, 0, "°", "", "The long axis' angle about Z, from X")
        self.rise = number_box(self._aim_axis, 0, 0, "°", "", "The long axis' angle above the XY plane")
        self.turn.setWrapping(True)
        self.automatic = QCheckBox("Automatic regions")
        self.automatic.clicked.connect(
            lambda is_on: self.change("Set automatic regions", automatic_regions=is_on)
        )
        self.origin = controls.Line()
        self.buttons = {
            title: controls.button(title, run, tip=tip)
            for title, run, tip in (
                ("This frame", lambda: self._set_reference(session.frame), "Take the frame in view"),
                ("Apex", lambda: self._set_end("apex"), "The axis starts amid the selected markers"),
                ("Base", lambda: self._set_end("base"), "The axis ends amid the selected markers"),
                ("Flip", self._flip, "Exchange the apex and the base"),
                (
                    "Estimate",
                    lambda: self._set_direction(None),
                    "Find the axis from the shape and the motion",
                ),
            )
        }
        this_frame, *for_axis = self.buttons.values()
        form = QFormLayout(self)
        form.setContentsMargins(6, 6, 6, 6)
        form.setVerticalSpacing(3)
        form.addRow("Rate, cutoff", controls.row(self.rate, self.cutoff))
        form.addRow("Reference", controls.row(self.reference, this_frame))
        form.addRow("Long axis", controls.row(self.turn, self.rise))
        form.addRow(controls.row(*for_axis, spacing=4))
        form.addRow(controls.row(self.automatic, self.origin))
        for button in self.buttons.values():
            button.setMinimumWidth(40)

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
        reference = result.reference if result and settings.reference is None else settings.reference
        show_number(self.reference, reference or 0, (0, max(part.frames - 1, 0)))
        self.automatic.setChecked(settings.automatic_regions)
        self._axis = tuple(result.ventricle.axis.tolist()) if result and result.ventricle else None
        x, y, z = self._axis or (1, 0, 0)
        show_number(self.turn, float(np.degrees(np.arctan2(y, x))), (-180, 180))
        show_number(self.rise, float(np.degrees(np.arctan2(z, np.hypot(x, y)))), (-90, 90))
        self.buttons["Flip"].setEnabled(self._axis is not None)
        if settings.apex or settings.base:
            self.origin.setText(
                "Axis by markers"
                if settings.apex and settings.base
                else f"Now set the {'base' if settings.apex else 'apex'}"
            )
        else:
            self.origin.setText(
                "Axis set by you"
                if settings.direction
                else "Axis estimated"
                if self._axis
                else "No axis found"
            )

    def _set_rate(self, rate: float) -> None:
        self.session.do(Assign("Set frame rate", self.session.part, rate=rate or None))

    def _set_reference(self, frame: float) -> None:
        self.change("Set reference frame", reference=int(frame))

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
