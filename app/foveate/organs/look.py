"""One look at one organ: the fovea is placed, the finder answers, and the fovea follows if it must."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from foveate.arrays import Array
from foveate.organs.anatomy import centre_of
from foveate.organs.fovea import Fixation, Fovea
from foveate.organs.lattice import Lattice, box_ends, box_of
from foveate.organs.mask import Box, bounding_box
from foveate.organs.model import District
from foveate.organs.scan import Scan
from foveate.progress import Progress

MOST_WIDENINGS = 3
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
    def on_scan(self) -> tuple[Box, Array]:
        """The logits on the scan's own grid, in a box round all that is not faint."""
        start, stop = box_ends(bounding_box(self.logits > FAINT))
        near = box_of(start - 1, stop, self.logits.shape)
        box = tuple(map(slice, *(box_ends(near) + box_ends(self.fovea.box)[0]).tolist()))
        return self.fovea.lattice.scan_box(box), self.fovea.lattice.give(self.logits[near], box)


def look_at(scan: Scan, district: District, organ: int, fixation: Fixation, progress: Progress) -> Look:
    anatomy, shape = district.anatomy, district.anatomy.shapes[organ]
    lattice = Lattice(scan.grid, anatomy.slicing, shape.spacing)
    box = shape.fovea(lattice, lattice.to_index(fixation.centre))
    for _ in range(MOST_WIDENINGS + 1):
        fovea = Fovea(lattice, box, anatomy.see(scan, lattice, box), fixation)
        look = Look(fovea, _without_islands(district.finder.outline(fovea, anatomy, organ, progress)))
        start, stop = box_ends(box)
        more = np.maximum((stop - start) // 3, 2) * bool(look.volume)
        low, high = start - more * (look.ends[0] == start), stop - 1 + more * (look.ends[1] == stop)
        if (wider := box_of(low, high, lattice.shape)) == box or look.volume > 3 * shape.volumes[1]:
            break
        box, fixation = wider, replace(fixation, centre=look.centroid)
    return look


def _without_islands(logits: Array) -> Array:
    from scipy import ndimage

    logits = np.ascontiguousarray(logits)
    labels, count = ndimage.label(logits > 0)
    if count > 1:
        sizes = np.bincount(labels[logits > 0])
        is_island = (sizes < SMALLEST_PART * sizes.max()) & (sizes > 0)
        logits[is_island[labels]] = 2 * FAINT
    return logits
