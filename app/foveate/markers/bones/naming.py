"""Names for a new trial's tracks, from the same animal's bones and an earlier trial."""

from __future__ import annotations

import numpy as np

from foveate.arrays import Array
from foveate.markers.bones.arrangement import UNMATCHED, gather
from foveate.markers.bones.matching import match_bones
from foveate.markers.bones.skeleton import Skeleton
from foveate.markers.deformation.fitting import gaps, mean_and_deviation
from foveate.markers.deformation.rigid import poses
from foveate.markers.tracking.names import names_from_trial
from foveate.markers.tracking.settings import NamedPoints

SAMPLED_FRAMES = 200
CLEAR_DISTANCE_RATIO = 0.5  # a marker is recognised if no other is within twice its distance


def sample_frames(points: Array) -> Array:
    tracked = np.flatnonzero(np.isfinite(points[..., 0]).any(1))
    return points[tracked[:: len(tracked) // SAMPLED_FRAMES + 1]]


def recognise(points: Array, skeleton: Skeleton, known: NamedPoints | None) -> list[str | None]:
    """The name of each of the tracks `points` (frames, tracks, 3) that is beyond doubt.

    A bone keeps its arrangement in any posture. A marker in soft tissue is known by its place beside
    the bone that it follows most closely.
    """
    names: list[str | None] = [None] * points.shape[1]
    if not skeleton.bones:
        return names_from_trial(known, points)[0] if known and names else names
    now, _ = match_bones(skeleton.bones, [""] * len(names), points)
    for name, match in now.items():
        for marker, track in zip(skeleton.bone(name).markers, match.tracks, strict=True):
            if track != UNMATCHED:
                names[track] = marker
    if not known:
        return names
    before, _ = match_bones(skeleton.bones, known.names, known.points3d)
    steadiest = np.full(len(known.names), np.inf)
    apart, room = np.full((len(known.names), len(names)), np.inf), np.zeros(len(known.names))
    for name in (name for name in now if name in before):
        shape = skeleton.bone(name).shape
        old, unsteadiness = _beside(shape, known.points3d, before[name].tracks)
        new, _ = _beside(shape, sample_frames(points), now[name].tracks)
        rows = unsteadiness < steadiest
        steadiest[rows], apart[rows] = unsteadiness[rows], np.nan_to_num(gaps(old[rows], new), nan=np.inf)
        room[rows] = np.sort(gaps(old[rows], old))[:, 1]
    in_bones = {marker for bone in skeleton.bones for marker in bone.markers}
    for row, (name, track) in enumerate(zip(known.names, apart.argmin(1), strict=True)):
        rivals = np.r_[np.delete(apart[row], track), np.delete(apart[:, track], row), room[row]]
        if (
            name not in in_bones
            and not names[track]
            and apart[row, track] < CLEAR_DISTANCE_RATIO * rivals.min()
        ):
            names[track] = name
    return names


def _beside(shape: Array, points: Array, tracks: Array) -> tuple[Array, Array]:
    """Every track's mean place (tracks, 3) in a bone's CT space, and how far it wanders from there."""
    pose = poses(shape, gather(points, tracks))
    mean, deviation = mean_and_deviation((points - pose[:, 3:, :3]) @ pose[:, :3, :3].swapaxes(1, 2))
    return mean, np.where(np.isnan(mean[:, 0]), np.nan, np.linalg.norm(np.nan_to_num(deviation), axis=1))
