"""The 1999 paper's marker model: a cosine profile, fitted to real markers and laid on real background."""

from typing import NamedTuple

import numpy as np

from foveate.arrays import Array

BORDER = 3  # pixels round a window that shifting, blurring and turning may spoil


class ProfileFit(NamedTuple):
    radius: float  # k, in pixels
    offset: float  # a
    amplitude: float  # b
    explained: float  # R²
    explained_by_quartic: float


def transmission(distance: Array, radius: float) -> Array:
    """Eq. 3 with a = 0 and b = ½: 0 at the centre, and 1 from the rim outward."""
    return 0.5 - 0.5 * np.cos(np.pi * np.minimum(distance / radius, 1))


def marker_window(side: int, radius: float, aspect: float = 1.0) -> Array:
    y, x = np.indices((side, side)) - side // 2
    return transmission(np.hypot(x, y / aspect), radius)


def fit_profile(windows: Array, aspect: float = 1.0) -> ProfileFit:
    """Regress the grey levels of dark markers (n, side, side), each scaled to 0…10, on Eq. 3."""
    side = windows.shape[-1]
    low, span = windows.min(axis=(1, 2), keepdims=True), np.ptp(windows, axis=(1, 2), keepdims=True)
    grey = 10 * (windows - low) / np.maximum(span, 1e-6)
    y, x = np.indices((side, side))
    weights = (10 - grey) / (10 - grey).sum(axis=(1, 2), keepdims=True)
    x, y = (axis - np.sum(weights * axis, axis=(1, 2), keepdims=True) for axis in (x, y))
    distance, grey = np.hypot(x, y / aspect).ravel(), grey.ravel().astype(float)

    def regress(term: Array, degree: int) -> tuple[float, Array]:
        factors = np.polynomial.polynomial.polyfit(term, grey, degree)
        return float(1 - np.var(grey - np.polynomial.polynomial.polyval(term, factors)) / grey.var()), factors

    radius = max(np.arange(0.25 * side, side, 0.05), key=lambda k: regress(transmission(distance, k), 1)[0])
    explained, (offset, slope) = regress(transmission(distance, radius), 1)
    return ProfileFit(float(radius), offset, slope / 2, explained, regress(distance, 4)[0])


def lay_marker(background: Array, marker: Array, contrast: float) -> Array:
    """Eq. 4: the background's texture fades where the marker absorbs."""
    return contrast * (marker - marker.mean()) + (background - background.mean()) * marker


def fourier_shift(picture: Array, x: float, y: float) -> Array:
    """Eq. 5: move the picture by a fraction of a pixel."""
    down, across = np.meshgrid(*map(np.fft.fftfreq, picture.shape), indexing="ij")
    return np.fft.ifft2(np.fft.fft2(picture) * np.exp(-2j * np.pi * (across * x + down * y))).real


def motion_blur(picture: Array, length: int, angle: float) -> Array:
    """A moving average over `length` pixels, then a bilinear turn by `angle` radians."""
    from scipy.ndimage import rotate

    smeared = np.mean([fourier_shift(picture, x, 0) for x in np.arange(length) - (length - 1) / 2], axis=0)
    return rotate(smeared, np.degrees(angle), reshape=False, order=1, mode="nearest")


def synthetic_marker(
    background: Array, marker: Array, contrasts: tuple[float, float], blurred: bool, rng: np.random.Generator
) -> Array:
    """A training window, BORDER pixels narrower on every side than `background` and `marker`."""
    picture = fourier_shift(
        lay_marker(background, marker, rng.uniform(*contrasts)), *rng.uniform(-0.5, 0.5, 2)
    )
    length = int(rng.integers(1, 4)) if blurred else 1
    if length > 1:
        picture = motion_blur(picture, length, rng.uniform(0, np.pi))
    return picture[BORDER:-BORDER, BORDER:-BORDER]
