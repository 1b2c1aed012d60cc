"""Recognising a track in another run on the same videos, by where it was seen."""

from collections.abc import Sequence

import numpy as np

from foveate.arrays import Array
from foveate.markers.tracks import Source, Tracks

SAME_MARKER_PX = 2.0
MOST_COMPARED = 200


def is_measured(source: Array) -> Array:
    return (source == Source.SEEN) | (source == Source.MANUAL)


def sightings_of(tracks: Tracks, marker: int) -> Array:
    """Rows of (frame, view, x, y): a track's measured points."""
    frames, views = np.nonzero(is_measured(tracks.source[:, marker]))
    return np.c_[frames, views, tracks.points2d[frames, marker, views]].astype(np.float32)


def agreement(sightings: Sequence[Array], tracks: Tracks, within: range) -> Array:
    """For each set of sightings and each track, the share of those `within` that it passes through."""
    shares = np.zeros((len(sightings), len(tracks.names)))
    for share, rows in zip(shares, sightings, strict=True):
        start, stop = np.searchsorted(rows[:, 0], [within.start, within.stop])
        rows = rows[start : stop : (stop - start) // MOST_COMPARED + 1]
        frames, views = rows[:, :2].T.astype(int)
        distance = np.linalg.norm(tracks.points2d[frames, :, views] - rows[:, None, 2:], axis=-1)
        share[:] = (distance < SAME_MARKER_PX).sum(axis=0) / max(len(rows), 1)
    return shares
