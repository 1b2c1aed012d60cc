"""The second view's spots as they would be at the first camera's moments, for the association alone."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from foveate.arrays import Array
from foveate.markers.alignment import Alignment, between
from foveate.markers.detection.picture import distances
from foveate.markers.tracking.detection.spots import NONE, POINT, SPREAD, Spots, take

INTERPOLATION_ERROR = 0.05  # of the change in a spot's step, midway between two frames


def with_rows(spots: Spots, chosen: Array, counts: Array) -> Spots:
    """A table of the spots `chosen`, of which each picture has `counts` (2, frames)."""
    ends = np.cumsum(counts).reshape(counts.shape)
    return replace(spots, rows=spots.rows[chosen], first=np.c_[[0, ends[0, -1]], ends])


def steps_of(spots: Spots) -> Array:
    """(spots, 2, 2): each spot's step from the frame before and to the frame after; NaN with no link."""
    after, before = (take(spots.points, spots.links[side]) for side in range(2))
    return np.stack([spots.points - before, after - spots.points], axis=1)


def _likely_steps(spots: Spots) -> Array:
    """`steps_of`, where a spot of the second view with no link goes to the likeliest other such spot."""
    steps = steps_of(spots)
    for t in range(spots.frames - 1):
        here, there = spots.of_frame(1, t), spots.of_frame(1, t + 1)
        ending = here.start + np.flatnonzero(spots.links[0, here] == NONE)
        starting = there.start + np.flatnonzero(spots.links[1, there] == NONE)
        if len(ending) and len(starting):
            apart = distances(spots.points[ending] + np.nan_to_num(steps[ending, 0]), spots.points[starting])
            mutual = apart.argmin(axis=0)[apart.argmin(axis=1)] == np.arange(len(ending))
            ending, starting = ending[mutual], starting[apart.argmin(axis=1)[mutual]]
            steps[ending, 1] = steps[starting, 0] = spots.points[starting] - spots.points[ending]
    return steps


def retime(spots: Spots, alignment: Alignment) -> tuple[Spots, Array]:
    """The aligned table, and the recorded spot that each of its spots comes from."""
    if not alignment.corrects:
        return spots, np.arange(len(spots))
    rows = alignment.nearest_rows
    counts = np.diff(spots.first)
    counts[1] = np.where(rows < 0, 0, counts[1, rows])
    frames = np.repeat(np.arange(spots.frames), counts[1])
    own = np.arange(len(frames)) + (spots.first[1, rows] - np.cumsum(counts[1]) + counts[1])[frames]
    origin = np.r_[np.arange(spots.first[1, 0]), own]
    aligned = with_rows(spots, origin, counts)
    second = aligned.rows[aligned.of_view(1)]
    second[:, POINT] -= alignment.shift[frames]
    part = (alignment.moments - rows)[frames, None]
    if part.any():
        steps = _likely_steps(spots)
        ahead = np.where(part[:, 0] > 0, 1, 0)
        neighbour = spots.links[1 - ahead, own]
        behind, toward = steps[own, 1 - ahead], steps[own, ahead]
        toward = np.nan_to_num(np.where(np.isnan(toward), behind, toward))
        beyond = np.where(neighbour[:, None] == NONE, np.nan, steps[neighbour, ahead])
        way = np.stack([-behind, 0 * toward, toward, toward + beyond]) * np.sign(part)
        second[:, POINT] += between(way, np.abs(part))
        bend = np.linalg.norm(np.fmax(np.abs(toward - behind), np.abs(beyond - toward)), axis=1)
        bend = np.where(np.isnan(bend), np.linalg.norm(toward, axis=1), bend)
        second[:, SPREAD] = np.hypot(second[:, SPREAD], 2 * np.abs(part[:, 0]) * INTERPOLATION_ERROR * bend)
    return aligned, origin
