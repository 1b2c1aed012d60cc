"""A region's deformation gradient, and the measures of strain that follow from it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from foveate.arrays import Array
from foveate.markers.deformation.fitting import fit_linear
from foveate.markers.deformation.strain.regions import FLAT, Kind, MarkerGroup, Region

MEASURES = {
    "e1": "Largest principal strain",
    "e2": "Middle principal strain",
    "e3": "Smallest principal strain",
    "volume_ratio": "Volume ratio",
    "circumferential": "Circumferential strain",
    "longitudinal": "Longitudinal strain",
    "radial": "Radial strain",
    "shear": "Circumferential-longitudinal shear",
    "thickening": "Wall thickening",
    "thickening_from_area": "Wall thickening, from area",
    "area_ratio": "Area ratio",
    "surface_e1": "Largest strain in the surface",
    "surface_e2": "Smallest strain in the surface",
    "line_strain": "Strain along the line",
}
MOST_INFLATION = 5  # of the gradient's variance by missing markers, in a frame that is well seen
_DIRECTIONS = {"circumferential": (0, 0), "longitudinal": (1, 1), "radial": (2, 2), "shear": (0, 1)}


class Measured(NamedTuple):
    value: Array
    error: Array  # one standard error; NaN where the data cannot tell

    def is_within_error(self, at_rest: float = 0) -> bool:
        """Whether one value's error exceeds its change from rest."""
        return bool(np.all(self.error > abs(self.value - at_rest)))


def at_rest(measure: str) -> int:
    """Its value with no deformation."""
    return 1 if measure.endswith("_ratio") else 0


@dataclass(frozen=True, eq=False)
class Strain:
    """A region's deformation in each frame. Measures are worked out when they are asked for."""

    region: Region
    gradient: Array  # (frames, 3, dimensions): what becomes of each direction of the region's basis
    covariance: Array  # (frames, dimensions, dimensions) of each row of the gradient
    determined: Array  # (frames,) bool; elsewhere the gradient only stands in
    is_well_seen: Array  # (frames,) bool: determined, and nearly as well as by all its markers
    markers: Array  # (frames,) how many were there

    def at(self, frames: Array | slice | list[int]) -> Self:
        fields = "gradient", "covariance", "determined", "is_well_seen", "markers"
        return replace(self, **{name: getattr(self, name)[frames] for name in fields})

    def has(self, measure: str) -> bool:
        """Whether the region's markers determine it."""
        dimensions, kind = len(self.region.basis), self.region.kind
        if measure in _DIRECTIONS:
            return self._direction(measure) is not None
        return {
            "thickening": kind is Kind.WALL,
            "thickening_from_area": self.region.is_on_wall,
            "line_strain": dimensions == 1,
            **dict.fromkeys(("area_ratio", "surface_e1", "surface_e2"), dimensions == 2 or kind is Kind.WALL),
        }.get(measure, dimensions == 3)

    def values(self, measure: str) -> Array:
        """One of MEASURES in each frame; NaN where it is not determined."""
        if not self.has(measure):
            return np.full(len(self.determined), np.nan)
        return np.where(self.determined, self._evaluate(measure)[0], np.nan)

    def measure(self, measure: str) -> Measured:
        """The same with its uncertainty."""
        if not self.has(measure):
            return Measured(*[self.values(measure)] * 2)
        value, pull = self.sensitivity(measure)
        variance = np.einsum("fij,fij->f", pull @ self.covariance, pull)
        return Measured(
            *(np.where(self.determined, part, np.nan) for part in (value, np.sqrt(abs(variance))))
        )

    def sensitivity(self, measure: str) -> tuple[Array, Array]:
        """The measure in every frame, and its derivative by `gradient`."""
        value, slope = self._evaluate(measure)
        used, pull = slope.shape[-1], np.zeros_like(self.gradient)
        pull[..., :used] = self.gradient[..., :used] @ slope
        return value, pull

    def size(self) -> Measured:
        """The ratio of volume, or else of area or of length, to the reference's."""
        dimensions = len(self.region.basis)
        if dimensions > 1:
            return self.measure("volume_ratio" if dimensions == 3 else "area_ratio")
        strain, error = self.measure("line_strain")
        length = np.sqrt(1 + 2 * strain)
        return Measured(length, error / length)

    def _evaluate(self, measure: str) -> tuple[Array, Array]:
        """The measure, and its derivative by the Green-Lagrange strain along the first few directions."""
        match measure:
            case "e1" | "e2" | "e3":
                return _principal(self._principal, int(measure[-1]))
            case "surface_e1" | "surface_e2":
                return _principal(np.linalg.eigh(self._metric[:, :2, :2]), int(measure[-1]))
            case "line_strain":
                return (self._metric[:, 0, 0] - 1) / 2, np.ones((1, 1))
            case "volume_ratio":
                volume = np.linalg.det(self.gradient)
                return volume, volume[:, None, None] * np.linalg.inv(self._metric)
            case "area_ratio":
                (a, b), (_, c) = self._metric[:, :2, :2].transpose(1, 2, 0)
                area = np.sqrt(a * c - b * b)
                return area, (np.array([[c, -b], [-b, a]]) / area).transpose(2, 0, 1)
            case "thickening_from_area":
                area, slope = self._evaluate("area_ratio")
                return 1 / area - 1, -slope / area[:, None, None] ** 2
            case "thickening":  # the distance between two of the wall's layers, which shear leaves as it is
                across = np.linalg.inv(self._metric)[:, 2]
                thickness = across[:, 2] ** -0.5
                return thickness - 1, across[:, :, None] * across[:, None] * thickness[:, None, None] ** 3
        weights = self._direction(measure)
        assert weights is not None
        return (np.tensordot(self._metric, weights) - np.trace(weights)) / 2, weights

    @cached_property
    def _metric(self) -> Array:
        """The right Cauchy-Green tensor."""
        return np.ascontiguousarray(self.gradient.swapaxes(1, 2)) @ self.gradient

    @cached_property
    def _principal(self) -> tuple[Array, Array]:
        return np.linalg.eigh(self._metric)

    def _direction(self, measure: str) -> Array | None:
        """The weights that pick that component out of the strain, if the region spans its directions."""
        if self.region.directions is None:
            return None
        first, second = (self.region.directions[:, row] @ self.region.basis.T for row in _DIRECTIONS[measure])
        shares = [(vectors**2).sum(1).mean() for vectors in (first, second)]
        if min(shares) < 0.9:
            return None
        weights = first.T @ second / len(first) / np.sqrt(np.prod(shares))
        return (weights + weights.T) / 2


def _principal(eigen: tuple[Array, Array], rank: int) -> tuple[Array, Array]:
    direction = eigen[1][:, :, -rank]
    return (eigen[0][:, -rank] - 1) / 2, direction[:, :, None] * direction[:, None]


def fit_strain(region: MarkerGroup, points: Array, shape: Array, noise: float = np.nan) -> Strain:
    """The deformation from `shape` (markers, 3) to each frame of `points` (frames, markers, 3).

    The uncertainty comes from the misfit, and is no less than a coordinate's `noise` would cause.
    """
    dimensions = len(region.basis)
    linear = slice(1, 1 + dimensions)
    places = points.take(region.markers, 1)
    places -= np.tile(region.centre, (len(region.markers), 1))  # Whole rows subtract many times faster.
    places /= region.size
    fit = fit_linear(region.design, places, region.loose)
    covariance, count = fit.inverse[:, linear, linear], fit.present.sum(1)
    # The markers that are left must still spread in every direction.
    worst = abs(np.linalg.eigvalsh(covariance)).max(1, initial=1e-9)
    least_spread = 1 / np.sqrt(np.maximum(count, 1) * worst)
    usable = (count > dimensions) & (least_spread > FLAT / 2) & (dimensions > 0)

    # Without some markers a surface's plane tilts. The same fit to the reference says by how much.
    rest = (shape[region.markers] - region.centre) / region.size
    own = (fit.inverse @ (region.design.T @ (fit.present[..., None] * rest)))[:, linear]
    own[~usable] = region.basis
    level = np.linalg.inv(np.linalg.cholesky(own @ own.swapaxes(1, 2)))
    rows = level[fit.pattern] @ fit.coefficients[:, linear]

    determined = usable[fit.pattern] & (np.linalg.det(rows @ rows.swapaxes(1, 2)) > 1e-12)
    rows[~determined] = region.basis
    # Only the misfit along the region counts: the rest is a surface's own unevenness.
    misfit = np.einsum("fij,fij->f", rows @ fit.scatter, rows) / (np.einsum("fij,fij->f", rows, rows) + 1e-12)
    variance = np.fmax(misfit, 2 * (noise / region.size) ** 2)  # The reference has noise too.
    covariance = covariance[fit.pattern] * variance[:, None, None]
    is_well_seen = determined & (worst <= MOST_INFLATION * worst.min())[fit.pattern]
    gradient = np.ascontiguousarray(rows.swapaxes(1, 2))
    return Strain(region, gradient, covariance, determined, is_well_seen, fit.count)
