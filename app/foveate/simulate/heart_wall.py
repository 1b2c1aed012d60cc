"""A left ventricle whose wall contracts and twists without changing its volume.

Points are in the ventricle's own frame, in mm: z runs from the apex towards the base. The wall is a
spherical shell drawn out along z. Contraction moves each point along its ray from the centre, by
r³ = R³ − ejected(direction), and each level then turns about z. Both steps keep every volume.
"""

from dataclasses import dataclass

import numpy as np

from foveate.arrays import Array

INNER, OUTER = 20.0, 29.0  # radii at the equator
ELONGATION = np.array([1, 1, 1.4])
BASE = 0.45  # the wall ends where a ray's sine of latitude reaches this
EJECTION_FRACTION = 0.6
TWIST = np.radians(0.25)  # a mm; seen from the apex, the apex turns anticlockwise against the base
END_SYSTOLE = 0.4  # of a beat
SCAR_DIRECTION = np.array([0.96, 0.0, -0.28])
SCAR_ANGLE = np.radians(55)  # from its middle to where it has half recovered


def activation(beats: Array) -> Array:
    """0 at end-diastole (whole `beats`) and 1 at end-systole. The wall relaxes fast, then fills slowly."""
    phase = beats % 1
    filling = np.clip((phase - END_SYSTOLE) / (1 - END_SYSTOLE), 0, 1)
    squeeze = np.sin(np.pi / 2 * phase / END_SYSTOLE) ** 2
    return np.where(phase < END_SYSTOLE, squeeze, (1 - filling) ** 4 * (1 + 4 * filling))


@dataclass(frozen=True)
class Wall:
    scarred: bool = False  # whether the region round SCAR_DIRECTION fails to contract
    size: float = 1.0  # against the standard ventricle

    def scatter(self, count: int, rng: np.random.Generator) -> Array:
        """`count` resting places at all depths of the wall, spread as a surgeon would spread them."""
        rays = np.empty((0, 3))
        for _ in range(count):
            height, turn = rng.uniform(-0.95, BASE, 8), rng.uniform(0, 2 * np.pi, 8)
            across = np.sqrt(1 - height**2)
            offers = np.c_[across * np.cos(turn), across * np.sin(turn), height]
            rays = np.vstack([rays, offers[(offers @ rays.T).max(1, initial=-1).argmin()]])
        return self.size * ELONGATION * rays * rng.uniform(INNER + 1, OUTER - 0.5, (count, 1))

    def contractility(self, rest: Array) -> Array:
        """1 in healthy wall and 0 in the middle of the scar, at resting points (..., 3)."""
        if not self.scarred:
            return np.ones(rest.shape[:-1])
        ball = rest / ELONGATION
        cosine = ball @ SCAR_DIRECTION / np.sqrt((ball**2).sum(-1))
        return 0.5 - 0.5 * np.tanh(6 * (cosine - np.cos(SCAR_ANGLE)))

    def move(self, rest: Array, active: Array | float) -> Array:
        """Where resting points (points, 3) are at each activation (...): (..., points, 3)."""
        active = np.asarray(active)[..., None]
        radius = np.sqrt(((rest / ELONGATION / self.size) ** 2).sum(-1))
        ejected = EJECTION_FRACTION * INNER**3 * active * self.contractility(rest)
        x, y, z = np.moveaxis(rest * ((1 - ejected / radius**3) ** (1 / 3))[..., None], -1, 0)
        turn = TWIST * active * z / self.size
        return np.stack([x * np.cos(turn) - y * np.sin(turn), x * np.sin(turn) + y * np.cos(turn), z], -1)

    def gradient(self, rest: Array, active: Array | float) -> Array:
        """The deformation gradient (..., points, 3, 3) of `move`."""
        step = 1e-20  # An imaginary step gives the derivative with no error of truncation or cancellation.
        return np.stack([self.move(rest + 1j * step * axis, active).imag / step for axis in np.eye(3)], -1)
