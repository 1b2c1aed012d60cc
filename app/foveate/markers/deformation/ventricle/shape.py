"""The ventricle that the markers lie on, and the directions of its wall."""

from dataclasses import dataclass

import numpy as np

from foveate.arrays import Array
from foveate.markers.deformation.fitting import unit_vectors

FEWEST_MARKERS = 8  # that can show a chamber


@dataclass(frozen=True, eq=False)
class Ventricle:
    """A spheroid or a cylinder in the reference frame."""

    centre: Array
    axis: Array  # a unit vector from the apex to the base
    elongation: float  # squared eccentricity: 0 for a sphere, 1 for a cylinder
    radius: float  # at the equator

    @property
    def pole(self) -> float:
        """The height of the spheroid's ends."""
        return float(self.radius / np.sqrt(max(1 - self.elongation, 1e-6)))

    def widths(self, heights: Array) -> Array:
        """The surface's distance from the axis."""
        return self.radius * np.sqrt((1 - (heights / self.pole) ** 2).clip(0))

    def heights(self, points: Array) -> Array:
        return (points - self.centre) @ self.axis

    def normals(self, points: Array) -> Array:
        """Outwards through the wall."""
        return unit_vectors(
            points - self.centre - self.elongation * self.heights(points)[..., None] * self.axis
        )

    def radii(self, points: Array) -> Array:
        """The equator's radius of the like surface through each point."""
        squares = ((points - self.centre) ** 2).sum(-1) - self.elongation * self.heights(points) ** 2
        return np.sqrt(squares.clip(0))

    def onto(self, points: Array, radius: Array | float) -> Array:
        """`points`, moved through the wall to the like surface of that radius."""
        for _ in range(4):
            points = points - self._beyond(points, radius)[..., None] * self.normals(points)
        return points

    def heights_above(self, points: Array, place: Array) -> Array:
        """How far `points` lie outside the like surface through `place`."""
        return ((points - self.onto(points, float(self.radii(place)))) * self.normals(points)).sum(-1)

    def _beyond(self, points: Array, radius: Array | float) -> Array:
        """The distance outside that surface, to the first order."""
        outwards = points - self.centre - self.elongation * self.heights(points)[..., None] * self.axis
        slope = np.linalg.norm(outwards, axis=-1) / np.maximum(self.radii(points), 1e-9 * radius)
        return (self.radii(points) - radius) / np.maximum(slope, 0.3)

    def directions(self, normals: Array) -> Array:
        """Rows (..., 3, 3): circumferential, longitudinal and radial, where the wall has these normals."""
        around = unit_vectors(np.cross(self.axis, normals))
        return np.stack([around, np.cross(normals, around), normals], -2)
