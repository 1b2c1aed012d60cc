"""Opening, importing and exporting, as the workspace asks for them. The reading is done in jobs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from foveate.errors import InputError
from foveate.formats.cameras.read import read_cameras
from foveate.formats.points.export import PointFormat
from foveate.formats.video.open import VIDEO_ENDINGS
from foveate.gui import dialogs
from foveate.gui.markers.movie import movie_frames
from foveate.gui.markers.session import Session
from foveate.gui.markers.view import MarkerView
from foveate.markers.camera import Camera
from foveate.markers.tracks import Tracks
from foveate.progress import Progress
from foveate.study.markers import importing, setup
from foveate.study.markers.blocks import copy_of
from foveate.study.markers.part import MarkersPart
from foveate.study.markers.sorting import Files, sort_files
from foveate.study.study import Study

VIDEOS = f"Videos and calibrations (*{' *'.join(VIDEO_ENDINGS)} *.csv *.txt);;All files (*)"
POINTS = "Points (*.csv *.trc *.c3d);;All files (*)"
REVIEW, REFINE, TRUTH = "Review them", "Centre, then review", "Use as ROC truth"
MOVIE_RATE = 30


class FileTasks:
    def __init__(self, session: Session) -> None:
        self.session, self.shell = session, session.shell

    def choose_videos(self) -> None:
        if paths := dialogs.open_files(
            self.shell, "Open both cameras' videos, and their calibration", VIDEOS
        ):
            self.open(sorted(paths))

    def choose_calibration(self) -> None:
        filters = "MayaCam, DLT and lookup tables (*.txt *.csv);;All files (*)"
        if paths := dialogs.open_files(self.shell, "Open both cameras' calibration", filters):
            self._open_sorted(Files(calibration=sorted(paths)))

    def choose_points(self) -> None:
        if paths := dialogs.open_files(self.shell, "Import points: one file, or one for each camera", POINTS):
            self._open_sorted(Files(points=sorted(paths)))

    def open(self, paths: Sequence[Path]) -> None:
        self.shell.jobs.run("Opening", lambda _: sort_files(paths), self._open_sorted)

    def calibrate(self) -> None:
        from foveate.gui.calibration.dialog import CalibrationDialog

        dialog = CalibrationDialog(self.shell)
        if dialog.exec() and self.session.part.videos:
            self._set_cameras(dialog.cameras, [], dialog.unit)
        dialog.deleteLater()

    def swap_cameras(self) -> None:
        part = self.session.part
        self.session.do(
            setup.set_cameras(part, part.cameras[::-1], part.unit, "Swap the calibration's cameras")
        )

    def export_points(self, kind: PointFormat, name: str) -> None:
        part = self.session.part
        offered, filters = f"{self.shell.study.name}_{name}{kind.ending}", f"{kind.title} (*{kind.ending})"
        if path := dialogs.save_file(self.shell, f"Export {kind.title}", offered, filters):
            arguments = path, copy_of(part.tracks), part.rate, part.unit, self.inputs
            self.shell.jobs.run("Exporting", lambda _: kind.export(*arguments), self.report_written)

    def export_results(self) -> None:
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

    def export_movie(self, views: Sequence[MarkerView]) -> None:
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

    def _open_sorted(self, files: Files) -> None:
        """Videos first, then the calibration, the detector and the points, each once the last is in."""
        part, run = self.session.part, self.shell.jobs.run
        self.shell.complain("")
        if files.videos:
            self._open_videos(files)
        elif files.points and not (part.videos or files.calibration):
            read = partial(importing.read_any_points, files.points)
            run(
                "Opening",
                lambda _: importing.part_of_points(read(), files.points[0]),
                partial(self._start, Files(), files.points),
            )
        elif not part.videos and (others := files.calibration + files.detectors):
            raise InputError(f"{others[0]}: open the videos first, or together with it")
        elif files.calibration:

            def go_on(cameras: list[Camera]) -> None:
                self._set_cameras(cameras, files.calibration)
                self._open_sorted(replace(files, calibration=[]))

            run("Opening the calibration", lambda _: read_cameras(files.calibration), go_on)
        elif files.detectors:
            self.session.detector_chosen.emit(files.detectors[0])
            self._open_sorted(replace(files, detectors=[]))
        elif files.points:
            self._import_points(files.points)

    def _open_videos(self, files: Files) -> None:
        part, paths = self.session.part, files.videos
        if len(paths) > 2:
            raise InputError(
                f"{paths[2]}: a recording has two videos; for numbered images, open each camera's folder"
            )
        if len(paths) == len(part.references) == 1 and paths[0].resolve() != part.references[0].path:
            second, alone = "Use it as camera 2", "Open it alone"
            if not (
                answer := dialogs.ask(
                    self.shell, f"Is {paths[0].name} this recording's second camera?", second, alone
                )
            ):
                return
            paths = [part.references[0].path, *paths] if answer == second else paths
        opening = partial(MarkersPart.open, paths, ())
        self.shell.jobs.run(
            "Opening the videos", opening, partial(self._start, replace(files, videos=[]), [])
        )

    def _start(self, rest: Files, sources: list[Path], part: MarkersPart) -> None:
        part.sources += sources
        if self.shell.start_study(Study(markers=part)):
            self._open_sorted(rest)
            self.shell.complain("\n".join(part.video_notes))

    def _set_cameras(self, cameras: list[Camera], paths: Sequence[Path], unit: str = "") -> None:
        part = self.session.part
        if len(cameras) != 2:
            held = f"{paths[0]}: holds" if paths else "The calibration has"
            raise InputError(
                f"{held} {len(cameras)} camera(s), and tracking needs two; choose both cameras' files together"
            )
        part.sources += paths
        self.session.do(setup.set_cameras(part, cameras, unit))

    def _import_points(self, paths: list[Path]) -> None:
        session, part = self.session, self.session.part
        detail = "Centring moves each point to the middle of the marker under it. Truth changes no track."
        purpose = dialogs.ask(
            self.shell, f"What are the points in {paths[0].name} for?", REVIEW, REFINE, TRUTH, detail=detail
        )

        def work(progress: Progress) -> tuple[Tracks, list[Camera], str]:
            points = importing.read_any_points(paths)
            looks = setup.prepare_centring(part)
            tracks = importing.tracks_of_points(part, points, paths[0], looks)
            cameras = setup.resolved_cameras(part, tracks)
            note = f"Imported {len(tracks.names)} markers in {len(points.positions)} of {part.frames} frames"
            if purpose == REFINE and looks:
                note += f", and centred {importing.refine(part, tracks, looks, progress)} points"
            return tracks, cameras, note

        def done(result: tuple[Tracks, list[Camera], str]) -> None:
            tracks, cameras, note = result
            part.sources += paths
            session.do(
                importing.set_truth(part, tracks)
                if purpose == TRUTH
                else importing.add_tracks(part, tracks, cameras)
            )
            self.shell.say(note)

        if purpose:
            self.shell.jobs.run("Importing", work, done)
