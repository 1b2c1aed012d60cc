"""The U-shaped network that serves both the focuser and the region finder."""

from itertools import pairwise, product

import numpy as np

from foveate.arrays import Array
from foveate.nets.convolution import Coarser, Conv
from foveate.nets.layers import Layer, Network
from foveate.organs.image import sampling
from foveate.progress import SILENT, Progress
from foveate.threads import in_parallel

TILE_VOXELS = 160_000  # A tile's layers then fit the processor's cache and the allocator's free blocks.
HALO = 4


def build(inputs: int, outputs: int, flat: bool, width: int, rng: np.random.Generator) -> Network:
    """Three levels in 3D, or four within a slice. The finest level is the costliest, so it stays 2D."""
    depth, kernel = (1, (1, 3, 3)) if flat else (2, (3, 3, 3))

    def level(outer: int, inner: int, middle: list[Layer]) -> Coarser:
        down, up = Conv.random((*kernel, outer, inner), rng), Conv.random((*kernel, inner, inner), rng)
        return Coarser(depth, [down, *middle, up, Conv.random((1, 1, 1, inner, outer), rng, "linear")])

    deepest: list[Layer] = [level(3 * width, 3 * width, [])] if flat else []
    head = Conv.random((1, 1, 1, width, outputs), rng, "linear")
    head.bias -= 2  # Most voxels are background.
    return Network(
        [
            Conv.random((1, 3, 3, inputs, width), rng),
            Conv.random((1, 3, 3, width, width), rng),
            level(width, 2 * width, [level(2 * width, 3 * width, deepest)]),
            Conv.random((1, 3, 3, width, width), rng),
            head,
        ]
    )


def is_flat(network: Layer) -> bool:
    """Whether the network works within slices."""
    return all(len(weights) == 1 for weights in network.parameters()[::2])


def respond(network: Layer, values: Array, ramps: Array, progress: Progress = SILENT) -> Array:
    """The logits (slices, rows, columns, outputs) for a normalised volume, computed in tiles."""
    flat = is_flat(network)
    extended = np.concatenate([values[:1], values, values[-1:]])
    logits = np.empty((*values.shape, len(network.parameters()[-1])), np.float32)
    halos = np.array([0 if flat else HALO, HALO, HALO])

    def run(tile: tuple[tuple[int, int], ...]) -> None:
        progress.check()
        start, stop = np.transpose(tile)
        low, high = np.maximum(start - halos, 0), np.minimum(stop + halos, values.shape)
        block = extended[low[0] : high[0] + 2, low[1] : high[1], low[2] : high[2]]
        moved = np.c_[ramps[:, :3], ramps @ np.r_[low, 1]]
        outputs = network(sampling.channels(np.ascontiguousarray(block), moved)[None])[0]
        logits[tuple(map(slice, start, stop))] = outputs[tuple(map(slice, start - low, stop - low))]

    in_parallel(run, product(*_cuts(values.shape, flat)))
    return logits


def _cuts(shape: tuple[int, ...], flat: bool) -> list[list[tuple[int, int]]]:
    """For each axis, the tiles' starts and stops. They depend on the shape alone, so results repeat."""
    counts = np.ones(3, int)
    if flat:
        counts[0] = min(shape[0], 2 * int(np.ceil(np.prod(shape) / (TILE_VOXELS / 2))))
    while np.prod(shape / counts) > TILE_VOXELS and not flat:
        counts[np.argmax(shape / counts)] += 1
    edges = [
        np.linspace(0, size, count + 1).astype(int).tolist()
        for size, count in zip(shape, counts, strict=True)
    ]
    return [list(pairwise(line)) for line in edges]
