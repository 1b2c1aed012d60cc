"""One camera in the calibration dialog: its pictures, its picks and its result."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np
from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtWidgets import QComboBox, QWidget

from foveate.formats.video.open import VIDEO_ENDINGS
from foveate.gui import theme
from foveate.gui.calibration.view import BeadView
from foveate.gui.jobs import Job, Jobs
from foveate.gui.widgets import controls, dialogs
from foveate.markers.calibration.calibrate import Ambiguous, Calibration, State
from foveate.markers.calibration.target import Target
from foveate.progress import Progress
from foveate.study.calibration_run import Shot

Result = TypeVar("Result")
PICTURES = f"Pictures (*{' *'.join(VIDEO_ENDINGS)});;All files (*)"
PICKS = 4


class CameraPane(QWidget):
    """It calibrates by itself whenever it has a picture and an object, and either changes."""

    changed = pyqtSignal()

    def __init__(self, number: int, jobs: Jobs) -> None:
        super().__init__()
        self.title, self._jobs = f"Camera {number}", jobs
        self.shot: Shot | None = None
        self.target: Target | None = None
        self.result: Calibration | None = None
        self.is_mirrored = self.is_picking = False
        self._job: Job | None = None
        self._is_opening = False
        self.view = BeadView(self.title)
        self.view.picked.connect(self._pick)
        self.status = controls.label("Open this camera's picture of the calibration object.", wrap=True)
        self.status.setMinimumHeight(3 * self.fontMetrics().height())
        self.status.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.picture_button = controls.button("Picture…", self.choose_picture, "cube-outline")
        self.grid_button = controls.button(
            "Grid…", self.choose_grid, "dots-hexagon", "This camera's picture of the perforated sheet"
        )
        self.pick_button = controls.button(
            "Pick four",
            self.start_picking,
            "cursor-default-click",
            "Click four beads, or start clicking anew",
        )
        self.bead = QComboBox()
        self.bead.setAccessibleName("The bead to click next")
        self.bead.currentIndexChanged.connect(self._refresh)
        self.bead.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        buttons = controls.row(self.picture_button, self.grid_button, self.pick_button, self.bead, None)
        controls.fill(self, buttons, self.view, self.status)
        self.layout().setStretchFactor(self.view, 1)  # type: ignore[union-attr]
        self._refresh()

    def choose_picture(self) -> None:
        if path := dialogs.open_file(self, f"{self.title}: the picture of the calibration object", PICTURES):
            self.open_picture(path)

    def choose_grid(self) -> None:
        shot = self.shot
        if shot and (path := dialogs.open_file(self, f"{self.title}: the picture of the grid", PICTURES)):
            self._run("Undistorting", lambda progress: shot.with_grid(path, progress), self._take, opens=True)

    def open_picture(self, path: Path) -> None:
        before = self.shot

        def work(progress: Progress) -> Shot:
            shot = Shot.open(path)
            if before and before.picture.shape == shot.picture.shape:  # The grid belongs to the camera.
                return replace(shot, grid=before.grid, grid_path=before.grid_path)
            return shot

        self._run("Opening", work, self._take, opens=True)

    def set_target(self, target: Target | None, is_mirrored: bool) -> None:
        if target is not None and target is not self.target:
            self.shot = self.shot and replace(self.shot, picks={})
            self.target = target
            self.bead.clear()
            for bead in dict.fromkeys([*target.references, *range(len(target.beads))]):
                self.bead.addItem(f"Bead {target.label(bead)}", bead)
        self.is_mirrored = is_mirrored
        if not self._is_opening:
            self._calibrate()

    def start_picking(self, reason: str = "") -> None:
        if self.shot and self.target:
            self._cancel()
            self.shot, self.result, self.is_picking = replace(self.shot, picks={}), None, True
            self.bead.setCurrentIndex(0)
            self._say(
                f"{reason} Click four beads that are not in one plane; the list names the next.".strip()
            )

    def _pick(self, x: float, y: float) -> None:
        assert self.shot
        self.shot = replace(self.shot, picks={**self.shot.picks, self.bead.currentData(): np.array([x, y])})
        self.bead.setCurrentIndex((self.bead.currentIndex() + 1) % self.bead.count())
        if len(self.shot.picks) == PICKS:
            self._calibrate()
        self._refresh()

    def _take(self, shot: Shot) -> None:
        if self.shot is None or shot.picture is not self.shot.picture:
            self.view.canvas.set_levels(None)
            self.view.canvas.set_image(shot.picture)
        self.shot = shot
        self.view.title.setText(f"{self.title}: {shot.path.name}")
        self._calibrate()

    def _calibrate(self) -> None:
        self.result, self.is_picking = None, False
        if self.shot and len(self.shot.picks) < PICKS:
            self.shot = replace(self.shot, picks={})
        shot, target, is_mirrored = self.shot, self.target, self.is_mirrored
        if shot and target:
            self._say("Calibrating…")
            self._run(
                "Calibrating", lambda progress: shot.calibrate(target, is_mirrored, progress), self._show
            )
        elif shot:
            self._say("Now open the calibration object's framespec.")

    def _show(self, result: Calibration) -> None:
        assert self.shot
        self.result = result
        if grid := self.shot.grid:
            distortion = f"Undistorted by {len(grid.holes)} holes, to {grid.rms_px:.2f} px RMS."
        elif result.camera.distortion:
            distortion = "Distortion was estimated from the beads; a grid also covers the picture's rim."
        else:
            distortion = "The beads show no distortion."
        self._say(f"{result.summary()}.\n{distortion}", is_warning=bool(result.beads(State.OUTLIER)))

    def _fail(self, error: Exception) -> None:
        if isinstance(error, Ambiguous) and self.shot:
            cause = str(error).removeprefix(f"{self.shot.path}: ").partition(";")[0]
            self.start_picking(f"{cause.capitalize()}.")
        else:
            self._say(str(error), is_warning=True)

    def _run(
        self,
        title: str,
        work: Callable[[Progress], Result],
        done: Callable[[Result], None],
        opens: bool = False,
    ) -> None:
        self._cancel()
        self._is_opening = opens
        self._job = self._jobs.run(title, work, done, failed=self._fail, ended=self._ended)
        self._refresh()

    def _ended(self) -> None:
        self._is_opening = False
        if self._job and self._job.progress.cancel.is_set():
            self._say("Cancelled." if self.result is None else self.status.text())
        self._job = None

    def _cancel(self) -> None:
        job, self._job = self._job, None
        if job:
            self._jobs.cancel(job)

    def _say(self, text: str, is_warning: bool = False) -> None:
        self.status.setText(text)
        self.status.setStyleSheet(f"color: {theme.WARNING if is_warning else theme.TEXT}")
        self._refresh()

    def _refresh(self) -> None:
        self.grid_button.setEnabled(self.shot is not None)
        self.pick_button.setEnabled(self.shot is not None and self.target is not None)
        self.bead.setVisible(self.is_picking)
        self.view.set_picking(self.is_picking)
        self.view.set_caption(
            "top left", f"Click {self.bead.currentText().lower()}" if self.is_picking else ""
        )
        self.view.show_state(self.target, self.result, self.shot.picks if self.shot else {})
        self.changed.emit()
