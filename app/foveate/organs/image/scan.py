"""A stack of slices, each at its own place in the patient.

Patient space is DICOM's, in millimetres: x grows to the patient's left, y to the back and z to the
head. Arrays and voxel indices are in the order (slice, row, column).
"""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import median

import numpy as np

from foveate.arrays import Array

EVEN_WITHIN_MM = 0.02
_GAPS_NAMED = 5
_STEPS_COMPARED = 3  # on each side of a step that may be a gap


def missing_between(heights: Array) -> dict[int, int]:
    """How many slices are missing after each of the rising `heights` that a gap follows.

    A gap has room for another slice at the usual step of both its sides. A protocol that changes from
    thin slices to thick ones therefore has none.
    """
    steps, missing = np.diff(heights).tolist(), {}
    for index, step in enumerate(steps):
        before, after = max(index - _STEPS_COMPARED, 0), index + 1 + _STEPS_COMPARED
        usual = max(
            (median(side) for side in (steps[before:index], steps[index + 1 : after]) if side), default=step
        )
        if step > 1.6 * usual:
            missing[index] = round(step / usual) - 1
    return missing


@dataclass(frozen=True, eq=False)
class Grid:
    """Parallel slices in order along the stack, with any gaps and any tilt."""

    shape: tuple[int, int, int]
    origins: Array  # (slices, 3): the centre of each slice's first pixel
    row_step: Array  # (3,): from one row to the next
    column_step: Array  # (3,): from one column to the next
    thickness: float = 1.0  # used only where there is a single slice

    @classmethod
    def from_affine(cls, shape: tuple[int, ...], affine: Array) -> Grid:
        """`affine` (4, 4) takes (slice, row, column, 1) to patient space."""
        origins = affine[:3, 3] + np.arange(shape[0])[:, None] * affine[:3, 0]
        thickness = float(np.linalg.norm(affine[:3, 0]))
        return cls((shape[0], shape[1], shape[2]), origins, affine[:3, 1], affine[:3, 2], thickness)

    @cached_property
    def normal(self) -> Array:
        """The unit vector across the slices, pointing from the first to the last."""
        normal = np.cross(self.column_step, self.row_step)
        is_reversed = normal @ (self.origins[-1] - self.origins[0]) < 0
        return normal / np.linalg.norm(normal) * (-1 if is_reversed else 1)

    @cached_property
    def affine(self) -> Array:
        """(slice, row, column, 1) to patient space, with the mean step. Exact if `is_even`."""
        gaps = len(self.origins) - 1
        step = (self.origins[-1] - self.origins[0]) / gaps if gaps else self.normal * self.thickness
        return np.r_[np.c_[step, self.row_step, self.column_step, self.origins[0]], [[0, 0, 0, 1]]]

    @cached_property
    def is_even(self) -> bool:
        even = Grid.from_affine(self.shape, self.affine).origins
        return bool(np.abs(even - self.origins).max() < EVEN_WITHIN_MM)

    @cached_property
    def missing_slices(self) -> dict[int, int]:
        return missing_between(self.origins @ self.normal)

    @property
    def gaps(self) -> tuple[int, ...]:
        """The index of each slice after which slices are missing."""
        return tuple(self.missing_slices)

    @property
    def spacing(self) -> Array:
        """The mean distance between slices, rows and columns."""
        steps = self.affine[:3, :3]
        return np.r_[abs(steps[:, 0] @ self.normal), np.linalg.norm(steps[:, 1:], axis=0)]

    @cached_property
    def voxel_volumes(self) -> Array:
        """The volume in mm³ of one voxel of each slice, which reaches halfway to its neighbours."""
        heights = self._knots[1] @ self.normal
        area = np.linalg.norm(np.cross(self.row_step, self.column_step))
        return area * (heights[2:] - heights[:-2]) / 2

    @cached_property
    def _knots(self) -> tuple[Array, Array]:
        """Slice numbers and origins, with one more slice at each end."""
        gaps = np.diff(self.origins, axis=0) if len(self.origins) > 1 else self.affine[None, :3, 0]
        origins = np.r_[[self.origins[0] - gaps[0]], self.origins, [self.origins[-1] + gaps[-1]]]
        return np.arange(-1.0, len(self.origins) + 1), origins

    def _origin_at(self, slices: Array) -> Array:
        numbers, origins = self._knots
        below = np.clip(np.searchsorted(numbers, slices) - 1, 0, len(numbers) - 2)
        return origins[below] + (slices - numbers[below])[..., None] * np.diff(origins, axis=0)[below]

    def to_patient(self, index: Array) -> Array:
        """Fractional voxel indices (..., 3) to patient space (..., 3)."""
        index = np.asarray(index, float)
        return self._origin_at(index[..., 0]) + index[..., 1:] @ [self.row_step, self.column_step]

    def to_index(self, points: Array) -> Array:
        """Patient space (..., 3) to fractional voxel indices (..., 3), also outside the scan."""
        numbers, origins = self._knots
        heights, height = origins @ self.normal, np.asarray(points @ self.normal)
        below = np.clip(np.searchsorted(heights, height) - 1, 0, len(heights) - 2)
        slices = numbers[below] + (height - heights[below]) / np.diff(heights)[below]
        within = (points - self._origin_at(slices)) @ np.linalg.pinv([self.row_step, self.column_step])
        return np.concatenate([slices[..., None], within], -1)


@dataclass(frozen=True)
class Identity:
    """What the headers say of the patient. It is for the screen alone, and is never saved."""

    patient: str = field(default="", repr=False)
    date: str = field(default="", repr=False)
    series: str = field(default="", repr=False)


@dataclass(frozen=True, eq=False)
class Scan:
    voxels: Array  # (slices, rows, columns), rescaled: Hounsfield units for CT
    grid: Grid
    name: str = "scan"  # from the file's or folder's name, never from the headers
    modality: str = ""  # "CT", "MR", or empty where the file does not say
    identity: Identity = Identity()
    files: tuple[Path, ...] = ()  # what it was read from; for DICOM, in slice order
    is_oriented: bool = True  # False where the file does not say which way the patient lies

    @property
    def notice(self) -> str:
        """What to tell whoever opens it, if anything."""
        gaps = [
            f"{count} between slices {index + 1} and {index + 2}"
            for index, count in self.grid.missing_slices.items()
        ]
        if not gaps:
            return ""
        listed = ", ".join(gaps[:_GAPS_NAMED]) + f", and more in {len(gaps) - _GAPS_NAMED} places" * (
            len(gaps) > _GAPS_NAMED
        )
        return f"Slices are missing: {listed}. An organ that crosses a gap is not measured whole."
