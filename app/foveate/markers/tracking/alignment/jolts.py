"""Finds a bump along the epipolar lines, which leaves the two views in agreement.

All markers then jump in one picture between two frames, and move on as before. A jump of the subject
would show in both.
"""

from __future__ import annotations

import numpy as np

from foveate.arrays import Array

FEWEST_MARKERS = 3
LEAST_JUMP_PX = 1.5
STANDS_OUT = 6.0  # times the other view's jump, and the usual one in the frames round it
NEAR_FRAMES = 8


def first_bump(pixels: Array) -> tuple[int, int, float] | None:
    """The first frame after a bump, its view and its size, from aligned pixels (frames, markers, 2, 2)."""
    if len(pixels) < NEAR_FRAMES:
        return None
    jumps = np.ma.masked_invalid(np.diff(pixels, 3, axis=0) / 2)  # A step less the mean of those beside it.
    enough = jumps[..., 0].count(axis=1).min(axis=1) >= FEWEST_MARKERS
    sizes = np.linalg.norm(np.ma.median(jumps, axis=1).filled(0), axis=2) * enough[:, None]
    near = np.lib.stride_tricks.sliding_window_view(
        np.pad(sizes.max(axis=1), NEAR_FRAMES, "reflect"), 2 * NEAR_FRAMES + 1
    )
    limit = np.maximum(STANDS_OUT * (sizes[:, ::-1] + np.median(near, axis=1)[:, None]), LEAST_JUMP_PX)
    for row, view in np.argwhere((sizes > limit) & (sizes == near.max(axis=1)[:, None])).tolist():
        return row + 2, view, float(sizes[row, view])
    return None
