"""How the sections of a scan lie on the screen.

A view shows one of the grid's own three families of sections, so drawing changes whole voxels. It
turns them to a radiologist's orientation, and gives them their true shape where the gaps are uneven
or the gantry was tilted.
"""

from functools import cached_property, lru_cache
from itertools import permutations, product

import numpy as np

from foveate.arrays import Array
from foveate.organs.image.mask import Box
from foveate.organs.image.resampling import directions, is_thick
from foveate.organs.image.scan import Grid

X, Y, Z = np.eye(3)
# The patient directions that should point right and down.
VIEWS = {"Axial": (X, Y), "Sagittal": (Y, -Z), "Coronal": (X, -Z)}
OBLIQUE = 0.26  # the sine of 15°
MOST_RESAMPLED_PIXELS = 1024


def side_letters(direction: Array) -> str:
    """Where a unit vector points, such as "L", or "LP" if it is oblique."""
    axes = [axis for axis in np.argsort(-abs(direction)) if abs(direction[axis]) > OBLIQUE]
    return "".join(("RL", "AP", "IS")[axis][int(direction[axis] > 0)] for axis in axes)


class Plane:
    """The sections across `axis` of the grid. Positions (x, y) are in the pixels of `show`'s result."""

    def __init__(self, grid: Grid, axis: int, name: str) -> None:
        self.grid, self.axis, self.name = grid, axis, name
        self.within = [other for other in range(3) if other != axis]
        self.count = grid.shape[axis]
        first, second = grid.affine[:3, self.within].T
        lengths = np.array([np.linalg.norm(first), 0])
        upright = second - first * (second @ first) / lengths[0] ** 2
        lengths[1] = np.linalg.norm(upright)
        basis = np.array([first, upright]) / lengths[:, None]
        cosines = basis @ np.transpose(VIEWS[name])
        self._order = [0, 1] if abs(cosines).trace() > abs(cosines[::-1]).trace() else [1, 0]
        self._signs = np.where(cosines[self._order, [0, 1]] < 0, -1, 1)
        self.basis = basis[self._order] * self._signs[:, None]  # right and down, in patient space
        self._is_regular = (axis == 0 or grid.is_even) and np.allclose(upright, second, atol=1e-4)

        last = np.subtract(grid.shape, 1)[self.within]
        rim = [(a, b) for a in (0, last[0]) for b in (0, last[1])]
        ends = self._millimetres(np.array(rim, float))
        self._start, span = ends.min(0), np.ptp(ends, axis=0)
        self.pixel = lengths[self._order]  # mm wide and high
        if not self._is_regular:
            finest = min(lengths.min(), np.diff(grid.origins @ grid.normal).min(initial=np.inf))
            self.pixel = np.maximum(finest, span / MOST_RESAMPLED_PIXELS)
        self.size = np.ceil(span / self.pixel - 0.01).astype(int) + 1  # columns and rows

    def heading(self, is_oriented: bool = True) -> str:
        if not is_oriented:
            return ("Slice", "Row", "Column")[self.axis]
        is_oblique = abs(np.cross(*self.basis) @ np.cross(*VIEWS[self.name])) < (1 - OBLIQUE**2) ** 0.5
        return f"Oblique {self.name.lower()}" if is_oblique else self.name

    @cached_property
    def letters(self) -> dict[str, str]:
        right, down = self.basis
        sides = {"left": -right, "right": right, "top": -down, "bottom": down}
        return {place: side_letters(direction) for place, direction in sides.items()}

    @property
    def forwards(self) -> int:
        """1 if the index grows towards the head, the back or the patient's left; otherwise -1."""
        step = directions(self.grid)[self.axis]
        return 1 if step[abs(step).argmax()] > 0 else -1

    def cut(self, volume: Array, index: int) -> Array:
        return np.moveaxis(volume, self.axis, 0)[index]

    def show(self, section: Array, beyond: float = 0) -> Array:
        """A section as it lies on the screen. Pixels outside the scan get `beyond`."""
        if self._is_regular:
            return section.transpose(self._order[::-1])[:: self._signs[1], :: self._signs[0]]
        return np.append(section, section.dtype.type(beyond)).take(self._sources)

    def show_square(self, section: Array) -> Array:
        """As `show`, but with square pixels."""
        columns, rows = (
            np.arange(0.5, size * step - 0.01) / step
            for size, step in zip(self.size, self.pixel / self.pixel.min(), strict=True)
        )
        return self.show(section)[np.ix_(rows.astype(int), columns.astype(int))]

    def to_patient(self, xy: Array, index: float) -> Array:
        return self._anchor(index) + (self._start + xy * self.pixel) @ self.basis

    def to_view(self, points: Array, index: float) -> Array:
        """Patient points (..., 3), projected onto a section."""
        return ((points - self._anchor(index)) @ self.basis.T - self._start) / self.pixel

    def bounds(self, box: Box, index: int) -> Array:
        """The least and the greatest (x, y) that a box of voxels has in a section."""
        corners = np.array(list(product(*((side.start - 0.5, side.stop - 0.5) for side in box))))
        corners[:, self.axis] = index
        seen = self.to_view(self.grid.to_patient(corners), index)
        return np.array([seen.min(0), seen.max(0)])

    def to_section(self, xy: Array) -> Array:
        """Positions (..., 2) as fractional indices of a section's own array."""
        return self.grid.to_index(self.to_patient(xy, 0))[..., self.within]

    def voxel_at(self, xy: Array, index: int) -> Array:
        """The nearest voxel's indices (3,), which may be outside the scan."""
        return np.insert(np.rint(self.to_section(xy)).astype(int), self.axis, index)

    @cached_property
    def places(self) -> Array:
        """(2, rows, columns): where each voxel of a section is, as (x, y) times `pixel`."""
        first, second = (np.arange(self.grid.shape[axis], dtype=float) for axis in self.within)
        down = self._millimetres(np.c_[first, 0 * first]) - self._start
        across = self._millimetres(np.c_[0 * second, second])
        return down.T.astype(np.float32)[:, :, None] + across.T.astype(np.float32)[:, None]

    def _anchor(self, index: float) -> Array:
        return self.grid.to_patient(np.eye(3)[self.axis] * index)

    def _millimetres(self, indices: Array) -> Array:
        return (self.grid.to_patient(np.insert(indices, self.axis, 0, -1)) - self._anchor(0)) @ self.basis.T

    @cached_property
    def _sources(self) -> Array:
        """For each pixel on screen, the flat index of its voxel in a section, or one past the last."""
        rows, columns = (self.grid.shape[axis] for axis in self.within)
        pixels = np.stack(np.meshgrid(*map(np.arange, self.size)), -1)
        row, column = np.moveaxis(np.rint(self.to_section(pixels)).astype(int), -1, 0)
        is_inside = (row >= 0) & (row < rows) & (column >= 0) & (column < columns)
        return np.where(is_inside, row * columns + column, rows * columns)


@lru_cache(maxsize=2)
def planes_of(grid: Grid) -> dict[str, Plane]:
    """The axial, sagittal and coronal planes: each is the nearest that the grid has."""
    across = np.array([np.cross(*sides) for sides in VIEWS.values()])
    nearness = abs(directions(grid) @ across.T)
    axes = max(permutations(range(3)), key=lambda order: nearness[order, range(3)].sum())
    return {name: Plane(grid, axis, name) for name, axis in zip(VIEWS, axes, strict=True)}


def first_view(grid: Grid) -> str:
    """The axial view, unless the slices are thick or few, and so worth drawing on only as they were taken."""
    if not is_thick(grid) and 4 * grid.shape[0] > min(grid.shape[1:]):
        return "Axial"
    across = grid.spacing.argmax() if is_thick(grid) else 0
    return next(name for name, plane in planes_of(grid).items() if plane.axis == across)
