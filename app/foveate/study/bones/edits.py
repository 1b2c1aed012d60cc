"""Changes to a study's bones, joints and lengths. Each function returns an edit, not yet done."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from foveate.markers.bones.matching import match_bones, shared_names
from foveate.markers.bones.skeleton import Bone, Joint, Length
from foveate.study.history import Assign, Edit, Together
from foveate.study.markers.edits import rename_tracks
from foveate.study.markers.part import MarkersPart


def change_skeleton(part: MarkersPart, title: str, **changes: Any) -> Edit:
    return Assign(title, part, skeleton=replace(part.skeleton, **changes))


def add_bones(part: MarkersPart, bones: Sequence[Bone]) -> Edit:
    """Their tracks take the CT's names. A bone is refused if there are tracks and it matches none."""
    skeleton, tracks = replace(part.skeleton, bones=(*part.skeleton.bones, *bones)), part.tracks
    matches, refusals = match_bones(skeleton.bones, tracks.names, tracks.points3d)
    for bone in bones:
        if tracks.names and bone.name in refusals:
            raise refusals[bone.name]
    names, skeleton = shared_names(skeleton, matches, tracks.names)
    renaming = rename_tracks(part, {at: name for at, name in enumerate(names) if name != tracks.names[at]})
    return Together(
        "Add bone" if len(bones) == 1 else "Add bones", [renaming, Assign("", part, skeleton=skeleton)]
    )


def change_bone(part: MarkersPart, title: str, name: str, /, **changes: Any) -> Edit:
    """Its joints follow a new name."""
    bones = tuple(replace(bone, **changes) if bone.name == name else bone for bone in part.skeleton.bones)
    new = {name: changes.get("name", name)}
    joints = tuple(Joint(*(new.get(end, end) for end in joint)) for joint in part.skeleton.joints)
    return change_skeleton(part, title, bones=bones, joints=joints)


def change_length(part: MarkersPart, title: str, name: str, /, **changes: Any) -> Edit:
    lengths = tuple(one._replace(**changes) if one.name == name else one for one in part.skeleton.lengths)
    return change_skeleton(part, title, lengths=lengths)


def add(part: MarkersPart, item: Joint | Length) -> Edit:
    if isinstance(item, Joint):
        return change_skeleton(part, "Add joint", joints=(*part.skeleton.joints, item))
    return change_skeleton(part, "Add length", lengths=(*part.skeleton.lengths, item))


def remove(part: MarkersPart, item: Bone | Joint | Length) -> Edit:
    """A bone's joints go with it, and its tracks stay."""
    skeleton, bone = part.skeleton, item.name if isinstance(item, Bone) else None
    return change_skeleton(
        part,
        f"Remove {type(item).__name__.lower()}",
        bones=tuple(one for one in skeleton.bones if one.name != bone),
        joints=tuple(one for one in skeleton.joints if one != item and bone not in one),
        lengths=tuple(one for one in skeleton.lengths if one != item),
    )
