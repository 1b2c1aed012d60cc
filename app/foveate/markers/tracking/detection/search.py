"""Streams the videos through the detector, and centres what it finds.

The whole frame is searched now and then, and wherever a marker of the frame before or after has no
counterpart. In between, the detector looks only round the spots of the neighbouring frames. The longer
no marker comes or goes, the rarer the searches of the whole frame.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import islice

import numpy as np

from foveate.arrays import Array
from foveate.markers.detection.picture import distances, within
from foveate.markers.tracking.detection.finder import Finder
from foveate.markers.tracking.detection.spots import COLUMNS, SCORE, Spots
from foveate.progress import Progress
from foveate.threads import in_parallel

FIRST_BLOCK, LONGEST_BLOCK = 8, 32  # frames from one search of the whole frame to the next
BLOCK_PIXELS = 2**25  # at most, in a block longer than the first
CROWD = 50  # spots, from which looking round each costs as much as searching everywhere
AS_CONVINCING = 0.9  # of the median log odds
NEAREST, FARTHEST = 2.0, 4.0  # diameters round each known spot that are searched


def _markers(finder: Finder, rows: Array) -> Array:
    """The sure spots. Those beyond the usual number must be about as convincing as the rest."""
    sure, count = rows[rows[:, SCORE] >= finder.sure_odds], finder.detector.appearance.count
    if not 0 < count < len(sure):
        return sure
    best = np.sort(sure[:, SCORE])[-count:]
    return sure[sure[:, SCORE] >= min(best[0], AS_CONVINCING * best[count // 2])]


def _longest_step(finder: Finder, known: Array, found: Array, reach: float) -> float:
    """How far the markers among `known` are from those `found`; infinite if one has none of its own."""
    gaps = distances(_markers(finder, known), found)
    if not gaps.size:
        return np.inf if len(gaps) else 0.0
    step = float(gaps.min(axis=1).max())
    has_own = step < finder.diameter or (gaps.min(axis=0) <= reach).sum() >= len(gaps)  # Two may merge.
    return step if step <= reach and has_own else np.inf


def _search_block(
    finder: Finder, frames: list[Array], before: Array, is_calm: bool
) -> tuple[list[Array], bool]:
    """The spots of consecutive frames, given those of the frame `before` them; and whether it was calm.

    In a calm block nearly every marker is clear, and none is lost.
    """
    found = [finder.find(frames[-1])] * len(frames)
    if len(found[-1]) > CROWD:
        return [*map(finder.find, frames[:-1]), found[-1]], False
    reach = farthest = FARTHEST * finder.diameter
    ends, unsearched, step = np.vstack([before, found[-1]])[:, :2], [], 0.0
    for index, frame in enumerate(frames[:-1]):
        near = before[:, :2]
        if not is_calm:  # A faint marker may be missed for a while, so its places at both ends are watched.
            near = np.vstack([near, ends[~within(ends, near, farthest / 2)]])
        if step < farthest:
            found[index] = finder.find(frame, near, reach)
            step = _longest_step(finder, before, found[index], reach)
        if step < farthest:
            unsearched.append(index)
        else:
            found[index], is_calm = finder.find(frame), False
            step = _longest_step(finder, before, found[index], farthest)
        reach = min(NEAREST * finder.diameter + 2 * step, farthest) if is_calm else farthest
        before = found[index]
    for index in reversed(unsearched):  # Newcomers are followed back to where they entered.
        later = found[index + 1][found[index + 1][:, SCORE] >= finder.sure_odds]
        if within(later, found[index], farthest / 2).all() and len(later) <= len(found[index]):
            continue
        found[index] = finder.find(frames[index], np.vstack([found[index], later])[:, :2], farthest)
        if _longest_step(finder, later, found[index], farthest) > farthest:
            found[index] = finder.find(frames[index])
    nearly_all = finder.detector.appearance.count - 1
    clear = np.median([np.sum(rows[:, SCORE] >= finder.sure_odds) for rows in found])
    return found, bool(len(unsearched) == len(frames) - 1 and min(clear, *map(len, found)) >= nearly_all)


def _search(finder: Finder, goes_on: Callable[[int], bool]) -> tuple[list[Array], list[int]]:
    counts: list[int] = []
    rows, found, is_calm = [], [np.empty((0, COLUMNS), np.float32)], False
    frames, length = finder.view.frames(), 1
    longest = int(np.clip(BLOCK_PIXELS // np.prod(finder.view.shape), FIRST_BLOCK, LONGEST_BLOCK))
    while block := list(islice(frames, length)):
        found, is_calm = _search_block(finder, block, found[-1], is_calm)
        length = min(max(2 * length, FIRST_BLOCK), longest) if is_calm else FIRST_BLOCK
        rows.append(np.vstack(found))
        counts += map(len, found)
        if not goes_on(len(block)):
            break
    return rows, counts


def find_spots(finders: Sequence[Finder], progress: Progress) -> Spots:
    """If `progress` is told to finish early, the spots are those of the frames that both views have done."""
    done: list[int] = []

    def goes_on(frames: int) -> bool:
        done.append(frames)
        progress.update(sum(done) / (2 * len(finders[0].view)), "Finding markers")
        return not progress.finish_early.is_set()

    rows, counts = zip(*in_parallel(lambda finder: _search(finder, goes_on), finders), strict=True)
    frames = min(map(len, counts))  # Fewer than all if the search was stopped early.
    kept = [np.vstack(own)[: sum(count[:frames])] for own, count in zip(rows, counts, strict=True)]
    diameter = (finders[0].diameter + finders[1].diameter) / 2
    sizes = tuple(finder.fitter.sizes for finder in finders)
    return Spots.gather(kept, np.array([count[:frames] for count in counts]), diameter, sizes)
