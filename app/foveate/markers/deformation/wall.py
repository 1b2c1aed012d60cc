"""A smooth wall through the markers, on which to show the regions' values."""

from dataclasses import dataclass

import numpy as np

from foveate.arrays import Array
from foveate.markers.deformation.analysis import Deformation
from foveate.markers.deformation.fitting import gaps, rigid_motion
from foveate.markers.deformation.ventricle import Ventricle

LEVELS, SPOKES = 20, 40


@dataclass(frozen=True, eq=False)
class WallMap:
    """Places on the wall go by level, from 0 at the apex to 1 at the base, and by angle round the axis."""

    deformation: Deformation
    ventricle: Ventricle

    @property
    def regions(self) -> list[str]:
        """Those that are a piece of the wall."""
        strains = self.deformation.strains
        return [name for name in strains if strains[name].region.is_on_wall]

    def place(self, levels: Array, angles: Array) -> Array:
        """Points (..., 3) in the reference frame."""
        ventricle, (low, high) = self.ventricle, self._heights()
        heights = low + (high - low) * self._rise(levels)
        widths = np.sqrt((ventricle.radius**2 - (1 - ventricle.elongation) * heights**2).clip(0))
        spokes = np.stack([np.cos(angles), np.sin(angles)], -1) @ self.across()
        return ventricle.centre + heights[..., None] * ventricle.axis + widths[..., None] * spokes

    def locate(self, points: Array) -> tuple[Array, Array]:
        """The levels and angles of points (n, 3)."""
        (low, high), levels = self._heights(), np.linspace(0, 1, 50)
        rises = (self.ventricle.heights(self.ventricle.onto(points, self.ventricle.radius)) - low) / (
            high - low
        )
        x, y = self.across() @ (points - self.ventricle.centre).T
        return np.interp(rises, self._rise(levels), levels), np.arctan2(y, x)

    def mesh(self) -> tuple[Array, Array]:
        """Points (n, 3) in the reference frame, and triangles (m, 3)."""
        level, spoke = np.divmod(np.arange(LEVELS * SPOKES), SPOKES)
        here, beside = (level * SPOKES + (spoke + step) % SPOKES for step in (0, 1))
        halves = np.c_[here, beside, beside + SPOKES], np.c_[here, beside + SPOKES, here + SPOKES]
        triangles = np.vstack([half[level < LEVELS - 1] for half in halves])
        return self.place(level / (LEVELS - 1), 2 * np.pi * spoke / SPOKES), triangles

    def blend(self, places: Array, values: Array) -> Array:
        """The `values` of `regions` at `places` (n, 3). NaN far from every region that has one."""
        regions = [self.deformation.strains[name].region for name in self.regions]
        centres = self.ventricle.onto(
            np.reshape([region.centre for region in regions], (-1, 3)), self.ventricle.radius
        )
        apart = gaps(places, centres) / np.array([region.size for region in regions])
        weights = np.where(np.isfinite(values) & (apart < 3), np.exp(-3 * apart**2), 0)
        return weights @ np.nan_to_num(values) / np.where(weights.any(1), weights.sum(1), np.nan)

    def carry(self, places: Array, frame: int) -> Array:
        """Where `places` (n, 3) are in a frame: moved with the whole, and then with the nearest markers."""
        shape, now = self.deformation.shape, self.deformation.points[frame]
        seen = np.isfinite(shape + now)[:, 0]
        if seen.sum() < 3 or not (np.ptp(shape[seen], axis=0).any()):
            return places * np.nan
        turn, shift = rigid_motion(shape[seen], now[seen], scaled=True)
        weights = np.exp(-np.minimum((2.5 * gaps(places, shape[seen]) / self.ventricle.radius) ** 2, 50))
        return places @ turn + shift + weights @ (now - shape @ turn - shift)[seen] / weights.sum(1)[:, None]

    def axis_ends(self) -> Array:
        """The axis at the apex and at the base (2, 3), in the reference frame."""
        return self.ventricle.centre + np.outer(self._heights(), self.ventricle.axis)

    def _heights(self) -> tuple[float, float]:
        """Of the lowest and the highest marker, or of the apex if the markers nearly reach it."""
        ventricle, shape = self.ventricle, self.deformation.shape
        heights = ventricle.heights(shape[self.deformation.whole.region.markers])
        pole = ventricle.radius / np.sqrt(max(1 - ventricle.elongation, 1e-6))
        low = -pole if heights.min() < -0.55 * pole else heights.min()
        return float(low), float(max(min(heights.max(), 0.9 * pole), low + 0.1 * ventricle.radius))

    def across(self) -> Array:
        """Two rows at right angles to the axis."""
        first = np.cross(self.ventricle.axis, np.eye(3)[abs(self.ventricle.axis).argmin()])
        return np.array([first, np.cross(self.ventricle.axis, first)]) / np.linalg.norm(first)

    @staticmethod
    def _rise(levels: Array) -> Array:
        """The share of the height. Near the apex the wall runs across the axis, and rises slowly."""
        return 1 - np.cos(np.pi / 2 * levels)
