"""Tells apart the files of a recording: videos, calibration, points and a detector."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from foveate.errors import InputError
from foveate.formats import detector, xma
from foveate.formats.cameras.read import in_camera_order
from foveate.formats.kinds import BINARY, DICOM, IMAGES, VIDEO, is_not, kind_of
from foveate.formats.own_results import current_files
from foveate.formats.points import deeplabcut, trc, xmalab
from foveate.formats.points.read import POINT_ENDINGS
from foveate.formats.table import read_table
from foveate.formats.video.open import MOVIE_ENDINGS, VIDEO_ENDINGS
from foveate.markers.readings import camera_number

TITLE_ROWS = 20
OWN_ENDINGS = (*MOVIE_ENDINGS, *POINT_ENDINGS, ".txt", detector.ENDING, xma.ENDING)


@dataclass
class Files:
    videos: list[Path] = field(default_factory=list)
    calibration: list[Path] = field(default_factory=list)
    points: list[Path] = field(default_factory=list)
    detectors: list[Path] = field(default_factory=list)
    projects: list[Path] = field(default_factory=list)  # of XMALab


def sort_files(paths: Iterable[Path]) -> Files:
    """It reads each table, since points and calibrations both end in .csv."""
    files = Files()
    for path in paths:
        ending = path.suffix.lower()
        if path.is_dir():
            _sort_folder(path, files)
        elif ending == detector.ENDING:
            files.detectors.append(path)
        elif ending == xma.ENDING:
            files.projects.append(path)
        elif ending in POINT_ENDINGS and _holds_points(path):
            files.points.append(path)
        elif kind_of(path) not in ("", VIDEO, IMAGES, DICOM, BINARY):
            raise InputError(is_not(path, "a video, a calibration or a table of points"))
        else:
            (files.calibration if ending in (".csv", ".txt") else files.videos).append(path)
    return replace(
        files,
        videos=_by_number(files.videos),
        calibration=in_camera_order(files.calibration)
        if all(camera_number(path.name) for path in files.calibration)
        else _by_number(files.calibration),
    )


def videos_in(folder: Path) -> list[Path]:
    """The two videos of a folder that holds one recording, such as cam1.avi and cam2.avi; or nothing."""
    found = [path for path in current_files(folder) if path.is_dir() or path.suffix.lower() in VIDEO_ENDINGS]
    is_pair = len(found) == 2 and all(
        path.suffix.lower() in MOVIE_ENDINGS or f"cam{number}" in path.name.lower().replace("cam0", "cam")
        for number, path in enumerate(found, 1)
    )
    return found if is_pair else []


def _sort_folder(folder: Path, files: Files) -> None:
    inside = current_files(folder)
    if videos := videos_in(folder):
        files.videos += videos
        namesakes = [path for video in videos if (path := video.with_suffix(".txt")) in inside]
        files.calibration += namesakes if len(namesakes) == 2 else []
    elif any(path.suffix.lower() in VIDEO_ENDINGS for path in inside):
        files.videos.append(folder)
    else:
        (
            files.calibration
            if any(path.suffix.lower() in (".csv", ".txt") for path in inside)
            else files.videos
        ).append(folder)


def _holds_points(path: Path) -> bool:
    """Whatever a calibration's reader is given, it names the fault, so only a header of points counts."""
    if path.suffix.lower() != ".csv":
        return True
    rows = read_table(path)[:TITLE_ROWS].rows()
    return any(kind.is_header(cells) for cells in rows for kind in (xmalab, deeplabcut, trc))


def _by_number(paths: list[Path]) -> list[Path]:
    """Files are dropped in any order, so cam2 and cam1 are put right. Other names stay as given."""
    return sorted(paths) if len({re.sub(r"\d", "", str(path)) for path in paths}) == 1 else paths
