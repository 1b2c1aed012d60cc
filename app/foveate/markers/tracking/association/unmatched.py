"""Finds the partners of markers that only one view shows clearly.

In the other view such a marker mostly lies on a wire, where the detector is unsure and the fit fails.
That view is searched again along the marker's epipolar line, and every glimpse there becomes a rough
spot. Glimpses come last, so that they never take a marker from a partner that is clearly seen.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from foveate.arrays import Array
from foveate.markers.detection.picture import distances
from foveate.markers.tracking.association.grow import grow_more
from foveate.markers.tracking.association.tracklet import Trail
from foveate.markers.tracking.detection.finder import Finder, log_odds
from foveate.markers.tracking.detection.spots import COLUMNS, LOOKS, NONE, POINT, SCORE, SPREAD, VAGUE, Spots
from foveate.markers.tracking.rig import Rig, epipolar_lines, off_line
from foveate.progress import Progress

FAINTEST, FAINT = 0.04, 0.12  # of the detector's threshold: one glimpse, and a partner's usual one
THROUGHOUT = 0.75  # of the frames
FOLLOWS = 0.6  # how far a partner may stray from the line, against a spot that stands still
PROBED = 4  # frames of a chain, of which half must show a glimpse before the others are read
# In marker diameters:
ON_LINE, STEADY, APART = 0.3, 0.12, 0.4


def _glimpses(finder: Finder, frame: Array, lines: Array, known: Array, rig: Rig, view: int) -> Array:
    """The detections (n, 3) near any of `lines` that are not the spots `known`."""
    found = finder.detector.detect(frame, FAINTEST * finder.detector.threshold)
    gaps = np.abs(off_line(lines[:, None], rig.cameras[view].to_ideal(found[:, :2])))
    new = distances(found, known).min(axis=1, initial=np.inf) > APART * finder.diameter
    return found[(gaps.min(axis=0) < ON_LINE * finder.diameter) & new & finder.view.holds(found[:, :2])]


def _search(
    finder: Finder, view: int, orphans: Array, spots: Spots, rig: Rig, progress: Progress
) -> Iterator[tuple[int, Array]]:
    """Frame by frame, the glimpses in `view` for the `orphans` of the other."""
    ideal = rig.cameras[1 - view].to_ideal(spots.points[orphans])
    lines = epipolar_lines(rig.fundamental if view else rig.fundamental.T, ideal)
    frames = spots.frame[orphans]
    for t, frame in finder.view.some_frames(np.unique(frames)):
        progress.update(t / spots.frames, "Looking for hidden partners")
        own = lines[slice(*np.searchsorted(frames, [t, t + 1]))]
        yield t, _glimpses(finder, frame, own, spots.points[spots.of_frame(view, t)], rig, view)


def _promising(
    finder: Finder, view: int, orphans: Array, spots: Spots, rig: Rig, progress: Progress
) -> Array:
    """Most orphans are simply out of the other camera's sight, and are not worth reading a video for."""
    worth = []
    for chain in np.unique(spots.chain[orphans]):
        own = orphans[spots.chain[orphans] == chain]
        probes = own[:: -(-len(own) // PROBED)]
        hits = sum(len(found) > 0 for _, found in _search(finder, view, probes, spots, rig, progress))
        if 2 * hits >= len(probes):
            worth.append(chain)
    return orphans[np.isin(spots.chain[orphans], worth)]


def _rows(finder: Finder, found: Array) -> Array:
    rows = np.zeros((len(found), COLUMNS), np.float32)
    rows[:, POINT], rows[:, SCORE] = found[:, :2], log_odds(found[:, 2])
    rows[:, SPREAD], rows[:, LOOKS] = 2 * VAGUE * finder.diameter, finder.looks
    return rows


def _is_borne_out(trail: Trail, spots: Spots, orphans: Array, rig: Rig, threshold: float) -> bool:
    """Some wire crosses nearly any line. A true partner is there throughout, and moves with the line."""
    view = 1 - int(np.isin(trail.picks, orphans).sum(axis=0).argmax())
    pairs = trail.picks[trail.alone.all(axis=1)]  # A shared spot lies off the line.
    if len(pairs) < 3:
        return False
    ideal = rig.to_ideal(spots.points[pairs])
    wavering = rig.off_line(ideal[:, 0], ideal[:, 1]).std()
    ideal[:, view] = ideal[:, view].mean(axis=0)
    return bool(
        (trail.picks != NONE).all(axis=1).mean() >= THROUGHOUT
        and np.median(spots.rows[pairs[:, view], SCORE]) > log_odds(np.array(FAINT * threshold))
        and wavering < min(STEADY * spots.diameter, FOLLOWS * rig.off_line(ideal[:, 0], ideal[:, 1]).std())
    )


def adopt_orphans(
    trails: list[Trail],
    contested: list[Array],
    spots: Spots,
    finders: Sequence[Finder],
    rig: Rig,
    progress: Progress,
) -> tuple[list[Trail], list[Array], Spots]:
    """The trails, the contested spots and the table of spots, with those that the glimpses add."""
    is_orphan = spots.unexplained(np.concatenate([trail.picks.ravel() for trail in trails]))
    rows, counts = [], np.zeros((2, spots.frames), int)
    for view, finder in enumerate(finders):
        other, part = spots.of_view(1 - view), progress.part(view / 3, (view + 1) / 3)
        orphans = other.start + np.flatnonzero(is_orphan[other] & (finder.looks is not None))
        orphans = _promising(finder, view, orphans, spots, rig, part.part(0, 0))
        for t, found in _search(finder, view, orphans, spots, rig, part):
            rows.append(_rows(finder, found))
            counts[view, t] = len(found)
    if not counts.any():
        return trails, contested, spots
    more, moved = spots.with_more(np.concatenate(rows), counts)
    trails = [replace(t, picks=np.where(t.picks == NONE, NONE, moved[t.picks])) for t in trails]
    seeds, threshold = moved[is_orphan], finders[0].detector.threshold
    grown = grow_more(trails, more, seeds, rig, progress.part(2 / 3, 1))
    trails += [trail for trail in grown if _is_borne_out(trail, more, seeds, rig, threshold)]
    return trails, [moved[run] for run in contested], more
