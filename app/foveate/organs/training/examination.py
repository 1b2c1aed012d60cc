"""What the held-out labels say of a region: each organ's Dice, and how to estimate it without labels."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from foveate.organs.attention.anatomy import Labelled
from foveate.organs.attention.attend import attend
from foveate.organs.compare import mask_dice
from foveate.organs.image.mask import Mask
from foveate.organs.model import District
from foveate.organs.quality.damage import DAMAGES
from foveate.organs.quality.estimator import Trial
from foveate.progress import Progress

MOST_DAMAGED = 56
# About how long a run takes on two cores: at the least, for each voxel of the scan, and of its foveae.
RUN_SECONDS, SCAN_VOXEL_SECONDS, FOVEA_VOXEL_SECONDS = 0.04, 2e-8, 2e-7


def examined(
    district: District, held_out: Iterable[Labelled], seconds: float, seed: int, progress: Progress
) -> District:
    """Each held-out scan also gets about `seconds` of damaged copies."""
    rng, turn, trials = np.random.default_rng(seed), 0, list[Trial]()
    largest = max(district.anatomy.shapes, key=lambda shape: shape.reach.sum(0).prod())
    fovea_voxels = 2 * np.prod(largest.reach.sum(0) / largest.spacing + 10)
    for case in held_out:
        trials += _trials(district, case, True, progress)
        cost = RUN_SECONDS + SCAN_VOXEL_SECONDS * case[0].voxels.size + FOVEA_VOXEL_SECONDS * fovea_voxels
        for _ in range(min(int(seconds / cost), 2 * len(DAMAGES), MOST_DAMAGED - turn)):
            trials += _trials(district, DAMAGES[turn % len(DAMAGES)](case, rng), False, progress)
            turn += 1
    dice = {
        name: round(float(np.mean(scores)), 4)
        for organ, name in enumerate(district.organs)
        if (scores := [trial.dice for trial in trials if trial.organ == organ and trial.is_intact])
    }
    estimator = district.estimator.fitted([trial for trial in trials if len(trial.signs)])
    return replace(district, estimator=estimator, card=replace(district.card, dice=dice))


def _trials(district: District, case: Labelled, is_intact: bool, progress: Progress) -> Iterator[Trial]:
    """An organ that was not found has no signs."""
    scan, organs = case
    attention = attend(scan, district, progress=replace(progress, report=lambda *_: None))
    for organ, truth in enumerate(organs):
        signs = attention.verdicts[organ].signs
        if truth and signs is not None:
            box, chances = attention.predictions[organ].on_scan
            found = Mask(scan.grid.shape, np.array([side.start for side in box]), chances > 0.5)
            dice = mask_dice(found, truth.mask, truth.known) if truth.mask.count() else 0.0
            yield Trial(organ, signs, dice, is_intact and bool(truth.mask.count()))
        elif truth and truth.mask.count():
            yield Trial(organ, np.zeros(0), 0.0, is_intact)
