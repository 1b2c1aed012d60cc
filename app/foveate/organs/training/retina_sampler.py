"""Batches for the recogniser: slices at known levels, against those of other regions and made-up ones."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from foveate.arrays import Array
from foveate.nets.losses import class_entropy
from foveate.nets.training import Batch
from foveate.organs.attention import retina
from foveate.organs.attention.anatomy import Anatomy
from foveate.organs.attention.recogniser import BANDS, Recogniser
from foveate.organs.image import contrast
from foveate.organs.training.augmentation import Style, Variation, rotation, taps
from foveate.organs.training.samples import Sample

SCANS, SLICES = 6, 5  # in one draw, and of each
FOREIGN_SHARE, MADE_UP_SHARE = 0.25, 0.2
NARROW_SHARE = 0.3  # of the draws have a smaller field of view
LEVEL_SPREAD = 0.6  # bands


class RetinaSampler:
    def __init__(
        self, samples: Sequence[Sample], anatomy: Anatomy, style: Style, recogniser: Recogniser
    ) -> None:
        self.anatomy, self.style, self.recogniser = anatomy, style, recogniser
        self.own = [sample for sample in samples if sample.base is not None]
        self.foreign = [sample for sample in samples if sample.base is None]

    def __call__(self, rng: np.random.Generator) -> Iterator[Batch]:
        images, targets = map(np.concatenate, zip(*(self._slices(rng) for _ in range(SCANS)), strict=True))
        yield Batch(images[:, None, ..., None].astype(np.float32), partial(class_entropy, targets))

    def _slices(self, rng: np.random.Generator) -> tuple[Array, Array]:
        anatomy = self.anatomy
        pool = self.foreign if self.foreign and rng.random() < FOREIGN_SHARE else self.own
        sample = pool[rng.integers(len(pool))]
        cell = anatomy.coarse_spacing * (1, retina.CELL, retina.CELL)
        cell[0] = sample.wide.spacing[0] if anatomy.slicing.flat else cell[0]
        low, high = sample.body[:, 0]
        if sample.base is not None and (anatomy.any_way_up or rng.random() < 0.8):
            own = np.concatenate(list(sample.points.values()))[:, 0]
            span = (own.min(), own.max()) if anatomy.any_way_up else self.recogniser.span + sample.base
            low, high = np.clip(span, low, high)
        middle = np.r_[(low + high) / 2, sample.centre[1:] + rng.normal(0, 1.2 * cell[1:])]
        variation = Variation(sample, middle, anatomy, self.style, rng)
        # Slices far from the middle must not drift aside, nor from their level.
        variation.matrix[:, 0], variation.bends[0] = (1, 0, 0), 0
        heights = rng.uniform(low, high, SLICES)
        across = [(np.arange(retina.SIDE) - (retina.SIDE - 1) / 2) * step for step in cell[1:]]
        fake = rng.integers(4 + anatomy.hounsfield) if rng.random() < MADE_UP_SHARE else None
        if fake == 0:
            variation.matrix[:, 1:] *= rng.choice([rng.uniform(0.25, 0.45), rng.uniform(2.2, 3.5)])
        elif fake == 1 and not anatomy.any_way_up:
            turns = rotation(rng.uniform(1.3, 5), 1, 2), rotation(np.pi / 2, 0, int(rng.integers(1, 3)))
            variation.matrix = turns[0 if anatomy.slicing.flat else rng.integers(2)] @ variation.matrix
        values = variation.cut(sample.wide, [heights - middle[0], *across], taps(cell, sample.wide), False)[0]
        if fake == 4:  # No CT has its soft tissues' order reversed.
            values = np.where(values > -300, rng.uniform(0, 100) - values, values).clip(contrast.AIR_HU)
        elif fake is not None and fake >= (1 if anatomy.any_way_up else 2):
            values = _jigsaw(values, rng) if fake == 2 else self._blobs(values, rng)
        if rng.random() < NARROW_SHARE:
            values = self._narrowed(values, rng)
        targets = np.eye(BANDS + 1)[[-1] * SLICES]
        if sample.base is not None and fake is None:
            levels = (
                np.full(SLICES, self.recogniser.span.mean()) if anatomy.any_way_up else heights - sample.base
            )
            targets = self.recogniser.bands(levels, LEVEL_SPREAD)
            targets[:, :-1] *= (1 - targets[:, -1:]) / (targets[:, :-1].sum(1, keepdims=True) + 1e-9)
        gain = 1 if anatomy.hounsfield else np.exp(rng.normal(0, 0.1))
        return gain * retina.normalised(values, anatomy), targets

    def _narrowed(self, values: Array, rng: np.random.Generator) -> Array:
        away = np.abs(np.arange(retina.SIDE) - (retina.SIDE - 1) / 2) / retina.SIDE
        rows, columns = away[:, None] / rng.uniform(0.22, 0.5), away / rng.uniform(0.22, 0.5)
        inside = np.hypot(rows, columns) < 1.15 if rng.random() < 0.5 else np.maximum(rows, columns) < 1
        return np.where(inside, values, np.float32(contrast.air(self.anatomy.hounsfield)))

    def _blobs(self, values: Array, rng: np.random.Generator) -> Array:
        """A body of random shapes, in the scan's own grey values."""
        apart = np.subtract.outer(*[np.arange(retina.SIDE)] * 2)
        smooth = np.exp(-np.minimum((apart / rng.uniform(1, 5)) ** 2 / 2, 30))
        field = smooth @ rng.normal(size=values.shape) @ smooth
        field /= field.std()
        away = np.linspace(-1, 1, retina.SIDE)
        rim = np.hypot(away[:, None] / rng.uniform(0.25, 1), away / rng.uniform(0.25, 1))
        greys = np.quantile(values, rng.uniform(0.6, 1, 6))
        body = np.interp(field + rng.normal(0, 2) * rim, np.linspace(-3, 3, 6), greys)
        return np.where(rim + 0.08 * field < 1, body, contrast.air(self.anatomy.hounsfield)).astype(
            np.float32
        )


def _jigsaw(values: Array, rng: np.random.Generator) -> Array:
    """The right tissue in the wrong arrangement."""
    pieces = values.reshape(len(values), 8, 4, 8, 4).swapaxes(2, 3).copy()
    middle = pieces[:, 1:7, 1:7].reshape(len(values), 36, 4, 4)
    pieces[:, 1:7, 1:7] = middle[:, rng.permutation(36)].reshape(len(values), 6, 6, 4, 4)
    return pieces.swapaxes(2, 3).reshape(values.shape)
