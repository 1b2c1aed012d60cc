"""Pictures of organs for a report: each on its largest section, and all together from the front."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.patheffects import withStroke
from scipy.ndimage import gaussian_filter, zoom

from foveate.arrays import Array
from foveate.organs.image.mask import Mask, bounding_box
from foveate.organs.image.planes import Plane, first_view, planes_of
from foveate.organs.image.resampling import is_thick
from foveate.organs.image.scan import Grid, Scan
from foveate.palette import Colour

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FIELD_TO_ORGAN, LEAST_FIELD_VOXELS = 1.5, 32  # A picture shows this much, for the organ's surroundings.
OUTLINE_POINTS = 1.3
PREFERENCE = 4  # for the usual plane, as a factor on the area that an organ shows there
SOLID_PIXELS = 600


@dataclass(frozen=True, eq=False)
class SectionPicture:
    """Draws an organ's largest section in one plane. Without `levels`, it spans the values in view."""

    scan: Scan
    plane: Plane
    mask: Mask
    colour: Colour
    levels: tuple[float, float] | None = None
    least_width_mm: float = 0  # of an organ that must fit, so that two pictures can share a scale

    @property
    def index(self) -> int:
        areas = np.count_nonzero(self.mask.voxels, axis=tuple(self.plane.within))
        largest = np.flatnonzero(areas == areas.max())
        return int(self.mask.corner[self.plane.axis] + largest[len(largest) // 2])

    @property
    def title(self) -> str:
        return f"{self.plane.heading(self.scan.is_oriented)} {self.index + 1}"

    def __call__(self, figure: Figure) -> None:
        plane, index = self.plane, self.index
        inside = plane.show(self.mask.plane(plane.axis, index))
        grey = plane.show(plane.cut(self.scan.voxels, index).astype(np.float32), np.nan)
        ends = np.array([(side.start, side.stop) for side in bounding_box(inside[None])[:0:-1]]) - 0.5
        field = max(
            FIELD_TO_ORGAN * max(*np.ptp(ends, axis=1) * plane.pixel, self.least_width_mm),
            LEAST_FIELD_VOXELS * plane.pixel.min(),
        )
        field = min(field, (plane.size * plane.pixel).max())
        half, middle = field / 2 / plane.pixel, (plane.size - 1) / 2
        room = np.maximum(plane.size / 2 - half, 0)
        centre = np.clip(ends.mean(1), middle - room, middle + room)
        (left, top), (right, bottom) = centre - half, centre + half
        seen = grey[max(int(top), 0) : int(bottom) + 2, max(int(left), 0) : int(right) + 2]
        seen = seen[np.isfinite(seen)]
        low, high = self.levels or (np.percentile(seen, (0.5, 99.8)) if seen.size else (0, 1))

        axes = figure.add_axes((0, 0, 1, 1), facecolor="black", xticks=[], yticks=[])
        axes.imshow(grey, "gray", vmin=low, vmax=high, interpolation="bilinear")
        rows, columns = (np.arange(-1, size + 1) for size in inside.shape)
        outline = axes.contour(columns, rows, np.pad(inside, 1), [0.5], colors=[np.divide(self.colour, 255)])
        outline.set(linewidth=OUTLINE_POINTS, path_effects=_edged(OUTLINE_POINTS))
        axes.set(xlim=(left, right), ylim=(bottom, top), aspect=plane.pixel[1] / plane.pixel[0])
        lettering: dict[str, Any] = {
            "color": "white",
            "size": 6,
            "transform": axes.transAxes,
            "path_effects": _edged(0.5),
        }
        if self.scan.is_oriented:
            axes.text(0.02, 0.5, plane.letters["left"], va="center", **lettering)
            axes.text(0.5, 0.98, plane.letters["top"], ha="center", va="top", **lettering)
        bar = _round_length(field / 4)
        axes.plot(
            [0.96 - bar / field, 0.96], [0.04] * 2, "w", transform=axes.transAxes, path_effects=_edged(1)
        )
        axes.text(0.96, 0.06, f"{bar:g} mm", ha="right", va="bottom", **lettering)


def telling_plane(grid: Grid, mask: Mask) -> Plane:
    """The usual one, unless the organ is a mere dot in it, as the spinal cord is in an axial view.

    Thick slices are legible only as they were taken.
    """
    planes, usual = planes_of(grid), first_view(grid)

    def merit(plane: Plane) -> float:
        pixels = np.count_nonzero(mask.voxels, axis=tuple(plane.within)).max()
        return float(pixels * grid.spacing[plane.within].prod() * (PREFERENCE if plane.name == usual else 1))

    return planes[usual] if is_thick(grid) else max(planes.values(), key=merit)


def from_the_front(scan: Scan, organs: Sequence[tuple[Mask, Colour]]) -> Array:
    """The organs as shaded solids on white, from the depth at which each line of sight first meets one."""
    plane = planes_of(scan.grid)["Coronal"]
    shape = [scan.grid.shape[axis] for axis in plane.within]
    nearest, owner = np.full(shape, np.inf), np.zeros(shape, int)
    for number, (mask, _) in enumerate(organs, 1):
        voxels, side = np.moveaxis(mask.voxels, plane.axis, 0)[:: plane.forwards], mask.box[plane.axis]
        start = side.start if plane.forwards > 0 else plane.count - side.stop
        depth = np.where(voxels.any(0), start + voxels.argmax(0), np.inf)
        place = tuple(mask.box[axis] for axis in plane.within)
        owner[place][depth < nearest[place]] = number
        nearest[place] = np.minimum(nearest[place], depth)
    owner = plane.show(owner)
    box = bounding_box(owner[None] > 0)[1:]
    owner, depth = np.pad(owner[box], 2), np.pad(plane.show(nearest)[box], 2) * scan.grid.spacing[plane.axis]
    pixel = (plane.pixel[::-1] * owner.shape).max() / SOLID_PIXELS
    scale = plane.pixel[::-1] / pixel
    owner, depth = (zoom(image, scale, order=0, grid_mode=True, mode="nearest") for image in (owner, depth))
    picture, blur = np.full((*owner.shape, 3), 255.0), scan.grid.spacing.max() / pixel
    for number, (_, colour) in enumerate(organs, 1):
        if (own := owner == number).any():
            box = tuple(slice(max(side.start - 1, 0), side.stop + 1) for side in bounding_box(own[None])[1:])
            own = own[box]
            weight, total = (gaussian_filter(np.where(own, one, 0.0), blur) for one in (1, depth[box]))
            down, right = np.gradient(total / np.maximum(weight, 1e-9), pixel)
            light = (0.85 - 0.35 * (down + right)) / np.sqrt(1 + down**2 + right**2)
            picture[box][own] = np.outer(0.35 + 0.65 * light[own].clip(0, 1), colour)
    return picture.astype(np.uint8)


def _edged(width: float) -> list:
    """A dark edge, so that a line shows on bone and on air alike."""
    return [withStroke(linewidth=width + 0.8, foreground="black")]


def _round_length(most: float) -> float:
    decade = 10 ** np.floor(np.log10(most))
    return float(decade * max(step for step in (1, 2, 5) if step * decade <= most * 1.001))
