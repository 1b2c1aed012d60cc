"""From tracklets to one track for each marker, with a doubt at each link that is not clear."""

from __future__ import annotations

import logging

import numpy as np

from foveate.arrays import Array
from foveate.markers.tracking.association.tracklet import Tracklet
from foveate.markers.tracking.detection.spots import NONE, Spots, take
from foveate.markers.tracking.draft import Draft
from foveate.markers.tracking.identity.candidates import Candidates
from foveate.markers.tracking.identity.hindsight import review_links
from foveate.markers.tracking.identity.labelling import label_candidates
from foveate.markers.tracking.rig import Rig
from foveate.markers.tracks import Source
from foveate.progress import Progress

log = logging.getLogger(__name__)

LEAP = 2.0  # diameters in a frame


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
    draft = Draft(take(spots.points, picks).astype(float), source, picks)
    log.info(
        "%d tracklets make %d tracks, with %d points on no tracklet",
        *(len(tracklets), draft.markers, (candidates.tracklet[taken] == NONE).sum()),
    )
    review_links(draft, points, labels, spots.diameter)
    return draft
