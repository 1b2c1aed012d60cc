"""Segments the open scan off the GUI thread, with the model in use."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PyQt6.QtCore import QObject, Qt, pyqtSignal
from PyQt6.QtWidgets import QMessageBox

from foveate.arrays import Array
from foveate.gui.organs import formatting
from foveate.gui.organs.session import Session
from foveate.gui.widgets import dialogs
from foveate.organs.interpolate import interpolate
from foveate.organs.quality.finding import UnknownDistrict
from foveate.progress import Progress
from foveate.study.history import Assign, Edit, Together
from foveate.study.organs import edits, runs
from foveate.study.organs.cine.phases import segment_phases
from foveate.study.organs.part import OrgansPart

if TYPE_CHECKING:
    from foveate.organs.model import OrganModel
    from foveate.organs.segment import Segmentation

MODEL_ENDING = ".fovmodel"
MODEL_FILTER = f"Foveate organ models (*{MODEL_ENDING})"
TEACH, NAME_DISTRICT, USE_SHIPPED = "Outline an organ…", "Name a body region…", "Try the shipped model"


def resolved(model: OrganModel | None) -> OrganModel:
    """Call it off the GUI thread: the first call loads the networks' compiled code."""
    from foveate.formats.model import shipped_model

    return model or shipped_model()


class Runner(QObject):
    model_changed = pyqtSignal()
    teaching_wanted = pyqtSignal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session, self._shell = session, session.shell
        self.model: OrganModel | None = None  # None is the shipped one. It stays from scan to scan.
        self._studys_model: OrganModel | None = None
        session.opened.connect(self._follow_scan)
        session.phase_changed.connect(self._follow_phase)
        session.changed.connect(self._follow_history)

    @property
    def is_idle(self) -> bool:
        return not self._shell.jobs.busy

    def segment(self, district: str | None = None) -> None:
        """A body region that the user named for this scan, with this model, stays named."""
        if (part := self._session.part) and part.has_scan:
            district = district or (
                part.district if part.is_district_named and part.model is self.model else None
            )
            model, foveae = self.model, list(map(runs.placed_foveae, part.phases))

            def adoption(found: list[Segmentation]) -> Edit:
                pairs = zip(part.phases, found, strict=True)
                return Together(
                    "Segment", [self.adoption(run, model, bool(district), phase) for phase, run in pairs]
                )

            self._run(part.phases, model, district, foveae, adoption)

    def place_fovea(self, point: Array | None) -> None:
        """Segment again with the chosen organ's fovea at `point`, or wherever the model puts it."""
        part, entry = self._session.part, self._session.selected
        if not (part and part.has_scan and entry and self.is_idle):
            return
        if entry.is_final:
            self._shell.say(
                f"{entry.name} is accepted, completed or imported, so its outline stays as it is."
            )
            return
        foveae = {name: at for name, at in runs.placed_foveae(part).items() if name != entry.learnt_as}
        foveae |= {} if point is None else {entry.learnt_as: point}
        placing = Assign("", entry, fovea=None if point is None else tuple(point.tolist()))

        def adoption(found: list[Segmentation]) -> Edit:
            return Together(
                "Move fovea", [placing, self.adoption(found[0], part.model, part.is_district_named)]
            )

        self._run([part], part.model, part.district if part.is_district_named else None, [foveae], adoption)

    def choose_district(self) -> None:
        self._with_model(lambda model: self._name_district(model.names))

    def interpolate(self) -> None:
        session, entry = self._session, self._session.selected
        if entry:
            axis = edits.interpolation_axis(entry, session.plane.axis)
            keys = edits.key_slices(entry, axis)
            work = partial(interpolate, entry.mask.trimmed(), session.scan.grid, keys, axis)
            self._shell.jobs.run(
                "Interpolating",
                work,
                lambda filled: session.do(edits.adopt_interpolation(entry, filled, axis, keys)),
            )

    def adoption(
        self, run: Segmentation, model: OrganModel | None, is_named: bool, phase: OrgansPart | None = None
    ) -> Edit:
        part = phase or self._session.part
        assert part
        return runs.adopt_run(
            part, run, model, is_named, keeps_others=model is not None and model is part.model
        )

    def show_run(self, edit: Edit) -> None:
        """Do a run's edit, say what came of it, and look at the first organ that needs a look."""
        session, before = self._session, self._session.selected
        session.do(edit)
        doubted = [entry for entry in session.organs if entry.doubt and not entry.is_final]
        found = [entry for entry in session.organs if entry.state and entry.state != "absent"]
        if session.selected is not before or before is None:
            session.select(next(iter(doubted + found), session.selected), go=True)
        self._shell.say(formatting.outcome(session.part) if session.part else "")

    def use_model(self, model: OrganModel | None) -> None:
        self.model = model
        self.model_changed.emit()
        self._shell.refresh_actions()

    def choose_model(self) -> None:
        if path := dialogs.open_file(self._shell, "Load an organ model", MODEL_FILTER):
            self.load_model(path)

    def load_model(self, path: Path, then: Callable[[], object] = lambda: None) -> None:
        def read(progress: Progress) -> OrganModel:
            from foveate.formats.model import read_model

            return read_model(path)

        def done(model: OrganModel) -> None:
            self.use_model(model)
            self._shell.say(f"Segment now uses {path.name}, which knows {', '.join(model.names)}.")
            then()

        self._shell.jobs.run(f"Loading {path.name}", read, done)

    def save_model(self) -> None:
        from foveate.formats.file_names import file_name
        from foveate.formats.model import write_model

        model = self.model
        if model and (
            path := dialogs.save_file(
                self._shell, "Save the model", file_name(model.names[-1]) + MODEL_ENDING, MODEL_FILTER
            )
        ):
            write_model(path, model, inputs=self._shell.study.protected_paths)
            self._shell.say(f"Saved {path}")

    def describe_model(self) -> None:
        self._with_model(self._show_card)

    def _show_card(self, model: OrganModel) -> None:
        box = QMessageBox(QMessageBox.Icon.NoIcon, "The model in use", "", parent=self._shell)
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setText(f"It knows {', '.join(model.names)}.\n\n{model.describe()}")
        box.open()

    def _with_model(self, use: Callable[[OrganModel], object]) -> None:
        self._shell.jobs.run("Loading the model", lambda progress: resolved(self.model), use)

    def _run(
        self,
        phases: Sequence[OrgansPart],
        model: OrganModel | None,
        district: str | None,
        foveae: list[dict[str, Array]],
        adoption: Callable[[list[Segmentation]], Edit],
    ) -> None:
        def work(progress: Progress) -> list[Segmentation]:
            return segment_phases(phases, resolved(model), district, foveae=foveae, progress=progress)

        self._shell.complain("")
        self._shell.jobs.run(
            "Segmenting", work, lambda run: self.show_run(adoption(run)), failed=self._explain
        )

    def _explain(self, error: Exception) -> None:
        if not isinstance(error, UnknownDistrict):
            self._shell.jobs.failed.emit(error)
            return
        answer = dialogs.ask(
            self._shell,
            f"This scan is unlike what the model has learnt: {', '.join(error.districts)}.",
            *([USE_SHIPPED] if self.model else []),
            TEACH,
            NAME_DISTRICT,
            detail=f"{error.seen}\n\nYou can outline any organ once in each view, and press Complete. "
            "If the scan is of one of those body regions after all, name it, and check the result with care.",
        )
        if answer == USE_SHIPPED:
            self.use_model(None)
            self.segment()
        elif answer == NAME_DISTRICT:
            self._name_district(error.districts)
        elif answer == TEACH:
            self.teaching_wanted.emit()

    def _name_district(self, names: list[str]) -> None:
        if district := dialogs.choose(self._shell, "Segment this scan as which body region?", names):
            self.segment(district)

    def _follow_scan(self) -> None:
        part = self._session.part
        self._studys_model = part.model if part else None
        if part and part.district:
            self.use_model(part.model)

    def _follow_phase(self) -> None:
        """A model that was taught in one phase stays in use for the others."""
        self._studys_model = self._session.part.model if self._session.part else None

    def _follow_history(self) -> None:
        """Undoing a teaching also takes its model back."""
        part = self._session.part
        if part and part.model is not self._studys_model:
            self._studys_model = part.model
            self.use_model(part.model)
