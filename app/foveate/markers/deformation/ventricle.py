"""The ventricle that the markers lie on: its long axis, and the directions of its wall."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from foveate.arrays import Array
from foveate.markers.deformation.fitting import principal_axes, rigid_motion, unit_vectors

FEWEST = 8  # markers that can show a chamber


@dataclass(frozen=True, eq=False)
class Ventricle:
    """A spheroid or a cylinder in the reference frame."""

    centre: Array
    axis: Array  # a unit vector from the apex to the base
    elongation: float  # squared eccentricity: 0 for a sphere, 1 for a cylinder
    radius: float  # at the equator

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

    def onto(self, points: Array, radius: float) -> Array:
        """`points`, moved through the wall to the like surface of that radius."""
        for _ in range(4):
            points = points - self._beyond(points, radius)[..., None] * self.normals(points)
        return points

    def heights_above(self, points: Array, place: Array) -> Array:
        """How far `points` lie outside the like surface through `place`."""
        return ((points - self.onto(points, float(self.radii(place)))) * self.normals(points)).sum(-1)

    def _beyond(self, points: Array, radius: float) -> Array:
        """The distance outside that surface, to the first order."""
        outwards = points - self.centre - self.elongation * self.heights(points)[..., None] * self.axis
        slope = np.linalg.norm(outwards, axis=-1) / np.maximum(self.radii(points), 1e-9 * radius)
        return (self.radii(points) - radius) / np.maximum(slope, 0.3)

    def directions(self, normals: Array) -> Array:
        """Rows (..., 3, 3): circumferential, longitudinal and radial, where the wall has these normals."""
        around = unit_vectors(np.cross(self.axis, normals))
        return np.stack([around, np.cross(normals, around), normals], -2)


def estimate_ventricle(shape: Array, deformed: Array) -> Ventricle | None:
    """The ventricle of markers at `shape` (markers, 3), or None if they surround no chamber.

    A dozen markers outline the shape only roughly, so the axis is the one that best explains both the
    shape and the twist on the way to `deformed`.
    """
    spreads, _ = principal_axes(shape)
    if len(shape) < FEWEST or spreads[2] < 0.2 * spreads[0]:
        return None
    middle, size = shape.mean(0), float(np.linalg.norm(spreads))
    rest, moved = (shape - middle) / size, (deformed - middle) / size

    def surprise(axes: Array) -> Array:
        shape_misfit = _spheroids(rest, axes)[2]
        return (len(rest) - 5) * np.log(shape_misfit + 1e-4 * len(rest)) + _twist_surprise(rest, moved, axes)

    ventricle = ventricle_along(shape, _best_direction(surprise))
    radii = ventricle.radii(shape)
    if radii.std() > 0.22 * radii.mean() or np.quantile(radii, 0.1) < 0.65 * radii.mean():
        return None
    heights = ventricle.heights(shape)
    widths = np.sqrt((((shape - ventricle.centre) ** 2).sum(1) - heights**2).clip(0))
    narrows_to_apex = np.cov(heights, widths)[0, 1] > 0
    return ventricle if narrows_to_apex else ventricle_along(shape, -ventricle.axis)


def ventricle_along(shape: Array, direction: Array, through: Array | None = None) -> Ventricle:
    """The best fit to `shape` with a given axis, which may have to pass `through` a point."""
    axis, middle = unit_vectors(direction), shape.mean(0)
    size = float(np.sqrt(shape.var(0).sum()))
    centres, elongations, _ = _spheroids((shape - middle) / size, axis[None])
    centre, elongation = middle + size * centres[0], float(elongations[0])
    if through is not None:
        centre = through + axis * ((centre - through) @ axis)
    return Ventricle(
        centre, axis, elongation, float(Ventricle(centre, axis, elongation, 0).radii(shape).mean())
    )


def _solve(designs: Array, values: Array) -> tuple[Array, Array]:
    """The coefficients and the summed squared misfit for each of `designs` (axes, rows, terms)."""
    flipped = designs.swapaxes(1, 2)
    normal = flipped @ designs + 1e-9 * np.eye(designs.shape[2])
    coefficients = np.linalg.solve(normal, flipped @ values[..., None])
    return coefficients[..., 0], (((designs @ coefficients)[..., 0] - values) ** 2).sum(-1)


def _spheroids(points: Array, axes: Array) -> tuple[Array, Array, Array]:
    """For each axis the centre, elongation and misfit of |p|² − elongation · height² = linear in p."""
    squares, heights = (points**2).sum(1), axes @ points.T
    linear = np.broadcast_to(np.c_[2 * points, np.ones(len(points))], (len(axes), len(points), 4))
    elongations = _solve(np.dstack([linear, heights**2]), squares)[0][:, 4].clip(0, 1)
    coefficients, misfits = _solve(linear, squares - elongations[:, None] * heights**2)
    along = (coefficients[:, :3] * axes).sum(1)
    # A cylinder has no centre along its axis, so that of a near one is kept among the markers.
    height = np.clip(along / np.maximum(1 - elongations, 1e-6), heights.min(1), heights.max(1))
    return coefficients[:, :3] + (height - along)[:, None] * axes, elongations, misfits


def _twist_surprise(rest: Array, moved: Array, axes: Array) -> Array:
    """Twice the negative log likelihood of the motion, as shortening and twist about each axis."""
    seen = np.isfinite(moved[:, 0])
    if seen.sum() < FEWEST:
        return np.zeros(len(axes))
    rest = rest[seen]
    turn, shift = rigid_motion(moved[seen], rest, scaled=True)
    heights = (axes @ rest.T)[..., None]
    any_axis = [rest, *np.eye(3), *np.cross(np.eye(3)[:, None], rest)]
    fields = np.broadcast_arrays(*any_axis, heights * axes[:, None], heights * np.cross(axes[:, None], rest))
    # How far a marker moves inwards depends on its depth, which is unknown, so that counts for little.
    rays = unit_vectors(rest)
    weigh = np.eye(3) - 0.7 * rays[:, :, None] * rays[:, None]
    designs = (weigh @ np.stack(fields, -1)).reshape(len(axes), -1, len(fields))
    motion = (weigh @ (moved[seen] @ turn + shift - rest)[..., None]).ravel()
    return (2 * len(rest) - len(fields)) * np.log(_solve(designs, motion)[1] + 1e-6 * len(rest))


def _best_direction(cost: Callable[[Array], Array]) -> Array:
    """The unit vector of least cost, up to its sign: an even search, and then finer ones round the best."""
    steps = np.arange(300) + 0.5
    height, turn = steps / len(steps), np.pi * (3 - np.sqrt(5)) * steps
    offers = np.c_[np.sqrt(1 - height**2) * np.cos(turn), np.sqrt(1 - height**2) * np.sin(turn), height]
    nudges = np.mgrid[-1:2, -1:2, -1:2].reshape(3, -1).T
    for step in 0.1 * 0.55 ** np.arange(10):
        best = offers[cost(offers).argmin()]
        offers = unit_vectors(best + step * nudges)
    return best
