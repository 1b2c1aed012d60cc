import json
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from foveate.nets.convolution import Coarser, Conv, Halved, Hinted
from foveate.nets.layers import Branches, Dense, Network
from foveate.nets.losses import class_entropy, cross_entropy, squared_error
from foveate.nets.overlap import ENTROPY, overlap_loss
from foveate.nets.packing import pack, unpack


def dense(rng):
    return Network.dense([6, 9, 3], rng), (11, 6)


def branches(rng):
    sides = [Network.dense([4, 5, 3], rng, "sigmoid", "sigmoid"), Network.dense([3, 2], rng)]
    return Network([Branches(4, sides), Dense.random(5, 2, "sigmoid", rng)]), (9, 7)


def u_shaped(rng):
    inner = [Conv.random((3, 3, 3, 16, 20), rng), Conv.random((1, 1, 1, 20, 16), rng, "linear")]
    layers = [
        Conv.random((1, 3, 3, 2, 16), rng),
        Coarser(2, inner),
        Conv.random((1, 3, 3, 16, 3), rng, "linear"),
    ]
    return Network(layers), (2, 3, 5, 4, 2)


def halving(rng):
    layers = [
        Conv.random((1, 3, 3, 1, 16), rng),
        Halved(),
        Halved(flatten=True),
        Dense.random(64, 3, "linear", rng),
    ]
    return Network(layers), (3, 1, 8, 8, 1)


def slope(function, array, direction, step=1e-3):
    start = array.copy()
    array += step * direction
    above = function()
    array[:] = start - step * direction
    below = function()
    array[:] = start
    return (above - below) / (2 * step)


@pytest.mark.parametrize("make", [dense, branches, u_shaped, halving])
def test_gradients_match_finite_differences(make):
    rng = np.random.default_rng(1)
    network, shape = make(rng)
    inputs = rng.normal(size=shape).astype(np.float32)
    outputs, backward = network.run(inputs)
    probe = rng.normal(size=outputs.shape)
    at_input, gradients = backward(probe.astype(np.float32))
    for array, gradient in zip([inputs, *network.parameters()], [at_input, *gradients], strict=True):
        size = float(np.linalg.norm(gradient))
        direction = gradient / size + rng.normal(size=array.shape) / np.sqrt(array.size)
        measured = slope(lambda: np.vdot(network(inputs), probe), array, direction)
        assert measured == pytest.approx(np.vdot(gradient, direction), abs=0.02 * size)


@pytest.mark.parametrize("kind", [squared_error, cross_entropy])
def test_loss_gradients_match_finite_differences(kind):
    targets, weights, logits, direction = np.random.default_rng(0).random((4, 30))
    loss = partial(kind, targets) if kind is squared_error else partial(kind, targets, weights)
    measured = slope(lambda: loss(logits)[0], logits, direction)
    assert measured == pytest.approx(loss(logits)[1] @ direction, rel=1e-4)


def test_the_gradients_of_a_hinted_network_and_of_its_losses_match_finite_differences():
    rng = np.random.default_rng(2)
    parts = [
        Conv.random(shape, rng, "linear") for shape in ((1, 3, 3, 3, 16), (3, 3, 3, 18, 16), (1, 1, 1, 16, 2))
    ]
    network, inputs = Hinted(3, 2, parts), rng.random((1, 4, 5, 6, 5), np.float32)
    truth = rng.random((1, 4, 5, 6, 4), np.float32)

    def overlap(logits):
        loss, gradient = overlap_loss(truth, logits)
        return 2 * (loss + ENTROPY * cross_entropy(truth[..., :2], truth[..., 2:], logits)[0]), gradient

    def classes(logits):
        loss, gradient = class_entropy(np.tile([0.3, 0.7], (120, 1)), logits.reshape(-1, 2))
        return loss, gradient.reshape(logits.shape)

    for loss in overlap, classes:
        outputs, backward = network.run(inputs)
        for array, gradient in zip(network.parameters(), backward(loss(outputs)[1])[1], strict=True):
            size = np.linalg.norm(gradient)
            measured = slope(lambda loss=loss: loss(network(inputs))[0], array, gradient / size, 1e-2)
            assert measured == pytest.approx(size, rel=0.02)


@given(st.tuples(*[st.integers(1, 9)] * 4), st.integers(1, 35), st.sampled_from([1, 3]))
def test_convolution_equals_scipy_at_any_size(shape, outputs, depth):
    rng = np.random.default_rng(0)
    layer = Conv.random((depth, 3, 3, shape[3], outputs), rng, "linear")
    layer.bias += 1
    volume = rng.normal(size=shape).astype(np.float32)
    planes = [
        ndimage.correlate(volume[..., channel], layer.weights[..., channel, -1], mode="constant")
        for channel in range(shape[3])
    ]
    np.testing.assert_allclose(layer(volume[None])[0, ..., -1], sum(planes) + 1, atol=1e-4)


@pytest.mark.parametrize("make", [dense, branches, u_shaped, halving])
def test_a_packed_network_gives_the_same_outputs(make):
    rng = np.random.default_rng(0)
    network, shape = make(rng)
    arrays, inputs = {}, rng.normal(size=shape).astype(np.float32)
    description = json.loads(json.dumps(pack(network, "net", arrays)))
    np.testing.assert_array_equal(unpack(description, arrays)(inputs), network(inputs))
