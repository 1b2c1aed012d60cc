"""What a training shows of itself while it runs."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from foveate.arrays import Array


@dataclass(frozen=True, eq=False)
class Snapshot:
    """One moment of a training. It holds copies, so any thread may keep and use it."""

    stage: str  # which network is learning; `step` starts again with each stage
    step: int
    steps: int
    loss: float
    validation_loss: float | None
    samples: Array  # (count, rows, columns): training pictures
    targets: Array  # what the network should say of each: (count,), or a mask like `samples`
    filters: Array  # (count, rows, columns): the first layer's weights
    current: Callable[[], Any]  # gives the detector or the organ model as it was at this step
    held_out_dice: float | None = None  # of an organ network, on patches of the held-out labels


Watch = Callable[[Snapshot], None]


def now_and_then(
    watch: Watch | None, steps: int, snapshot: Callable[[int, float], Snapshot], seconds: float = 0.5
) -> Callable[[int, float], None]:
    """An `after_step` that shows `watch` a snapshot of (step, mean loss since the last one)."""
    losses: list[float] = []
    due = 0.0

    def after_step(step: int, loss: float) -> None:
        nonlocal due
        losses.append(loss)
        if watch and (time.monotonic() >= due or step == steps):
            watch(snapshot(step, sum(losses) / len(losses)))
            losses.clear()
            due = time.monotonic() + seconds

    return after_step
