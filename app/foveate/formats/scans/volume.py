"""What every scan reader returns, and the two questions that a file can leave to the user."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats import limits
from foveate.formats.scans.values import rescaled
from foveate.organs.image.scan import Grid, Identity
from foveate.progress import Progress

Spacing = tuple[float, float, float]  # mm between slices, rows and columns

MILLIMETRES = {"m": 1e3, "meter": 1e3, "cm": 10.0, "mm": 1.0, "nm": 1e-6, "inch": 25.4} | dict.fromkeys(
    ("um", "µm", "μm", "\\u00b5m", "micron", "microns"), 1e-3
)
_LISTED_CHOICES = 8


class Phase(NamedTuple):
    """Marks a volume as one of a series in time."""

    cine: str  # the title that the phases share
    time_ms: float | None = None
    key: Hashable = None  # the same for the phases of one cine, and another for each cine


@dataclass(frozen=True, eq=False)
class Volume:
    """One stack of slices that a file or folder offers. Only its header has been read."""

    shape: tuple[int, int, int]
    grid: Grid | None  # None where the file does not place its voxels
    read: Callable[[Progress], Array]
    files: tuple[Path, ...]
    title: str = ""  # tells it from the file's other volumes, and says nothing of the patient
    modality: str = ""
    identity: Identity = field(default_factory=Identity)
    fields: Mapping[str, Any] = field(default_factory=dict)  # the header's text, for label names
    spacing: Spacing | None = None  # what a file states that does not state its directions
    is_oriented: bool = True
    phase: Phase | None = None
    other_grid: Grid | None = None  # where other programs may place it: a NIfTI's qform, if that differs


class SeveralVolumes(InputError):
    """The user must pick. `choices[n - 1]` describes `volume=n`, for the screen alone."""

    def __init__(self, path: Path, volumes: Sequence[Volume]) -> None:
        listed = [f"{number}: {volume.title}" for number, volume in enumerate(volumes[:_LISTED_CHOICES], 1)]
        listing = "; ".join(listed + ["…"] * (len(volumes) > _LISTED_CHOICES))
        self.cines = cines_in(volumes)
        whole = ". To segment every phase of a cine, give --volume all" * bool(self.cines)
        super().__init__(
            f"{path}: holds {len(volumes)} volumes; choose one with --volume N ({listing}){whole}"
        )
        self.choices = [", ".join(filter(None, (one.identity.series, one.title))) for one in volumes]
        self.cine_choices = [
            ", ".join(
                filter(None, (one.identity.series, one.phase and one.phase.cine, f"{len(cine)} phases"))
            )
            for cine in self.cines
            for one in [volumes[cine[0] - 1]]
        ]


class NeedsSpacing(InputError):
    """The user must give the voxel size. `suggested` is what the file states, if anything."""

    def __init__(self, path: Path, suggested: Spacing | None) -> None:
        if suggested:
            sizes = " ".join(f"{size:g}" for size in suggested[::-1])
            cause = f"does not say where left and right are; --spacing {sizes} opens it as axial slices"
        else:
            cause = "stores no voxel size; give it in mm with --spacing X Y Z"
        super().__init__(f"{path}: {cause}")
        self.suggested = suggested


def cines_in(volumes: Sequence[Volume]) -> list[list[int]]:
    """The numbers, from 1, of the volumes of each cine."""
    cines = defaultdict(list)
    for number, volume in enumerate(volumes, 1):
        if volume.phase:
            cines[volume.phase.key].append(number)
    return [numbers for numbers in cines.values() if len(numbers) > 1]


def checked_shape(path: Path, shape: Sequence[int], volumes: int = 1) -> tuple[int, int, int]:
    """(slices, rows, columns), with absent leading axes as 1, once it is known to be within limits."""
    slices, rows, columns = (int(size) for size in (1, 1, *shape)[-3:])
    if min(slices, rows, columns, volumes) < 1:
        raise InputError(f"{path}: holds no voxels")
    limits.check(path, "voxels", volumes * slices * rows * columns, limits.VOXELS)
    limits.check(path, "slices", max(slices, rows, columns), limits.SLICES)
    limits.check(path, "volumes", volumes, limits.VOLUMES)
    return slices, rows, columns


def readers(
    read_all: Callable[[], Array], count: int, slope: float = 1, intercept: float = 0
) -> list[Callable[[Progress], Array]]:
    """One for each volume of a file that is decoded whole, as (volumes, slices, rows, columns)."""
    stored = cache(read_all)

    def read(index: int, progress: Progress) -> Array:
        return rescaled(stored()[index].copy() if count > 1 else read_all()[0], slope, intercept)

    return [partial(read, index) for index in range(count)]


def check_field_of_view(path: Path, grid: Grid) -> None:
    """A voxel size in the wrong unit would exhaust the memory, or give a plausible wrong volume."""
    sides = grid.spacing * grid.shape
    if (np.sort(sides) > limits.FIELD_OF_VIEW_MM).any():
        stated, most = (
            " × ".join(f"{side:,.0f}" for side in own) for own in (sides[::-1], limits.FIELD_OF_VIEW_MM)
        )
        raise InputError(
            f"{path}: spans {stated} mm, more than the limit of {most}; check its voxel size and unit"
        )


def checked_grid(path: Path, shape: tuple[int, int, int], affine: Array) -> Grid:
    """`affine` takes (slice, row, column, 1) to patient space."""
    if not (np.abs(affine) < 1e7).all():
        raise InputError(f"{path}: its voxel positions are damaged")
    sizes = np.linalg.norm(affine[:3, :3], axis=0)
    if sizes.min() < 1e-7 or sizes.max() > 1e4 or abs(np.linalg.det(affine[:3, :3] / sizes)) < 0.1:
        raise InputError(f"{path}: its voxel size or directions are impossible")
    return Grid.from_affine(shape, affine)


def affine_of(steps: Any, origin: Any = (0, 0, 0)) -> Array:
    """From the steps between slices, rows and columns, one a row, and the first voxel's centre."""
    return np.r_[np.c_[np.transpose(steps), origin], [[0, 0, 0, 1]]].astype(float)


def axial_grid(path: Path, shape: tuple[int, int, int], spacing: Sequence[float]) -> Grid:
    """Columns towards the patient's left, rows to the back and slices to the head."""
    if len(spacing) != 3 or not all(size > 0 for size in spacing):
        raise InputError(f"{path}: its spacing must be three sizes above zero")
    return checked_grid(path, shape, affine_of(np.diag(spacing)[:, ::-1]))


def is_upright(grid: Grid) -> bool:
    """Whether the three axes are at right angles."""
    axes = grid.affine[:3, :3] / np.linalg.norm(grid.affine[:3, :3], axis=0)
    return np.allclose(axes.T @ axes, np.eye(3), atol=1e-3)


def same_grid(first: Grid, second: Grid, within: float = 0.02) -> bool:
    """Whether every voxel is at the same place, to `within` of a voxel."""
    if first.shape != second.shape:
        return False
    drift = np.abs(first.origins - second.origins).max()
    drift += np.abs(first.row_step - second.row_step).max() * first.shape[1]
    drift += np.abs(first.column_step - second.column_step).max() * first.shape[2]
    return bool(drift < first.spacing.min() * within)
