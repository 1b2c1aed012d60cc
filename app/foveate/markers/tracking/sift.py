"""Keeps the tracks that are markers, in a steady order."""

from __future__ import annotations

import numpy as np

from foveate.markers.tracking.draft import Draft
from foveate.markers.tracking.spots import SCORE, Spots, take


def sift(draft: Draft, spots: Spots, most: int | None) -> Draft:
    """At most `most` tracks, from the top of the first view to its bottom."""
    support = np.array(
        [np.nansum(take(spots.rows[:, SCORE], draft.picks[:, m])) for m in range(draft.markers)]
    )
    kept = np.argsort(-support, kind="stable")[:most].tolist()
    return draft.select(sorted(kept, key=lambda marker: np.nanmean(draft.pixels[:, marker, 0, 1])))
