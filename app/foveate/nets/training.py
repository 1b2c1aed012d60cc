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


Draw = Callable[[np.random.Generator], Iterable[Batch]]
AfterStep = Callable[[int, float], None]


class Course(NamedTuple):
    """What one network is to learn.

    Each step calls `draw` once for each of the `shards`, on threads of their own, and follows the
    mean gradient of all the batches.
    """

    optimiser: Optimiser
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
    train_together([Course(optimiser, draw, steps, shards)], seed, progress, after_step)


def train_together(courses: Sequence[Course], seed: int, progress: Progress, after_step: AfterStep) -> None:
    """Train several networks in turns, so that all are equally far whenever the user looks or stops.

    `after_step` follows the first course, with the steps done and the last loss. Every shard has its
    own random numbers, so the result depends on the seed and not on the number of cores.
    """
    rng = np.random.default_rng(seed)
    generators = [rng.spawn(course.shards) for course in courses]
    rounds = courses[0].steps
    with one_blas_thread():
        for done in range(rounds):
            progress.update(done / rounds, "Training")
            if progress.finish_early.is_set() and done:
                return
            losses = [
                _step(course, own, step)
                for course, own in zip(courses, generators, strict=True)
                for step in range(done * course.steps // rounds, (done + 1) * course.steps // rounds)
            ]
            after_step(done + 1, losses[0])


def _step(course: Course, generators: list[np.random.Generator], step: int) -> float:
    shards = in_parallel(partial(_gradients, course), generators)
    losses, gradients = zip(*(result for shard in shards for result in shard), strict=True)
    in_parallel(partial(_update, course, gradients, step), range(course.shards))
    return sum(losses) / len(losses)


def _gradients(course: Course, rng: np.random.Generator) -> list[tuple[float, list[Array]]]:
    results = []
    for batch in course.draw(rng):
        outputs, backward = course.optimiser.network.run(batch.inputs, is_first=True)
        loss, gradient = batch.loss(outputs)
        gradients = backward(gradient)[1]
        if course.evened:
            length = sum(float(np.vdot(one, one)) for one in gradients) ** 0.5
            for one in gradients:
                one /= length + 1e-6
        results.append((loss, gradients))
    return results


def _update(course: Course, gradients: tuple[list[Array], ...], step: int, shard: int) -> None:
    for index, (total, *others) in enumerate(zip(*gradients, strict=True)):
        if index // 2 % course.shards == shard:  # Weights and biases alternate: share out the layers.
            for other in others:
                total += other
            total /= len(gradients)
            course.optimiser.update(index, total, step, course.steps)


def mean_loss(network: Layer, batches: Iterable[Batch]) -> float:
    return float(np.mean([batch.loss(network(batch.inputs))[0] for batch in batches]))
