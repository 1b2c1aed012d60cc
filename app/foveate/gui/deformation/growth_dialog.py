"""Growth between the open recording and another, once the user has confirmed which marker is which."""

from pathlib import Path

import numpy as np
from PyQt6 import sip
from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QComboBox, QDialog, QTreeWidgetItem, QWidget

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.gui import theme
from foveate.gui.deformation.options import Options
from foveate.gui.loader import Loader
from foveate.gui.scene.shapes import Lines, Spheres
from foveate.gui.viewers.view3d import View3D
from foveate.gui.widgets import controls, dialogs
from foveate.gui.widgets.hint import Hinted
from foveate.markers.deformation.analysis import analyse
from foveate.markers.deformation.fitting import rigid_motion
from foveate.markers.deformation.growth import Growth, Phase, match_visits, measure_growth, visit
from foveate.markers.deformation.result import Deformation
from foveate.progress import Progress
from foveate.reports.deformation import formatting
from foveate.study.deformation import read_recording, recording_of

CHECK = "Check the matches, correct any that are wrong, and confirm them."


def choose_results_folder(parent: QWidget, sign: str) -> Path | None:
    """`sign` is a file that shows that a folder already holds such results."""
    folder = dialogs.open_folder(parent, "Choose a folder for the tables and the report")
    if (
        folder
        and (folder / sign).exists()
        and not dialogs.ask(parent, f"{folder} already holds results.", "Replace them")
    ):
        return None
    return folder


def compare_with_file(options: Options, path: Path) -> None:
    session = options.session
    recording, settings = recording_of(session.part, session.study.name)

    def work(progress: Progress) -> tuple[Deformation, Deformation, dict[int, int], str]:
        own = analyse(recording, settings, progress=progress.part(0, 0.2))
        other = analyse(
            *read_recording(path, progress=progress.part(0.2, 0.5)), progress=progress.part(0.5, 0.7)
        )
        if kept := settings.matches.get(other.recording.fingerprint):
            pairs = zip(recording.indices(kept), other.recording.indices(kept.values()), strict=True)
            return own, other, dict(pairs), "These are the matches that you confirmed before."
        try:
            matching = match_visits(visit(own), visit(other), progress.part(0.7, 1))
        except InputError as error:
            return own, other, {}, f"{error}. Match them by hand."
        warning = "Other matches fit nearly as well, so these may all be wrong. " * matching.ambiguous
        return own, other, dict(matching.pairs.tolist()), warning + CHECK

    session.shell.jobs.run("Matching markers", work, lambda found: GrowthDialog(options, *found).open())


class GrowthDialog(QDialog):
    def __init__(
        self, options: Options, own: Deformation, other: Deformation, pairs: dict[int, int], advice: str
    ) -> None:
        super().__init__(options.session.shell)
        self.setWindowTitle("Growth")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._options, self._own, self._other = options, own, other
        self._shapes = visit(own).shape, visit(other).shape
        self.growth: Growth | None = None
        self.advice = controls.label(advice, wrap=True)
        self.order, self.phase = QComboBox(), QComboBox()
        self.order.addItems(["The open study is the earlier", "The open study is the later"])
        self.phase.addItems([f"At {phase}" for phase in Phase])
        self.matches = controls.table("Open study", "Other recording", f"Misfit ({own.recording.unit_label})")
        self.regions = controls.table(*formatting.GROWTH_HEADER)
        if header := self.regions.header():
            header.setSectionResizeMode(header.ResizeMode.Stretch)
        self.hinted = Hinted(self.regions, CHECK)
        self.view = View3D("", title="The open study (blue), and the other fitted onto it")
        self.confirm = controls.button("Confirm matches", self._confirm, primary=True)
        self.export = controls.button("Export…", self._export, tip="Write the tables and a PDF report")
        self.partners = [
            self._add_row(name, pairs.get(marker)) for marker, name in enumerate(own.recording.names)
        ]
        buttons = controls.row(
            self.order, self.phase, None, self.confirm, self.export, controls.button("Close", self.close)
        )
        controls.fill(
            self, self.advice, controls.row(self.matches, self.view), self.hinted, buttons, margin=10
        )
        for box in self.order, self.phase:
            box.activated.connect(lambda: self._confirm() if self.growth else None)
        self.resize(900, 680)
        self._show_matches()

    @property
    def pairs(self) -> Array:
        """(pairs, 2): a marker of the open study, and its partner."""
        chosen = np.array([box.currentIndex() - 1 for box in self.partners])
        return np.c_[np.arange(len(chosen)), chosen][chosen >= 0]

    def done(self, result: int) -> None:
        for loader in self.findChildren(Loader):
            loader.close()
        super().done(result)

    def _add_row(self, name: str, partner: int | None) -> QComboBox:
        box = QComboBox()
        box.addItems(["no match", *self._other.recording.names])
        box.setCurrentIndex(0 if partner is None else partner + 1)
        box.activated.connect(lambda: self._correct(box))
        self.matches.setItemWidget(QTreeWidgetItem(self.matches, [name]), 1, box)
        return box

    def _correct(self, changed: QComboBox) -> None:
        for box in self.partners:  # No marker has two partners.
            if box is not changed and box.currentIndex() == changed.currentIndex():
                box.setCurrentIndex(0)
        self.advice.setText(CHECK)
        self._show_matches()

    def _show_matches(self) -> None:
        (own, other), pairs = self._shapes, self.pairs
        partners = np.full_like(own, np.nan)
        partners[pairs[:, 0]] = other[pairs[:, 1]]
        is_enough = np.isfinite(own + partners)[:, 0].sum() >= 3
        turn, shift = rigid_motion(partners, own, scaled=True) if is_enough else (np.eye(3), np.nan)
        moved, radius = partners @ turn + shift, float(np.nanstd(own, 0).max()) / 8
        for row, misfit in enumerate(np.linalg.norm(moved - own, axis=1)):
            if item := self.matches.topLevelItem(row):
                item.setText(2, formatting.number(misfit, 2))
        self.view.set_shapes(
            {
                "open study": Spheres(own, theme.colour(0), radius, self._own.recording.names, opacity=0.3),
                "other recording": Spheres(other @ turn + shift, theme.colour(1), 0.6 * radius),
                "matches": Lines(np.stack([own, moved, own * np.nan], 1).reshape(-1, 3), (235, 235, 235)),
            }
        )
        self.growth = None
        self.hinted.set_hint(CHECK)
        self.confirm.setEnabled(bool(is_enough))
        self.export.setEnabled(False)

    def _confirm(self) -> None:
        step, pairs = -1 if self.order.currentIndex() else 1, self.pairs
        before, after = [
            visit(side, list(Phase)[self.phase.currentIndex()]) for side in (self._own, self._other)
        ][::step]
        try:
            growth = self.growth = measure_growth(before, after, pairs[:, ::step])
        except InputError as error:
            self.advice.setText(str(error))
            return
        own, other = self._own.recording, self._other.recording
        named = {own.names[first]: other.names[second] for first, second in pairs}
        self._options.change(
            "Confirm matches", matches={**self._options.settings.matches, other.fingerprint: named}
        )
        self.regions.clear()
        self.regions.addTopLevelItems(map(QTreeWidgetItem, formatting.growth_rows(growth)))
        self.advice.setText(" ".join([formatting.growth_headline(growth), *growth.notes]))
        self.hinted.set_hint("")
        self.export.setEnabled(True)

    def _export(self) -> None:
        growth = self.growth
        if not (growth and (folder := choose_results_folder(self, "growth.csv"))):
            return
        shell = self._options.session.shell
        inputs = [*shell.study.protected_paths, Path(self._other.recording.source)]

        def work(_: Progress) -> str:
            from foveate.reports.deformation.export import export_growth

            try:
                export_growth(folder, growth, inputs)
            except InputError as error:  # The window's banner is behind this dialog.
                return str(error)
            return f"Wrote growth.csv, matches.csv and growth.pdf to {folder}"

        def tell(outcome: str) -> None:
            (shell.say if sip.isdeleted(self) else self.advice.setText)(outcome)

        shell.jobs.run("Exporting", work, tell, is_export=True)
