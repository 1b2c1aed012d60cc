"""Convolutional layers, over volumes (batch, slices, rows, columns, channels)."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np

from foveate.arrays import Array
from foveate.nets import kernels
from foveate.nets.layers import Backward, Layer, Network, random_weights
from foveate.nets.tile import LANES

NO_FLOOR = float(np.finfo(np.float32).min)

# Freeing one large block teaches glibc to keep such blocks, instead of paging each array in afresh.
np.empty(30_000_000, np.uint8)


@lru_cache(maxsize=96)
def _offsets(shape: tuple[int, ...], kernel: tuple[int, ...]) -> tuple[Array, Array]:
    """Where each pixel's window starts in the flat padded volume, and where its values lie from there."""
    padded_shape = np.add(shape, (0, *kernel, 0)) - (0, 1, 1, 1, 0)
    strides = np.r_[np.cumprod(padded_shape[:0:-1])[::-1], 1]

    def lattice(sizes: tuple[int, ...], strides: Array) -> Array:
        return np.ravel(sum(np.ix_(*(np.arange(n) * step for n, step in zip(sizes, strides, strict=True)))))

    return lattice(shape[:4], strides[:4]), lattice((*kernel, shape[4]), strides[1:])


def _product(
    source: Array, rows: Array, steps: Array, matrix: Array, bias: Array | None, floor: float
) -> Array:
    width = matrix.shape[1]
    bias = np.zeros(width, np.float32) if bias is None else bias
    if spare := -width % LANES:
        matrix, bias = _widened(matrix, spare), _widened(bias, spare)
    sums = kernels.gathered_product(source, rows, steps, np.ascontiguousarray(matrix), bias, floor)
    return np.ascontiguousarray(sums[:, :width])


def _widened(array: Array, spare: int) -> Array:
    wide = np.zeros((*array.shape[:-1], array.shape[-1] + spare), np.float32)
    wide[..., :-spare] = array
    return wide


def _windows(volume: Array, kernel: tuple[int, ...]) -> tuple[Array, Array, Array]:
    volume = np.ascontiguousarray(volume, np.float32)
    flat = kernels.padded(volume, *(size // 2 for size in kernel)) if max(kernel) > 1 else volume.ravel()
    return flat, *_offsets(volume.shape, kernel)


@dataclass(eq=False)
class Conv(Layer):
    """A convolution that keeps the volume's size. It is fastest with a multiple of 16 outputs."""

    weights: Array  # (slices, rows, columns, inputs, outputs); the first three are odd
    bias: Array
    activation: Literal["linear", "relu"]

    @classmethod
    def random(
        cls, shape: tuple[int, ...], rng: np.random.Generator, activation: Literal["linear", "relu"] = "relu"
    ) -> Conv:
        return cls(random_weights(shape, activation, rng), np.zeros(shape[-1], np.float32), activation)

    def parameters(self) -> list[Array]:
        return [self.weights, self.bias]

    def run(self, inputs: Array, is_first: bool = False) -> tuple[Array, Backward]:
        kernel, (depth, width) = self.weights.shape[:3], self.weights.shape[3:]
        if inputs.shape[4] != depth:  # The compiled loop checks no bounds.
            raise ValueError(f"the layer takes {depth} channels, not {inputs.shape[4]}")
        floor = 0.0 if self.activation == "relu" else NO_FLOOR
        flat, pixels, taps = _windows(inputs, kernel)
        outputs = _product(flat, pixels, taps, self.weights.reshape(-1, width), self.bias, floor)
        shape = (*inputs.shape[:4], -1)

        def backward(gradient: Array) -> tuple[Array, list[Array]]:
            gradient = np.ascontiguousarray(gradient, np.float32).reshape(outputs.shape)
            of_bias = kernels.gate_and_total(gradient, outputs, floor)
            of_weights = _product(flat, taps, pixels, gradient, None, NO_FLOOR).reshape(self.weights.shape)
            if not is_first:
                turned = self.weights[::-1, ::-1, ::-1].swapaxes(3, 4).reshape(-1, depth)
                gradient = _product(*_windows(gradient.reshape(shape), kernel), turned, None, NO_FLOOR)
            return gradient.reshape(shape), [of_weights, of_bias]

        return outputs.reshape(shape), backward


@dataclass(eq=False)
class Coarser(Layer):
    """Adds what `layers` make of the input at half the resolution: one level of a U-shaped network.

    `depth` is 2 to halve the slices too, or 1 to keep them.
    """

    depth: int
    layers: list[Layer]

    def parameters(self) -> list[Array]:
        return Network(self.layers).parameters()

    def run(self, inputs: Array, is_first: bool = False) -> tuple[Array, Backward]:
        share = 1 / (4 * self.depth)
        small, way_back = Network(self.layers).run(kernels.pooled(inputs, self.depth, share))
        if small.shape[4] != inputs.shape[4]:
            raise ValueError("a coarser level must give as many channels as it takes")

        def backward(gradient: Array) -> tuple[Array, list[Array]]:
            at_small, gradients = way_back(kernels.pooled(gradient, self.depth, 1.0))
            return kernels.plus_enlarged(gradient, at_small, self.depth, share), gradients

        return kernels.plus_enlarged(inputs, small, self.depth, 1.0), backward


@dataclass(eq=False)
class Hinted(Layer):
    """A U-shaped network that corrects a rough answer.

    The first `split` channels are the picture, and the others a hint for each output, 0 where there
    is none. `layers` are the way in, the coarser levels and the way out. The hints join the coarser
    levels, which leaves the costly finest level to the picture, and are added to the outputs.
    """

    split: int
    depth: int
    layers: list[Layer]

    GAIN = 4.0  # A hint of 1 is even odds, and one of 0 a logit of minus this.

    def parameters(self) -> list[Array]:
        return Network(self.layers).parameters()

    def run(self, inputs: Array, is_first: bool = False) -> tuple[Array, Backward]:
        share = 1 / (4 * self.depth)
        fine, in_back = self.layers[0].run(inputs[..., : self.split], True)
        hints = np.ascontiguousarray(inputs[..., self.split :])
        pooled = [kernels.pooled(part, self.depth, share) for part in (fine, hints)]
        small, coarse_back = self.layers[1].run(np.concatenate(pooled, -1))
        if small.shape[4] != fine.shape[4]:
            raise ValueError("a coarser level must give as many channels as it takes")
        outputs, out_back = self.layers[2].run(kernels.plus_enlarged(fine, small, self.depth, 1.0))

        def backward(gradient: Array) -> tuple[Array, list[Array]]:
            gradient, of_out = out_back(gradient)
            at_small, of_coarse = coarse_back(kernels.pooled(gradient, self.depth, 1.0))
            at_small = np.ascontiguousarray(at_small[..., : fine.shape[4]])
            gradient, of_in = in_back(kernels.plus_enlarged(gradient, at_small, self.depth, share))
            return gradient, of_in + of_coarse + of_out

        return outputs + self.GAIN * (hints - 1), backward


@dataclass(eq=False)
class Halved(Layer):
    """The mean of each 2 × 2 pixels. With `flatten`, each item of the batch then becomes one row."""

    flatten: bool = False

    def parameters(self) -> list[Array]:
        return []

    def run(self, inputs: Array, is_first: bool = False) -> tuple[Array, Backward]:
        small = kernels.pooled(inputs, 1, 0.25)

        def backward(gradient: Array) -> tuple[Array, list[Array]]:
            return kernels.plus_enlarged(np.zeros_like(inputs), gradient.reshape(small.shape), 1, 0.25), []

        return small.reshape(len(small), -1) if self.flatten else small, backward
