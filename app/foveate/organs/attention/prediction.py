"""One look at one organ: the fovea is placed, the finder answers, and the fovea follows if it must."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from foveate.arrays import Array
from foveate.nets.layers import sigmoid
from foveate.organs.attention.anatomy import FOVEA_MARGIN, Shape, centre_of
from foveate.organs.attention.fovea import Fixation, Fovea
from foveate.organs.image.mask import Box, bounding_box
from foveate.organs.image.resampling import Lattice, box_ends, box_of, box_within
from foveate.organs.image.scan import Scan
from foveate.organs.model import District
from foveate.progress import Progress

MOST_WIDENINGS, WIDENING = 3, 0.15  # of the fovea, on a side that the organ reaches
SMALLEST_PART = 0.15  # of the largest; smaller islands are dropped
FAINT = -4.0  # a logit below any threshold that a user would choose


@dataclass(frozen=True, eq=False)
class Look:
    fovea: Fovea
    logits: Array  # like the fovea's values

    @cached_property
    def inside(self) -> Array:
        return self.logits > 0

    @cached_property
    def ends(self) -> tuple[Array, Array]:
        """Where the organ starts and stops on the lattice."""
        start, stop = box_ends(bounding_box(self.inside)) + box_ends(self.fovea.box)[0]
        return start, stop

    @property
    def volume(self) -> float:
        return float(np.count_nonzero(self.inside) * self.fovea.lattice.spacing.prod())

    @cached_property
    def centroid(self) -> Array:
        return self.fovea.to_patient(centre_of(self.inside)) if self.volume else self.fovea.fixation.centre

    @property
    def is_cut(self) -> bool:
        """Whether the organ reaches the edge of the scan."""
        return bool((self.ends[0] == 0).any() or (self.ends[1] == self.fovea.lattice.shape).any())

    @cached_property
    def agreement(self) -> float | None:
        """How alike the outline and the focuser's sight of the organ are, as a cosine. None without one."""
        if (sight := self.fovea.fixation.sight) is None:
            return None
        first = sight.to_index(self.fovea.to_patient(np.zeros(3)))
        steps = self.fovea.lattice.spacing / sight.lattice.spacing
        share = self.inside.astype(np.float32)
        for start, step, cells in zip(first, steps, sight.values.shape, strict=True):
            apart = np.abs(start + step * np.arange(len(share))[:, None] - np.arange(cells))
            overlap = np.clip((1 + step) / 2 - apart, 0, step).astype(np.float32)
            share = np.tensordot(share, overlap, (0, 0))
        seen = sigmoid(np.ascontiguousarray(sight.values))
        return float(np.vdot(share, seen) / (np.linalg.norm(share) * np.linalg.norm(seen) + 1e-9))

    @cached_property
    def on_scan(self) -> tuple[Box, Array]:
        """The probabilities on the scan's own grid, in a box round all that is not faint.

        Logits would interpolate to a thinner organ, since the background's are the stronger.
        """
        start, stop = box_ends(bounding_box(self.logits > FAINT))
        near = box_of(start - 1, stop, self.logits.shape)
        box = tuple(map(slice, *(box_ends(near) + box_ends(self.fovea.box)[0]).tolist()))
        return self.fovea.lattice.scan_box(box), self.fovea.lattice.give(sigmoid(self.logits[near]), box)


def look_at(scan: Scan, district: District, organ: int, fixation: Fixation, progress: Progress) -> Look:
    anatomy, shape = district.anatomy, district.anatomy.shapes[organ]
    lattice = Lattice(scan.grid, anatomy.slicing, shape.spacing)
    box = usual = shape.fovea(lattice, lattice.to_index(fixation.centre))
    for _ in range(MOST_WIDENINGS + 1):
        start, stop = box_ends(box)
        # A wider fovea must not change the grey scale.
        values = anatomy.see(scan, lattice, box, box_within(usual, box))
        fovea = Fovea(lattice, box, values, fixation)
        logits = district.finder.outline(fovea, anatomy, organ, progress)
        look = Look(fovea, _without_strays(np.ascontiguousarray(logits), fovea, shape))
        if not 0 < look.volume <= 3 * shape.volumes[1]:
            break
        before = (look.ends[0] == start) & (start > 0)
        after = (look.ends[1] == stop) & (stop < lattice.shape)
        if not (before | after).any():
            break
        fixation = replace(fixation, centre=look.centroid)
        usual, more = shape.fovea(lattice, lattice.to_index(look.centroid)), WIDENING * (stop - start)
        low = np.minimum(look.ends[0] - FOVEA_MARGIN - more * before, box_ends(usual)[0])
        high = np.maximum(look.ends[1] + FOVEA_MARGIN + more * after, box_ends(usual)[1])
        box = box_of(low, high - 1, lattice.shape)
    return look


def _without_strays(logits: Array, fovea: Fovea, shape: Shape) -> Array:
    """Drops the parts that are small, and those that lie beyond the reach of any organ learnt."""
    from scipy import ndimage

    labels, count = ndimage.label(logits > 0)
    if count < 2:
        return logits
    voxels = np.nonzero(labels)
    part = labels[voxels] - 1
    sizes = np.bincount(part)
    centres = np.transpose([np.bincount(part, index) / sizes for index in voxels])
    reach = shape.reach.max(0) / fovea.lattice.spacing + 1
    away = (centres - fovea.to_index(fovea.fixation.centre)) / reach
    main = np.argmax(sizes * np.exp(-(away**2).sum(1)))
    is_stray = (np.abs(away) > 1).any(1) | (sizes < SMALLEST_PART * sizes[main])
    is_stray[main] = False
    logits[tuple(index[is_stray[part]] for index in voxels)] = 2 * FAINT
    return logits
