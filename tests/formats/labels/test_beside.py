from dataclasses import replace

import numpy as np

from foveate.formats.labels.beside import labels_beside
from foveate.formats.labels.read import read_labels
from foveate.formats.labels.write import write_labels
from foveate.formats.scans.read import read_scan
from foveate.formats.scans.write import write_scan
from tests.scan_files import posed_scan, tube_organs, write_dicom, write_masks


def beside(path):
    return [one.name for one in labels_beside(path, read_scan(path))]


def test_dicom_labels_are_found_by_their_frame_of_reference(tmp_path):
    own, other = (read_scan(write_dicom(tmp_path / name, posed_scan())) for name in ("own", "other"))
    for scan, name in ((own, "own/rs.dcm"), (own, "drawn/1-1seg.dcm"), (other, "drawn/theirs.dcm")):
        write_labels(tmp_path / name, tube_organs(scan.grid), scan)
    assert beside(tmp_path / "own") == beside(own.files[2]) == ["rs.dcm", "1-1seg.dcm"]


def test_label_images_must_bear_the_scans_name_unless_it_is_alone(tmp_path):
    scan = posed_scan()
    write_scan(tmp_path / "case1.nii.gz", scan)
    for name in ("case1_label.nii.gz", "case10_label.nii.gz", "case1.seg.nrrd"):
        write_labels(tmp_path / name, tube_organs(scan.grid, overlap=False), scan)
    write_masks(tmp_path / "out", scan)
    assert "out" in beside(tmp_path / "case1.nii.gz")
    write_scan(tmp_path / "case10.nii.gz", scan)
    assert beside(tmp_path / "case1.nii.gz") == ["case1.seg.nrrd", "case1_label.nii.gz"]


def test_a_folder_of_masks_gives_an_organ_for_each_that_is_not_empty(tmp_path):
    scan = read_scan(write_dicom(tmp_path / "ct", posed_scan()))
    flipped = replace(scan, grid=replace(scan.grid, origins=scan.grid.origins[::-1]))
    organs = write_masks(tmp_path / "segmentations", flipped)
    assert beside(tmp_path / "ct") == ["segmentations"]
    found = read_labels(tmp_path / "segmentations", scan)
    assert [(one.name, one.value) for one in found] == [("aorta", 1), ("kidney_left", 2)]
    np.testing.assert_array_equal(found[0].mask.full(), organs[0].mask.full()[::-1])


def test_one_slice_gives_its_series_the_name_of_a_folder(tmp_path):
    series = read_scan(write_dicom(tmp_path / "thorax/DICOM/SE0001", posed_scan()))
    assert (series.name, read_scan(series.files[0]).name) == ("SE0001", "thorax")
