from dataclasses import replace

import numpy as np
import pytest
import tifffile

from foveate.formats.cameras.read import read_cameras
from foveate.formats.points.read import read_points3d
from foveate.markers.calibration.target import Target
from foveate.simulate.calibration import cube, render_target
from tests.calibration_files import CAMERAS, write_pictures


@pytest.fixture(scope="module")
def at(tmp_path_factory):
    return write_pictures(tmp_path_factory.mktemp("calibration"))


def assert_true_cameras(paths):
    inside = (cube().beads + 9.75) / 2
    for found, truth in zip(read_cameras(paths), CAMERAS, strict=True):
        assert np.abs(found.project(inside) - truth.project(inside)).max() < 0.1
        assert np.abs(replace(found, distortion=None).project(inside) - truth.project(inside)).max() > 0.3


def test_the_files_carry_the_distortion_however_they_are_given(foveate, at, tmp_path):
    grids = ["--grid", at / "grid.png"] * 2
    outcome = foveate(
        "calibrate", at / "right.png", at / "left.png", *grids, "--object", at / "cube.csv", "--out", tmp_path
    )
    assert (outcome.status, outcome.out.count("px RMS")) == (0, 2)
    for paths in (
        [tmp_path],
        [tmp_path / "dlt.csv"],
        sorted(tmp_path.glob("*.txt")),
        sorted(tmp_path.glob("[!.]*")),
    ):
        assert_true_cameras(paths)


def test_an_ambiguous_picture_writes_nothing_until_four_beads_are_picked(foveate, at, tmp_path):
    line = "calibrate", at / "right.png", at / "plain.png", "--object", at / "cube.csv", "--out", tmp_path
    outcome = foveate(*line)
    assert (outcome.status, list(tmp_path.iterdir())) == (2, [])
    assert "plain.png" in outcome.err and "--pick 2:BEAD:X,Y" in outcome.err
    assert foveate(*line, "--pick", "3:1:5,5").status == 2
    picks = {bead: CAMERAS[1].project(cube().beads[bead - 1]) for bead in (1, 4, 13, 64)}
    assert foveate(*line, *(f"--pick=2:{bead}:{x:.0f},{y:.0f}" for bead, (x, y) in picks.items())).status == 0
    assert_true_cameras([tmp_path])
    for path in tmp_path.glob("*.txt"):
        path.write_text(path.read_text() + "\n")
    again = foveate(*line, *(f"--pick=2:{bead}:{x:.0f},{y:.0f}" for bead, (x, y) in picks.items()))
    assert again.out.count("is kept as earlier1_") == 2
    assert_true_cameras([tmp_path])


def test_tracking_uses_the_calibration_with_its_distortion(foveate, at, tmp_path):
    rng = np.random.default_rng(3)
    start = np.c_[rng.uniform(2, 17.5, 6), np.linspace(1, 18.5, 6), rng.uniform(2, 17.5, 6)]
    truth = start + np.linspace(0, 1, 12)[:, None, None] * rng.normal(0, 0.4, (6, 3))
    videos = [tmp_path / "1.tif", tmp_path / "2.tif"]
    for path, camera in zip(videos, CAMERAS, strict=True):
        tifffile.imwrite(
            path, np.array([render_target(camera, Target(now), seed=seed) for seed, now in enumerate(truth)])
        )
    foveate(
        "calibrate", at / "right.png", at / "left.png", "--object", at / "cube.csv", "--out", tmp_path / "c"
    )
    files = sorted((tmp_path / "c").glob("[!.]*"))
    outcome = foveate("track", *videos, "--calibration", *files, "--out", tmp_path / "t")
    assert outcome.status == 0, outcome.err
    found = read_points3d(tmp_path / "t/points3d.csv").positions
    misses_cm = np.linalg.norm(found[:, :, None] - truth[:, None], axis=-1).min(axis=1)
    assert misses_cm.max() < 0.02
