"""The retina: each slice as 16 × 16 overlapping Gaussian samples, and its log-polar map."""

import numpy as np

from foveate.arrays import Array
from foveate.organs.image.contrast import BODY_LEVEL
from foveate.organs.image.resampling import Block

SIDE = 16
SIGMA = 4.5 / 16  # in cells: 4.5 pixels where 256 fall on the 16


def _cells(overview: Block) -> tuple[Array, Array]:
    """The first cell's place and the cells' pitch, in rows and columns. They tile a square round the body."""
    size, spacing = np.array(overview.values.shape[1:]), overview.resampled.spacing[1:]
    pitch = (size * spacing).max() / SIDE / spacing
    return (size - 1 - (SIDE - 1) * pitch) / 2, pitch


def to_cells(overview: Block, pixels: Array) -> Array:
    first, pitch = _cells(overview)
    return (pixels - first) / pitch


def to_pixels(overview: Block, cells: Array) -> Array:
    first, pitch = _cells(overview)
    return first + cells * pitch


def retina(overview: Block) -> Array:
    """(slices, 16, 16), with 0 for air."""
    fields = []
    for first, pitch, size in zip(*_cells(overview), overview.values.shape[1:], strict=True):
        sigma = max(SIGMA * pitch, 0.5)
        away = (np.arange(size) - first - np.arange(SIDE)[:, None] * pitch) / sigma
        fields.append((np.exp(-(away**2) / 2) / (sigma * np.sqrt(2 * np.pi))).astype(np.float32))
    return fields[0] @ np.maximum(overview.values - BODY_LEVEL, 0) @ fields[1].T / 2


def centres_of_gravity(images: Array) -> Array:
    """(slices, 2) in cells; the middle for an empty image."""
    weights = images + 1e-6
    sums = np.stack([weights.sum(2), weights.sum(1)], 1)
    return sums @ np.arange(SIDE) / sums.sum(2)


def log_polar(images: Array, centres: Array) -> Array:
    """Rows go out from each image's centre in even steps of ln(r + 1); columns go round it."""
    from scipy import ndimage

    radii = np.expm1(np.linspace(0, np.log1p(SIDE / 2), SIDE))[:, None]
    angles = np.linspace(0, 2 * np.pi, SIDE, endpoint=False)
    rows = centres[:, 0, None, None] + radii * np.sin(angles)
    columns = centres[:, 1, None, None] + radii * np.cos(angles)
    slices = np.broadcast_to(np.arange(len(images))[:, None, None], rows.shape)
    return ndimage.map_coordinates(images, [slices, rows, columns], order=1)


def sparse_code(positions: Array) -> Array:
    """Points (n, 2) in 0 to 15 as a bump over 16 units for each coordinate: (n, 32)."""
    bumps = np.exp(-((positions[..., None] - np.arange(SIDE)) ** 2) / 2)
    return bumps.reshape(len(positions), 2 * SIDE).astype(np.float32)


def decoded(code: Array) -> Array:
    """The reverse of `sparse_code`: the centre of gravity round each coordinate's strongest unit."""
    units = code.reshape(len(code), 2, SIDE)
    near = units * (np.abs(np.arange(SIDE) - units.argmax(2)[..., None]) <= 2) + 1e-9
    return near @ np.arange(SIDE) / near.sum(2)
