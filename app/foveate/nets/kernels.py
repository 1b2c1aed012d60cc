"""Compiled loops over float32 volumes (batch, slices, rows, columns, channels)."""

import numpy as np
from numba import njit

from foveate.arrays import Array
from foveate.nets.tile import LANES, ROWS, add_tile

CACHED_BYTES = 24_000  # of the matrix at a time: it then stays in the first-level cache


@njit(cache=True, nogil=True, fastmath=True)
def gathered_product(
    source: Array, rows: Array, steps: Array, matrix: Array, bias: Array, floor: float
) -> Array:
    """max(floor, bias + A @ matrix), where A[r, k] = source[rows[r] + steps[k]] is never built.

    With pixels as `rows` and a kernel's taps as `steps` this is a convolution; with the two
    exchanged, the gradient of its weights. The columns of `matrix` are a multiple of LANES.
    """
    count, width = len(rows), matrix.shape[1]
    sums = np.empty((count, width), np.float32)
    # Many rows go in bands that are finished while cached. Few rows share one pass over the matrix.
    band = 16 * ROWS if count > len(steps) else count
    chunk = max(64, CACHED_BYTES // (4 * width))
    for top in range(0, count, band):
        block = sums[top : top + band]
        for row in range(len(block)):
            for column in range(width):
                block[row, column] = bias[column]
        for first in range(0, len(steps), chunk):
            last = min(first + chunk, len(steps))
            for row in range(top, top + len(block), ROWS):
                for column in range(0, width, LANES):
                    add_tile(source, rows, steps, matrix, sums, (row, count, first, last, column, width))
        flat = block.reshape(-1)
        for index in range(len(flat)):
            flat[index] = max(flat[index], np.float32(floor))
    return sums


@njit(cache=True, nogil=True)
def padded(volume: Array, depth: int, height: int, width: int) -> Array:
    """`volume` with that many zeros on each side of its slices, rows and columns, flattened."""
    batch, slices, rows, columns, channels = volume.shape
    lines = volume.reshape(batch, slices, rows, columns * channels)
    out = np.zeros(
        (batch, slices + 2 * depth, rows + 2 * height, (columns + 2 * width) * channels), np.float32
    )
    for item in range(batch):
        for z in range(slices):
            for y in range(rows):
                line, target = lines[item, z, y], out[item, z + depth, y + height, width * channels :]
                for index in range(len(line)):
                    target[index] = line[index]
    return out.reshape(-1)


@njit(cache=True, nogil=True, fastmath=True)
def gate_and_total(gradient: Array, outputs: Array, floor: float) -> Array:
    """Zero `gradient` (pixels, channels) where the output was clipped, and give its sum per channel."""
    flat, clipped = gradient.reshape(-1), outputs.reshape(-1)
    for index in range(len(flat)):
        flat[index] = flat[index] if clipped[index] > np.float32(floor) else np.float32(0)
    total = np.zeros(gradient.shape[1], np.float32)
    for pixel in range(len(gradient)):
        for channel in range(len(total)):
            total[channel] += gradient[pixel, channel]
    return total


@njit(cache=True, nogil=True, fastmath=True)
def pooled(volume: Array, depth: int, scale: float) -> Array:
    """`scale` times the sum over each block of `depth` × 2 × 2 voxels."""
    batch, slices, rows, columns, channels = volume.shape
    out = np.zeros((batch, -(-slices // depth), -(-rows // 2), -(-columns // 2), channels), np.float32)
    for item in range(batch):
        for z in range(slices):
            for y in range(rows):
                line, target = volume[item, z, y], out[item, z // depth, y // 2]
                for x in range(columns):
                    for channel in range(channels):
                        target[x >> 1, channel] += np.float32(scale) * line[x, channel]
    return out


@njit(cache=True, nogil=True, fastmath=True)
def plus_enlarged(volume: Array, small: Array, depth: int, scale: float) -> Array:
    """`volume` plus `scale` times `small`, each of whose voxels covers `depth` × 2 × 2."""
    batch, slices, rows, columns, channels = volume.shape
    out = np.empty_like(volume)
    for item in range(batch):
        for z in range(slices):
            for y in range(rows):
                line, coarse, target = volume[item, z, y], small[item, z // depth, y // 2], out[item, z, y]
                for x in range(columns):
                    for channel in range(channels):
                        target[x, channel] = line[x, channel] + np.float32(scale) * coarse[x >> 1, channel]
    return out
