"""Finds a marker's centre to a fraction of a pixel, from one frame's pixels alone.

X-ray attenuation adds in log intensity. There, a marker is an elliptical blob on a smooth
background, and markers that overlap are a sum of blobs, which are fitted together.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np

from foveate.arrays import Array

SIGMAS_PER_DIAMETER = 4.0
WINDOW_MARGIN_PX = 3.5  # beyond the rim: a large marker needs no more background than a small one
DARK_LEVEL = 0.02  # of white; keeps the noise in black pixels from dominating the logarithm
CLEAR_SIGNIFICANCE = 4.0


@dataclass(frozen=True)
class Centres:
    """What the fit found for each of n markers."""

    points: Array  # (n, 2)
    looks: Array  # (n, 5): depth, three numbers for the ellipse, and flatness (see `blob_fit`)
    spread: Array  # (n,): the standard error of a coordinate, in pixels
    significance: Array  # (n,): the depth in standard errors
    residual: Array  # (n,): what the model leaves unexplained, in log intensity

    @property
    def depth(self) -> Array:
        """The attenuation at the centre, in log intensity."""
        return self.looks[:, 0]

    @property
    def diameter(self) -> Array:
        """The visible width, as the geometric mean of the ellipse's axes."""
        return diameter_of(self.looks)


def diameter_of(looks: Array) -> Array:
    return SIGMAS_PER_DIAMETER / np.sqrt(looks[..., 1] * looks[..., 3] - looks[..., 2] ** 2)


def fit_centres(
    frame: Array,
    points: Array,
    diameter: float,
    bright: bool = False,
    aspect: float = 1.0,
    looks: Array | None = None,
    wanted: Array | None = None,
) -> Centres:
    """Fit a marker near each of `points` (n, 2) in a uint8 or uint16 frame.

    A marker is `diameter` pixels wide and `aspect` times as high. Where the markers' `looks` are
    known from other frames (NaN where not), they steady the fit of overlapping ones.
    Points that are not `wanted` only serve as the neighbours of those that are.
    """
    from foveate.markers.blob_fit import fit_blobs

    sharpness = SIGMAS_PER_DIAMETER / diameter
    usual, leeway = np.empty((2, len(points), 7))
    usual[:, :2] = points
    # The prior on the centre is far too weak to move it: it only keeps a fit of nothing solvable.
    leeway[:, :2] = 2 * diameter
    usual[:, 2:] = 0.2, sharpness, 0, sharpness / aspect, 0.2
    leeway[:, 2:] = 10, *[0.15 * sharpness] * 3, 0.15
    if looks is not None:
        known = np.isfinite(looks[:, 0])
        usual[known, 2:] = looks[known]
        leeway[known, 2], leeway[known, 3:] = 0.2 * looks[known, 0], (*[0.05 * sharpness] * 3, 0.05)
    reach = _window_radius(diameter), _window_radius(diameter * aspect)
    wanted = np.ones(len(points), bool) if wanted is None else np.array(wanted, bool)
    pixels = np.ascontiguousarray(frame).view()
    pixels.flags.writeable = False  # One compiled version then serves every frame of a type.
    blobs, quality = fit_blobs(pixels, attenuation_levels(frame, bright), usual, leeway**-2.0, wanted, reach)
    return Centres(blobs[:, :2], blobs[:, 2:], *quality.T)


def _window_radius(width: float) -> float:
    return float(max(4, min(width, 0.55 * width + WINDOW_MARGIN_PX)))


def snap(
    frame: Array,
    point: Array,
    diameter: float,
    bright: bool = False,
    aspect: float = 1.0,
    others: Array | None = None,
) -> Array | None:
    """The centre of the marker under `point`, or None if there is none. `others` (n, 2) may overlap it."""
    points = np.vstack([point, np.empty((0, 2)) if others is None else others])
    points = points[np.isfinite(points).all(axis=1)]
    fit = fit_centres(frame, points, diameter, bright, aspect, wanted=np.arange(len(points)) == 0)
    near = np.linalg.norm(fit.points[0] - point) < diameter
    return fit.points[0] if near and fit.significance[0] > CLEAR_SIGNIFICANCE else None


def attenuation_levels(frame: Array, bright: bool, dark_level: float = DARK_LEVEL) -> Array:
    """The table that turns this frame's pixel values into attenuation."""
    bits = 8 if frame.dtype == np.uint8 else max(8, int(frame.max()).bit_length())
    return _attenuation_table(bits, bright, dark_level)


@cache
def _attenuation_table(bits: int, bright: bool, dark_level: float) -> Array:
    transmitted = np.linspace(0, 1, 2**bits)
    return -np.log(dark_level + (1 - transmitted if bright else transmitted))
