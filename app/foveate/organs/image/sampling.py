"""Compiled loops that resample volumes (slices, rows, columns)."""

import numpy as np
from numba import njit

from foveate.arrays import Array


@njit(cache=True, nogil=True, fastmath=True)
def binned(volume: Array, depth: int, height: int, width: int) -> Array:
    """The float32 mean of each block of that many voxels. Blocks at the far edges may be smaller."""
    slices, rows, columns = volume.shape
    out = np.empty((-(-slices // depth), -(-rows // height), -(-columns // width)), np.float32)
    sums = np.empty(columns, np.float32)
    for z in range(out.shape[0]):
        for y in range(out.shape[1]):
            block = volume[z * depth : (z + 1) * depth, y * height : (y + 1) * height]
            sums[:] = 0
            for plane in range(z * depth, z * depth + block.shape[0]):
                for row in range(y * height, y * height + block.shape[1]):
                    line = volume[plane, row]
                    for x in range(columns):
                        sums[x] += np.float32(line[x])
            for x in range(out.shape[2]):
                first, last = x * width, min((x + 1) * width, columns)
                total = np.float32(0)
                for column in range(first, last):
                    total += sums[column]
                out[z, y, x] = total / np.float32(block.shape[0] * block.shape[1] * (last - first))
    return out


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def _between(position: float, size: int) -> tuple[np.uint64, np.uint64, np.float32]:
    position = min(max(position, 0.0), size - 1.0)
    below = int(position)
    return np.uint64(below), np.uint64(min(below + 1, size - 1)), np.float32(position - below)


@njit(cache=True, nogil=True, fastmath=True)
def planes(volume: Array, origins: Array, down: Array, right: Array, rows: int, columns: int) -> Array:
    """Trilinear samples at origins[k] + r·down + c·right. Outside the volume its edge continues."""
    out = np.empty((len(origins), rows, columns), np.float32)
    depth, height, width = volume.shape
    for k in range(len(origins)):
        for r in range(rows):
            z, y, x = origins[k, 0] + r * down[0], origins[k, 1] + r * down[1], origins[k, 2] + r * down[2]
            for c in range(columns):
                z0, z1, dz = _between(z + c * right[0], depth)
                y0, y1, dy = _between(y + c * right[1], height)
                x0, x1, dx = _between(x + c * right[2], width)
                a = volume[z0, y0, x0] + dx * (volume[z0, y0, x1] - volume[z0, y0, x0])
                b = volume[z0, y1, x0] + dx * (volume[z0, y1, x1] - volume[z0, y1, x0])
                near = a + dy * (b - a)
                if dz > 0:
                    a = volume[z1, y0, x0] + dx * (volume[z1, y0, x1] - volume[z1, y0, x0])
                    b = volume[z1, y1, x0] + dx * (volume[z1, y1, x1] - volume[z1, y1, x0])
                    near += dz * (a + dy * (b - a) - near)
                out[k, r, c] = near
    return out


@njit(cache=True, nogil=True, fastmath=True)
def channels(values: Array, ramps: Array) -> Array:
    """For all but the first and last slice: each voxel with its neighbours across the slices, then
    one channel per row of `ramps` (n, 4), which is applied to (slice, row, column, 1)."""
    slices, rows, columns = values.shape
    out = np.empty((slices - 2, rows, columns, 3 + len(ramps)), np.float32)
    for z in range(slices - 2):
        for y in range(rows):
            line = out[z, y]
            for offset in range(3):
                for x in range(columns):
                    line[x, offset] = values[z + offset, y, x]
            for ramp in range(len(ramps)):
                start = ramps[ramp, 0] * z + ramps[ramp, 1] * y + ramps[ramp, 3]
                for x in range(columns):
                    line[x, 3 + ramp] = start + ramps[ramp, 2] * x
    return out


@njit(cache=True, nogil=True, fastmath=True)
def with_hints(values: Array, hints: Array, slices: Array, rows: Array, columns: Array) -> Array:
    """Like `channels`, followed by the channels of `hints` at the fractional indices along each axis."""
    depth, height, width, count = hints.shape
    out = np.empty((len(slices), len(rows), len(columns), 3 + count), np.float32)
    flat, line = hints.reshape(depth, height, -1), np.empty(width * count, np.float32)
    for z in range(len(slices)):
        z0, z1, dz = _between(slices[z], depth)
        for y in range(len(rows)):
            y0, y1, dy = _between(rows[y], height)
            a, b, c, d = flat[z0, y0], flat[z0, y1], flat[z1, y0], flat[z1, y1]
            for at in range(len(line)):
                near = a[at] + dy * (b[at] - a[at])
                line[at] = near + dz * (c[at] + dy * (d[at] - c[at]) - near)
            coarse, target = line.reshape(width, count), out[z, y]
            for x in range(len(columns)):
                x0, x1, dx = _between(columns[x], width)
                for offset in range(3):
                    target[x, offset] = values[z + offset, y, x]
                for k in range(count):
                    target[x, 3 + k] = coarse[x0, k] + dx * (coarse[x1, k] - coarse[x0, k])
    return out
