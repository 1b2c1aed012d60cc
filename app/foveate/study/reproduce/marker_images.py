"""The images of the 1999 paper's experiments: three to learn from, three at rest, and two in motion."""

from contextlib import closing
from dataclasses import dataclass

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats.points.read import read_points2d
from foveate.formats.video.open import open_video
from foveate.markers.detection.learning.samples import Footage
from foveate.markers.detection.paper1999.preset import Material
from foveate.markers.detection.settings import DetectorSettings
from foveate.markers.detection.training import gather_footage
from foveate.markers.detection.truth import KnownFrame
from foveate.markers.video import Video
from foveate.progress import SILENT
from foveate.simulate.heart import Heart
from foveate.study.reproduce.results import Options

LEARNT, STILL, MOVING = 3, 3, 2
# A sphere this wide casts about the paper's profile, and the frame rate blurs it by up to 3 pixels.
PAPER_HEART = {"markers": 14, "marker_width": 5.0, "frames": 32, "rate": 25.0}

Recording = tuple[Video, Array]  # with its markers (frames, markers, 2)


@dataclass(frozen=True)
class Images:
    material: Material
    still: list[KnownFrame]
    moving: list[KnownFrame]  # the fastest first
    source: str


def choose_images(options: Options) -> Images:
    if options.video is None and options.truth is None:
        return _simulated(options.seed)
    if options.video is None or options.truth is None:
        raise InputError(f"{options.video or options.truth}: a video and its true points are needed together")
    positions = read_points2d([options.truth]).positions
    if options.view >= positions.shape[2]:
        raise InputError(f"{options.truth}: has no points for camera {options.view + 1}")
    with closing(open_video(options.video)) as video:
        recording = video, positions[: len(video), :, options.view]
        order = _slowest_first(recording[1])
        if len(order) < LEARNT + STILL + MOVING:
            needed = LEARNT + STILL + MOVING
            raise InputError(
                f"{options.truth}: has points in {len(order)} of the video's frames; {needed} are needed"
            )
        between = order[STILL:-MOVING]
        spread = np.sort(between)[np.linspace(0, len(between) - 1, LEARNT).astype(int)]
        parts = spread, order[:STILL], order[::-1][:MOVING]
        learnt, still, moving = ([_known(recording, index) for index in part] for part in parts)
        return _images(video, learnt, still, moving, f"frames of {video.name}")


def _simulated(seed: int) -> Images:
    """As in the paper, every image is from a sequence of its own."""
    ranks = [15] * LEARNT + [0] * STILL + [-1, -4]
    frames = []
    for number, rank in enumerate(ranks):
        heart = Heart(seed * len(ranks) + number, **PAPER_HEART)  # type: ignore[arg-type]
        recording = heart.videos[0], heart.points2d[:, :, 0]
        frames.append(_known(recording, _slowest_first(recording[1])[rank]))
    learnt, still, moving = frames[:LEARNT], frames[LEARNT:-MOVING], frames[-MOVING:]
    return _images(recording[0], learnt, still, moving, source="images of simulated hearts")


def _images(
    video: Video, learnt: list[KnownFrame], still: list[KnownFrame], moving: list[KnownFrame], source: str
) -> Images:
    appearance = gather_footage([video], DetectorSettings(), SILENT)[0].appearance
    footage = Footage([known.pixels for known in learnt], None, appearance)
    return Images(Material([footage], [[known.markers for known in learnt]]), still, moving, source)


def _known(recording: Recording, index: int) -> KnownFrame:
    video, points = recording
    markers = points[index][np.isfinite(points[index]).all(axis=1)]
    return KnownFrame(0, int(index), video.frame(int(index)), markers, np.empty((0, 2)))


def _slowest_first(points: Array) -> Array:
    """The frames that have markers, by the mean speed of those."""
    labelled = np.flatnonzero(np.isfinite(points).any(axis=(1, 2)))
    if len(labelled) < 2:
        return labelled
    speeds = np.linalg.norm(np.gradient(points[labelled], labelled, axis=0), axis=-1)
    return labelled[np.argsort(np.nansum(speeds, axis=1) / np.isfinite(speeds).sum(axis=1).clip(1))]
