"""The Markers workspace: puts the views and panels together."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

from PyQt6.QtCore import Qt, QTimer
from PyQt6.QtWidgets import QSplitter, QWidget

from foveate.formats.video.open import VIDEO_ENDINGS
from foveate.gui.bones import actions as bone_actions
from foveate.gui.bones.drawing import show_in_views
from foveate.gui.bones.state import BoneState
from foveate.gui.loader import Loader
from foveate.gui.markers.actions import GESTURES, LIST_BUTTONS, declare_actions
from foveate.gui.markers.corrections import Corrections
from foveate.gui.markers.files import FileTasks
from foveate.gui.markers.panels.marker_list import MarkerList
from foveate.gui.markers.panels.rejected import RejectedTracks
from foveate.gui.markers.panels.settings_panel import SettingsPanel
from foveate.gui.markers.panels.training import DetectorTraining
from foveate.gui.markers.running import Runs
from foveate.gui.markers.session import Session
from foveate.gui.markers.timeline.panel import Timeline, Transport
from foveate.gui.markers.timeline.strip import FrameAxis
from foveate.gui.markers.views.player import Picture, Player
from foveate.gui.markers.views.scene import MarkerScene
from foveate.gui.markers.views.tools import RegionTool
from foveate.gui.markers.views.view import MarkerView
from foveate.gui.shell.actions import Action
from foveate.gui.shell.interface import Shell
from foveate.gui.shell.workspace import Claim, Workspace
from foveate.gui.widgets import controls
from foveate.gui.widgets.hint import Hinted
from foveate.study.history import Edit
from foveate.study.markers.sorting import OWN_ENDINGS, videos_in


class MarkersWorkspace(Workspace):
    gestures = GESTURES

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        session = self.session = Session(shell, self)
        self.player, self.axis = Player(session), FrameAxis(session)
        self.corrections, self.files = Corrections(session), FileTasks(session)
        self.views = [MarkerView(session, view) for view in range(2)]
        self.training = DetectorTraining(session, self.views)
        self.runs = Runs(session, self.training)
        self.rejected = RejectedTracks(session, self.views)
        self._region_tools = [RegionTool(view) for view in self.views]
        self.transport, self.timeline = Transport(self.player, self.corrections), Timeline(self.axis)
        self.scene = MarkerScene(session)
        self.bones, self.bones_panel = BoneState(session), Deferred(self, self._bones_panel)
        show_in_views(self.bones, self.views, self.scene)
        of_bones = bone_actions.declare_actions(self.bones, lambda: self.reveal("Bones"))
        self._actions = {action.title: action for action in [*declare_actions(self), *of_bones]}
        buttons = [(short, self._actions[title]) for short, title in LIST_BUTTONS.items()]
        self.markers = MarkerList(
            session, buttons, [self._actions["Open calibration…"], self._actions["Calibrate…"]]
        )
        self.settings = SettingsPanel(session, self._actions)
        self.threshold, self.deformation = (
            Deferred(self, self._threshold_panel),
            Deferred(self, self._deformation_panel),
        )
        self._closer = Loader(self)
        self._lay_out()
        self._show_hints()
        self.docks["Training"].visibilityChanged.connect(self.training.set_shown)
        for view in self.views:
            view.canvas.hovered.connect(lambda _: self.runs.prepare_snapping())
        self.player.delivered.connect(self._show_pictures)
        session.opened.connect(self.use_point_tools)
        session.opened.connect(self._show_hints)
        session.selection_changed.connect(shell.refresh_actions)

    @classmethod
    def claim(cls, paths: Sequence[Path]) -> Claim:
        if any(videos_in(path) if path.is_dir() else path.suffix.lower() in OWN_ENDINGS for path in paths):
            return Claim.YES
        may_be_videos = all(path.is_dir() or path.suffix.lower() in VIDEO_ENDINGS for path in paths)
        return Claim.MAYBE if may_be_videos and len(paths) <= 2 else Claim.NO

    def open_files(self, paths: Sequence[Path]) -> None:
        self.files.open(paths)

    def choose_files(self) -> None:
        self.files.choose_videos()

    def run_job(self) -> None:
        if self.session.part.cameras:
            self.runs.track()
        else:
            self.reveal("Tracking")
            self.shell.complain(
                "Tracking needs the cameras' calibration: open it, or make it, in the Tracking panel."
            )

    def declare_actions(self) -> list[Action]:
        return list(self._actions.values())

    def show_study(self) -> None:
        before = self.session.part
        self.session.follow(None)
        if before is not self.session.part:  # Closing waits for any read under way.
            self.shell.say("")
            self._closer.request(before.close, lambda _: None)

    def show_edit(self, edit: Edit) -> None:
        had_tracks = self.session.status.size > 0
        self.session.follow(edit)
        if not had_tracks:
            self._look_closer()

    def restore_layout(self) -> None:
        if self._default_layout.isEmpty():
            self.resizeDocks([self.docks["Markers"], self.docks["3D"]], [3200, 2000], Qt.Orientation.Vertical)
        super().restore_layout()

    def shut_down(self) -> None:
        self.player.stop()
        self.session.part.close()

    def hideEvent(self, event: object) -> None:
        self.player.stop()

    def use_region_tools(self) -> None:
        for view, tool in zip(self.views, self._region_tools, strict=True):
            view.canvas.tool = tool
        self.shell.say("Drag a box round the markers in each view. Esc ends it.")

    def use_point_tools(self) -> None:
        for view in self.views:
            view.canvas.tool = view.point_tool

    def escape(self) -> None:
        """Drops one thing at a time: the drag or the region tool, the picked frames, the selection."""
        session = self.session
        if session.drag or any(view.canvas.tool is not view.point_tool for view in self.views):
            for view in self.views:
                view.point_tool.let_go()
            self.use_point_tools()
        elif session.span:
            session.set_span(None)
        else:
            session.select([])

    def fit_views(self) -> None:
        for view in self.views:
            view.canvas.fit()

    def zoom_to_markers(self) -> None:
        """To the selected ones in this frame, or else to the whole motion of all."""
        session = self.session
        here, throughout = (
            slice(session.frame, session.frame + 1),
            slice(0, None, session.part.frames // 200 + 1),
        )
        for view in self.views:
            view.zoom_to(session.selected or session.visible, here if session.selected else throughout)

    def _lay_out(self) -> None:
        def open_button(title: str) -> QWidget:
            return controls.button(title, self.choose_files, "folder-open-outline", primary=True)

        self._first, self._second = (
            Hinted(self.views[0], ""),
            Hinted(self.views[1], "", open_button("Open it…")),
        )
        pair = QSplitter()
        pair.addWidget(self._first)
        pair.addWidget(self._second)
        pair.setSizes([1000, 1000])
        shown = controls.column(pair, self.transport, spacing=0)
        pair.setSizePolicy(self.views[0].canvas.sizePolicy())
        self._centre = Hinted(shown, "", open_button("Open videos…"))
        self.setCentralWidget(self._centre)
        self.add_dock("Markers", self.markers, size=330, scroll=False)
        self.add_dock("Tracking", self.settings, behind="Markers")
        self.add_dock("Training", self.training, behind="Markers")
        self.add_dock("Threshold", self.threshold, behind="Markers", scroll=False)
        self.add_dock("3D", self.scene, scroll=False)
        self.add_dock("Timeline", self.timeline, "bottom", size=265, scroll=False)
        self.add_dock("Deformation", self.deformation, "bottom", behind="Timeline", scroll=False)
        self.add_dock("Bones", self.bones_panel, "bottom", behind="Timeline", scroll=False)

    def _show_hints(self) -> None:
        part = self.session.part
        self._centre.set_hint(
            "" if part.frames else "Open two cameras' videos with their calibration, or drop them here."
        )
        no_videos = "The videos are missing." if part.references else "These are 3D points, with no videos."
        self._first.set_hint("" if part.videos else no_videos)
        self._second.set_hint("" if len(part.videos) == 2 else "Tracking needs the second camera's video.")
        self._second.setVisible(bool(part.videos))

    def _threshold_panel(self) -> QWidget:
        from foveate.gui.markers.panels.threshold import DetectorThreshold

        panel = DetectorThreshold(self.views, self.training)
        self.docks["Threshold"].visibilityChanged.connect(panel.set_shown)
        panel.set_shown(True)
        return panel

    def _deformation_panel(self) -> QWidget:
        from foveate.gui.deformation.panel import DeformationPanel

        return DeformationPanel(self.session, self.scene)

    def _bones_panel(self) -> QWidget:
        from foveate.gui.bones.panel import BonesPanel

        return BonesPanel(self.bones, self._actions)

    def _show_pictures(self, pictures: list[Picture]) -> None:
        is_first = self.views[0].canvas.pixels is None
        for view, picture in zip(self.views, pictures, strict=True):
            view.show_picture(picture)
        if is_first:
            self._look_closer()

    def _look_closer(self) -> None:
        """In the whole picture markers are specks, so the first tracks are zoomed to."""
        if len(self.session.visible) > 1 and all(view.canvas.zoom == 1 for view in self.views):
            self.zoom_to_markers()


class Deferred(QWidget):
    """A panel that is made when it is first seen, since its plots take long to load."""

    def __init__(self, workspace: Workspace, make: Callable[[], QWidget]) -> None:
        super().__init__()
        self._workspace, self._make = workspace, make
        self._panel: QWidget | None = None

    @property
    def panel(self) -> QWidget:
        if self._panel is None:
            self._panel = self._make()
            controls.fill(self, self._panel)
            self._workspace.guard_fields()
        return self._panel

    def paintEvent(self, event: object) -> None:
        if self._panel is None:  # A dock behind a tab is shown, but never painted.
            QTimer.singleShot(0, lambda: self.panel)
