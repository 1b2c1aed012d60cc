"""A bone made from tracks, for one that has no CT marker file."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.markers.bones.arrangement import LARGEST_UNNAMED_ERROR, UNMATCHED, score
from foveate.markers.bones.matching import OtherUnit, find_arrangement
from foveate.markers.bones.skeleton import FEWEST_MARKERS, Bone
from foveate.markers.deformation.fitting import mean_shape
from foveate.markers.deformation.settings import Recording

SAMPLED_FRAMES = 2000


def bone_from_tracks(
    name: str, markers: Sequence[str], recording: Recording, beads: Array | None = None
) -> Bone:
    """With a CT scan's `beads` (n, 3), its CT space is that scan's, in the tracks' unit.

    Without, its origin is the markers' centroid, and its axes are the world's in the first frame that
    has them all.
    """
    points = recording.points[:, recording.indices(markers)]
    whole = points[np.isfinite(points).all(axis=(1, 2))]
    if points.shape[1] < FEWEST_MARKERS or not len(whole):
        raise InputError(f"Bone {name}: needs three or more markers that are all tracked in one frame")
    whole = whole[:: len(whole) // SAMPLED_FRAMES + 1]
    shape = mean_shape(whole, whole[0])
    bone = Bone(name, tuple(dict.fromkeys(markers)), shape - shape.mean(0))
    if (
        not np.ptp(shape, axis=0).any()
        or score(shape, whole, np.arange(len(shape))).error > LARGEST_UNNAMED_ERROR
    ):
        raise InputError(
            f"Bone {name}: these markers do not keep their distances, so they are not in one bone"
        )
    return bone if beads is None else _among_beads(bone, beads)


def _among_beads(bone: Bone, beads: Array) -> Bone:
    def find(factor: float) -> Array:
        return find_arrangement(bone.name, bone.shape * factor, beads[None])

    try:
        try:
            factor, found = 1.0, find(1)
        except OtherUnit as other:  # The scan is in mm, so this tells the tracks' unit.
            factor, found = other.factor, find(other.factor)
    except InputError as refusal:
        cause = "in exactly one way; select all of the bone's markers and no other"
        raise InputError(f"Bone {bone.name}: these markers do not fit the CT's beads {cause}") from refusal
    if lacking := [name for name, bead in zip(bone.markers, found, strict=True) if bead == UNMATCHED]:
        raise InputError(f"Bone {bone.name}: the CT has no bead where {lacking[0]} should be; leave it out")
    return Bone(bone.name, bone.markers, beads[found]).scaled(1 / factor)
