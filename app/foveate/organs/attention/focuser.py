"""The default attention focuser: a network looks at the whole scan coarsely, and says where each organ is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from foveate.arrays import Array
from foveate.nets.layers import Layer, sigmoid
from foveate.nets.training import Batch
from foveate.organs.attention import unet
from foveate.organs.attention.anatomy import Anatomy, Labelled, Shape
from foveate.organs.attention.fovea import Fixation
from foveate.organs.image import sampling
from foveate.organs.image.resampling import Block
from foveate.organs.training import patches
from foveate.organs.training.patches import Lesson
from foveate.progress import Progress

NO_RAMPS = np.zeros((0, 4))
FAINTEST = -1.1  # the least logit that counts as a sighting
NEAR_ORGAN_SHARE = 0.6  # of the training patches; the others lie anywhere in the body


class Sighting(NamedTuple):
    centre: Array  # mm along the lattice's axes
    mass: float  # the probability under it, summed


@dataclass(frozen=True, eq=False)
class Focuser:
    network: Layer

    def locate(self, glance: Block, anatomy: Anatomy, progress: Progress) -> list[Fixation | None]:
        spacing = glance.lattice.spacing
        logits = unet.respond(self.network, glance.values, NO_RAMPS, progress)
        sightings = [
            _sightings(logits[..., index], shape.parts, spacing) for index, shape in enumerate(anatomy.shapes)
        ]
        ranked = [
            [glance.to_patient(at / spacing) for at in own] for own in _ranked(sightings, anatomy.shapes)
        ]
        sights = [replace(glance, values=logits[..., index]) for index in range(len(ranked))]
        return [
            Fixation(own[0], second_choice=next(iter(own[1:]), None), sight=sight) if own else None
            for own, sight in zip(ranked, sights, strict=True)
        ]


def _sightings(logits: Array, parts: int, spacing: Array) -> list[Sighting]:
    """The likely places of one organ, strongest first."""
    from scipy import ndimage

    labels, count = ndimage.label(logits > FAINTEST, np.ones((3, 3, 3)))
    voxels = np.nonzero(labels)
    blob, weight = labels[voxels] - 1, sigmoid(logits[voxels])
    masses = np.bincount(blob, weight, count)
    moments = np.transpose([np.bincount(blob, weight * index, count) for index in voxels]) * spacing
    strongest = np.argsort(-masses)
    groups = [strongest[:parts]] if parts > 1 and count else strongest[:4, None]
    return [Sighting(moments[group].sum(0) / masses[group].sum(), masses[group].sum()) for group in groups]


def _ranked(sightings: list[list[Sighting]], shapes: list[Shape]) -> list[list[Array]]:
    """Each organ's places, by how they fit the usual arrangement. This keeps left and right apart."""
    votes = [(own[0], shape) for own, shape in zip(sightings, shapes, strict=True) if own]
    if len(shapes) == 1 or not votes:
        return [[one.centre for one in own] for own in sightings]
    origin = np.median([sighting.centre - shape.place for sighting, shape in votes], axis=0)
    centres = []
    for index, shape in enumerate(shapes):
        expected, options = origin + shape.place, sightings[index]
        leeway = np.maximum(shape.reach.sum(0), 30)
        if shape.twin != index:
            side = shape.place - shapes[shape.twin].place
            rival = origin + shapes[shape.twin].place
            options = options + sightings[shape.twin]
            options = [one for one in options if (one.centre - (expected + rival) / 2) @ side > 0]
        fits = [np.log(one.mass) - np.sum(((one.centre - expected) / leeway) ** 2) for one in options]
        centres.append([options[best].centre for best in np.argsort(fits)[::-1]] or [expected])
    return centres


def lessons(case: Labelled, anatomy: Anatomy) -> list[Lesson]:
    scan, organs = case
    glance = anatomy.glance(scan)
    lattice, box = glance.lattice, glance.box
    targets, weights = [], []
    for organ in organs:
        nothing = np.zeros(glance.values.shape, np.float32)
        share, known = patches.truth_of(organ, lattice, box) if organ else (nothing, nothing)
        # An organ thinner than a coarse voxel fills none, yet must light some.
        fullest = np.percentile(share[share > 0], 80) if share.any() else 1
        targets.append(np.minimum(share / np.float32(fullest), 1))
        weights.append(known)
    lesson = Lesson(glance.values, targets, weights, lattice.spacing)
    return [lesson] if len(lesson.known_slices) else []


class Teacher:
    """Draws the focuser's batches. Nothing is mirrored: the focuser must know the sides."""

    def __init__(self, lessons: Sequence[Lesson], anatomy: Anatomy) -> None:
        self.lessons, self.anatomy = lessons, anatomy
        self.inside = [[np.argwhere(t > 0.5) for t in lesson.targets if t.max() > 0.5] for lesson in lessons]
        # Thick slices are often oblique, and then have no fixed way up.
        self.turn = patches.TURN * (3 if anatomy.slicing.thick else 1)
        room = np.median([lesson.values.shape for lesson in lessons], axis=0)
        self.size = patches.patch_size(np.minimum(room, 48), anatomy.slicing.flat)

    def __call__(self, rng: np.random.Generator) -> Iterator[Batch]:
        count = max(1, round(patches.PATCH_VOXELS / self.size.prod()))
        inputs, targets, weights = map(np.array, zip(*(self._patch(rng) for _ in range(count)), strict=True))
        yield Batch(inputs, partial(_loss, targets, weights))

    def _patch(self, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        number = int(rng.integers(len(self.lessons)))
        lesson, organs = self.lessons[number], self.inside[number]
        shape = np.array(lesson.values.shape)
        middle = rng.random(3) * shape - 0.5
        if organs and rng.random() < NEAR_ORGAN_SHARE:
            voxels = organs[rng.integers(len(organs))]
            middle = voxels[rng.integers(len(voxels))] + rng.uniform(-0.4, 0.4, 3) * self.size
        half = np.minimum(self.size, shape) / 2 - 0.5
        middle = np.clip(middle, half, shape - 1 - half)
        cut = patches.random_cut(
            lesson,
            middle,
            self.size,
            self.anatomy.coarse_spacing,
            self.turn,
            self.anatomy.any_way_up,
            False,
            rng,
        )
        values = patches.varied(cut.sample(lesson.values, 1), self.anatomy.hounsfield, rng)
        return sampling.channels(values, NO_RAMPS), *cut.truth(lesson)


def _loss(targets: Array, weights: Array, logits: Array) -> tuple[float, Array]:
    each = [patches.mask_loss(targets[:, k], weights[:, k], logits[..., k]) for k in range(logits.shape[-1])]
    losses, gradients = zip(*each, strict=True)
    return float(np.mean(losses)), np.stack(gradients, -1) / len(each)
