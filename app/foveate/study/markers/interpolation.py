"""Bridges gaps in 2D tracks with cubic splines, where the user asks for it."""

import numpy as np

from foveate.arrays import Array
from foveate.markers.tracking.association.motion import runs
from foveate.markers.tracks import Source
from foveate.study.markers.sightings import is_measured

SUPPORT = 2  # measured points on each side of a gap


def gap_round(source: Array, frame: int) -> range:
    """The frames round `frame` in which one marker (frames, views) is not measured in both views."""
    return next(
        (gap for gap in runs(is_measured(source).sum(axis=1) < 2) if frame in gap), range(frame, frame)
    )


def bridge(points: Array, source: Array, wanted: Array) -> None:
    """Fill in the `wanted` (frames, views) of one marker that lie between measured points of their view."""
    from scipy.interpolate import CubicSpline

    for view in range(source.shape[1]):
        measured = is_measured(source[:, view])
        known = np.flatnonzero(measured)
        for gap in runs(~measured):
            frames = gap.start + np.flatnonzero(wanted[gap.start : gap.stop, view])
            if len(frames) and gap.start > 0 and gap.stop < len(source):
                after = int(np.searchsorted(known, gap.stop))
                knots = known[max(after - SUPPORT, 0) : after + SUPPORT]
                points[frames, view] = CubicSpline(knots, points[knots, view], bc_type="natural")(frames)
                source[frames, view] = Source.FILLED
