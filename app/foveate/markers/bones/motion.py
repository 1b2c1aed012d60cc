"""From 3D tracks and a skeleton to poses, joint coordinates and lengths."""

from __future__ import annotations

import logging
from dataclasses import dataclass, replace

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.markers.bones.arrangement import UNMATCHED, gather
from foveate.markers.bones.joints import NEAR_GIMBAL_LOCK_DEGREES, joint_coordinates
from foveate.markers.bones.lengths import LengthCurve, measure_length
from foveate.markers.bones.matching import Match, match_bones, shared_names
from foveate.markers.bones.poses import STRAY_SHARE_OF_RADIUS, PoseFit, filter_poses, fit_poses
from foveate.markers.bones.skeleton import Bone, Skeleton, radius
from foveate.markers.deformation.filtering import low_pass
from foveate.markers.deformation.settings import Recording
from foveate.progress import SILENT, Progress

LISTED_STRETCHES = 4
FARTHEST_AXES = 15  # from a bone's markers, in radii of their spread
log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Motion:
    """A bone or length that is among the `refusals` has no result, nor has a joint of that bone."""

    recording: Recording
    skeleton: Skeleton
    names: list[str]  # of the tracks, now that the bones have named them
    matches: dict[str, Match]
    poses: dict[str, PoseFit]  # in the bones' order
    joints: dict[str, Array]  # (frames, 6): rx, ry, rz, tx, ty, tz
    lengths: dict[str, LengthCurve]
    refusals: list[InputError]
    notes: list[str]  # what the user should look into

    def complete(self) -> Motion:
        """Itself, or else the first refusal is raised."""
        if self.refusals:
            raise self.refusals[0]
        return self


def measure_motion(recording: Recording, skeleton: Skeleton, *, progress: Progress = SILENT) -> Motion:
    if recording.rate is not None and not 0 < recording.rate < np.inf:
        raise InputError("The frame rate must be a positive number")
    matches, unmatched = match_bones(skeleton.bones, recording.names, recording.points)
    names, refusals = shared_names(skeleton, matches, recording.names)[0], list(unmatched.values())
    poses, joints, lengths, notes = {}, {}, {}, []
    for bone in progress.each([bone for bone in skeleton.bones if bone.name in matches], "Fitting the bones"):
        fit = fit_poses(bone.shape, gather(recording.points, matches[bone.name].tracks))
        if np.isnan(fit.transforms).all():
            refusals.append(InputError(f"Bone {bone.name}: no frame has three of its markers, out of line"))
            continue
        transforms = filter_poses(fit.transforms, bone.shape.mean(0), recording, skeleton.cutoff)
        poses[bone.name] = replace(fit, transforms=transforms)
        notes += _notes_on(bone, matches[bone.name], fit, recording)
        counts = np.isfinite(transforms[:, 0, 0]).sum(), fit.left_out.sum(), fit.rejected.sum()
        log.info("A bone has a pose in %d frames; %d stray points left out, %d frames rejected", *counts)
    for joint in (joint for joint in skeleton.joints if set(joint) <= set(poses)):
        parent, child = (skeleton.bone(name).axes @ poses[name].transforms for name in joint)
        joints[joint.name] = joint_coordinates(parent, child)
        if (is_locked := np.abs(joints[joint.name][:, 1]) > NEAR_GIMBAL_LOCK_DEGREES).any():
            notes.append(f"{joint.name}: ry is near ±90° in {_frames(is_locked)}, so rx and rz are unsteady.")
    tracks = {name: track for known in (recording.names, names) for track, name in enumerate(known)}
    for length in skeleton.lengths:
        if unknown := [name for name in length.markers if name not in tracks]:
            refusals.append(InputError(f"Length {length.name}: no track is called {unknown[0]}"))
            continue
        path = [tracks[name] for name in length.markers]
        points = low_pass(replace(recording, points=recording.points[:, path]), skeleton.cutoff)
        lengths[length.name] = measure_length(points, path, length.rest, recording.rate)
    return Motion(recording, skeleton, names, matches, poses, joints, lengths, refusals, notes)


def summary(motion: Motion) -> list[str]:
    """A line for each bone and length."""
    lines, unit = [], motion.recording.unit_label
    for name, fit in motion.poses.items():
        match, posed = motion.matches[name], np.isfinite(fit.transforms[:, 0, 0])
        is_named = match.by_name[fit.used.any(0)]
        way = " and ".join(["name"] * int(is_named.any()) + ["arrangement"] * (not is_named.all()))
        lines.append(
            f"{name}: {len(is_named)} markers matched by {way}; a pose in {posed.sum()} of {len(posed)} "
            f"frames, with a median fit error of {np.median(fit.error[posed]):.2g} {unit}."
        )
    jointed = [
        bone for bone in motion.skeleton.bones if any(bone.name in one for one in motion.skeleton.joints)
    ]
    lines += [
        f"{bone.name}: has no anatomical axes, so its joints use the CT's."
        for bone in jointed
        if not bone.has_axes
    ]
    return lines + [f"{name}: L₀ is {curve.rest:.4g} {unit}." for name, curve in motion.lengths.items()]


def _notes_on(bone: Bone, match: Match, fit: PoseFit, recording: Recording) -> list[str]:
    markers, notes = np.array(bone.markers), []
    if len(lacking := markers[np.isnan(fit.distances).all(0)]):
        notes.append(f"no track was found for {', '.join(lacking)}")
    for name, is_out in zip(markers, fit.left_out.T, strict=True):
        if is_out.any():
            notes.append(f"{name} strays from the other markers in {_frames(is_out)}, and is left out there")
    if fit.rejected.any():
        notes.append(f"the markers lose their arrangement in {_frames(fit.rejected)}, which get no pose")
    if (
        usual := np.nanmedian(np.where(fit.left_out.any(1) | fit.rejected, 0, fit.error))
    ) > STRAY_SHARE_OF_RADIUS * radius(bone.shape):
        worst = markers[np.nansum(fit.distances, 0).argmax()]
        notes.append(
            f"the fit error, {usual:.2g}, is large for its size; {worst} is farthest from its CT place"
        )
    if bone.has_axes and (away := np.linalg.norm(bone.axes[3, :3] - bone.shape.mean(0))) > (
        FARTHEST_AXES * radius(bone.shape)
    ):
        notes.append(
            f"its axes lie {away:.3g} {recording.unit_label} from its markers; if their file is in another "
            "unit than the CT markers', tx, ty and tz are wrong"
        )
    tracks = {recording.names[track] for track in match.tracks if track != UNMATCHED}
    if doubtful := sorted(tracks & set(recording.doubtful)):
        notes.append(f"the tracks of {', '.join(doubtful)} have stretches still to review")
    return [f"{bone.name}: {note}." for note in notes]


def _frames(chosen: Array) -> str:
    starts, stops = np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2).T
    stretches = [f"{a}" if b == a + 1 else f"{a} to {b - 1}" for a, b in zip(starts, stops, strict=True)]
    more = f" and {len(stretches) - LISTED_STRETCHES} more stretches" * (len(stretches) > LISTED_STRETCHES)
    return f"frame{'s' * int(chosen.sum() > 1)} {', '.join(stretches[:LISTED_STRETCHES])}{more}"
