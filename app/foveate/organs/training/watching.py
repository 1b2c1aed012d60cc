"""What an organ training shows of itself."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from foveate.arrays import Array
from foveate.nets.training import Batch, TrainingTask
from foveate.nets.watch import Snapshot
from foveate.organs.model import OrganModel
from foveate.organs.training.plan import Plan

GALLERY, HELD_OUT_BATCHES = 12, 2


def snapshot_of(
    model: OrganModel, plan: Plan, task: TrainingTask, unseen: Sequence[TrainingTask], step: int, loss: float
) -> Snapshot:
    """`unseen` is the same task on the held-out labels, while there are any."""
    pictures: list[tuple[Array, Array]] = []
    for batch in _finder_batches(task, step, GALLERY):
        pictures += zip(*plan.pictures(batch), strict=True)
        if len(pictures) >= (GALLERY if plan.views else GALLERY // 2):
            break
    samples, targets = (np.array([pair[side] for pair in pictures[:GALLERY]]) for side in (0, 1))
    network = task.optimisers[0].network
    batches = [
        batch for one in unseen for batch in islice(_finder_batches(one, 0, GALLERY), HELD_OUT_BATCHES)
    ]
    validation = float(np.mean([one.loss(network(one.inputs))[0] for one in batches])) if batches else None
    # The default finder's loss is one less its soft Dice.
    dice = None if validation is None or plan.views else 1 - validation
    stage = model.names[0]
    return Snapshot(
        stage, step, task.steps, loss, validation, samples, targets, plan.filters(), lambda: model, dice
    )


def _finder_batches(task: TrainingTask, seed: int, draws: int) -> Iterator[Batch]:
    rng = np.random.default_rng(seed)
    for _ in range(draws):
        for batch in task.draw(rng):
            if batch.network == 0:
                yield batch
            else:  # The finder's patches follow from the focuser's answer.
                batch.loss(task.optimisers[batch.network].network(batch.inputs))
