"""The Organs workspace: the views, with the panels docked round them."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from foveate.gui.organs import exports, opener
from foveate.gui.organs.actions import organ_actions
from foveate.gui.organs.bars.cine import CineBar
from foveate.gui.organs.bars.notices import Notices
from foveate.gui.organs.panels.attention import AttentionPanel
from foveate.gui.organs.panels.measures_panel import MeasuresPanel
from foveate.gui.organs.panels.organ_panel import OrganPanel
from foveate.gui.organs.panels.thresholds import Thresholds
from foveate.gui.organs.runner import Runner
from foveate.gui.organs.session import Session
from foveate.gui.organs.shaper import Shaper
from foveate.gui.organs.trainer import Trainer
from foveate.gui.organs.views.layout import Views
from foveate.gui.shell.actions import Action
from foveate.gui.shell.interface import Shell
from foveate.gui.shell.workspace import Claim, Workspace
from foveate.gui.widgets import controls, dialogs
from foveate.gui.widgets.hint import Hinted
from foveate.study.history import Edit

HINT = "Open a CT or MR scan, or drop one here.\n\nA folder may hold a DICOM series, or many scans."


class OrgansWorkspace(Workspace):
    gestures = (
        ("Click or drag", "Use the tool"),
        ("Double-click", "Choose the organ under the crosshair, or close a polygon"),
        ("Shift with a drawing tool", "Take away"),
        ("Drag in 3D with the scissors", "Cut from the chosen organ"),
        ("Wheel", "Change the slice"),
        ("Shift+drag with the crosshair", "Pan"),
        ("Drag the fovea's box, with Attention in view", "Segment again from there"),
        ("Click an organ in 3D", "Move the slices there"),
    )

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        session = self.session = Session(shell, self)
        self.views = Views(session)
        self.runner, self.shaper = Runner(session), Shaper(session)
        self.trainer = Trainer(session, self.views, self.runner, lambda: self.reveal("Training"))
        self.opener = opener.Opener(session, self.runner)
        self.model_label = controls.Line()
        self.report_button = controls.button(
            "Report…", self.report, "file-document-outline", "Save the measures and pictures as a PDF"
        )
        self.organs = OrganPanel(session, self.model_label, self.report_button)
        self.measures = MeasuresPanel(session)
        self.attention = AttentionPanel(session, self.views, self.runner.place_fovea)
        self.thresholds = Thresholds(session, self.opener.choose_references)
        self.notices = Notices(session, self.opener.import_organs, self.opener.import_references)
        self.cine = CineBar(session)
        self._centre = Hinted(
            controls.column(self.notices, self.views, self.cine, spacing=0),
            HINT,
            controls.button("Open a scan…", self.choose_files, "file-outline", primary=True),
            controls.button("Open a folder…", self.opener.choose_folder, "folder-open-outline"),
            controls.button(
                "Train from labelled folders…", self.trainer.train_from_folders, "school-outline"
            ),
        )
        self.setCentralWidget(self._centre)
        self.add_dock("Organs", self.organs, "left", size=300)
        self.add_dock("Measures", self.measures, size=330)
        for title, panel in (
            ("Attention", self.attention),
            ("Training", self.trainer.panel),
            ("Threshold", self.thresholds),
        ):
            self.add_dock(title, panel, behind="Measures")
        self.docks["Attention"].visibilityChanged.connect(self.attention.set_active)
        self.docks["Threshold"].visibilityChanged.connect(self.thresholds.set_active)
        self.runner.teaching_wanted.connect(self.organs.add)
        self.runner.model_changed.connect(self._show_model)
        shell.jobs.changed.connect(self._show_model)
        self._show_model()
        session.changed.connect(lambda: self.report_button.setEnabled(bool(session.organs)))

    @classmethod
    def claim(cls, paths: Sequence[Path]) -> Claim:
        return opener.claim(paths)

    def open_files(self, paths: Sequence[Path]) -> None:
        self.opener.open_files(paths)

    def choose_files(self) -> None:
        if paths := dialogs.open_files(
            self, "Open a scan, or any file of a DICOM series", opener.SCAN_FILTER
        ):
            self.shell.complain("")
            self.open_files(paths)

    def run_job(self) -> None:
        self.runner.segment()

    def teach(self) -> None:
        """With nothing to learn from yet, it leads the user to the first step."""
        if self.trainer.can_teach:
            self.trainer.teach()
            return
        entry = self.session.selected
        if (entry and not entry.state) or self.organs.add():
            self.shell.say(
                "There is nothing to train on yet. Outline the organ once in each view, and press Complete."
            )

    def report(self) -> None:
        exports.report(self.session)

    def declare_actions(self) -> list[Action]:
        return [*organ_actions(self), *self.cine.declare_actions()]

    def show_study(self) -> None:
        self._centre.set_hint("" if self.shell.study.organs else HINT)
        self.session.open(self.shell.study.organs)

    def show_edit(self, edit: Edit) -> None:
        self.session.follow_edit()

    def _show_model(self) -> None:
        model = self.runner.model
        name = f"Your model: {', '.join(model.names)}" if model else "The shipped model"
        self.model_label.setText("A new model is learning" if self.session.is_training else name)
        self.model_label.setToolTip(
            "What Segment uses. The Organs menu changes it, and says what it has learnt."
        )
