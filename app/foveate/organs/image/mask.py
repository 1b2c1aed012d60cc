"""Organs as masks. Each organ has its own, so organs may overlap."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from foveate.arrays import Array
from foveate.organs.image.scan import Scan

Box = tuple[slice, ...]


def bounding_box(voxels: Array) -> Box:
    """The smallest box round what is true in a 3D array; an empty box if nothing is."""
    across = np.asarray(voxels.any(axis=0))
    used = map(np.flatnonzero, (voxels.any(axis=(1, 2)), across.any(axis=1), across.any(axis=0)))
    return tuple(slice(int(at[0]), int(at[-1]) + 1) if len(at) else slice(0, 0) for at in used)


def _moved(box: Box, by: Array) -> Box:
    return tuple(slice(int(s.start + step), int(s.stop + step)) for s, step in zip(box, by, strict=True))


def _ends(box: Box) -> Array:
    return np.array([(side.start, side.stop) for side in box]).T


@dataclass(eq=False)
class Mask:
    """A set of voxels on a grid of `shape`. Only a box round them is stored, starting at `corner`."""

    shape: tuple[int, ...]
    corner: Array  # (3,) int
    voxels: Array  # bool

    @classmethod
    def empty(cls, shape: tuple[int, ...]) -> Mask:
        return cls(shape, np.zeros(3, int), np.zeros((0, 0, 0), bool))

    @classmethod
    def from_array(cls, voxels: Array) -> Mask:
        return cls(voxels.shape, np.zeros(3, int), voxels.astype(bool, copy=False)).trimmed()

    @property
    def box(self) -> Box:
        return _moved(tuple(slice(0, size) for size in self.voxels.shape), self.corner)

    def trimmed(self) -> Mask:
        """A copy whose box is tight."""
        box = bounding_box(self.voxels)
        return Mask(self.shape, self.corner + _ends(box)[0], self.voxels[box].copy())

    def count(self) -> int:
        return int(np.count_nonzero(self.voxels))

    def read(self, box: Box) -> Array:
        """A copy of any box of the grid. Every slice of `box` has a start and a stop."""
        (start, stop), (own_start, own_stop) = _ends(box), _ends(self.box)
        block = np.zeros(stop - start, bool)
        low, high = np.maximum(start, own_start), np.minimum(stop, own_stop)
        if (low < high).all():
            shared = tuple(map(slice, low, high))
            block[_moved(shared, -start)] = self.voxels[_moved(shared, -self.corner)]
        return block

    def write(self, box: Box, block: Array) -> None:
        """Overwrite a box of the grid, growing the stored box to hold it."""
        ends = np.r_[_ends(box), _ends(self.box)] if self.voxels.size else _ends(box)
        grown = tuple(map(slice, ends.min(0).tolist(), ends.max(0).tolist()))
        if grown != self.box:
            self.voxels, self.corner = self.read(grown), ends.min(0)
        self.voxels[_moved(box, -self.corner)] = block

    def plane(self, axis: int, index: int) -> Array:
        """One whole 2D section of the grid."""
        box = [slice(0, size) for size in self.shape]
        box[axis] = slice(index, index + 1)
        return self.read(tuple(box)).squeeze(axis)

    def largest_sections(self) -> list[tuple[int, int]]:
        """Each axis, with the index of the section across it that holds the most."""
        areas = (self.voxels.sum(others) for others in ((1, 2), (0, 2), (0, 1)))
        return [(axis, int(self.corner[axis] + area.argmax())) for axis, area in enumerate(areas)]

    def full(self) -> Array:
        return self.read(tuple(slice(0, size) for size in self.shape))


@dataclass(eq=False)
class Organ:
    name: str
    value: int  # its number in a label image
    mask: Mask
    colour: tuple[int, int, int] | None = None
    known: Mask | None = None  # for sparse labels, where `mask` is to be believed; None is everywhere
    method: str = ""  # DICOM's "MANUAL", "SEMIAUTOMATIC" or "AUTOMATIC"; empty if it is not known
    roi_type: str = ""  # as a structure set stated it, such as "GTV"


@dataclass(eq=False)
class Case:
    """A scan with its labels."""

    scan: Scan
    organs: list[Organ]
