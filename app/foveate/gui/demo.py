"""The demos: they press the workspaces' own buttons, one job after another."""

from __future__ import annotations

import time
from collections.abc import Generator, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PyQt6.QtCore import QObject, QTimer, pyqtSignal

from foveate.gui import settings
from foveate.gui.shell.pages import PagedShell
from foveate.progress import Progress
from foveate.study.study import Study

if TYPE_CHECKING:
    from foveate.organs.image.mask import Case

JOBS = "bones", "markers", "organs"
PLAYING_SECONDS = 4  # of each result, before the next job takes its place


class Demo(QObject):
    """`verdicts` gets a sentence for each job that ended. If it `plays`, the tracked heart beats."""

    ended = pyqtSignal()

    def __init__(
        self,
        window: PagedShell,
        jobs: Sequence[str] = JOBS,
        folder: Path | None = None,
        seed: int = 0,
        plays: bool = True,
    ) -> None:
        super().__init__(window)
        self.verdicts: list[str] = []
        self._window, self._jobs, self._seed = window, jobs, seed
        self._folder = folder or settings.home() / "demo" / str(seed)
        self._heads: dict[str, list[Case]] = {}
        self._plays = plays
        self._steps = self._script()
        self._timer = QTimer(self)
        self._timer.setInterval(50)
        self._timer.timeout.connect(self._advance)

    def start(self) -> None:
        self._window.complain("")
        self._advance()

    def _advance(self) -> None:
        """Each step of the script starts when the window's jobs have ended."""
        if self._window.jobs.busy and self._timer.isActive():
            return
        self._timer.stop()  # A step may wait in a dialog, and must not be entered again meanwhile.
        has_more = False
        try:
            has_more = next(self._steps, False)
        finally:
            if has_more:
                self._timer.start()
            else:
                self.ended.emit()
                self.deleteLater()

    def _script(self) -> Iterator[bool]:
        if "bones" in self._jobs and not ((yield from self._knee()) and len(self._jobs) > 1):
            return
        window, made = self._window, list[Study]()
        window.jobs.run("Simulating", self._simulate, made.append)
        yield True
        if not (made and window.start_study(study := made[0])):
            return
        from foveate.study import demo

        if study.markers:
            window.show_page("markers")
            markers: Any = window.current
            markers.reveal("Timeline")
            markers.run_job()
            yield True
            if window.study is not study or not study.markers.tracks.names:
                return
            self.verdicts.append(demo.judge_heart(study.markers, self._seed))
            if self._plays:
                window.say(self.verdicts[-1])
                markers.player.play_or_stop()
        if study.organs:
            yield from self._pause(PLAYING_SECONDS * (study.markers is not None))
            if window.study is not study:
                return
            window.show_page("organs")
            organs: Any = window.current
            organs.trainer.train_on(self._heads, demo.training_settings(self._seed))
            yield True
            if window.study is not study or not study.organs.organs:
                return
            window.do(demo.outline_unknown_organ(study.organs))
            organs.session.select(study.organs.organs[-1], go=True)
            window.say("The model does not know this organ. It is outlined once in each view…")
            yield from self._pause(PLAYING_SECONDS)
            if window.study is not study or not study.organs.organs:
                return
            organs.session.select(study.organs.organs[-1])
            organs.shaper.complete()
            yield True
            self.verdicts.append(demo.judge_head(study.organs))
        study.history.mark_saved(study.history.to_undo)  # A demo is made again at will: closing need not ask.
        window.refresh_actions()
        window.say(self.verdicts[-1], stays=True)

    def _knee(self) -> Generator[bool, None, bool]:
        """In a study of its own, which holds one pair of videos. Returns whether that is still open."""
        from foveate.study import demo

        window, study = self._window, Study()
        make = partial(demo.knee_part, self._folder, self._seed)
        window.jobs.run("Simulating", make, partial(setattr, study, "markers"))
        yield True
        if not (study.markers and window.start_study(study)):
            return False
        markers: Any = window.workspace("markers")
        markers.run_job()
        yield True
        if window.study is not study or not study.markers.tracks.names:
            return False
        markers.bones.pick(study.markers.skeleton.joints[0])
        markers.reveal("Bones")
        markers.fit_views()
        self.verdicts.append(demo.judge_knee(study.markers, self._seed))
        study.history.mark_saved(study.history.to_undo)
        window.say(self.verdicts[-1], stays=True)
        if self._plays:
            markers.player.play_or_stop()
        yield from self._pause(PLAYING_SECONDS * (len(self._jobs) > 1))
        return window.study is study

    def _pause(self, seconds: float) -> Iterator[bool]:
        end = time.monotonic() + seconds * self._plays
        while time.monotonic() < end:
            yield True

    def _simulate(self, progress: Progress) -> Study:
        from foveate.study import demo

        study, share = Study(), 0.5 if {"markers", "organs"} <= set(self._jobs) else 1
        if "markers" in self._jobs:
            study.markers = demo.heart_part(self._folder, self._seed, progress.part(0, share))
        if "organs" in self._jobs:
            self._heads = demo.training_heads(self._seed, progress.part(1 - share, 1))
            study.organs = demo.head_part(self._folder, self._seed)
        return study
