"""The first two stages: whether a scan shows a body region, and at which level each slice lies."""

from dataclasses import dataclass

import numpy as np

from foveate.arrays import Array
from foveate.nets.convolution import Conv, Halved
from foveate.nets.layers import Dense, Layer, Network, softmax
from foveate.organs.attention import retina
from foveate.organs.attention.anatomy import Anatomy, Overview, Shape

BANDS = 15  # of levels; one more output says "not this region"
MARGIN = 0.1  # of the organs' span: how far the region goes on past them
STRAY = 0.03  # the chance that a slice's answer means nothing
AS_LIKELY = 0.25  # nats a slice: offsets that fit within this of the best are possible too


@dataclass(frozen=True, eq=False)
class Placement:
    """Where a scan's overview lies in a region."""

    chance: float  # that the scan shows the region, from 0 to 1
    chances: Array  # the same from each slice alone
    levels: Array | None = None  # of each slice; None where the slices have no fixed way up
    slack: float = np.inf  # how far the levels may be off
    is_upside_down: bool = False

    def may_hold(self, shape: Shape) -> Array:
        """For each slice, whether the organ can be in it."""
        if self.levels is None:
            return np.ones(len(self.chances), bool)
        return (self.levels > shape.levels[0] - self.slack) & (self.levels < shape.levels[1] + self.slack)

    def must_hold(self, shape: Shape) -> bool:
        """Whether the scan reaches well past the middle of the organ's usual place, on both sides."""
        if self.levels is None:
            return True
        middle, half = shape.levels.mean(), np.ptp(shape.levels) / 4
        return bool(self.levels[0] < middle - half and middle + half < self.levels[-1])


@dataclass(frozen=True, eq=False)
class Recogniser:
    """A network that says of each retina image in which band of levels it lies, or that it is foreign."""

    network: Layer
    span: Array  # the levels at which the first band starts and the last one ends
    usual: float = 1.0  # the chance that it gives its own training scans

    @classmethod
    def untrained(cls, anatomy: Anatomy, rng: np.random.Generator) -> "Recogniser":
        layers: list[Layer] = []
        for inputs, outputs in (1, 16), (16, 32), (32, 48), (48, 48):
            layers += [Conv.random((1, 3, 3, inputs, outputs), rng), Halved(flatten=inputs == outputs)]
        layers += [Dense.random(48 * (retina.SIDE // 16) ** 2, 64, "relu", rng)]
        margin = MARGIN * np.ptp(anatomy.levels) + anatomy.coarse_spacing[0]
        network = Network([*layers, Dense.random(64, BANDS + 1, "linear", rng)])
        return cls(network, anatomy.levels + np.array([-margin, margin]))

    def bands(self, levels: Array, spread: float) -> Array:
        """(..., BANDS + 1): how near each level is to each band, and to lying outside them all."""
        place = (levels - self.span[0]) / np.ptp(self.span) * BANDS
        near = np.exp(-np.minimum(((place[..., None] - 0.5 - np.arange(BANDS)) / spread) ** 2 / 2, 50))
        inside = np.clip(np.minimum(place, BANDS - place) + 0.5, 0, 1)[..., None]
        return np.concatenate([near * inside, 1 - inside], -1)

    def place(self, overview: Overview, anatomy: Anatomy) -> Placement:
        """A stack's levels rise with its slices, so all of them vote for one offset."""
        answers = softmax(self.network(retina.retina(overview, anatomy)[:, None, ..., None]))
        chances = 1 - answers[:, -1]
        if anatomy.any_way_up:
            best = np.sort(chances)[len(chances) // 3 :]  # Stacks run on past their organ.
            return Placement(min(1.0, float(best.mean()) / self.usual), chances)
        heights = overview.places(0)
        chance, offset, slack = self._fit(answers, heights)
        is_upside_down = self._fit(answers, -heights)[0] > max(0.5, 1.5 * chance)
        return Placement(chance, chances, heights + offset, slack, is_upside_down)

    def _fit(self, answers: Array, heights: Array) -> tuple[float, float, float]:
        band = np.ptp(self.span) / BANDS
        offsets = np.arange(self.span[0] - heights.max(), self.span[1] - heights.min(), band / 3)
        step = len(heights) // 100 + 1
        near = self.bands(offsets[:, None] + heights[::step], 1.5) * answers[::step]
        fits = np.log(near.sum(2) + STRAY).sum(1)
        levels = offsets[fits.argmax()] + heights[::step]
        is_inside = (levels > self.span[0]) & (levels < self.span[1])
        if not is_inside.any():
            return 0.0, offsets[fits.argmax()], band
        # A sliver of a long scan proves less than a scan that is all sliver.
        counted = max(is_inside.sum(), min(len(levels), 2 * band / abs(np.diff(levels)).max(initial=1e-3)))
        chance = near[fits.argmax(), is_inside, :-1].sum() / counted
        possible = offsets[fits > fits.max() - AS_LIKELY * is_inside.sum()]
        slack = band + np.abs(possible - offsets[fits.argmax()]).max()
        return min(1.0, float(chance) / self.usual), offsets[fits.argmax()], float(slack)
