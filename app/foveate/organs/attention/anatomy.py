"""What the training labels say of a district before any network learns: sizes, places and scales."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from foveate.arrays import Array
from foveate.organs.image import contrast
from foveate.organs.image.mask import Box, Organ
from foveate.organs.image.resampling import Block, Lattice, Slicing, box_ends, box_of, directions, is_thick
from foveate.organs.image.scan import Scan

FOVEA_MARGIN = 5  # voxels round the largest example
WIDEST_ORGAN = 128  # pixels; a wider organ is seen at a coarser scale
COARSE_WIDTH, COARSE_VOXELS = 64, 60_000  # the most that the focuser sees of a body


@dataclass(frozen=True, eq=False)
class Shape:
    """One organ of a district. Vectors are in millimetres, along the axes of the district's lattices."""

    name: str
    value: int
    colour: tuple[int, int, int] | None
    spacing: Array  # of the voxels in its fovea
    reach: Array  # (2, 3): how far its examples went before and after their centroids
    place: Array  # its centroid, from the mean centroid of the district's organs
    volumes: Array  # the least and the most seen, in mm³
    parts: int  # how many separate pieces it has
    twin: int  # the organ that is its mirror image; its own index if none
    sparse: bool  # some of its labels cover only a few slices

    @property
    def room(self) -> Array:
        """The size of its fovea in voxels."""
        return self.reach.sum(0) / self.spacing + 2 * FOVEA_MARGIN

    def fovea(self, lattice: Lattice, centre: Array, margin: Array | float = FOVEA_MARGIN) -> Box:
        """The box of `lattice` to look at for an organ whose centroid is at index `centre`."""
        low, high = self.reach / lattice.spacing
        return box_of(centre - low - margin, centre + high + margin, lattice.shape)

    def ramps(self, steps: Array, first: Array) -> Array:
        """Position channels (3, 4), about ±1 at the organ's ends, for a block whose first voxel is
        `first` from the centroid and whose axes are the columns of `steps`."""
        scale = 1 / np.maximum(self.reach.mean(0), 4 * self.spacing)
        if self.sparse:  # A few slices do not say where along the organ they lie.
            scale[0] = 0
        return scale[:, None] * np.c_[steps, first]


@dataclass(frozen=True, eq=False)
class Anatomy:
    hounsfield: bool
    slicing: Slicing
    coarse_spacing: Array  # of the voxels that the focuser sees
    shapes: list[Shape]
    overlapping: bool  # organs may share voxels

    @property
    def any_way_up(self) -> bool:
        """Thick slices are often oblique, and then have no fixed way up. Paired organs need one."""
        return self.slicing.thick and all(shape.twin == index for index, shape in enumerate(self.shapes))

    def see(self, scan: Scan, lattice: Lattice, box: Box, within: Box = contrast.EVERYWHERE) -> Array:
        """A box of the scan, normalised by the part of it that is `within`."""
        values = lattice.take(scan.voxels.__getitem__, box)
        return contrast.normalised(values, self.hounsfield, self.slicing.thick, within)

    def glance(self, scan: Scan) -> Block:
        """The body in a scan, at low resolution: what the retina and the focuser look at."""
        lattice = Lattice(scan.grid, self.slicing, self.coarse_spacing)
        values = self.see(scan, lattice, lattice.whole)
        box = contrast.body_box(values)
        return Block(lattice, box, np.ascontiguousarray(values[box]))


Labelled = tuple[Scan, Sequence[Organ | None]]  # a scan with the district's organs, in their order


def survey(cases: Sequence[Labelled], slice_by_slice: bool = False) -> Anatomy:
    """An organ that a case does not label is None. Each is labelled in at least one case."""
    slicing = _slicing(cases, slice_by_slice)
    hounsfield = contrast.is_ct(cases[0][0])
    lattices = [Lattice(scan.grid, slicing) for scan, _ in cases]
    native = np.median([lattice.spacing for lattice in lattices], axis=0)
    shapes, centroids = [], np.full((len(cases), len(cases[0][1]), 3), np.nan)
    for index in range(centroids.shape[1]):
        examples = {
            number: (lattices[number], organ)
            for number, (_, organs) in enumerate(cases)
            if (organ := organs[index])
        }
        shape, centroids[list(examples), index] = _shape(list(examples.values()), native, index)
        shapes.append(shape)
    places = _places(centroids)
    shapes = [replace(shape, place=place) for shape, place in zip(shapes, places, strict=True)]
    shapes = [replace(shape, twin=_twin(shapes, index)) for index, shape in enumerate(shapes)]

    body = np.median([_body_size(scan, slicing, native, hounsfield) for scan, _ in cases], axis=0)
    coarse = max(body[1:].max() / COARSE_WIDTH, 0 if slicing.flat else np.cbrt(body.prod() / COARSE_VOXELS))
    overlapping = any(_overlap(organs) for _, organs in cases)
    return Anatomy(hounsfield, slicing, np.maximum(native, coarse), shapes, overlapping)


def widened(old: Anatomy, new: Anatomy) -> Anatomy:
    """`old`, whose scales its networks have learnt, with room for the organs' sizes in `new`."""
    shapes = [
        replace(
            one,
            reach=np.maximum(one.reach, other.reach) if one.sparse or not other.sparse else one.reach,
            volumes=np.array([min(one.volumes[0], other.volumes[0]), max(one.volumes[1], other.volumes[1])]),
        )
        for one, other in zip(old.shapes, new.shapes, strict=True)
    ]
    return replace(old, shapes=shapes, overlapping=old.overlapping or new.overlapping)


def _is_sparse(organ: Organ) -> bool:
    return organ.known is not None and bool(organ.known.count() < 0.6 * np.prod(organ.mask.shape))


def _slicing(cases: Sequence[Labelled], slice_by_slice: bool) -> Slicing:
    for scan, organs in cases:
        for organ in organs:
            if organ and organ.known and _is_sparse(organ):
                whole_planes = [
                    organ.known.full().all(axis=others).sum() for others in ((1, 2), (0, 2), (0, 1))
                ]
                across = np.abs(directions(scan.grid)[np.argmax(whole_planes)]).argmax()
                return Slicing(int(across), thick=False, flat=True)
    grid = cases[0][0].grid
    if np.mean([is_thick(scan.grid) or min(scan.grid.shape) < 8 for scan, _ in cases]) < 0.5:
        return Slicing(flat=slice_by_slice)
    across = int(np.abs(directions(grid)[grid.spacing.argmax() if is_thick(grid) else 0]).argmax())
    return Slicing(across, thick=True, flat=True)


def _shape(examples: list[tuple[Lattice, Organ]], native: Array, index: int) -> tuple[Shape, Array]:
    from scipy import ndimage

    sparse = any(_is_sparse(organ) for _, organ in examples)
    centroids, reaches, volumes, parts = [], [], [], []
    for lattice, organ in examples:
        box = box_around(lattice, organ)
        mask = lattice.take(organ.mask.read, box) > 0.25
        corner = box_ends(box)[0]
        centroid = corner + centre_of(mask)
        ends = np.array([corner, corner + mask.shape - 1], float)
        if sparse and organ.known:
            ends[:, 0] = _possible_slices(lattice, organ, box)
        centroids.append(centroid * lattice.spacing)
        reaches.append(np.abs(ends - centroid) * lattice.spacing)
        volumes.append(mask.sum() * lattice.spacing.prod())
        sizes = np.bincount(ndimage.label(mask.any(0) if sparse else mask)[0].ravel())[1:]
        parts.append((sizes > 0.2 * sizes.max(initial=0)).sum())
    reach = np.max(reaches, axis=0)
    pixel = native[1:].max() * np.ceil(max(reach.sum(0)[1:].max() / native[1:].max(), 1) / WIDEST_ORGAN)
    spacing = native * np.maximum(1, np.floor(pixel / native + 0.01))
    first = examples[0][1]
    seen = np.array([min(volumes), np.inf if sparse else max(volumes)])
    pieces = max(1, int(np.median(parts)))
    shape = Shape(
        first.name, first.value, first.colour, spacing, reach, np.zeros(3), seen, pieces, index, sparse
    )
    return shape, np.array(centroids)


def box_around(lattice: Lattice, organ: Organ) -> Box:
    """The box of the lattice that holds an organ's voxels."""
    ends = np.array([(side.start, side.stop - 1) for side in organ.mask.trimmed().box])
    corners = np.stack(np.meshgrid(np.arange(ends[0, 0], ends[0, 1] + 1), *ends[1:]), -1).reshape(-1, 3)
    index = lattice.to_index(lattice.grid.to_patient(corners))
    return box_of(index.min(0), index.max(0), lattice.shape)


def centroid_of(lattice: Lattice, organ: Organ) -> Array:
    """An organ's centroid, as an index of the lattice."""
    box = box_around(lattice, organ)
    return box_ends(box)[0] + centre_of(lattice.take(organ.mask.read, box))


def centre_of(weights: Array) -> Array:
    """The centre of gravity of a volume, as a fractional index."""
    across = weights.sum(0)
    sums = weights.sum((1, 2)), across.sum(1), across.sum(0)
    return np.array([line @ np.arange(len(line)) / max(line.sum(), 1e-9) for line in sums])


def _possible_slices(lattice: Lattice, organ: Organ, box: Box) -> tuple[int, int]:
    """An organ may go on past its outlined slices, up to the next that is known to be without it."""
    assert organ.known
    known = np.flatnonzero(lattice.take(organ.known.read, (lattice.whole[0], *box[1:])).max((1, 2)) > 0.5)
    before, after = known[known < box[0].start], known[known >= box[0].stop]
    return before.max(initial=0), after.min(initial=lattice.shape[0] - 1)


def _places(centroids: Array) -> Array:
    """Each organ's mean place from the centroids (cases, organs, 3), of which some may be NaN."""
    centroids = centroids[np.isfinite(centroids).any(axis=(1, 2))]
    places = np.zeros(centroids.shape[1:])
    for _ in range(10):
        places = np.nanmean(centroids - np.nanmean(centroids - places, axis=1, keepdims=True), axis=0)
    return places - places.mean(0)


def _twin(shapes: list[Shape], index: int) -> int:
    """Twins are found by geometry, since names may be in any language: alike in size, and side by side."""

    def mismatch(one: Shape, other: Shape) -> float:
        apart = np.abs(one.place - other.place)
        if apart[2] < one.reach.mean(0)[2] or abs(np.log(one.volumes[0] / other.volumes[0])) > 0.7:
            return np.inf
        return float(np.hypot(*apart[:2]) / apart[2])

    def nearest(to: int) -> int:
        costs = [mismatch(shapes[to], other) for other in shapes]
        return int(np.argmin(costs)) if min(costs) < 0.3 else to

    return nearest(index) if nearest(nearest(index)) == index else index


def _body_size(scan: Scan, slicing: Slicing, native: Array, hounsfield: bool) -> Array:
    lattice = Lattice(scan.grid, slicing, 4 * native)
    values = contrast.normalised(lattice.take(scan.voxels.__getitem__, lattice.whole), hounsfield, False)
    return np.array([side.stop - side.start for side in contrast.body_box(values)]) * lattice.spacing


def _overlap(organs: Sequence[Organ | None]) -> bool:
    masks = [organ.mask for organ in organs if organ]
    return any(
        (one.read(other.box) & other.voxels).any() for i, one in enumerate(masks) for other in masks[:i]
    )
