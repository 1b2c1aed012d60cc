"""Losses. Each takes a network's outputs last, and gives its value and its gradient there."""

import numpy as np

from foveate.arrays import Array
from foveate.nets.layers import sigmoid, softmax


def squared_error(targets: Array, outputs: Array) -> tuple[float, Array]:
    """Half the squared error, summed over the samples as in classic back-propagation."""
    error = outputs - targets
    return float(np.vdot(error, error)) / 2, error.astype(np.float32, copy=False)


def cross_entropy(targets: Array, weights: Array | float, logits: Array) -> tuple[float, Array]:
    """The mean of `weights` times the binary cross-entropy of each logit against a target in 0 to 1."""
    each = np.maximum(logits, 0) - logits * targets + np.log1p(np.exp(-np.minimum(np.abs(logits), 30)))
    gradient = (sigmoid(logits) - targets) * weights / logits.size
    return float(np.mean(each * weights)), gradient.astype(np.float32, copy=False)


def class_entropy(targets: Array, logits: Array) -> tuple[float, Array]:
    """The mean cross-entropy of each row's softmax against a row of probabilities."""
    chances = softmax(logits)
    loss = -float(np.vdot(targets, np.log(chances + 1e-12))) / len(logits)
    return loss, ((chances - targets) / len(logits)).astype(np.float32, copy=False)
