"""Opening and importing, as the workspace asks for them. The reading is done in jobs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from foveate.errors import InputError
from foveate.formats.cameras.read import in_camera_order, read_cameras
from foveate.formats.points.deeplabcut import SeveralRecordings
from foveate.formats.video.open import VIDEO_ENDINGS
from foveate.gui.bones.trials import offer_animal
from foveate.gui.markers.session import Session
from foveate.gui.widgets import dialogs
from foveate.markers.camera import Camera
from foveate.markers.tracks import Tracks
from foveate.progress import Progress
from foveate.study.history import Assign
from foveate.study.markers import detecting, importing, setup
from foveate.study.markers.doubts import doubts_of
from foveate.study.markers.part import MarkersPart
from foveate.study.markers.sorting import Files, sort_files
from foveate.study.study import Study

VIDEOS = f"Videos and calibrations (*{' *'.join(VIDEO_ENDINGS)} *.csv *.txt *.xma);;All files (*)"
POINTS = "Points (*.csv *.trc *.c3d);;All files (*)"
ONLY_CAMERAS = "None: only its calibration, for these videos"
SECOND = "Use it as camera 2"
REVIEW, REFINE, TRUTH = "Import as tracks", "Import and centre", "Use as reference"


class FileTasks:
    def __init__(self, session: Session) -> None:
        self.session, self.shell = session, session.shell

    def choose_videos(self) -> None:
        title = "Open both cameras' videos, and their calibration"
        if paths := dialogs.open_files(self.shell, title, VIDEOS):
            self.open(sorted(paths))

    def choose_calibration(self) -> None:
        filters = "MayaCam, DLT, lookup tables and XMALab projects (*.txt *.csv *.xma);;All files (*)"
        if paths := dialogs.open_files(self.shell, "Open both cameras' calibration", filters):
            self._open_sorted(Files(calibration=in_camera_order(paths)))

    def choose_points(self) -> None:
        if paths := dialogs.open_files(self.shell, "Import points: one file, or one for each camera", POINTS):
            self._open_sorted(Files(points=sorted(paths)))

    def open(self, paths: Sequence[Path]) -> None:
        self.shell.jobs.run("Opening", lambda _: sort_files(paths), self._open_sorted)

    def calibrate(self) -> None:
        from foveate.gui.calibration.dialog import CalibrationDialog

        def use(cameras: list[Camera], unit: str) -> None:
            self.session.do(setup.set_cameras(self.session.part, cameras, unit))
            self.shell.say("The videos have the new calibration")

        dialog = CalibrationDialog(self.shell, use if self.session.part.videos else None)
        dialog.exec()
        dialog.deleteLater()

    def exchange_videos(self) -> None:
        part = self.session.part

        def exchange(opened: MarkersPart) -> None:
            opened.cameras, opened.sources, opened.unit, opened.rate = (
                part.cameras,
                part.sources,
                part.unit,
                part.rate,
            )
            opened.skeleton, opened.known_markers = part.skeleton, part.known_markers
            opened = opened.with_settings(
                replace(part.settings, regions=part.settings.regions[::-1], offset=-part.settings.offset)
            )
            self.shell.complain("")
            self.session.do(Assign("Exchange the videos", self.shell.study, markers=opened))

        paths = [reference.path for reference in reversed(part.references)]
        self.shell.jobs.run("Opening the videos", partial(MarkersPart.open, paths, ()), exchange)

    def exchange_cameras(self) -> None:
        part = self.session.part
        self.session.do(setup.set_cameras(part, part.cameras[::-1], part.unit, "Exchange the calibrations"))

    def _open_sorted(self, files: Files) -> None:
        """Each kind of file is opened once the one before it is in."""
        has_videos = bool(self.session.part.videos)
        if files.projects:
            self._open_project(files)
        elif files.videos:
            self._open_videos(files)
        elif not has_videos and (others := files.calibration + files.detectors):
            raise InputError(f"{others[0]}: open the videos first, or together with it")
        elif files.calibration:
            self._open_calibration(files)
        elif files.detectors:
            self.session.detector_chosen.emit(files.detectors[0])
            self._open_sorted(replace(files, detectors=[]))
        elif files.points and has_videos:
            self._ask_purpose(files.points)
        elif files.points:
            self.shell.jobs.run(
                "Opening", lambda _: importing.open_points(files.points), partial(self._start, Files())
            )

    def _open_calibration(self, files: Files) -> None:
        def go_on(cameras: list[Camera]) -> None:
            _check_pair(cameras, files.calibration)
            self.session.part.sources += files.calibration
            self.session.do(setup.set_cameras(self.session.part, cameras))
            self.shell.complain("")
            self._open_sorted(replace(files, calibration=[]))

        self.shell.jobs.run("Opening the calibration", lambda _: read_cameras(files.calibration), go_on)

    def _open_project(self, files: Files, trial: str = "") -> None:
        path = files.projects[0]

        def work(progress: Progress) -> MarkersPart:
            from foveate.study.markers.xma import open_trial

            return open_trial(path, trial, files.videos or None, progress)

        def failed(error: Exception) -> None:
            if not isinstance(error, SeveralRecordings):
                self.shell.jobs.failed.emit(error)
                return
            choices = [*error.choices, *[ONLY_CAMERAS] * bool(files.videos)]
            choice = dialogs.choose(self.shell, f"Which trial of {path.name}?", choices)
            if choice == ONLY_CAMERAS:
                self._open_sorted(replace(files, projects=[], calibration=[path]))
            elif choice:
                self._open_project(files, choice)

        self.shell.jobs.run(f"Opening {path.name}", work, partial(self._start, Files()), failed=failed)

    def _open_videos(self, files: Files) -> None:
        part, paths = self.session.part, files.videos
        if len(paths) > 2:
            raise InputError(
                f"{paths[2]}: is a third video, and Foveate tracks two. Open any two of them or, "
                "for numbered images, each camera's folder"
            )
        if (
            len(paths) == len(part.videos) == len(part.references) == 1
            and paths[0].resolve() != part.references[0].path
        ):
            question = f"Is {paths[0].name} this recording's second camera?"
            if not (answer := dialogs.ask(self.shell, question, SECOND, "Open it alone")):
                return
            paths = [part.references[0].path, *paths] if answer == SECOND else paths

        def work(progress: Progress) -> MarkersPart:
            opened = MarkersPart.open(paths, files.calibration, progress)
            _check_pair(opened.cameras, files.calibration)
            return opened

        self.shell.jobs.run(
            "Opening the videos", work, partial(self._start, replace(files, videos=[], calibration=[]))
        )

    def _start(self, rest: Files, part: MarkersPart) -> None:
        trial = offer_animal(self.session, part)
        if trial and self.shell.start_study(Study(markers=trial)):
            self.shell.complain("\n".join(part.video_notes))
            self._open_sorted(rest)

    def _ask_purpose(self, paths: list[Path]) -> None:
        question = f"What are the points in {paths[0].name} for?"
        detail = (
            "Centring moves each point to the middle of the marker under it. Reference points only score "
            "the detectors in the Threshold tab: your tracks stay as they are."
        )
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
            self.shell.say(note + ", as reference points for the Threshold tab" * is_truth)

        def failed(error: Exception) -> None:
            if not isinstance(error, SeveralRecordings):
                self.shell.jobs.failed.emit(error)
            elif choice := dialogs.choose(
                self.shell, f"Which recording in {paths[0].name} is this?", error.choices
            ):
                self._import_points(paths, purpose, choice)

        self.shell.jobs.run("Importing", work, done, failed=failed)


def _check_pair(cameras: list[Camera], paths: list[Path]) -> None:
    if paths and len(cameras) < 2:
        raise InputError(f"{paths[0]}: tracking needs two cameras, not {len(cameras)}; open both together")
