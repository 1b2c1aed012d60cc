"""Layers. Each maps float32 arrays whose last axis is the channels, and says how to go back.

A layer keeps nothing of a pass, so several threads can run one network at once.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from foveate.arrays import Array

Activation: TypeAlias = Literal["linear", "relu", "sigmoid"]
# Takes the loss's gradient at the output, which it may overwrite. Gives the gradient at the input
# (unspecified for a first layer) and at each of the layer's parameters.
Backward: TypeAlias = Callable[[Array], tuple[Array, list[Array]]]


def sigmoid(logits: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(0.5 * logits)


def softmax(logits: Array) -> Array:
    odds = np.exp(np.maximum(logits - logits.max(-1, keepdims=True), -60))
    return odds / odds.sum(-1, keepdims=True)


def random_weights(shape: tuple[int, ...], activation: Activation, rng: np.random.Generator) -> Array:
    """Weights (..., outputs) that keep the size of a signal from layer to layer."""
    variance = (2 if activation == "relu" else 1) / np.prod(shape[:-1])
    return rng.normal(0, np.sqrt(variance), shape).astype(np.float32)


class Layer(ABC):
    @abstractmethod
    def parameters(self) -> list[Array]:
        """The arrays that training changes in place."""

    @abstractmethod
    def run(self, inputs: Array, is_first: bool = False) -> tuple[Array, Backward]:
        """The outputs and the way back. A first layer is spared the gradient at its input."""

    def __call__(self, inputs: Array) -> Array:
        return self.run(inputs)[0]


@dataclass(eq=False)
class Dense(Layer):
    """Fully connected: (samples, inputs) to (samples, outputs)."""

    weights: Array
    bias: Array
    activation: Activation

    @classmethod
    def random(cls, inputs: int, outputs: int, activation: Activation, rng: np.random.Generator) -> Dense:
        weights = random_weights((inputs, outputs), activation, rng)
        return cls(weights, np.zeros(outputs, np.float32), activation)

    def parameters(self) -> list[Array]:
        return [self.weights, self.bias]

    def run(self, inputs: Array, is_first: bool = False) -> tuple[Array, Backward]:
        outputs = inputs @ self.weights
        outputs += self.bias
        if self.activation == "relu":
            np.maximum(outputs, 0, out=outputs)
        elif self.activation == "sigmoid":
            outputs = sigmoid(outputs)

        def backward(gradient: Array) -> tuple[Array, list[Array]]:
            if self.activation == "relu":
                gradient *= outputs > 0
            elif self.activation == "sigmoid":
                gradient *= outputs * (1 - outputs)
            at_input = gradient if is_first else gradient @ self.weights.T
            return at_input, [inputs.T @ gradient, gradient.sum(0)]

        return outputs, backward


@dataclass(eq=False)
class Network(Layer):
    """Layers one after another."""

    layers: list[Layer]

    @classmethod
    def dense(
        cls,
        widths: list[int],
        rng: np.random.Generator,
        hidden: Activation = "relu",
        last: Activation = "linear",
    ) -> Network:
        """A fully connected network. `widths` runs from the inputs to the outputs."""
        activations = [hidden] * (len(widths) - 2) + [last]
        return cls(
            [Dense.random(*shape, rng) for shape in zip(widths, widths[1:], activations, strict=False)]
        )

    def parameters(self) -> list[Array]:
        return [array for layer in self.layers for array in layer.parameters()]

    def __call__(self, inputs: Array) -> Array:
        for layer in self.layers:
            inputs = layer(inputs)
        return inputs

    def run(self, inputs: Array, is_first: bool = False) -> tuple[Array, Backward]:
        ways_back = []
        for depth, layer in enumerate(self.layers):
            inputs, way_back = layer.run(inputs, is_first and depth == 0)
            ways_back.append(way_back)

        def backward(gradient: Array) -> tuple[Array, list[Array]]:
            gradients: list[Array] = []
            for way_back in reversed(ways_back):
                gradient, own = way_back(gradient)
                gradients[:0] = own
            return gradient, gradients

        return inputs, backward


@dataclass(eq=False)
class Branches(Layer):
    """Two subnetworks side by side: one takes the first `split` inputs, the other the rest."""

    split: int
    layers: list[Layer]

    def parameters(self) -> list[Array]:
        return Network(self.layers).parameters()

    def run(self, inputs: Array, is_first: bool = False) -> tuple[Array, Backward]:
        left, left_back = self.layers[0].run(inputs[:, : self.split], is_first)
        right, right_back = self.layers[1].run(inputs[:, self.split :], is_first)

        def backward(gradient: Array) -> tuple[Array, list[Array]]:
            at_left, of_left = left_back(gradient[:, : left.shape[1]])
            at_right, of_right = right_back(gradient[:, left.shape[1] :])
            return np.hstack([at_left, at_right]), of_left + of_right

        return np.hstack([left, right]), backward
