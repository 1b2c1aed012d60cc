"""Training patches: cut from a lesson at a random place, turn, zoom and contrast."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from foveate.arrays import Array
from foveate.nets.losses import cross_entropy, overlap_loss
from foveate.organs.image import sampling
from foveate.organs.image.contrast import CT_SCALE
from foveate.organs.image.mask import Box, Organ
from foveate.organs.image.resampling import Lattice

PATCH_VOXELS = 20_000  # in one shard of a step
UNTURNED_SHARE = 0.2  # These patches are not blurred by resampling, like a scan being segmented.
SPUN_SHARE = 0.5  # of the turned patches lie at any angle, where slices have no fixed way up
BLURRED_SHARE = 0.4
GUESSED_SHARE = 0.4  # of the patches of one slice may lie between outlined slices
TURN, TILT, ZOOM, STRETCH = 0.2, 0.1, 0.09, 0.08  # standard deviations, in radians and log scale
CT_GAIN, CT_SHIFT = 0.1, 0.15  # likewise; a shift of 0.1 is 10 HU in soft tissue


@dataclass(frozen=True, eq=False)
class Lesson:
    """A normalised block of one scan, with what a network should say of it."""

    values: Array
    targets: list[Array]  # 0 to 1, one block per output
    weights: list[Array | None]  # how far each target is known; None is wholly
    spacing: Array

    @cached_property
    def known_slices(self) -> Array:
        known = [np.ones(len(self.values)) if w is None else w.max((1, 2)) for w in self.weights]
        return np.flatnonzero(np.max(known, axis=0) > 0)

    @cached_property
    def best_known_slices(self) -> Array:
        known = [np.ones(len(self.values)) if w is None else w.min((1, 2)) for w in self.weights]
        wholly = np.flatnonzero(np.max(known, axis=0) > 0.99)
        return wholly if len(wholly) else self.known_slices


def truth_of(organ: Organ, lattice: Lattice, box: Box) -> tuple[Array, Array | None]:
    """The organ's share of what is known of each voxel in a box, and how much that is."""
    known = organ.known
    if known is None:
        return lattice.take(organ.mask.read, box), None
    weights = lattice.take(known.read, box)
    inside = lattice.take(lambda part: organ.mask.read(part) & known.read(part), box)
    return np.minimum(inside / np.maximum(weights, 1e-3), 1), weights


class Cut(NamedTuple):
    """Where a patch lies in its lesson: the index of its first voxel, and its axes as columns."""

    first: Array
    steps: Array
    size: Array

    def sample(self, block: Array, extra_slices: int = 0) -> Array:
        numbers = np.arange(-extra_slices, self.size[0] + extra_slices)
        origins = self.first + numbers[:, None] * self.steps[:, 0]
        down, right = np.ascontiguousarray(self.steps.T[1:])
        return sampling.planes(block, origins, down, right, self.size[1], self.size[2])

    def truth(self, lesson: Lesson) -> tuple[Array, Array]:
        """Targets and weights, each (outputs, slices, rows, columns)."""
        weights = [np.ones(self.size, np.float32) if w is None else self.sample(w) for w in lesson.weights]
        return np.array([self.sample(target) for target in lesson.targets]), np.array(weights)


def patch_size(room: Array, flat: bool, voxels: int = PATCH_VOXELS) -> Array:
    """The largest patch within `room` voxels and the budget, in multiples of the pooling."""
    if flat:
        return np.r_[1, np.clip(np.round(room[1:] / 8) * 8, 16, 64)].astype(int)
    size = np.maximum(np.round(room / 4) * 4, 8).astype(int)
    while size.prod() > 1.2 * voxels:
        size[size.argmax()] -= 4
    return size


def random_cut(
    lesson: Lesson,
    middle: Array,
    size: Array,
    spacing: Array,
    turn: float,
    any_way_up: bool,
    mirrored: bool,
    rng: np.random.Generator,
) -> Cut:
    """A patch of about `spacing` round the index `middle`. A patch of one slice lies on a known slice."""
    steps, is_flat = np.eye(3), size[0] == 1
    is_turned = rng.random() > UNTURNED_SHARE
    if is_turned:
        yaw, pitch, roll = rng.normal(0, (turn, TILT, TILT)) * (1, not is_flat, not is_flat)
        if any_way_up and rng.random() < SPUN_SHARE:
            yaw = rng.uniform(-np.pi, np.pi)
        scale = np.exp(rng.normal(0, ZOOM) + rng.normal(0, STRETCH, 3)) * spacing
        steps = _rotation(yaw, 1, 2) @ _rotation(pitch, 0, 1) @ _rotation(roll, 0, 2) * scale
        steps /= lesson.spacing[:, None]
    if mirrored:
        steps[:, 2] *= -1
    first = middle - steps @ (size - 1) / 2
    if is_flat:
        steps[:, 0] = 1, 0, 0
        slices = lesson.known_slices if rng.random() < GUESSED_SHARE else lesson.best_known_slices
        first[0] = slices[np.abs(slices - middle[0]).argmin()]
    return Cut(first if is_turned else first.round(), steps, size)


def _rotation(angle: float, one: int, other: int) -> Array:
    matrix = np.eye(3)
    matrix[one, one] = matrix[other, other] = np.cos(angle)
    matrix[one, other], matrix[other, one] = -np.sin(angle), np.sin(angle)
    return matrix


def varied(values: Array, hounsfield: bool, rng: np.random.Generator) -> Array:
    """The same tissue as another scanner might show it."""
    if hounsfield:
        if rng.random() < BLURRED_SHARE:
            values = _blurred(values, np.float32(rng.uniform(0.05, 0.2)))
        values = values * np.float32(rng.normal(1, CT_GAIN)) + np.float32(rng.normal(0, CT_SHIFT))
    else:
        gain, gamma = np.exp(rng.normal(0, (0.12, 0.18))).astype(np.float32)
        values = (np.maximum(values + 1.5, 1e-3) / 2) ** gamma * (2 * gain) - 1.5
    if rng.random() < 0.3:
        values += (rng.random(values.shape, np.float32) - 0.5) * np.float32(rng.uniform(0, 0.4))
    return values


def _blurred(values: Array, spill: np.float32) -> Array:
    """CT as a softer kernel shows it. Hounsfield units are what mixes, so bone spreads into soft tissue."""
    units = np.sinh(values / np.float32(CT_SCALE))
    for lines in units.swapaxes(0, 1), units.swapaxes(0, 2):
        lines[1:-1] += spill * np.diff(lines, 2, axis=0)
    return np.float32(CT_SCALE) * np.arcsinh(units)


def mask_loss(targets: Array, weights: Array, logits: Array) -> tuple[float, Array]:
    """Cross-entropy plus overlap, for one output."""
    logits = np.ascontiguousarray(logits)
    entropy, of_entropy = cross_entropy(targets, weights, logits)
    overlap, of_overlap = overlap_loss(targets, weights, logits, slack=0.001 * targets.size)
    return entropy + overlap, of_entropy + of_overlap
