"""The workspace's long jobs: tracking, detecting, and what goes with the detector."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from foveate.errors import InputError
from foveate.formats.detector import ENDING, read_detector, write_detector
from foveate.gui.loader import Loader
from foveate.gui.markers.panels.training import DetectorTraining
from foveate.gui.markers.session import Session
from foveate.gui.widgets import dialogs
from foveate.markers.tracking.settings import TrackResult
from foveate.progress import Progress
from foveate.study.bones.animal import with_animal_names
from foveate.study.history import Assign
from foveate.study.markers import detecting, edits, importing, setup
from foveate.study.markers.part import MarkersPart
from foveate.study.markers.runs import adopt_run

if TYPE_CHECKING:
    from foveate.markers.detection.appearance import Appearance
    from foveate.nets.watch import Watch

DETECTORS = f"Marker detectors (*{ENDING})"


class Runs:
    def __init__(self, session: Session, training: DetectorTraining) -> None:
        self.session, self.shell, self.training = session, session.shell, training
        self._preparer = Loader(session)
        self._prepared: object = None
        session.detector_chosen.connect(self.load_detector)
        session.selection_changed.connect(self.prepare_snapping)

    def track(self, frames: range | None = None) -> None:
        part = self.session.snapshot()
        settings = replace(part.settings, frames=(frames.start, frames.stop)) if frames else part.settings
        covered = range(part.frames)[slice(*settings.frames or (None,))]

        def work(progress: Progress, watch: Watch) -> TrackResult:
            from foveate.markers.tracking.track import track

            fixed = part.tracks if part.tracks.names else None
            result = track(
                part.videos,
                part.cameras,
                settings,
                detector=part.detector,
                fixed=fixed,
                progress=progress,
                watch=watch,
            )
            return with_animal_names(part, result)

        self.shell.complain("")
        self.training.run(
            "Tracking", work, partial(self._merge, covered, part), lambda result: result.detector
        )

    def track_again(self) -> None:
        self.track(self.session.span)

    def take_names(self) -> None:
        filters = "Studies and 3D points (*.foveate *.csv *.trc *.c3d)"
        if path := dialogs.open_file(self.shell, "Choose another trial of this animal", filters):
            part = self.session.snapshot()

            def rename(matched: tuple[dict[str, str], str]) -> None:
                names, note = matched
                now = self.session.tracks.names
                chosen = {now.index(old): new for old, new in names.items() if old in now}
                self.session.do(edits.rename_tracks(self.session.part, chosen))
                self.shell.say(note)

            self.shell.jobs.run("Matching the markers", partial(importing.names_from, part, path), rename)

    def choose_detector(self) -> None:
        if path := dialogs.open_file(self.shell, "Load a marker detector", DETECTORS):
            self.load_detector(path)

    def load_detector(self, path: Path) -> None:
        self.shell.jobs.run("Loading the detector", lambda _: read_detector(path), self.training.use_detector)

    def drop_detector(self) -> None:
        self.session.do(setup.set_detector(self.session.part, None))

    def save_detector(self) -> None:
        name, detector = self.shell.study.name + ENDING, self.session.part.detector
        if detector and (path := dialogs.save_file(self.shell, "Save the detector", name, DETECTORS)):
            write_detector(path, detector, self.shell.study.protected_paths)
            self.shell.say(f"Wrote {path}")

    def prepare_snapping(self) -> None:
        """Load the compiled fit and measure the markers now, so that dropping a point waits for neither."""
        part = self.session.part
        wanted = part, part.settings.diameter, part.detector
        if wanted != self._prepared and part.videos:
            self._prepared = wanted

            def keep(looks: list[Appearance]) -> None:
                if part is self.session.part:
                    self.session.estimated = looks

            self._preparer.request(lambda: detecting.prepare_centring(part), keep)

    def _merge(self, frames: range, tracked: MarkersPart, result: TrackResult) -> None:
        """Edits made during the run count too, so it merges with the newest state, again if need be."""
        part, history = self.session.snapshot(), self.shell.study.history
        latest = history.to_undo
        if (part.cameras, part.settings.offset) != (tracked.cameras, tracked.settings.offset):
            raise InputError("The calibration or the offset changed during tracking. Press Track once more.")

        def adopt(edit: Assign) -> None:
            if history.to_undo is not latest:
                self._merge(frames, tracked, result)
                return
            edit.target = self.session.part
            self.session.do(edit)
            tracks = self.session.tracks
            doubts = "Press N for each stretch to check" if tracks.doubts else "Nothing is in doubt"
            done = f"Tracked {len(tracks.names)} markers in {edits.describe(result.frames or frames)}."
            if tracks.alignment:
                done += " Camera 2 was realigned: see the Tracking tab."
            if result.rejected and result.rejected.names:
                done += f" {len(result.rejected.names)} rejected."
            self.shell.say(f"{done} {doubts}.")

        self.shell.jobs.run(
            "Keeping your corrections", lambda _: adopt_run(part, result, frames, tracked.tracks), adopt
        )
