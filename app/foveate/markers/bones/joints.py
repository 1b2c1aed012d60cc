"""Joint coordinates: one bone's anatomical axes, seen from another's."""

import numpy as np

from foveate.arrays import Array

COORDINATES = "rx", "ry", "rz", "tx", "ty", "tz"
NEAR_GIMBAL_LOCK_DEGREES = 80


def joint_coordinates(parent: Array, child: Array) -> Array:
    """From two sets of axes in the world (frames, 4, 4), the COORDINATES (frames, 6).

    The angles are in degrees and intrinsic: about z, then the new y, then the newest x. rx and rz
    run on past ±180° instead of jumping.
    """
    to_parent = parent[:, :3, :3].swapaxes(1, 2)
    x, y, z = np.moveaxis(child[:, :3, :3] @ to_parent, 1, 0)  # the child's axes, each (frames, 3)
    rz = np.arctan2(x[:, 1], x[:, 0])
    ry = np.arctan2(-x[:, 2], np.hypot(x[:, 0], x[:, 1]))
    # Taken from rz, so that the three give the rotation back even at ry = ±90°, where rz is arbitrary.
    sine, cosine = np.sin(rz), np.cos(rz)
    rx = np.arctan2(z[:, 0] * sine - z[:, 1] * cosine, y[:, 1] * cosine - y[:, 0] * sine)
    origin = ((child[:, 3:, :3] - parent[:, 3:, :3]) @ to_parent)[:, 0]
    return np.c_[np.degrees(np.c_[_continuous(rx), ry, _continuous(rz)]), origin]


def _continuous(angles: Array) -> Array:
    angles, known = angles.copy(), np.isfinite(angles)
    if known.any():
        unwrapped = np.unwrap(angles[known])
        angles[known] = unwrapped - 2 * np.pi * np.round(np.median(unwrapped) / (2 * np.pi))
    return angles
