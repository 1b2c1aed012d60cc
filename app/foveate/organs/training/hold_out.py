"""Setting some labels aside, so that a training can say how well it does on what it has not seen."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from foveate.arrays import Array
from foveate.organs.attention.anatomy import Anatomy, Labelled
from foveate.organs.image.mask import Mask, Organ
from foveate.organs.image.resampling import Lattice

FEWEST_SCANS = 4  # With fewer, slices are held out instead of scans.
FEWEST_SLICES = 3


class Split(NamedTuple):
    learning: list[Labelled]
    held_out: list[Labelled]
    description: str


def hold_out(cases: Sequence[Labelled], anatomy: Anatomy, seed: int) -> Split:
    """A tenth of the scans, or a fifth of the outlined slices. Every organ keeps labels to learn from."""
    if len(cases) >= FEWEST_SCANS:
        shuffled = [cases[index] for index in np.random.default_rng(seed).permutation(len(cases))]
        count = max(1, len(cases) // 10)
        if all(any(column) for column in zip(*(organs for _, organs in shuffled[count:]), strict=True)):
            return Split(shuffled[count:], shuffled[:count], f"{count} held-out scan{'s' * (count > 1)}")
    learning: list[Labelled] = []
    held_out: list[Labelled] = []
    for scan, organs in cases:
        axis = Lattice(scan.grid, anatomy.slicing).order[0]
        kept, held = zip(
            *(_split_slices(organ, axis) if organ else (None, None) for organ in organs), strict=True
        )
        learning.append((scan, kept))
        if any(held):
            held_out.append((scan, held))
    return Split(learning, held_out, "held-out slices")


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
