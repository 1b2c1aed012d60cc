import sys

import numpy as np
import pytest
from PyQt6.QtCore import QPoint, Qt
from PyQt6.QtGui import QWheelEvent

from foveate.gui import pictures
from foveate.gui.loader import Loader
from foveate.gui.scene.renderer import Renderer
from foveate.gui.scene.shapes import Lines, Spheres
from foveate.gui.viewers import view3d
from foveate.gui.viewers.image_view import ImageView


@pytest.fixture
def view(qtbot):
    made = ImageView("Axial", "mm")
    qtbot.addWidget(made)
    made.resize(400, 400)
    made.show()
    made.canvas.set_image(np.arange(600, dtype=np.int16).reshape(20, 30) - 300, (0.5, 2.0))
    return made


def grey_at(canvas, x, y):
    return canvas.grab().toImage().pixelColor(canvas.to_screen(x, y).toPoint()).red()


@pytest.mark.parametrize("kind", [np.uint8, np.uint16, np.int16, np.float32])
def test_a_pixel_is_drawn_at_its_coordinates_with_the_levels(view, kind):
    pixels = np.full((21, 31), 10, kind)
    pixels[7, 12] = 60
    view.canvas.set_image(pixels)
    view.canvas.set_levels((10, 110))
    greys = [grey_at(view.canvas, 12 + x, 7 + y) for x, y in [(-0.3, -0.3), (0.3, 0.3), (0.7, 0), (0, -0.7)]]
    assert greys == [127, 127, 0, 0]


def test_the_ruler_and_readout_respect_the_pixel_size(view, qtbot, drag):
    qtbot.mouseClick(view.ruler_button, Qt.MouseButton.LeftButton)
    drag(view.canvas, (4, 3), (10, 5))
    assert view.distance(*view.ruler.ends) == pytest.approx(5)
    assert view.readout.text() == "x 10.0   y 5.0 px   value -140"


def test_zooming_keeps_the_point_under_the_mouse_and_dragging_pans(view, qapp, drag):
    canvas, at = view.canvas, view.canvas.to_screen(5, 6)
    idle = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase, False
    qapp.sendEvent(canvas, QWheelEvent(at, at, QPoint(), QPoint(0, 360), *idle))
    assert canvas.zoom > 1.5 and (canvas.to_screen(5, 6) - at).manhattanLength() < 1e-6
    target = canvas.to_screen(9, 8)
    drag(canvas, (5, 6), (9, 8))
    assert (canvas.to_screen(5, 6) - target).manhattanLength() < 1e-6


def test_right_drag_widens_the_window(view, drag):
    view.canvas.set_levels((-100, 100))
    drag(view.canvas, (5, 6), (25, 6), button=Qt.MouseButton.RightButton)
    low, high = view.canvas.levels
    assert high > 120 and low == pytest.approx(-high)


def test_a_private_caption_is_on_screen_and_in_no_picture(view, answers, tmp_path):
    bare = view.picture()
    view.set_caption("top left", "Doe^Jane", private=True)
    assert view.canvas.grab().toImage() != bare
    answers.append(tmp_path / "view.png")
    view.export()
    np.testing.assert_array_equal(
        pictures.to_array(type(bare)(str(tmp_path / "view.png"))), pictures.to_array(bare)
    )


@pytest.fixture
def scene(qtbot):
    made = view3d.View3D("Nothing yet")
    qtbot.addWidget(made)
    made.resize(240, 300)
    made.show()
    yield made
    for loader in made.findChildren(Loader):
        loader.close()


POINTS = np.array([[0, 0, 0], [10, 2, 3], [np.nan] * 3, [-4, 5, 9]])
BALLS = Spheres(POINTS, np.array([(255, 0, 0), (0, 255, 0), (0, 0, 0), (0, 0, 255)]), 1.0)


def test_shapes_are_drawn_and_picked_where_they_project(scene, settle, drag):
    scene.set_shapes({"balls": BALLS, "trail": Lines(POINTS + 5, (200, 200, 200))})
    settle(scene)
    if "OpenGL" in scene.hinted.hint:
        pytest.skip("no OpenGL")
    canvas, picks = scene.canvas, []
    drag(canvas, (100, 100), (130, 110))
    settle(scene)
    places = canvas.viewpoint.project(POINTS[[0, 1, 3]], (canvas.width(), canvas.height()))
    pixels = pictures.to_array(canvas.grab().toImage())
    assert [pixels[int(y), int(x)].argmax() for x, y in places] == [0, 1, 2]
    scene.picked.connect(lambda *hit: picks.append(hit))
    drag(canvas, places[1])
    settle(scene)
    assert picks[0][0] == "balls" and np.linalg.norm(picks[0][1] - POINTS[1]) < 1.1


def test_the_3d_ruler_measures_between_centres_and_the_readout_follows_the_mouse(scene, settle, drag, qtbot):
    scene.set_shapes({"balls": BALLS})
    settle(scene)
    if "OpenGL" in scene.hinted.hint:
        pytest.skip("no OpenGL")
    canvas = scene.canvas
    qtbot.mouseClick(scene.ruler_button, Qt.MouseButton.LeftButton)
    with qtbot.assertNotEmitted(scene.picked):
        for point in POINTS[:2]:
            drag(canvas, (100, 100), (130, 110))
            drag(canvas, canvas.viewpoint.project(point, (canvas.width(), canvas.height())) + 2)
            settle(scene)
    assert (canvas.length, scene.readout.text()) == ("10.63 mm", "balls   10.00, 2.00, 3.00 mm")


def test_without_opengl_the_view_says_why(scene, settle, monkeypatch):
    monkeypatch.setattr(view3d, "RENDERER", Renderer([sys.executable, "-c", "raise SystemExit(139)"]))
    scene.set_shapes({"balls": BALLS})
    settle(scene)
    assert "needs OpenGL" in scene.hinted.hint and scene.picture() is None
