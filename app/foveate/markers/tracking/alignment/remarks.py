"""Tells the user what was found of the cameras' time and pose, and where that leaves a doubt."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from foveate.arrays import Array
from foveate.markers.tracking.alignment.estimate import Estimate
from foveate.markers.tracking.alignment.jolts import first_bump

MOST_NAMED = 5  # change points in one note


def _late(delay: float) -> str:
    frames = round(abs(float(delay)), 2)
    return (
        f"{frames:g} frame{'s' * (frames != 1)} {'late' if delay > 0 else 'early'}" if frames else "in step"
    )


def alignment_notes(estimate: Estimate, frames: range, offset: int) -> Iterator[str]:
    """`frames` are the clip's in the first video, and `offset` is the one that the user gave."""
    delay, shift = estimate.alignment.delay, np.linalg.norm(estimate.alignment.shift, axis=1)
    if delay.any():
        states = [_late(delay[0]) if estimate.slips else _late(float(np.median(delay)))]
        states += [
            f"from frame {frames[slip[-1]]} {_late(delay[min(slip.stop, len(delay) - 1)])}"
            for slip in estimate.slips[:MOST_NAMED]
        ]
        more = len(estimate.slips) - MOST_NAMED
        cause = ", as when a camera drops frames" if estimate.slips else ""
        yield (
            f"Camera 2 is {', then '.join(states)}{f', with {more} more changes' * (more > 0)}{cause}. "
            "The 3D points are at camera 1's times, to which camera 2's points were interpolated. "
            "The 2D points are as measured in each video's own frames."
        )
        if not estimate.slips and abs(delay[0]) > 0.75:
            yield f"Use offset {offset - round(delay[0])} to bring the rows of the 2D table into step too."
    for move in estimate.moves[:MOST_NAMED]:
        yield (
            f"A camera is not where it was calibrated in frames {frames[move[0]]} to {frames[move[-1]]}: "
            f"the pictures shift by up to {shift[move].max():.1f} px across the epipolar lines. That is "
            "corrected in the 3D points. A shift along the lines cannot be seen, so they are in doubt."
        )


def alignment_doubts(estimate: Estimate, pixels: Array) -> Iterator[tuple[range, str]]:
    """Frames of the clip in which every marker is in doubt, and why. `pixels` are those measured."""
    for slip in estimate.slips:
        yield slip, "a camera dropped frames here, so the two views may show different moments"
    for move in estimate.moves:
        yield move, "a camera has moved since the calibration, so all 3D points may be displaced together"
    if not estimate.moves and (bump := first_bump(estimate.alignment.aligned(pixels))):
        frame, view, size = bump
        if not any(slip.start - 2 <= frame <= slip.stop + 2 for slip in estimate.slips):
            reason = f"all markers jump by {size:.1f} px in camera {view + 1} alone, as when it is bumped"
            yield range(frame, len(pixels)), reason
