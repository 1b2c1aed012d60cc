"""The loss of a network that outlines several things at once, compiled since it reads every voxel."""

import numpy as np
from numba import njit

from foveate.arrays import Array
from foveate.nets.layers import sigmoid

ENTROPY = 3  # its weight. Overlap alone would let small things drown the boundaries of large ones.
SLACK = 0.001  # of the voxels: it tames the overlap where there is next to no target


def overlap_loss(truth: Array, logits: Array) -> tuple[float, Array]:
    """One less the soft Dice overlap, and the gradient of that plus cross-entropy, for each output.

    `truth` is (..., 2 × outputs): the targets from 0 to 1, then how far each is known.
    """
    chances = sigmoid(logits).reshape(-1, logits.shape[-1])
    loss = _to_gradient(truth.reshape(len(chances), -1), chances, SLACK * len(chances))
    return float(loss), chances.reshape(logits.shape)


@njit(cache=True, nogil=True, fastmath=True)
def _to_gradient(truth: Array, chances: Array, slack: float) -> float:
    count, outputs = chances.shape
    shared, total = np.zeros(outputs, np.float32), np.zeros(outputs, np.float32)
    for voxel in range(count):
        for k in range(outputs):
            chance, target, weight = chances[voxel, k], truth[voxel, k], truth[voxel, outputs + k]
            shared[k] += weight * chance * target
            total[k] += weight * (chance * chance + target * target)
    loss, counted = 0.0, 1e-6
    for k in range(outputs):
        overlap = (2 * shared[k] + slack) / (total[k] + slack)
        if total[k] > slack:
            loss, counted = loss + 1 - overlap, counted + 1
        shared[k], total[k] = overlap, 2 / (total[k] + slack)
    each = np.float32(ENTROPY / count)
    for voxel in range(count):
        for k in range(outputs):
            chance, target = chances[voxel, k], truth[voxel, k]
            of_overlap = (chance - chance * chance) * (chance * shared[k] - target) * total[k]
            chances[voxel, k] = truth[voxel, outputs + k] * (of_overlap + (chance - target) * each)
    return loss / counted
