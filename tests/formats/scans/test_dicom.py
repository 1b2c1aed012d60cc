import shutil
from dataclasses import replace

import numpy as np
import pydicom
import pytest
from pydicom import uid

from foveate.errors import InputError
from foveate.formats.scans.read import read_scan
from foveate.formats.scans.volume import SeveralVolumes
from tests.scan_files import ENCODERS, POSES, points_of, posed_scan, write_dicom

BARE = [
    uid.ImplicitVRLittleEndian,
    uid.ExplicitVRBigEndian,
    uid.DeflatedExplicitVRLittleEndian,
    uid.RLELossless,
]


@pytest.mark.parametrize("pose", POSES)
def test_every_voxel_is_at_its_place(tmp_path, pose):
    scan = posed_scan(pose)
    found = read_scan(write_dicom(tmp_path / "head", scan))
    assert points_of(found.voxels > 1500, found.grid) == pytest.approx(
        points_of(scan.voxels > 1500, scan.grid), abs=1e-4
    )
    assert (found.name, found.modality, found.identity.patient) == ("head", "CT", "Secrét Name")
    assert found.grid.is_even == (pose != "uneven")


@pytest.mark.parametrize("syntax", [*BARE, *ENCODERS], ids=lambda syntax: syntax.keyword)
def test_every_encoding_gives_the_same_signed_values(tmp_path, syntax):
    scan = posed_scan()
    np.testing.assert_array_equal(
        read_scan(write_dicom(tmp_path, scan, syntax)).voxels, scan.voxels, strict=True
    )


@pytest.mark.parametrize(("slope", "kind"), [(0.25, np.float32), (1, np.int16), (100, np.int32)])
def test_each_slice_has_its_own_rescale(tmp_path, slope, kind):
    def rescale(dataset, number):
        dataset.RescaleSlope, dataset.RescaleIntercept = 1 + number * slope, -1024 + number

    scan, numbers = posed_scan(), np.arange(7)[:, None, None]
    found = read_scan(write_dicom(tmp_path, scan, change=rescale)).voxels
    np.testing.assert_array_equal(found, scan.voxels * (1 + numbers * slope) - 1024 + numbers)
    assert found.dtype == kind


def test_unused_bits_are_dropped_and_monochrome1_is_inverted_once(tmp_path):
    def twelve_bits(dataset, number):
        dataset.BitsStored, dataset.HighBit, dataset.PixelRepresentation = 12, 11, 0
        dataset.Modality, dataset.PhotometricInterpretation = "MR", "MONOCHROME1"

    scan = posed_scan()
    found = read_scan(write_dicom(tmp_path, scan, change=twelve_bits))
    np.testing.assert_array_equal(found.voxels, 4095 - (scan.voxels & 4095))


def test_several_series_are_offered_and_one_slice_opens_its_own(tmp_path):
    write_dicom(
        tmp_path, posed_scan("sagittal"), change=lambda dataset, _: setattr(dataset, "SeriesNumber", 10)
    )
    one = next(tmp_path.iterdir())
    write_dicom(tmp_path, posed_scan())
    with pytest.raises(SeveralVolumes, match="--volume") as question:
        read_scan(tmp_path)
    assert "Secret" not in str(question.value) and "Secret series" in question.value.choices[0]
    assert read_scan(tmp_path, volume=2).files == read_scan(one).files
    assert len(read_scan(one).files) == 7
    with pytest.raises(InputError, match="no volume 3"):
        read_scan(tmp_path, volume=3)


@pytest.mark.parametrize(
    "keyword", ["EchoTime", "TemporalPositionIdentifier", "TriggerTime", "InstanceNumber"]
)
def test_echoes_and_phases_of_one_series_are_split(tmp_path, keyword):
    scan = posed_scan()
    for turn in (1, 0):

        def mark(dataset, number, turn=turn):
            dataset.SeriesInstanceUID, dataset.AcquisitionNumber = "1.2.3", number
            setattr(
                dataset, keyword, 100 * turn + 5 + number * (keyword in ("TriggerTime", "InstanceNumber"))
            )

        write_dicom(tmp_path, replace(scan, voxels=scan.voxels + turn), change=mark)
    for turn in (0, 1):
        np.testing.assert_array_equal(read_scan(tmp_path, volume=turn + 1).voxels, scan.voxels + turn)


def test_what_else_lies_in_an_export_is_passed_over(tmp_path):
    scan = posed_scan()
    write_dicom(
        tmp_path / "deep/er",
        scan,
        change=lambda dataset, number: setattr(dataset, "AcquisitionNumber", number // 3),
    )
    shutil.copy(next((tmp_path / "deep/er").iterdir()), tmp_path / "copy.dcm")
    scout = posed_scan("sagittal", (1, 30, 30))
    write_dicom(
        tmp_path, scout, change=lambda dataset, _: setattr(dataset, "ImageType", ["A", "B", "LOCALIZER"])
    )
    for name in ("README.txt", "._IM1", "deep/er/VERSION"):
        (tmp_path / name).write_text("not a slice")
    np.testing.assert_array_equal(read_scan(tmp_path).voxels, scan.voxels)


def test_files_without_a_preamble_are_read(tmp_path):
    scan = posed_scan()
    for file in write_dicom(tmp_path, scan, uid.ImplicitVRLittleEndian).iterdir():
        dataset = pydicom.Dataset(pydicom.dcmread(file))
        dataset.save_as(file, implicit_vr=True)
        assert b"DICM" not in file.read_bytes()
    np.testing.assert_array_equal(read_scan(tmp_path).voxels, scan.voxels)


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.JPEGLosslessSV1], ids=["bare", "jpeg"])
def test_a_slice_cut_anywhere_is_named_and_never_skipped(tmp_path, syntax):
    last = read_scan(write_dicom(tmp_path, posed_scan(shape=(3, 19, 23)), syntax)).files[-1]
    whole = last.read_bytes()
    for size in range(0, len(whole) - 8, 37):
        last.write_bytes(whole[:size])
        with pytest.raises(InputError, match=last.name):
            read_scan(tmp_path)


def test_a_slice_that_lost_its_position_is_named(tmp_path):
    write_dicom(
        tmp_path, posed_scan(), change=lambda dataset, number: number or dataset.pop("ImagePositionPatient")
    )
    with pytest.raises(InputError, match="has no position"):
        read_scan(tmp_path)
