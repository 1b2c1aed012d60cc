"""From stored numbers to voxel values, in as little memory as holds them."""

from __future__ import annotations

import numpy as np

from foveate.arrays import Array
from foveate.threads import in_parallel

_WHOLE_TYPES = (np.uint8, np.int16, np.uint16, np.int32)
_BLOCK_VOXELS = 1 << 20


def rescaled(stored: Array, slopes: Array | float = 1.0, intercepts: Array | float = 0.0) -> Array:
    """`stored` × slope + intercept, each one number or one a slice. It may reuse `stored`'s memory.

    The result is C-contiguous: of the smallest integer type that is exact, or else float32. What is
    not a finite number becomes the least value.
    """
    if stored.dtype.kind not in "biuf":
        raise ValueError("its voxels are colours or complex numbers")
    stored = np.require(stored, stored.dtype.newbyteorder("="), ["C", "W", "A"])
    slopes, intercepts = (
        np.broadcast_to(np.asarray(one, float), len(stored)) for one in (slopes, intercepts)
    )
    if not np.isfinite([slopes, intercepts]).all() or not slopes.all():
        raise ValueError("its rescale slope or intercept is impossible")
    is_identity = (slopes == 1).all() and not intercepts.any()
    if is_identity and stored.dtype in _WHOLE_TYPES[:2]:
        return stored
    step = max(1, _BLOCK_VOXELS // stored[0].size)
    blocks = [slice(start, start + step) for start in range(0, len(stored), step)]
    kind = _result_type(stored, slopes, intercepts, blocks)
    result = stored.view(kind) if kind.itemsize == stored.itemsize else np.empty(stored.shape, kind)

    def convert(block: slice) -> None:
        slope, intercept = slopes[block, None, None], intercepts[block, None, None]
        if kind.kind == "f" or stored.dtype.kind == "f":
            result[block] = stored[block] * slope + intercept
            return
        # Integers wrap round, so the steps may overflow as long as the result fits.
        if kind.itemsize != stored.itemsize:
            result[block] = stored[block]
        if (slope != 1).any():
            result[block] *= slope.astype(np.int64).astype(kind)
        result[block] += intercept.astype(np.int64).astype(kind)

    if not (is_identity and kind == stored.dtype):
        in_parallel(convert, blocks)
    return result


def _result_type(stored: Array, slopes: Array, intercepts: Array, blocks: list[slice]) -> np.dtype:
    def extremes(block: slice) -> Array:
        return np.c_[stored[block].min(axis=(1, 2)), stored[block].max(axis=(1, 2))]

    ends = np.concatenate(in_parallel(extremes, blocks))
    if not np.isfinite(ends).all():
        is_finite = np.isfinite(stored)
        stored[~is_finite] = stored.min(where=is_finite, initial=np.inf) if is_finite.any() else 0
        ends = np.concatenate(in_parallel(extremes, blocks))
    with np.errstate(over="ignore"):
        ends = ends.astype(float) * slopes[:, None] + intercepts[:, None]
    if not np.abs(ends).max() < 1e30:
        raise ValueError("its voxel values are out of range")
    is_whole = not np.any([slopes % 1, intercepts % 1]) and np.abs([slopes, intercepts]).max() < 2**31
    if is_whole and stored.dtype.kind == "f":
        is_whole = all((stored[block] == np.rint(stored[block])).all() for block in blocks)
    fits = (
        kind for kind in _WHOLE_TYPES if np.iinfo(kind).min <= ends.min() <= ends.max() <= np.iinfo(kind).max
    )
    return np.dtype(next(fits, np.float32) if is_whole else np.float32)
