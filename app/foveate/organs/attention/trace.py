"""What a run saw and did, kept for the window to step through."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foveate.arrays import Array
from foveate.nets.layers import sigmoid
from foveate.organs.attention import retina
from foveate.organs.attention.prediction import Look
from foveate.organs.image.mask import Box, Mask
from foveate.organs.image.resampling import Block, box_ends
from foveate.organs.image.scan import Scan
from foveate.organs.model import District, OrganModel
from foveate.organs.quality.control import district_chances


@dataclass(frozen=True, eq=False)
class Step:
    """One slice and one organ. Axial pictures have the front up and the patient's left on the right."""

    retina: Array  # (16, 16)
    districts: dict[str, float]  # each one's probability, from this slice alone
    log_polar: Array  # (16, 16)
    levels: Array  # the probability of each characteristic view
    view: Array  # (16, 16): the likeliest view's prototype
    fovea: Array | None  # what it saw; None where it does not reach this slice
    probability: Array | None  # like `fovea`

    @property
    def level(self) -> int:
        return int(self.levels.argmax())


@dataclass(frozen=True, eq=False)
class Trace:
    scan: Scan
    model: OrganModel
    district: District
    glances: list[Block | None]  # for each district; None where it was not considered
    looks: dict[str, Look]  # an organ far outside the scan has none

    @property
    def _glance(self) -> Block:
        glance = self.glances[self.model.districts.index(self.district)]
        assert glance
        return glance

    @property
    def axis(self) -> int:
        """The axis of the scan's grid that the model's slices are stacked along."""
        return self._glance.lattice.order[0]

    def centre(self, organ: str) -> Array | None:
        """The patient point where the organ's fovea went."""
        return self.looks[organ].fovea.fixation.centre if organ in self.looks else None

    def box(self, organ: str) -> Box | None:
        """The organ's fovea on the scan's grid."""
        look = self.looks.get(organ)
        return look.fovea.lattice.scan_box(look.fovea.box) if look else None

    def probability(self, organ: str) -> tuple[Box, Array]:
        """A box of the scan's grid and the probabilities in it. Outside it they are under 0.02."""
        if organ not in self.looks:
            return (slice(0, 0),) * 3, np.zeros((0, 0, 0), np.float32)
        return self.looks[organ].on_scan

    def mask(self, organ: str, threshold: float = 0.5) -> Mask:
        """The outline at a probability. Where organs may not overlap, a voxel goes to the likelier."""
        shape = self.scan.grid.shape
        if organ not in self.looks:
            return Mask.empty(shape)
        box, chances = self.looks[organ].on_scan
        inside = chances > np.float32(threshold)
        start, stop = box_ends(box)
        rivals = [] if self.district.anatomy.overlapping else [name for name in self.looks if name != organ]
        for other_box, other in (self.looks[name].on_scan for name in rivals):
            other_start, other_stop = box_ends(other_box)
            low, high = np.maximum(start, other_start), np.minimum(stop, other_stop)
            if (low < high).all():
                here = tuple(map(slice, low - start, high - start))
                there = other[tuple(map(slice, low - other_start, high - other_start))]
                inside[here] &= chances[here] > there
        return Mask(shape, start, inside).trimmed()

    def step(self, point: Array, organ: str) -> Step:
        """The stages at the slice through a patient point."""
        image = self._retinas[[_slice_at(self._glance, point)]]
        chances = np.array(
            [
                chance[_slice_at(glance, point)] if glance else 0
                for chance, glance in zip(self._chances, self.glances, strict=True)
            ]
        )
        districts = dict(zip(self.model.names, (chances / max(chances.sum(), 1e-30)).tolist(), strict=True))
        views, fovea, probability = self.district.views, None, None
        levels = views.levels(image)[0]
        if look := self.looks.get(organ):
            number = round(look.fovea.to_index(point)[0])
            if 0 <= number < len(look.logits):
                fovea, probability = look.fovea.values[number], sigmoid(look.logits[number])
        view = views.pictures[levels.argmax()]
        return Step(image[0], districts, views.log_polar(image)[0], levels, view, fovea, probability)

    @cached_property
    def _retinas(self) -> Array:
        return retina.retina(self._glance)

    @cached_property
    def _chances(self) -> list[Array]:
        return district_chances(self.model, self.glances)


def _slice_at(block: Block, point: Array) -> int:
    return int(np.clip(round(block.to_index(point)[0]), 0, len(block.values) - 1))
