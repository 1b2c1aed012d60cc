import numpy as np
import pytest
from PyQt6.QtCore import Qt
from PyQt6.QtGui import QImage
from PyQt6.QtWidgets import QPushButton

from foveate.formats.points.read import read_points3d
from foveate.gui.demo import Demo
from foveate.organs.compare import mask_dice
from foveate.simulate.heart import Heart
from foveate.simulate.knee import Knee
from foveate.study import demo
from foveate.study.saving import load_study
from tests.small_study import closing


def test_the_demo_writes_results_that_match_the_truth(foveate, tmp_path, monkeypatch):
    monkeypatch.setattr(demo, "TRAINING_SECONDS", 3)
    monkeypatch.setattr(demo, "TRAINING_HEADS", 2)
    monkeypatch.setattr(demo, "ORGANS", "D")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    outcome, out = foveate("demo"), tmp_path / "foveate-demo"
    assert outcome.status == 0 and "Dice" in outcome.out
    tracked, truth = read_points3d(out / "markers/points3d.csv").positions, Heart().points3d
    nearest = np.fmin.reduce(np.linalg.norm(truth[:, :, None] - tracked[:, None], axis=-1), axis=2)
    assert (nearest < 1).mean() > 0.95
    knee = np.loadtxt(out / "bones/joints.csv", delimiter=",", skiprows=1, usecols=range(3, 9))
    assert (
        np.median(np.abs(knee - Knee().joint(np.arange(60)))) < 0.3 and (out / "bones/lengths.csv").exists()
    )
    with closing(load_study(out / "demo.foveate")) as study:
        assert mask_dice(study.organs.organs[0].mask, study.organs.references[0].mask, None) > 0.85
        assert mask_dice(study.organs.organs[-1].mask, study.organs.references[-1].mask, None) > 0.85
        assert study.organs.organs[-1].is_completed
    assert (out / "organs/volumes.csv").exists() and QImage(str(out / "window.png")).width() > 1000


@pytest.mark.parametrize("title", ["Demo: a heart", "Demo: a knee", "Demo: a head"])
def test_a_cancelled_demo_goes_no_further(window, qtbot, title):
    (button,) = (one for one in window.findChildren(QPushButton) if one.text() == title)
    qtbot.mouseClick(button, Qt.MouseButton.LeftButton)
    with qtbot.waitSignal(window.findChild(Demo).ended, timeout=60_000):
        qtbot.mouseClick(window.job_bar.cancel, Qt.MouseButton.LeftButton)
    assert not (window.study.parts or window.jobs.busy)
