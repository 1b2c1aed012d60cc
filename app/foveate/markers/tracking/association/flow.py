"""The markers' joint motion: what step the surely paired markers around a place took in a frame."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from foveate.arrays import Array
from foveate.markers.kernels import compiled, dot, invert, rank
from foveate.markers.tracking.detection.spots import NONE, Spots
from foveate.markers.tracking.rig import Rig

NEIGHBOURS = 8


class Flow(NamedTuple):
    """The steps from frame t to t + 1 are rows first[t] to first[t + 1]. Lengths are about pixels."""

    first: Array
    middles: Array  # (steps, 3)
    steps: Array  # (steps, 3)
    unrest: Array  # (frames,): how much a marker's own motion, beyond the flow, changes in a frame


@compiled
def flow_at(first: Array, middles: Array, steps: Array, t: int, place: Array, own: float, out: Array) -> None:
    """Write the step at `place`, from a local affine fit. Steps within `own` of it may be its own."""
    near, gaps, count = np.empty(NEIGHBOURS, np.int64), np.empty(NEIGHBOURS), 0
    for k in range(first[t], first[t + 1]):
        gap = (
            (middles[k, 0] - place[0]) ** 2
            + (middles[k, 1] - place[1]) ** 2
            + (middles[k, 2] - place[2]) ** 2
        )
        if gap > own * own:
            count = rank(near, gaps, count, k, gap)
    normal, moments, terms = np.zeros((4, 4)), np.zeros((3, 4)), np.ones(4)
    usual = gaps[(count - 1) // 2] if count else 1.0
    for k in range(count):
        weight = (usual / (gaps[k] + usual / 2)) ** 2
        for axis in range(3):
            terms[axis + 1] = (middles[near[k], axis] - place[axis]) / np.sqrt(usual)
        for i in range(4):
            for j in range(4):
                normal[i, j] += weight * terms[i] * terms[j]
            for axis in range(3):
                moments[axis, i] += weight * terms[i] * steps[near[k], axis]
    for i in range(4):
        normal[i, i] += 0.05 if i else 1e-3
    invert(normal)
    for axis in range(3):
        out[axis] = dot(normal[0], moments[axis])


@compiled
def _flow_at_each(first: Array, middles: Array, steps: Array, own: float) -> Array:
    flows = np.empty_like(steps)
    for t in range(len(first) - 1):
        for k in range(first[t], first[t + 1]):
            flow_at(first, middles, steps, t, middles[k], own, flows[k])
    return flows


def measure_flow(spots: Spots, ideal: Array, partner: Array, rig: Rig) -> Flow:
    after = spots.links[0]
    paired = np.flatnonzero(partner[spots.of_view(0)] != NONE)
    points = rig.triangulate(ideal[np.c_[paired, partner[paired]]]).astype(np.float32)
    moving = (after[paired] != NONE) & (after[partner[paired]] != NONE)
    moving &= partner[after[paired]] == after[partner[paired]]
    origins = paired[moving]
    steps = points[np.searchsorted(paired, after[origins])] - points[moving]
    middles = points[moving] + steps / 2
    first = np.searchsorted(spots.frame[origins], np.arange(spots.frames + 1))
    own = steps - _flow_at_each(first, middles, steps, spots.diameter)

    going_on = np.isin(after[origins], origins)
    changes = ((own[np.searchsorted(origins, after[origins[going_on]])] - own[going_on]) ** 2).mean(axis=1)
    usual = float(np.median(changes)) if len(changes) else (spots.diameter / 4) ** 2
    frames = spots.frame[origins[going_on]] + 1
    sizes = np.sqrt(np.minimum(changes, spots.diameter**2))
    total, count = (
        np.convolve(np.bincount(frames, weights, spots.frames), np.ones(3))[1:-1] for weights in (sizes, None)
    )
    unrest = (total + np.sqrt(usual)) / (count + 1)
    return Flow(first, middles, steps, np.maximum(unrest, spots.diameter / 60))
