from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest

from foveate.errors import Cancelled, InputError
from foveate.formats.model import pack_model, read_model, write_model
from foveate.organs.attention.attend import attend, glimpse
from foveate.organs.compare import mask_dice
from foveate.organs.image.mask import Case, Mask, Organ
from foveate.organs.model import OrganModel
from foveate.organs.quality.finding import UnknownDistrict
from foveate.organs.segment import segment
from foveate.organs.settings import TrainingSettings
from foveate.organs.train import train
from foveate.progress import Progress
from foveate.simulate.phantom import head_phantom
from tests.belly import SHAPE, belly
from tests.scan_changes import cropped, off_centre, reordered, with_half_pixels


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


def test_the_retina_decides_the_region_and_the_level_where_to_look(model):
    district, scan = model.districts[0], belly(9).scan
    blind = deepcopy(district.recogniser)
    blind.network.layers[-1].bias[-1] += 100
    with pytest.raises(UnknownDistrict, match="resemble none"):
        segment(scan, OrganModel([replace(district, recogniser=blind)]))
    seen = glimpse(scan, district)
    below = replace(seen, placement=replace(seen.placement, levels=seen.placement.levels - 500))
    assert len(attend(scan, district, seen).predictions) == 3
    assert not attend(scan, district, below).predictions


def test_a_removed_organ_and_a_blank_slice_are_doubted(model):
    case = belly(9)
    voxels = case.scan.voxels.copy()
    voxels[case.organs[0].mask.full()] = 30
    voxels[case.organs[2].mask.corner[0] + 3] = -1000
    gone, intact, crossed = segment(replace(case.scan, voxels=voxels), model, "belly").findings.values()
    assert gone.state == "absent" and "removed" in gone.doubt
    assert (intact.state, intact.doubt) == ("whole", "") and intact.quality > 0.8
    assert crossed.state == "partial" and "is blank" in crossed.doubt


def test_a_run_can_be_limited_to_some_organs(model):
    assert [organ.name for organ in segment(belly(9).scan, model, organs=["Gland"]).organs] == ["gland"]
    with pytest.raises(InputError, match="no organ 'liver'"):
        segment(belly(9).scan, model, organs=["liver"])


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
