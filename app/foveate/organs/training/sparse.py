"""What a few outlined slices say of the slices between them.

A network that sees only the outlined slices learns them by heart. Between them, the interpolated
organ's core and its far surroundings are safe to learn from; its boundary is not, and stays unknown.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from foveate.arrays import Array
from foveate.organs.attention.anatomy import Anatomy, Labelled
from foveate.organs.image.mask import Mask, Organ
from foveate.organs.image.resampling import ResampledGrid, box_ends, box_of
from foveate.organs.image.scan import Grid
from foveate.organs.interpolate import interpolate
from foveate.organs.training.survey import is_sparse

DOUBT = 0.15  # of the gap between two outlines: how far a boundary may stray from its interpolated place
THIN = 2.5  # An organ whose radius is under this many such distances has no core: its guess is taken whole.


def with_gaps_guessed(case: Labelled, anatomy: Anatomy) -> Labelled:
    scan, organs = case
    axis = ResampledGrid(scan.grid, anatomy.slicing).order[0]
    has_gaps = [bool(organ and organ.mask.count() and is_sparse(organ)) for organ in organs]
    return scan, [
        _guessed(one, scan.grid, axis) if one and gaps else one
        for one, gaps in zip(organs, has_gaps, strict=True)
    ]


def _guessed(organ: Organ, grid: Grid, axis: int) -> Organ:
    assert organ.known
    known = organ.known.full()
    keys = np.flatnonzero(known.swapaxes(0, axis).all((1, 2))).tolist()
    mask = interpolate(organ.mask, grid, keys, axis)
    pixel = np.delete(grid.spacing, axis).mean()
    start, stop = box_ends(mask.box)
    radius = np.sqrt(organ.mask.voxels.swapaxes(0, axis).sum((1, 2)).max() / np.pi)
    for low, high in pairwise(keys):
        if high - low == 1:
            continue
        doubt = DOUBT * (high - low) * grid.spacing[axis] / pixel
        box = list(box_of(start - 4 * doubt, stop + 4 * doubt, grid.shape))
        box[axis] = slice(low, high + 1)
        stack = np.moveaxis(mask.read(tuple(box)), axis, 0)
        was_known = np.moveaxis(known[tuple(box)], axis, 0)[1:-1].copy()
        known.swapaxes(0, axis)[low:high] = True
        np.moveaxis(known[tuple(box)], axis, 0)[1:-1] = was_known | (
            radius < THIN * doubt or _is_safe(stack, doubt)
        )
    return replace(organ, mask=mask, known=Mask(grid.shape, np.zeros(3, int), known))


def _is_safe(stack: Array, doubt: float) -> Array:
    """For the slices between the first and the last: where they are clear of every boundary."""
    from scipy import ndimage

    def grown(masks: Array, by: float) -> Array:
        width = 2 * round(by) + 1
        return ndimage.maximum_filter(masks, (1, width, width))

    guess, ends = stack[1:-1], stack[[0, -1]]
    core = ~grown(~guess, doubt) & ends.any(0)
    return core | ~grown(guess | ends.any(0), doubt)
