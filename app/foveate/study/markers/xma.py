"""A trial of an XMALab project as a study's markers, with its videos where they can be found."""

from __future__ import annotations

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath

import numpy as np

from foveate.errors import InputError
from foveate.formats import xma
from foveate.formats.xma.trial import Trial, read_trial
from foveate.markers.bones.building import bone_from_tracks
from foveate.markers.bones.skeleton import Bone, Skeleton
from foveate.markers.deformation.settings import Recording
from foveate.markers.readings import turned
from foveate.progress import SILENT, Progress
from foveate.study.markers.doubts import doubts_of
from foveate.study.markers.part import MarkersPart
from foveate.study.saving import load_study, save_study
from foveate.study.study import Study

SAMPLED_FRAMES = 5
ON_A_MARKER_PX = 1.5
LEAST_SHARE_ON_MARKERS = 0.3
log = logging.getLogger(__name__)


def open_trial(
    path: Path, recording: str = "", videos: Sequence[Path] | None = None, progress: Progress = SILENT
) -> MarkersPart:
    """With `videos` None, the project's own are looked for. With none at all, it has just the points."""
    trial = read_trial(path, recording, videos or ())
    skeleton, notes = _skeleton(trial)
    part = MarkersPart([], trial.tracks, cameras=trial.cameras)
    if videos is None:
        videos = [found for files in trial.videos if (found := _find(files, path.parent))]
        if len(videos) < 2:
            videos, cause = (
                [],
                f"{path}: the videos of {trial.name} were not found; open them together with it",
            )
            if not trial.tracks.names:
                raise InputError(cause)
            part.video_notes = [cause]
    if videos:
        part = _on_videos(
            path, trial, MarkersPart.open(videos, progress=progress.part(0, 0.3)), progress.part(0.3, 1)
        )
    part.tracks.doubts = doubts_of(part.tracks)
    return replace(
        part, sources=[path], rate=trial.rate or part.rate, skeleton=skeleton, notes=trial.notes + notes
    )


def load_results(path: Path, recording: str = "") -> Study:
    """A study or a project's trial, for its results, whether or not its videos are there."""
    if path.suffix.lower() == xma.ENDING:
        return Study(markers=open_trial(path, recording, videos=()))
    return load_study(path, without_missing=True)


def save_trial(
    path: Path, out: Path, recording: str = "", unit: str = "", rate: float | None = None
) -> list[str]:
    """Write it as a study. Returns the notes for the user."""
    part = open_trial(path, recording)
    part.unit, part.rate = unit, rate or part.rate
    save_study(Study(markers=part), out)
    part.close()
    return part.video_notes + part.notes


def _find(files: Sequence[PureWindowsPath], folder: Path) -> Path | None:
    """A project is often moved with its videos, so each ending of the path is tried beside and above it."""
    if not files:
        return None
    stated = files[0].parent if len(files) > 1 else files[0]
    endings = [stated.parts[start:] for start in range(1, len(stated.parts))] or [stated.parts]
    moved = [base.joinpath(*parts) for parts in endings for base in (folder, folder.absolute().parent)]
    return next((place for place in (Path(stated.as_posix()), *moved) if os.access(place, os.R_OK)), None)


def _skeleton(trial: Trial) -> tuple[Skeleton, list[str]]:
    recording, bones, notes = Recording(trial.name, trial.tracks.names, trial.tracks.points3d), [], []
    for name, markers, shape in trial.bodies:
        try:
            bones.append(
                bone_from_tracks(name, markers, recording) if shape is None else Bone(name, markers, shape)
            )
            notes += [f"{name} has no CT coordinates, so its shape is that of its tracks."] * (shape is None)
        except InputError as refusal:
            notes.append(f"{refusal}. It is left out.")
    return Skeleton(tuple(bones), cutoff=trial.cutoff), notes


def _on_videos(path: Path, trial: Trial, part: MarkersPart, progress: Progress) -> MarkersPart:
    """The points must lie on the markers, in the picture as it is or upside down, as XMALab may show it."""
    from foveate.study.markers.detecting import prepare_centring
    from foveate.study.markers.importing import centres_under

    part.cameras, tracks = list(trial.cameras), trial.tracks
    if not tracks.names:
        return part
    if len(part.videos) != 2 or part.frames != len(tracks.source):
        raise InputError(
            f"{path}: {trial.name} needs two videos of {len(tracks.source)} frames, with none dropped"
        )
    part.tracks, looks = tracks, prepare_centring(part, progress)
    for view, video in enumerate(part.videos):
        upright = tracks.points2d[:, :, view].copy()
        ways = upright, upright * (1, -1) + (0, video.shape[0] - 1)
        used = np.flatnonzero(np.isfinite(upright).any(axis=(1, 2)))
        if not len(frames := used[:: len(used) // SAMPLED_FRAMES + 1].tolist()):
            continue
        misses = ([centres_under(part, at, view, way[at], looks) - way[at] for at in frames] for way in ways)
        hits = (
            [(np.linalg.norm(miss, axis=-1) < ON_A_MARKER_PX).sum() for miss in misses] if looks else [0, 0]
        )
        log.info("In view %d, %d sampled points lie on markers, and %d if upside down", view + 1, *hits)
        if max(hits) < LEAST_SHARE_ON_MARKERS * np.isfinite(upright[frames, :, 0]).sum():
            raise InputError(f"{path}: the points of {trial.name} do not lie on markers in {video.name}")
        if hits[1] > hits[0]:
            tracks.points2d[:, :, view], part.cameras[view] = (
                ways[1],
                turned(part.cameras[view], video.shape[0]),
            )
    return part
