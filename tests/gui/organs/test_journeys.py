"""Segmenting, teaching and reviewing, by real clicks and keys."""

import shutil

import numpy as np
import pytest
from pypdf import PdfReader
from PyQt6.QtCore import Qt
from PyQt6.QtTest import QTest

from foveate.formats.labels.outlines import trace
from foveate.formats.labels.read import holds_labels, read_labels
from foveate.formats.labels.write import write_labels
from foveate.formats.model import read_model
from foveate.formats.scans.write import write_scan
from foveate.gui.organs.runner import NAME_DISTRICT
from foveate.organs.compare import dice, mask_dice
from foveate.organs.settings import TrainingSettings
from foveate.simulate.phantom import head_phantom
from foveate.study.organs.entry import Review
from foveate.study.saving import load_study


def outline(user, bitmap):
    view = user.views["Axial"]
    user.drag(view.canvas, *max(trace(view.plane.show(bitmap)), key=len)[:, ::-1])


def test_teach_it_the_cord_from_the_bare_thorax(user, data, tmp_path):
    folder = data / "organs/thorax_ct_dicom"
    user.open(folder)
    structures = next(
        path
        for path in sorted(folder.rglob("*.dcm"), key=lambda path: -path.stat().st_size)
        if holds_labels(path)
    )
    truth = next(
        organ.mask for organ in read_labels(structures, user.session.scan) if "cord" in organ.name.lower()
    )
    user.press("F6", "cord")
    user.press("Space")
    cord, held = user.session.selected, range(truth.box[0].start, truth.box[0].stop)
    for index in held[::10]:
        user.scroll_to(index)
        outline(user, truth.plane(0, index))
    drawn = cord.mask.full()[held[::10]]
    assert dice(drawn, truth.full()[held[::10]]) > 0.95

    user.page.trainer.panel.options.fields["budget"].setValue(2)
    user.press("F6")
    np.testing.assert_array_equal(cord.mask.full()[held[::10]], drawn)
    others = [index for index in held if index not in held[::10]]
    score = dice(cord.mask.full()[others], truth.full()[others])
    assert score > 0.65

    user.press("Ctrl+S", tmp_path / "cord.foveate")
    assert load_study(tmp_path / "cord.foveate").organs.model.names == ["cord"]
    user.press("Ctrl+Z")
    assert cord.mask.count() == drawn.sum() and user.page.runner.model is None


def test_review_three_heads_and_print_a_report(user, data, tmp_path):
    (heads := tmp_path / "heads").mkdir()
    for scan in sorted((data / "organs/head_mr/test").glob("*_image.nii.gz"))[:3]:
        shutil.copy(scan, heads)
    user.open(heads)
    user.press("F5")
    user.press("A")
    user.press("N", "Choose a folder…", tmp_path)
    user.press("X")  # The second was segmented as it opened.
    QTest.keyClicks(user.window.focusWidget(), "Leaks <b>left</b>\r")
    user.press("N")
    user.click(user.page.organs.accept_button)
    QTest.keyClicks(user.page.organs.case_label, "Case 3 & co\r")
    user.wait()
    volume = user.page.organs.tree.topLevelItem(0).text(1)
    user.answers.append(tmp_path / "report.pdf")
    user.click(user.page.report_button)
    (page,) = PdfReader(tmp_path / "report.pdf").pages
    text = " ".join(page.extract_text().split())
    assert 1000 < int(volume) < 2000 and len(page.images) >= 3
    assert all(words in text for words in ("Case 3 & co", volume, "accepted", "head_mr"))

    user.press("Shift+N")
    assert (user.session.selected.review, user.session.selected.comment) == (
        Review.REJECTED,
        "Leaks <b>left</b>",
    )
    assert len(list(tmp_path.glob("*.foveate"))) == 3


@pytest.fixture
def neck(user, data):
    scan = sorted((data / "organs/neck_ct/test").glob("*_image.nii.gz"))[0]
    user.open(scan, scan.with_name(scan.name.replace("_image", "_label")))
    user.press("F5")
    user.session.select(next(entry for entry in user.session.organs if entry.name == "mandible"), go=True)
    return user.session.selected


def test_step_through_attention_and_drag_the_fovea(user, neck):
    panel, part = user.page.attention, user.session.part
    user.page.reveal("Attention")
    user.wait()
    index, seen = user.views["Axial"].index, panel.stages.tiles["fovea"].pixels
    assert (
        next(iter(panel.stages.regions.values)) == "neck_ct" and "neck_ct" in panel.stages.sentences[0].text()
    )
    assert panel.stages.tiles["fovea"].height() > 150
    path = user.page.views.scene.fovea_path
    assert len(path) > 3 and path is panel.tools["Sagittal"].path
    user.click(panel.stages.buttons[2])
    assert panel.stages.tiles["sight"].isVisible() and not panel.stages.tiles["fovea"].isVisible()
    user.click(panel.forward)
    assert abs(user.views["Axial"].index - index) == 1 and not np.array_equal(
        panel.stages.tiles["fovea"].pixels, seen
    )

    centre, before = part.trace.centre("mandible"), neck.mask.trimmed()
    away = centre + np.array([0, 170, 0])
    user.trace(centre, away)
    user.wait()
    np.testing.assert_allclose(neck.fovea, away, atol=0.5)
    assert mask_dice(neck.mask, before) < 0.8
    user.click(panel.reset)
    assert mask_dice(neck.mask, before) == 1

    visited = set()
    while panel.step(1):
        visited.add(user.session.selected.name)
    assert visited == {entry.name for entry in part.organs[part.organs.index(neck) :]}


def test_the_threshold_follows_the_curve_with_no_new_run(user, neck):
    panel, part = user.page.thresholds, user.session.part
    user.page.reveal("Threshold")
    user.wait()
    (curve, _), trace_before, count = panel.curves, part.trace, neck.mask.count()
    found, false, missed = curve.counts(0.5)
    assert (found + false, found + missed) == (count, part.reference_of(neck).mask.count())
    assert curve.area > 0.95
    at = curve.index_at(0.1)
    place = panel.plot.to_screen(np.log10(curve.x[at]), curve.y[at])
    user.drag(panel.plot.viewport(), (place.x(), place.y()))
    assert neck.threshold == pytest.approx(0.1, abs=0.03) and part.trace is trace_before
    assert neck.mask.count() == sum(curve.counts(neck.threshold)[:2]) > count
    lowered = neck.mask.count()
    user.press("F5")
    assert neck.mask.count() == pytest.approx(lowered, rel=0.01)


def test_a_refused_scan_can_be_given_a_district(user, blocks):
    user.open(blocks)
    user.press("F5", None)
    assert "unlike" in user.answers.asked[-1] and not user.session.organs
    user.press("F5", NAME_DISTRICT, "neck_ct")
    assert "neck_ct (named, not recognised)" in user.session.selected.provenance


def test_train_from_a_folder_and_use_the_model(user, tmp_path):
    (folder := tmp_path / "phantom").mkdir()
    for seed in range(3):
        case = head_phantom(seed, heights=np.linspace(-30, 30, 4))
        write_scan((folder if seed else tmp_path) / f"{seed}_image.nii", case.scan)
        write_labels((folder if seed else tmp_path) / f"{seed}_label.nii", case.organs, case.scan)
    user.page.trainer.panel.options.fields["budget"].setValue(1)
    user.choose("Train from labelled folders…", folder, "Train", tmp_path / "phantom.fovmodel")
    assert read_model(tmp_path / "phantom.fovmodel").names == ["phantom"]
    user.open(tmp_path / "0_image.nii", tmp_path / "0_label.nii")
    user.page.reveal("Measures")
    user.choose("Segment as body region…", "phantom")
    user.wait()
    assert [entry.name for entry in user.session.organs] == [case.organs[0].name]
    assert float(user.page.measures.values["Dice"].text()) > 0.5


def test_the_threshold_panel_compares_two_models_and_the_grey_level(user, tmp_path):
    case = head_phantom(0, heights=np.linspace(-30, 30, 4))
    write_scan(tmp_path / "0_image.nii", case.scan)
    write_labels(tmp_path / "0_label.nii", case.organs, case.scan)
    user.open(tmp_path / "0_image.nii", tmp_path / "0_label.nii")
    for preset in "paper", "default":
        user.page.trainer.train_on({"phantom": [case]}, TrainingSettings(preset=preset, budget=1))
        user.wait()
    user.page.reveal("Threshold")
    user.wait()
    panel, organ = user.page.thresholds, user.session.selected
    assert [curve.name.split()[0] for curve in panel.curves] == ["Default", "Paper's", "Grey"]

    before, grey = organ.mask.count(), panel.legend.visualItemRect(panel.legend.topLevelItem(2))
    QTest.mouseClick(panel.legend.viewport(), Qt.MouseButton.LeftButton, pos=grey.center())
    QTest.keyClick(panel.slider, Qt.Key.Key_PageUp)
    assert organ.name in user.session.drafts and (organ.mask.count(), organ.threshold) == (before, None)
    user.page.reveal("Measures")
    user.wait()
    assert not user.session.drafts
