"""Batches for the focuser and the region finder. The finder learns from the focuser's real mistakes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from foveate.arrays import Array
from foveate.nets.layers import sigmoid
from foveate.nets.overlap import overlap_loss
from foveate.nets.training import Batch
from foveate.organs.attention import focuser, unet
from foveate.organs.attention.anatomy import Anatomy
from foveate.organs.attention.finder import organ_level
from foveate.organs.attention.prediction import generous
from foveate.organs.image import contrast, sampling
from foveate.organs.training.augmentation import Style, Variation, taps
from foveate.organs.training.samples import UNKNOWN, Sample

FINDER, FOCUSER = range(2)
EMPTY_SHARE = 0.1  # of the draws are of scans without any of the organs, if there are such
ANYWHERE_SHARE = 0.2  # of the focuser's patches lie anywhere in the body
PAST_END_SHARE = 0.5  # of those on thick slices lie just past an organ, where one slice is much of its volume
GUESSED_SHARE = 0.4  # of the slices may lie between outlined ones
FINE_PATCHES, FLAT_SLICES, FLAT_SIDE = 2, 3, 48
# A focuser does better on its training scans than on new ones, so its map is shifted and weakened.
HINT_SHIFT, HINT_BIAS, HINT_LOST_SHARE, HINT_ASTRAY_SHARE = 0.35, 1.0, 0.04, 0.35
_INTERPOLATED = np.zeros((0, 3))


@dataclass(eq=False)
class _View:
    """A focuser's patch, and once it has been through the network, the answer."""

    variation: Variation
    spacing: Array
    places: list[Array]
    levelled: Array
    bright: Array
    truth: Array
    logits: Array | None = None

    def loss(self, logits: Array) -> tuple[float, Array]:
        self.logits = logits[0]
        return overlap_loss(self.truth, logits)


class OrganSampler:
    def __init__(self, samples: Sequence[Sample], anatomy: Anatomy, style: Style, voxels: int) -> None:
        """`voxels` is about how many each network sees in one draw."""
        self.anatomy, self.style, self.voxels = anatomy, style, voxels
        self.shown = [sample for sample in samples if sample.points]
        self.empty = [one for one in samples if not one.points and (one.states != UNKNOWN).any()]

    def __call__(self, rng: np.random.Generator) -> Iterator[Batch]:
        seen = 0
        while seen < (self.voxels if self.anatomy.slicing.flat else 1):
            pool = self.empty if not self.shown or (self.empty and rng.random() < EMPTY_SHARE) else self.shown
            view, values = self._view(pool[rng.integers(len(pool))], rng)
            seen += values.size
            yield Batch(sampling.channels(values, unet.NO_RAMPS)[None], view.loss, FOCUSER)
            if patches := self._fine_patches(view, rng):
                inputs, truth = map(np.array, zip(*patches, strict=True))
                yield Batch(inputs, partial(overlap_loss, truth), FINDER)

    def _view(self, sample: Sample, rng: np.random.Generator) -> tuple[_View, Array]:
        anatomy, wide, is_flat = self.anatomy, sample.wide, self.anatomy.slicing.flat
        spacing = np.r_[wide.spacing[0] if is_flat else anatomy.coarse_spacing[0], anatomy.coarse_spacing[1:]]
        room = np.ptp(sample.body, axis=0) / spacing + (0, 4, 4)
        size = room * rng.uniform((0.25, 0.7, 0.7), 1.1).clip(0, 1)
        size[0] = min(FLAT_SLICES, room[0]) if is_flat else size[0]
        while size.prod() > self.voxels * (1.3 if is_flat else 1):
            size[size.argmax()] *= 0.93
        size = np.maximum(size.round(), (1, 8, 8)).astype(int)
        middle = rng.uniform(*sample.body)
        if sample.points and rng.random() > ANYWHERE_SHARE:
            points = sample.points[rng.choice(list(sample.points))]
            middle = rng.choice(points) + rng.uniform(-0.4, 0.4, 3) * size * spacing
            if anatomy.slicing.thick and rng.random() < PAST_END_SHARE * self.style.strength**4:
                side = rng.choice([-1, 1])
                middle[0] = side * (max(side * points[:, 0]) + spacing[0])
        half = np.minimum(size - (0, 4, 4), room - (0, 4, 4)) * spacing / 2 * (not is_flat, 1, 1)
        middle = np.clip(middle, sample.body[0] + half, sample.body[1] - half + 1e-6)
        if is_flat:
            heights = wide.corner[0] + np.arange(len(wide.codes)) * spacing[0]
            heights = heights if rng.random() < GUESSED_SHARE else sample.known_heights
            middle[0] = heights[np.abs(heights - middle[0]).argmin()]
        variation = Variation(sample, middle, anatomy, self.style, rng)
        places = [(np.arange(n) - n // 2) * step for n, step in zip(size, spacing, strict=True)]
        values, truth = variation.cut(wide, _extended(places, spacing[0]), taps(spacing, wide))
        truth = truth[1:-1]
        count = len(anatomy.shapes)
        truth[..., :count] = generous(truth[..., :count])
        values = variation.degraded(values, spacing[1] / anatomy.shapes[0].spacing[1])
        bright = np.ones((1, 1, 1), np.float32)
        if not anatomy.hounsfield:
            bright = contrast.bright_level(values, anatomy.slicing.thick).mean(keepdims=True)
            values /= bright
        view = _View(variation, spacing, places, values[1:-1], bright, truth)
        return view, self._seen(values, 0.2, rng)

    def _fine_patches(self, view: _View, rng: np.random.Generator) -> list[tuple[Array, Array]]:
        anatomy, variation, near = self.anatomy, view.variation, view.variation.sample.near
        assert view.logits is not None
        count, is_flat = len(anatomy.shapes), anatomy.slicing.flat
        target, known = (part.reshape(-1, count) for part in np.split(view.truth, 2, -1))
        chances = sigmoid(view.logits).reshape(-1, count)
        errors = np.square(chances - target) * (target.any(0) | (chances > 0.3))
        interest = known * (errors + 0.3 * target * (1.01 - target))  # mistakes, and boundaries
        odds = (np.ones(len(interest), np.float32) @ interest).astype(float) ** 0.45
        if near is None or not odds.any():
            return []
        spacing = anatomy.shapes[0].spacing if variation.is_warped else near.spacing
        spacing = np.r_[near.spacing[0] if is_flat else spacing[0], spacing[1:]]
        size = np.array([1, FLAT_SIDE, FLAT_SIDE]) if is_flat else self._cube(spacing)
        patches = []
        for number in range(len(view.levelled) if is_flat else FINE_PATCHES):
            odds_so_far = np.cumsum(interest[:, rng.choice(count, p=odds / odds.sum())], dtype=float)
            voxel = np.unravel_index(
                np.searchsorted(odds_so_far, rng.random() * odds_so_far[-1]), view.levelled.shape
            )
            if anatomy.slicing.thick:  # Each slice in turn: the finder must also learn where to say nothing.
                voxel = (np.intp(number), *voxel[1:])
            places = []
            for line, index, n, step, coarse in zip(
                view.places, voxel, size, spacing, view.spacing, strict=True
            ):
                first = line[index] + (rng.uniform(-0.3, 0.3) * (n > 1) - 0.5) * (n - 1) * step
                low, high = line[0] - coarse * (n > 1), line[-1] + coarse * (n > 1) - (n - 1) * step
                places.append((round(np.clip(first, *sorted((low, high))) / step) + np.arange(n)) * step)
            values, truth = variation.cut(near, _extended(places, spacing[0]), _INTERPOLATED)
            hints = self._hints(view.logits, rng)
            values = variation.degraded(values)
            if not anatomy.hounsfield:
                values /= view.bright * organ_level(view.levelled, hints)
            shift = rng.normal(0, HINT_SHIFT, 3) * (not is_flat, 1, 1)
            at = [
                (own - line[0]) / step
                for own, line, step in zip(places, view.places, view.spacing, strict=True)
            ]
            inputs = sampling.with_hints(self._seen(values, 0.12, rng), hints, *map(np.add, at, shift))
            patches.append((inputs, truth[1:-1]))
        return patches

    def _cube(self, spacing: Array) -> Array:
        """A patch that is nearer a cube in mm than its voxels are."""
        sides = spacing**-0.5
        sides *= np.cbrt(0.6 * self.voxels / sides.prod())
        return np.maximum((sides / 4).round(), 2).astype(int) * 4

    def _hints(self, logits: Array, rng: np.random.Generator) -> Array:
        count = logits.shape[-1]
        gain = np.exp(rng.normal(-0.15, 0.25)) * np.ones(count)
        bias = rng.normal(0, HINT_BIAS, count) - np.where(rng.random(count) < HINT_LOST_SHARE, 4, 0)
        logits = logits.copy()
        for organ in np.flatnonzero(rng.random(count) < HINT_ASTRAY_SHARE * self.style.strength**2):
            steps = rng.integers(-1, 2, 3) * (not self.anatomy.slicing.flat, 1, 1)
            logits[..., organ] = np.roll(logits[..., organ], steps, (0, 1, 2))
        shaken = logits * gain.astype(np.float32) + bias.astype(np.float32)
        return focuser.hints(np.minimum(shaken, 2 * (logits - focuser.UNSEEN) + focuser.UNSEEN))

    def _seen(self, levelled: Array, gain: float, rng: np.random.Generator) -> Array:
        if self.anatomy.hounsfield:
            return contrast.compressed(np.maximum(levelled, contrast.AIR_HU), True)
        gains = np.exp(rng.normal(0, gain) + self.anatomy.slicing.thick * rng.normal(0, 0.07, len(levelled)))
        return contrast.compressed(levelled * gains.astype(np.float32)[:, None, None], False)


def _extended(places: list[Array], step: float) -> list[Array]:
    return [np.r_[places[0][0] - step, places[0], places[0][-1] + step], *places[1:]]
