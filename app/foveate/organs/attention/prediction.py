"""What the region finder predicts for one organ in its fovea."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foveate.arrays import Array
from foveate.nets.layers import sigmoid
from foveate.organs.attention.anatomy import Shape, centre_of
from foveate.organs.attention.fovea import Fovea
from foveate.organs.image.mask import Box, bounding_box
from foveate.organs.image.resampling import box_ends, box_of

SMALLEST_PART = 0.1  # of the largest; smaller islands are dropped
UNLIKELY, NEGLIGIBLE = -3.0, -4.0  # logits; the second is below any threshold that a user would choose
SPARSE_STEADYING_MM = 2.5  # A network taught by a few outlines disagrees with itself between slices.


@dataclass(frozen=True, eq=False)
class Prediction:
    fovea: Fovea
    logits: Array  # like the fovea's values

    @cached_property
    def inside(self) -> Array:
        return self.logits > 0

    @cached_property
    def ends(self) -> tuple[Array, Array]:
        """Where the organ starts and stops on the resampled grid."""
        start, stop = box_ends(bounding_box(self.inside)) + box_ends(self.fovea.box)[0]
        return start, stop

    @cached_property
    def volume(self) -> float:
        return float(np.count_nonzero(self.inside) * self.fovea.resampled.spacing.prod())

    @cached_property
    def centroid(self) -> Array:
        return self.fovea.to_patient(centre_of(self.inside)) if self.volume else self.fovea.fixation.centre

    @property
    def certainty(self) -> float:
        """The Dice of the outline against the network's own probabilities."""
        logits = self.logits[self.logits > NEGLIGIBLE]
        chances, inside = sigmoid(logits), logits > 0
        return float(2 * chances[inside].sum() / (chances.sum() + inside.sum() + 1e-9))

    @cached_property
    def agreement(self) -> float | None:
        """How alike the outline and the focuser's sight of the organ are, as a cosine. None without one."""
        if (sight := self.fovea.fixation.sight) is None:
            return None
        first = sight.to_index(self.fovea.to_patient(np.zeros(3)))
        steps = self.fovea.resampled.spacing / sight.resampled.spacing
        share = self.inside.astype(np.float32)
        for start, step, cells in zip(first, steps, sight.values.shape, strict=True):
            apart = np.abs(start + step * np.arange(len(share))[:, None] - np.arange(cells))
            overlap = np.clip((1 + step) / 2 - apart, 0, step).astype(np.float32)
            share = np.tensordot(share, overlap, (0, 0))
        share, seen = generous(share), sigmoid(np.ascontiguousarray(sight.values))
        return float(np.vdot(share, seen) / (np.linalg.norm(share) * np.linalg.norm(seen) + 1e-9))

    @cached_property
    def on_scan(self) -> tuple[Box, Array]:
        """The probabilities on the scan's own grid, in a box round all that is not negligible.

        Logits would interpolate to a thinner organ, since the background's are the stronger.
        """
        start, stop = box_ends(bounding_box(self.logits > NEGLIGIBLE))
        near = box_of(start - 1, stop, self.logits.shape)
        box = tuple(map(slice, *(box_ends(near) + box_ends(self.fovea.box)[0]).tolist()))
        return self.fovea.resampled.scan_box(box), self.fovea.resampled.give(sigmoid(self.logits[near]), box)


def generous(shares: Array) -> Array:
    """What the focuser should say of coarse voxels: an organ thinner than one must still light some."""
    return np.minimum(2 * shares, 1)


def finished(fovea: Fovea, logits: Array, shape: Shape) -> Prediction:
    """A network's logits, shifted to the cut with the best expected Dice, and without stray parts."""
    from scipy import ndimage

    if shape.sparse:
        sigma = SPARSE_STEADYING_MM / fovea.resampled.spacing[0]
        logits = ndimage.gaussian_filter1d(logits, sigma, axis=0, mode="nearest")
    # The best cut is at half the Dice that can be expected.
    chances = sigmoid(logits[logits > UNLIKELY])
    half = chances @ chances / chances.sum() / 2 if (chances > 0.5).any() else 0.5
    return Prediction(fovea, without_strays(logits - np.float32(np.log(half / (1 - half))), fovea, shape))


def without_strays(logits: Array, fovea: Fovea, shape: Shape) -> Array:
    """Drops the parts that are small, and those that lie beyond the reach of any organ learnt."""
    from scipy import ndimage

    labels, count = ndimage.label(logits > 0, np.ones((3, 3, 3)))
    if count < 2:
        return logits
    voxels = np.nonzero(labels)
    part = labels[voxels] - 1
    sizes = np.bincount(part)
    centres = np.transpose([np.bincount(part, index) / sizes for index in voxels])
    reach = shape.reach.max(0) / fovea.resampled.spacing + 1
    away = (centres - fovea.to_index(fovea.fixation.centre)) / reach
    main = np.argmax(sizes * np.exp(-np.minimum((away**2).sum(1), 50)))
    is_stray = (np.abs(away) > 1).any(1) | (sizes < SMALLEST_PART * sizes[main])
    is_stray[main] = False
    logits[tuple(index[is_stray[part]] for index in voxels)] = 2 * NEGLIGIBLE
    return logits
