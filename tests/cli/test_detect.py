import csv

import numpy as np
import pytest
import tifffile

from foveate.errors import InputError
from foveate.formats.archive import write_archive
from foveate.formats.detector import KIND, VERSION, pack_detector, read_detector
from foveate.formats.points.xmalab import write_points2d
from foveate.simulate.heart import Heart

HEART = Heart(seed=1, frames=9, markers=14)


def film(path, heart):
    tifffile.imwrite(path, np.array(list(heart.videos[0].frames())), photometric="minisblack")
    return path


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return film(tmp_path_factory.mktemp("detect") / "cam1.tif", HEART)


def rows(path):
    assert path.read_text().startswith("frame,x,y,score\n")
    return np.loadtxt(path, delimiter=",", skiprows=1)


def errors(found):
    return np.linalg.norm(HEART.points2d[found[:, 0].astype(int), :, 0] - found[:, None, 1:3], axis=2).min(
        axis=1
    )


def test_detect_saves_a_detector_that_repeats_the_result_in_a_region(foveate, video, tmp_path):
    out, saved = tmp_path / "found.csv", tmp_path / "heart.detector"
    outcome = foveate("detect", video, "--out", out, "--save-detector", saved)
    assert outcome.status == 0
    assert "dark markers" in outcome.out
    found = rows(out)
    assert np.sum(errors(found) < 1) > 0.9 * 14 * 9

    foveate("detect", video, "--out", out, "--detector", saved, "--frames", 2, 4, "--region", 0, 0, 200, 288)
    expected = found[(found[:, 0] >= 2) & (found[:, 0] <= 4) & (found[:, 1] < 200)]
    assert rows(out) == pytest.approx(expected, abs=0.05)
    foveate("detect", video, "--out", out, "--detector", saved, "--markers", 5)
    assert np.bincount(rows(out)[:, 0].astype(int)).tolist() == [5] * 9
    foveate("detect", video, "--out", out, "--detector", saved, "--all")
    assert rows(out)[:, 3].min() < 0.01

    header, arrays = pack_detector(read_detector(saved))
    write_archive(saved, KIND, VERSION, header, arrays | {"network.0.weights": np.ones((9, 64))})
    with pytest.raises(InputError, match=r"heart\.detector: the detector is damaged"):
        read_detector(saved)


def test_the_template_method_is_saved_and_reused_too(foveate, video, tmp_path):
    first, second, saved = tmp_path / "1.csv", tmp_path / "2.csv", tmp_path / "t.detector"
    foveate("detect", video, "--out", first, "--method", "template", "--all", "--save-detector", saved)
    foveate("detect", video, "--out", second, "--detector", saved, "--all")
    assert first.read_text() == second.read_text()
    assert np.sum(errors(rows(first)) < 1) > 0.8 * 14 * 9


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--frames", 20, 30], "outside its frames 0 to 8"),
        (["--frames", -3, 7], "outside its frames 0 to 8"),
        (["--region", 500, 0, 900, 100], "the region holds less than"),
        (["--region", "nan", 0, 900, 100], "the region holds less than"),
        (["--bright"], "no markers found"),
    ],
)
def test_bad_choices_get_one_line_and_no_file(foveate, video, tmp_path, options, cause):
    outcome = foveate("detect", video, "--out", tmp_path / "found.csv", *options)
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert "cam1.tif" in outcome.err
    assert cause in outcome.err
    assert not list(tmp_path.iterdir())


def test_reproduce_sets_a_given_video_beside_the_paper(foveate, video, tmp_path, qapp):
    write_points2d(tmp_path / "truth.csv", HEART.names, HEART.points2d)
    outcome = foveate(
        "reproduce",
        "markers",
        "--out",
        tmp_path,
        "--quick",
        "--video",
        video,
        "--truth",
        tmp_path / "truth.csv",
    )
    assert outcome.status == 0
    tables = {
        n: list(csv.DictReader((tmp_path / f"table{n}.csv").read_text("utf-8").splitlines()))
        for n in (1, 2, 3)
    }
    assert len(tables[1]) == 27
    assert tables[1][2]["Paper's mean"] == "0.9988"
    areas = {row["Detector"]: float(row["Image 1"]) for row in tables[2]}
    assert areas["Foveate's default"] > areas["Template matching"]
    assert tables[3][4]["Paper's 2"] == "0.831"
    assert (tmp_path / "roc.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "report.pdf").read_bytes().startswith(b"%PDF")


def test_reproduce_needs_truth_for_a_video(foveate, video, tmp_path):
    outcome = foveate("reproduce", "markers", "--out", tmp_path, "--video", video)
    assert outcome.status == 2
    assert "needed together" in outcome.err
