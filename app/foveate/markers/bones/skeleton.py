"""What the user says of an animal: its bones, joints and muscles.

A pose or a set of axes is a 4 × 4 matrix M that acts on rows, as in XMALab: placed = [x y z 1] @ M.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError

FEWEST_MARKERS = 3
_PLACEHOLDER = re.compile(r"(marker|m|bead|point|pt|track)?[ _]?\d+(-\d+)*", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Mesh:
    vertices: Array  # (n, 3)
    triangles: Array  # (m, 3)


@dataclass(frozen=True, eq=False)
class Bone:
    """Everything is in CT space, in the unit of the tracks."""

    name: str
    markers: tuple[str, ...]
    shape: Array  # (markers, 3)
    axes: Array = field(default_factory=lambda: np.eye(4))  # from the anatomical axes to CT space
    mesh: Mesh | None = None
    ct_scale: float = 1.0  # what the CT's own coordinates were multiplied by: 0.1 from mm to cm

    def __post_init__(self) -> None:
        if self.shape.shape != (len(self.markers), 3) or self.axes.shape != (4, 4):
            raise InputError(f"Bone {self.name}: needs x, y and z of each marker, and axes of 4 × 4")
        if len(self.markers) < FEWEST_MARKERS or not np.isfinite(self.shape).all():
            raise InputError(f"Bone {self.name}: needs the positions of at least {FEWEST_MARKERS} markers")

    @property
    def has_axes(self) -> bool:
        return not np.array_equal(self.axes, np.eye(4))

    def scaled(self, factor: float) -> Bone:
        mesh = self.mesh and Mesh(self.mesh.vertices * factor, self.mesh.triangles)
        shape, axes = self.shape * factor, scaled_axes(self.axes, factor)
        return replace(self, shape=shape, axes=axes, mesh=mesh, ct_scale=self.ct_scale * factor)


class Joint(NamedTuple):
    parent: str
    child: str

    @property
    def name(self) -> str:
        return f"{self.parent}:{self.child}"


class Length(NamedTuple):
    """A path through two or more markers, as along a muscle."""

    name: str
    markers: tuple[str, ...]
    rest: float | None = None  # L₀; by default, the length in the first frame that has one


@dataclass(frozen=True, eq=False)
class Skeleton:
    bones: tuple[Bone, ...] = ()
    joints: tuple[Joint, ...] = ()
    lengths: tuple[Length, ...] = ()
    cutoff: float | None = None  # of the low-pass filter, in Hz
    beads: Array | None = None  # (beads, 3): all that were found in the CT scan, in mm

    def __post_init__(self) -> None:
        bones = [bone.name for bone in self.bones]
        joints, lengths = [joint.name for joint in self.joints], [length.name for length in self.lengths]
        for kind, names in ("bone", bones), ("joint", joints), ("length", lengths):
            for name in names:
                if not name or names.count(name) > 1:
                    raise InputError(f"Two {kind}s are called {name}" if name else f"A {kind} needs a name")
        for joint in self.joints:
            if joint.parent == joint.child or not set(joint) <= set(bones):
                raise InputError(f"Joint {joint.name}: needs two of the bones ({', '.join(bones) or 'none'})")
        for length in self.lengths:
            if len(length.markers) < 2 or not (length.rest is None or 0 < length.rest < np.inf):
                raise InputError(f"Length {length.name}: needs two or more markers, and a positive L₀")

    def __bool__(self) -> bool:
        return bool(self.bones or self.lengths)

    def bone(self, name: str) -> Bone:
        return next(bone for bone in self.bones if bone.name == name)

    def renamed(self, names: Mapping[str, str]) -> Skeleton:
        """The same after markers got new `names`."""

        def rename(markers: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(names.get(marker, marker) for marker in markers)

        bones = tuple(replace(bone, markers=rename(bone.markers)) for bone in self.bones)
        lengths = tuple(length._replace(markers=rename(length.markers)) for length in self.lengths)
        return replace(self, bones=bones, lengths=lengths)


def is_placeholder(name: str) -> bool:
    """Whether a program numbered the marker, as in marker003, so that its name says nothing."""
    return bool(_PLACEHOLDER.fullmatch(name))


def scaled_axes(axes: Array, factor: float) -> Array:
    return np.r_[axes[:3], [axes[3] * (factor, factor, factor, 1)]]


def placed(points: Array, pose: Array) -> Array:
    """`points` (n, 3) in each `pose` (..., 4, 4), as (..., n, 3)."""
    return points @ pose[..., :3, :3] + pose[..., 3:, :3]


def radius(shape: Array) -> float:
    """The root mean square distance of markers from their centroid: the measure of a bone's size."""
    return float(np.sqrt(shape.var(0).sum()))
