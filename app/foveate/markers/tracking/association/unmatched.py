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
from foveate.markers.tracking.association.tracklet import Tracklet
from foveate.markers.tracking.detection.finder import Finder, log_odds
from foveate.markers.tracking.detection.spots import COLUMNS, LOOKS, NONE, POINT, SCORE, SPREAD, VAGUE, Spots
from foveate.markers.tracking.rig import Rig, epipolar_lines, off_line
from foveate.progress import Progress

GLIMPSE_SCORE, PARTNER_SCORE = 0.02, 0.05  # of the detector's threshold: the least, and a partner's median
THROUGHOUT = 0.75  # of the frames
FOLLOWS = 0.6  # how far a partner may stray from the line, against a spot that stands still
PROBED = 4  # frames of a chain, of which half must show a glimpse before the others are read
# In marker diameters:
ON_LINE, STEADY, APART = 0.3, 0.12, 0.4


def _search(
    finder: Finder, view: int, unmatched: Array, spots: Spots, rig: Rig, progress: Progress
) -> Iterator[tuple[int, Array]]:
    """Frame by frame, the new detections (n, 3) in `view` near the lines of the other's `unmatched` spots."""
    ideal = rig.cameras[1 - view].to_ideal(spots.points[unmatched])
    lines = epipolar_lines(rig.fundamental if view else rig.fundamental.T, ideal)
    frames = spots.frame[unmatched]
    moments = rig.alignment.nearest_frames if view else np.arange(spots.frames)
    for row, frame in finder.view.some_frames(np.flatnonzero(np.isin(moments, frames))):
        t = int(moments[row])
        progress.update(t / spots.frames, "Looking for hidden partners")
        found = finder.detector.detect(frame, GLIMPSE_SCORE * finder.detector.threshold)
        found = found[finder.view.holds(found[:, :2])]
        found[:, :2] -= view * rig.alignment.shift[t]
        own = lines[slice(*np.searchsorted(frames, [t, t + 1]))]
        gaps = np.abs(off_line(own[:, None], rig.cameras[view].to_ideal(found[:, :2]))).min(axis=0)
        known = distances(found, spots.points[spots.of_frame(view, t)]).min(axis=1, initial=np.inf)
        yield t, found[(gaps < ON_LINE * finder.diameter) & (known > APART * finder.diameter)]


def _promising(
    finder: Finder, view: int, unmatched: Array, spots: Spots, rig: Rig, progress: Progress
) -> Array:
    """Most unmatched are simply out of the other camera's sight, and are not worth reading a video for."""
    worth = []
    for chain in np.unique(spots.chain[unmatched]):
        own = unmatched[spots.chain[unmatched] == chain]
        probes = own[:: -(-len(own) // PROBED)]
        hits = sum(len(found) > 0 for _, found in _search(finder, view, probes, spots, rig, progress))
        if 2 * hits >= len(probes):
            worth.append(chain)
    return unmatched[np.isin(spots.chain[unmatched], worth)]


def _rows(finder: Finder, found: Array) -> Array:
    rows = np.zeros((len(found), COLUMNS), np.float32)
    rows[:, POINT], rows[:, SCORE] = found[:, :2], log_odds(found[:, 2])
    rows[:, SPREAD], rows[:, LOOKS] = 2 * VAGUE * finder.diameter, finder.looks
    return rows


def _is_borne_out(tracklet: Tracklet, spots: Spots, unmatched: Array, rig: Rig, threshold: float) -> bool:
    """Some wire crosses nearly any line. A true partner is there throughout, and moves with the line."""
    view = 1 - int(np.isin(tracklet.picks, unmatched).sum(axis=0).argmax())
    pairs = tracklet.picks[tracklet.alone.all(axis=1)]  # A shared spot lies off the line.
    if len(pairs) < 3:
        return False
    ideal = rig.to_ideal(spots.points[pairs])
    wavering = rig.off_line(ideal[:, 0], ideal[:, 1]).std()
    ideal[:, view] = ideal[:, view].mean(axis=0)
    return bool(
        (tracklet.picks != NONE).all(axis=1).mean() >= THROUGHOUT
        and np.median(spots.rows[pairs[:, view], SCORE]) > log_odds(np.array(PARTNER_SCORE * threshold))
        and wavering < min(STEADY * spots.diameter, FOLLOWS * rig.off_line(ideal[:, 0], ideal[:, 1]).std())
    )


def match_unmatched(
    tracklets: list[Tracklet],
    spots: Spots,
    finders: Sequence[Finder],
    rig: Rig,
    progress: Progress,
) -> tuple[list[Tracklet], Spots, Array]:
    """The tracklets and the table of spots, with what the glimpses add; and where the old spots now are."""
    is_unmatched = spots.unexplained(np.concatenate([tracklet.picks.ravel() for tracklet in tracklets]))
    rows, counts = [], np.zeros((2, spots.frames), int)
    for view, finder in enumerate(finders):
        other, part = spots.of_view(1 - view), progress.part(view / 3, (view + 1) / 3)
        unmatched = other.start + np.flatnonzero(is_unmatched[other] & (finder.looks is not None))
        unmatched = _promising(finder, view, unmatched, spots, rig, part.part(0, 0))
        for t, found in _search(finder, view, unmatched, spots, rig, part):
            rows.append(_rows(finder, found))
            counts[view, t] = len(found)
    if not counts.any():
        return tracklets, spots, np.arange(len(spots))
    more, moved = spots.with_more(np.concatenate(rows), counts)
    tracklets = [replace(t, picks=np.where(t.picks == NONE, NONE, moved[t.picks])) for t in tracklets]
    seeds, threshold = moved[is_unmatched], finders[0].detector.threshold
    grown = grow_more(tracklets, more, seeds, rig, progress.part(2 / 3, 1))
    tracklets += [tracklet for tracklet in grown if _is_borne_out(tracklet, more, seeds, rig, threshold)]
    return tracklets, more, moved
