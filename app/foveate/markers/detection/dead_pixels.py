"""Finds the pixels that are stuck at one value, and fills them in from their neighbours.

A shadow is blurred by the focal spot and the detector, so even a marker that lies still and is
wholly black fades out over several pixels. A run of dead pixels ends in one step on either side.
"""

import logging
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from foveate.arrays import Array
from foveate.markers.centring import grey_levels_of
from foveate.markers.video import Video

FRAMES_COMPARED = 6
LONGEST_RUN_PX = 8
CLIPPED = 0.12  # of white: this near to black or white, a stuck pixel may flicker, as compression makes it
FLICKERS = 2  # the step to its neighbour is more than so many times that flicker
LEAST_STEP, STEP_IN_ONE_PICTURE = 0.02, 0.2  # of white; only several pictures tell a step from noise
LEVEL = 1 / 3  # of the step to the first neighbour: the second differs from the first by less
DEAD_LINE = 0.25  # of a row or a column


class DeadPixels(NamedTuple):
    """Flat indices into a frame."""

    pixels: Array  # (n,)
    ends: Array  # (2, n): the live pixels at the ends of each one's run

    def filled(self, frame: Array) -> Array:
        filled, (start, stop) = frame.copy(), self.ends
        first, second = filled.ravel()[self.ends].astype(float)
        filled.ravel()[self.pixels] = np.rint(
            first + (second - first) * (self.pixels - start) / (stop - start)
        )
        return filled


class _Repaired(Video):
    def __init__(self, video: Video, dead: DeadPixels) -> None:
        self.name, self.shape, self.rate = video.name, video.shape, video.rate
        self._video, self._dead = video, dead

    def __len__(self) -> int:
        return len(self._video)

    def frame(self, index: int) -> Array:
        return self._dead.filled(self._video.frame(index))

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Array]:
        return map(self._dead.filled, self._video.frames(start, stop))


def without_dead_pixels(video: Video) -> Video:
    """The video with its dead pixels filled in, or the video itself if it has none."""
    indices = np.unique(np.linspace(0, len(video) - 1, FRAMES_COMPARED).astype(int))
    dead = find_dead_pixels([video.frame(index) for index in indices.tolist()])
    if not len(dead.pixels):
        return video
    logging.getLogger(__name__).info("Filling in %d pixels that are stuck at one value", len(dead.pixels))
    return _Repaired(video, dead)


def find_dead_pixels(frames: Sequence[Array]) -> DeadPixels:
    low, high = reduce(np.minimum, frames), reduce(np.maximum, frames)
    white = grey_levels_of(high)
    stuck = (high <= int(CLIPPED * white)) | (low >= int((1 - CLIPPED) * white))
    least = int(STEP_IN_ONE_PICTURE * white)
    if len(frames) > 3 and not np.array_equal(low, high):
        stuck, least = stuck | (low == high), int(LEAST_STEP * white)
    index = np.arange(low.size).reshape(low.shape)
    across = _runs(stuck, low, high, index, white, least)
    down = _runs(stuck.T, low.T, high.T, index.T, white, least)
    # A cluster is short both ways, and a dead line is long. A letter's stroke is neither, and stays whole.
    height, width = low.shape
    kept = [
        own[:, np.isin(own[0], other[0]) | (np.bincount(line)[line] > DEAD_LINE * length)]
        for own, other, line, length in [
            (across, down, across[0] % width, height),
            (down, across, down[0] // width, width),
        ]
    ]
    runs = np.hstack(kept)
    runs = runs[:, np.argsort(runs[3], kind="stable")]  # A pixel is filled along its shorter run.
    runs = runs[:, np.unique(runs[0], return_index=True)[1]]
    return DeadPixels(runs[0], runs[1:3])


def _runs(stuck: Array, low: Array, high: Array, index: Array, white: int, least: int) -> Array:
    """(4, n): each pixel of the short, abrupt runs along the rows, the run's two ends, and its length."""
    steps = np.maximum(low[:, 1:], low[:, :-1]) - np.minimum(low[:, 1:], low[:, :-1]) > least
    rows, starts = np.nonzero((steps & stuck[:, 1:])[:, 1 : -LONGEST_RUN_PX - 1])
    along = starts[:, None] + np.arange(LONGEST_RUN_PX + 4)  # From two pixels before the run.
    lows, highs = (each[rows[:, None], along].astype(float) for each in (low, high))
    alike = stuck[rows[:, None], along] & (np.abs(lows - lows[:, 2:3]) <= CLIPPED * white)
    lengths = alike[:, 2:-1].argmin(axis=1)  # 0 for a run that is too long
    each, abrupt = np.arange(len(rows)), lengths > 0
    for inner, outer, beyond in (2, 1, 0), (lengths + 1, lengths + 2, lengths + 3):
        own, near, far = ((lows[each, at] + highs[each, at]) / 2 for at in (inner, outer, beyond))
        gap = np.maximum(lows[each, outer] - highs[each, inner], lows[each, inner] - highs[each, outer])
        gap -= FLICKERS * (highs[each, inner] - lows[each, inner])
        abrupt &= (gap > least) & (np.abs(far - near) < LEVEL * np.abs(near - own))
    run, place = np.nonzero(abrupt[:, None] & (np.arange(LONGEST_RUN_PX) < lengths[:, None]))
    columns = starts[run] + np.array([place + 2, np.ones_like(place), lengths[run] + 2])
    return np.vstack([index[rows[run], columns], lengths[run]])
