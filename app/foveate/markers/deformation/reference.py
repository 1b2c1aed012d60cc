"""The frame and the shape of zero strain."""

from collections.abc import Collection

import numpy as np

from foveate.arrays import Array
from foveate.markers.deformation.fitting import fit_linear, mean_and_deviation, mean_shape, rigid_motion
from foveate.markers.deformation.settings import Recording

SAME_SHAPE = 0.01  # the most misfit of two frames that are alike, over the markers' spread
MOST_SEARCHED = 500  # frames
MOST_LEVERAGE = 25  # the variance of a placed marker, over that of a seen one


def first_full_frame(recording: Recording, chosen: int | None) -> int:
    """The first frame that has most of the markers, or else the `chosen` one, if that can be a reference."""
    seen = np.isfinite(recording.points[..., 0])
    counts = seen.sum(1)
    if counts.max(initial=0) < 2:
        raise recording.error("has no frame with two markers in 3D")
    frame = int((counts > counts.max() / 2).argmax()) if chosen is None else chosen
    if not 0 <= frame < len(counts):
        raise recording.error(f"has no frame {frame}; its frames are 0 to {len(counts) - 1}")
    if counts[frame] < 2:
        raise recording.error(f"frame {frame} has too few markers for a reference; try {counts.argmax()}")
    if not np.ptp(recording.points[frame, seen[frame]], axis=0).any():
        raise recording.error(f"all markers are at one place in frame {frame}")
    return frame


def reference_shape(
    points: Array, at: list[int], names: list[str], left_out: Collection[int] = ()
) -> tuple[Array, list[str]]:
    """The markers (markers, 3) in the mean of the frames `at`, and what the user should know of them.

    One that is hidden just then is taken from a frame in which the others have the same shape.
    """
    like = mean_shape(points[at], points[at[0]]) if len(at) > 1 else points[at[0]]
    shape, seen = like.copy(), np.isfinite(points[..., 0])
    known, borrowed, absent = np.isfinite(like[:, 0]), [], []
    is_comparable = seen[:, known].sum(1) >= max(4, 0.75 * known.sum())
    for marker in np.setdiff1d(np.flatnonzero(~known), list(left_out)).tolist():
        frames = np.flatnonzero(seen[:, marker] & is_comparable)
        frames = frames[np.argsort(abs(frames - at[0]))[:MOST_SEARCHED]]
        turn, shift = rigid_motion(points[frames], like)
        moved = points[frames] @ turn + shift
        misfits = mean_and_deviation(((moved - like) ** 2).sum(-1).T)[0]
        if misfits.min(initial=np.inf) < SAME_SHAPE**2 * like[known].var(0).sum():
            shape[marker] = _carried(moved[misfits.argmin()], like, marker)
        if np.isfinite(shape[marker, 0]):
            borrowed.append(f"{names[marker]} (from frame {frames[misfits.argmin()]})")
        else:
            absent.append(names[marker])
    notes = {
        "Missing from the reference frame, and placed by a frame of the same shape": borrowed,
        "Missing from the reference frame, and so from every strain": absent,
    }
    return shape, [f"{text}: {', '.join(markers)}." for text, markers in notes.items() if markers]


def _carried(alike: Array, reference: Array, marker: int) -> Array:
    """A marker of `alike`, moved by the slight strain that is left. NaN if the others do not tell that."""
    seen = np.isfinite(alike[:, 0])
    offsets = np.nan_to_num(alike - alike[seen].mean(0))
    design = np.c_[np.ones(len(alike)), offsets / offsets[seen].std()]
    fit = fit_linear(design, (reference - alike)[None])
    is_told = design[marker] @ fit.inverse[0] @ design[marker] < MOST_LEVERAGE
    return alike[marker] + design[marker] @ fit.coefficients[0] if is_told else np.full(3, np.nan)
