"""What a 3D scene holds, and where it is seen from.

A shape is never changed once shown: show a new one, made with `dataclasses.replace`. Its `colour`
is one RGB triple from 0 to 255, or an array (n, 3) with one for each of its `points`.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from foveate.arrays import Array

Colours = tuple[int, int, int] | Array


@dataclass(frozen=True, eq=False)
class Surface:
    points: Array  # (n, 3)
    triangles: Array  # (m, 3), indices of points
    colour: Colours
    opacity: float = 1.0
    pickable: bool = True


@dataclass(frozen=True, eq=False)
class Lines:
    points: Array  # (n, 3). Each is joined to the next, and a row of NaN lifts the pen.
    colour: Colours
    width: float = 2.0  # screen pixels
    opacity: float = 1.0
    pickable: bool = False


@dataclass(frozen=True, eq=False)
class Spheres:
    points: Array  # (n, 3). Rows of NaN are left out.
    colour: Colours
    radius: float
    labels: Sequence[str] = ()
    opacity: float = 1.0
    pickable: bool = True


Shape = Surface | Lines | Spheres


@dataclass(frozen=True, eq=False)
class Viewpoint:
    """A parallel projection. By default it looks at a patient from the front, head up."""

    axes: Array = field(default_factory=lambda: np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]]))
    centre: Array = field(default_factory=lambda: np.zeros(3))
    radius: float = 1.0  # from the centre to the nearest edge of the picture

    def turned(self, sideways: float, downwards: float) -> Viewpoint:
        """The scene turned by two angles in radians. The rows of `axes` are right, up and towards the eye."""
        (cos_s, cos_d), (sin_s, sin_d) = np.cos([sideways, downwards]), np.sin([sideways, downwards])
        about_up = np.array([[cos_s, 0, sin_s], [0, 1, 0], [-sin_s, 0, cos_s]])
        about_right = np.array([[1, 0, 0], [0, cos_d, -sin_d], [0, sin_d, cos_d]])
        return replace(self, axes=about_right @ about_up @ self.axes)

    def fitted(self, shapes: Iterable[Shape]) -> Viewpoint:
        points = np.concatenate([np.zeros((0, 3)), *(shape.points for shape in shapes)])
        points = points[np.isfinite(points).all(1)]
        if not len(points):
            return self
        centre = (points.min(0) + points.max(0)) / 2
        return replace(
            self, centre=centre, radius=1.15 * float(np.linalg.norm(points - centre, axis=1).max()) or 1.0
        )

    def scale(self, size: tuple[int, int]) -> float:
        """Pixels for each unit of the scene, in a picture of (width, height)."""
        return min(size) / 2 / self.radius

    def project(self, points: Array, size: tuple[int, int]) -> Array:
        """Scene points (..., 3) to (x, y) in a picture of (width, height)."""
        return (points - self.centre) @ self.axes[:2].T * (1, -1) * self.scale(size) + np.divide(size, 2)
