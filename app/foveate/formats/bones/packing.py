"""A skeleton as JSON values and arrays, and back."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from foveate.arrays import Array
from foveate.markers.bones.skeleton import Bone, Joint, Length, Mesh, Skeleton


def pack_skeleton(skeleton: Skeleton) -> tuple[dict[str, Any], dict[str, Array]]:
    arrays = {} if skeleton.beads is None else {"beads": skeleton.beads}
    for number, bone in enumerate(skeleton.bones):
        arrays |= {f"shape{number}": bone.shape, f"axes{number}": bone.axes}
        if bone.mesh:
            arrays |= {f"vertices{number}": bone.mesh.vertices, f"triangles{number}": bone.mesh.triangles}
    header = {
        "bones": [
            {"name": one.name, "markers": one.markers, "ct_scale": one.ct_scale} for one in skeleton.bones
        ],
        "joints": [{"parent": one.parent, "child": one.child} for one in skeleton.joints],
        "lengths": [{"name": one.name, "markers": one.markers, "rest": one.rest} for one in skeleton.lengths],
        "cutoff": skeleton.cutoff,
    }
    return header, arrays


def unpack_skeleton(header: Mapping[str, Any], arrays: Mapping[str, Array]) -> Skeleton:
    bones = []
    for number, one in enumerate(header["bones"]):
        mesh = None
        if f"vertices{number}" in arrays:
            mesh = Mesh(arrays[f"vertices{number}"], arrays[f"triangles{number}"])
            if mesh.vertices[mesh.triangles].shape[1:] != (3, 3):
                raise ValueError("a mesh does not fit together")
        shape, axes = arrays[f"shape{number}"], arrays[f"axes{number}"]
        bones.append(Bone(one["name"], tuple(one["markers"]), shape, axes, mesh, one["ct_scale"]))
    joints = tuple(Joint(one["parent"], one["child"]) for one in header["joints"])
    lengths = tuple(Length(one["name"], tuple(one["markers"]), one["rest"]) for one in header["lengths"])
    return Skeleton(tuple(bones), joints, lengths, header["cutoff"], arrays.get("beads"))
