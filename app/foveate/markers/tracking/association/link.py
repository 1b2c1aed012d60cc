"""Links the spots of one view from frame to frame, but only where no other link is plausible.

A step is plausible if it continues the spot's last step, and if the spots around it can take a like
step. The second test needs no history, so fast motion is followed from the first frame.
"""

import numpy as np

from foveate.arrays import Array
from foveate.markers.kernels import compiled, rank

# Lengths are in marker diameters.
REACH = 6.0
CLEAR_LEAD = 0.35
STEADY = 0.8  # a change of step that is plausible even for a marker that moves like no other
CANDIDATES, NEIGHBOURS, AGREEING = 8, 5, 3


@compiled
def _nearest(points: Array, x: float, y: float, start: int, stop: int, reach: float, found: Array) -> int:
    count, gaps = 0, np.empty(len(found))
    for spot in range(start, stop):
        gap = (points[spot, 0] - x) ** 2 + (points[spot, 1] - y) ** 2
        if gap < reach * reach:
            count = rank(found, gaps, count, spot, gap)
    return count


@compiled
def _disagreement(steps: Array, counts: Array, neighbours: Array, step: Array, most: float) -> float:
    """How far the best few neighbours are from being able to take `step`."""
    best, unused, count = np.empty(AGREEING), np.empty(AGREEING, np.int64), 0
    for other in neighbours:
        miss = most * most
        for k in range(counts[other]):
            miss = min(miss, (steps[other, k, 0] - step[0]) ** 2 + (steps[other, k, 1] - step[1]) ** 2)
        count = rank(unused, best, count, other, np.sqrt(miss))
    return best[:count].sum() / max(count, 1)


@compiled
def _costs(points: Array, before: Array, start: int, middle: int, stop: int, diameter: float) -> Array:
    """The cost in pixels of linking each spot from `start` to each spot from `middle`."""
    size = middle - start
    targets, counts = np.empty((size, CANDIDATES), np.int64), np.empty(size, np.int64)
    steps, speeds = np.empty((size, CANDIDATES, 2)), np.zeros((size, 2))
    for i in range(size):
        spot = start + i
        if before[spot] >= 0:
            for axis in range(2):
                speeds[i, axis] = points[spot, axis] - points[before[spot], axis]
        x, y = points[spot, 0] + speeds[i, 0], points[spot, 1] + speeds[i, 1]
        counts[i] = _nearest(points, x, y, middle, stop, REACH * diameter, targets[i])
        for k in range(counts[i]):
            for axis in range(2):
                steps[i, k, axis] = points[targets[i, k], axis] - points[spot, axis]
    costs, around = np.full((size, stop - middle), 1e9), np.empty(NEIGHBOURS + 1, np.int64)
    for i in range(size):
        x, y = np.float64(points[start + i, 0]), np.float64(points[start + i, 1])
        count = _nearest(points[start:middle], x, y, np.int64(0), size, 1e9, around)
        for k in range(counts[i]):
            change = np.hypot(steps[i, k, 0] - speeds[i, 0], steps[i, k, 1] - speeds[i, 1])
            own = (0.5 if before[start + i] >= 0 else 0.25) * change
            costs[i, targets[i, k] - middle] = own + _disagreement(
                steps, counts, around[1:count], steps[i, k], diameter
            )
    return costs


@compiled
def _swerve(points: Array, before: Array, spot: int, successor: int) -> float:
    last = before[spot] if before[spot] >= 0 else spot
    dx = points[successor, 0] - 2 * points[spot, 0] + points[last, 0]
    return np.hypot(dx, points[successor, 1] - 2 * points[spot, 1] + points[last, 1])


@compiled
def _is_clear(costs: Array, i: int, j: int, lead: float) -> bool:
    rivals = 0
    for other in range(costs.shape[0]):
        rivals += other != i and costs[other, j] < costs[i, j] + lead
    for other in range(costs.shape[1]):
        rivals += other != j and costs[i, other] < costs[i, j] + lead
    return rivals == 0


@compiled
def link(points: Array, first: Array, diameter: float) -> Array:
    """See `Spots.links`."""
    links = np.full((3, len(points)), -1, np.int32)
    for spot in range(len(points)):
        links[2, spot] = spot
    for view in range(2):
        for t in range(first.shape[1] - 2):
            start, middle, stop = first[view, t], first[view, t + 1], first[view, t + 2]
            if start == middle or middle == stop:
                continue
            costs = _costs(points, links[1], start, middle, stop, diameter)
            order, lowest, count = np.empty(len(costs), np.int64), np.empty(len(costs)), 0
            for i in range(len(costs)):
                if costs[i].min() < 1e9:
                    count = rank(order, lowest, count, i, costs[i].min())
            for k in range(count):
                i, j = order[k], costs[order[k]].argmin()
                # A jolt raises every cost, so the limit follows the frame's median.
                plausible = lowest[k] < 0.7 * diameter + 2.5 * lowest[(count - 1) // 2]
                plausible = plausible or _swerve(points, links[1], start + i, middle + j) < STEADY * diameter
                if plausible and _is_clear(costs, i, j, CLEAR_LEAD * diameter):
                    links[0, start + i], links[1, middle + j] = middle + j, start + i
                    links[2, middle + j] = links[2, start + i]
    return links
