"""Opens any video, by what the file holds rather than by its name."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import NamedTuple

import numpy as np

from foveate.errors import InputError
from foveate.formats.input import check_file, reading
from foveate.formats.kinds import is_not
from foveate.formats.video.base import FileVideo
from foveate.formats.video.pair import in_step
from foveate.markers.video import Video
from foveate.progress import SILENT, Progress

MOVIE_ENDINGS = (".avi", ".mp4", ".m4v", ".mov", ".mkv", ".wmv", ".cine")
VIDEO_ENDINGS = (*MOVIE_ENDINGS, ".tif", ".tiff", ".dcm", ".png", ".jpg", ".jpeg", ".bmp")
_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_PICTURE = (b"\x89PNG", b"\xff\xd8\xff", b"BM", b"P5", b"\0\0\0\x0cjP")
_MOVIE = (b"RIFF", b"\x1aE\xdf\xa3", b"0&\xb2u")
_QUICKTIME_ATOMS = (b"ftyp", b"moov", b"mdat", b"wide", b"free", b"skip")
log = logging.getLogger(__name__)


class CutShort(InputError):
    """The file ends before its header says. `partial=True` opens the frames that are there."""


class VideoPair(NamedTuple):
    """Two videos of one length in which frame N is the same instant, and what the user must be told."""

    videos: tuple[Video, Video]
    notes: list[str]


def open_video(path: Path | str, *, progress: Progress = SILENT, partial: bool = False) -> FileVideo:
    """A movie, cine, TIFF or DICOM file, a single image, or a folder of numbered images."""
    path = Path(path)
    with reading(path, "the video"):
        video = _open(path, progress)
    if video.cut_short and not partial:
        video.close()
        raise CutShort(f"{path}: is cut short: {video.cut_short}")
    dropped = int(np.ptp(video.numbers)) + 1 - len(video)
    sizes = *video.shape[::-1], len(video), dropped, video.rate
    log.info("%s: %d × %d pixels, %d frames with %d skipped, at %s Hz", type(video).__name__, *sizes)
    return video


def open_pair(
    first: Path | str, second: Path | str, *, progress: Progress = SILENT, partial: bool = False
) -> VideoPair:
    """Two cameras' videos, paired by frame number or time stamp and never by position alone."""
    videos = [open_video(first, progress=progress.part(0, 0.5), partial=partial)]
    try:
        videos.append(open_video(second, progress=progress.part(0.5, 1), partial=partial))
        return VideoPair(*in_step(*videos))
    except BaseException:
        for video in videos:
            video.close()
        raise


def _open(path: Path, progress: Progress) -> FileVideo:
    head = b""
    if not path.is_dir():
        check_file(path)
        with path.open("rb") as file:
            head = file.read(132)
    if head[128:] == b"DICM":
        from foveate.formats.video.dicom import DicomVideo

        return DicomVideo(path)
    if head.startswith(_TIFF):
        from foveate.formats.video.tiff import TiffVideo

        return TiffVideo(path)
    if path.is_dir() or head.startswith(_PICTURE):
        from foveate.formats.video.folder import ImageSequence

        return ImageSequence(path)
    if head.startswith(b"CI"):
        from foveate.formats.video.cine import open_cine

        return open_cine(path, progress)
    if head.startswith(_MOVIE) or head[4:8] in _QUICKTIME_ATOMS:
        from foveate.formats.video.movie import Movie

        return Movie(path, progress)
    raise InputError(
        is_not(path, "a video that is read (AVI, MP4, MOV, cine, TIFF, DICOM or a folder of images)")
    )
