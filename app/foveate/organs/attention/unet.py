"""The U-shaped networks of the focuser and the region finder, and how they answer for a whole volume."""

from collections.abc import Callable, Sequence
from itertools import pairwise, product

import numpy as np

from foveate.arrays import Array
from foveate.nets.convolution import Coarser, Conv, Hinted
from foveate.nets.layers import Layer, Network
from foveate.organs.image import sampling
from foveate.organs.image.mask import Box
from foveate.organs.image.resampling import box_ends
from foveate.progress import SILENT, Progress
from foveate.threads import in_parallel

SLICES_SEEN = 3  # A voxel comes with its two neighbours across the slices.
NO_RAMPS = np.zeros((0, 4))
TILE_VOXELS = 200_000  # A tile's layers then fit the processor's cache and the allocator's free blocks.
HALO = 4


def build(outputs: int, hinted: bool, flat: bool, width: int, deep: bool, rng: np.random.Generator) -> Layer:
    """The finest level is the costliest, so it stays 2D. A `deep` network pays only in a long training."""
    depth, kernel = (1, (1, 3, 3)) if flat else (2, (3, 3, 3))
    widths = [width * times for times in ((2, 4, 6) if deep else (2, 3, 3))]
    levels = 3 if flat or (deep and not hinted) else 2

    def conv(inputs: int, outputs: int, kernel: tuple[int, ...] = kernel) -> Conv:
        return Conv.random((*kernel, inputs, outputs), rng)

    def level(number: int, inputs: int, outputs: int) -> list[Layer]:
        own = widths[number]
        down: list[Layer] = [conv(inputs, own), *([conv(own, own)] if deep else [])]
        if number + 1 < levels:
            down.append(Coarser(depth, level(number + 1, own, own)))
        return [*down, conv(own, own), Conv.random((1, 1, 1, own, outputs), rng, "linear")]

    way_in: list[Layer] = [conv(SLICES_SEEN, width, (1, 3, 3)), conv(width, width, (1, 3, 3))]
    head = Conv.random((1, 1, 1, width, outputs), rng, "linear")
    head.weights /= 4
    way_out: list[Layer] = [conv(width, width, (1, 3, 3)), head]
    if hinted:
        parts = way_in, level(0, width + outputs, width), way_out
        return Hinted(SLICES_SEEN, depth, [Network(part) for part in parts])
    head.bias -= 3  # Most voxels are background.
    return Network([*way_in, Coarser(depth, level(0, width, width)), *way_out])


def is_flat(network: Layer) -> bool:
    """Whether the network works within slices."""
    return all(len(weights) == 1 for weights in network.parameters()[::2])


def plain_inputs(block: Array, box: Box) -> Array:
    return sampling.channels(block, NO_RAMPS)


def respond(
    network: Layer,
    values: Array,
    inputs: Callable[[Array, Box], Array] = plain_inputs,
    progress: Progress = SILENT,
    tile_voxels: int = TILE_VOXELS,
    needed: Sequence[Box] = (),
) -> Array:
    """The logits (outputs, slices, rows, columns) for a normalised volume, computed in tiles.

    `inputs` makes the network's channels for a box, from its values with one more slice at each end.
    If only some boxes are `needed`, the logits elsewhere may be left at 0.
    """
    flat = is_flat(network)
    extended = np.concatenate([values[:1], values, values[-1:]])
    logits = np.zeros((len(network.parameters()[-1]), *values.shape), np.float32)
    halos = np.array([0 if flat else HALO, HALO, HALO])

    def run(tile: tuple[tuple[int, int], ...]) -> None:
        progress.check()
        start, stop = np.transpose(tile)
        if needed:
            parts = np.clip([box_ends(box) for box in needed], start, stop)
            if not len(parts := parts[(parts[:, 0] < parts[:, 1]).all(1)]):
                return
            start, stop = parts[:, 0].min(0), parts[:, 1].max(0)
        low, high = np.maximum(start - halos, 0), np.minimum(stop + halos, values.shape)
        block = np.ascontiguousarray(extended[low[0] : high[0] + 2, low[1] : high[1], low[2] : high[2]])
        outputs = network(inputs(block, tuple(map(slice, low, high)))[None])[0]
        own = outputs[tuple(map(slice, start - low, stop - low))]
        logits[:, *map(slice, start, stop)] = np.moveaxis(own, -1, 0)

    in_parallel(run, product(*_cuts(values.shape, flat, tile_voxels)))
    return logits


def _cuts(shape: tuple[int, ...], flat: bool, tile_voxels: int) -> list[list[tuple[int, int]]]:
    """For each axis, the tiles' starts and stops. They depend on the shape alone, so results repeat."""
    counts = np.ones(3, int)
    if flat:
        counts[0] = min(shape[0], 2 * int(np.ceil(np.prod(shape) / (TILE_VOXELS / 2))))
    while np.prod(shape / counts) > tile_voxels and not flat:
        counts[np.argmax(shape / counts)] += 1
    edges = [
        np.linspace(0, size, count + 1).astype(int).tolist()
        for size, count in zip(shape, counts, strict=True)
    ]
    return [list(pairwise(line)) for line in edges]
