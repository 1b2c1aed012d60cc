"""Labels that were drawn on other slices than the scan's, or that other programs must place."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import nibabel as nib
import nrrd
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

from foveate.errors import InputError
from foveate.formats.labels.read import read_labels
from foveate.formats.labels.write import write_labels
from foveate.formats.scans.read import read_scan
from foveate.formats.scans.write import write_scan
from foveate.organs.image.mask import Mask, Organ
from foveate.organs.image.scan import Grid, Scan
from foveate.organs.measures import volume_mm3
from tests.scan_files import posed_scan, write_dicom

DCMQI = shutil.which(
    "segimage2itkimage", path=os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
)
MIXED = np.r_[0:20:2.5, 20:70:5]
HALF_A_THIN_SLICE_ML = 0.126  # of `box`: what an even grid can miss where an organ spans both thicknesses


def stack(heights, tilt=0.0):
    origins = np.outer(heights, [0, 0, 1])
    grid = Grid(
        (len(heights), 24, 24), origins, np.array([0, np.cos(tilt), np.sin(tilt)]), np.array([1.0, 0, 0])
    )
    return Scan(np.zeros(grid.shape, np.int16), grid, modality="CT")


def box(grid, slices, name="liver", value=1):
    voxels = np.zeros(grid.shape, bool)
    voxels[slices, 5:15, 5:15] = True
    return Organ(name, value, Mask.from_array(voxels))


def millilitres(path, scan):
    return [volume_mm3(organ.mask, scan.grid) / 1000 for organ in read_labels(path, scan)]


@pytest.mark.parametrize(
    ("labels", "series", "count"),
    [("rs", "ct3mm", 1), ("rs", "ct1mm", 1), ("rs2", "mixed", 1), ("rs3", "ct3mm", 2)],
)
def test_a_box_of_12_ml_is_that_on_every_grid(data, tmp_path, labels, series, count):
    folder = data / "faults/rtstruct_other_grid"
    write_scan(tmp_path / "scan.nii", read_scan(folder / series))
    for path in (folder / series, tmp_path / "scan.nii"):
        assert millilitres(folder / f"{labels}.dcm", read_scan(path)) == pytest.approx([12] * count)


def test_the_thorax_keeps_its_volumes_at_1_mm(data):
    folder = data / "organs/thorax_ct_dicom"
    scan, path = read_scan(folder / "image"), folder / "mask_rtstruct/1-1.dcm"
    shape = tuple((scan.grid.spacing * scan.grid.shape).astype(int).tolist())
    grid = Grid.from_affine(shape, scan.grid.affine / np.r_[scan.grid.spacing, 1])
    fine = Scan(np.broadcast_to(0, shape), grid)
    assert millilitres(path, fine) == pytest.approx(millilitres(path, scan), rel=0.03)


@pytest.mark.parametrize("ending", [".rtstruct.dcm", ".seg.dcm"])
def test_parts_stay_apart_and_thickness_follows_the_slices_drawn_on(tmp_path, ending):
    scan = read_scan(write_dicom(tmp_path / "scan", stack(MIXED)))
    parts = [np.s_[2:16], [1, 2, 3, 11, 12, 16], [4, 6]]
    organs = [box(scan.grid, slices, str(value), value) for value, slices in enumerate(parts, 1)]
    write_labels(tmp_path / f"a{ending}", organs, scan)
    drawn = [volume_mm3(organ.mask, scan.grid) / 1000 for organ in organs]
    found = millilitres(tmp_path / f"a{ending}", stack(np.arange(-5, 75, 0.25)))
    assert found == pytest.approx(drawn, abs=HALF_A_THIN_SLICE_ML if ending == ".seg.dcm" else 1e-6)


@pytest.mark.skipif(not DCMQI, reason="dcmqi is not installed")
@pytest.mark.parametrize("tilt", [0, -0.3])
@pytest.mark.parametrize("slices", [np.s_[2:6], np.s_[10:15], np.s_[4:14], np.s_[12:13]], ids=str)
def test_dcmqi_reads_the_volume_of_a_seg_on_uneven_slices(tmp_path, slices, tilt):
    scan = read_scan(write_dicom(tmp_path / "scan", stack(MIXED, tilt)))
    organ = box(scan.grid, slices)
    write_labels(tmp_path / "seg.dcm", [organ], scan)
    subprocess.run(
        [DCMQI, "--inputDICOM", tmp_path / "seg.dcm", "--outputDirectory", tmp_path],
        capture_output=True,
        check=True,
    )
    image = sitk.ReadImage(tmp_path / "1.nrrd")
    found = np.count_nonzero(sitk.GetArrayFromImage(image)) * np.prod(image.GetSpacing())
    within = 1000 * HALF_A_THIN_SLICE_ML if slices.start < 8 < slices.stop else 0.1
    assert found == pytest.approx(volume_mm3(organ.mask, scan.grid), abs=within)
    np.testing.assert_array_equal(read_labels(tmp_path / "seg.dcm", scan)[0].mask.full(), organ.mask.full())


def test_a_slicer_extent_is_that_of_the_grid_written(tmp_path):
    scan = posed_scan("uneven")
    write_labels(tmp_path / "a.seg.nrrd", [box(scan.grid, np.s_[:])], scan)
    header = nrrd.read_header(str(tmp_path / "a.seg.nrrd"))
    assert header["Segment0_Extent"] == " ".join(f"0 {size - 1}" for size in header["sizes"])
    assert tuple(header["sizes"][::-1]) != scan.grid.shape


def test_whole_numbers_stored_with_a_scale_are_labels(data):
    scan = read_scan(data / "faults/scaled_labels/a_image.nii.gz")
    (organ,) = read_labels(data / "faults/scaled_labels/a_label.nii.gz", scan)
    assert (organ.value, organ.mask.count()) == (1, 100)


def test_a_mask_drawn_by_the_qform_lies_on_its_cube(data):
    scan = read_scan(data / "faults/shifted_sform/scan.nii.gz")
    (organ,) = read_labels(data / "faults/shifted_sform/drawn_in_itk_label.nii.gz", scan)
    np.testing.assert_array_equal(organ.mask.full(), scan.voxels == scan.voxels.max())


def test_a_cropped_mask_follows_the_placing_that_it_fits_or_names_the_conflict(tmp_path):
    def scan_shifted(shift):
        image = nib.Nifti1Image(
            np.zeros((20, 20, 20), np.int16), nib.affines.from_matvec(np.eye(3), [shift, 0, 0])
        )
        image.set_qform(np.eye(4), code=1, update_affine=False)
        nib.save(image, tmp_path / "scan.nii")
        return read_scan(tmp_path / "scan.nii")

    header = {"space": "RAS", "space directions": np.eye(3), "space origin": np.full(3, 8.0)}
    nrrd.write(str(tmp_path / "mask.nrrd"), np.ones((3, 3, 3), np.uint8), header)
    assert read_labels(tmp_path / "mask.nrrd", scan_shifted(2.4))[0].mask.corner.tolist() == [8, 8, 8]
    with pytest.raises(InputError, match=r"sform and the qform .* conflict"):
        read_labels(tmp_path / "mask.nrrd", scan_shifted(2))


def test_dicom_labels_carry_their_code_type_and_method(tmp_path):
    scan = read_scan(write_dicom(tmp_path / "scan", stack(MIXED)))
    organs = [
        replace(box(scan.grid, 2, "Parotid_L", 1), method="MANUAL"),
        replace(box(scan.grid, 3, "oesophagus", 2), method="AUTOMATIC"),
        replace(box(scan.grid, 4, "liver lesion", 3), method="SEMIAUTOMATIC", roi_type="GTV"),
    ]
    for name in ("rt.dcm", "seg.dcm"):
        write_labels(tmp_path / name, organs, scan)
        assert [one.method for one in read_labels(tmp_path / name, scan)] == [one.method for one in organs]
    assert [one.roi_type for one in read_labels(tmp_path / "rt.dcm", scan)] == ["ORGAN", "ORGAN", "GTV"]
    observed = pydicom.dcmread(tmp_path / "rt.dcm").RTROIObservationsSequence
    segments = pydicom.dcmread(tmp_path / "seg.dcm").SegmentSequence
    assert "RTROIIdentificationCodeSequence" not in observed[2]
    for parotid, oesophagus in (
        [one.RTROIIdentificationCodeSequence[0] for one in observed[:2]],
        [one.SegmentedPropertyTypeCodeSequence[0] for one in segments[:2]],
    ):
        assert (parotid.CodeValue, oesophagus.CodeValue) == ("45289007", "32849002")
        assert parotid.SegmentedPropertyTypeModifierCodeSequence[0].CodeMeaning == "Left"


def test_labels_refer_to_each_series_of_a_stack(data, tmp_path):
    scan = read_scan(data / "faults/series_per_slice/study", volume=2)
    write_labels(tmp_path / "seg.dcm", [box(scan.grid, np.s_[1:4])], scan)
    referred = pydicom.dcmread(tmp_path / "seg.dcm").ReferencedSeriesSequence
    assert [
        (one.SeriesInstanceUID, one.ReferencedInstanceSequence[0].ReferencedSOPInstanceUID)
        for one in referred
    ] == [(one.SeriesInstanceUID, one.SOPInstanceUID) for one in map(pydicom.dcmread, scan.files)]
