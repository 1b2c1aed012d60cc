"""The record of one training."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from foveate.arrays import Array
from foveate.nets.watch import Snapshot


@dataclass(eq=False)
class Run:
    name: str
    latest: Snapshot | None = None
    model: Any = None  # what it gave, once it has ended
    seconds: float = 0.0
    _stages: dict[str, list[tuple[float, float, float]]] = field(default_factory=dict)

    def add(self, snapshot: Snapshot) -> None:
        self.latest = snapshot
        validation = np.nan if snapshot.validation_loss is None else snapshot.validation_loss
        self._stages.setdefault(snapshot.stage, []).append((snapshot.step, snapshot.loss, validation))

    def losses(self) -> Array:
        """Rows of step, training loss and validation loss. Stages follow each other, with NaN between."""
        rows, before = [np.zeros((0, 3))], 0.0
        for stage in self._stages.values():
            rows += [np.add(stage, (before, 0, 0)), np.array([[before + stage[-1][0], np.nan, np.nan]])]
            before += stage[-1][0]
        return np.concatenate(rows)
