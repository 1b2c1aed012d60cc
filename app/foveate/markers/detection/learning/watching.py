"""Trains a detector's network in sight of whoever watches."""

from collections.abc import Callable
from copy import deepcopy
from functools import cache

import numpy as np

from foveate.arrays import Array
from foveate.markers.detection.detector import Detector
from foveate.nets.training import Batch, mean_loss
from foveate.nets.watch import Snapshot, Watch, now_and_then

SHOWN = 24  # samples of each class
SECONDS_BETWEEN = 0.05  # snapshots; the whole training takes about a second


def watching(
    watch: Watch | None,
    stage: str,
    steps: int,
    detector: Detector,
    held_out: Callable[[], tuple[Batch, Array]],
) -> Callable[[int, float], None]:
    """An `after_step` for `train`. `held_out` gives a batch that is not learnt from, and its classes."""
    held_out = cache(held_out)

    def snapshot(step: int, loss: float) -> Snapshot:
        (batch, classes), frozen = held_out(), deepcopy(detector)
        shown = np.stack([_some(np.flatnonzero(classes == value)) for value in (1, 0)], axis=1).ravel()
        side = round(batch.inputs.shape[1] ** 0.5)
        samples, filters = batch.inputs[shown], frozen.network.parameters()[0].T
        pictures = samples.reshape(-1, side, side), classes[shown], filters.reshape(-1, side, side)
        return Snapshot(
            stage, step, steps, loss, mean_loss(frozen.network, [batch]), *pictures, lambda: frozen
        )

    return now_and_then(watch, steps, snapshot, SECONDS_BETWEEN)


def _some(indices: Array) -> Array:
    return indices[np.linspace(0, len(indices) - 1, SHOWN).astype(int)]
