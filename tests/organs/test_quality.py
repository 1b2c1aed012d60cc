from dataclasses import replace

import numpy as np
import pytest

from foveate.formats.labels.cases import read_cases
from foveate.nets.layers import sigmoid
from foveate.organs.image.mask import Case, Mask
from foveate.organs.quality.coverage import holes_in
from foveate.organs.quality.estimator import SIGNS, Estimator, Trial
from foveate.organs.settings import TrainingSettings
from foveate.organs.train import train
from tests.belly import belly


def test_the_estimate_recovers_known_weights_and_names_the_sign():
    rng = np.random.default_rng(0)
    signs = rng.exponential(0.3, (600, len(SIGNS)))
    weights, biases, organs = (
        np.array([1, 3, 1, 1, 2, 1, 0.5, 2]),
        np.array([-4.0, -2]),
        rng.integers(2, size=600),
    )
    dice = 1 - sigmoid(signs @ weights + biases[organs])
    fitted = Estimator.untrained(2).fitted(
        [Trial(*one, True) for one in zip(organs, signs, dice, strict=True)]
    )
    assert list(map(fitted.expected, organs, signs)) == pytest.approx(dice, abs=0.08)
    assert fitted.reason(0, fitted.usual[0] + np.eye(len(SIGNS))[4]) == list(SIGNS)[4]


@pytest.mark.parametrize("axis", range(3))
def test_blank_slices_are_found_along_any_axis_but_not_the_air_round_a_body(axis):
    scan = belly(0).scan
    voxels = np.where(scan.voxels < -500, -1000, scan.voxels)
    assert holes_in(replace(scan, voxels=voxels)) == []
    voxels.swapaxes(0, axis)[20:22] = 0
    assert [hole.words for hole in holes_in(replace(scan, voxels=voxels))] == ["slices 21 to 22 are blank"]


def left_out(cases, **settings):
    notes = []
    cases = [Case(replace(case.scan, name=str(index)), case.organs) for index, case in enumerate(cases)]
    model = train({"region": cases}, TrainingSettings(budget=0.01, **settings), notify=notes.append)
    return {int(note.split(":")[0]): note for note in notes}, model.districts[0].card.scans


def shifted(case, millimetres, axis):
    steps = round(millimetres / case.scan.grid.spacing[axis])
    moved = [replace(one, mask=Mask.from_array(np.roll(one.mask.full(), steps, axis))) for one in case.organs]
    return Case(case.scan, moved)


def swapped(case, one, other):
    masks = [organ.mask for organ in case.organs]
    masks[one], masks[other] = masks[other], masks[one]
    return Case(
        case.scan, [replace(organ, mask=mask) for organ, mask in zip(case.organs, masks, strict=True)]
    )


def test_swapped_sides_are_named_and_kept_only_on_request():
    cases = [swapped(belly(0), 0, 1), *map(belly, range(1, 6))]
    notes, scans = left_out(cases)
    assert (list(notes), scans) == ([0], 5) and "links and rechts are on each other's side" in notes[0]
    notes, scans = left_out(cases, keep_outliers=True)
    assert (list(notes), scans) == ([0], 6)


@pytest.mark.parametrize(("region", "axis"), [("neck_ct", 1), ("heart_mr", 2), ("head_mr", 1)])
def test_real_labels_out_of_place_are_left_out_and_no_others(data, region, axis):
    cases = read_cases(data / "organs" / region / "train")
    cases[2], cases[7] = shifted(cases[2], 54, axis), shifted(cases[7], -54, axis)
    notes, scans = left_out(cases)
    assert (sorted(notes), scans) == ([2, 7], 8)


def test_heads_among_hearts_are_left_out(data):
    hearts, heads = (read_cases(data / "organs" / name / "train") for name in ("heart_mr", "head_mr"))
    heads = [Case(one.scan, [replace(one.organs[0], name=hearts[0].organs[0].name)]) for one in heads[:2]]
    notes, scans = left_out(heads + hearts)
    assert (sorted(notes), scans) == ([0, 1], 10)
