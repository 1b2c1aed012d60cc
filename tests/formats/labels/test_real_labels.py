"""Every label file of the real test files, against its known answers."""

import json

import numpy as np
import pytest

from foveate.errors import InputError
from foveate.formats.labels.cases import read_cases
from foveate.formats.labels.read import read_labels
from foveate.formats.scans.read import read_scan
from foveate.formats.scans.volume import affine_of
from foveate.organs.image.scan import Grid, Scan

ON_THEIR_SCAN = ["seg_ct/liver", "seg_ct/overlaps", "slicer_seg_nrrd/overlapping", "slicer_seg_nrrd/plain"]


@pytest.fixture(scope="module")
def expected(data):
    entries = json.loads((data / "files/expected.json").read_text())["entries"]
    for entry in entries:
        entry |= {key: data / "files" / entry[key] for key in ("path", "image") if key in entry}
    return {entry["id"]: entry for entry in entries if entry["kind"] == "labels"}


def check(organs, grid, entry, volume_within, centroid_within):
    assert sorted(organ.name for organ in organs) == sorted(label["name"] for label in entry["labels"])
    assert len({organ.value for organ in organs}) == len(organs)
    for label in entry["labels"]:
        (mask,) = (organ.mask for organ in organs if organ.name == label["name"])
        assert mask.count() * grid.voxel_volumes[0] == pytest.approx(label["volume_mm3"], rel=volume_within)
        if mask.count():
            sums = (mask.voxels.sum(axis=others) for others in ((1, 2), (0, 2), (0, 1)))
            centre = mask.corner + [along @ np.arange(len(along)) / mask.count() for along in sums]
            assert grid.to_patient(centre) == pytest.approx(label["centroid_lps_mm"], abs=centroid_within)


def test_no_entry_is_left_out(expected):
    assert set(expected) == {*ON_THEIR_SCAN, "metaimage/mask", "rtstruct_breast", "rtstruct_phantom/rt"}


@pytest.mark.parametrize("name", ON_THEIR_SCAN)
def test_segmentations(expected, name):
    scan = read_scan(expected[name]["image"])
    organs = read_labels(expected[name]["path"], scan)
    check(organs, scan.grid, expected[name], 1e-5, 0.02)
    assert all(organ.colour for organ in organs)


def test_a_mask_on_a_finer_grid_is_placed_by_position(expected):
    entry = expected["metaimage/mask"]
    own, coarse = read_scan(entry["path"]), read_scan(entry["image"])
    check(read_labels(entry["path"], own), own.grid, entry, 1e-5, 0.02)
    check(read_labels(entry["path"], coarse), coarse.grid, entry, 0.01, 1.5)


def test_a_ring_keeps_its_hole(expected):
    entry = expected["rtstruct_phantom/rt"]
    scan = read_scan(entry["image"])
    check(read_labels(entry["path"], scan), scan.grid, entry, 0.03, 0.3)


def test_a_clinical_structure_set(expected):
    entry = expected["rtstruct_breast"]
    single = read_scan(entry["image"])
    assert [organ.name for organ in read_labels(entry["path"], single) if organ.mask.count()] == ["BODY"]
    # Only one slice of the CT is at hand, so its grid is continued to where the contours are.
    own = single.grid
    affine = affine_of([(0, 0, -3), own.row_step, own.column_step], own.origins[0])
    grid = Grid.from_affine((98, 512, 512), affine)
    organs = read_labels(entry["path"], Scan(np.broadcast_to(0, grid.shape), grid))
    check(organs, grid, entry, 0.04, 0.5)


def test_labels_of_another_scan_are_refused(expected):
    scan = read_scan(expected["rtstruct_phantom/rt"]["image"])
    for name in ("rtstruct_breast", "seg_ct/liver", "metaimage/mask"):
        with pytest.raises(InputError, match="another"):
            read_labels(expected[name]["path"], scan)


def test_a_training_folder(data):
    cases = read_cases(data / "organs/heart_mr/train")
    assert len(cases) == 10
    assert {(organ.name, organ.value) for case in cases for organ in case.organs} == {
        ("left_ventricle_cavity", 1)
    }
