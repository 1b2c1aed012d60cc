"""One camera's view of the calibration object, in parameters that a few beads already determine well.

With the object centred, a point X turned to (x, y, z) falls at `c + (s (x, y) + m) / (1 + s z / f)`.
The unknown is 1 / f, so a parallel projection is an ordinary start, and a mirrored picture is just a
negative value. Distortion is a sum of polynomial displacement fields.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from foveate.arrays import Array
from foveate.markers.calibration.distortion import PolynomialWarp, monomials
from foveate.markers.camera import Camera, Distortion

# Lengths in the picture are in units of half its longer side, from its centre.
TURN, SHIFT, LOG_SCALE, POWER, LOG_ASPECT, PRINCIPAL, FIELDS = (
    slice(0, 3), slice(3, 5), slice(5, 6), slice(6, 7), slice(7, 8), slice(8, 10), slice(10, None),
)  # fmt: skip
USUAL_POWER = 0.17  # a focal length of three picture widths
_LEEWAY = [1, 1, 1, 10, 10, 1, 0.1, 0.04, 0.3, 0.3]
_FIELD_LEEWAY = 0.05
_DEGREE = 5
_TERMS = [(total - of_y, of_y) for total in range(_DEGREE + 1) for of_y in range(total + 1)]


def _field(across: dict[tuple[int, int], int], down: dict[tuple[int, int], int]) -> Array:
    return np.array([[across.get(term, 0), down.get(term, 0)] for term in _TERMS], float)


NO_FIELDS = np.zeros((0, len(_TERMS), 2))
INTENSIFIER_FIELDS = np.array(
    [
        _field({(3, 0): 1, (1, 2): 1}, {(2, 1): 1, (0, 3): 1}),  # pincushion: r² along the radius
        _field({(2, 1): -1, (0, 3): -1}, {(3, 0): 1, (1, 2): 1}),  # S-shaped: r² across it
    ]
)


def free_fields(degree: int) -> Array:
    """Every displacement up to `degree` that the pinhole itself cannot make."""
    curved = [term for term in _TERMS if 2 <= sum(term) <= degree]
    across = [_field({term: 1}, {}) for term in [(0, 1), *curved] if term != (2, 0)]
    return np.array(across + [_field({}, {term: 1}) for term in curved if term != (0, 2)])


@dataclass(frozen=True, eq=False)
class View:
    size: tuple[int, int]
    points: Array  # (n, 3): the beads, about their mean
    rotation: Array  # what TURN starts from
    values: Array
    usual: Array  # what the values are drawn towards, where the beads leave them open
    fields: Array

    @classmethod
    def start(cls, size: tuple[int, int], points: Array, affine: Array, power: float) -> View:
        """From a parallel projection `affine` (2, 4), in pixels."""
        left, scales, right = np.linalg.svd(affine[:, :3], full_matrices=False)
        rows, half = left @ right, max(size) / 2
        values = np.zeros(10)
        values[SHIFT] = (affine[:, 3] - (np.array(size) - 1) / 2) / half
        values[LOG_SCALE], values[POWER] = np.log(scales.mean() / half), power
        return cls(size, points, np.r_[rows, [np.cross(*rows)]], values, values, NO_FIELDS)

    def with_fields(self, fields: Array) -> View:
        values, usual = (np.r_[each[:10], np.zeros(len(fields))] for each in (self.values, self.usual))
        return replace(self, values=values, usual=usual, fields=fields)

    @property
    def is_mirrored(self) -> bool:
        return bool(self.values[POWER][0] < 0)

    def pixels(self) -> Array:
        return self._pixels(self.values[None])[0]

    def fitted(self, beads: Array, seen: Array, noise: float | Array, steps: int = 3) -> tuple[View, Array]:
        """The view that puts `beads` at the pixels `seen`, and how unsure it is (n, 2, 2) of every bead.

        Gauss-Newton with Cauchy weights, so a few wrong matches do no harm.
        """
        values, count = self.values, len(self.values)
        prior = np.r_[_LEEWAY, np.full(count - 10, _FIELD_LEEWAY)] ** -2.0
        for step in range(steps):
            probed = self._pixels(values + 1e-6 * np.eye(count + 1, count, -1))
            slopes = np.moveaxis(probed[1:] - probed[0], 0, -1) / 1e-6
            misses = seen - probed[0, beads]
            squares = (misses**2).sum(axis=1)
            weights = np.repeat(1 / (noise**2 + (squares / 9 if step else 0 * squares)), 2)
            rows = slopes[beads].reshape(-1, count)
            covariance = np.linalg.inv((rows.T * weights) @ rows + np.diag(prior))
            change = covariance @ ((rows.T * weights) @ misses.ravel() + prior * (self.usual - values))
            values = values + change / max(1, 2 * np.abs(change).max())
        return replace(self, values=values), slopes @ covariance @ slopes.swapaxes(1, 2)

    def camera(self, centre: Array, reach: float, distortion: Distortion | None) -> Camera:
        """The camera of a world in which the beads' mean is `centre`. Its own fields end at `reach` px."""
        values, half, middle = self.values, max(self.size) / 2, (np.array(self.size) - 1) / 2
        rows = np.exp(values[LOG_SCALE]) * Rotation.from_rotvec(values[TURN]).as_matrix() @ self.rotation
        pose = np.r_[np.c_[rows[:2], values[SHIFT]], [[*rows[2] * values[POWER], 1]]]
        pose[:, 3] -= pose[:, :3] @ centre
        intrinsics = np.diag([half, half * np.exp(values[LOG_ASPECT][0]), 1])
        intrinsics[:2, 2] = middle + half * values[PRINCIPAL]
        if len(self.fields):
            gains = half * (reach / half) ** np.sum(_TERMS, axis=1)[:, None]
            distortion = PolynomialWarp(
                np.r_[middle, reach], gains * np.tensordot(values[FIELDS], self.fields, 1)
            )
        return Camera(intrinsics @ pose, self.size, distortion)

    def _pixels(self, values: Array) -> Array:
        """(m, n, 2) for m sets of values."""
        turns = Rotation.from_rotvec(values[:, TURN]).as_matrix() @ self.rotation
        each = values[:, None]
        turned = np.exp(each[..., LOG_SCALE].clip(-30, 30)) * (self.points @ turns.swapaxes(1, 2))
        flat = (turned[..., :2] + each[..., SHIFT]) / np.maximum(1 + turned[..., 2:] * each[..., POWER], 0.1)
        flat[..., 1:] *= np.exp(each[..., LOG_ASPECT])
        flat += each[..., PRINCIPAL]
        if len(self.fields):
            flat += monomials(flat.clip(-2, 2), _DEGREE) @ np.tensordot(values[:, FIELDS], self.fields, 1)
        return flat * max(self.size) / 2 + (np.array(self.size) - 1) / 2
