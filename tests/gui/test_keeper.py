import shutil

import pytest
from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QPushButton

from foveate.gui import recovery
from foveate.study.history import Assign
from foveate.study.saving import load_study, save_study
from foveate.study.study import Study
from tests.small_study import closing, small_study, write_video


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
    opened.keeper.save()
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
        window.keeper.save()
        settle(window)
    assert (unit_in(saved), unit_in(copy)) == ("m", "cm")


def test_work_is_recovered_after_a_crash(opened, saved, home, new_window, qtbot, settle):
    opened.keeper.autosave_timer.setInterval(0)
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
    after.keeper.save()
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
