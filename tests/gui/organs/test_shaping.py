"""Completion, the 3D tools and turning, by real clicks and keys."""

import numpy as np
import pytest
from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QAbstractSpinBox, QLineEdit, QSlider

from foveate.formats.labels.read import read_labels
from foveate.formats.scans.read import read_scan
from foveate.gui.scene.shapes import Viewpoint
from foveate.organs.measures import measure
from foveate.study.organs import shaping
from foveate.study.organs.edits import accept_all
from foveate.study.organs.results.exports import export_organs
from foveate.study.organs.teaching import teaching_case
from foveate.study.saving import load_study, save_study

SHIFT = Qt.KeyboardModifier.ShiftModifier
CENTRE, BLOCK = np.array([10, -10, 0]), 11**3
ROUND = 5.5 * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])


@pytest.fixture
def block(user, blocks):
    """The bright block, by one click of the wand."""
    user.open(blocks)
    user.trace(CENTRE)
    user.press("W", "block")
    user.trace(CENTRE)
    user.wait()
    assert user.session.selected.mask.count() == BLOCK
    return user.session.selected


def test_three_outlines_and_one_key_give_the_organ_which_teaches_and_is_saved(user, blocks, tmp_path):
    user.open(blocks)
    user.trace(CENTRE)
    user.press("P", "block")
    for view, across in ("Axial", 2), ("Sagittal", 0), ("Coronal", 1):
        user.trace(*(CENTRE + np.insert(ROUND, across, 0, 1)), view=view)
    entry, outlined = user.session.selected, user.session.selected.mask.count()
    user.press("G")
    assert entry.mask.count() == pytest.approx(BLOCK, rel=0.05)
    (taught,) = teaching_case(user.session.part).organs
    assert taught.known is None and taught.mask.count() == entry.mask.count()

    whole, labelled, drawn = entry.mask.count(), entry.labelled, entry.drawn.count()
    user.scroll_to(user.views["Axial"].index + 4)
    user.press("E")
    user.trace((14, -14, 0), (14, -12, 0))
    assert entry.labelled == labelled and 0 < entry.drawn.count() - drawn < 30
    assert entry.mask.count() < whole
    save_study(user.window.study, tmp_path / "block.foveate")
    assert load_study(tmp_path / "block.foveate").organs.organs[0].is_completed
    user.press("Ctrl+Z")
    assert entry.mask.count() == whole
    user.press("Ctrl+Z")
    assert entry.mask.count() == outlined and not entry.is_completed


def test_scribbles_label_no_slice_and_need_both_sides(user, blocks):
    user.open(blocks)
    user.press("S", "block")
    user.trace((7, -10, 0), (13, -10, 0))
    user.press("G")
    assert "outside" in user.window.banner.text()
    user.trace(*(CENTRE + np.insert(1.6 * ROUND[[0, 1, 2, 3, 0]], 2, 0, 1)), modifiers=SHIFT)
    user.press("G")
    assert not user.session.selected.labelled
    assert user.session.selected.mask.count() == pytest.approx(BLOCK, rel=0.2)


def test_each_tool_is_one_step_of_undo_and_takes_back_a_verdict(user, block):
    user.press("Ctrl+N", "ball")
    user.press("B")
    user.click(user.page.views.options.ball_box)
    user.page.views.options.size_box.setValue(4)
    user.trace((15, -10, 0))
    ball = user.session.selected
    assert ball.mask.count() == 33 and not ball.labelled
    user.session.select(block)
    user.session.do(accept_all(user.session.part))
    for title, answer, count in (
        ("Grow…", 1.0, BLOCK + 6 * 11**2),
        ("Shrink…", 2.0, 7**3),
        ("Remove small islands…", 2.0, 0),
        ("Add another organ…", "ball", BLOCK + 10),
        ("Intersect with another organ…", "ball", 23),
        ("Subtract another organ…", "ball", BLOCK - 23),
    ):
        user.choose(title, answer)
        assert block.mask.count() == count and block.review == "not reviewed"
        user.press("Ctrl+Z")
        assert block.mask.count() == BLOCK and block.review == "accepted"


def test_a_threshold_takes_the_greys_dragged_over(user, blocks):
    user.open(blocks)
    user.press("T", "block")
    user.trace((8, -10, 0), (12, -10, 0))
    user.click(user.page.views.options.apply)
    assert user.session.selected.mask.count() == BLOCK


@pytest.mark.parametrize(("modifiers", "centroid"), [(Qt.KeyboardModifier.NoModifier, 7.5), (SHIFT, 13)])
def test_scissors_cut_along_the_line_of_sight(user, block, modifiers, centroid):
    canvas = user.page.views.scene.canvas
    canvas.viewpoint = Viewpoint(centre=CENTRE, radius=12)
    user.press("K")
    lasso = np.array([(10.5, 0, -9), (20, 0, -9), (20, 0, 9), (10.5, 0, 9)])
    user.drag(
        canvas, *canvas.viewpoint.project(lasso, (canvas.width(), canvas.height())), modifiers=modifiers
    )
    user.wait()
    np.testing.assert_allclose(measure(block.mask, user.session.scan).centroid, (centroid, -10, 0))


def test_a_turned_scan_is_saved_so_and_its_exports_still_lie_on_the_file(user, block, blocks, tmp_path):
    user.choose("A quarter turn clockwise in this view")
    user.wait()
    np.testing.assert_allclose(user.session.analysis.latest(block).measures.centroid, (10, 10, 0))
    user.choose("Mirror this view from side to side")
    save_study(user.window.study, tmp_path / "turned.foveate")
    part = load_study(tmp_path / "turned.foveate").organs
    np.testing.assert_allclose(measure(part.organs[0].mask, part.scan).centroid, (-10, 10, 0))
    export_organs(part, tmp_path / "block.nii.gz")
    for scan in read_scan(blocks), part.scan:
        np.testing.assert_array_equal(
            read_labels(tmp_path / "block.nii.gz", scan)[0].mask.full(), scan.voxels > 0
        )
    user.choose("As its file says")
    np.testing.assert_allclose(user.session.point, CENTRE)


def test_a_button_that_goes_hands_the_keyboard_to_no_field(user, block):
    user.press("T")
    button = user.page.organs.accept_all_button
    button.setFocus()
    user.click(button)
    assert not button.isEnabled() and not isinstance(
        user.window.focusWidget(), QAbstractSpinBox | QLineEdit | QSlider
    )


def test_an_axis_is_drawn_only_inside_its_organ(user, block):
    box = tuple(slice(side.start + 2, side.stop - 2) for side in block.mask.box)
    hollow = block.mask.trimmed()
    hollow.write(box, False)
    user.session.do(shaping.change(block, hollow, "Hollow"))
    user.wait()
    heights = user.page.views.scene.shapes["axis"].points[:, 2]
    assert 3.4 < np.nanmin(abs(heights)) <= np.nanmax(abs(heights)) < 5
