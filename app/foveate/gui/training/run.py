"""The record of one training."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from foveate.arrays import Array
from foveate.nets.watch import Snapshot

SMOOTHING = 0.04  # the Gaussian's width, as a share of a curve's points


@dataclass(eq=False)
class Run:
    name: str
    number: int = 0  # from 1, once it is listed. It keeps the run's colour when older runs go.
    latest: Snapshot | None = None
    model: Any = None  # what it gave, once it has ended
    summary: str = ""
    seconds: float = 0.0
    _stages: dict[str, list[list[float | None]]] = field(default_factory=dict)

    def add(self, snapshot: Snapshot) -> None:
        self.latest = snapshot
        row = [snapshot.step, snapshot.loss, snapshot.validation_loss, snapshot.held_out_dice]
        self._stages.setdefault(snapshot.stage, []).append(row)

    @property
    def held_out(self) -> tuple[float | None, float | None]:
        """The latest loss and Dice on held-out labels. A training may end by learning from those too."""
        rows = self._stages[self.latest.stage] if self.latest else []
        loss, dice = (next((row[at] for row in rows[::-1] if row[at] is not None), None) for at in (2, 3))
        return loss, dice

    def curves(self) -> Array:
        """Rows of step, loss, held-out loss and held-out Dice. Stages follow each other, with NaN between."""
        rows, before = [np.zeros((0, 4))], 0.0
        for stage in self._stages.values():
            own = np.array(stage, float) + np.array([before, 0, 0, 0])
            before = own[-1, 0]
            rows += [own, np.array([[before, np.nan, np.nan, np.nan]])]
        return np.concatenate(rows)


def smoothed(values: Array) -> Array:
    """A line fitted round each point, which unlike a running mean does not lag at the ends.

    Each stretch between NaNs is smoothed alone.
    """
    result, known = values.copy(), np.flatnonzero(np.isfinite(values))
    for stretch in np.split(known, np.flatnonzero(np.diff(known) > 1) + 1):
        if len(own := values[stretch]) < 3:
            continue
        width = max(SMOOTHING * len(own), 1.0)
        offsets = np.arange(-int(3 * width), int(3 * width) + 1)
        weights, middle = np.exp(-0.5 * (offsets / width) ** 2), slice(offsets[-1], offsets[-1] + len(own))
        count, first, second, total, moment = (
            np.convolve(series, weights * offsets**power)[middle]
            for series, powers in ((np.ones(len(own)), (0, 1, 2)), (own, (0, 1)))
            for power in powers
        )
        fitted = (second * total - first * moment) / (second * count - first**2)
        result[stretch] = np.clip(fitted, own.min(), own.max())
    return result
