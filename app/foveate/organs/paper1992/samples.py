"""What the 1992 paper's networks learn from: retina images of whole slices, and single pixels of foveae."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from foveate.arrays import Array
from foveate.nets.losses import squared_error
from foveate.nets.training import Batch
from foveate.organs.attention.anatomy import Anatomy, Labelled, Shape, centroid_of
from foveate.organs.image.mask import Organ
from foveate.organs.image.resampling import Block, ResampledGrid, box_ends
from foveate.organs.paper1992 import retina
from foveate.organs.paper1992.finder import WINDOW, finder_inputs, in_fovea, rims, windows
from foveate.organs.paper1992.views import Views, labelled_slices

SLICES_A_STEP, PIXELS_A_STEP = 32, 256
RETINA_IMAGES, FOVEA_PIXELS = 3000, 120_000  # about as many are kept to draw from
MOST_COPIES, FARTHEST_SHIFT = 25, 2  # of one slice; in pixels of the overview
CENTRING_ERROR = 0.15  # in cells of the retina
FOCUSING_ERROR = 1.5  # in pixels of the overview, which are about a quarter of a cell
UNKNOWN_SHARE = 0.1  # of the view codes say nothing
FEWEST_LEVELS, LEAST_CORRELATION = 8, 0.8
GREY_SPREAD = 0.25  # of the inputs near the boundary


def batch(inputs: Array, targets: Array) -> Batch:
    return Batch(inputs.astype(np.float32, copy=False), partial(squared_error, targets))


@dataclass(frozen=True, eq=False)
class Stack:
    """One scan's slices, as the focuser sees them."""

    case: Labelled
    overview: Block
    known: Array  # (slices, organs): whether the labels say anything of the organ there
    centroids: Array  # (slices, organs, 2) on the retina; past an organ's end, those of its last slice
    codes: Array  # (slices, views)

    @classmethod
    def of(cls, case: Labelled, anatomy: Anatomy, views: Views) -> "Stack":
        scan, organs = case
        overview = anatomy.overview(scan)
        _, widths, centroids = labelled_slices(
            (scan, [organ and replace(organ, known=None) for organ in organs]), anatomy
        )
        known, numbers = np.zeros(widths.shape, bool), np.arange(len(widths))
        for index, organ in enumerate(organs):
            if organ and len(cut := np.flatnonzero(widths[:, index])):
                known[:, index] = _known(organ, overview).max((1, 2)) > 0.5
                centroids[:, index] = centroids[cut[np.abs(numbers[:, None] - cut).argmin(1)], index]
        return cls(case, overview, known, centroids, np.eye(len(views.sizes))[views.of_widths(widths)])

    def evaluated(self, numbers: Array, rng: np.random.Generator) -> Array:
        """Those slices' view codes with the errors that level evaluation makes on a new scan."""
        labelled, count = np.flatnonzero(self.known.any(1)), len(numbers)
        steps = rng.normal(0, 1 + len(labelled) / 30, count).round().astype(int)
        nearby = labelled[(np.searchsorted(labelled, numbers) + steps).clip(0, len(labelled) - 1)]
        mistaken = rng.uniform(-0.5, 1.5, (count, 1)).clip(0, 1)
        codes = self.codes[numbers] * (1 - mistaken) + self.codes[nearby] * mistaken
        codes[rng.random(count) < UNKNOWN_SHARE] = 1 / codes.shape[1]
        return codes


def _known(organ: Organ, block: Block) -> Array:
    if organ.known is None:
        return np.ones(block.values.shape, np.float32)
    return block.resampled.take(organ.known.read, block.box)


def shifted_retina(overview: Block, rng: np.random.Generator) -> tuple[Array, Array]:
    """Retina images of a body that lies a little aside and is a little brighter, and the shift in cells."""
    shift, values = rng.integers(-FARTHEST_SHIFT, FARTHEST_SHIFT + 1, 2), overview.values
    for axis, by in enumerate(shift, 1):
        values = values.take(np.arange(values.shape[axis]) - by, axis, mode="clip")
    images = retina.retina(replace(overview, values=values)) * np.float32(rng.normal(1, 0.05))
    return images, retina.to_cells(overview, shift) - retina.to_cells(overview, np.zeros(2))


class Slices(NamedTuple):
    """The focuser's samples, one labelled slice to a row."""

    images: Array
    maps: Array
    middles: Array  # the sparse code of the section's centroid
    codes: Array
    evaluated: Array
    known: Array
    centroids: Array

    @classmethod
    def of(cls, stacks: Sequence[Stack], rng: np.random.Generator) -> "Slices":
        total = sum(stack.known.any(1).sum() for stack in stacks)
        parts = []
        for stack in list(stacks) * int(np.clip(RETINA_IMAGES // total, 1, MOST_COPIES)):
            chosen = np.flatnonzero(stack.known.any(1))
            images, shift = shifted_retina(replace(stack.overview, values=stack.overview.values[chosen]), rng)
            middles = retina.centres_of_gravity(images)
            maps = retina.log_polar(images, rng.normal(middles, CENTRING_ERROR))
            seen = (one.reshape(len(chosen), -1) for one in (images, maps, retina.sparse_code(middles)))
            labels = stack.codes[chosen], stack.evaluated(chosen, rng), stack.known[chosen]
            parts.append((*seen, *labels, stack.centroids[chosen] + shift))
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def for_organ(self, organ: int) -> tuple[Array, Array]:
        known = self.known[:, organ]
        return np.c_[self.images, self.evaluated][known], retina.sparse_code(self.centroids[known, organ])


def draw_rows(inputs: Array, targets: Array, rng: np.random.Generator) -> Iterator[Batch]:
    chosen = rng.integers(len(inputs), size=SLICES_A_STEP)
    yield batch(inputs[chosen], targets[chosen])


@dataclass(frozen=True, eq=False)
class Region:
    """One organ's fovea in one scan."""

    stack: Stack
    fovea: Block
    target: Array
    known: Array
    boundary: Array  # the known voxels whose window holds both the organ and its surroundings

    @classmethod
    def of(cls, stack: Stack, anatomy: Anatomy, index: int) -> "Region":
        from scipy import ndimage

        scan, organ, shape = stack.case[0], stack.case[1][index], anatomy.shapes[index]
        assert organ
        resampled = ResampledGrid(scan.grid, anatomy.slicing, shape.spacing)
        box = shape.fovea(resampled, centroid_of(resampled, organ))
        fovea = Block(resampled, box, anatomy.see(scan, resampled, box))
        target, known = resampled.take(organ.mask.read, box), _known(organ, fovea) > 0.5
        share = ndimage.uniform_filter(target, (1, WINDOW, WINDOW))
        return cls(stack, fovea, target, known, known & (share > 0.02) & (share < 0.98))


def grey_scale(regions: Sequence[Region], hounsfield: bool) -> tuple[float, float, float]:
    """The arguments of `windows` that spread the grey values near an organ's boundary round zero."""
    follow, near = 0.0 if hounsfield else _following(regions), []
    for region in regions:
        values = region.fovea.values - follow * rims(region.fovea.values)[:, None, None]
        near.append(values[region.boundary if region.boundary.any() else region.known])
    low, offset, high = np.percentile(np.concatenate(near), (16, 50, 84))
    return follow, offset, GREY_SPREAD / max((high - low) / 2, 0.05)


def _following(regions: Sequence[Region]) -> float:
    """How far the organ brightens with the rim from slice to slice; 0 unless it clearly does."""
    levels = [
        (rim, np.median(values[target > 0.5]))
        for one in regions
        for rim, values, target in zip(rims(one.fovea.values), one.fovea.values, one.target, strict=True)
        if target.max() > 0.5
    ]
    if len(levels) < FEWEST_LEVELS:
        return 0.0
    (of_rim, shared), (_, of_organ) = np.cov(levels, rowvar=False)
    return min(shared / of_rim, 1.0) if shared > LEAST_CORRELATION * np.sqrt(of_rim * of_organ) else 0.0


class Pixels:
    """Draws a region finder's batches. Half of the pixels lie near the organ's boundary."""

    def __init__(
        self,
        regions: Sequence[Region],
        anatomy: Anatomy,
        organ: int,
        greys: Array,
        rng: np.random.Generator,
    ) -> None:
        shape = anatomy.shapes[organ]
        self.error = in_fovea(FOCUSING_ERROR * anatomy.coarse_spacing[1:], shape)
        parts = [_pixels(one, shape, organ, greys, FOVEA_PIXELS // len(regions), rng) for one in regions]
        self.columns = [np.concatenate(column) for column in zip(*parts, strict=True)]

    def __call__(self, rng: np.random.Generator) -> Iterator[Batch]:
        if self.columns:  # Held-out scans may lack the organ.
            chosen = rng.integers(len(self.columns[0]), size=PIXELS_A_STEP)
            seen, places, levels, targets = (column[chosen] for column in self.columns)
            places += self.error * rng.standard_normal(places.shape, np.float32)
            yield batch(finder_inputs(seen, places, levels), targets)


def _pixels(
    region: Region, shape: Shape, organ: int, greys: Array, count: int, rng: np.random.Generator
) -> tuple[Array, Array, Array, Array]:
    stack, fovea = region.stack, region.fovea
    pools = [np.flatnonzero(pool) for pool in (region.known, region.boundary) if pool.any()]
    chosen = np.concatenate([rng.choice(pool, count // 2 + 1) for pool in pools])
    at = np.unravel_index(chosen, region.known.shape)
    # Both resampled grids have the scan's own slices.
    numbers = at[0] + box_ends(fovea.box)[0][0] - box_ends(stack.overview.box)[0][0]
    numbers = numbers.clip(0, len(stack.known) - 1)
    pixels = retina.to_pixels(stack.overview, stack.centroids[numbers, organ])
    centroids = fovea.to_index(stack.overview.to_patient(np.c_[numbers, pixels]))
    places = in_fovea(((np.transpose(at) - centroids) * fovea.resampled.spacing)[:, 1:], shape)
    return (
        windows(fovea.values, *greys)[at].astype(np.float16),
        places.astype(np.float32),
        stack.evaluated(numbers, rng).astype(np.float32),
        region.target[at][:, None],
    )
