import numpy as np
import pytest
from PyQt6.QtCore import Qt
from PyQt6.QtGui import QKeySequence
from PyQt6.QtTest import QTest

from foveate.formats.scans.write import write_scan
from foveate.organs.image.scan import Grid, Scan


class User:
    """Works the Organs workspace with keys and the mouse, waiting for each result."""

    def __init__(self, window, qtbot, settle, drag, answers):
        self.window, self.drag, self.answers, self._qtbot, self._settle = window, drag, answers, qtbot, settle
        window.show_page("organs")
        self.page = window.current
        self.session, self.views = self.page.session, self.page.views.slices
        self.page.views.scene.hide()  # Only the test of 3D needs to draw it.

    def wait(self):
        self._settle(self.window)
        self._qtbot.waitUntil(lambda: self.session.analysis.is_current, timeout=60_000)

    def open(self, *paths):
        self.window.open_files(paths)
        self.wait()

    def press(self, keys, *answers):
        self.answers.extend(answers)
        QTest.keySequence(self.window, QKeySequence(keys))
        self._settle(self.window)

    def choose(self, title, *answers):
        self.answers.extend(answers)
        self.window.refresh_actions()
        assert self.window.action(title).isEnabled()
        self.window.action(title).trigger()
        self._settle(self.window)

    def click(self, widget):
        QTest.mouseClick(widget, Qt.MouseButton.LeftButton)
        self._settle(self.window)

    def scroll_to(self, index, view="Axial"):
        slider = self.views[view].slider
        self.drag(slider, (slider.x_of(index), 8))
        assert self.views[view].index == index

    def trace(self, *points, view="Axial", **options):
        """Drag through patient points."""
        shown = self.views[view]
        self.drag(shown.canvas, *shown.plane.to_view(np.array(points, float), shown.index), **options)


@pytest.fixture
def user(window, qtbot, settle, drag, answers):
    return User(window, qtbot, settle, drag, answers)


@pytest.fixture
def blocks(tmp_path):
    """A CT stored as sagittal slices of 1 mm voxels round the origin, with a bright block on the left."""
    affine = np.array([[-1.0, 0, 0, 20], [0, 0, 1, -25], [0, -1, 0, 15], [0, 0, 0, 1]])
    grid = Grid.from_affine((41, 31, 51), affine)
    points = grid.to_patient(np.moveaxis(np.indices(grid.shape), 0, -1))
    voxels = np.where((abs(points - [10, -10, 0]) <= 5).all(-1), 200, -1000).astype(np.int16)
    write_scan(tmp_path / "blocks.nii.gz", Scan(voxels, grid))
    return tmp_path / "blocks.nii.gz"
