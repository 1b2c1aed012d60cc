"""The views and tools, by real clicks and keys, on a small scan whose slices are sagittal."""

import csv
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from pypdf import PdfReader
from PyQt6.QtCore import Qt
from PyQt6.QtTest import QTest

from foveate.formats.labels.read import read_labels
from foveate.gui import pictures
from foveate.organs.image.scan import Grid, Identity, Scan
from foveate.organs.measures import measure
from foveate.study.organs.part import OrgansPart
from foveate.study.study import Study
from tests.scan_files import write_dicom

SHIFT = Qt.KeyboardModifier.ShiftModifier


def square(x, y, half, z=0):
    return [
        (x - half, y - half, z),
        (x + half, y - half, z),
        (x + half, y + half, z),
        (x - half, y + half, z),
    ]


def measured(user):
    return measure(user.session.selected.mask, user.session.scan)


@pytest.fixture
def drawn(user, blocks):
    """An organ of 11 × 11 voxels on the middle axial slice."""
    user.open(blocks)
    user.press("P", "=cyst, <b>")
    user.trace(*square(10, -10, 5.5))
    return user.session.selected


def test_a_click_links_the_views_and_the_left_is_on_the_right(user, blocks):
    user.open(blocks)
    user.trace((10, -10, 0))
    np.testing.assert_allclose(user.session.point, (10, -10, 0))
    assert user.views["Axial"].readout.text().startswith("200 HU   L 10.0  A 10.0")
    for name, is_right in ("Axial", True), ("Coronal", True), ("Sagittal", False):
        pixels = user.views[name].canvas.pixels
        assert (np.nonzero(pixels > 0)[1].mean() > pixels.shape[1] / 2) == is_right
    user.press("Up")
    assert user.session.point[2] == pytest.approx(1)
    user.press("2")
    assert {view.canvas.levels for view in user.views.values()} == {(-1350, 150)}
    user.press("R")
    user.trace((10, -10, 1), (13, -10, 1))
    assert set(user.views["Axial"].tool.values()) == {200}


def test_each_tool_changes_the_voxels_under_it_and_is_undone(user, drawn):
    assert drawn.mask.count() == 121
    np.testing.assert_allclose(measured(user).centroid, (10, -10, 0))
    user.trace(*square(10, -10, 2.5), modifiers=SHIFT)
    assert drawn.mask.count() == 121 - 25
    user.press("F")
    user.trace((10, -10, 0))
    assert drawn.mask.count() == 121
    user.press("E")
    user.page.views.options.size_box.setValue(2.5)
    user.trace((0, -10, 0), (19, -10, 0))
    assert drawn.mask.count() == 121 - 33
    user.press("Del")
    assert not drawn.mask.count() and not drawn.labelled
    user.press("B")
    user.trace((-10, 0, -10), (-10, 0, 10), view="Coronal")
    np.testing.assert_allclose(measured(user).extent, (3, 1, 23))
    for _ in range(5):
        user.press("Ctrl+Z")
    assert drawn.mask.count() == 121


def test_clicked_corners_close_with_enter_and_fill_follows_the_grey(user, drawn):
    user.scroll_to(user.views["Axial"].index + 4)
    for corner in square(-10, 10, 3.5, -4):
        user.trace(corner)
    user.trace((0, 20, -4))
    for key in Qt.Key.Key_Backspace, Qt.Key.Key_Return:
        QTest.keyClick(user.views["Axial"].canvas, key)
    assert drawn.mask.count() == 121 + 49
    user.press("F")
    user.trace((10, -10, -4))
    assert 81 <= drawn.mask.count() - 170 <= 121


def test_interpolation_fills_the_gap_and_the_study_opens_again(user, drawn, tmp_path):
    user.press("PgUp")
    user.trace(*square(10, -10, 5.5, 10))
    user.press("I")
    user.wait()
    assert user.page.organs.tree.topLevelItem(0).text(1) == "1.33"
    QTest.keyClicks(user.page.organs.comment, "a b")
    user.press("Ctrl+S", tmp_path / "cyst.foveate")
    user.press("Ctrl+Z")
    assert drawn.comment == "" and drawn.mask.count() == 11**3
    user.press("Ctrl+W", "Discard")
    user.open(tmp_path / "cyst.foveate")
    again = user.session.selected
    assert (again.name, again.comment, again.labelled) == (drawn.name, "a b", drawn.labelled)
    np.testing.assert_array_equal(again.mask.full(), drawn.mask.full())


def test_a_click_in_3d_moves_the_slices_into_the_organ(user, drawn, qtbot):
    scene = user.page.views.scene
    scene.show()
    user.session.move_to(np.zeros(3))
    qtbot.waitUntil(lambda: bool(scene.shapes), timeout=60_000)
    user.wait()
    if scene.picture() is None:
        pytest.skip(scene.hinted.hint)
    user.drag(scene.canvas, (scene.canvas.width() / 2, scene.canvas.height() / 2))
    user.wait()
    assert user.session.holds_cursor(drawn)


def test_exports_leave_out_a_rejected_organ_and_spare_the_scan(user, drawn, blocks, tmp_path):
    user.press("Ctrl+N", "wrong")
    user.trace(*square(10, -10, 2.5))
    user.press("Ctrl+E", tmp_path / "both.nii.gz")
    assert "both_overlaps.seg.nrrd holds each whole" in user.window.banner.text()
    user.click(user.page.organs.reject_button)
    user.press("Ctrl+E", tmp_path / "one.nii.gz")
    (organ,) = read_labels(tmp_path / "one.nii.gz", user.session.scan)
    np.testing.assert_array_equal(organ.mask.full(), drawn.mask.full())
    user.choose("Surfaces…", tmp_path / "cyst.stl")
    user.choose("Cross-sections…", tmp_path / "sections.csv")
    user.choose("Scan…", tmp_path / "copy.nrrd")
    assert {"cyst.stl", "sections.csv", "copy.nrrd"} <= {path.name for path in tmp_path.iterdir()}
    user.choose("Measures…", tmp_path / "volumes.csv")
    rows = list(csv.DictReader((tmp_path / "volumes.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["volume_ml"], row["review"]) for row in rows] == [
        ("0.121", "not reviewed"),
        ("", "rejected"),
    ]
    user.press("Ctrl+E", blocks)
    assert "is an input" in user.window.banner.text()


def test_the_patient_is_on_screen_but_in_no_file(user, blocks, tmp_path):
    part = OrgansPart.open(blocks)
    part.scan = replace(part.scan, identity=Identity("Doe^Jane", "19700102", "Private series"))
    user.window.start_study(Study(organs=part))
    user.press("B", "cyst")
    user.trace((0, 0, 0))
    view = user.views["Axial"]
    shown, exported = view.canvas.grab().toImage(), view.picture()
    user.press("Ctrl+I")
    assert view.picture() == exported and view.canvas.grab().toImage() != shown
    user.press("Ctrl+I")
    user.press("Ctrl+P", tmp_path / "report.pdf")
    written = PdfReader(tmp_path / "report.pdf").pages[0].extract_text() + repr(part.pack())
    assert "cyst" in written and not any(word in written for word in ("Doe", "1970", "Private", "blocks"))


def test_it_asks_for_a_missing_spacing_and_invents_no_sides(user, tmp_path):
    tifffile.imwrite(tmp_path / "stack.tif", np.ones((5, 20, 30), np.uint16), photometric="minisblack")
    user.answers.extend(["1 2", "0,5 0,25 3"])
    user.open(tmp_path / "stack.tif")
    assert user.session.scan.grid.spacing.tolist() == [3, 0.25, 0.5]
    assert user.views["Axial"].title.text() == "Slice  3/5"
    user.press("Ctrl+S", tmp_path / "stack.foveate")
    user.press("Ctrl+W")
    user.open(tmp_path / "stack.foveate")
    assert user.session.scan.grid.spacing.tolist() == [3, 0.25, 0.5]


def test_it_asks_which_volume(user, tmp_path, monkeypatch):
    for number in 1, 2, 3:
        scan = Scan(
            np.full((4, 8, 8), number, np.int16), Grid.from_affine((4, 8, 8), np.eye(4)), modality="CT"
        )
        write_dicom(
            tmp_path / "study" / str(number),
            scan,
            change=lambda one, _, number=number: one.update(
                {"SeriesNumber": number, "SeriesDescription": "abc"[number - 1]}
            ),
        )
        for path in list((tmp_path / "study" / str(number)).iterdir()):
            path.rename(tmp_path / "study" / f"{number}_{path.name}")
    monkeypatch.setattr("foveate.gui.widgets.dialogs.choose", lambda parent, question, choices: choices[1])
    user.open(tmp_path / "study")
    assert user.session.scan.voxels.max() == 2


def test_a_damaged_scan_gives_one_line_and_keeps_the_open_one(user, drawn, blocks, tmp_path):
    (tmp_path / "cut.nii.gz").write_bytes(blocks.read_bytes()[:150])
    user.open(tmp_path / "cut.nii.gz")
    assert "cut.nii.gz" in user.window.banner.text() and user.session.selected is drawn
    assert pictures.to_array(user.views["Axial"].picture()).any()
