"""The compiled loops behind `candidates` and `patches`. Both read pixels through a table of levels."""

import numpy as np
from numba import njit

from foveate.arrays import Array

compiled = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


@compiled
def _read_binned(frame: Array, levels: Array, left: int, top: int, bins: Array, out: Array) -> None:
    """Fill `out` with the sums over bins of pixels, from bin (left, top). The frame's edge repeats."""
    height, width = frame.shape
    across, down = bins[0], bins[1]
    count = out.shape[1] * across
    first, last = max(0, -left * across), min(count, width - left * across)
    wide = np.empty(count, np.float32)
    for row in range(len(out)):
        line = out[row] if across == 1 else wide
        inside = line[first:last]
        for part in range(down):
            pixels = frame[min(max((top + row) * down + part, 0), height - 1), left * across + first :]
            if part == 0:
                for i in range(len(inside)):
                    inside[i] = levels[pixels[i]]
            else:
                for i in range(len(inside)):
                    inside[i] += levels[pixels[i]]
        for i in range(first):
            line[i] = line[first]
        for i in range(last, count):
            line[i] = line[last - 1]
        if across > 1:
            for i in range(out.shape[1]):
                total = np.float32(0)
                for part in range(across):
                    total += wide[np.uint64(i * across + part)]
                out[row, i] = total


@compiled
def _smooth(source: Array, taps: Array, stride: int, out: Array) -> None:
    """Convolve a flat picture with seven symmetric taps that lie `stride` apart."""
    a, b, c, d = source, source[stride:], source[2 * stride :], source[3 * stride :]
    e, f, g = source[4 * stride :], source[5 * stride :], source[6 * stride :]
    middle, near, far, farthest = taps[0], taps[1], taps[2], taps[3]
    for i in range(len(g)):
        out[i] = middle * d[i] + near * (c[i] + e[i]) + far * (b[i] + f[i]) + farthest * (a[i] + g[i])


@compiled
def _least_curvature(source: Array, stride: int, scales: Array, out: Array) -> None:
    """How sharply a flat picture falls away in its flattest direction: zero along a wire or an edge."""
    above_left, above, above_right = source, source[1:], source[2:]
    left, here, right = source[stride:], source[stride + 1 :], source[stride + 2 :]
    below_left, below, below_right = source[2 * stride :], source[2 * stride + 1 :], source[2 * stride + 2 :]
    of_xx, of_yy, of_xy = scales[0], scales[1], scales[2]
    for i in range(len(below_right)):
        xx = of_xx * (here[i] + here[i] - left[i] - right[i])
        yy = of_yy * (here[i] + here[i] - above[i] - below[i])
        xy = of_xy * (above_left[i] + below_right[i] - above_right[i] - below_left[i])
        out[i] = xx + yy - np.sqrt((xx - yy) * (xx - yy) + xy * xy)


@compiled
def _vertex(before: float, here: float, after: float) -> float:
    return 0.5 * (after - before) / (2 * here - before - after + 1e-12)


@compiled
def blob_peaks(
    frame: Array, levels: Array, boxes: Array, bins: Array, taps: Array, scales: Array, floor: float
) -> Array:
    """(x, y, strength) of each peak of curvature above `floor`. Positions and `boxes` count bins."""
    margin = 5  # three for smoothing, one for curvature, one for a peak's neighbours
    widths, heights = boxes[:, 2] - boxes[:, 0], boxes[:, 3] - boxes[:, 1]
    room = largest = 0
    for b in range(len(boxes)):
        room += (widths[b] + 1) * (heights[b] + 1) // 4
        largest = max(largest, (widths[b] + 2 * margin) * (heights[b] + 2 * margin))
    peaks, count = np.empty((room, 3)), 0
    one, other = np.zeros(largest, np.float32), np.zeros(largest, np.float32)
    for b in range(len(boxes)):
        left, top, stride = boxes[b, 0], boxes[b, 1], widths[b] + 2 * margin
        size = stride * (heights[b] + 2 * margin)
        _read_binned(frame, levels, left - margin, top - margin, bins, one[:size].reshape(-1, stride))
        _smooth(one[:size], taps[1], stride, other)
        _smooth(other[: size - 6 * stride], taps[0], 1, one)
        _least_curvature(one[: size - 6 * stride], stride, scales, other)
        for y in range(heights[b]):
            up, on, down = other[y * stride :], other[(y + 1) * stride :], other[(y + 2) * stride :]
            middle = on[1:]
            for x in range(widths[b]):
                here = middle[x]
                if here <= floor:
                    continue
                earlier = max(max(up[x], up[x + 1]), max(up[x + 2], on[x]))
                later = max(max(down[x], down[x + 1]), max(down[x + 2], on[x + 2]))
                if (here > earlier) & (here >= later):
                    peaks[count, 0] = left + x + _vertex(on[x], here, on[x + 2])
                    peaks[count, 1] = top + y + _vertex(up[x + 1], here, down[x + 1])
                    peaks[count, 2] = here
                    count += 1
    return peaks[:count].copy()


@compiled
def distinct_within(peaks: Array, points: Array, reach: float) -> Array:
    """Which peaks lie within `reach` of any of `points`, less those found twice where boxes overlap."""
    kept = np.zeros(len(peaks), np.bool_)
    for n in range(len(peaks)):
        x, y = peaks[n, 0], peaks[n, 1]
        for m in range(len(points)):
            kept[n] |= (points[m, 0] - x) ** 2 + (points[m, 1] - y) ** 2 <= reach * reach
        for m in range(n if kept[n] else 0):
            kept[n] &= (peaks[m, 0] - x) ** 2 + (peaks[m, 1] - y) ** 2 >= 0.25
    return kept


@compiled
def _tents(places: Array, widths: Array, centre: float, starts: Array, weights: Array) -> None:
    """For each sample, its first pixel and the weights of the pixels from there."""
    for s in range(len(places)):
        starts[s] = int(np.floor(centre + places[s] - widths[s])) + 1
        total = 0.0
        for k in range(weights.shape[1]):
            weights[s, k] = max(0.0, widths[s] - abs(starts[s] + k - centre - places[s]))
            total += weights[s, k]
        for k in range(weights.shape[1]):
            weights[s, k] /= total


@compiled
def sample_patches(frame: Array, levels: Array, points: Array, places: Array, widths: Array) -> Array:
    """(n, side, side) means under tents of half-widths `widths` at `places` (x and y, side) from a point."""
    side, (height, width) = places.shape[1], frame.shape
    reach = int(2 * max(widths[0, 0], widths[1, 0])) + 1
    span = int(places[0, -1] - places[0, 0]) + reach + 2
    patches = np.empty((len(points), side, side), np.float32)
    starts, weights = np.empty((2, side), np.int64), np.empty((2, side, reach), np.float32)
    columns, line = np.empty(span, np.uint32), np.empty(span, np.float32)
    for n in range(len(points)):
        for axis in range(2):
            _tents(places[axis], widths[axis], points[n, axis], starts[axis], weights[axis])
        for i in range(span):
            columns[i] = min(max(starts[0, 0] + i, 0), width - 1)
        for row in range(side):
            for i in range(span):
                line[i] = 0
            for k in range(reach):
                weight = weights[1, row, k]
                if weight > 0:
                    pixels = frame[min(max(starts[1, row] + k, 0), height - 1)]
                    for i in range(span):
                        line[i] += weight * levels[pixels[columns[i]]]
            for column in range(side):
                total, start = np.float32(0), starts[0, column] - starts[0, 0]
                for k in range(reach):
                    total += weights[0, column, k] * line[np.uint64(start + k)]
                patches[n, row, column] = total
    return patches
