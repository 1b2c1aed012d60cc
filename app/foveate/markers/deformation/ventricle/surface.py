"""A smooth, closed wall through the markers, on which to show the segments' values."""

import numpy as np

from foveate.arrays import Array
from foveate.markers.deformation.fitting import gaps
from foveate.markers.deformation.ventricle.wall_strain import WallFit

LEVELS, CAP_LEVELS, SPOKES = 22, 10, 48
RIM = 0.12  # radii of wall above the most basal marker
CAP_DEPTH = 0.7  # of the wall's width at the most apical marker, unless the apex is nearer
BULGE_LENGTH = 0.5  # radii over which the wall returns to the spheroid from a marker off it
# Radii within which markers share their pull. Among markers at all depths the wall keeps to the middle.
SOFTENING, MID_WALL_SOFTENING = 0.02, 0.5
STIFFNESS = 1e-4  # of the spline, for markers at one place
BLEND_WIDTH = 0.4  # radii


class WallSurface:
    """The fitted spheroid, bent onto the markers. A thin-plate spline carries it with them to each frame."""

    def __init__(self, fit: WallFit, shape: Array) -> None:
        self._fit, ventricle = fit, fit.wall.ventricle
        self._rest = shape[fit.markers]
        self.places = self._bent(self._spheroid())
        here = np.arange(len(self.places) - SPOKES)
        beside = here - here % SPOKES + (here + 1) % SPOKES
        self.triangles = np.r_[
            np.c_[here, here + SPOKES, beside], np.c_[beside, here + SPOKES, beside + SPOKES]
        ]
        apart = gaps(self.places, fit.wall.centres[fit.covered]) / ventricle.radius
        weights = np.exp(-((apart / BLEND_WIDTH) ** 2) + (apart.min(1, keepdims=True) / BLEND_WIDTH) ** 2)
        self._blending = weights / weights.sum(1, keepdims=True)
        # From 1 within the measured segments to 0 away from them, as at an apex that has no markers.
        self.measured = np.interp(apart.min(1), (0.65, 1.0), (1, 0))

    def blend(self, values: Array) -> Array:
        """The `values` of the covered segments, at each of `places`."""
        return self._blending @ values

    def through(self, points: Array) -> Array:
        """Where `places` are when the markers are at `points` (all markers, 3). NaN with too few of them."""
        now, ventricle = points[self._fit.markers], self._fit.wall.ventricle
        seen = np.isfinite(now[:, 0])
        knots, places = (
            (part - ventricle.centre) / ventricle.radius for part in (self._rest[seen], self.places)
        )
        affine = np.c_[np.ones(len(knots)), knots]
        if len(knots) < 4 or np.linalg.matrix_rank(affine, 0.02) < 4:
            return self.places * np.nan
        bending = _thin_plate(knots, knots) + STIFFNESS * np.eye(len(knots))
        system = np.block([[bending, affine], [affine.T, np.zeros((4, 4))]])
        weights = np.linalg.solve(system, np.r_[now[seen], np.zeros((4, 3))])
        return np.c_[_thin_plate(places, knots), np.ones(len(places)), places] @ weights

    def _bent(self, places: Array) -> Array:
        """Depth is a mean by inverse distance, which cannot overshoot between markers at unlike depths."""
        ventricle = self._fit.wall.ventricle
        apart = gaps(places, ventricle.onto(self._rest, ventricle.radius)) / ventricle.radius
        softening = MID_WALL_SOFTENING if self._fit.is_transmural else SOFTENING
        pulls = (np.hypot(apart, softening) / BULGE_LENGTH) ** -3
        depths = pulls @ ventricle.heights_above(self._rest, places[-1]) / (1 + pulls.sum(1))
        return places + depths[:, None] * ventricle.normals(places)

    def _spheroid(self) -> Array:
        """Rings of SPOKES points, from a rounded apex up to the rim."""
        wall, ventricle = self._fit.wall, self._fit.wall.ventricle
        low, high = wall.heights
        depth = min(ventricle.pole + low, CAP_DEPTH * float(ventricle.widths(np.array(low))))
        turns = np.linspace(0.01, np.pi / 2, CAP_LEVELS, endpoint=False)
        side = np.linspace(low, min(high + RIM * ventricle.radius, ventricle.pole), LEVELS)
        heights = np.r_[low - depth * np.cos(turns), side]
        rounding = np.r_[np.sin(turns) ** (1 - depth / (ventricle.pole + low)), np.ones(LEVELS)]
        widths, angles = ventricle.widths(heights) * rounding, np.arange(SPOKES) * 2 * np.pi / SPOKES
        return wall.at_height(heights[:, None], angles, widths[:, None]).reshape(-1, 3)


def _thin_plate(first: Array, second: Array) -> Array:
    apart = gaps(first, second)
    return apart**2 * np.log(apart + 1e-12)
