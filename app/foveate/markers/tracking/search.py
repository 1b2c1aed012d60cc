"""Streams the videos through the detector, and centres what it finds.

The whole frame is searched now and then, and whenever markers go astray. In between, the detector
looks only round the spots of the neighbouring frames.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice
from typing import TYPE_CHECKING

import numpy as np

from foveate.arrays import Array
from foveate.markers.centring import Centres, fit_centres
from foveate.markers.tracking.clip import Clip, View
from foveate.markers.tracking.spots import COLUMNS, Spots
from foveate.progress import Progress
from foveate.threads import in_parallel

if TYPE_CHECKING:
    from foveate.markers.detection.detector import Detector

SEARCH_EVERY = 8  # frames
ATTENTION = 4.0  # diameters round each known spot
STILL_IN_SIGHT = 0.75  # of the last frame's spots; with fewer, the whole frame is searched
FAINTEST = 2.5  # standard errors


@dataclass(frozen=True)
class Finder:
    """Finds and centres markers in one frame."""

    detector: Detector
    threshold: float

    @property
    def diameter(self) -> float:
        """The mean of a marker's width and height."""
        return self.detector.appearance.diameter * (1 + self.detector.appearance.aspect) / 2

    def centre(
        self, frame: Array, points: Array, looks: Array | None = None, wanted: Array | None = None
    ) -> Centres:
        marker = self.detector.appearance
        return fit_centres(frame, points, marker.diameter, marker.bright, marker.aspect, looks, wanted)

    def find(self, frame: Array, view: View, near: Array | None = None) -> Array:
        """Rows as in `Spots`."""
        found = self.detector.detect(frame, self.threshold, near=near, reach=ATTENTION * self.diameter)
        found = found[view.holds(found[:, :2])]
        found = found[np.argsort(-found[:, 2], kind="stable")]
        while True:
            fit = self.centre(frame, found[:, :2])
            strayed = np.linalg.norm(fit.points - found[:, :2], axis=1) > 0.7 * self.diameter
            repeated = np.tril(_distances(fit.points, fit.points) < 0.3 * self.diameter, -1).any(axis=1)
            if not repeated.any():
                rows = np.column_stack([fit.points, found[:, 2], fit.spread, fit.looks])
                return rows[~strayed & (fit.significance > FAINTEST)].astype(np.float32)
            found = found[~repeated]


def _distances(first: Array, second: Array) -> Array:
    return np.hypot(first[:, None, 0] - second[:, 0], first[:, None, 1] - second[:, 1])


def _search_block(finder: Finder, view: View, frames: list[Array], before: Array) -> list[Array]:
    """The spots of consecutive frames, given those of the frame `before` them."""
    found = [finder.find(frames[-1], view)] * len(frames)
    searched: list[Array | None] = [None] * len(frames)
    ends = np.vstack([before, found[-1]])[:, :2]
    for index, frame in enumerate(frames[:-1]):
        searched[index] = np.vstack([before[:, :2], ends])
        found[index] = finder.find(frame, view, searched[index])
        if len(found[index]) < STILL_IN_SIGHT * len(before):
            found[index], searched[index] = finder.find(frame, view), None
        before = found[index]
    for index in reversed(range(len(frames) - 1)):  # Newcomers are followed back to where they entered.
        after, near = found[index + 1][:, :2], searched[index]
        if (
            near is not None
            and (_distances(after, near).min(axis=1, initial=np.inf) > 2 * finder.diameter).any()
        ):
            found[index] = finder.find(frames[index], view, np.vstack([near, after]))
    return found


def _blocks(view: View) -> Iterator[list[Array]]:
    frames = view.frames()
    yield [next(frames)]
    while block := list(islice(frames, SEARCH_EVERY)):
        yield block


def _search(finder: Finder, view: View, report: Callable[[], None]) -> tuple[list[Array], list[int]]:
    rows, counts, found = [], [], [np.empty((0, COLUMNS), np.float32)]
    for frames in _blocks(view):
        found = _search_block(finder, view, frames, found[-1])
        rows.append(np.vstack(found))
        counts += map(len, found)
        report()
    return rows, counts


def find_spots(clip: Clip, finders: Sequence[Finder], progress: Progress) -> Spots:
    done, blocks = count(), 2 * (len(clip) / SEARCH_EVERY + 2)

    def search(view: int) -> tuple[list[Array], list[int]]:
        return _search(
            finders[view], clip.views[view], lambda: progress.update(next(done) / blocks, "Finding markers")
        )

    rows, counts = zip(*in_parallel(search, range(2)), strict=True)
    return Spots.gather(rows[0] + rows[1], np.array(counts), (finders[0].diameter + finders[1].diameter) / 2)
