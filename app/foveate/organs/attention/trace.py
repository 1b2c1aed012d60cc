"""What a run saw and did, kept for the window to step through."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from foveate.arrays import Array
from foveate.nets.layers import sigmoid
from foveate.organs.attention import retina
from foveate.organs.attention.attend import Attention, Glimpse
from foveate.organs.attention.prediction import Prediction
from foveate.organs.image.mask import Box, Mask
from foveate.organs.image.resampling import Block, box_ends, box_within
from foveate.organs.image.scan import Scan
from foveate.organs.model import District, OrganModel
from foveate.organs.paper1992 import retina as paper_retina

NO_REGION = "none"


@dataclass(frozen=True, eq=False)
class Step:
    """One slice and one organ. Axial pictures have the front up and the patient's left on the right."""

    retina: Array
    districts: dict[str, float]  # each one's chance from this slice alone, and that of NO_REGION
    level: float | None  # mm along the body from the middle of the region's organs
    expected: list[str]  # the organs that can be at this level
    overview: Array  # what the focuser saw
    sight: Array | None  # and its probability for the organ
    fovea: Array | None  # what the finder saw; None where the fovea does not reach this slice
    probability: Array | None  # like `fovea`
    # The paper's level evaluation: the log-polar map, each characteristic view's chance, and the likeliest.
    log_polar: Array | None = None
    levels: Array | None = None
    view: Array | None = None


@dataclass(frozen=True, eq=False)
class Trace:
    scan: Scan
    model: OrganModel
    glimpses: dict[str, Glimpse]  # of each region that was considered
    attentions: list[Attention]  # of those that were found, the main one first
    pieces: dict[str, list[tuple[Attention, Prediction]]]  # each sighted organ's share of each region
    _joined: dict[str, tuple[Box, Array]] = field(default_factory=dict)

    @property
    def district(self) -> District:
        return self.attentions[0].district

    @cached_property
    def organs(self) -> list[str]:
        """Those that were sought."""
        return list({one.district.organs[index]: None for one in self.attentions for index in one.verdicts})

    @cached_property
    def predictions(self) -> dict[str, Prediction]:
        return {name: own[0][1] for name, own in self.pieces.items()}

    def district_of(self, organ: str) -> District:
        return self._attention(organ).district

    def _attention(self, organ: str) -> Attention:
        if organ in self.pieces:
            return self.pieces[organ][0][0]
        return next((one for one in self.attentions if organ in one.district.organs), self.attentions[0])

    @property
    def axis(self) -> int:
        """The axis of the scan's grid that the model's slices are stacked along."""
        return self.attentions[0].glimpse.overview.resampled.order[0]

    def centre(self, organ: str) -> Array | None:
        """The patient point where the organ's fovea went."""
        return self.predictions[organ].fovea.fixation.centre if organ in self.pieces else None

    def path(self, organ: str) -> Array:
        """(slices, 3): the patient point at the organ's centre in each slice of its fovea."""
        points = [np.zeros((0, 3))]
        for _, one in self.pieces.get(organ, []):
            slices = np.flatnonzero(one.inside.any((1, 2)))
            centres = [(number, *np.argwhere(one.inside[number]).mean(0)) for number in slices]
            points.append(one.fovea.to_patient(np.reshape(centres, (-1, 3))))
        path = np.concatenate(points)
        return path[np.argsort(self.attentions[0].glimpse.overview.to_index(path)[:, 0])]

    def box(self, organ: str) -> Box | None:
        """The organ's fovea on the scan's grid."""
        boxes = [one.fovea.resampled.scan_box(one.fovea.box) for _, one in self.pieces.get(organ, [])]
        return _around(boxes) if boxes else None

    def probability(self, organ: str) -> tuple[Box, Array]:
        """A box of the scan's grid and the probabilities in it. Outside it they are under 0.02."""
        parts = [one.on_scan for _, one in self.pieces.get(organ, [])]
        if len(parts) < 2:
            return parts[0] if parts else ((slice(0, 0),) * 3, np.zeros((0, 0, 0), np.float32))
        if organ not in self._joined:
            box = _around([own for own, _ in parts])
            joined = np.zeros(np.ptp(box_ends(box), axis=0), np.float32)
            for own, chances in parts:
                joined[box_within(own, box)] += chances
            self._joined[organ] = box, np.minimum(joined, 1)
        return self._joined[organ]

    def mask(self, organ: str, threshold: float = 0.5) -> Mask:
        """The outline at a probability. Where organs may not overlap, a voxel goes to the likelier."""
        box, chances = self.probability(organ)
        mask = Mask(self.scan.grid.shape, box_ends(box)[0], chances > np.float32(threshold)).trimmed()
        start, stop = box_ends(mask.box)
        district = self.district_of(organ)
        allowed = district.anatomy.shapes[district.organs.index(organ)].overlaps if mask.voxels.size else ()
        for rival in self.pieces.keys() - {organ, *(district.organs[index] for index in allowed)}:
            other_box, other = self.probability(rival)
            other_start, other_stop = box_ends(other_box)
            low, high = np.maximum(start, other_start), np.minimum(stop, other_stop)
            if (low < high).all():
                both = tuple(map(slice, low, high))
                is_likelier = chances[box_within(both, box)] > other[box_within(both, other_box)]
                mask.voxels[box_within(both, mask.box)] &= is_likelier
        return mask.trimmed()

    def step(self, point: Array, organ: str) -> Step:
        """The stages at the slice through a patient point."""
        attention, nearest = self._attention(organ), np.inf
        prediction = None
        for own, one in self.pieces.get(organ, []):
            if (apart := float(np.linalg.norm(one.centroid - point))) < nearest:
                attention, prediction, nearest = own, one, apart
        district, overview, placement = attention.district, *vars(attention.glimpse).values()
        at = _slice_at(overview, point)
        districts = dict.fromkeys(self.model.names, 0.0)
        for name, seen in self.glimpses.items():
            districts[name] = float(seen.placement.chances[_slice_at(seen.overview, point)])
        districts[NO_REGION] = 1 - max(districts.values())
        level = None if placement.levels is None else float(placement.levels[at])
        expected = [shape.name for shape in district.anatomy.shapes if placement.may_hold(shape)[at]]
        sight = fovea = probability = None
        if prediction:
            if coarse := prediction.fovea.fixation.sight:
                sight = sigmoid(coarse.values[at])
            if 0 <= (number := round(prediction.fovea.to_index(point)[0])) < len(prediction.logits):
                fovea, probability = prediction.fovea.values[number], sigmoid(prediction.logits[number])
        stages = districts, level, expected, overview.values[at], sight, fovea, probability
        if not (views := district.views):
            return Step(retina.retina(overview, district.anatomy)[at], *stages)
        image = paper_retina.retina(overview)[[at]]
        levels = views.levels(image)[0]
        return Step(image[0], *stages, views.log_polar(image)[0], levels, views.pictures[levels.argmax()])


def _around(boxes: list[Box]) -> Box:
    ends = np.concatenate([box_ends(box) for box in boxes])
    return tuple(map(slice, ends.min(0).tolist(), ends.max(0).tolist()))


def _slice_at(block: Block, point: Array) -> int:
    return int(np.clip(round(block.to_index(point)[0]), 0, len(block.values) - 1))
