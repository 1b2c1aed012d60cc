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
SMALLEST_WINDOW_PX = 4.0
DARK_LEVEL = 0.02  # of white; keeps the noise in black pixels from dominating the logarithm
CLEAR_SIGNIFICANCE = 4.0


@dataclass(frozen=True)
class Centres:
    """What the fit found for each of n markers."""

    table: Array  # (n, 10)

    def __getitem__(self, rows: Array | list[int]) -> Centres:
        return Centres(self.table[rows])

    @property
    def points(self) -> Array:
        return self.table[:, :2]

    @property
    def looks(self) -> Array:
        """(n, 5): depth, three numbers for the ellipse, and flatness (see `blob_fit`)."""
        return self.table[:, 2:7]

    @property
    def spread(self) -> Array:
        """The standard error of a coordinate, in pixels."""
        return self.table[:, 7]

    @property
    def significance(self) -> Array:
        """The depth in standard errors."""
        return self.table[:, 8]

    @property
    def residual(self) -> Array:
        """What the model leaves unexplained, in log intensity."""
        return self.table[:, 9]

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


def mass_of(looks: Array) -> Array:
    """Proportional to the attenuation summed over a blob, which motion blur leaves the same."""
    return looks[..., 0] * diameter_of(looks) ** 2


def elongation_of(looks: Array, aspect: float = 1.0) -> tuple[Array, Array]:
    """Each blob's length over its width, and the direction (..., 2) of its length."""
    a, b, c = looks[..., 1], looks[..., 2] * aspect**0.5, looks[..., 3] * aspect
    middle, half = (a + c) / 2, np.hypot((a - c) / 2, b)
    angle = np.arctan2(2 * b, a - c) / 2
    return (middle + half) / (middle - half), np.stack([-np.sin(angle), aspect * np.cos(angle)], axis=-1)


def breadth_of(looks: Array, aspect: float = 1.0) -> Array:
    """The width across a blob's length, which neither motion blur nor an overlap changes."""
    a, b, c = looks[..., 1], looks[..., 2] * aspect**0.5, looks[..., 3] * aspect
    return 2 * SIGMAS_PER_DIAMETER / (a + c + np.hypot(a - c, 2 * b))


def round_looks(
    diameter: float | Array, aspect: float = 1.0, depth: float = 0.2, flatness: float = 0.2
) -> Array:
    looks = np.zeros((*np.shape(diameter), 5))
    looks[..., 0], looks[..., 1], looks[..., 4] = depth, SIGMAS_PER_DIAMETER / diameter, flatness
    looks[..., 3] = looks[..., 1] / aspect
    return looks


def fit_centres(
    frame: Array,
    points: Array,
    diameter: float | Array,
    bright: bool = False,
    aspect: float = 1.0,
    looks: Array | None = None,
    wanted: Array | None = None,
) -> Centres:
    """Fit a marker near each of `points` (n, 2) in a uint8 or uint16 frame.

    A marker is `diameter` pixels wide (one for all, or one each) and `aspect` times as high. Where the
    markers' `looks` are known from other frames (NaN where not), they steady the fit of overlapping ones.
    Points that are not `wanted` only serve as the neighbours of those that are.
    """
    from foveate.markers.blob_fit import fit_blobs

    widths = np.full(len(points), diameter, float)[:, None]
    usual, leeway = np.empty((2, len(points), 7))
    usual[:, :2], usual[:, 2:] = points, round_looks(widths[:, 0], aspect)
    # The prior on the centre is far too weak to move it: it only keeps a fit of nothing solvable.
    leeway[:, :2], leeway[:, 2], leeway[:, 3:] = 2 * widths, 10, 0.15
    if looks is not None:
        known = np.isfinite(looks[:, 0])
        usual[known, 2:] = looks[known]
        leeway[known, 2], leeway[known, 3:] = 0.2 * looks[known, 0], 0.05
    leeway[:, 3:6] *= SIGMAS_PER_DIAMETER / widths
    sizes = widths * (1, aspect)
    reach = np.maximum(np.minimum(sizes, 0.55 * sizes + WINDOW_MARGIN_PX), SMALLEST_WINDOW_PX)
    wanted = np.ones(len(points), bool) if wanted is None else np.array(wanted, bool)
    pixels = np.ascontiguousarray(frame).view()
    pixels.flags.writeable = False  # One compiled version then serves every frame of a type.
    levels = attenuation_levels(frame, bright)
    return Centres(np.hstack(fit_blobs(pixels, levels, usual, leeway**-2.0, wanted, reach)))


def fit_unknown(
    frame: Array, points: Array, diameter: float | Array, bright: bool, aspect: float = 1.0
) -> Centres:
    """As `fit_centres`, for markers whose widths are only guessed. Each fit sets the next one's window."""
    for _ in range(2):
        diameter = breadth_of(fit_centres(frame, points, diameter, bright, aspect).looks, aspect)
    return fit_centres(frame, points, diameter, bright, aspect)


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
    return attenuation_table(grey_levels_of(frame), bright, dark_level)


def grey_levels_of(frame: Array) -> int:
    """A power of two, so that it makes no difference which bits of a word hold the picture."""
    return 256 if frame.dtype == np.uint8 else 1 << int(frame.max()).bit_length()


@cache
def attenuation_table(count: int, bright: bool, dark_level: float) -> Array:
    grey = np.arange(count) / count
    return -np.log(dark_level + (np.maximum(255 / 256 - grey, 0) if bright else grey))
