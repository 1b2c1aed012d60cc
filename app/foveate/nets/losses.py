"""Losses. Each takes a network's outputs last, and gives its value and its gradient there."""

import numpy as np

from foveate.arrays import Array
from foveate.nets.layers import sigmoid


def squared_error(targets: Array, outputs: Array) -> tuple[float, Array]:
    """Half the squared error, summed over the samples as in classic back-propagation."""
    error = outputs - targets
    return float(np.vdot(error, error)) / 2, error.astype(np.float32, copy=False)


def cross_entropy(targets: Array, weights: Array | float, logits: Array) -> tuple[float, Array]:
    """The mean of `weights` times the binary cross-entropy of each logit against a target in 0 to 1."""
    each = np.maximum(logits, 0) - logits * targets + np.log1p(np.exp(-np.minimum(np.abs(logits), 30)))
    gradient = (sigmoid(logits) - targets) * weights / logits.size
    return float(np.mean(each * weights)), gradient.astype(np.float32, copy=False)


def overlap_loss(targets: Array, weights: Array, logits: Array, slack: float = 1.0) -> tuple[float, Array]:
    """One less the soft Dice overlap. `slack`, in samples, tames it where there is next to no target."""
    chance = sigmoid(logits)
    shared = 2 * float(np.vdot(weights * chance, targets)) + slack
    total = float(np.vdot(weights, chance * chance + targets * targets)) + slack
    gradient = weights * chance * (1 - chance) * (chance * (2 * shared / total**2) - targets * (2 / total))
    return 1 - shared / total, gradient
