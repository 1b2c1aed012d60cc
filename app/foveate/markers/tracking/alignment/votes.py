"""Every two spots of the two views vote for the delay and shift that put them on one epipolar line."""

import numpy as np

from foveate.arrays import Array
from foveate.markers.kernels import compiled

MOST_VOTERS = 24  # of a frame's spots in the first view
SHIFT_STEP = 0.5  # pixels; a vote is spread over two steps to either side
SHIFTS = SHIFT_STEP * np.arange(-80, 81)


@compiled
def _vote(
    lines: Array, points: Array, steps: Array, first: Array, t: int, delay: float, votes: Array
) -> None:
    row = int(np.floor(t - delay + 0.5))
    if not 0 <= row < first.shape[1] - 1:
        return
    part = t - delay - row
    side, every = int(part > 0), (first[0, t + 1] - first[0, t]) // MOST_VOTERS + 1
    for j in range(first[1, row], first[1, row + 1]):
        x, y = points[j, 0] + part * steps[j, side, 0], points[j, 1] + part * steps[j, side, 1]
        for i in range(first[0, t], first[0, t + 1], every):
            at = (lines[i, 0] * x + lines[i, 1] * y + lines[i, 2]) / SHIFT_STEP + len(votes) // 2
            if 1 <= at < len(votes) - 2:
                for k in range(int(at) - 1, int(at) + 3):
                    votes[k] += 1 - abs(k - at) / 2


@compiled
def delay_votes(
    lines: Array, points: Array, steps: Array, first: Array, blocks: Array, delays: Array
) -> Array:
    """(blocks, delays): a frame's mean votes for each delay, at the one shift that is best for the block.

    `blocks` (n, 2) are starts and stops. `steps` (spots, 2, 2) are each spot's from the frame before and
    to the frame after.
    """
    best, votes = np.zeros((len(blocks), len(delays))), np.zeros(len(SHIFTS))
    for row in range(len(blocks)):
        start, stop = blocks[row, 0], blocks[row, 1]
        for column in range(len(delays)):
            votes[:] = 0
            for t in range(start, stop):
                _vote(lines, points, steps, first, t, delays[column], votes)
            for count in votes:
                best[row, column] = max(best[row, column], count / (stop - start))
    return best


@compiled
def shift_votes(lines: Array, points: Array, steps: Array, first: Array, delays: Array) -> Array:
    """(frames, SHIFTS): the votes at each frame's delay."""
    votes = np.zeros((len(delays), len(SHIFTS)))
    for t in range(len(delays)):
        _vote(lines, points, steps, first, t, delays[t], votes[t])
    return votes


@compiled
def cheapest_path(costs: Array, start: Array, change: float) -> Array:
    """Viterbi: a column of `costs` for each row, where each change of column costs `change`."""
    total, path = start.copy(), np.empty(len(costs), np.int64)
    changed = np.zeros(costs.shape, np.bool_)
    for t in range(len(costs)):
        path[t] = total.argmin()
        limit = total[path[t]] + change
        for k in range(len(total)):
            changed[t, k] = total[k] > limit
            total[k] = min(total[k], limit) + costs[t, k]
    column = total.argmin()
    for t in range(len(costs) - 1, -1, -1):
        column, path[t] = path[t] if changed[t, column] else column, column
    return path


@compiled
def nearest_partners(lines: Array, points: Array, first: Array, shifts: Array) -> tuple[Array, Array]:
    """For each spot of the first view, the spot nearest its line once shifted, or -1; and its distance."""
    partners, distances = np.full(len(lines), -1), np.full(len(lines), np.inf)
    for t in range(len(shifts)):
        for i in range(first[0, t], first[0, t + 1]):
            for j in range(first[1, t], first[1, t + 1]):
                distance = lines[i, 0] * points[j, 0] + lines[i, 1] * points[j, 1] + lines[i, 2] - shifts[t]
                if abs(distance) < abs(distances[i]):
                    partners[i], distances[i] = j, distance
    return partners, distances
