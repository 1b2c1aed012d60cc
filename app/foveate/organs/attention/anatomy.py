"""What the training labels say of a body region before any network learns: sizes, places and scales."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foveate.arrays import Array
from foveate.organs.image import contrast
from foveate.organs.image.mask import Box, Organ
from foveate.organs.image.resampling import Block, ResampledGrid, Slicing, box_ends, box_of
from foveate.organs.image.scan import Scan

FOVEA_MARGIN = 5  # voxels round an organ
OFF_MIDLINE = 0.15  # of its reach: how far aside an unpaired organ may lie in a symmetric region


@dataclass(frozen=True, eq=False)
class Shape:
    """One organ of a region. Vectors are in millimetres, along the axes of the region's resampled grids."""

    name: str
    value: int
    colour: tuple[int, int, int] | None
    spacing: Array  # of the voxels in its fovea
    reach: Array  # (2, 3): how far its examples went before and after their centroids
    place: Array  # its centroid, from the mean centroid of the region's organs
    volumes: Array  # the least and the most seen, in mm³
    parts: int  # how many separate pieces it has
    twin: int  # the organ that is its mirror image; its own index if none
    sparse: bool  # some of its labels cover only a few slices
    levels: Array  # the lowest and the highest level at which it was seen
    overlaps: tuple[int, ...] = ()  # the organs with which it may share voxels
    within: str = ""  # the largest organ that holds it
    # Where stacks are planned to end with the organ: the most of its `bluntness` that was seen.
    bluntness: tuple[float, ...] = ()

    def fovea(self, resampled: ResampledGrid, centre: Array, margin: Array | float = FOVEA_MARGIN) -> Box:
        """The box of `resampled` that holds the largest example, if its centroid is at index `centre`."""
        low, high = self.reach / resampled.spacing
        return box_of(centre - low - margin, centre + high + margin, resampled.shape)


@dataclass(frozen=True, eq=False)
class Overview(Block):
    """The body in a scan at low resolution: what the retina and the focuser look at."""

    levelled: Array  # the values before they were compressed
    bright: Array  # what they were divided by: one number, or one for each of the resampled grid's slices


@dataclass(frozen=True, eq=False)
class Anatomy:
    hounsfield: bool
    slicing: Slicing
    coarse_spacing: Array  # of the voxels that the focuser sees
    shapes: list[Shape]
    ceiling: float = np.inf  # Where the training scans were clipped, so is every scan.

    @property
    def any_way_up(self) -> bool:
        """Thick slices are often oblique, and then have no fixed way up. Paired organs need one."""
        return self.slicing.thick and all(shape.twin == index for index, shape in enumerate(self.shapes))

    @cached_property
    def is_symmetric(self) -> bool:
        """Whether a mirror image, with each pair of organs exchanged, is a patient too."""
        paired = [shape for index, shape in enumerate(self.shapes) if shape.twin != index]
        if not paired or self.slicing.across == 0:
            return self.any_way_up
        midline = np.mean([shape.place[2] for shape in paired])
        return all(
            shape in paired or abs(shape.place[2] - midline) < OFF_MIDLINE * shape.reach[:, 2].mean()
            for shape in self.shapes
        )

    @property
    def levels(self) -> Array:
        """The lowest and the highest level of any organ."""
        ends = np.array([shape.levels for shape in self.shapes])
        return np.array([ends.min(), ends.max()])

    def take(self, scan: Scan, resampled: ResampledGrid, box: Box) -> Array:
        values = resampled.take(scan.voxels.__getitem__, box)
        return np.clip(values, contrast.AIR_HU, np.float32(self.ceiling)) if self.hounsfield else values

    def see(self, scan: Scan, resampled: ResampledGrid, box: Box, within: Box = contrast.EVERYWHERE) -> Array:
        """A box of the scan, normalised by the part of it that is `within`."""
        return contrast.normalised(
            self.take(scan, resampled, box), self.hounsfield, self.slicing.thick, within
        )

    def overview(self, scan: Scan) -> Overview:
        resampled = ResampledGrid(scan.grid, self.slicing, self.coarse_spacing)
        values = self.take(scan, resampled, resampled.whole)
        bright = np.ones((1, 1, 1), np.float32)
        if not self.hounsfield:
            bright = contrast.bright_level(values, self.slicing.thick)
        values = values / bright
        seen = contrast.compressed(values, self.hounsfield)
        box = contrast.body_box(seen)
        return Overview(resampled, box, np.ascontiguousarray(seen[box]), values[box], bright)


Labelled = tuple[Scan, Sequence[Organ | None]]  # a scan with the region's organs in order; None if unlabelled


def box_around(resampled: ResampledGrid, box: Box) -> Box:
    """The box of the resampled grid that holds a box of its scan."""
    ends = np.array([(side.start, side.stop - 1) for side in box])
    corners = np.stack(np.meshgrid(np.arange(ends[0, 0], ends[0, 1] + 1), *ends[1:]), -1).reshape(-1, 3)
    index = resampled.to_index(resampled.grid.to_patient(corners))
    return box_of(index.min(0), index.max(0), resampled.shape)


def centroid_of(resampled: ResampledGrid, organ: Organ) -> Array:
    """An organ's centroid, as an index of the resampled grid."""
    box = box_around(resampled, organ.mask.trimmed().box)
    return box_ends(box)[0] + centre_of(resampled.take(organ.mask.read, box))


def centre_of(weights: Array) -> Array:
    """The centre of gravity of a volume, as a fractional index."""
    across = weights.sum(0)
    sums = weights.sum((1, 2)), across.sum(1), across.sum(0)
    return np.array([line @ np.arange(len(line)) / max(line.sum(), 1e-9) for line in sums])


def bluntness(inside: Array, spacing: Array) -> tuple[float, float]:
    """Two measures that grow when a stack stops short of an organ's end: the smaller end's section over the
    largest section, and the organ's width over its length."""
    areas = inside.sum((1, 2)) * spacing[1:].prod()
    areas = areas[areas > 0]
    return float(areas[[0, -1]].min() / areas.max()), float(np.sqrt(areas.max()) / (len(areas) * spacing[0]))
