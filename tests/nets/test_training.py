from functools import partial

import numpy as np
import pytest

from foveate.errors import Cancelled
from foveate.nets.layers import Network
from foveate.nets.losses import cross_entropy
from foveate.nets.optimisers import AdamW, Momentum, Muon
from foveate.nets.training import Batch, mean_loss, train
from foveate.progress import Progress


def quadrants(rng):
    points = rng.normal(size=(64, 2)).astype(np.float32)
    return [Batch(points, partial(cross_entropy, points.prod(1, keepdims=True) > 0, 1.0))]


def fresh():
    return Network.dense([2, 16, 16, 1], np.random.default_rng(0))


@pytest.mark.parametrize("optimiser", [AdamW, Muon, partial(Momentum, rate=0.3, momentum=0.5)])
def test_learns_what_no_line_separates(optimiser):
    network = fresh()
    train(optimiser(network), quadrants, 300)
    assert mean_loss(network, quadrants(np.random.default_rng(9))) < 0.15


def test_a_seed_repeats_the_result_on_any_number_of_cores(monkeypatch):
    def trained(seed):
        network = fresh()
        train(AdamW(network), quadrants, 10, seed, shards=3)
        return network.parameters()[0]

    first = trained(1)
    monkeypatch.setattr("foveate.threads.WORKERS", 1)
    np.testing.assert_array_equal(first, trained(1))
    assert not np.array_equal(first, trained(2))


def test_cancel_raises_and_finishing_early_does_not():
    def run(event):
        progress, done = Progress(), []

        def after_step(step, loss):
            done.append(step)
            if step == 3:
                getattr(progress, event).set()

        train(AdamW(fresh()), quadrants, 100, progress=progress, after_step=after_step)
        return done

    assert run("finish_early") == [1, 2, 3]
    with pytest.raises(Cancelled):
        run("cancel")
