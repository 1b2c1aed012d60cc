"""The compiled loop that cuts a warped and redrawn patch, with its labels, out of a coded scan."""

import numpy as np
from numba import njit

from foveate.arrays import Array

_CORNERS = np.array([[tap >> 2, tap >> 1 & 1, tap & 1] for tap in range(8)], np.float32)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def warped(  # noqa: C901 (calls from these loops would halve their speed)
    codes: Array,
    kinds: Array,
    greys: Array,
    table: Array,
    lines: tuple[Array, Array, Array],
    taps: Array,
    ball: Array,
    air: float,
) -> tuple[Array, Array]:
    """The values (slices, rows, columns) and the rows of `table` at lines[0][z] + lines[1][y] + lines[2][x].

    A voxel is the mean of the nearest voxels at the offsets `taps`, or is interpolated if there are
    none. Its value is greys[kind, code]. Within `ball` (centre, then inverse radii) the second halves of
    `greys` and `table` serve. Outside the scan the rows are 0, and beside it the value is `air`, if given.
    A row is targets, then how far each is known; a target comes back as a share of what is known.
    """
    zs, ys, xs = lines[0], lines[1], lines[2].T.copy()
    size, columns, is_linear = xs.shape[1], table.shape[1], len(taps) == 0
    offsets = _CORNERS.copy() if is_linear else taps + np.float32(0.5)
    count, limits = len(offsets), np.array(codes.shape).astype(np.float32) - np.float32(1)
    strides = np.array([codes.shape[1] * codes.shape[2], codes.shape[2], 1], np.int32)
    values = np.empty((len(zs), len(ys), size), np.float32)
    rows = np.zeros((len(zs) * len(ys) * size, columns), np.float32)
    flat_codes, flat_kinds, flat_greys = codes.reshape(-1), kinds.reshape(-1), greys.reshape(-1)
    places, away = np.empty((3, size), np.float32), np.empty(size, np.float32)
    at, weights = np.empty((count, size), np.int32), np.empty((count, size), np.float32)
    zero, half, one = np.float32(0), np.float32(0.5), np.float32(1)
    for z in range(len(zs)):
        for y in range(len(ys)):
            # A line at a time, so that the arithmetic is done in vectors.
            at[:], weights[:], away[:] = 0, one if is_linear else one / np.float32(count), zero
            for axis in range(3):
                start, limit, stride, place = (
                    zs[z, axis] + ys[y, axis],
                    limits[axis],
                    strides[axis],
                    places[axis],
                )
                centre, scale, line = ball[axis], ball[3 + axis], xs[axis]
                for x in range(size):
                    place[x] = start + line[x]
                    away[x] += ((place[x] - centre) * scale) ** 2
                for tap in range(count):
                    offset, own, weight = offsets[tap, axis], at[tap], weights[tap]
                    for x in range(size):
                        own[x] += np.int32(min(max(place[x] + offset, zero), limit)) * stride
                    if is_linear:
                        for x in range(size):
                            weight[x] *= abs(one - offset - (place[x] - np.floor(place[x])))
            for x in range(size):
                is_beside = not (
                    -half < places[1, x] < limits[1] + half and -half < places[2, x] < limits[2] + half
                )
                if is_beside and air < 1e9:
                    values[z, y, x] = air
                    continue
                shift = np.uint64(len(greys) // 2 if away[x] < one else 0)
                first, others, total = flat_kinds[np.uint32(at[0, x])], 0, zero
                for tap in range(count):
                    index = np.uint32(at[tap, x])
                    others |= flat_kinds[index] ^ first
                    total += (
                        weights[tap, x]
                        * flat_greys[(flat_kinds[index] + shift) * np.uint64(256) + flat_codes[index]]
                    )
                values[z, y, x] = total
                if columns and not is_beside and -half < places[0, x] < limits[0] + half:
                    row = np.uint64((z * len(ys) + y) * size + x)
                    for tap in range(count if others else 1):  # Most voxels are of one kind throughout.
                        kind, share = (
                            flat_kinds[np.uint32(at[tap, x])] + shift,
                            weights[tap, x] if others else one,
                        )
                        for column in range(columns):
                            rows[row, column] += share * table[kind, column]
    for voxel in range(len(rows)):
        for column in range(columns // 2):
            rows[voxel, column] /= max(rows[voxel, columns // 2 + column], np.float32(1e-3))
    return values, rows.reshape(len(zs), len(ys), size, columns)
