"""Streams the videos through the detector, and centres what it finds.

The whole frame is searched now and then, and whenever markers go astray. In between, the detector
looks only round the spots of the neighbouring frames.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import count, islice

import numpy as np

from foveate.arrays import Array
from foveate.markers.detection.picture import distances
from foveate.markers.tracking.clip import View
from foveate.markers.tracking.detection.finder import Finder
from foveate.markers.tracking.detection.spots import COLUMNS, SCORE, Spots
from foveate.progress import Progress
from foveate.threads import in_parallel

SEARCH_EVERY = 8  # frames
CROWD = 50  # spots, from which looking round each costs as much as searching everywhere
STILL_IN_SIGHT = 0.75  # of the last frame's spots; with fewer, the whole frame is searched


def _sure(finder: Finder, rows: Array) -> Array:
    return rows[rows[:, SCORE] >= finder.sure_odds]


def _beyond(rows: Array, near: Array, reach: float) -> Array:
    return rows[distances(rows, near).min(axis=1, initial=np.inf) > reach]


def _search_block(finder: Finder, frames: list[Array], before: Array) -> list[Array]:
    """The spots of consecutive frames, given those of the frame `before` them."""
    found = [finder.find(frames[-1])] * len(frames)
    if len(found[-1]) > CROWD:
        return [*map(finder.find, frames[:-1]), found[-1]]
    searched: list[Array | None] = [None] * len(frames)
    ends = np.vstack([before, found[-1]])
    for index, frame in enumerate(frames[:-1]):
        searched[index] = near = np.vstack([before, _beyond(ends, before, 2 * finder.diameter)])[:, :2]
        found[index] = finder.find(frame, near)
        if len(_sure(finder, found[index])) < STILL_IN_SIGHT * len(_sure(finder, before)):
            found[index], searched[index] = finder.find(frame), None
        before = found[index]
    for index in reversed(range(len(frames) - 1)):  # Newcomers are followed back to where they entered.
        if (known := searched[index]) is not None:
            newcomers = _beyond(_sure(finder, found[index + 1]), known, 2 * finder.diameter)
            if len(newcomers):
                found[index] = finder.find(frames[index], np.vstack([known, newcomers[:, :2]]))
    return found


def _blocks(view: View) -> Iterator[list[Array]]:
    frames = view.frames()
    yield [next(frames)]
    while block := list(islice(frames, SEARCH_EVERY)):
        yield block


def _search(finder: Finder, goes_on: Callable[[], bool]) -> tuple[list[Array], list[int]]:
    counts: list[int] = []
    rows, found = [], [np.empty((0, COLUMNS), np.float32)]
    for frames in _blocks(finder.view):
        found = _search_block(finder, frames, found[-1])
        rows.append(np.vstack(found))
        counts += map(len, found)
        if not goes_on():
            break
    return rows, counts


def find_spots(finders: Sequence[Finder], progress: Progress) -> Spots:
    """If `progress` is told to finish early, the spots are those of the frames that both views have done."""
    done, blocks = count(), 2 * (len(finders[0].view) / SEARCH_EVERY + 2)

    def goes_on() -> bool:
        progress.update(next(done) / blocks, "Finding markers")
        return not progress.finish_early.is_set()

    rows, counts = zip(*in_parallel(lambda finder: _search(finder, goes_on), finders), strict=True)
    frames = min(map(len, counts))  # Fewer than all if the search was stopped early.
    kept = [np.vstack(own)[: sum(count[:frames])] for own, count in zip(rows, counts, strict=True)]
    diameter = (finders[0].diameter + finders[1].diameter) / 2
    sizes = tuple(finder.fitter.sizes for finder in finders)
    return Spots.gather(kept, np.array([count[:frames] for count in counts]), diameter, sizes)
