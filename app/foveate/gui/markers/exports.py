"""Exporting tracks, detections and movies. Each is written in a job, from a copy, while the user goes on."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

from foveate.formats.points.export import PointFormat
from foveate.gui.bones.drawing import outline_painting
from foveate.gui.bones.state import BoneState
from foveate.gui.markers.session import Session
from foveate.gui.markers.views.movie import movie_frames
from foveate.gui.markers.views.view import MarkerView
from foveate.gui.widgets import dialogs
from foveate.progress import Progress
from foveate.study.history import Assign
from foveate.study.markers import detecting

MOVIE_RATE = 30


class Exports:
    def __init__(self, session: Session) -> None:
        self.session, self.shell = session, session.shell

    def points(self, kind: PointFormat, key: str) -> None:
        if kind.ending != ".csv" and not self._has_unit_and_rate(kind):
            return
        path = self._ask_path(kind.title, f"{key}{kind.ending}", f"{kind.title} (*{kind.ending})")
        if not path:
            return
        files = [path.with_stem(f"{path.stem}_cam{number}") for number in (1, 2) if key == "deeplabcut"]
        if self._may_replace(files):
            part = self.session.snapshot()
            self._write(
                files or [path],
                lambda inputs, _: kind.export(path, part.tracks, part.rate, part.unit, inputs),
            )

    def results(self) -> None:
        from foveate.study.tracking_run import RESULTS, write_results

        folder = dialogs.open_folder(self.shell, "Choose a folder for the 2D points, 3D points and statuses")
        if folder and self._may_replace(folder / name for name in RESULTS):
            part = self.session.snapshot()
            self._write([folder], lambda inputs, _: write_results(folder, part, inputs))

    def detections(self) -> None:
        choices = {
            f"Camera {view + 1}{', with the candidates below the threshold' * keeps_all}": (view, keeps_all)
            for keeps_all in (False, True)
            for view in range(len(self.session.part.videos))
        }
        if choice := dialogs.choose(self.shell, "Which detections?", list(choices)):
            view, keeps_all = choices[choice]
            if path := self._ask_path("detections", f"detections{view + 1}.csv", "CSV (*.csv)"):
                self._write(
                    [path], partial(detecting.export_detections, path, self.session.part, view, keeps_all)
                )

    def movie(self, views: Sequence[MarkerView], bones: BoneState) -> None:
        from foveate.formats.video.write import write_movie

        if path := self._ask_path("a movie", "tracks.mp4", "MP4 (*.mp4);;AVI (*.avi)"):
            frames = movie_frames(
                self.session, views[: len(self.session.part.videos)], outline_painting(bones)
            )
            self._write(
                [path], lambda inputs, progress: write_movie(path, frames(progress), MOVIE_RATE, inputs)
            )

    def _has_unit_and_rate(self, kind: PointFormat) -> bool:
        """TRC and C3D files state both, and neither is ever guessed."""
        part, question = self.session.part, f"{kind.title} files state the unit. What is the calibration's?"
        if not part.rate:
            self.shell.complain(f"{kind.title} files state the frame rate: set it in the Tracking tab first.")
        elif not part.unit and (unit := dialogs.choose(self.shell, question, ["mm", "cm", "m"])):
            self.session.do(Assign("Set unit", part, unit=unit))
        return bool(part.rate and part.unit)

    def _ask_path(self, what: str, name: str, filters: str) -> Path | None:
        return dialogs.save_file(self.shell, f"Export {what}", f"{self.shell.study.name}_{name}", filters)

    def _may_replace(self, paths: Iterable[Path]) -> bool:
        """For files whose names the user did not type, and so was not warned of."""
        there = ", ".join(path.name for path in paths if path.exists())
        return not there or bool(dialogs.ask(self.shell, f"That folder already holds {there}.", "Replace"))

    def _write(self, paths: Sequence[Path], write: Callable[[list[Path], Progress], object]) -> None:
        """`write` gets the files that it may not replace."""
        inputs, told = self.shell.study.protected_paths, f"Wrote {' and '.join(map(str, paths))}"
        self.shell.jobs.run(
            "Exporting", partial(write, inputs), lambda _: self.shell.say(told), is_export=True
        )
