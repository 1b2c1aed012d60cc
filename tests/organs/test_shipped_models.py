from dataclasses import replace

import numpy as np
import pytest

from foveate.formats.labels.cases import read_cases
from foveate.formats.model import shipped_model
from foveate.formats.scans.read import read_scan
from foveate.organs.compare import mask_dice
from foveate.organs.quality.finding import UnknownDistrict
from foveate.organs.segment import segment
from foveate.simulate.phantom import head_phantom


@pytest.mark.parametrize(("district", "least"), [("head_mr", 0.98), ("heart_mr", 0.93), ("neck_ct", 0.75)])
def test_every_test_scan_is_recognised_and_outlined(data, district, least):
    scores = []
    for case in read_cases(data / "organs" / district / "test"):
        result = segment(case.scan, shipped_model())
        assert result.district == district
        scores += [mask_dice(a.mask, b.mask, None) for a, b in zip(result.organs, case.organs, strict=True)]
    assert np.mean(scores) > least and min(scores) > 0.4


def test_another_region_or_contrast_is_refused(data):
    head = read_scan(data / "organs/head_mr/test/subject11_image.nii.gz")
    for scan in read_scan(data / "organs/thorax_ct_dicom/image"), replace(head, voxels=255 - head.voxels):
        with pytest.raises(UnknownDistrict):
            segment(scan, shipped_model())


@pytest.mark.parametrize("gain", [0, 1])
def test_a_phantom_or_a_blank_is_refused_with_the_known_districts(gain):
    scan = head_phantom().scan
    with pytest.raises(UnknownDistrict, match="head_mr, heart_mr, neck_ct"):
        segment(replace(scan, voxels=scan.voxels * gain), shipped_model())


def test_each_district_says_where_it_comes_from_and_how_far_to_trust_it():
    for district in shipped_model().districts:
        assert district.card.settings.credit and district.card.settings.caveats
        assert list(district.card.dice) == district.organs
