"""Exporting tracks and movies. Each is written in a job, from a copy, while the user goes on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from foveate.formats.points.export import PointFormat
from foveate.gui import dialogs
from foveate.gui.markers.movie import movie_frames
from foveate.gui.markers.session import Session
from foveate.gui.markers.view import MarkerView
from foveate.study.markers.blocks import copy_of

MOVIE_RATE = 30


class Exports:
    def __init__(self, session: Session) -> None:
        self.session, self.shell = session, session.shell

    def points(self, kind: PointFormat, name: str) -> None:
        part = self.session.part
        offered, filters = f"{self.shell.study.name}_{name}{kind.ending}", f"{kind.title} (*{kind.ending})"
        if path := dialogs.save_file(self.shell, f"Export {kind.title}", offered, filters):
            arguments = path, copy_of(part.tracks), part.rate, part.unit, self.inputs
            self.shell.jobs.run("Exporting", lambda _: kind.export(*arguments), self.report_written)

    def results(self) -> None:
        from foveate.study.tracking_run import write_results

        if folder := dialogs.open_folder(
            self.shell, "Choose a folder for the 2D and 3D points and the statuses"
        ):
            part = replace(self.session.part, tracks=copy_of(self.session.tracks))
            if (folder / "points3d.csv").exists() and not dialogs.ask(
                self.shell, f"{folder} already holds results.", "Replace them"
            ):
                return
            inputs = self.inputs
            self.shell.jobs.run(
                "Exporting",
                lambda _: write_results(folder, part, inputs),
                lambda _: self.report_written([folder]),
            )

    def movie(self, views: Sequence[MarkerView]) -> None:
        from foveate.formats.video.write import write_movie

        name = f"{self.shell.study.name}_tracks.mp4"
        if path := dialogs.save_file(self.shell, "Export a movie", name, "MP4 (*.mp4);;AVI (*.avi)"):
            frames, inputs = movie_frames(self.session, views[: len(self.session.part.videos)]), self.inputs
            self.shell.jobs.run(
                "Writing the movie",
                lambda progress: write_movie(path, frames(progress), MOVIE_RATE, inputs),
                lambda _: self.report_written([path]),
            )

    @property
    def inputs(self) -> list[Path]:
        """What no export may overwrite."""
        study = self.shell.study
        return [*study.input_paths, *self.session.part.sources, *filter(None, [study.path])]

    def report_written(self, paths: Sequence[Path]) -> None:
        self.shell.say(f"Wrote {' and '.join(map(str, paths))}")
