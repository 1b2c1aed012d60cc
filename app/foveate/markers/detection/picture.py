"""A frame as the default detector reads it: attenuation, on the scale of a marker."""

import math
from functools import cache, lru_cache

import numpy as np

from foveate.arrays import Array
from foveate.markers.centring import SIGMAS_PER_DIAMETER, attenuation_table, grey_levels_of
from foveate.markers.detection.appearance import Appearance
from foveate.markers.detection.settings import Box

WIDEST_IN_BINS = 8.0  # wider markers are searched in a binned frame
SMOOTHING = 0.22  # in diameters
STRIP_BINS = 40_000  # a strip of this many stays in the processor's cache
# A patch is foveated: fine on the marker, coarse on its surroundings. In diameters from the centre.
_OUTWARD = np.array([0.16, 0.32, 0.49, 0.69, 0.94, 1.26, 1.66])
PLACES = np.r_[-_OUTWARD[::-1], 0, _OUTWARD]
SIDE = len(PLACES)
INK = 0.03  # of white: a pixel so dark is taken to be wholly black
_SPACING = np.gradient(PLACES)
_RADII = np.hypot(*np.meshgrid(PLACES, PLACES))
_RING = np.abs(_RADII - 0.85) < 0.17


class Picture:
    """One frame, searched for markers of one appearance. Points are (x, y) in the frame's pixels."""

    def __init__(self, frame: Array, appearance: Appearance) -> None:
        self.appearance = appearance
        self.pixels = np.ascontiguousarray(frame).view()
        self.pixels.flags.writeable = False  # One compiled version then serves every frame of a type.
        self.levels = _levels(grey_levels_of(frame), appearance.bright, appearance.dark_level)

    def candidates(self, floor: float, box: Box | None = None) -> Array:
        """(n, 3) x, y and strength of round spots. A marker's strength is about its depth."""
        height, width = self.pixels.shape
        left, top, right, bottom = self._in_bins(np.array([box or (0, 0, width, height)]))[0]
        tops = np.arange(top, bottom, max(32, STRIP_BINS // max(1, right - left)))
        strips = np.stack(np.broadcast_arrays(left, tops, right, np.r_[tops, bottom][1:]), axis=1)
        found = self._peaks(strips, floor)
        return found[inside(found, box)] if box else found

    def candidates_near(self, floor: float, points: Array, reach: float) -> Array:
        """As `candidates`, within `reach` pixels of any of `points`."""
        if len(points) * (2 * reach) ** 2 > self.pixels.size:
            found = self.candidates(floor)
            return found[within(found, points, reach)]
        from foveate.markers.detection.kernels import distinct_within

        found = self._peaks(self._in_bins(np.hstack([points - reach, points + reach])), floor)
        return found[distinct_within(found, np.array(points, float, order="C"), float(reach))]

    def patches(self, points: Array) -> Array:
        """(n, SIDE, SIDE) attenuation round each point."""
        from foveate.markers.detection.kernels import sample_patches

        places, widths = _sampling(self.appearance.diameter, self.appearance.aspect)
        return sample_patches(self.pixels, self.levels, _finite(points), places, widths)

    def is_ink(self, points: Array) -> Array:
        """Which points lie on pixels that let nothing through, as lettering does."""
        x, y = (_finite(points) + 0.5).astype(int).T
        height, width = self.pixels.shape
        pixels = self.pixels[
            np.minimum(np.maximum(y, 0), height - 1), np.minimum(np.maximum(x, 0), width - 1)
        ]
        return self.levels[pixels] > -math.log(self.appearance.dark_level + INK)

    def _in_bins(self, boxes: Array) -> Array:
        across, down = _filter(*self.appearance.size)[0].tolist()
        right, bottom = -(-self.pixels.shape[1] // across), -(-len(self.pixels) // down)
        boxes = boxes / (across, down, across, down) + (-1, -1, 2, 2)
        return np.minimum(np.maximum(boxes, 0), (right, bottom, right, bottom)).astype(np.int64)

    def _peaks(self, boxes: Array, floor: float) -> Array:
        from foveate.markers.detection.kernels import blob_peaks

        bins, taps, scales = _filter(*self.appearance.size)
        boxes = boxes[(boxes[:, 2:] > boxes[:, :2]).all(axis=1)]
        peaks = blob_peaks(self.pixels, self.levels, boxes, bins, taps, scales, float(floor))
        peaks[:, :2] = peaks[:, :2] * bins + (bins - 1) / 2
        return peaks


def _finite(points: Array) -> Array:
    """The compiled loops check no bounds. NaN becomes a place far outside the frame."""
    return np.fmin(np.fmax(points[:, :2], -1e6), 1e6, dtype=float, order="C")


@lru_cache(maxsize=64)
def _sampling(diameter: float, aspect: float) -> tuple[Array, Array]:
    size = diameter * np.array([[1], [aspect]])
    return PLACES * size, np.maximum(_SPACING * size, 1)


def ring_level(patches: Array, quantile: float = 0.5) -> Array:
    """The attenuation of each patch just outside the marker."""
    return np.sort(patches[:, _RING], axis=1)[:, int(quantile * _RING.sum())]


def sizes_at(frame: Array, appearance: Appearance, points: Array) -> Array:
    """For each point, which of the appearance's sizes the pixels there suit best."""
    if not (appearance.others and len(points)):
        return np.zeros(len(points), int)
    answers = [np.tensordot(Picture(frame, size).patches(points), _laplacian()) for size in appearance.sizes]
    return np.argmax(answers, axis=0)


@cache
def _levels(count: int, bright: bool, dark_level: float) -> Array:
    return attenuation_table(count, bright, dark_level).astype(np.float32)


@cache
def _laplacian() -> Array:
    """A Laplacian of Gaussian over a patch. Among scales, it answers most at the marker's own."""
    half_squares = (SIGMAS_PER_DIAMETER * _RADII) ** 2 / 2
    weights = np.exp(-half_squares) * np.outer(_SPACING, _SPACING)
    return weights * (np.average(half_squares, weights=weights) - half_squares)


def inside(points: Array, box: Box) -> Array:
    return np.asarray(((points[:, :2] >= box[:2]) & (points[:, :2] <= box[2:])).all(axis=1))


def distances(points: Array, others: Array) -> Array:
    """(n, m), from the first two columns."""
    return np.hypot(points[:, None, 0] - others[:, 0], points[:, None, 1] - others[:, 1])


def within(points: Array, others: Array, reach: float) -> Array:
    """Which of `points` have one of `others` within `reach`."""
    return distances(points, others).min(axis=1, initial=np.inf) <= reach


@lru_cache(maxsize=64)
def _filter(width: float, height: float) -> tuple[Array, Array, Array]:
    """The bins, the smoothing taps and the scales of the second differences, for `blob_peaks`."""
    bins = np.ceil(np.array([width, height]) / WIDEST_IN_BINS).astype(np.int64)
    size = np.array([width, height]) / bins
    marker, smoothing = size / SIGMAS_PER_DIAMETER, size * SMOOTHING
    taps = np.exp(-0.5 * (np.arange(4) / smoothing[:, None]) ** 2)
    taps /= 2 * taps.sum(axis=1, keepdims=True) - 1
    # What the second differences make of a Gaussian marker of depth 1, once it is binned and smoothed.
    variance = marker**2 + smoothing**2
    curvature = 2 * (1 - np.exp(-0.5 / variance)) * np.prod(bins * marker / np.sqrt(variance))
    scales = 0.5 / np.r_[curvature, 2 * np.sqrt(curvature.prod())]
    return bins, taps.astype(np.float32), scales.astype(np.float32)
