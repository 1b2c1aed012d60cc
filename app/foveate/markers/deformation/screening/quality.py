"""How good the tracks are on which the results rest."""

from typing import NamedTuple

import numpy as np

from foveate.markers.deformation.fitting import median
from foveate.markers.deformation.result import Deformation
from foveate.markers.tracks import Status


class TrackQuality(NamedTuple):
    """Counts of points. From `one_view` on, it is NaN for a file of points, which does not tell."""

    marker: str
    points: int
    missing: int
    left_out: int  # of the strains
    one_view: float
    filled: float
    set_by_hand: float
    in_doubt: float
    reprojection_median_px: float
    reprojection_95th_percentile_px: float


def track_quality(result: Deformation) -> list[TrackQuality]:
    """Of all markers together, and then of each, from the first frame that has any to the last."""
    recording, record = result.recording, result.recording.record
    seen = np.isfinite(recording.points[..., 0])
    frames = np.flatnonzero(seen.any(1))
    span = slice(frames[0], frames[-1] + 1)
    used = np.isfinite(result.unfiltered[..., 0] + result.shape[:, 0])

    def quality(name: str, markers: slice) -> TrackQuality:
        there, unknown = seen[span, markers], [np.nan] * 6
        counts = int(there.sum()), int((~there).sum()), int(max(there.sum() - used[span, markers].sum(), 0))
        if record is None:
            return TrackQuality(name, *counts, *unknown)
        status, errors = record.status[span, markers], record.reprojection_error[span, markers]
        kinds = [*(status == kind for kind in (Status.ONE_VIEW, Status.FILLED, Status.MANUAL))]
        # A point that one view did not show is put on its ray, and so would flatter the error.
        measured = np.r_[errors[~(kinds[0] | kinds[1])], np.nan]
        tallies = [int((kind & there).sum()) for kind in (*kinds, record.in_doubt[span, markers])]
        return TrackQuality(name, *counts, *tallies, *(float(median(measured, q)) for q in (0.5, 0.95)))

    each = (quality(name, slice(marker, marker + 1)) for marker, name in enumerate(recording.names))
    return [quality("all markers", slice(None)), *each]
