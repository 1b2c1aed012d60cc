"""Shadows of synthetic markers, and of things that are not markers, to add to a video's own background."""

import numpy as np

from foveate.arrays import Array
from foveate.markers.centring import SIGMAS_PER_DIAMETER

BLURRED, ACCOMPANIED = 0.35, 0.5  # the shares of markers that move fast, and that have a close neighbour
LONGEST_BLUR = 1.1  # diameters that a marker travels in one exposure


class Stamps:
    """Draws shadows (count, side, side) at `places`, which are (side,) or (x and y, side), in diameters."""

    def __init__(self, places: Array, flatness: float, seed: int | np.random.Generator = 0) -> None:
        self.across, self.down = np.broadcast_to(places, (2, places.shape[-1])).astype(np.float32)
        self.flatness = flatness
        self.rng = np.random.default_rng(seed)

    def blobs(self, centres: Array, sizes: Array, angles: Array | float = 0.0) -> Array:
        """Ellipses of depth 1, whose `sizes` (count, 2) lie along and across `angles`."""
        along, across = self._axes(centres, angles)
        return self._profile((along / _each(sizes[:, 0])) ** 2 + (across / _each(sizes[:, 1])) ** 2)

    def single_markers(self, centres: Array) -> Array:
        """Markers a little larger or smaller than usual, some smeared by motion."""
        count = len(centres)
        sizes = self._spread(0.82, 1.2, count)[:, None] * self._spread(0.93, 1.07, count, 2)
        angles, shadows = self._angles(count), np.empty((count, len(self.down), len(self.across)), np.float32)
        fast = self.rng.random(count) < BLURRED
        shadows[~fast] = self.blobs(centres[~fast], sizes[~fast], angles[~fast])
        path = _each_way(angles[fast]) * self.rng.random((fast.sum(), 1)) ** 2 * LONGEST_BLUR
        moments = [self.blobs(centres[fast] + t * path, sizes[fast], angles[fast]) for t in (-0.35, 0, 0.35)]
        shadows[fast] = np.mean(moments, axis=0)
        return shadows

    def markers(self, count: int) -> Array:
        """Markers as the candidate filter presents them, some of them two that have merged."""
        centres = self.rng.normal(0, 0.045, (count, 2))
        pairs = int(ACCOMPANIED * count)
        gaps = 0.2 + 1.3 * self.rng.random(pairs) ** 2
        towards = _each_way(self._angles(pairs)) * gaps[:, None]
        # Two markers that merge give one candidate, between them.
        merged = gaps < self.rng.uniform(0.5, 0.65, pairs)
        centres[:pairs] -= towards * np.where(merged, self.rng.uniform(0.3, 0.5, pairs), 0.05)[:, None]
        shadows = self.single_markers(centres)
        shadows[:pairs] += self.single_markers(centres[:pairs] + towards) * _each(
            self._spread(0.7, 1.3, pairs)
        )
        crowded = self.rng.permutation(count)[: count // 3]
        shadows[crowded] += self._bystanders(len(crowded), 0.55)
        crossed = self.rng.permutation(count)[: count // 10]
        wires = self._rods(self.rng.normal(0, 0.6, (len(crossed), 2)), 9, 9)
        shadows[crossed] += wires * _each(self.rng.uniform(0.2, 1, len(crossed)))
        return shadows

    def impostors(self, count: int) -> Array:
        """The ends, bends and crossings of wires and screws, spots of the wrong size, and near misses."""
        each = count // 10

        def near() -> Array:
            return self.rng.normal(0, 0.1, (each, 2))

        def end() -> Array:
            return self._rods(near(), self.rng.uniform(0, 0.3, each), self.rng.uniform(1.2, 4, each))

        large = self._spread(1.9, 4, each)[:, None] * self._spread(0.85, 1.2, each, 2)
        return np.concatenate([
            end() * _each(self._spread(0.8, 2.2, each)),
            np.maximum(end(), end()),
            self._strokes(2 * each),
            self._corners(each),
            self._stubs(2 * each),
            0.7 * (self._rods(near(), 9, 9) + self._rods(near(), 9, 9) * _each(self.rng.random(each))),
            self.blobs(near(), large, self._angles(each)) * _each(self._spread(0.7, 2.5, each)),
            self._bystanders(each, 0.6) + self._bystanders(each, 0.7) * _each(self.rng.random(each) < 0.5),
        ])  # fmt: skip

    def _stubs(self, count: int) -> Array:
        """Short, even rods such as an electrode's tip, often on a lead. Two markers would have a waist."""
        lengths, centres = self.rng.uniform(0.65, 1.5, count), self.rng.normal(0, 0.05, (count, 2))
        behind, angles = lengths * self.rng.random(count) ** 3, self._angles(count)
        stubs = self._rods(centres, behind, lengths - behind, (0.55, 0.92), angles)
        ends = np.where(self.rng.random(count) < 0.5, -behind, lengths - behind)
        leads = self._rods(centres + ends[:, None] * _each_way(angles), 0, 9, (0.3, 0.5))
        return stubs * _each(self._spread(1, 1.8, count)) + leads * _each(
            self.rng.uniform(-0.3, 0.7, count).clip(0)
        )

    def _strokes(self, count: int) -> Array:
        """Dense lines with two bends, as in lead letters and clips, seen at the end or at the first bend."""
        lengths = self.rng.uniform(0.6, 1.4, (3, count))
        angles = self._angles(count) + np.cumsum(self.rng.uniform(-1.7, 1.7, (3, count)), axis=0)
        steps = lengths[..., None] * np.stack([_each_way(each) for each in angles])
        starts = np.cumsum(steps, axis=0) - steps - steps[0] * (self.rng.random((count, 1)) < 0.4)
        starts += self.rng.normal(0, 0.07, (count, 2))
        lines = [self._rods(starts[n], 0, lengths[n], (0.9, 1.3), angles[n]) for n in range(3)]
        return np.max(lines, axis=0) * _each(self._spread(1.2, 3, count))

    def _corners(self, count: int) -> Array:
        along, across = self._axes(self.rng.normal(0, 0.1, (count, 2)), self._angles(count))
        inward = (along + 0.4) * _each(self._spread(0.5, 2.5, count)) - np.abs(across)
        return (0.5 + 0.5 * np.tanh(inward * _each(self._spread(2, 8, count)))) * _each(
            self._spread(0.8, 3, count)
        )

    def _bystanders(self, count: int, nearest: float) -> Array:
        return self.single_markers(
            _each_way(self._angles(count)) * self.rng.uniform(nearest, 1.8, (count, 1))
        )

    def _rods(
        self,
        centres: Array,
        behind: Array | float,
        ahead: Array | float,
        widths: tuple[float, float] = (0.5, 1.7),
        angles: Array | None = None,
    ) -> Array:
        along, across = self._axes(centres, self._angles(len(centres)) if angles is None else angles)
        beyond = along - along.clip(-_each(behind), _each(ahead))
        return self._profile((beyond**2 + across**2) / _each(self._spread(*widths, len(centres))) ** 2)

    def _profile(self, squared_distance: Array) -> Array:
        """The shape that `centring` fits."""
        q = np.minimum(squared_distance * (SIGMAS_PER_DIAMETER**2 / 2), 8)
        return np.exp(-q * (1 - self.flatness + self.flatness * q))

    def _axes(self, centres: Array, angles: Array | float) -> tuple[Array, Array]:
        x, y = self.across - _each(centres[:, 0]), self.down[:, None] - _each(centres[:, 1])
        cos, sin = _each(np.cos(angles)), _each(np.sin(angles))
        return x * cos + y * sin, y * cos - x * sin

    def _angles(self, count: int) -> Array:
        return self.rng.uniform(0, 2 * np.pi, count)

    def _spread(self, low: float, high: float, *shape: int) -> Array:
        return np.exp(self.rng.uniform(np.log(low), np.log(high), shape))


def _each(values: Array | float) -> Array:
    return np.asarray(values, np.float32).reshape(-1, 1, 1)


def _each_way(angles: Array) -> Array:
    return np.c_[np.cos(angles), np.sin(angles)]
