"""Setting some labels aside, so that a training can say how well it does on what it has not seen."""

from dataclasses import replace

import numpy as np

from foveate.arrays import Array
from foveate.organs.attention.anatomy import Anatomy, Labelled
from foveate.organs.image.mask import Mask, Organ
from foveate.organs.image.resampling import ResampledGrid

FEWEST_SCANS = 4  # With fewer, slices are held out instead of scans.
FEWEST_SLICES = 3


def held_out_scans(shown: Array, seed: int) -> list[int]:
    """A tenth of the scans, given which organs each shows; none if that would leave too little to learn."""
    order = np.random.default_rng(seed).permutation(np.flatnonzero(shown.any(1)))
    count = max(1, len(order) // 10)
    return order[:count].tolist() if len(order) >= FEWEST_SCANS and shown[order[count:]].any(0).all() else []


def split_slices(case: Labelled, anatomy: Anatomy) -> tuple[Labelled, Labelled]:
    """The labels to learn from, and a fifth of the outlined slices to hold out."""
    scan, organs = case
    axis = ResampledGrid(scan.grid, anatomy.slicing).order[0]
    kept, held = zip(
        *(_split_slices(organ, axis) if organ else (None, None) for organ in organs), strict=True
    )
    return (scan, kept), (scan, held)


def _split_slices(organ: Organ, axis: int) -> tuple[Organ, Organ | None]:
    outlined = organ.mask.corner[axis] + np.flatnonzero(organ.mask.voxels.swapaxes(0, axis).any((1, 2)))
    if len(outlined) < FEWEST_SLICES:
        return organ, None
    is_held = np.isin(np.arange(organ.mask.shape[axis]), outlined[1:-1][::5])
    is_held = np.expand_dims(is_held, [other for other in range(3) if other != axis])
    known = organ.known.full() if organ.known else np.ones(organ.mask.shape, bool)

    def only(where: Array) -> Organ:
        mask = replace(organ.mask, voxels=organ.mask.voxels & where[organ.mask.box]).trimmed()
        return replace(organ, mask=mask, known=Mask.from_array(where))

    return only(known & ~is_held), only(known & is_held)
