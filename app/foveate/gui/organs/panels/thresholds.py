"""Feeds the threshold panel from the last run's probabilities, so that no drag needs new inference."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, cast

from PyQt6.QtWidgets import QBoxLayout

from foveate.gui.loader import Loader
from foveate.gui.organs.session import Session
from foveate.gui.widgets import controls
from foveate.gui.widgets.threshold_panel import Curve, ThresholdPanel
from foveate.organs.image.mask import Organ
from foveate.organs.quality.roc import Chances
from foveate.study.organs import runs, teaching
from foveate.study.organs.entry import Entry
from foveate.study.organs.rivals import Method, methods

if TYPE_CHECKING:
    from foveate.organs.attention.trace import Trace

HINT = "Press Segment, then set here how sure the network must be of a voxel."
COMPARING = "Segment with another model to add its curve."
KEPT_RUNS = 2  # With the grey level, they fill the table.
LIMITS = 0.02, 0.98  # The run keeps no smaller probability.


class Thresholds(ThresholdPanel):
    def __init__(self, session: Session, import_references: Callable[[], object]) -> None:
        self._import = controls.button("Import reference labels…", import_references, "import")
        super().__init__(HINT, "1 − specificity", "sensitivity", self._import, least_x=1e-4)
        self.plot.setFixedHeight(280)
        cast(QBoxLayout, self.layout()).addStretch()
        self._session, self._loader = session, Loader(self)
        self._is_active = False
        self._key: object = None
        self._traces: list[Trace] = []  # of this scan, the newest first
        self._methods: list[Method] = []
        self.chances: Chances | None = None  # of the method that the threshold is on
        self.activated.connect(self._switch_method)
        session.opened.connect(self._forget_runs)
        session.phase_changed.connect(self._forget_runs)
        self.moved.connect(self._preview)
        self.chosen.connect(self._adopt)
        session.changed.connect(self._refresh)

    def set_active(self, is_active: bool) -> None:
        """Whether it is in view. It computes nothing otherwise."""
        self._is_active = is_active
        self._refresh()

    def _refresh(self) -> None:
        part, entry = self._session.part, self._session.selected
        self._import.setEnabled(part is not None)
        self._remember_run()
        self._leave_rival()
        if not self._is_active:
            return
        if not (part and entry and part.trace and entry.learnt_as in part.trace.predictions):
            self._key = self.chances = None
            self._loader.drop()
            self.show_hint(
                HINT
                if entry is None or not (part and part.trace)
                else f"The last run did not find {entry.name}."
            )
            return
        reference, names = part.reference_of(entry), (entry.learnt_as, entry.name)
        key = part.trace, entry, reference or (entry.labelled and (entry.labelled, entry.revision))
        if key != self._key:
            if not (isinstance(self._key, tuple) and self._key[:2] == key[:2]):
                self.chances = None
            self._key, truth = key, reference or (teaching.labelled_organ(entry) if entry.labelled else None)
            self._loader.drop()
            self._loader.request(
                partial(methods, self._traces, names, truth), partial(self._show, entry, reference)
            )
        self._show_threshold(entry)

    def _remember_run(self) -> None:
        """A run with another model stays for comparison, so its curve needs no new inference."""
        part = self._session.part
        if trace := part and part.trace:
            earlier = [one for one in self._traces if one.district.card != trace.district.card]
            self._traces = [trace, *earlier][:KEPT_RUNS]

    def _forget_runs(self) -> None:
        self._traces = []

    def _show_threshold(self, entry: Entry) -> None:
        self.set_threshold(0.5 if entry.threshold is None else entry.threshold)

    def _leave_rival(self) -> None:
        """Another method's outline must not be left in view, where it could pass for the organ's."""
        if self.active:
            self._session.show_drafts({})
            self.chances = self.chances and self._methods[0].chances
            self.show_curves(self.curves, self.truth.text())

    def _show(self, entry: Entry, reference: Organ | None, found: list[Method]) -> None:
        self._leave_rival()
        self._methods, self.chances = found, found[0].chances
        curves = [
            Curve(title, roc.thresholds, roc.false_rate, roc.true_rate, roc.area, roc.counts, LIMITS)
            for title, _, roc in found
            if roc
        ]
        if not curves:
            self.show_hint(
                f"For an ROC curve, import reference labels of {entry.name}, or label some slices.", True
            )
            return
        truth = (
            f"the reference label {reference.name}"
            if reference
            else f"the {len(entry.labelled)} slices that you labelled"
        )
        caveat = "" if reference else " They flatter a network that was trained on them."
        self.show_curves(curves, f"Voxels in the fovea, against {truth}.{caveat} {COMPARING}")

    def _switch_method(self, index: int) -> None:
        if self.chances is None:  # The curves in view are about to be replaced.
            return
        self.chances = self._methods[index].chances
        if index:
            self._preview(self.threshold)
        elif entry := self._session.selected:
            self._session.show_drafts({})
            self._show_threshold(entry)

    def _preview(self, threshold: float) -> None:
        if self.chances and (entry := self._session.selected):
            self._session.show_drafts({entry.name: partial(self.chances.above, _limited(threshold))})

    def _adopt(self, threshold: float) -> None:
        session, entry = self._session, self._session.selected
        if self.active:
            session.shell.say("This method is only shown. Choose the first to change the outline.")
            return
        session.show_drafts({})
        if entry and entry.is_final:
            session.shell.say(
                f"{entry.name} is accepted, completed or imported, so its outline stays as it is."
            )
            self._refresh()
        elif entry and self.chances:
            outline = self.chances.above(_limited(threshold))
            session.do(runs.adopt_threshold(entry, _limited(threshold), outline))


def _limited(threshold: float) -> float:
    return min(max(threshold, LIMITS[0]), LIMITS[1])
