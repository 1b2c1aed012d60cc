from unittest.mock import Mock

import numpy as np
import pytest
from PyQt6.QtCore import Qt

from foveate.errors import InputError
from foveate.formats.cameras.read import read_cameras
from foveate.gui.calibration.dialog import CalibrationDialog
from foveate.gui.viewers.canvas import Pointer
from foveate.simulate.calibration import cube
from tests.calibration_files import CAMERAS, write_pictures


@pytest.fixture(scope="module")
def at(tmp_path_factory):
    return write_pictures(tmp_path_factory.mktemp("calibration"))


@pytest.fixture
def use():
    return Mock()


@pytest.fixture
def dialog(qtbot, use):
    made = CalibrationDialog(use=use)
    qtbot.addWidget(made)
    made.show()
    yield made
    made.jobs.join()


@pytest.fixture
def press(qtbot, dialog, answers):
    def act(button=None, *given):
        answers.extend(given)
        if button:
            qtbot.mouseClick(button, Qt.MouseButton.LeftButton)
        qtbot.waitUntil(lambda: not dialog.jobs.busy, timeout=300_000)

    return act


def test_one_camera_matches_itself_and_the_other_takes_four_clicks(dialog, use, press, drag, at, tmp_path):
    first, second = dialog.panes
    press(first.picture_button, at / "right.png")
    press(dialog.object_button, [at / "cube.csv"])
    press(first.grid_button, at / "grid.png")
    assert "px RMS" in first.status.text() and "holes" in first.status.text()
    press(second.picture_button, at / "plain.png")
    assert "Click four beads" in second.status.text() and not dialog.use_button.isEnabled()
    for bead, name in cube().references.items():
        assert second.bead.currentText() == f"Bead {bead + 1} {name}"
        drag(second.view.canvas, tuple(CAMERAS[1].project(cube().beads[bead])))
    press()
    x, y = first.result.expected[5]
    assert first.view.describe(Pointer(x, y), 0).startswith("Bead 6: used")
    dialog.grab()
    dialog.units.setCurrentText("cm")
    press(dialog.save_button, tmp_path)
    use.side_effect = [InputError("It does not fit these tracks"), None]
    press(dialog.use_button)
    assert dialog.isVisible() and "does not fit" in dialog.message.text()
    press(dialog.use_button)
    assert not dialog.isVisible() and use.call_args.args == (dialog.cameras, "cm")
    inside = (cube().beads + 9.75) / 2
    for found, truth in zip(dialog.cameras + read_cameras([tmp_path]), CAMERAS * 2, strict=True):
        assert np.abs(found.project(inside) - truth.project(inside)).max() < 0.1


def test_a_wrong_file_is_one_line_and_the_dialog_goes_on(dialog, press, at):
    press(dialog.object_button, [at / "grid.png"])
    assert "grid.png" in dialog.message.text()
    press(dialog.panes[0].picture_button, at / "right.png")
    press(dialog.panes[0].grid_button, at / "left.png")
    assert "no regular grid" in dialog.panes[0].status.text()
    press(dialog.object_button, [at / "cube.csv"])
    assert dialog.panes[0].result.rms_px < 0.1
