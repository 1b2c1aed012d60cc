"""Frames whose markers are known, against which a detector is measured."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.markers.detection.detector import Detector
from foveate.markers.detection.learning.samples import DEPTHS, free_places
from foveate.markers.detection.learning.synthesis import Stamps
from foveate.markers.detection.picture import Picture, distances
from foveate.markers.video import Video

GIVEN_FRAMES, SYNTHETIC_FRAMES = 10, 3  # of each video
SYNTHETIC_MARKERS = 30  # in each frame, where there is room


@dataclass(frozen=True, eq=False)
class KnownFrame:
    view: int
    index: int
    pixels: Array
    markers: Array  # (n, 2)
    ignored: Array  # (m, 2): places where a detection is neither right nor wrong


@dataclass(frozen=True, eq=False)
class Truth:
    frames: list[KnownFrame]
    description: str


def given_truth(videos: Sequence[Video], points2d: Array, most: int = GIVEN_FRAMES) -> Truth:
    """Up to `most` frames of each video, spread over those with points in (frames, markers, views, 2)."""
    frames = []
    for view, video in enumerate(videos):
        known = np.isfinite(points2d[: len(video), :, view].sum(axis=-1))
        labelled = np.flatnonzero(known.any(axis=1))
        for index in labelled[
            np.linspace(0, len(labelled) - 1, min(most, len(labelled))).astype(int)
        ].tolist():
            markers = points2d[index, known[index], view]
            frames.append(KnownFrame(view, index, video.frame(index), markers, np.empty((0, 2))))
    if not frames:
        raise InputError(f"{videos[0].name}: none of its frames has a known marker")
    return Truth(
        frames, f"{sum(len(frame.markers) for frame in frames)} given points in {len(frames)} images"
    )


def synthetic_truth(videos: Sequence[Video], detector: Detector, seed: int = 0) -> Truth:
    """Fresh synthetic markers on frames that lie between those that training uses.

    The video's real markers have no labels, so the detector's best finds are ignored in their stead.
    """
    rng, frames = np.random.default_rng([seed, 2]), []
    for view, video in enumerate(videos):
        own = detector.for_view(view)
        for index in sorted(
            {int((n + 0.6) / SYNTHETIC_FRAMES * len(video)) for n in range(SYNTHETIC_FRAMES)}
        ):
            frame = video.frame(index)
            real = own.detect(frame)[: own.appearance.count or None, :2]
            frames.append(
                KnownFrame(view, index, *add_markers(Picture(frame, own.appearance), real, rng), real)
            )
    count = sum(len(frame.markers) for frame in frames)
    return Truth(frames, f"{count} simulated markers on {len(frames)} images that training did not use")


def add_markers(picture: Picture, taken: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """A copy of the frame with synthetic markers away from the points `taken`, and their centres."""
    looks, pixels = picture.appearance, picture.pixels.copy()
    half = int(1.3 * looks.size.max()) + 1
    box = half, half, pixels.shape[1] - half - 2, pixels.shape[0] - half - 2
    places = np.concatenate([taken, free_places(picture, box, taken, SYNTHETIC_MARKERS, rng)])
    crowded = np.tril(distances(places, places) < 1.5 * looks.size.max(), -1).any(axis=1)
    places = places[len(taken) :][~crowded[len(taken) :]]
    stamps = Stamps(np.arange(-half, half + 1) / looks.size[:, None], looks.flatness, rng)
    shadows = stamps.single_markers((places - places.round()) / looks.size)
    rising = np.argsort(picture.levels, kind="stable")
    for (x, y), shadow in zip(places.round().astype(int), shadows, strict=True):
        window = pixels[y - half : y + half + 1, x - half : x + half + 1]
        darker = picture.levels[window] + shadow * looks.depth * rng.uniform(DEPTHS[0], DEPTHS[2])
        window[:] = np.interp(darker, picture.levels[rising], rising).round()
    return pixels, places
