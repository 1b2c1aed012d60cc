"""A bone's pose in every frame, with its fit error, and the filtering of poses."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from foveate.arrays import Array
from foveate.markers.bones.arrangement import LARGEST_ERROR, misfits, root_mean_square
from foveate.markers.bones.skeleton import FEWEST_MARKERS, placed, radius
from foveate.markers.deformation.filtering import low_pass
from foveate.markers.deformation.rigid import poses
from foveate.markers.deformation.settings import Recording

# A frame holds a stray marker if its error exceeds both of these. A swap may spoil half the frames,
# so the usual error is the lower quartile.
STRAY_TIMES_USUAL, STRAY_SHARE_OF_RADIUS = 8, 0.025


@dataclass(frozen=True, eq=False)
class PoseFit:
    transforms: Array  # (frames, 4, 4) from CT space to the world; NaN where it is not determined
    distances: Array  # (frames, markers) from each tracked marker, used or not, to its place before filtering
    used: Array  # (frames, markers) bool
    rejected: Array  # (frames,) bool: enough markers were there, but no pose fits them

    @property
    def error(self) -> Array:
        """The RMS of the distances, (frames,)."""
        return root_mean_square(self.distances)

    @property
    def left_out(self) -> Array:
        """(frames, markers): tracked, but too far from where the other markers put it."""
        return np.isfinite(self.distances) & ~self.used & ~self.rejected[:, None]


def fit_poses(shape: Array, points: Array) -> PoseFit:
    """The least-squares poses of `shape` (markers, 3) on `points` (frames, markers, 3), without strays."""
    transforms, used = poses(shape, points), np.isfinite(points[..., 0])
    error = root_mean_square(np.linalg.norm(placed(shape, transforms) - points, axis=-1))
    usual = np.percentile(error[np.isfinite(error)], 25) if np.isfinite(error).any() else 0
    limit = max(STRAY_TIMES_USUAL * usual, STRAY_SHARE_OF_RADIUS * radius(shape))
    suspect, rejected = np.flatnonzero(error > limit), np.zeros(len(points), bool)
    if len(suspect):
        kept = _without_strays(shape, points[suspect], limit)
        refitted = poses(shape, kept)
        mended = np.isfinite(refitted[:, 0, 0])
        transforms[suspect[mended]], used[suspect[mended]] = refitted[mended], np.isfinite(kept[mended, :, 0])
        rejected[suspect[~mended]] = error[suspect[~mended]] > LARGEST_ERROR * radius(shape)
    distances = np.linalg.norm(placed(shape, transforms) - points, axis=-1)
    transforms[rejected] = np.nan
    return PoseFit(transforms, distances, used & np.isfinite(transforms[:, :1, 0]), rejected)


def filter_poses(transforms: Array, centre: Array, recording: Recording, cutoff: float | None) -> Array:
    """Low-pass the rotations as unit quaternions, and the path of the CT point `centre` (3,).

    The CT's origin may lie far from the bone, where every small turn is a large movement.
    """
    if cutoff is None:
        return transforms
    from scipy.spatial.transform import Rotation

    known, signals = np.isfinite(transforms[:, 0, 0]), np.full((len(transforms), 1, 7), np.nan)
    if known.any():
        quaternions = Rotation.from_matrix(transforms[known, :3, :3]).as_quat()
        flips = np.cumsum((quaternions[1:] * quaternions[:-1]).sum(1) < 0)  # q and −q are one rotation.
        quaternions[1:][flips % 2 == 1] *= -1
        signals[known, 0] = np.c_[quaternions, placed(centre[None], transforms[known])[:, 0]]
    smooth, filtered = low_pass(replace(recording, points=signals), cutoff)[known, 0], transforms.copy()
    if known.any():
        filtered[known, :3, :3] = turns = Rotation.from_quat(smooth[:, :4]).as_matrix()
        filtered[known, 3, :3] = smooth[:, 4:] - centre @ turns
    return filtered


def _without_strays(shape: Array, points: Array, limit: float) -> Array:
    """Drops markers one by one until the rest fit within `limit`. A frame where they never do is all NaN."""
    points, frames = points.copy(), np.arange(len(points))
    for _ in range(max(1, len(shape) // 2)):
        is_spent = np.isfinite(points[frames, :, 0]).sum(1) <= FEWEST_MARKERS
        points[frames[is_spent]], frames = np.nan, frames[~is_spent]
        holes = np.where(np.eye(len(shape), dtype=bool), np.nan, 0)[..., None]
        errors = np.array([root_mean_square(misfits(shape, points[frames] + hole)) for hole in holes])
        points[frames, errors.argmin(0)] = np.nan
        frames = frames[errors.min(0) > limit]
    points[frames] = np.nan
    return points
