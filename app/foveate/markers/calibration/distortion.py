"""Distortions: each takes ideal pixels to recorded ones by its own rule, and all invert alike."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from foveate.arrays import Array

_PROBES = np.array([[0, 0], [0.01, 0], [0, 0.01]])[:, None]


class Warp(ABC):
    """A `markers.camera.Distortion`. Points are (..., 2), and NaN stays NaN."""

    @abstractmethod
    def to_raw(self, points: Array) -> Array: ...

    def to_ideal(self, points: Array) -> Array:
        """By Newton's method, so that the two directions agree to a millionth of a pixel."""
        raw = np.asarray(points, float).reshape(-1, 2)
        ideal, active = raw.copy(), np.flatnonzero(np.isfinite(raw).all(axis=1))
        for _ in range(20):
            here, right, below = self.to_raw(ideal[active] + _PROBES)
            (ex, ey), (a, c), (b, d) = (raw[active] - here).T, (right - here).T * 100, (below - here).T * 100
            step = np.c_[d * ex - b * ey, a * ey - c * ex] / np.maximum(a * d - b * c, 0.05)[:, None]
            ideal[active] += step.clip(-200, 200)
            active = active[np.hypot(*step.T) > 1e-3]
            if not len(active):
                break
        return ideal.reshape(np.shape(points))


@dataclass(frozen=True, eq=False)
class PolynomialWarp(Warp):
    """An image intensifier's pincushion and S-shaped distortion, as a polynomial displacement.

    A polynomial runs wild where it saw no data, so beyond `radius` the displacement stays as at the rim.
    """

    circle: Array  # x, y and radius, in ideal pixels
    coefficients: Array  # (terms, 2), in pixels, for `monomials`

    def to_raw(self, points: Array) -> Array:
        unit = (points - self.circle[:2]) / self.circle[2]
        unit = unit / np.maximum(np.hypot(unit[..., :1], unit[..., 1:]), 1)
        return points + monomials(unit, degree_of(len(self.coefficients))) @ self.coefficients


@dataclass(frozen=True, eq=False)
class LookupWarp(Warp):
    """XMALab's lookup table: the displacement (rows, columns, 2) from each ideal pixel to its source."""

    shifts: Array

    def to_raw(self, points: Array) -> Array:
        last = np.array(self.shifts.shape[1::-1]) - 1
        inside = np.nan_to_num(points).clip(0, last)
        corner = np.minimum(inside.astype(int), last - 1)
        x, y, fraction = corner[..., 0], corner[..., 1], inside - corner
        u, v = fraction[..., :1], fraction[..., 1:]
        top, bottom = ((1 - u) * self.shifts[row, x] + u * self.shifts[row, x + 1] for row in (y, y + 1))
        return points + (1 - v) * top + v * bottom


@dataclass(frozen=True, eq=False)
class LensWarp(Warp):
    """OpenCV's rational lens model, as MayaCam 2.0 stores it."""

    intrinsics: Array  # (3, 3)
    coefficients: Array  # k1, k2, p1, p2, k3, k4, k5, k6

    def to_raw(self, points: Array) -> Array:
        k1, k2, p1, p2, k3, k4, k5, k6 = self.coefficients
        focal, centre = self.intrinsics.diagonal()[:2], self.intrinsics[:2, 2]
        x, y = np.moveaxis((points - centre) / focal, -1, 0)
        r2 = x * x + y * y
        gain = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
        across = x * gain + 2 * p1 * x * y + p2 * (r2 + 2 * x * x)
        down = y * gain + p1 * (r2 + 2 * y * y) + 2 * p2 * x * y
        return np.stack([across, down], -1) * focal + centre


@dataclass(frozen=True, eq=False)
class ChainedWarp(Warp):
    """A lens model that was fitted to pictures which a lookup table had already straightened."""

    lens: Warp
    table: Warp

    def to_raw(self, points: Array) -> Array:
        return self.table.to_raw(self.lens.to_raw(points))


def monomials(points: Array, degree: int) -> Array:
    """1, x, y, x², xy, y², ... of points (..., 2), along the last axis."""
    x, y = (np.polynomial.polynomial.polyvander(points[..., axis], degree) for axis in range(2))
    totals, of_y = np.tril_indices(degree + 1)
    return (x[..., totals - of_y] * y[..., of_y]).reshape(*points.shape[:-1], len(totals))


def degree_of(terms: int) -> int:
    """The degree that has this many monomials."""
    degree = int((2 * terms) ** 0.5) - 1
    if degree < 0 or (degree + 1) * (degree + 2) != 2 * terms:
        raise ValueError(f"no polynomial has {terms} terms")
    return degree
