"""From tracklets to one track for each marker, with a doubt at each link that is not clear."""

from __future__ import annotations

import logging
from collections.abc import Iterator

import numpy as np

from foveate.arrays import Array
from foveate.markers.tracking.association.tracklet import Tracklet
from foveate.markers.tracking.detection.spots import NONE, Spots, take
from foveate.markers.tracking.draft import Draft, Worry
from foveate.markers.tracking.identity.candidates import Candidates
from foveate.markers.tracking.identity.labelling import CLEAR_MARGIN, CloseCall, label_candidates
from foveate.markers.tracking.identity.model import PARTNER_WEIGHT, PARTNERS, distance_odds
from foveate.markers.tracking.rig import Rig
from foveate.markers.tracks import Source
from foveate.progress import Progress

log = logging.getLogger(__name__)

LEAP = 2.0  # diameters in a frame
HINDSIGHT = 50  # frames on either side of a link


def _extend(
    picks: Array, merged: Array, tracklet: Tracklet, owners: Array, claimed: Array, spots: Spots
) -> None:
    """Give a tracklet's frames that no marker has, as those in one view, to the marker nearest in time.

    Nothing checks those frames, so they are not given across a leap.
    """
    owned, left = np.flatnonzero(owners != NONE), np.flatnonzero(owners == NONE)
    if not len(owned) or not len(left):
        return
    nearest = owned[np.interp(left, owned, np.arange(len(owned))).round().astype(int)]
    steps = np.linalg.norm(np.diff(take(spots.points, tracklet.picks), axis=0), axis=2)
    leaps = np.r_[0, np.cumsum((steps > LEAP * spots.diameter).any(axis=1))]
    left, marker = left[leaps[left] == leaps[nearest]], owners[nearest[leaps[left] == leaps[nearest]]]
    own, t = tracklet.picks[left], tracklet.start + left
    vacant = (picks[t, marker] == NONE).all(axis=1) & ~(claimed[own] & tracklet.alone[left]).any(axis=1)
    at = t[vacant], marker[vacant]
    picks[at], merged[at] = own[vacant], tracklet.merged[left[vacant]]


def _hindsight(call: CloseCall, points: Array, extent: float) -> float:
    """A link's margin again, from the distances over many frames before and after it."""

    def distances(marker: int, side: slice, nearest: slice) -> tuple[Array, Array]:
        """To each other marker, the mean and the variance; NaN for one that is never seen with it."""
        near = points[side][np.isfinite(points[side, marker, 0])][nearest]
        apart = np.ma.masked_invalid(np.linalg.norm(near - near[:, [marker]], axis=2))
        return apart.mean(axis=0).filled(np.nan), apart.var(axis=0).filled(np.nan)

    becomes, margin = np.arange(points.shape[1]), 0.0
    becomes[call.markers] = call.instead
    for marker in call.markers.tolist():
        before, scatter = distances(marker, slice(call.frame), slice(-HINDSIGHT, None))
        for sign, order in (1, np.arange(len(becomes))), (-1, becomes):
            if order[marker] != NONE:
                after, spread = (
                    take(each, order)
                    for each in distances(order[marker], slice(call.frame, None), slice(HINDSIGHT))
                )
                variance = np.where(np.arange(len(order)) == marker, np.nan, scatter + spread + 0.1)
                partners = np.argsort(variance)[:PARTNERS]
                margin += (
                    sign
                    * PARTNER_WEIGHT
                    * np.nansum(distance_odds(after - before, variance, extent)[partners])
                )
    return margin / len(call.markers)


def _worries(calls: list[CloseCall], points: Array, extent: float) -> Iterator[Worry]:
    """A doubt of identity holds from the link to the end, unless hindsight settles it.

    It also holds before a link in the first half, since the name belongs to the greater part.
    """
    frames, raised = len(points), set[tuple[int, int]]()
    for call in sorted(calls, key=lambda call: call.frame):
        pairs = set(zip(call.markers.tolist(), call.instead.tolist(), strict=True)) - raised
        if not pairs or _hindsight(call, points, extent) > CLEAR_MARGIN:
            continue
        raised |= pairs
        for marker, other in sorted(pairs):
            for one, rival in (marker, other), (other, marker):
                if one != NONE:
                    yield Worry(one, range(call.frame, frames), "from here on it may be {other}", rival)
                    if 0 < 2 * call.frame < frames:
                        yield Worry(one, range(call.frame), "in these frames it may be {other}", rival)


def identify(tracklets: list[Tracklet], spots: Spots, rig: Rig, progress: Progress) -> Draft:
    candidates = Candidates.gather(tracklets, spots, rig)
    labels = label_candidates(candidates, spots.diameter, progress)
    taken, shape = np.flatnonzero(labels.marker != NONE), (spots.frames, labels.marker.max() + 1)
    at = candidates.frame[taken], labels.marker[taken]
    picks, merged = np.full((*shape, 2), NONE, np.int32), np.zeros((*shape, 2), bool)
    points, on = np.full((*shape, 3), np.nan, np.float32), np.full(shape, NONE, np.int32)
    picks[at], merged[at] = candidates.picks[taken], candidates.merged[taken]
    points[at], on[at] = candidates.points[taken], candidates.tracklet[taken]
    claimed = np.zeros(len(spots), bool)
    claimed[picks[(picks != NONE) & ~merged]] = True
    for number, tracklet in enumerate(tracklets):
        holds = on[tracklet.frames] == number
        _extend(
            picks, merged, tracklet, np.where(holds.any(axis=1), holds.argmax(axis=1), NONE), claimed, spots
        )

    users = np.bincount(picks[picks != NONE], minlength=len(spots))
    rough = merged | ((users > 1) | spots.vague)[picks]
    source = np.select([picks == NONE, rough], [Source.MISSING, Source.FILLED], Source.SEEN).astype(np.uint8)
    worries = list(_worries(labels.close_calls, points, labels.extent))
    log.info(
        "%d tracklets make %d tracks, with %d further points. Of %d close links, %d doubts remain",
        *(
            len(tracklets),
            shape[1],
            (candidates.tracklet[taken] == NONE).sum(),
            len(labels.close_calls),
            len(worries),
        ),
    )
    return Draft(take(spots.points, picks).astype(float), source, picks, worries)
