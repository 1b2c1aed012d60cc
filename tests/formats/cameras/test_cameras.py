import shutil
from dataclasses import replace

import numpy as np
import pytest

from foveate.errors import InputError
from foveate.formats.cameras.dlt import write_dlt
from foveate.formats.cameras.framespec import read_target
from foveate.formats.cameras.mayacam import write_mayacam
from foveate.formats.cameras.packing import pack_camera, unpack_camera
from foveate.formats.cameras.read import read_cameras
from foveate.formats.points.read import read_points
from foveate.formats.table import write_table
from foveate.markers.calibration.distortion import PolynomialWarp
from foveate.simulate.calibration import Intensifier, camera_round, cube
from tests.formats.spreadsheet import SAVED_AGAIN, save_again

BEADS = cube().beads
PLAIN = [camera_round(cube(), azimuth, side=128) for azimuth in (10, 100)]
WARP = PolynomialWarp(np.array([64.0, 60, 90]), np.random.default_rng(0).normal(0, 1, (10, 2)))
LENS = "\nundistortion\n0.5\n2\n0.01\n-0.02\n0\n0\n0\n0\n"


def assert_same(camera, other, within=1e-6):
    np.testing.assert_allclose(camera.project(BEADS), other.project(BEADS), atol=within)


@pytest.mark.parametrize("how", SAVED_AGAIN)
def test_camera_files_saved_by_a_spreadsheet(tmp_path, how):
    write_mayacam(tmp_path / "a.txt", replace(PLAIN[0], distortion=WARP))
    write_dlt(tmp_path / "dlt.csv", PLAIN[::-1])
    write_table(tmp_path / "cube.csv", ["x y z"], BEADS)
    for path in tmp_path.iterdir():
        save_again(path, how)
    assert_same(read_cameras([tmp_path / "a.txt"])[0], replace(PLAIN[0], distortion=WARP))
    dlt = read_cameras([tmp_path / "dlt.csv"])[0]
    assert not dlt.origin_known
    np.testing.assert_allclose(dlt.project(BEADS), PLAIN[1].project(BEADS) * (1, -1) + (1, 128))
    assert np.array_equal(read_target(tmp_path / "cube.csv").beads, BEADS)


def test_a_mirrored_camera_survives_mayacam(tmp_path):
    mirrored = replace(PLAIN[0], matrix=np.array([[-1, 0, 127], [0, 1, 0], [0, 0, 1]]) @ PLAIN[0].matrix)
    write_mayacam(tmp_path / "a.txt", mirrored)
    assert_same(read_cameras([tmp_path / "a.txt"])[0], mirrored)


def test_an_exported_dlt_brings_the_distortion_of_the_mayacams_beside_it(tmp_path):
    cameras = [replace(camera, distortion=WARP) for camera in PLAIN]
    write_dlt(tmp_path / "dlt.csv", cameras)
    for number, camera in enumerate(cameras):
        write_mayacam(tmp_path / f"cam{number}_MayaCam.txt", camera)
    for paths in ([tmp_path / "dlt.csv"], [tmp_path], sorted(tmp_path.iterdir())):
        for read, camera in zip(read_cameras(paths), cameras, strict=True):
            assert_same(read, camera)


def test_lens_coefficients_follow_opencv(tmp_path):
    text = "image size\n200,100\n\ncamera matrix\n100,0,50\n0,200,40\n0,0,1\n\n"
    (tmp_path / "a.txt").write_text(text + "rotation\n1,0,0\n0,1,0\n0,0,1\n\ntranslation\n0\n0\n0\n" + LENS)
    (camera,) = read_cameras([tmp_path / "a.txt"])
    # r² = 0.05, so the gain is 1.03, and the tangential terms add -0.0022 and -0.0001.
    assert camera.project(np.array([0.2, 0.1, 1])) == pytest.approx([50 + 20.38, 40 + 20.58])
    assert camera.to_ideal(np.array([70.38, 60.58])) == pytest.approx([70, 60])
    assert camera.size == (200, 100)


def test_a_lookup_table_is_applied_after_the_lens_and_all_of_it_is_stored(tmp_path):
    intensifier = Intensifier((128, 128))
    sources = intensifier.to_raw(np.stack(np.meshgrid(np.arange(128.0), np.arange(128.0)), -1))
    sources[:3, :3] = -1
    write_table(tmp_path / "grid_LUT.csv", None, np.r_[sources[..., 0], sources[..., 1]])
    write_mayacam(tmp_path / "a.txt", PLAIN[0])
    with (tmp_path / "a.txt").open("a") as file:
        file.write(LENS)
    (lens,), (both,) = read_cameras([tmp_path / "a.txt"]), read_cameras([tmp_path])
    np.testing.assert_allclose(both.project(BEADS), intensifier.to_raw(lens.project(BEADS)), atol=0.005)
    np.testing.assert_allclose(both.to_ideal(both.project(BEADS)), PLAIN[0].project(BEADS), atol=1e-4)
    for camera in (lens, both, PLAIN[0], replace(PLAIN[0], distortion=WARP)):
        assert_same(unpack_camera(*pack_camera(camera)), camera)
    with pytest.raises(InputError, match="as many lookup tables"):
        read_cameras([tmp_path / "a.txt", tmp_path])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2,3\n" * 5, "MayaCam 1.0"),
        ("1,2\n" * 10, "11 rows"),
        ("0,0\n" * 11, "describe no camera"),
        ("image size\n4,4\n", "'camera matrix' has 0 numbers"),
    ],
)
def test_what_is_no_calibration_is_named(tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_cameras([tmp_path / "a.csv"])


def test_framespec_scale_factors_and_references(tmp_path):
    write_table(tmp_path / "cube.csv", ["s10", "s10", "s20", "white"], [[*bead, "name"] for bead in BEADS])
    (tmp_path / "shapes.ref").write_text("26 big circle\n1 x\n")
    target = read_target(tmp_path / "cube.csv")
    assert np.array_equal(target.beads, BEADS * (10, 10, 20))
    assert target.references == {25: "big circle", 0: "x"}
    (tmp_path / "shapes.ref").write_text("26 circle\n65 x\n")
    with pytest.raises(InputError, match="line 2: needs a new bead number from 1 to 64"):
        read_target(tmp_path / "cube.csv")


def test_framespec_columns_go_by_their_headings(tmp_path):
    write_table(tmp_path / "cube.csv", ["Z", "X", "Y"], BEADS[:, [2, 0, 1]])
    assert np.array_equal(read_target(tmp_path / "cube.csv").beads, BEADS)


def test_real_files(data):
    target = read_target(data / "markers/formats/FrameSpecification.csv")
    assert (target.beads.tolist(), target.references) == (BEADS.tolist(), cube().references)
    heart = data / "markers/heart"
    points, pixels = (read_points(heart / f"points{axes}d.csv").positions for axes in (3, 2))
    for view, camera in enumerate(read_cameras([heart / "cam1.txt", heart / "cam2.txt"])):
        np.testing.assert_allclose(camera.project(points), pixels[:, :, view], atol=0.01)


def test_an_xmalab_folder_is_read_by_camera_number(data, tmp_path):
    numbered, whole = data / "faults/xmalab_folder/by_number", data / "faults/xmalab_folder/with_lut"
    assert_same(read_cameras(numbered)[0], read_cameras(numbered / "cube_lateral_MayaCam1.txt")[0])
    cameras = read_cameras(whole)
    assert len(cameras) == 2 and all(camera.distortion for camera in cameras)
    write_table(tmp_path / "cube.csv", ["x y z"], BEADS)
    for number, side in enumerate(("lateral", "dorsal"), 1):
        shutil.copy(
            whole / f"cube_cam{number}_MayaCam{number}.txt", tmp_path / f"cube_{side}_MayaCam{number}.txt"
        )
        table = np.loadtxt(whole / f"grid_cam{number}_LUT.csv", delimiter=",") + number
        write_table(tmp_path / f"grid_{side}_LUT.csv", None, table)
    for number, (camera, plain) in enumerate(zip(read_cameras(tmp_path), cameras, strict=True), 1):
        assert camera.distortion.shifts - plain.distortion.shifts == pytest.approx(number, abs=1e-3)
