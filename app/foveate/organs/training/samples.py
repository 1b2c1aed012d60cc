"""A labelled scan as training keeps it: two bytes a voxel, and fine only round its organs."""

import mmap
from dataclasses import dataclass

import numpy as np

from foveate.arrays import Array
from foveate.organs.attention.anatomy import Anatomy, Labelled, box_around, centre_of
from foveate.organs.image import contrast
from foveate.organs.image.mask import Box, Mask, bounding_box
from foveate.organs.image.resampling import Block, ResampledGrid, box_ends, box_of, box_within

OUTSIDE, INSIDE, UNKNOWN = range(3)
NEAR_MARGIN = 16  # voxels round the organs that are kept at the finder's spacing
POINTS = 200  # kept of each organ, to aim patches at
# The 256 codes are evenly spaced in arcsinh(value / unit): the unit, and the first and last code's place.
_SCALES = {True: (60.0, -3.51, 4.7), False: (0.67, -0.5, 3.3)}


def decoded(hounsfield: bool) -> Array:
    """The levelled value of each code."""
    unit, first, last = _SCALES[hounsfield]
    return unit * np.sinh(np.linspace(first, last, 256))


def _coded(values: Array, hounsfield: bool) -> Array:
    unit, first, last = _SCALES[hounsfield]
    codes = (np.arcsinh(values / np.float32(unit)) - first) * (255 / (last - first)) + 0.5
    return codes.clip(0, 255).astype(np.uint8)


def _apart(array: Array) -> Array:
    """A copy outside the heap. Kept inside, it would pin the memory freed round it, three times its size."""
    copy = np.frombuffer(mmap.mmap(-1, array.nbytes), array.dtype).reshape(array.shape)
    copy[:] = array
    return copy


@dataclass(frozen=True, eq=False)
class Coded:
    codes: Array
    kinds: Array  # each voxel's row of `Sample.states`
    corner: Array  # in mm along the resampled grid's axes, like every place in a sample
    spacing: Array

    @property
    def ends(self) -> Array:
        return self.corner + (np.outer([0, 1], self.codes.shape) - 0.5) * self.spacing


@dataclass(frozen=True, eq=False)
class Sample:
    wide: Coded  # the whole scan, twice as fine as the focuser sees it
    near: Coded | None  # round the organs, as the finder sees them
    states: Array  # (kinds, organs): OUTSIDE, INSIDE or UNKNOWN
    points: dict[int, Array]  # some places in each organ that it shows
    means: Array  # each organ's mean levelled value
    body: Array  # (2, 3): the ends of the body
    centre: Array  # and its centre of gravity
    known_heights: Array  # of the slices that are labelled best
    base: float | None  # the height of level 0; None for a scan of another region


class _Kinds:
    """Numbers the combinations of the organs' states that occur."""

    def __init__(self, first: tuple[int, ...]) -> None:
        self.states = [first]

    def assign(self, kinds: Array, where: Array, organ: int, state: int) -> None:
        olds, news = kinds[where], np.zeros(len(self.states), kinds.dtype)
        for old in np.flatnonzero(np.bincount(olds)):
            wanted = (*self.states[old][:organ], state, *self.states[old][organ + 1 :])
            if wanted not in self.states:
                self.states.append(wanted)
            news[old] = self.states.index(wanted)
        kinds[where] = news[olds]


def sample_of(case: Labelled, anatomy: Anatomy, base: float | None) -> Sample:
    scan, organs = case
    fine, coarse = anatomy.shapes[0].spacing, anatomy.coarse_spacing
    register = _Kinds(tuple(UNKNOWN if organ is None or organ.known else OUTSIDE for organ in organs))
    resampled = ResampledGrid(scan.grid, anatomy.slicing, np.maximum(fine, coarse / 2))
    values = anatomy.take(scan, resampled, resampled.whole)
    bright = np.ones(1) if anatomy.hounsfield else contrast.bright_level(values, anatomy.slicing.thick)
    blocks = [Block(resampled, resampled.whole, values / bright.astype(np.float32))]
    shown = {
        index: organ.mask.trimmed() for index, organ in enumerate(organs) if organ and organ.mask.count()
    }
    sharp = ResampledGrid(scan.grid, anatomy.slicing, fine)
    if shown and sharp.shape != resampled.shape:
        ends = np.concatenate([box_ends(box_around(sharp, mask.box)) for mask in shown.values()])
        box = box_of(ends.min(0) - NEAR_MARGIN, ends.max(0) + NEAR_MARGIN, sharp.shape)
        own = bright[box[0]] if len(bright) > 1 else bright
        blocks.append(Block(sharp, box, anatomy.take(scan, sharp, box) / own.astype(np.float32)))
    kinds = [np.zeros(block.values.shape, np.uint16) for block in blocks]
    points, means = {}, np.zeros(len(organs))
    for block, own in zip(blocks, kinds, strict=True):
        for index, organ in enumerate(organs):
            if organ and organ.known and organ.known.voxels.size:
                box, where = _drawn(organ.known, block, thin=False)
                register.assign(own[box], where, index, OUTSIDE)
            if organ and index in shown:
                box, where = _drawn(shown[index], block, thin=True)
                if organ.known:
                    where &= (np.array(register.states)[:, index] == OUTSIDE)[own[box]]
                register.assign(own[box], where, index, INSIDE)
                if len(voxels := np.argwhere(where)):
                    chosen = voxels[np.linspace(0, len(voxels) - 1, POINTS).astype(int)] + box_ends(box)[0]
                    points[index] = block.corner + chosen * block.resampled.spacing
                    means[index] = block.values[box][where].mean()
    states = np.array(register.states)
    coded = [
        Coded(
            _apart(_coded(block.values, anatomy.hounsfield)),
            _apart(own.astype(np.uint8) if len(states) <= 256 else own),
            block.corner,
            block.resampled.spacing,
        )
        for block, own in zip(blocks, kinds, strict=True)
    ]
    wide = coded[0]
    is_body = (contrast.compressed(decoded(anatomy.hounsfield), anatomy.hounsfield) > contrast.BODY_LEVEL)[
        wide.codes
    ]
    body = np.array(box_ends(bounding_box(is_body) if is_body.any() else resampled.whole)) - 0.5
    known = (states != UNKNOWN).mean(1).astype(np.float32)[wide.kinds[:, ::2, ::2]].mean((1, 2))
    heights = blocks[0].places(0)[known >= known.max() - 1e-4]
    body, centre = (wide.corner + index * wide.spacing for index in (body, centre_of(is_body)))
    return Sample(wide, coded[-1] if shown else None, states, points, means, body, centre, heights, base)


def _drawn(mask: Mask, block: Block, thin: bool) -> tuple[Box, Array]:
    """A box of the block and the mask's voxels in it. A `thin` one keeps some, though it fills none."""
    (low, high), (start, stop) = box_ends(box_around(block.resampled, mask.box)), box_ends(block.box)
    low = np.clip(low, start, stop - 1)
    box = tuple(map(slice, low.tolist(), np.clip(high, low + 1, stop).tolist()))
    share = block.resampled.take(mask.read, box)
    fullest = np.percentile(share[share > 0], 80) if thin and share.any() else 1
    return box_within(box, block.box), share > fullest / 2
