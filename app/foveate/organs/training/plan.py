"""What a preset hands to the training: its networks, and how to teach them."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from foveate.arrays import Array
from foveate.nets.layers import Layer
from foveate.nets.optimisers import Muon
from foveate.nets.training import Batch, TrainingTask
from foveate.organs.attention import unet
from foveate.organs.attention.anatomy import Anatomy, Labelled
from foveate.organs.attention.finder import Finder
from foveate.organs.attention.focuser import Focuser
from foveate.organs.attention.recogniser import Recogniser
from foveate.organs.model import AttentionFocuser, District, RegionFinder
from foveate.organs.paper1992.views import Views
from foveate.organs.settings import TrainingSettings
from foveate.organs.training.augmentation import Style
from foveate.organs.training.organ_sampler import OrganSampler
from foveate.organs.training.retina_sampler import RetinaSampler
from foveate.organs.training.samples import Sample, sample_of
from foveate.organs.training.sparse import with_gaps_guessed

FEWEST_STEPS, FEWEST_RETINA_STEPS = 20, 60
# Of the budget: the voxels that each shard's focuser sees in a second, and the recogniser's steps.
VOXELS_A_SECOND, DEEP_COST, RETINA_STEPS_A_SECOND = 400_000, 1.35, 5
THICK_COST = 0.75
LONG_BUDGET = 200  # seconds, from which deeper networks and the rarer variations pay
RATE, DECAY, SHARDS = 0.013, 0.15, 2  # The rate is for 400 steps, and falls slowly with more.
GOING_ON_RATE = 0.15  # of the usual one, which would undo more than a short training can learn again
PICTURE_SIDE = 64


@dataclass(frozen=True, eq=False)
class Plan:
    focuser: AttentionFocuser
    finder: RegionFinder
    networks: list[Layer]  # of those two: the finders, then the focusers
    # What is kept of a scan, given the height of its level 0.
    sample: Callable[[Labelled, float | None], Any]
    # Tasks on those, with the same optimisers each time. The first network of the first is a finder.
    tasks: Callable[[Sequence[Any]], list[TrainingTask]]
    pictures: Callable[[Batch], tuple[Array, Array]]  # that finder's batch, as samples and targets
    filters: Callable[[], Array]
    recogniser: Recogniser | None = None
    views: Views | None = None


def patch_voxels(settings: TrainingSettings) -> int:
    """A short training needs many small steps; a long one gains from seeing more at once."""
    return round(np.clip(20_000 * np.cbrt(settings.budget / 60), 8_000, 42_000))


def default_plan(anatomy: Anatomy, settings: TrainingSettings, old: District | None) -> Plan:
    rng, voxels = np.random.default_rng(settings.seed), patch_voxels(settings)
    seconds = settings.budget * (16 / settings.width) ** 2
    build = partial(unet.build, len(anatomy.shapes), flat=anatomy.slicing.flat, width=settings.width, rng=rng)
    deep = seconds >= LONG_BUDGET
    if old:
        deep = len(networks_of(old)[1].parameters()) == len(build(hinted=False, deep=True).parameters())
    cost = (DEEP_COST if deep else 1) * (THICK_COST if anatomy.slicing.thick else 1)
    steps = max(FEWEST_STEPS, round(seconds * VOXELS_A_SECOND / voxels / cost))
    rate = RATE * min(1, (400 / steps) ** 0.2) * (GOING_ON_RATE ** (400 / (steps + 400)) if old else 1)
    fine, coarse = (Muon(build(hinted=hinted, deep=deep), rate, DECAY) for hinted in (True, False))
    recogniser = Recogniser.untrained(anatomy, rng)
    if old and old.recogniser and len(old.organs) == len(anatomy.shapes):
        recogniser = replace(deepcopy(old.recogniser), usual=1.0)
    retina = Muon(recogniser.network, rate / 2, DECAY)
    retina_steps = max(min(FEWEST_RETINA_STEPS, 3 * steps), round(settings.budget * RETINA_STEPS_A_SECOND))
    style = Style(min(1, np.sqrt(settings.budget / LONG_BUDGET)), settings.any_contrast)

    def sample(case: Labelled, base: float | None) -> Sample:
        return sample_of(with_gaps_guessed(case, anatomy), anatomy, base)

    def tasks(samples: Sequence[Sample]) -> list[TrainingTask]:
        return [
            TrainingTask([fine, coarse], OrganSampler(samples, anatomy, style, voxels), steps, SHARDS, True),
            TrainingTask([retina], RetinaSampler(samples, anatomy, style, recogniser), retina_steps, SHARDS),
        ]

    def filters() -> Array:
        """The weights on each voxel's own slice."""
        return fine.parameters[0][0, :, :, 1].transpose(2, 0, 1).copy()

    parts = Focuser(coarse.network), Finder(fine.network), [fine.network, coarse.network]
    return Plan(*parts, sample, tasks, _pictures, filters, recogniser)


def networks_of(district: District) -> list[Layer]:
    values = [value for part in (district.finder, district.focuser) for value in vars(part).values()]
    flat = [one for value in values for one in (value if isinstance(value, list) else [value])]
    return [one for one in flat if isinstance(one, Layer)]


def inherit(networks: list[Layer], old: District) -> None:
    """Start each network from the old one's weights, as far as they have the same shape."""
    earlier = networks_of(old)
    for own, learnt in zip(np.split(np.array(networks), 2), np.split(np.array(earlier), 2), strict=True):
        for new, source in zip(own, learnt, strict=False):
            for target, weights in zip(new.parameters(), source.parameters(), strict=False):
                if target.ndim == weights.ndim and target.shape[:-2] == weights.shape[:-2]:
                    shared = tuple(map(slice, np.minimum(target.shape, weights.shape)))
                    target[..., : weights.shape[-1]] = 0
                    target[shared] = weights[shared]


def _pictures(batch: Batch) -> tuple[Array, Array]:
    """The middle slice of each patch and of its targets, enlarged to one size."""
    assert isinstance(batch.loss, partial)
    slices, rows, columns = batch.inputs.shape[1:4]
    down, across = (
        np.linspace(0, size, PICTURE_SIDE, endpoint=False).astype(int) for size in (rows, columns)
    )
    chosen = slice(None), slices // 2, down[:, None], across
    return batch.inputs[..., 1][chosen], np.split(batch.loss.args[0][chosen], 2, -1)[0].max(-1)
