import csv
import json
import signal

import numpy as np
import pytest
import tifffile
from scipy.spatial.distance import pdist

from foveate.cli.terminal import keeping_on_interrupt
from foveate.formats.cameras.mayacam import write_mayacam
from foveate.formats.points.read import read_points
from foveate.formats.points.xmalab import write_points3d
from foveate.progress import Progress
from foveate.simulate.heart import Heart
from foveate.study.saving import load_study, save_study
from tests.markers.scenes import SIZE, film, score

HEART = Heart(seed=1, frames=12, markers=12, size=SIZE)


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    """The arguments that name a simulated trial's files."""
    folder = tmp_path_factory.mktemp("trial")
    for video, camera in zip(film(HEART.points2d), HEART.cameras, strict=True):
        tifffile.imwrite(folder / f"{video.name}.tif", video.pixels)
        write_mayacam(folder / f"{video.name}.txt", camera)
    return [
        folder / "cam1.tif",
        folder / "cam2.tif",
        "--calibration",
        folder / "cam1.txt",
        folder / "cam2.txt",
    ]


def opened(path):
    study = load_study(path)
    for video in study.markers.videos:
        video.close()
    return study


def test_the_results_are_written_and_a_later_run_reuses_them(foveate, trial, tmp_path):
    out, detector = tmp_path / "out", tmp_path / "beads.detector"
    first = foveate("track", *trial, "--out", out, "--save-detector", detector)
    assert first.status == 0 and "Tracked 12 dark markers" in first.out and "calibration units" in first.out
    study = opened(out / "tracks.foveate")
    tracks = study.markers.tracks
    assert score(HEART.points2d, tracks)[:3] == (1, 0, 0)
    assert read_points(out / "points2d.csv").positions == pytest.approx(tracks.points2d)
    assert read_points(out / "points3d.csv").positions == pytest.approx(tracks.points3d)
    statuses = list(csv.DictReader((out / "status.csv").read_text().splitlines()))
    assert len(statuses) == 12 * 12 and statuses[0]["status"] == "both_views"

    write_points3d(tmp_path / "named.csv", HEART.names, HEART.points3d)
    again = "--detector", detector, "--names-from", tmp_path / "named.csv", "--unit", "mm", "--frames", 2, 9
    assert foveate("track", *trial, "--out", out, *again).status == 0
    points = read_points(out / "points3d.csv")
    order = [points.names.index(name) for name in HEART.names]
    assert points.positions[2:10, order] == pytest.approx(HEART.points3d[2:10], abs=0.3)
    assert np.isnan(points.positions[[0, 1, 10, 11]]).all()
    assert json.loads((out / "run.json").read_text("utf-8"))["length_unit"] == "mm"
    assert len(list(out.glob("*.foveate"))) == 1

    study = opened(out / "tracks.foveate")
    study.markers.tracks.names[0] = "mine"
    save_study(study, out / "tracks.foveate")
    assert "earlier1_tracks.foveate" in foveate("track", *trial, "--out", out, *again).out
    assert opened(out / "earlier1_tracks.foveate").markers.tracks.names[0] == "mine"


def test_a_refusal_is_one_line_and_writes_nothing(foveate, trial, tmp_path):
    for arguments, cause in (
        (trial[:-1], "two cameras"),
        ([tmp_path / "gone.avi", *trial[1:]], "gone.avi"),
        ([trial[1], trial[0], *trial[2:]], "swapped"),
    ):
        status, _, error = foveate("track", *arguments, "--out", tmp_path / "out")
        assert status == 2 and cause in error and error.count("\n") == 1
        assert not (tmp_path / "out").exists()


def test_the_pig_is_tracked_twice_as_precisely_as_its_published_points(foveate, data, tmp_path):
    pig = data / "markers/pig"
    videos = pig / "clip2/cam1.avi", pig / "clip2/cam2.avi"
    assert "y up" in foveate("track", *videos, "--calibration", pig / "dlt.csv", "--out", tmp_path).out
    tracks = opened(tmp_path / "tracks.foveate").markers.tracks
    result = score(read_points(pig / "clip2/points2d.csv").positions, tracks)
    assert result[:3] == (1, 0, 0)
    bodies = np.split(10 * tracks.points3d[:, result.order], 2, axis=1)
    assert np.mean([np.std([pdist(frame) for frame in body], axis=0) for body in bodies]) <= 0.046

    refusal = foveate(
        "track", *videos, "--calibration", pig / "undistorted_calibration", "--out", tmp_path / "no"
    )
    assert refusal.status == 2 and "undistorted" in refusal.err
    assert float(refusal.err.split("about ")[1].split()[0]) == pytest.approx(7.3, abs=1.5)


def test_the_heart_is_tracked_through_its_overlaps(foveate, data, tmp_path):
    heart = data / "markers/heart"
    files = heart / "cam1.tif", heart / "cam2.tif", "--calibration", heart / "cam1.txt", heart / "cam2.txt"
    assert foveate("track", *files, "--out", tmp_path).status == 0
    tracks = opened(tmp_path / "tracks.foveate").markers.tracks
    result = score(read_points(heart / "points2d.csv").positions, tracks)
    assert result.found >= 0.99 and result[1:3] == (0, 0)
    errors = tracks.points3d[:, result.order] - read_points(heart / "points3d.csv").positions
    assert np.nanmedian(np.linalg.norm(errors, axis=-1)) <= 0.06


def test_a_first_interrupt_keeps_the_frames_and_a_second_discards_them(capsys):
    with keeping_on_interrupt(Progress(), "Finding markers", "Keeping") as progress:
        progress.update(0.5, "Finding markers")
        signal.raise_signal(signal.SIGINT)
        assert progress.finish_early.is_set() and "Keeping" in capsys.readouterr().err
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
