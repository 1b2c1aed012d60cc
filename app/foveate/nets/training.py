"""The one training loop."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from foveate.arrays import Array
from foveate.nets.layers import Layer
from foveate.nets.optimisers import Optimiser
from foveate.progress import SILENT, Progress
from foveate.threads import in_parallel


class Batch(NamedTuple):
    """Inputs, and the loss of their outputs, such as `partial(cross_entropy, targets, 1.0)`."""

    inputs: Array
    loss: Callable[[Array], tuple[float, Array]]


Draw = Callable[[np.random.Generator], Iterable[Batch]]


def train(
    optimiser: Optimiser,
    draw: Draw,
    steps: int,
    seed: int = 0,
    *,
    shards: int = 1,
    progress: Progress = SILENT,
    after_step: Callable[[int, float], None] = lambda step, loss: None,
) -> None:
    """Train the optimiser's network in place, on the mean gradient of the batches that `draw` gives.

    Each step calls `draw` once for each of the `shards`, on threads of their own. Every shard has
    its own random numbers, so the result depends on the seed and not on the number of cores.
    `after_step` gets the number of steps done and the last loss.
    """
    generators = np.random.default_rng(seed).spawn(shards)
    learn = partial(_gradients, optimiser.network, draw)
    with threadpool_limits(1, "blas"):
        for step in range(steps):
            progress.update(step / steps, "Training")
            if progress.finish_early.is_set() and step:
                return
            results = [result for shard in in_parallel(learn, generators) for result in shard]
            losses, gradients = zip(*results, strict=True)
            in_parallel(partial(_update, optimiser, gradients, step, steps, shards), range(shards))
            after_step(step + 1, sum(losses) / len(losses))


def _gradients(network: Layer, draw: Draw, rng: np.random.Generator) -> list[tuple[float, list[Array]]]:
    results = []
    for batch in draw(rng):
        outputs, backward = network.run(batch.inputs, is_first=True)
        loss, gradient = batch.loss(outputs)
        results.append((loss, backward(gradient)[1]))
    return results


def _update(
    optimiser: Optimiser, gradients: tuple[list[Array], ...], step: int, steps: int, shards: int, shard: int
) -> None:
    for index in range(len(optimiser.parameters)):
        if index // 2 % shards == shard:  # Weights and biases alternate: share out the layers.
            total = gradients[0][index]
            for other in gradients[1:]:
                total += other[index]
            total /= len(gradients)
            optimiser.update(index, total, step, steps)


def mean_loss(network: Layer, batches: Iterable[Batch]) -> float:
    return float(np.mean([batch.loss(network(batch.inputs))[0] for batch in batches]))
