"""Judges the unclear links again, by the markers' distances over many frames before and after each.

Unclear are the links that had a small margin, and those at which two markers touched.
"""

from __future__ import annotations

import logging
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from foveate.arrays import Array
from foveate.markers.tracking.association.motion import runs
from foveate.markers.tracking.detection.spots import NONE, take
from foveate.markers.tracking.draft import Draft, Worry
from foveate.markers.tracking.identity.labelling import CLEAR_MARGIN, CloseCall, Labels
from foveate.markers.tracking.identity.model import PARTNER_WEIGHT, PARTNERS, distance_odds

log = logging.getLogger(__name__)

HINDSIGHT = 50  # frames on either side of a link
MAY_BE = "in these frames it may be {other}"
LEAST_VARIANCE = 0.1  # of a mean distance, in pixels squared


def _distances(points: Array, marker: int, nearest: slice) -> Array:
    """(2, markers): over the `nearest` frames that show a marker, its distances' means and variances."""
    near = points[np.flatnonzero(np.isfinite(points[:, marker, 0]))[nearest]]
    apart = np.ma.masked_invalid(np.linalg.norm(near - near[:, [marker]], axis=2))
    return np.array([apart.mean(axis=0).filled(np.nan), apart.var(axis=0).filled(np.nan)])


def _margin(call: CloseCall, points: Array, extent: float) -> float:
    """The log odds for each marker that it is itself after the link, and not its rival."""
    same = np.arange(points.shape[1])
    rival, margin = same.copy(), 0.0
    rival[call.markers] = call.instead
    for marker in call.markers.tolist():
        before = _distances(points[: call.frame], marker, slice(-HINDSIGHT, None))
        for sign, becomes in (1, same), (-1, rival):
            if becomes[marker] != NONE:
                after = take(_distances(points[call.frame :], becomes[marker], slice(HINDSIGHT)).T, becomes).T
                variance = np.where(same == marker, np.nan, before[1] + after[1] + LEAST_VARIANCE)
                odds = distance_odds(after[0] - before[0], variance, extent)[np.argsort(variance)[:PARTNERS]]
                margin += sign * PARTNER_WEIGHT * np.nansum(odds)
    return margin / len(call.markers)


def _encounters(points: Array, firm: Array, diameter: float) -> Iterator[tuple[CloseCall, int]]:
    """Where two markers touch in 3D and are not both measured; and the frame at which they next do."""
    for marker in range(points.shape[1]):
        frames = np.flatnonzero(~firm[:, marker])
        near = np.linalg.norm(points[frames] - points[frames, marker, None], axis=2) < diameter
        for other in np.flatnonzero(near.any(axis=0)).tolist():
            if other != marker and (other > marker or firm[frames[near[:, other]], other].all()):
                pair = np.array([marker, other])
                clear = runs(firm[:, marker] & firm[:, other])
                for before, after in pairwise(clear):
                    between = points[before.stop - 1 : after.start + 1, pair]
                    if (np.linalg.norm(between[:, 0] - between[:, 1], axis=1) < diameter).any():
                        yield CloseCall((before.stop + after.start) // 2, pair, pair[::-1]), after.stop


def _worries(call: CloseCall, frames: int) -> Iterator[Worry]:
    """From the link on; and before one in the first half too, since a name belongs to the greater part."""
    for marker, other in zip(call.markers.tolist(), call.instead.tolist(), strict=True):
        for one, rival in (marker, other), (other, marker):
            if one != NONE:
                yield Worry(one, range(call.frame, frames), "from here on it may be {other}", rival)
                if 0 < 2 * call.frame < frames:
                    yield Worry(one, range(call.frame), MAY_BE, rival)


def review_links(draft: Draft, points: Array, labels: Labels, diameter: float) -> None:
    """Exchange two tracks from where they were clearly confused, and doubt the links that stay unclear."""
    firm, frames = np.asarray(draft.measured.all(axis=2)), len(points)
    measured = np.where(firm[..., None], points, np.nan)
    calls, exchanges = [], 0
    links = [*_encounters(points, firm, diameter), *((call, 0) for call in labels.close_calls)]
    now = np.append(np.arange(draft.markers), NONE)  # Where each marker's later frames have gone.
    for call, stop in sorted(links, key=lambda link: link[0].frame):
        call = CloseCall(call.frame, now[call.markers], now[call.instead])
        margin = _margin(call, measured[: stop or None], labels.extent)
        if stop and margin < -CLEAR_MARGIN:
            draft.exchange(int(call.markers[0]), int(call.markers[1]), slice(call.frame, None))
            measured[call.frame :, call.markers] = measured[call.frame :, call.instead]
            now = np.select([now == each for each in call.markers], list(call.instead), now)
            exchanges += 1
        elif margin < CLEAR_MARGIN and 0 < stop < frames:  # Their next encounter is judged anew.
            pairs = zip(call.markers.tolist(), call.instead.tolist(), strict=True)
            draft.worries += [Worry(one, range(call.frame, stop), MAY_BE, other) for one, other in pairs]
        elif margin < CLEAR_MARGIN:
            calls.append(call)
    first: dict[tuple[int, int], int] = {}
    for call in calls:
        draft.worries += [
            worry
            for worry in _worries(call, frames)
            if first.setdefault((worry.marker, worry.other), call.frame) == call.frame
        ]
    log.info(
        "Of %d unclear links, %d were swaps and %d leave a lasting doubt", len(links), exchanges, len(calls)
    )
