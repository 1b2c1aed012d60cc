from dataclasses import replace

import numpy as np
import pytest

from foveate.formats.labels.cases import read_cases
from foveate.formats.model import shipped_model
from foveate.formats.scans.read import read_scan
from foveate.organs.compare import mask_dice
from foveate.organs.model import OrganModel
from foveate.organs.quality.finding import UnknownDistrict
from foveate.organs.segment import segment
from foveate.simulate.phantom import head_phantom
from tests.benchmarks.bench_organ_trust import dice_where_drawn, thorax
from tests.scan_changes import cropped
from tests.torso import torso


def scores_of(case, result):
    found = {organ.name: organ.mask for organ in result.organs}
    return [dice_where_drawn(found[one.name], one, case.scan.grid) for one in case.organs if one.mask.count()]


@pytest.mark.parametrize(("district", "least"), [("head_mr", 0.98), ("heart_mr", 0.93), ("neck_ct", 0.8)])
def test_every_test_scan_is_recognised_and_outlined(data, district, least):
    scores = []
    for case in read_cases(data / "organs" / district / "test"):
        result = segment(case.scan, shipped_model())
        assert result.district == district and "liver" not in result.findings
        scores += scores_of(case, result)
    assert np.mean(scores) > least and min(scores) > 0.4


def test_an_abdomen_gets_its_organs_and_the_bases_of_its_lungs(data):
    case = read_cases(data / "organs/abdomen_ct/test")[0]
    result = segment(case.scan, shipped_model())
    assert result.district == "abdomen_ct" and np.mean(scores_of(case, result)) > 0.75
    assert result.findings["lung_left"].state == "partial" and "mandible" not in result.findings


def test_a_chest_gets_its_organs_one_cord_and_the_top_of_the_liver(data):
    (case,) = thorax()
    result = segment(case.scan, shipped_model())
    assert result.district == "chest_ct" and result.findings["liver"].state == "partial"
    assert [organ.name for organ in result.organs].count("spinal_cord") == 1
    assert len({organ.value for organ in result.organs}) == len(result.organs)
    found = {organ.name: organ.mask for organ in result.organs}
    for truth in case.organs:
        least = 0.8 if truth.name == "spinal_cord" else 0.95
        assert dice_where_drawn(found[truth.name], truth, case.scan.grid, both_ends=True) > least


def test_a_ct_from_head_to_pelvis_gets_three_regions_and_one_unbroken_cord(data):
    result = segment(torso(data, 200, 160), shipped_model())
    assert {finding.region for finding in result.findings.values()} == {"neck_ct", "chest_ct", "abdomen_ct"}
    assert {result.findings[name].state for name in ("mandible", "heart", "kidney_left")} == {"whole"}
    (cord,) = (organ.mask for organ in result.organs if organ.name == "spinal_cord")
    assert cord.voxels.any((1, 2)).all() and len(cord.voxels) > 100


def test_a_head_in_another_contrast_is_outlined_with_its_parts_within(data):
    case = read_cases(data / "organs/head_mr/test")[0]
    inverted = np.where(case.scan.voxels > 12, 255 - case.scan.voxels, 0)
    result = segment(replace(case.scan, voxels=inverted), shipped_model())
    assert mask_dice(result.organs[0].mask, case.organs[0].mask) > 0.93
    assert [finding.within for finding in result.findings.values()] == ["", *["intracranial_volume"] * 13]


@pytest.mark.parametrize("filler", [-100, 50])
def test_a_removed_parotid_is_doubted(data, filler):
    case = read_cases(data / "organs/neck_ct/test")[2]
    voxels = np.where(case.organs[3].mask.full(), filler, case.scan.voxels)
    assert not segment(case.scan, shipped_model(), "neck_ct").findings["parotid_left"].doubt
    assert (
        segment(replace(case.scan, voxels=voxels), shipped_model(), "neck_ct").findings["parotid_left"].doubt
    )


def test_a_ventricle_is_partial_only_if_its_stack_is_cut_short(data):
    cases = read_cases(data / "organs/heart_mr/test")[:4]
    halves = [cropped(one, (3, 0, 0), np.subtract(one.scan.grid.shape, (3, 0, 0))) for one in cases]
    for state, own in ("whole", cases), ("partial", halves):
        results = [segment(case.scan, shipped_model(), "heart_mr") for case in own]
        assert {result.findings["left_ventricle_cavity"].state for result in results} == {state}


@pytest.mark.parametrize(
    ("district", "name"), [("head_mr", "subject11"), ("heart_mr", "subject02"), ("abdomen_ct", "btcv02")]
)
def test_a_region_that_is_left_out_is_refused(data, district, name):
    others = [one for one in shipped_model().districts if one.name not in (district, "chest_ct")]
    with pytest.raises(UnknownDistrict):
        segment(read_scan(data / f"organs/{district}/test/{name}_image.nii.gz"), OrganModel(others))


@pytest.mark.parametrize("gain", [0, 1])
def test_a_phantom_or_a_blank_is_refused_with_the_known_districts(gain):
    scan = head_phantom().scan
    with pytest.raises(UnknownDistrict, match="abdomen_ct, chest_ct, head_mr, heart_mr, neck_ct"):
        segment(replace(scan, voxels=scan.voxels * gain), shipped_model())


def test_each_district_says_where_it_comes_from_and_how_far_to_trust_it():
    for district in shipped_model().districts:
        assert district.card.settings.credit and district.card.settings.caveats
        assert list(district.card.dice) == district.organs
