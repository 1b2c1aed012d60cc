"""Which slices make one volume, and what is said of those that are missing."""

from dataclasses import replace

import nibabel as nib
import numpy as np
import pydicom
import pytest

from foveate.errors import InputError
from foveate.formats.labels.cases import scans_in
from foveate.formats.scans.read import list_volumes, read_scan
from tests.scan_files import posed_scan, write_dicom


def test_two_acquisitions_are_two_volumes(data):
    found = list_volumes(data / "faults/two_acquisitions/ct")
    assert [(one.shape[0], one.grid.is_even, one.title[-13:]) for one in found] == [
        (12, True, "acquisition 1"),
        (12, True, "acquisition 2"),
    ]


def test_two_acquisitions_that_lost_their_numbers_are_still_two_volumes(data, tmp_path):
    for file in (data / "faults/two_acquisitions/ct").iterdir():
        dataset = pydicom.dcmread(file)
        del dataset.AcquisitionNumber
        dataset.save_as(tmp_path / file.name)
    assert [(one.shape[0], one.grid.is_even) for one in list_volumes(tmp_path)] == [(12, True)] * 2


@pytest.mark.parametrize(("modality", "count"), [("MR", 1), ("CT", 2)])
def test_only_mr_interleaves_its_slices_on_purpose(tmp_path, modality, count):
    scan = replace(posed_scan(), modality=modality)
    write_dicom(
        tmp_path, scan, change=lambda dataset, number: setattr(dataset, "AcquisitionNumber", number % 2)
    )
    assert len(list_volumes(tmp_path)) == count


def test_summary_pages_are_passed_over(data):
    folder = data / "faults/summary_series/study"
    assert read_scan(folder).grid.shape[0] == 10 and scans_in(folder) == []


def test_a_series_for_each_slice_is_one_stack_in_phases(data):
    folder = data / "faults/series_per_slice/study"
    assert [(one.shape[0], one.phase.time_ms) for one in list_volumes(folder)] == [(6, 0), (6, 40), (6, 80)]
    assert scans_in(folder) == []


def test_a_slice_that_was_taken_again_replaces_the_first(tmp_path):
    scan = replace(posed_scan(), modality="MR")
    for series, index in enumerate([0, 1, 2, 3, 1]):
        grid = replace(scan.grid, origins=scan.grid.origins[[index]], shape=(1, 19, 23))

        def file_alone(dataset, _, series=series):
            dataset.StudyInstanceUID, dataset.FrameOfReferenceUID = "1.2", "1.3"
            dataset.SeriesNumber, dataset.SeriesDescription = series + 1, f"sax b{series}"

        write_dicom(tmp_path, replace(scan, voxels=scan.voxels[[series]], grid=grid), change=file_alone)
    np.testing.assert_array_equal(read_scan(tmp_path, volume=1).voxels, scan.voxels[[0, 4, 2, 3]])


def test_missing_slices_are_named(tmp_path):
    files = read_scan(write_dicom(tmp_path, posed_scan(shape=(12, 19, 23)))).files
    assert not read_scan(tmp_path).notice
    for file in files[4:7]:
        file.unlink()
    assert "missing: 3 between slices 4 and 5." in read_scan(tmp_path).notice


def test_a_slice_without_its_rescale_is_refused(tmp_path):
    def rescale(dataset, number):
        if number != 3:
            dataset.RescaleSlope, dataset.RescaleIntercept = 1, -1024

    lacking = list_volumes(write_dicom(tmp_path, posed_scan(), change=rescale))[0].files[3]
    with pytest.raises(InputError, match=f"{lacking.name}: lacks the RescaleIntercept"):
        read_scan(tmp_path)


def test_a_field_of_view_that_no_scanner_has_is_refused(tmp_path):
    voxels = np.zeros((64, 64, 80), np.uint8)
    nib.save(nib.Nifti1Image(voxels, np.diag([10, 10, 25, 1])), tmp_path / "whole_body.nii")
    nib.save(nib.Nifti1Image(voxels, np.diag([25, 25, 25, 1])), tmp_path / "wrong.nii")
    assert read_scan(tmp_path / "whole_body.nii").grid.shape == (80, 64, 64)
    with pytest.raises(InputError, match="spans 1,600 × 1,600 × 2,000 mm, more than the limit"):
        read_scan(tmp_path / "wrong.nii")
