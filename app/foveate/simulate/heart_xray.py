"""X-ray pictures of the simulated chest. Shadows add as attenuation, and the detector sees exp(−sum)."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from foveate.arrays import Array
from foveate.markers.camera import Camera

WHITE = 250.0


class Film:
    """One camera's picture plane. `scale` is (x, y) pixels a mm at the heart."""

    def __init__(self, camera: Camera, size: tuple[int, int], scale: Array) -> None:
        self.camera, self.size, self.scale = camera, np.array(size), scale
        self.middle = (self.size - 1) / 2
        # In mm from the middle, as a row and as a column.
        self.x = ((np.arange(size[0]) - self.middle[0]) / scale[0]).astype(np.float32)[None]
        self.y = ((np.arange(size[1]) - self.middle[1]) / scale[1]).astype(np.float32)[:, None]

    def blank(self) -> Array:
        return np.zeros(self.size[::-1], np.float32)

    def place(self, points: Array) -> Array:
        """World points (..., 3) in mm from the middle of the picture."""
        return (self.camera.project(points) - self.middle) / self.scale

    def _window(self, places: Array, margin: float) -> tuple[slice, slice]:
        low = np.floor((places.min(0) - margin) * self.scale + self.middle).clip(0).astype(int)
        high = np.ceil((places.max(0) + margin) * self.scale + self.middle + 1).clip(0).astype(int)
        return slice(low[1], high[1]), slice(low[0], high[0])

    def add_rod(self, shadow: Array, path: Array, radius: float, profile: Sequence[float]) -> None:
        """A rod along `path` (points, 2). `profile` is its attenuation from the middle out to `radius`."""
        rows, columns = self._window(path, radius)
        top, left = rows.start, columns.start
        nearest = np.full(shadow[rows, columns].shape, radius**2, np.float32)
        for start, end in pairwise(path.astype(np.float32)):
            down, across = self._window(np.array([start, end]), radius)
            x, y, step = self.x[:, across] - start[0], self.y[down] - start[1], end - start
            along = ((x * step[0] + y * step[1]) / (step @ step + 1e-9)).clip(0, 1)
            part = nearest[down.start - top :, across.start - left :][: len(y), : x.size]
            np.minimum(part, (x - along * step[0]) ** 2 + (y - along * step[1]) ** 2, out=part)
        inside = nearest < radius**2
        depths = np.linspace(0, radius, len(profile))
        shadow[rows, columns][inside] += np.interp(np.sqrt(nearest[inside]), depths, profile)

    def add_ball(self, shadow: Array, places: Array, radius: float, attenuation: float) -> None:
        """A sphere that passes through `places` (moments, 2) while the picture is exposed."""
        rows, columns = self._window(places, 1.7 * radius)
        x, y = self.x[:, columns] - places[:, :1, None], self.y[rows] - places[:, 1:, None]
        # The rim is softened, as the focal spot softens it; a sharp one would alias and shift the centre.
        chord = np.sqrt(np.logaddexp(0, 8 * (1 - (x**2 + y**2) / radius**2)) / 8)
        shadow[rows, columns] += attenuation * chord.mean(0)

    def ellipsoid(self, centre: Array, half_axes: Array) -> Array:
        """The thickness, 1 at the middle, of an ellipsoid whose `half_axes` are rows."""
        middle = self.place(centre)
        spread = self.place(centre + half_axes) - middle
        (xx, xy), (_, yy) = np.linalg.inv(spread.T @ spread).tolist()
        x, y = self.x - float(middle[0]), self.y - float(middle[1])
        inside = np.maximum(1 - xx * x**2 - y * (2 * xy * x + yy * y), 0)
        return inside / np.sqrt(inside + 0.12)

    def mottle(self, grain: float, rng: np.random.Generator) -> Array:
        """Smooth noise of unit variance, with blobs about `grain` mm wide."""
        weights = []
        for places in (self.y[:, 0], self.x[0]):
            knots = np.arange(places[0] - grain, places[-1] + grain, grain / 2)
            near = np.exp(-((2 * (places[:, None] - knots) / grain) ** 2))
            weights.append((near / np.linalg.norm(near, axis=1, keepdims=True)).astype(np.float32))
        values = rng.standard_normal((weights[0].shape[1], weights[1].shape[1]), np.float32)
        return weights[0] @ values @ weights[1].T


def curve(*controls: Array | Sequence[float], points: int = 24) -> Array:
    """The Bézier curve of these control points."""
    along = np.linspace(0, 1, points)[:, None, None]
    level = np.array(controls, float)[None]
    while level.shape[1] > 1:
        level = (1 - along) * level[:, :-1] + along * level[:, 1:]
    return level[:, 0]


def chest(film: Film, rng: np.random.Generator) -> Array:
    """The attenuation of the lungs, the diaphragm, the spine and the ribs."""
    side = rng.choice([-1, 1])
    x, y = float(side) * film.x, film.y
    dome = y - rng.uniform(24, 30) - (x - rng.uniform(-25, 5)) ** 2 / 230
    belly = 0.5 + 0.5 * np.tanh(dome / 2.5)
    shadow = 0.22 + 0.00006 * (x**2 + y**2) + belly * (0.3 + 0.012 * dome)
    shadow += 0.05 * film.mottle(22, rng) + 0.02 * film.mottle(6, rng) + 0.012 * film.mottle(1.8, rng)

    from_spine = x - rng.uniform(36, 44) - 0.06 * y
    discs = np.cos(2 * np.pi * (y + 0.1 * x) / 19 + rng.uniform(0, 6))
    bone = 0.5 - 0.5 * np.tanh((np.abs(from_spine) - 10 - 1.2 * discs) / 1.2)
    shadow += bone * (0.32 - 0.07 * np.tanh(9 * (discs - 0.82)) + 0.02 * film.mottle(1.5, rng))

    for level in np.arange(-66, 50, 21) + rng.uniform(0, 21):
        rib = curve((75, level + 4), (25, level - 16), (-35, level - 2), (-75, level + 32))
        film.add_rod(shadow, rib * (side, 1), rng.uniform(3.8, 4.6), 0.17 * _BONE)
    for _ in range(14):  # vessels of the lung
        root, heading = rng.uniform(-50, 50, 2), rng.normal(0, 14, 2)
        vessel = curve(root, root + heading + rng.normal(0, 6, 2), root + 2 * heading, points=8)
        film.add_rod(shadow, vessel, rng.uniform(0.5, 1.2), (0.045, 0.035, 0))
    return shadow.astype(np.float32)


_BONE = np.array([0.7, 0.7, 0.72, 0.75, 0.8, 0.9, 1, 0.8, 0.25, 0])  # The cortex shows as a darker rim.


def expose(shadow: Array, noise: float, rng: np.random.Generator) -> Array:
    """The 8-bit picture. Quantum noise is `noise` grey levels at mid-grey, before the detector's blur."""
    light = np.float32(WHITE) * np.exp(-shadow)
    light += rng.standard_normal(light.shape, np.float32) * np.sqrt(light * np.float32(noise**2 / 128))
    for lines in (light, light.T):
        lines[1:-1] += np.float32(0.15) * (lines[2:] + lines[:-2] - 2 * lines[1:-1])
    return (light + 0.5).clip(0, 255).astype(np.uint8)
