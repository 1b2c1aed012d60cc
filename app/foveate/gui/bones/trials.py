"""A new trial that takes over what is known of its animal."""

from __future__ import annotations

from collections.abc import Sequence

from foveate.errors import InputError
from foveate.formats.video.open import VIDEO_ENDINGS
from foveate.gui.markers.session import Session
from foveate.gui.widgets import dialogs
from foveate.progress import Progress
from foveate.study.bones.animal import as_trial_of, load_markers
from foveate.study.markers.part import MarkersPart
from foveate.study.markers.sorting import sort_files
from foveate.study.study import ENDING, Study

VIDEOS = f"Videos (*{' *'.join(VIDEO_ENDINGS)});;All files (*)"
SAME_ANIMAL = "Take them over"


def choose_trial(session: Session) -> None:
    """Of the animal that is open or, if none is, of one whose study is asked for first."""
    shell, is_open = session.shell, bool(session.part.cameras)
    study = (
        None
        if is_open
        else dialogs.open_file(shell, "Choose any study of this animal", f"Studies (*{ENDING})")
    )
    if not (is_open or study):
        return
    paths, open_animal = (
        dialogs.open_files(shell, "Open the new trial's two videos", VIDEOS),
        session.snapshot(),
    )

    def work(progress: Progress) -> MarkersPart:
        files = sort_files(sorted(paths))
        if len(files.videos) != 2:
            raise InputError("A trial has two videos: choose both together")
        animal = load_markers(study) if study else open_animal
        return as_trial_of(animal, MarkersPart.open(files.videos, files.calibration, progress))

    def start(part: MarkersPart) -> None:
        if shell.start_study(Study(markers=part)):
            shell.complain("\n".join(part.video_notes))
            shell.say("This trial has the animal's calibration, unit, rate, names and bones. Press Track.")

    if paths:
        shell.jobs.run("Opening the videos", work, start)


def offer_animal(session: Session, opened: MarkersPart) -> MarkersPart | None:
    """Videos that come without a calibration may be the open animal's next trial. None if cancelled."""
    animal = session.part
    if opened.cameras or not animal.cameras or _sizes(opened) != _sizes(animal) or len(opened.videos) != 2:
        return opened
    question = f"Is this another trial of the animal in {session.study.name}, with the cameras unmoved?"
    detail = "It can take over the calibration, unit, frame rate, marker names and bones."
    answer = dialogs.ask(session.shell, question, SAME_ANIMAL, "Start afresh", detail=detail)
    return (as_trial_of(animal, opened) if answer == SAME_ANIMAL else opened) if answer else None


def _sizes(part: MarkersPart) -> Sequence[tuple[int, int]]:
    return [video.shape for video in part.videos]
