"""The pixels that each drawing tool covers in one section."""

import numpy as np

from foveate.arrays import Array
from foveate.formats.labels.outlines import windings


def stroke(places: Array, start: Array, end: Array, radius: float) -> Array:
    """The pixels within `radius` of a line. `places` (2, rows, columns) holds each pixel's position."""
    low, high = np.minimum(start, end) - radius, np.maximum(start, end) + radius
    x, y = places
    near = (x >= low[0]) & (x <= high[0]) & (y >= low[1]) & (y <= high[1])
    offsets, line = np.c_[x[near], y[near]] - start, end - start
    along = np.clip(offsets @ line / max(line @ line, 1e-12), 0, 1)
    near[near] = ((offsets - along[:, None] * line) ** 2).sum(1) <= radius**2
    return near


def polygon(shape: tuple[int, ...], corners: Array) -> Array:
    """The pixels whose centres a closed line through `corners` (n, 2: row, column) winds round.

    A freehand outline that overshoots its start therefore has no hole there.
    """
    return windings([corners], shape) != 0


def patch(bitmap: Array, seed: tuple[int, int]) -> Array:
    """The connected pixels that are as `seed` is."""
    from scipy.ndimage import label

    labels = label(bitmap == bitmap[seed])[0]
    return labels == labels[seed]


def filling(bitmap: Array, image: Array, seed: tuple[int, int], tolerance: float) -> Array:
    """The hole of `bitmap` that holds `seed`, or else the patch of `image` within `tolerance` of it."""
    from scipy.ndimage import binary_fill_holes, uniform_filter

    hole = patch(bitmap, seed)
    if not (hole[[0, -1]].any() or hole[:, [0, -1]].any()):
        return hole
    smooth = uniform_filter(image.astype(np.float32), 3)  # Noise would leave it full of gaps.
    return binary_fill_holes(patch(abs(smooth - smooth[seed]) <= tolerance, seed))
