import numpy as np
import pytest
from PyQt6.QtCore import Qt
from PyQt6.QtTest import QTest

from foveate.markers.detection.training import train_detector
from foveate.markers.tracks import Source, Tracks
from foveate.study.markers.setup import set_detector
from foveate.study.saving import load_study, save_study

LEFT, SHIFT = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.ShiftModifier


@pytest.fixture(scope="session")
def detector(heart_videos):
    return train_detector(heart_videos)


@pytest.fixture
def trained(space, detector):
    space.session.do(set_detector(space.session.part, detector))
    return space


def test_tracking_again_carries_one_correction_and_keeps_a_deletion(trained, heart, drag, press):
    tracks = trained.session.tracks
    tracks.points2d[5:, 0], tracks.source[5:, 0] = np.nan, Source.MISSING
    press("Down", "Down", "Del", "Down", "Ctrl+Del")
    point = heart.points2d[0, 3, 0]
    drag(trained.views[0].canvas, point, point + 20, point + 0.4, modifiers=SHIFT)
    press("R")
    tracks = trained.session.tracks
    assert tracks.names == list("abdefgh")
    assert tracks.points3d[5:, 0] == pytest.approx(heart.points3d[5:, 0], abs=0.5)
    assert np.isnan(tracks.points2d[0, 1]).all()
    assert tracks.points2d[0, 2, 0] == pytest.approx(point + 0.4)
    press("Ctrl+Z")
    assert np.isnan(trained.session.tracks.points2d[5:, 0]).all()


def test_a_training_is_watched_kept_and_its_mistakes_visited(space, settle):
    panel, part = space.training, space.session.part
    part.truth = Tracks.empty(part.frames, ["where there is none"])
    part.truth.points2d[7, 0, 1] = 30, 30
    space.reveal("Training")
    panel.options.fields["steps"].setValue(100)
    QTest.mouseClick(panel.train, LEFT)
    settle(space.shell)
    assert space.session.part.detector is panel.runs[0].model
    assert panel.response.canvas.pixels.shape == (288, 384, 3)
    panel.mistakes.setFocus(Qt.FocusReason.TabFocusReason)  # As when Train is disabled and hands it on.
    settle(space.shell)
    assert (panel.worst.chosen, space.session.frame) == (None, 0)
    QTest.keyClick(panel.mistakes, Qt.Key.Key_Down)
    QTest.keyClick(panel.mistakes, Qt.Key.Key_Up)
    settle(space.shell)
    assert (panel.worst.chosen.view, space.views[1].shown.frame) == (1, 7)
    assert space.views[1].canvas.centre.x() == panel.worst.chosen.x


def test_the_threshold_moves_the_brackets_and_counts_against_reviewed_frames(trained, press, settle):
    press("V")
    trained.reveal("Threshold")
    panel = trained.threshold.panel
    QTest.mouseClick(panel.measure_button, LEFT)
    settle(trained.shell)
    assert [curve.name for curve in panel.curves] == [
        "Default network",
        "The paper's network",
        "Template matching",
    ]
    assert panel.truth.text() == "Scored on 16 checked points in 2 images."
    assert panel.curves[0].area > 0.8
    brackets = sum(len(each.passed) for each in panel.detections)
    assert brackets == pytest.approx(sum(panel.curves[0].counts(panel.threshold)[:2]), abs=2)

    QTest.keyClick(panel.slider, Qt.Key.Key_Home)
    assert trained.session.part.settings.threshold == 0
    assert sum(len(each.passed) for each in panel.detections) > brackets
    press("Ctrl+Z")
    assert sum(len(each.passed) for each in panel.detections) == brackets
    trained.reveal("Markers")
    settle(trained.shell)
    assert not panel.detections[0].passed


def test_a_detector_is_saved_and_loaded(trained, heart_videos, detector, answers, settle, tmp_path):
    answers.append(tmp_path / "beads.detector")
    trained.shell.action("Save detector…").trigger()
    trained.shell.action("Discard detector").trigger()
    assert trained.session.part.detector is None
    trained.open_files([tmp_path / "beads.detector"])
    settle(trained.shell)
    save_study(trained.shell.study, tmp_path / "a.foveate")
    frame = heart_videos[0].frame(3)
    assert load_study(tmp_path / "a.foveate").markers.detector.detect(frame) == pytest.approx(
        detector.detect(frame)
    )


def test_detections_export_as_the_command_writes_them(trained, heart, answers, settle, tmp_path):
    answers.extend(["Camera 2", tmp_path / "found.csv"])
    trained.shell.action("Detections in every frame…").trigger()
    settle(trained.shell)
    found = np.genfromtxt(tmp_path / "found.csv", delimiter=",", names=True)
    assert found.dtype.names == ("frame", "x", "y", "score")
    last = found[found["frame"] == 19]
    apart = np.linalg.norm(heart.points2d[19, :, 1, None] - np.c_[last["x"], last["y"]], axis=-1)
    assert np.median(apart.min(axis=1)) < 0.3
