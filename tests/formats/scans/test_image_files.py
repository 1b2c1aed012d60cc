"""NIfTI, NRRD, MetaImage and TIFF, against what other libraries write and read."""

import gzip

import nibabel as nib
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from foveate.errors import InputError
from foveate.formats.scans.read import read_scan
from foveate.formats.scans.values import rescaled
from foveate.formats.scans.volume import NeedsSpacing, SeveralVolumes, same_grid
from foveate.formats.scans.write import write_scan
from tests.scan_files import in_order, points_of, posed_scan

UPRIGHT = ["ascending", "descending", "sagittal", "oblique"]
VOXELS = posed_scan().voxels


def itk_image(scan):
    image, steps = sitk.GetImageFromArray(scan.voxels), scan.grid.affine[:3, 2::-1]
    image.SetSpacing(np.linalg.norm(steps, axis=0))
    image.SetDirection((steps / image.GetSpacing()).ravel())
    image.SetOrigin(scan.grid.origins[0])
    return image


@pytest.mark.parametrize("pose", UPRIGHT)
@pytest.mark.parametrize("ending", [".nii", ".nii.gz", ".hdr", ".img.gz", ".nrrd", ".nhdr", ".mha", ".mhd"])
def test_reads_what_itk_writes(tmp_path, pose, ending):
    scan, path = posed_scan(pose), tmp_path / f"a_image{ending}"
    sitk.WriteImage(itk_image(scan), path, useCompression=pose in UPRIGHT[:2])
    found = read_scan(path)
    np.testing.assert_array_equal(found.voxels, scan.voxels, strict=True)
    assert same_grid(found.grid, scan.grid) and found.name == "a" and found.voxels.flags.writeable


@pytest.mark.parametrize("pose", UPRIGHT)
@pytest.mark.parametrize("ending", [".nii", ".nii.gz", ".nrrd", ".mha", ""])
def test_itk_reads_what_is_written(tmp_path, pose, ending):
    scan, path = posed_scan(pose), tmp_path / f"a{ending}"
    assert write_scan(path, scan) == []
    image = sitk.ReadImage(path if ending else sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(path)))
    indices = np.argwhere(sitk.GetArrayFromImage(image) > 1900)[:, ::-1].tolist()
    points = in_order(np.array([image.TransformIndexToPhysicalPoint(index) for index in indices]))
    assert points == pytest.approx(points_of(scan.voxels > 1900, scan.grid), abs=1e-3)


@pytest.mark.parametrize("ending", [".nii.gz", ".nrrd", ".mha", ""])
def test_a_tilt_is_kept_and_uneven_slices_stay_in_place(tmp_path, ending):
    tilted, uneven = posed_scan("tilted"), posed_scan("uneven")
    write_scan(tmp_path / f"tilted{ending}", tilted)
    assert same_grid(read_scan(tmp_path / f"tilted{ending}").grid, tilted.grid)
    ramp = np.array([3, -20, 11])
    voxels = uneven.grid.to_patient(np.moveaxis(np.indices(uneven.grid.shape), 0, -1)) @ ramp
    notes = write_scan(tmp_path / f"uneven{ending}", type(uneven)(voxels.astype(np.float32), uneven.grid))
    assert bool(notes) == bool(ending)
    found = read_scan(tmp_path / f"uneven{ending}")
    for index in [(0, 9, 5), (3, 10, 11), (4, 12, 20), (6, 11, 3)]:
        assert found.voxels[index] == pytest.approx(found.grid.to_patient(index) @ ramp, abs=0.1)


@pytest.mark.parametrize("ending", [".nii.gz", ".nrrd", ".mha"])
def test_a_time_series_is_offered_by_volume(tmp_path, ending):
    scan, path = posed_scan("oblique"), tmp_path / f"a{ending}"
    sitk.WriteImage(sitk.JoinSeries([itk_image(scan), itk_image(scan) + 1]), path)
    with pytest.raises(SeveralVolumes):
        read_scan(path)
    np.testing.assert_array_equal(read_scan(path, volume=2).voxels, scan.voxels + 1)
    assert same_grid(read_scan(path, volume=2).grid, scan.grid)


@pytest.mark.parametrize("kind", [nib.Nifti1Image, nib.Nifti2Image])
@pytest.mark.parametrize(("unit", "mm"), [("meter", 1000), ("micron", 0.001), ("unknown", 1)])
def test_the_nifti_unit_is_applied(tmp_path, kind, unit, mm):
    image = kind(VOXELS.T, np.diag([1 / mm, 2 / mm, 3 / mm, 1]))
    image.header.set_xyzt_units(unit, "sec")
    nib.save(image, tmp_path / "a.nii")
    assert read_scan(tmp_path / "a.nii").grid.to_patient((1, 1, 1)) == pytest.approx([-1, -2, 3])


def test_a_conflict_of_left_and_right_is_named_but_a_registration_is_none(tmp_path):
    image, path = nib.Nifti1Image(VOXELS.T, np.eye(4)), tmp_path / "a.nii"
    image.set_qform(np.diag([-1, 1, 1, 1]), code=1, update_affine=False)
    nib.save(image, path)
    with pytest.raises(SeveralVolumes, match="conflicts with its qform on left and right"):
        read_scan(path)
    assert [read_scan(path, volume=volume).grid.column_step[0] for volume in (1, 2)] == [-1, 1]
    image.set_qform(nib.affines.from_matvec(np.eye(3), (5, 0, 0)), code=1, update_affine=False)
    nib.save(image, path)
    assert not read_scan(path).grid.origins[0].any()


def test_a_nifti_without_directions_asks(tmp_path):
    image = nib.Nifti1Image(VOXELS.T, None)
    image.header.set_zooms((1, 2, 3))
    nib.save(image, tmp_path / "a.nii")
    with pytest.raises(NeedsSpacing, match="left and right are; --spacing 1 2 3") as question:
        read_scan(tmp_path / "a.nii")
    assert not read_scan(tmp_path / "a.nii", spacing=question.value.suggested).is_oriented


def test_gzip_in_several_members_is_read(tmp_path):
    whole = nib.Nifti1Image(VOXELS.T, np.eye(4)).to_bytes()
    (tmp_path / "a.nii.gz").write_bytes(gzip.compress(whole[:999]) + gzip.compress(whole[999:]))
    np.testing.assert_array_equal(read_scan(tmp_path / "a.nii.gz").voxels, VOXELS)


@pytest.mark.parametrize(("side", "cause"), [(30_000, "limit"), (1000, "cut short")])
def test_a_huge_header_is_refused_before_reading(tmp_path, side, cause):
    header = nib.Nifti1Image(VOXELS.T, np.eye(4)).header
    header.set_data_shape((side,) * 3)
    (tmp_path / "a.nii.gz").write_bytes(gzip.compress(header.binaryblock + bytes(99)))
    with pytest.raises(InputError, match=cause):
        read_scan(tmp_path / "a.nii.gz")


@pytest.mark.parametrize(
    ("space", "place"), [("RAS", (-20, -30, 40)), ("left-anterior-superior", (20, -30, 40))]
)
def test_nrrd_spaces_and_units(tmp_path, space, place):
    header = {"space": space, "space directions": np.diag([1, 2, 3]), "space origin": np.ones(3)}
    nrrd.write(str(tmp_path / "a.nrrd"), VOXELS.T, header | {"space units": ["cm"] * 3, "encoding": "bzip2"})
    assert read_scan(tmp_path / "a.nrrd").grid.to_patient((1, 1, 1)) == pytest.approx(place)


def test_tiff_spacing_comes_from_imagej_and_ome_alone(tmp_path):
    voxels = VOXELS.view(np.uint16)
    imagej = {"spacing": 30, "unit": "um", "axes": "ZYX"}
    tifffile.imwrite(tmp_path / "j.tif", voxels, imagej=True, resolution=(1 / 10, 1 / 20), metadata=imagej)
    ome = {"axes": "ZYX", "PhysicalSizeX": 10, "PhysicalSizeY": 20, "PhysicalSizeZ": 30}
    tifffile.imwrite(tmp_path / "o.ome.tif", voxels, metadata=ome)
    for name in ("j.tif", "o.ome.tif"):
        scan = read_scan(tmp_path / name)
        assert scan.grid.spacing == pytest.approx([0.03, 0.02, 0.01]) and not scan.is_oriented
        np.testing.assert_array_equal(scan.voxels, voxels)
    for plane in voxels:
        tifffile.imwrite(tmp_path / "pages.tif", plane, append=True, resolution=(300, 300))
    with pytest.raises(NeedsSpacing):
        read_scan(tmp_path / "pages.tif")
    np.testing.assert_array_equal(read_scan(tmp_path / "pages.tif", spacing=(1, 1, 1)).voxels, voxels)


def test_a_tiff_folder_is_sorted_as_numbers_and_may_have_no_gap(tmp_path):
    for number, plane in enumerate(VOXELS, 7):
        tifffile.imwrite(tmp_path / f"run2_{number}.tif", plane)
    np.testing.assert_array_equal(read_scan(tmp_path, spacing=(1, 1, 1)).voxels, VOXELS)
    (tmp_path / "run2_9.tif").unlink()
    with pytest.raises(InputError, match="missing"):
        read_scan(tmp_path, spacing=(1, 1, 1))


@given(
    st.sampled_from(["u1", "i1", "<u2", ">i2", "i4", "u4"]).flatmap(lambda kind: arrays(kind, (2, 2, 3))),
    st.sampled_from([1, -1, 3, 0.5]),
    st.sampled_from([0, -1024, 32768, -32768, 0.25]),
)
def test_rescaling_never_wraps_or_truncates(stored, slope, intercept):
    exact = stored.astype(float) * slope + intercept
    np.testing.assert_allclose(rescaled(stored.copy(), slope, intercept), exact, rtol=1e-7)


def test_what_is_not_a_number_becomes_the_least_value():
    assert rescaled(np.array([[[np.nan, -3.5, np.inf, 2]]])).tolist() == [[[-3.5, -3.5, -3.5, 2]]]
