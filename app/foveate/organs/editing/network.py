"""The small network that weighs the cues. It has learnt what boundaries are like, and no organ's name."""

from functools import cache
from importlib import resources

import numpy as np

from foveate.arrays import Array
from foveate.nets.convolution import Coarser, Conv
from foveate.nets.layers import Layer, Network
from foveate.organs.editing.cues import CUES
from foveate.threads import in_parallel

WEIGHTS_FILE = "completion.npz"
MULTIPLE = 8  # Each side is halved three times.
MIRRORS = (), (0, 1), (0, 2), (1, 2)


def build(rng: np.random.Generator) -> Network:
    def level(outer: int, inner: int, middle: list[Layer]) -> Coarser:
        down, up = Conv.random((3, 3, 3, outer, inner), rng), Conv.random((3, 3, 3, inner, inner), rng)
        back = Conv.random((1, 1, 1, inner, outer), rng, "linear")
        back.weights *= 0.3
        return Coarser(2, [down, *middle, up, back])

    return Network(
        [
            Conv.random((1, 3, 3, CUES, 16), rng),
            Conv.random((3, 1, 1, 16, 16), rng),
            level(16, 32, [level(32, 32, [level(32, 48, [])])]),
            Conv.random((1, 3, 3, 16, 16), rng),
            Conv.random((3, 1, 1, 16, 16), rng),
            Conv.random((1, 1, 1, 16, 1), rng, "linear"),
        ]
    )


@cache
def shipped_network() -> Network:
    network = build(np.random.default_rng(0))
    with (resources.files("foveate_resources") / WEIGHTS_FILE).open("rb") as file, np.load(file) as stored:
        for number, parameter in enumerate(network.parameters()):
            parameter[...] = stored[f"arr_{number}"]
    return network


def padded(volume: Array) -> Array:
    """(slices, rows, columns, channels), continued at its far ends to a size that the network takes."""
    return np.pad(volume, [*((0, -size % MULTIPLE) for size in volume.shape[:3]), (0, 0)], "edge")


def respond(cues: Array, order: Array, mirrors: int) -> Array:
    """Each cell's log odds, averaged over mirror images. `order` has the axis of the widest cells first."""
    turned = cues.transpose(*order, 3)
    network, own = shipped_network(), tuple(map(slice, turned.shape[:3]))

    def mirrored(axes: tuple[int, ...]) -> Array:
        return np.flip(network(padded(np.flip(turned, axes))[None])[0, ..., 0][own], axes)

    return np.mean(in_parallel(mirrored, MIRRORS[:mirrors]), 0).transpose(np.argsort(order))
