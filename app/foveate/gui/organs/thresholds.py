"""Feeds the threshold panel from the last run's probabilities, so that no drag needs new inference."""

from collections.abc import Callable
from functools import partial
from typing import cast

from PyQt6.QtWidgets import QBoxLayout

from foveate.gui import widgets
from foveate.gui.loader import Loader
from foveate.gui.organs.session import Session
from foveate.gui.threshold_panel import Curve, ThresholdPanel
from foveate.organs.mask import Organ
from foveate.organs.roc import Chances, Roc, roc
from foveate.study.organs import runs, teaching
from foveate.study.organs.entry import Entry

HINT = "Press Segment, then set here how sure the network must be of a voxel."
LIMITS = 0.02, 0.98  # The run keeps no smaller probability.


class Thresholds(ThresholdPanel):
    def __init__(self, session: Session, import_references: Callable[[], object]) -> None:
        self._import = widgets.button("Import reference labels…", import_references, "import")
        super().__init__(HINT, "false positive rate", "true positive rate", self._import, least_x=1e-4)
        self.plot.setFixedHeight(280)
        cast(QBoxLayout, self.layout()).addStretch()
        self._session, self._loader = session, Loader(self)
        self._is_active = False
        self._key: object = None
        self.chances: Chances | None = None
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
        if not self._is_active:
            return
        if not (part and entry and part.trace and entry.learnt_as in part.trace.looks):
            self._key = self.chances = None
            self._loader.drop()
            self.show_hint(
                HINT
                if entry is None or not (part and part.trace)
                else f"The last run did not find {entry.name}."
            )
            return
        trace, name, reference = part.trace, entry.learnt_as, part.reference_of(entry)
        key = trace, entry, reference or (entry.labelled and (entry.labelled, entry.revision))
        if key != self._key:
            if not (isinstance(self._key, tuple) and self._key[:2] == key[:2]):
                self.chances = None
            self._key, truth = key, reference or (teaching.labelled_organ(entry) if entry.labelled else None)

            def work() -> tuple[Chances, Roc | None]:
                box, probability = trace.probability(name)
                # A voxel that a neighbouring organ wins is never this one's.
                chances = Chances.of(trace.scan.grid.shape, box, probability * trace.mask(name, 0).read(box))
                return chances, roc(chances, truth, trace.box(name) or box) if truth else None

            self._loader.drop()
            self._loader.request(work, partial(self._show, entry, reference))
        self.set_threshold(0.5 if entry.threshold is None else entry.threshold)

    def _show(self, entry: Entry, reference: Organ | None, result: tuple[Chances, Roc | None]) -> None:
        self.chances, curve = result
        if curve is None:
            self.show_hint(
                f"For an ROC curve, import reference labels of {entry.name}, or label some slices.", True
            )
            return
        truth = (
            f"the reference label {reference.name}"
            if reference
            else f"the {len(entry.labelled)} slices that you labelled"
        )
        caveat = "" if reference else " If it was taught from them, the curve flatters it."
        shown = Curve(
            entry.name, curve.thresholds, curve.false_rate, curve.true_rate, curve.area, curve.counts, LIMITS
        )
        self.show_curves([shown], f"The network's voxels in its fovea, against {truth}.{caveat}")

    def _preview(self, threshold: float) -> None:
        if self.chances and (entry := self._session.selected):
            self._session.show_drafts({entry.name: partial(self.chances.above, _limited(threshold))})

    def _adopt(self, threshold: float) -> None:
        session, entry = self._session, self._session.selected
        session.show_drafts({})
        if entry and entry.is_final:
            session.shell.say(f"{entry.name} is accepted or imported, so its outline stays as it is.")
            self._refresh()
        elif entry and self.chances:
            session.do(
                runs.adopt_threshold(entry, _limited(threshold), self.chances.above(_limited(threshold)))
            )


def _limited(threshold: float) -> float:
    return min(max(threshold, LIMITS[0]), LIMITS[1])
