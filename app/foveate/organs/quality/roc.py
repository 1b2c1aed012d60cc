"""An organ's probability map against a reference: every threshold at once, and the worst slices."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from foveate.arrays import Array
from foveate.organs.compare import shared_box
from foveate.organs.image.mask import Box, Mask, Organ

LEVELS = 250


@dataclass(frozen=True, eq=False)
class Chances:
    """Probabilities in a box of the grid, as bytes from 0 to LEVELS. Outside the box they are 0."""

    shape: tuple[int, ...]
    corner: Array
    levels: Array

    @classmethod
    def of(cls, shape: tuple[int, ...], box: Box, probability: Array) -> Chances:
        return cls(
            shape, np.array([side.start for side in box]), np.ceil(probability * LEVELS).astype(np.uint8)
        )

    def above(self, threshold: float, section: tuple[int, int] | None = None) -> Mask:
        """With a `section` (axis, index), only that one, which takes no time at any size."""
        levels, corner = self.levels, self.corner.copy()
        if section:
            axis, index = section[0], section[1] - corner[section[0]]
            levels = levels[(slice(None),) * axis + (slice(max(index, 0), max(index + 1, 0)),)]
            corner[axis] = section[1]
        return Mask(self.shape, corner, levels > round(threshold * LEVELS))


@dataclass(frozen=True, eq=False)
class Roc:
    """Voxel counts at each of `thresholds`, which fall from 1 to just below 0."""

    thresholds: Array
    found: Array
    false: Array

    @property
    def true_rate(self) -> Array:
        return self.found / max(self.found[-1], 1)

    @property
    def false_rate(self) -> Array:
        return self.false / max(self.false[-1], 1)

    @property
    def area(self) -> float:
        return float(np.trapezoid(self.true_rate, self.false_rate))

    def counts(self, threshold: float) -> tuple[int, int, int]:
        """Found, false and missed."""
        at = LEVELS - round(threshold * LEVELS)
        return int(self.found[at]), int(self.false[at]), int(self.found[-1] - self.found[at])


def roc(chances: Chances, truth: Organ, fovea: Box) -> Roc:
    """As in the paper, only the `fovea` counts as background: the whole scan would flatter the rates."""
    mapped = chances.above(0)
    box = shared_box(mapped, truth.mask)
    inside = truth.mask.read(box)
    known = np.ones_like(inside) if truth.known is None else truth.known.read(box)
    own = tuple(
        slice(side.start - whole.start, side.stop - whole.start)
        for side, whole in zip(mapped.box, box, strict=True)
    )
    found, false = (
        np.bincount(chances.levels[(kind & known)[own]], minlength=LEVELS + 1) for kind in (inside, ~inside)
    )
    found[0] += np.count_nonzero(inside & known) - found.sum()
    background = ~truth.mask.read(fovea) & (True if truth.known is None else truth.known.read(fovea))
    false[0] += max(np.count_nonzero(background) - false.sum(), 0)
    thresholds = np.arange(LEVELS, -2, -1) / LEVELS
    return Roc(thresholds, *(np.r_[0, counts[::-1].cumsum()] for counts in (found, false)))


def worst_slices(found: Mask, truth: Organ, count: int) -> list[tuple[int, int, Array]]:
    """For the slices with the most wrong voxels: how many are false, how many missed, and one of them."""
    box = shared_box(found, truth.mask)
    inside = truth.mask.read(box)
    wrong = (found.read(box) ^ inside) & (True if truth.known is None else truth.known.read(box))
    totals = np.array([np.count_nonzero(plane) for plane in wrong], int)
    worst = []
    for index in np.argsort(-totals, kind="stable")[: min(count, np.count_nonzero(totals))]:
        pixels, missed = np.argwhere(wrong[index]), np.count_nonzero(wrong[index] & inside[index])
        voxel = np.r_[index, pixels[len(pixels) // 2]] + [side.start for side in box]
        worst.append((int(totals[index] - missed), int(missed), voxel))
    return worst
