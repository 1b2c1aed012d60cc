"""The default region finder: a network outlines one organ inside its fovea."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from foveate.arrays import Array
from foveate.nets.layers import Layer, sigmoid
from foveate.nets.training import Batch
from foveate.organs.attention import unet
from foveate.organs.attention.anatomy import FOVEA_MARGIN, Anatomy, Labelled, centroid_of
from foveate.organs.attention.fovea import Fovea
from foveate.organs.image import sampling
from foveate.organs.image.resampling import Lattice, box_ends, box_within
from foveate.organs.training import patches
from foveate.organs.training.patches import Lesson
from foveate.progress import Progress

MISPLACED_SHARE = 0.2  # of the training foveae are far off, as for an organ that the scan cuts short
ASTRAY_SHARE = 0.12  # of the patches lie anywhere round the organ, to learn what it is not
BEYOND = 0.7  # of the organ's reach: how far round it that is
MIRRORED_UP_TO = 100_000  # voxels; a smaller fovea is also seen in a mirror, and the answers averaged
# A network that works within slices disagrees with itself between them, the more so with few outlines.
STEADYING_MM, SPARSE_STEADYING_MM = 1.5, 2.5
UNLIKELY = -3.0  # a logit
LARGEST_3D_FOVEA = 200_000
PICTURE_SIDE = 64


def suits_slices(anatomy: Anatomy) -> bool:
    """Whether to work slice by slice. A 3D patch of a large organ shows too little to learn from quickly."""
    typical = np.median([shape.room.prod() for shape in anatomy.shapes])
    return anatomy.slicing.flat or bool(typical > LARGEST_3D_FOVEA)


@dataclass(frozen=True, eq=False)
class Finder:
    network: Layer

    def outline(self, fovea: Fovea, anatomy: Anatomy, organ: int, progress: Progress) -> Array:
        shape, values, spacing = anatomy.shapes[organ], fovea.values, fovea.lattice.spacing
        ramps = shape.ramps(np.diag(spacing), -fovea.to_index(fovea.fixation.centre) * spacing)
        logits = unet.respond(self.network, values, ramps, progress)[..., organ]
        if values.size <= MIRRORED_UP_TO or shape.sparse:
            ramps[2, 3] = -ramps[2] @ (0, 0, values.shape[2] - 1, 1)
            mirrored = unet.respond(self.network, values[..., ::-1], ramps, progress)[..., ::-1, shape.twin]
            logits = (logits + mirrored) / 2
        if shape.sparse or (unet.is_flat(self.network) and not anatomy.slicing.thick):
            from scipy import ndimage

            sigma = (SPARSE_STEADYING_MM if shape.sparse else STEADYING_MM) / spacing[0]
            logits = ndimage.gaussian_filter1d(logits, sigma, axis=0, mode="nearest")
        return logits - _best_cut(logits)


def _best_cut(logits: Array) -> np.float32:
    """The logit at which to cut for the best Dice: that of half the Dice that can be expected."""
    chances = sigmoid(logits[logits > UNLIKELY])
    half = chances @ chances / chances.sum() / 2 if (chances > 0.5).any() else 0.5
    return np.float32(np.log(half / (1 - half)))


@dataclass(frozen=True, eq=False)
class FoveaLesson(Lesson):
    organ: int
    centre: Array


def lessons(case: Labelled, anatomy: Anatomy) -> list[FoveaLesson]:
    scan, organs = case
    made = []
    for index, (organ, shape) in enumerate(zip(organs, anatomy.shapes, strict=True)):
        if organ is None:
            continue
        lattice = Lattice(scan.grid, anatomy.slicing, shape.spacing)
        centre = centroid_of(lattice, organ)
        beyond = 0 if shape.sparse else BEYOND * shape.reach.max(0) / lattice.spacing
        box = shape.fovea(lattice, centre, 4 * FOVEA_MARGIN + beyond)
        corner = box_ends(box)[0]
        values = anatomy.see(scan, lattice, box, box_within(shape.fovea(lattice, centre), box))
        target, known = patches.truth_of(organ, lattice, box)
        lesson = FoveaLesson(values, [target], [known], lattice.spacing, index, centre - corner)
        if len(lesson.known_slices):
            made.append(lesson)
    return made


class Teacher:
    """Draws the finder's batches: each from one organ's foveae, placed with an error."""

    def __init__(self, lessons: Sequence[FoveaLesson], anatomy: Anatomy) -> None:
        self.anatomy, self.is_flat = anatomy, suits_slices(anatomy)
        groups = ([one for one in lessons if one.organ == organ] for organ in range(len(anatomy.shapes)))
        self.by_organ = [group for group in groups if group]

    def __call__(self, rng: np.random.Generator) -> Iterator[Batch]:
        group = self.by_organ[rng.integers(len(self.by_organ))]
        shape = self.anatomy.shapes[group[0].organ]
        size = patches.patch_size(shape.room, self.is_flat)
        count = max(1, round(patches.PATCH_VOXELS / size.prod()))
        drawn = [self._patch(group[rng.integers(len(group))], size, rng) for _ in range(count)]
        inputs, targets, weights, outputs = map(np.array, zip(*drawn, strict=True))
        yield Batch(inputs, partial(_loss, targets, weights, outputs))

    def _patch(
        self, lesson: FoveaLesson, size: Array, rng: np.random.Generator
    ) -> tuple[Array, Array, Array, int]:
        shape = self.anatomy.shapes[lesson.organ]
        spread = 0.35 * self.anatomy.coarse_spacing + 0.04 * shape.reach.mean(0)
        if shape.sparse or rng.random() < MISPLACED_SHARE:  # A few slices are easily learnt by place alone.
            spread = spread + 0.3 * shape.reach.mean(0)
        centre = lesson.centre + rng.normal(0, spread) / lesson.spacing
        before, after = shape.reach / lesson.spacing + FOVEA_MARGIN
        last = np.subtract(lesson.values.shape, 1)
        low, high = np.clip(lesson.centre - before, 0, last), np.clip(lesson.centre + after, 0, last)
        slack = np.maximum(high - low + 1 - size, 0) / 2
        middle = (low + high) / 2 + np.clip(rng.uniform(-1.1, 1.1, 3), -1, 1) * slack
        middle[1:] += rng.normal(0, 1.5, 2)
        if rng.random() < ASTRAY_SHARE:
            middle = last / 2 + rng.uniform(-0.5, 0.5, 3) * np.maximum(last + 1 - size, 0)
            centre += rng.random() * (middle - centre) * 0.6
        mirrored = rng.random() < 0.5
        cut = patches.random_cut(
            lesson,
            middle,
            size,
            shape.spacing,
            patches.TURN * (1 + self.anatomy.slicing.thick),
            self.anatomy.any_way_up,
            mirrored,
            rng,
        )
        first = np.linalg.solve(cut.steps, cut.first - centre) * shape.spacing
        values = patches.varied(cut.sample(lesson.values, 1), self.anatomy.hounsfield, rng)
        (target,), (weight,) = cut.truth(lesson)
        inputs = sampling.channels(values, shape.ramps(np.diag(shape.spacing), first))
        return inputs, target, weight, shape.twin if mirrored else lesson.organ


def _loss(targets: Array, weights: Array, outputs: Array, logits: Array) -> tuple[float, Array]:
    own = np.arange(len(logits)), ..., outputs
    gradient = np.zeros_like(logits)
    loss, gradient[own] = patches.mask_loss(targets, weights, logits[own])
    return loss, gradient


def pictures(batch: Batch) -> tuple[Array, Array]:
    """The middle slice of each patch and of its target, enlarged to one size."""
    assert isinstance(batch.loss, partial)
    slices, rows, columns = batch.inputs.shape[1:4]
    down, across = (
        np.linspace(0, size, PICTURE_SIDE, endpoint=False).astype(int) for size in (rows, columns)
    )
    chosen = slice(None), slices // 2, down[:, None], across
    return batch.inputs[..., 1][chosen], batch.loss.args[0][chosen]
