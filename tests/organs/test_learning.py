from dataclasses import replace

import numpy as np
import pytest

from foveate.errors import Cancelled, InputError
from foveate.formats.model import pack_model, read_model, write_model
from foveate.organs.compare import mask_dice
from foveate.organs.image.mask import Case, Mask, Organ
from foveate.organs.image.scan import Grid, Scan
from foveate.organs.quality.finding import UnknownDistrict
from foveate.organs.segment import segment
from foveate.organs.settings import TrainingSettings
from foveate.organs.train import train
from foveate.progress import Progress
from foveate.simulate.phantom import head_phantom
from tests.scan_changes import cropped, off_centre, reordered, with_half_pixels

SHAPE = 40, 44, 56
# Names say nothing of the sides, so that only geometry can tell the twins apart.
PARTS = {
    "links": ((-24, 5, 50), (24, 16, 14), 160),
    "rechts": ((-24, 5, -50), (24, 16, 14), 160),
    "gland": ((45, -15, 0), (16, 14, 24), -90),
}


def belly(seed):
    rng = np.random.default_rng(seed)
    place = (np.moveaxis(np.indices(SHAPE), 0, -1) - np.divide(SHAPE, 2)) * 4 + rng.uniform(-6, 6, 3)
    voxels = np.where(np.hypot(place[..., 1] / 65, place[..., 2] / 90) < 1, 30, -1000)
    voxels[np.hypot(place[..., 1] - 40, place[..., 2]) < 12] = 700
    organs = []
    for value, (name, (centre, radii, grey)) in enumerate(PARTS.items(), 1):
        inside = np.linalg.norm((place - centre) / radii / rng.uniform(0.9, 1.1, 3), axis=-1) < 1
        voxels[inside] = grey
        organs.append(Organ(name, value, Mask.from_array(inside)))
    voxels = (voxels + rng.normal(0, 15, SHAPE)).astype(np.int16)
    return Case(Scan(voxels, Grid.from_affine(SHAPE, np.diag([4.0, 4, 4, 1])[[2, 1, 0, 3]])), organs)


def scores(case, model, **options):
    found = {organ.name: organ.mask for organ in segment(case.scan, model, **options).organs}
    return [mask_dice(found[truth.name], truth.mask, None) for truth in case.organs]


@pytest.fixture(scope="module")
def taught():
    snapshots = []
    model = train(
        {"belly": [belly(seed) for seed in range(5)]}, TrainingSettings(budget=6), watch=snapshots.append
    )
    return model, snapshots


@pytest.fixture
def model(taught):
    return taught[0]


def test_new_scans_are_outlined_however_they_are_stored(model):
    case = belly(9)
    plain = scores(case, model)
    assert min(plain) > 0.9
    assert scores(reordered(case), model) == pytest.approx(plain, abs=0.02)
    assert min(scores(off_centre(case), model)) > 0.88
    assert min(scores(with_half_pixels(case), model)) > 0.85


def test_left_and_right_follow_the_patient(model):
    case = belly(9)
    mirrored = replace(case.scan, voxels=case.scan.voxels[..., ::-1].copy())
    left, right, _ = segment(mirrored, model).organs
    assert left.mask.corner[2] > SHAPE[2] / 2 > right.mask.corner[2]


def test_organs_outside_are_absent_and_cut_ones_partial(model):
    scan = cropped(belly(9), (0, 0, 0), (16, *SHAPE[1:])).scan
    result = segment(scan, model, "belly")
    assert [finding.state for finding in result.findings.values()] == ["partial", "partial", "absent"]
    assert not result.organs[2].mask.count()


def test_other_scans_are_refused_unless_the_district_is_named(model):
    scan = belly(9).scan
    inverted = np.where(scan.voxels > -500, 60 - scan.voxels, scan.voxels)
    for other in (
        head_phantom().scan,
        replace(scan, voxels=inverted),
        replace(scan, voxels=scan.voxels * 0 - 1000),
    ):
        with pytest.raises(UnknownDistrict, match="belly"):
            segment(other, model)
    assert {finding.state for finding in segment(other, model, "Belly").findings.values()} == {"absent"}


def test_an_organ_larger_than_any_learnt_is_followed_but_no_lookalike_beside_it(model):
    case = belly(9)
    gland, voxels = case.organs[2].mask.full(), case.scan.voxels.copy()
    longer = gland | np.roll(gland, 6, axis=2) | np.roll(gland, -6, axis=2)
    lookalike = np.roll(gland, 10, axis=1) & np.roll(gland, 11, axis=1) & (voxels < 200)
    voxels[longer | lookalike] = -90
    found = segment(replace(case.scan, voxels=voxels), model, "belly").organs[2].mask.full()
    assert found[longer].mean() > 0.6 and not found[lookalike].any()


def test_one_sign_marks_an_organ_but_refuses_no_scan(model):
    case = belly(9)
    voxels = case.scan.voxels + np.int16(260) * (case.organs[0].mask.full() | case.organs[1].mask.full())
    findings = segment(replace(case.scan, voxels=voxels), model).findings
    assert [bool(finding.doubt) for finding in findings.values()] == [True, True, False]


def test_a_fovea_can_be_placed_by_hand(model):
    case = belly(9)
    point = segment(case.scan, model).trace.centre("links") + 5
    trace = segment(case.scan, model, foveae={"links": point}).trace
    np.testing.assert_array_equal(trace.centre("links"), point)
    assert mask_dice(trace.mask("links"), case.organs[0].mask, None) > 0.85
    assert trace.mask("links", 0.1).count() > trace.mask("links", 0.9).count()
    step = trace.step(point, "links")
    assert step.districts["belly"] > 0.8 and "links" in step.expected
    assert step.fovea.shape == step.probability.shape and step.probability.max() > 0.9


def test_the_training_reports_on_held_out_labels(taught):
    model, snapshots = taught
    card = model.districts[0].card
    assert card.held_out == "1 held-out scan" and min(card.dice.values()) > 0.8
    assert snapshots[-1].loss < snapshots[0].loss / 2 and snapshots[0].validation_loss > 0
    assert max(scores(belly(9), snapshots[0].current(), district="belly")) < 0.5


def test_a_saved_model_gives_the_same_result(model, tmp_path):
    write_model(tmp_path / "model", model)
    assert scores(belly(9), read_model(tmp_path / "model")) == scores(belly(9), model)


def test_training_goes_on_without_forgetting_unlabelled_organs(model):
    case = belly(7)
    more = train({"belly": [Case(case.scan, case.organs[:1])]}, TrainingSettings(budget=0.6), start=model)
    assert min(scores(belly(9), more)) > 0.8


def test_a_few_slices_of_one_scan_teach_overlapping_organs():
    case = belly(0)
    kidney = case.organs[0].mask.full()
    truth = {"kidney": kidney, "both": kidney | case.organs[1].mask.full()}
    known = np.zeros(SHAPE, bool)
    known[::3] = True
    organs = [
        Organ(name, value, Mask.from_array(mask & known), known=Mask.from_array(known))
        for value, (name, mask) in enumerate(truth.items(), 1)
    ]
    model = train({"belly": [Case(case.scan, organs)]}, TrainingSettings(budget=4))
    whole = Case(case.scan, [replace(organ, mask=Mask.from_array(truth[organ.name])) for organ in organs])
    assert min(scores(whole, model)) > 0.85
    assert model.districts[0].card.held_out == "held-out slices"


def test_a_seed_repeats_a_model():
    def weights(seed):
        model = train({"belly": [belly(0)]}, TrainingSettings(budget=0.1, seed=seed))
        return np.concatenate([array.ravel() for array in pack_model(model)[1].values()])

    first = weights(1)
    np.testing.assert_array_equal(first, weights(1))
    assert not np.array_equal(first, weights(2), equal_nan=True)


def test_a_training_can_be_cancelled_or_kept_early():
    progress = Progress()
    model = train({"belly": [belly(0)]}, progress=progress, watch=lambda _: progress.finish_early.set())
    assert model.districts[0].card.steps == 1
    progress.cancel.set()
    with pytest.raises(Cancelled):
        train({"belly": [belly(0)]}, progress=progress)


@pytest.mark.parametrize(
    ("cases", "cause"),
    [
        ([Case(belly(0).scan, [])], "no organ is labelled"),
        ([belly(0), head_phantom(heights=[0, 5])], "mixes CT"),
    ],
)
def test_labels_that_cannot_teach_are_refused(cases, cause):
    with pytest.raises(InputError, match=cause):
        train({"belly": cases})
