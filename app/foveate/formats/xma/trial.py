"""One trial of an XMALab project, checked by reprojection."""

from __future__ import annotations

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, count, takewhile
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats import limits
from foveate.formats.points.deeplabcut import SeveralRecordings
from foveate.formats.points.points import distinct
from foveate.formats.xma.project import Project, open_project
from foveate.markers.camera import Camera, triangulate
from foveate.markers.tracks import Source, Tracks

MISFIT_PX = 1.5
# The least status of a point that was predicted or interpolated, found in the picture, and set by hand.
STATUSES, OLD_STATUSES = (1, 40, 60), (1, 4, 6)
log = logging.getLogger(__name__)


class Body(NamedTuple):
    name: str
    markers: tuple[str, ...]
    shape: Array | None  # (markers, 3) in CT space, if the project has it


@dataclass(frozen=True, eq=False)
class Trial:
    name: str
    cameras: list[Camera]
    tracks: Tracks
    videos: list[list[PureWindowsPath]]  # each camera's files, on the computer that saved the project
    bodies: list[Body]
    rate: float | None
    cutoff: float | None
    notes: list[str]


def read_trial(path: Path, recording: str = "", videos: Sequence[Path] = ()) -> Trial:
    """Of several trials, the one called `recording`, or else the one that has these `videos`."""
    with open_project(path) as project:
        name = _choose(project, recording, videos)
        cameras, files = project.cameras(name), _video_files(project, name)
        stems = list(
            takewhile(
                lambda stem: f"{stem}points2d.csv" in project.members,
                (f"{name}/data/Marker{k:03}" for k in count()),
            )
        )
        limits.check(path, "markers", len(stems), limits.MARKERS)
        pixels, source = _sightings(project, stems, len(cameras))
        pair = list(_pair(files, videos, source))
        cameras, tracks = (
            [cameras[k] for k in pair],
            Tracks.empty(len(pixels), _names(project, name, len(stems))),
        )
        tracks.points2d[:], tracks.source[:] = pixels[:, :, pair], source[:, :, pair]
        tracks.points3d[:], tracks.error[:] = triangulate(cameras, tracks.points2d)
        notes = [f"Cameras {pair[0] + 1} and {pair[1] + 1} of the project's {len(files)} are used."] * (
            len(files) > 2
        )
        notes += _check(project, name, stems, cameras, tracks)
        rate, cutoff = (
            float(project.trials[name].get(key) or 0) for key in ("recordingSpeed", "cutOffFrequency")
        )
        bodies = _bodies(project, name, tracks.names)
        rates = (value if 0 < value < np.inf else None for value in (rate, cutoff))
        return Trial(name, cameras, tracks, [files[k] for k in pair], bodies, next(rates), next(rates), notes)


def _video_files(project: Project, trial: str) -> list[list[PureWindowsPath]]:
    lists = (f"{trial}/{camera.get('Name')}_filenames_absolute.txt" for camera in project.camera_elements)
    return [[PureWindowsPath(line) for line in project.lines(name) if line] for name in lists]


def _is_of(video: Path, files: Sequence[PureWindowsPath]) -> bool:
    return bool(files) and video.name == (files[0].parent if video.is_dir() else files[0]).name


def _choose(project: Project, recording: str, videos: Sequence[Path]) -> str:
    names = [name for name, trial in project.trials.items() if trial.get("isDefault") != "1"]
    if not (names or videos):
        raise InputError(f"{project.path}: holds no trial; open it with two videos, as their calibration")
    if recording:
        fitting = [name for name in names if name == recording]
    elif videos:
        fitting = [
            name for name in names if any(_is_of(videos[0], own) for own in _video_files(project, name))
        ]
    else:
        fitting = names
    if len(fitting) != 1:
        raise SeveralRecordings(project.path, names)
    return fitting[0]


def _names(project: Project, trial: str, markers: int) -> list[str]:
    """project.xml has the accents that the text file may have lost."""
    stated = [each.get("Description") for each in project.trials[trial].iter("Marker")]
    listed = project.lines(f"{trial}/data/MarkerDescription.txt")
    padded = zip([*stated, *[""] * markers], [*listed, *[""] * markers], strict=False)
    return distinct([(one or other).strip() for one, other in padded][:markers])


def _sightings(project: Project, stems: Sequence[str], cameras: int) -> tuple[Array, Array]:
    """Pixels (frames, markers, cameras, 2), and a Source for each."""
    if not stems:
        return np.empty((0, 0, cameras, 2)), np.empty((0, 0, cameras), np.uint8)
    status = np.stack([project.numbers(f"{stem}status2d.csv") for stem in stems], 1)
    pixels = np.stack([project.numbers(f"{stem}points2d.csv") for stem in stems], 1)
    pixels = pixels.reshape(len(status), len(stems), cameras, 2)
    steps = np.digitize(status, OLD_STATUSES if np.abs(status).max() <= OLD_STATUSES[-1] else STATUSES)
    steps[~np.isfinite(pixels).all(axis=-1)] = 0
    pixels[steps == 0] = np.nan
    return pixels, np.array([Source.MISSING, Source.FILLED, Source.SEEN, Source.MANUAL], np.uint8)[steps]


def _pair(files: Sequence[Sequence[PureWindowsPath]], videos: Sequence[Path], source: Array) -> Sequence[int]:
    """The cameras that took `videos`, or else the two that share the most points."""
    named = [[k for k, own in enumerate(files) if _is_of(video, own)] for video in videos]
    if len(named) == 2 and all(len(each) == 1 for each in named) and named[0] != named[1]:
        return named[0] + named[1]
    return max(combinations(range(len(files)), 2), key=lambda pair: source[:, :, pair].all(axis=2).sum())


def _check(
    project: Project, trial: str, stems: Sequence[str], cameras: Sequence[Camera], tracks: Tracks
) -> list[str]:
    """The two views must agree with each other, and with the 3D points that XMALab made of them."""
    if not (paired := np.isfinite(tracks.error)).any():
        return []
    own, misses = float(np.median(tracks.error[paired])), [np.empty(0)]
    for marker, stem in enumerate(stems):
        if f"{stem}points3d.csv" in project.members and f"{stem}status3d.csv" in project.members:
            rows = paired[:, marker] & (project.numbers(f"{stem}status3d.csv").ravel() > 0)
            points = project.numbers(f"{stem}points3d.csv")[rows]
            seen = np.stack([camera.project(points) for camera in cameras], 1)
            misses.append(np.linalg.norm(seen - tracks.points2d[rows, marker], axis=-1).mean(axis=1))
    stored = float(np.median(pooled)) if len(pooled := np.concatenate(misses)) else own
    log.info("The project's points reproject to %.2f px, and its own 3D points to %.2f px", own, stored)
    if not (own <= MISFIT_PX and stored <= MISFIT_PX):
        raise InputError(
            f"{project.path}: the points of {trial} are {max(own, stored):.1f} px off with the cameras as "
            f"read, where up to {MISFIT_PX} px is accepted. Export the MayaCams, lookup tables and 2D points "
            "from XMALab, and open those."
        )
    return [f"The XMALab project's points have a median reprojection error of {own:.2f} px."]


def _bodies(project: Project, trial: str, names: Sequence[str]) -> list[Body]:
    """Each line of the list is NAME[1 , 2 , 3], with the markers counted from 1."""
    listed = [line.rpartition("[") for line in project.lines(f"{trial}/data/RigidBodies.txt") if line.strip()]
    titles = distinct([title.strip() or f"body{number}" for number, (title, _, _) in enumerate(listed, 1)])
    bodies = []
    for number, (title, (_, _, members)) in enumerate(zip(titles, listed, strict=True)):
        markers = [int(digits) - 1 for digits in re.findall(r"\d+", members)]
        whole = [f"{trial}/data/RigidBody{number:03}ReferencePoints3d.csv"]
        single = [f"{trial}/data/Marker{marker:03}reference3Dpoint.csv" for marker in markers]
        files = next((each for each in (whole, single) if set(each) <= project.members.keys()), [])
        shape = np.concatenate([project.numbers(file).reshape(-1, 3) for file in files]) if files else None
        bodies.append(Body(title, tuple(names[marker] for marker in markers), shape))
    return bodies
