import csv
import shutil
import threading
from pathlib import Path

import numpy as np
import pytest
from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QPushButton

from foveate.errors import InputError
from foveate.formats.labels.read import read_labels
from foveate.formats.points.read import read_points
from foveate.gui import pictures
from foveate.gui.shell import recovery
from foveate.study import tracking_run
from foveate.study.history import Assign
from foveate.study.markers.part import MarkersPart
from foveate.study.reference import FileReference
from foveate.study.saving import load_study, save_study
from foveate.study.study import Study
from tests.small_study import closing, small_study, write_video

FIXTURE = Path(__file__).parents[1] / "fixtures/study_1/study.foveate"


@pytest.fixture
def saved(tmp_path):
    with closing(small_study(tmp_path / "inputs")) as study:
        save_study(Study(markers=study.markers), tmp_path / "a.foveate")
    return tmp_path / "a.foveate"


@pytest.fixture
def opened(window, saved, settle):
    window.open_files([saved])
    settle(window)
    return window


def set_unit(window, unit):
    window.do(Assign("Set unit", window.study.markers, unit=unit))


def unit_in(path):
    with closing(load_study(path)) as study:
        return study.markers.unit


def press(qtbot, window, key):
    qtbot.keyClick(window, key, Qt.KeyboardModifier.ControlModifier)


def export(window, title, path, answers, settle):
    answers.append(path)
    window.action(title).trigger()
    settle(window)


def test_keys_undo_redo_and_save(opened, saved, qtbot, settle):
    set_unit(opened, "cm")
    assert opened.isWindowModified() and opened.action("Undo").text() == "Undo: Set unit"
    press(qtbot, opened, "z")
    assert opened.study.markers.unit == "mm" and not opened.isWindowModified()
    press(qtbot, opened, "y")
    press(qtbot, opened, "s")
    settle(opened)
    assert unit_in(saved) == "cm" and not opened.isWindowModified()


def test_an_edit_made_during_a_save_stays_unsaved(opened, saved, settle):
    set_unit(opened, "cm")
    opened.document.save()
    set_unit(opened, "m")
    settle(opened)
    assert unit_in(saved) == "cm" and opened.isWindowModified()


@pytest.mark.parametrize(
    ("answer", "closes", "unit"), [("Save", True, "cm"), ("Discard", True, "mm"), (None, False, "mm")]
)
def test_closing_with_unsaved_work_asks(opened, saved, answers, answer, closes, unit):
    set_unit(opened, "cm")
    answers.append(answer)
    assert opened.close() == closes
    assert unit_in(saved) == unit


def test_a_failed_save_keeps_the_window_open(opened, saved, answers):
    set_unit(opened, "cm")
    opened.study.path = saved / "under a file.foveate"
    answers.append("Save")
    assert not opened.close()
    assert "cannot be written" in opened.banner.text()


def test_a_save_by_another_window_is_not_overwritten(opened, saved, new_window, answers, settle):
    other = new_window()
    other.open_files([saved])
    settle(other)
    copy = saved.with_name("b.foveate")
    answers.extend(["Save under another name…", copy])
    for window, unit in (other, "m"), (opened, "cm"):
        set_unit(window, unit)
        window.document.save()
        settle(window)
    assert (unit_in(saved), unit_in(copy)) == ("m", "cm")


def test_work_is_recovered_after_a_crash(opened, saved, home, new_window, qtbot, settle):
    opened.document.autosave_timer.setInterval(0)
    set_unit(opened, "cm")
    qtbot.waitUntil(lambda: any(home.glob("autosaves/*/a.foveate")), timeout=60_000)
    settle(opened)
    assert recovery.abandoned() == [], "a living window's autosave is not offered"
    (folder,) = home.glob("autosaves/*/")
    shutil.copytree(folder, folder.with_name("crashed"))  # as a crash leaves it, with no lock

    after = new_window()
    (recover,) = (button for button in after.findChildren(QPushButton) if button.text() == "Recover")
    qtbot.mouseClick(recover, Qt.MouseButton.LeftButton)
    settle(after)
    assert (after.study.markers.unit, after.study.path, after.isWindowModified()) == ("cm", saved, True)
    after.document.save()
    settle(after)
    assert unit_in(saved) == "cm" and not folder.with_name("crashed").exists()


def test_moved_videos_are_asked_for_once(window, saved, tmp_path, answers, settle):
    moved = (tmp_path / "inputs").rename(tmp_path / "moved")
    answers.extend(["Find the folder…", moved])
    window.open_files([saved])
    settle(window)
    assert window.study.input_paths == [moved / "cam1.tif", moved / "cam2.tif"]


def test_a_changed_video_is_not_shown_unasked(window, saved, tmp_path, answers, settle):
    write_video(tmp_path / "inputs" / "cam1.tif", shift=3)
    answers.append(None)
    window.open_files([saved])
    settle(window)
    assert not window.study.parts and "cam1.tif" in window.banner.text()


def test_a_recent_study_opens_from_the_start_page(opened, saved, new_window, qtbot, settle):
    later = new_window()
    recent = later.start_page.recent
    qtbot.mouseClick(
        recent.viewport(),
        Qt.MouseButton.LeftButton,
        pos=recent.visualItemRect(recent.topLevelItem(0)).center(),
    )
    settle(later)
    assert (later.study.path, later.page) == (saved, "markers")


def test_results_are_exported_from_a_study_whose_inputs_are_lost(window, tmp_path, answers, qtbot, settle):
    path, inputs = tmp_path / "both.foveate", tmp_path / "inputs"
    with closing(small_study(inputs)) as study:
        save_study(study, path)
    inputs.rename(tmp_path / "away")
    answers.append("Open without it")
    window.open_files([path])
    settle(window)
    assert "without cam1.tif and cam2.tif and scan.nii.gz" in window.banner.text()
    assert not window.action("Track").isEnabled()
    export(window, "XMALab 3D points…", tmp_path / "points.csv", answers, settle)
    np.testing.assert_allclose(
        read_points(tmp_path / "points.csv").positions, study.markers.tracks.points3d, atol=1e-4
    )

    press(qtbot, window, "3")
    assert not window.action("Segment").isEnabled() and not window.action("Scan…").isEnabled()
    export(window, "Labels…", tmp_path / "cube.nii.gz", answers, settle)
    (cube,) = read_labels(tmp_path / "cube.nii.gz", study.organs.scan)
    np.testing.assert_array_equal(cube.mask.full(), study.organs.organs[0].mask.full())
    export(window, "Measures…", tmp_path / "cube.csv", answers, settle)
    (row,) = csv.DictReader((tmp_path / "cube.csv").read_text("utf-8-sig").splitlines())
    assert (float(row["volume_ml"]), row["mean_intensity"]) == (0.18, "")

    set_unit(window, "cm")
    press(qtbot, window, "s")
    settle(window)
    (tmp_path / "away").rename(inputs)
    with closing(load_study(path)) as whole:
        assert (whole.markers.unit, len(whole.markers.videos), whole.organs.has_scan) == ("cm", 2, True)


@pytest.mark.parametrize(
    ("page", "title"), [("markers", "XMALab 3D points…"), ("organs", "Measures…"), ("organs", "Report…")]
)
def test_no_export_overwrites_the_study(window, tmp_path, answers, settle, page, title):
    study, path = small_study(tmp_path / "inputs"), tmp_path / "both.foveate"
    save_study(study, path)
    window.start_study(study)
    window.show_page(page)
    before = path.read_bytes()
    export(window, title, path, answers, settle)
    assert path.read_bytes() == before and "would be overwritten" in window.banner.text()


def test_every_panel_opens_without_the_inputs(window, tmp_path, answers, settle):
    answers.append("Open without it")
    window.open_files([Path(shutil.copy(FIXTURE, tmp_path))])
    settle(window)
    assert "does not hold the positions" in window.banner.text()  # The first version saved no grid.
    with closing(load_study(FIXTURE)) as study:
        study.markers.references[0] = FileReference(tmp_path / "lost.tif", "")
        study.organs.reference = FileReference(tmp_path / "lost.nii", "")
        save_study(study, tmp_path / "lost.foveate")
    answers.append("Open without it")
    window.open_files([tmp_path / "lost.foveate"])
    settle(window)
    assert window.study.markers.detector and not window.study.organs.has_scan
    for page in window.study.parts:
        window.show_page(page)
        for title in window.current.docks:
            window.current.reveal(title)
            settle(window)


def test_no_picture_overwrites_a_frame_of_the_video(window, tmp_path, answers, settle):
    frames = [tmp_path / f"{number}.png" for number in range(3)]
    for frame in frames:
        pictures.write_picture(frame, pictures.to_picture(np.zeros((24, 32), np.uint8)))
    window.start_study(Study(MarkersPart.open([tmp_path])))
    settle(window)
    answers.append(frames[1])
    with pytest.raises(InputError, match="would be overwritten"):
        window.current.views[0].export()


def test_leaving_a_study_during_an_export_asks(opened, answers, qtbot, settle, tmp_path, monkeypatch):
    may_end = threading.Event()
    monkeypatch.setattr(tracking_run, "write_results", lambda *_: may_end.wait(60))
    answers.extend([tmp_path, None, "Abandon it"])
    press(qtbot, opened, "e")
    press(qtbot, opened, "w")
    assert answers.asked[-1] == "Exporting has not finished." and opened.study.parts and opened.jobs.busy
    press(qtbot, opened, "w")
    may_end.set()
    settle(opened)
    assert not opened.study.parts
