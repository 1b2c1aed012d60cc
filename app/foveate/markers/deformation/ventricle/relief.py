"""How the markers' own surface departs from the fitted spheroid."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from foveate.arrays import Array
from foveate.markers.deformation.fitting import gaps
from foveate.markers.deformation.ventricle.shape import Ventricle

RELIEF_LENGTH = 1.5  # radii over which it varies
# Of the variance of the markers' depths, the share that is the surface's shape and not their scatter.
SHAPE_SHARES = np.array([0.01, 0.2, 0.5, 0.8, 0.95, 0.99])


def matern(apart: Array, length: float) -> Array:
    """The correlation of a smooth random field, of order 5/2."""
    scaled = np.sqrt(5) * apart / length
    return (1 + scaled + scaled**2 / 3) * np.exp(-scaled)


@dataclass(frozen=True, eq=False)
class Relief:
    """Without it, markers on an uneven surface would seem to lie at different depths in the wall."""

    ventricle: Ventricle
    feet: Array  # (markers, 3) on the spheroid
    weights: Array  # (markers,)

    @classmethod
    def of(cls, points: Array, ventricle: Ventricle) -> Relief:
        """Kriging, in the mean over SHAPE_SHARES by their likelihood."""
        feet = ventricle.onto(points, ventricle.radius)
        spectrum, modes = np.linalg.eigh(matern(gaps(feet, feet), RELIEF_LENGTH * ventricle.radius))
        parts, shares = (ventricle.radii(points) / ventricle.radius - 1) @ modes, SHAPE_SHARES[:, None]
        variances = shares * spectrum + 1 - shares
        costs = len(parts) * np.log((parts**2 / variances).sum(1) + 1e-12) + np.log(variances).sum(1)
        likelihoods = np.exp((costs.min() - costs) / 2)
        return cls(ventricle, feet, modes @ (likelihoods @ (shares * parts / variances)) / likelihoods.sum())

    def heights(self, feet: Array) -> Array:
        """Of the surface over points (..., 3) of the spheroid, in radii."""
        apart = gaps(feet.reshape(-1, 3), self.feet) / self.ventricle.radius
        return (matern(apart, RELIEF_LENGTH) @ self.weights).reshape(feet.shape[:-1])

    def depths(self, points: Array) -> Array:
        """How far outside the surface points (n, 3) lie, in radii."""
        ventricle = self.ventricle
        return (
            ventricle.radii(points) / ventricle.radius
            - 1
            - self.heights(ventricle.onto(points, ventricle.radius))
        )
