"""Opening and importing, as the workspace asks for them. The reading is done in jobs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from foveate.errors import InputError
from foveate.formats.cameras.read import read_cameras
from foveate.formats.points.deeplabcut import SeveralRecordings
from foveate.formats.video.open import VIDEO_ENDINGS
from foveate.gui import dialogs
from foveate.gui.markers.session import Session
from foveate.markers.camera import Camera
from foveate.markers.tracks import Tracks
from foveate.progress import Progress
from foveate.study.markers import detecting, importing, setup
from foveate.study.markers.doubts import doubts_of
from foveate.study.markers.part import MarkersPart
from foveate.study.markers.sorting import Files, sort_files
from foveate.study.study import Study

VIDEOS = f"Videos and calibrations (*{' *'.join(VIDEO_ENDINGS)} *.csv *.txt);;All files (*)"
POINTS = "Points (*.csv *.trc *.c3d);;All files (*)"
REVIEW, REFINE, TRUTH = "Review them", "Centre, then review", "Use as ROC truth"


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

        dialog = CalibrationDialog(self.shell, can_use=bool(self.session.part.videos))
        if dialog.exec() and self.session.part.videos:
            self._set_cameras(dialog.cameras, [], dialog.unit)
        dialog.deleteLater()

    def swap_cameras(self) -> None:
        part = self.session.part
        self.session.do(
            setup.set_cameras(part, part.cameras[::-1], part.unit, "Swap the calibration's cameras")
        )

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
            self._ask_purpose(files.points)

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

    def _ask_purpose(self, paths: list[Path]) -> None:
        question = f"What are the points in {paths[0].name} for?"
        detail = "Centring moves each point to the middle of the marker under it. Truth changes no track."
        if purpose := dialogs.ask(self.shell, question, REVIEW, REFINE, TRUTH, detail=detail):
            self._import_points(paths, purpose, self.session.part.videos[0].name)

    def _import_points(self, paths: list[Path], purpose: str, recording: str) -> None:
        session, part = self.session, self.session.part

        def work(progress: Progress) -> tuple[Tracks, list[Camera], str]:
            points = importing.read_any_points(paths, recording)
            looks = detecting.prepare_centring(part, progress.part(0, 0.1))
            tracks = importing.tracks_of_points(part, points, paths[0], looks)
            note = f"Imported {len(tracks.names)} markers in {len(points.positions)} of {part.frames} frames"
            if purpose == REFINE:
                note += f", and centred {importing.refine(part, tracks, looks, progress.part(0.1, 1))} points"
            tracks.doubts = doubts_of(tracks)
            return tracks, setup.resolved_cameras(part, tracks), note

        def done(result: tuple[Tracks, list[Camera], str]) -> None:
            tracks, cameras, note = result
            part.sources += paths
            is_truth = purpose == TRUTH
            session.do(
                importing.set_truth(part, tracks) if is_truth else importing.add_tracks(part, tracks, cameras)
            )
            self.shell.say(note + ", as the truth for the Threshold panel" * is_truth)

        def failed(error: Exception) -> None:
            if not isinstance(error, SeveralRecordings):
                self.shell.jobs.failed.emit(error)
            elif choice := dialogs.choose(
                self.shell, f"Which recording in {paths[0].name} is this?", error.choices
            ):
                self._import_points(paths, purpose, choice)

        self.shell.jobs.run("Importing", work, done, failed=failed)
