"""Optimisers. Each changes one network's parameters in place, from their gradients."""

from abc import ABC, abstractmethod

import numpy as np

from foveate.arrays import Array
from foveate.nets.layers import Layer


class Optimiser(ABC):
    def __init__(self, network: Layer, rate: float) -> None:
        self.network, self.rate = network, rate
        self.parameters = network.parameters()
        self.velocities = [np.zeros_like(array) for array in self.parameters]

    @abstractmethod
    def update(self, index: int, gradient: Array, step: int, steps: int) -> None:
        """Change parameter `index` at `step`, counted from 0, of `steps`."""


class Momentum(Optimiser):
    """Classic back-propagation: a constant rate, and a share of the last change."""

    def __init__(self, network: Layer, rate: float, momentum: float) -> None:
        super().__init__(network, rate)
        self.momentum = momentum

    def update(self, index: int, gradient: Array, step: int, steps: int) -> None:
        self.velocities[index] = self.momentum * self.velocities[index] - self.rate * gradient
        self.parameters[index] += self.velocities[index]


class AdamW(Optimiser):
    """Adam with decoupled weight decay. The rate warms up, then falls in a line to zero."""

    MOMENTUM, MEMORY, WARM_UP = 0.9, 0.99, 0.04

    def __init__(self, network: Layer, rate: float = 0.01, decay: float = 0.01) -> None:
        super().__init__(network, rate)
        self.decay = decay
        self.squares = [np.zeros_like(array) for array in self.parameters]

    def update(self, index: int, gradient: Array, step: int, steps: int) -> None:
        rate = self.rate * min((step + 1) / (self.WARM_UP * steps), 1 - step / steps)
        parameter, velocity = self.parameters[index], self.velocities[index]
        velocity *= self.MOMENTUM
        velocity += (1 - self.MOMENTUM) * gradient
        if parameter.ndim > 1:
            parameter *= 1 - rate * self.decay
        parameter -= rate * self._direction(index, gradient, step)

    def _direction(self, index: int, gradient: Array, step: int) -> Array:
        square = self.squares[index]
        square += (1 - self.MEMORY) * (gradient * gradient - square)
        spread = np.sqrt(square / (1 - self.MEMORY ** (step + 1))) + 1e-8
        return self.velocities[index] / (1 - self.MOMENTUM ** (step + 1)) / spread


class Muon(AdamW):
    """AdamW, except that a weight matrix moves equally far along each of its gradient's directions.

    A deep network then learns in far fewer steps, and needs no normalising layers.
    """

    NARROWEST = 16  # A narrower matrix has too few directions to even out.

    def _direction(self, index: int, gradient: Array, step: int) -> Array:
        if gradient.ndim == 1 or gradient.shape[-1] < self.NARROWEST:
            return super()._direction(index, gradient, step)
        ahead = self.MOMENTUM * self.velocities[index] + (1 - self.MOMENTUM) * gradient
        matrix = ahead.reshape(-1, gradient.shape[-1])
        strengths, directions = np.linalg.eigh((matrix.T @ matrix).astype(float))
        evened = directions / np.sqrt(np.abs(strengths) + 1e-5 * strengths[-1] + 1e-30) @ directions.T
        return (matrix @ evened.astype(np.float32)).reshape(gradient.shape) * 3
