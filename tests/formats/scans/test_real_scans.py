"""Every scan of the real test files, against its known answers."""

import json

import numpy as np
import pytest

from foveate.formats.scans.read import read_scan
from foveate.formats.scans.volume import NeedsSpacing, SeveralVolumes

PLAIN = [
    *("ct_tilt_uneven", "metaimage/ct", "mr_mosaic", "nifti/anatomical"),
    *("mr_compressed/j2k", "mr_compressed/jpeg", "mr_compressed/jpegls", "mr_compressed/rle"),
    *("rtstruct_phantom/ct", "seg_ct/ct", "slicer_seg_nrrd/ct"),
]
CHOSEN = {
    "mr_enhanced_two_volumes/magnitude": "MAGNITUDE",
    "mr_enhanced_two_volumes/fieldmap": "REAL",
    "nifti/example4d": "time point 1",
    "nifti/functional": "time point 1",
}


@pytest.fixture(scope="module")
def expected(data):
    entries = json.loads((data / "files/expected.json").read_text())["entries"]
    return {entry["id"]: entry for entry in entries if entry["kind"] == "volume"}


def test_no_entry_is_left_out(expected):
    assert set(expected) == {*PLAIN, *CHOSEN, "tiff_volume"}


def centroid(scan):
    weights = scan.voxels - float(scan.voxels.min())
    slices, rows, columns = (weights.sum(axis=others) / weights.sum() for others in ((1, 2), (0, 2), (0, 1)))
    within = [shares @ np.arange(len(shares)) for shares in (rows, columns)]
    return slices @ scan.grid.origins + np.dot(within, [scan.grid.row_step, scan.grid.column_step])


def check_values(scan, entry):
    assert scan.voxels.flags.c_contiguous
    assert sorted(scan.voxels.shape) == entry["shape_sorted"]
    found = [scan.voxels.min(), scan.voxels.max(), scan.voxels.mean(dtype=float)]
    assert found == pytest.approx([entry[key] for key in ("min", "max", "mean")], rel=1e-5, abs=0.002)


@pytest.mark.parametrize("name", [*PLAIN, *CHOSEN])
def test_values_and_positions(data, expected, name):
    entry, volume = expected[name], None
    path = data / "files" / entry["path"]
    if name in CHOSEN:
        with pytest.raises(SeveralVolumes, match="--volume") as question:
            read_scan(path)
        volume = 1 + [choice.endswith(CHOSEN[name]) for choice in question.value.choices].index(True)
    scan = read_scan(path, volume=volume)
    check_values(scan, entry)
    assert centroid(scan) == pytest.approx(entry["centroid_lps_mm"], abs=0.02)
    if entry["spacing_sorted_mm"]:
        assert sorted(scan.grid.spacing) == pytest.approx(entry["spacing_sorted_mm"], abs=0.002)
    else:
        assert scan.grid.origins == pytest.approx(np.array(entry["slice_origins_lps_mm"]), abs=0.002)
    for probe in entry["probes"]:
        index = scan.grid.to_index(np.array(probe["lps_mm"]))
        assert index == pytest.approx(index.round(), abs=0.02)
        assert scan.voxels[*index.round().astype(int)] == pytest.approx(probe["value"], rel=1e-5, abs=0.002)


def test_a_tiff_at_72_dpi_asks_for_its_spacing(data, expected):
    entry = expected["tiff_volume"]
    with pytest.raises(NeedsSpacing, match="--spacing"):
        read_scan(data / "files" / entry["path"])
    scan = read_scan(data / "files" / entry["path"], spacing=(3, 2, 1))
    check_values(scan, entry)
    assert centroid(scan)[::-1] / (3, 2, 1) == pytest.approx(entry["centroid_index_page_row_col"], abs=0.01)
