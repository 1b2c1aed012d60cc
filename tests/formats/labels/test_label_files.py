import json
import shutil
import subprocess
from dataclasses import replace

import nibabel as nib
import nrrd
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis.extra.numpy import arrays
from matplotlib.path import Path as Polygon

from foveate.errors import InputError
from foveate.formats.labels import outlines
from foveate.formats.labels.cases import read_cases, scans_in
from foveate.formats.labels.image import Overlapping
from foveate.formats.labels.read import read_labels
from foveate.formats.labels.write import LABEL_FORMATS, write_labels
from foveate.formats.scans.read import read_scan
from foveate.formats.scans.volume import affine_of
from foveate.formats.scans.write import write_scan
from foveate.organs.image.mask import Mask
from foveate.organs.image.scan import Grid, Scan
from tests.scan_files import POSES, in_order, points_of, posed_scan, tube_organs, write_dicom

DICOM = [".rtstruct.dcm", ".seg.dcm"]
FLAT = [".nii.gz", ".mha"]


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    return {pose: read_scan(write_dicom(tmp_path_factory.mktemp(pose), posed_scan(pose))) for pose in POSES}


def written(folder, scan, ending):
    organs = tube_organs(scan.grid, overlap=ending not in FLAT)
    write_labels(folder / f"labels{ending}", organs, scan)
    return folder / f"labels{ending}", organs


@pytest.mark.parametrize("pose", POSES)
@pytest.mark.parametrize("ending", LABEL_FORMATS)
def test_holes_islands_overlaps_names_and_colours_come_back(tmp_path, scans, pose, ending):
    path, organs = written(tmp_path, scans[pose], ending)
    found = read_labels(path, scans[pose])
    assert [(one.name, one.colour) for one in found] == [(one.name, one.colour) for one in organs]
    assert [one.value for one in found] == ([1, 2] if ending == ".seg.dcm" else [3, 300])
    np.testing.assert_array_equal(*([one.mask.full() for one in own] for own in (found, organs)))
    assert (b"SECRET" in path.read_bytes()) == (ending in DICOM)


@pytest.mark.parametrize("pose", ["ascending", "oblique"])
@pytest.mark.parametrize("ending", [".seg.nrrd", *DICOM])
def test_labels_follow_positions_onto_another_grid(tmp_path, scans, pose, ending):
    """The other grid has its axes exchanged, one reversed, and three times as many planes along another."""
    grid = scans[pose].grid
    path, organs = written(tmp_path, scans[pose], ending)
    slices, rows, columns = grid.affine[:3, :3].T
    affine = affine_of([-columns, slices / 3, rows], grid.to_patient((-1 / 3, 0, 22)))
    other = Scan(np.zeros((23, 21, 19)), Grid.from_affine((23, 21, 19), affine))
    for found, organ in zip(read_labels(path, other), organs, strict=True):
        np.testing.assert_array_equal(
            found.mask.full(), organ.mask.full().repeat(3, 0).transpose(2, 0, 1)[::-1]
        )


@pytest.mark.parametrize("pose", POSES[:4])
@pytest.mark.parametrize("ending", [*FLAT, ".seg.nrrd"])
def test_itk_finds_the_labels_in_place(tmp_path, pose, ending):
    scan = posed_scan(pose)
    path, organs = written(tmp_path, scan, ending)
    image = sitk.ReadImage(path)
    for organ in organs:
        indices = np.argwhere(sitk.GetArrayFromImage(image) == organ.value)[:, 2::-1].tolist()
        points = in_order(np.array([image.TransformIndexToPhysicalPoint(index) for index in indices]))
        assert points == pytest.approx(points_of(organ.mask.full(), scan.grid), abs=1e-3)


@pytest.mark.parametrize("pose", POSES[:4])
def test_highdicom_finds_each_segment_on_its_source_slice(tmp_path, scans, pose):
    highdicom = pytest.importorskip("highdicom")
    path, organs = written(tmp_path, scans[pose], ".seg.dcm")
    sources = [pydicom.dcmread(file).SOPInstanceUID for file in scans[pose].files]
    seg = highdicom.seg.segread(path)
    found = seg.get_pixels_by_source_instance(sources, assert_missing_frames_are_empty=True)
    np.testing.assert_array_equal(found, np.stack([organ.mask.full() for organ in organs], -1))
    volume = seg.get_volume(segment_numbers=[1])
    points = in_order(volume.map_indices_to_reference(np.argwhere(volume.array[..., 0])))
    assert points == pytest.approx(points_of(organs[0].mask.full(), scans[pose].grid), abs=1e-3)


@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL", "LABELMAP"])
def test_reads_what_highdicom_writes(tmp_path, scans, kind):
    highdicom = pytest.importorskip("highdicom")
    scan = scans["oblique"]
    sources = [pydicom.dcmread(file) for file in scan.files]
    for source in sources:
        source.update(
            dict.fromkeys(
                ["PatientBirthDate", "PatientSex", "StudyDate", "StudyTime", "StudyID", "AccessionNumber"], ""
            )
        )
        source.SliceThickness = source.SpacingBetweenSlices = 2.5
    masks = np.stack([organ.mask.full() for organ in tube_organs(scan.grid, overlap=False)], -1)
    code = pydicom.sr.coding.Code("85756007", "SCT", "Tissue")
    segments = [highdicom.seg.SegmentDescription(n, f"s{n}", code, code, "MANUAL") for n in (1, 2)]
    pixels = masks * 0.6 + 0.2 if kind == "FRACTIONAL" else masks
    device = "maker", "model", "1", "1"
    seg = highdicom.seg.Segmentation(
        sources, pixels, kind, segments, highdicom.UID(), 1, highdicom.UID(), 1, *device
    )
    seg.save_as(tmp_path / "seg")
    np.testing.assert_array_equal(
        np.stack([one.mask.full() for one in read_labels(tmp_path / "seg", scan)], -1), masks
    )


@pytest.mark.parametrize("pose", POSES)
def test_contours_enclose_the_voxels_of_the_slice_that_they_refer_to(tmp_path, scans, pose):
    scan = scans[pose]
    path, organs = written(tmp_path, scan, ".rtstruct.dcm")
    sources = [pydicom.dcmread(file).SOPInstanceUID for file in scan.files]
    found, centres = np.zeros(scan.grid.shape, bool), np.indices(scan.grid.shape[1:]).reshape(2, -1).T
    for contour in pydicom.dcmread(path).ROIContourSequence[0].ContourSequence:
        index = sources.index(contour.ContourImageSequence[0].ReferencedSOPInstanceUID)
        points = scan.grid.to_index(np.array(contour.ContourData, float).reshape(-1, 3))
        assert points[:, 0] == pytest.approx(index, abs=1e-4)
        found[index] ^= Polygon(points[:, 1:]).contains_points(centres).reshape(found.shape[1:])
    np.testing.assert_array_equal(found, organs[0].mask.full())


@pytest.mark.skipif(not shutil.which("dciodvfy"), reason="dciodvfy (dicom3tools) is not installed")
@pytest.mark.parametrize("pose", POSES)
def test_dciodvfy_finds_no_error(tmp_path, scans, pose):
    tube, block = tube_organs(scans[pose].grid)
    files = [tmp_path / f"labels{ending}" for ending in DICOM]
    for file in files:
        write_labels(file, [tube, replace(block, name="kidney_left", method="MANUAL")], scans[pose])
    for modality in ("CT", "MR"):
        write_scan(tmp_path / modality, replace(scans[pose], modality=modality))
        files.append(tmp_path / modality / "00001.dcm")
    for file in files:
        report = subprocess.run(["dciodvfy", file], capture_output=True, text=True, errors="replace").stderr
        assert report and [line for line in report.splitlines() if "Error" in line] == []


@given(arrays(bool, (7, 9)).filter(np.any))
def test_any_pixels_survive_tracing_and_filling(pixels):
    np.testing.assert_array_equal(outlines.fill(outlines.trace(pixels), pixels.shape), pixels)


@pytest.mark.parametrize("ending", DICOM)
def test_sparse_slices_are_not_thickened(tmp_path, scans, ending):
    scan = scans["ascending"]
    voxels = np.zeros(scan.grid.shape, bool)
    voxels[::3, 4:9, 5:9] = True
    write_labels(
        tmp_path / f"a{ending}", [replace(tube_organs(scan.grid)[0], mask=Mask.from_array(voxels))], scan
    )
    np.testing.assert_array_equal(read_labels(tmp_path / f"a{ending}", scan)[0].mask.full(), voxels)


def test_an_overlap_is_never_dropped_unasked(tmp_path):
    scan = posed_scan()
    tube, block = tube_organs(scan.grid)
    with pytest.raises(Overlapping, match="overlap"):
        write_labels(tmp_path / "a.nii.gz", [tube, block], scan)
    assert not any(tmp_path.iterdir())
    write_labels(tmp_path / "a.nii.gz", [tube, block], scan, flatten=True)
    assert read_labels(tmp_path / "a.nii.gz", scan)[1].mask.count() == block.mask.count()


def test_labels_keep_a_nifti_scans_own_header_and_never_replace_it(tmp_path):
    image = nib.Nifti1Image(posed_scan().voxels.T, np.diag([-1e-3, 2e-3, 3e-3, 1]))
    image.header.set_xyzt_units("meter")
    nib.save(image, tmp_path / "scan.nii")
    scan = read_scan(tmp_path / "scan.nii")
    labels = nib.load(written(tmp_path, scan, ".nii.gz")[0])
    np.testing.assert_array_equal(labels.affine, nib.load(tmp_path / "scan.nii").affine)
    assert labels.shape == image.shape and labels.header.get_xyzt_units()[0] == "meter"
    with pytest.raises(InputError, match="is an input"):
        write_labels(tmp_path / "scan.nii", [], scan)
    with pytest.raises(InputError, match="DICOM series"):
        written(tmp_path, scan, ".seg.dcm")
    with pytest.raises(InputError, match="not a label image"):
        read_labels(tmp_path / "scan.nii", scan)


def test_an_old_slicer_segmentation_has_a_cropped_layer_for_each_segment(tmp_path):
    scan = posed_scan()
    header = {
        "space": "LPS",
        "space origin": scan.grid.to_patient((2, 3, 4)),
        "kinds": ["list", *["domain"] * 3],
    }
    header |= {
        "space directions": [[np.nan] * 3, *scan.grid.affine[:3, 2::-1].T],
        "Segment0_Name": "a",
        "Segment1_Name": "a",
    }
    nrrd.write(str(tmp_path / "a.seg.nrrd"), np.ones((2, 3, 2, 1), np.uint8), header)
    found = read_labels(tmp_path / "a.seg.nrrd", scan)
    assert [(one.name, one.value, one.mask.box) for one in found] == [
        (name, value, np.s_[2:3, 3:5, 4:7]) for name, value in (("a", 1), ("a (2)", 2))
    ]


def training_folder(folder, names):
    values = np.zeros((7, 19, 23), np.uint8)
    values[2, 3:6, 3:6], values[4:] = 1, 255
    for role, voxels in (("image", posed_scan().voxels), ("label", values)):
        nib.save(nib.Nifti1Image(voxels.T, np.eye(4)), folder / f"a_{role}.nii.gz")
    (folder / "labels.json").write_text(json.dumps(names), encoding="utf-8-sig")
    return values


@pytest.mark.parametrize(
    "names", [{"0": "background", "1": "é", "255": "unlabelled"}, {"labels": {"é": 1, "Unlabeled": 255}}]
)
def test_unlabelled_voxels_are_unknown_and_are_written_so(tmp_path, names):
    values = training_folder(tmp_path, names)
    (case,) = read_cases(tmp_path)
    write_labels(tmp_path / "again.nrrd", case.organs, case.scan)
    for (organ,) in (case.organs, read_labels(tmp_path / "again.nrrd", case.scan)):
        assert (organ.name, organ.value, organ.mask.count()) == ("é", 1, 9)
        np.testing.assert_array_equal(organ.known.full(), values != 255)


@pytest.mark.parametrize(
    ("names", "cause"), [({"1": "a"}, "value 255"), (["a"], "should name"), ({"a": "b"}, "entry 'a'")]
)
def test_faults_of_labels_json_are_named(tmp_path, names, cause):
    training_folder(tmp_path, names)
    with pytest.raises(InputError, match=cause):
        read_cases(tmp_path)


def test_a_structure_set_teaches_the_organs_that_are_listed(tmp_path):
    scan = read_scan(write_dicom(tmp_path / "a_image", posed_scan()))
    with pytest.raises(InputError, match="has no a_label"):
        read_cases(tmp_path)
    write_labels(tmp_path / "a_label.dcm", tube_organs(scan.grid), scan)
    (tmp_path / "labels.json").write_text('{"7": "../Block"}')
    assert [(one.name, one.value) for one in read_cases(tmp_path)[0].organs] == [("../Block", 7)]
    write_scan(tmp_path / "b.nrrd", scan)
    assert [path.name for path in scans_in(tmp_path)] == ["a_image", "b.nrrd"]
    assert scans_in(tmp_path / "a_image") == []


def test_labels_json_renames_what_a_label_image_calls_otherwise(tmp_path):
    scan = posed_scan()
    write_scan(tmp_path / "a_image.nii", scan)
    write_labels(tmp_path / "a_label.seg.nrrd", tube_organs(scan.grid, overlap=False), scan)
    (tmp_path / "labels.json").write_text('{"3": "tube", "300": "block"}')
    assert [organ.name for organ in read_cases(tmp_path)[0].organs] == ["tube", "block"]
    assert read_labels(tmp_path / "a_label.seg.nrrd", scan)[1].name == "../block"


def test_rounded_slice_positions_leave_the_labels_on_the_scans_own_grid(tmp_path):
    scan = posed_scan()
    scan = replace(scan, grid=replace(scan.grid, origins=(np.arange(7)[:, None] * [0, 0, 0.625]).round(1)))
    path, organs = written(tmp_path, scan, ".nii.gz")
    np.testing.assert_array_equal(nib.load(path).get_fdata().T == 3, organs[0].mask.full())
