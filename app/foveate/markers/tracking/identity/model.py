"""What the frames so far have shown of each marker: its motion, its size and its distances to the others.

Each gives log odds that a point is that marker, against a point anywhere among the markers. All three
have heavy tails and a floor, so that no single surprise outweighs the rest.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from foveate.arrays import Array

SHORT_MEMORY, LONG_MEMORY = 12, 200  # frames: for the changes from frame to frame, and for the means
COASTING = 3  # frames for which an unseen marker keeps its speed
PARTNERS = 8  # the steadiest distances of a marker are its evidence
PARTNER_WEIGHT = 0.5  # since eight distances fix only three coordinates
UNKNOWN_STRETCH = 0.05  # the share by which a distance may change, when it has been measured once
SIZE_SPREAD = 0.2  # of the log of a marker's attenuation
SURPRISE = 0.1  # the chance that a motion, a size or a distance breaks with its past

MARKER = np.dtype(
    [
        ("place", float, 3),
        ("steps", float, (3, 3)),  # the last three, the latest first
        ("variance", float),  # of the place's measurement
        ("unrest", float),  # the usual squared miss of a predicted coordinate
        ("size", float, 2),  # in each view, or NaN
        ("count", float),
        ("age", float),  # frames since it was seen
    ]
)
PAIR = np.dtype([(name, float) for name in ("latest", "change", "mean", "scatter", "count", "age")])


def distances_between(first: Array, second: Array) -> Array:
    apart = first[:, None] - second
    return np.sqrt(np.einsum("ijk,ijk->ij", apart, apart))


def distance_odds(miss: Array, variance: Array, extent: float) -> Array:
    """For a distance that misses the expected by `miss`: Student's t, against one anywhere up to `extent`."""
    return np.log(SURPRISE + 0.37 * extent / np.sqrt(variance) / (1 + miss**2 / (3 * variance)) ** 2)


@dataclass(frozen=True)
class Expectation:
    """Of every marker, for the next frame."""

    places: Array  # (markers, 3)
    leeway: Array  # the variance of each of their coordinates
    sizes: Array  # (markers, 2)
    distances: Array  # (markers, markers)
    variance: Array  # of each distance
    weights: Array  # of each distance as evidence
    extent: float

    def own_odds(self, markers: Array, points: Array, sizes: Array) -> Array:
        """(markers, points): from motion, which has a Cauchy density, and from size."""
        leeway = self.leeway[markers, None]
        misses = distances_between(self.places[markers], points) ** 2 / leeway
        motion = np.log(SURPRISE + self.extent**3 / (np.pi**2 * leeway**1.5 * (1 + misses) ** 2))
        unlike = np.nan_to_num(self.sizes[markers, None] - sizes) / SIZE_SPREAD
        return motion + np.log(SURPRISE + (1 - SURPRISE) * np.exp(-(unlike**2) / 2)).sum(axis=2)

    def pair_odds(self, first: Array | int, second: Array, apart: Array, noise: Array) -> Array:
        """From the distances `apart` between markers, measured with the variance `noise`. All broadcast."""
        at = first, second
        return self.weights[at] * distance_odds(
            apart - self.distances[at], self.variance[at] + noise, self.extent
        )


class Model:
    def __init__(self, extent: float, unrest: float) -> None:
        self.markers, self.pairs = np.zeros(0, MARKER), np.zeros((0, 0), PAIR)
        self.extent, self.first_unrest = extent, unrest
        # A step is regressed on the last two: the moments of those, and their products with it.
        self.moments = np.array([[1, 0, 1], [0, 1, 0]], float) * unrest

    def add(self, count: int) -> Array:
        """The numbers of `count` new markers."""
        new = np.zeros(count, MARKER)
        new["size"], new["unrest"] = np.nan, self.markers["unrest"].max(initial=self.first_unrest)
        old, self.markers = self.pairs, np.r_[self.markers, new]
        self.pairs = np.zeros((len(self.markers),) * 2, PAIR)
        self.pairs[: len(old), : len(old)] = old
        return np.arange(len(old), len(self.markers))

    def keep(self, markers: Array) -> None:
        self.markers, self.pairs = self.markers[markers], self.pairs[np.ix_(markers, markers)]

    def pass_frame(self) -> None:
        """Move each marker on by the step that its last two predict. One that is long lost stays."""
        markers, ((a, b, p), (_, c, q)) = self.markers, self.moments.tolist()
        a, c = a * 1.01 + 1e-3, c * 1.01 + 1e-3
        weights = np.array([c * p - b * q, a * q - b * p]) / (a * c - b * b)
        markers["age"] += 1
        self.pairs["age"] += 1
        markers["steps"][:, 1:] = markers["steps"][:, :2] * (markers["age"] <= COASTING)[:, None, None]
        markers["steps"][:, 0] = weights @ markers["steps"][:, 1:]
        markers["place"] += markers["steps"][:, 0]

    def expect(self) -> Expectation:
        """A distance is expected between its latest and its mean value, weighted by their precisions."""
        markers, pairs, age = self.markers, self.pairs, self.markers["age"]
        leeway = markers["variance"] + markers["unrest"] * age**3  # as for a random acceleration
        count = np.maximum(pairs["count"], 1)
        unknown = (UNKNOWN_STRETCH * pairs["mean"] / np.minimum(count, 4 * SHORT_MEMORY)) ** 2 + 1e-3
        short = (pairs["change"] + unknown) * pairs["age"] ** 2
        long = (pairs["scatter"] + unknown) * (1 + pairs["age"] / count)
        share = long / (short + long)
        variance = np.where(pairs["count"] > 0, short * share, np.inf)
        np.fill_diagonal(variance, np.inf)
        ranks = (variance * age**2).argsort(axis=1).argsort(axis=1)  # Those in sight come first.
        chosen = (ranks < PARTNERS) & np.isfinite(variance)
        return Expectation(
            markers["place"],
            np.minimum(leeway, self.extent**2 / 4),
            markers["size"],
            pairs["mean"] + share * (pairs["latest"] - pairs["mean"]),
            np.minimum(variance, self.extent**2),
            PARTNER_WEIGHT * (chosen / 2 + chosen.T / 2),
            self.extent,
        )

    def learn(self, seen: Array, points: Array, variance: Array, sizes: Array) -> None:
        """The markers `seen` are at `points`. Merged ones, which have no size, teach no distance."""
        own = self.markers[seen]
        misses = (points - own["place"]) * ((own["age"] <= COASTING) & (own["count"] > 0))[:, None]
        own["steps"][:, 0] += misses / np.maximum(own["age"], 1)[:, None]
        going_on = (own["age"] == 1) & (own["count"] > 0)
        steps = own["steps"][going_on]
        self.moments += (
            np.einsum("mia,mja->ij", steps[:, 1:], steps)[:, [1, 2, 0]] - self.moments
        ) / SHORT_MEMORY
        own["count"] += 1
        rate = 1 / np.minimum(own["count"], SHORT_MEMORY)
        own["unrest"] += going_on * rate * ((misses**2).mean(axis=1) - own["unrest"])
        known = np.where(np.isnan(own["size"]), sizes, own["size"])
        own["size"] = known + rate[:, None] * np.where(np.isnan(sizes), 0, sizes - known)
        own["place"], own["variance"], own["age"] = points, variance, 0
        self.markers[seen] = own

        firm = np.isfinite(sizes).all(axis=1)
        at, apart = (seen[firm, None], seen[firm]), distances_between(points[firm], points[firm])
        pairs = self.pairs[at]
        change = ((apart - pairs["latest"]) / np.maximum(pairs["age"], 1)) ** 2 - pairs["change"]
        pairs["change"] += (pairs["count"] > 0) * change / pairs["count"].clip(1, SHORT_MEMORY)
        pairs["count"] += 1
        rate, miss = 1 / np.minimum(pairs["count"], LONG_MEMORY), apart - pairs["mean"]
        pairs["mean"] += rate * miss
        pairs["scatter"] = (1 - rate) * (pairs["scatter"] + rate * miss**2)
        pairs["latest"], pairs["age"] = apart, 0
        self.pairs[at] = pairs
