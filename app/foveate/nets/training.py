"""The one training loop."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from foveate.arrays import Array
from foveate.nets.layers import Layer
from foveate.nets.optimisers import Optimiser
from foveate.progress import SILENT, Progress
from foveate.threads import in_parallel, one_blas_thread


class Batch(NamedTuple):
    """Inputs, and the loss of their outputs, such as `partial(cross_entropy, targets, 1.0)`."""

    inputs: Array
    loss: Callable[[Array], tuple[float, Array]]
    network: int = 0  # which of its task's networks it is for


Draw = Callable[[np.random.Generator], Iterable[Batch]]
AfterStep = Callable[[int, float], None]


class TrainingTask(NamedTuple):
    """What one network is to learn, or several that learn from each other's answers.

    Each step calls `draw` once for each of the `shards`, on threads of their own, and follows the
    mean gradient of all the batches. A batch's loss has been called before the next batch is drawn.
    """

    optimisers: Sequence[Optimiser]
    draw: Draw
    steps: int
    shards: int = 1
    evened: bool = False  # each batch counts alike, so that a hard one cannot drown the others


def train(
    optimiser: Optimiser,
    draw: Draw,
    steps: int,
    seed: int = 0,
    *,
    shards: int = 1,
    progress: Progress = SILENT,
    after_step: AfterStep = lambda step, loss: None,
) -> None:
    """Train the optimiser's network in place."""
    train_together([TrainingTask([optimiser], draw, steps, shards)], seed, progress, after_step)


def train_together(
    tasks: Sequence[TrainingTask], seed: int, progress: Progress, after_step: AfterStep
) -> None:
    """Train several networks in turns, so that all are equally far whenever the user looks or stops.

    `after_step` follows the first task, with the steps done and the last loss. Every shard has its
    own random numbers, so the result depends on the seed and not on the number of cores.
    """
    rng = np.random.default_rng(seed)
    generators = [rng.spawn(task.shards) for task in tasks]
    rounds = tasks[0].steps
    with one_blas_thread():
        for done in range(rounds):
            progress.update(done / rounds, "Training")
            if progress.finish_early.is_set() and done:
                return
            losses = [
                _step(task, own, step)
                for task, own in zip(tasks, generators, strict=True)
                for step in range(done * task.steps // rounds, (done + 1) * task.steps // rounds)
            ]
            after_step(done + 1, losses[0])


def _step(task: TrainingTask, generators: list[np.random.Generator], step: int) -> float:
    """The loss is the first network's."""
    shards = in_parallel(partial(_gradients, task), generators)
    results = [result for shard in shards for result in shard]
    in_parallel(partial(_update, task, results, step), range(task.shards))
    losses = [result.loss for result in results if result.network == 0] or [results[0].loss]
    return sum(losses) / len(losses)


class _Result(NamedTuple):
    network: int
    loss: float
    gradients: list[Array]


def _gradients(task: TrainingTask, rng: np.random.Generator) -> list[_Result]:
    results = []
    for batch in task.draw(rng):
        outputs, backward = task.optimisers[batch.network].network.run(batch.inputs, is_first=True)
        loss, gradient = batch.loss(outputs)
        gradients = backward(gradient)[1]
        if task.evened:
            length = sum(float(np.vdot(one, one)) for one in gradients) ** 0.5
            for one in gradients:
                one /= length + 1e-6
        results.append(_Result(batch.network, loss, gradients))
    return results


def _update(task: TrainingTask, results: list[_Result], step: int, shard: int) -> None:
    for network, optimiser in enumerate(task.optimisers):
        gradients = [result.gradients for result in results if result.network == network]
        for index, (total, *others) in enumerate(zip(*gradients, strict=True)):
            if index // 2 % task.shards == shard:  # Weights and biases alternate: share out the layers.
                for other in others:
                    total += other
                total /= len(gradients)
                optimiser.update(index, total, step, task.steps)


def mean_loss(network: Layer, batches: Iterable[Batch]) -> float:
    return float(np.mean([batch.loss(network(batch.inputs))[0] for batch in batches]))
