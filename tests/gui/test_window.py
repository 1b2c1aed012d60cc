import subprocess
import sys
from collections import Counter

import pytest
from PyQt6.QtCore import QMimeData, QPoint, QPointF, QSize, Qt, QUrl
from PyQt6.QtGui import QDropEvent, QShortcut, QWheelEvent
from PyQt6.QtWidgets import QAbstractButton, QApplication, QSpinBox, QTreeWidget

from foveate.study.history import Assign
from foveate.study.organs.part import OrgansPart
from foveate.study.saving import load_study, save_study
from foveate.study.study import Study
from tests.small_study import write_small_scan

PAGES = "start", "markers", "organs"


def test_the_first_window_loads_nothing_heavy():
    script = (
        "import sys; from foveate.cli.main import build_app; from foveate.gui.application import open_window;"
        "build_app(); open_window(); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout
    assert not {"numba", "scipy", "vtkmodules", "pyqtgraph", "av", "pydicom", "nibabel"} & set(loaded.split())


def test_every_page_fits_a_small_screen_and_has_no_key_twice(window, settle):
    for page in PAGES:
        window.show_page(page)
        settle(window)
        assert (window.width(), window.height()) == (1366, 768)
        assert window.minimumSizeHint().boundedTo(QSize(960, 480)) == window.minimumSizeHint(), (
            "1080p at 200%"
        )
        assert not window.toolbar.findChild(QAbstractButton, "qt_toolbar_ext_button").isVisible()
        keys = Counter(key.toString() for action in window.shown_actions for key in action.shortcuts())
        assert [key for key, count in keys.items() if count > 1] == []


def test_the_shortcut_list_is_that_of_the_page(window, qtbot):
    window.show_page("markers")
    before = set(window.findChildren(QTreeWidget))
    qtbot.keyClick(window, Qt.Key.Key_F1)
    (tree,) = set(window.findChildren(QTreeWidget)) - before
    for action in window.shown_actions:
        assert not action.keys or tree.findItems(action.keys, Qt.MatchFlag.MatchRecursive)


def test_docks_are_remembered_and_can_be_reset(window, new_window):
    window.show_page("markers")
    window.current.docks["3D"].close()
    window.close()
    later = new_window()
    later.show_page("markers")
    assert later.current.docks["3D"].isHidden()
    later.action("Reset panels").trigger()
    assert not later.current.docks["3D"].isHidden()


def test_a_dropped_scan_opens(window, tmp_path, qtbot, settle):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(write_small_scan(tmp_path / "liver & co.nii.gz")))])
    held = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, *held))
    settle(window)
    assert (window.page, window.study.name) == ("organs", "liver & co")


@pytest.mark.parametrize("name", ["a.foveate", "a.avi", "a.nii.gz", "a.xyz"])
@pytest.mark.parametrize("content", [None, b"", b"PK\3\4 cut short"])
def test_a_bad_file_is_one_line_and_the_window_stays(window, tmp_path, settle, name, content):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    window.open_files([tmp_path / name])
    settle(window)
    assert name in window.banner.text() and "\n" not in window.banner.text()
    assert window.isVisible()


def test_stepping_through_cases_saves_each_and_passes_a_bad_one(window, tmp_path, answers, qtbot, settle):
    scans = {name: write_small_scan(tmp_path / f"{name}.nii.gz", shift) for shift, name in enumerate("abc")}
    scans["b"].write_bytes(b"")
    window.cases.open(scans, lambda path: window.open_files([path]))
    settle(window)
    window.do(Assign("Label", window.study.organs, case_label="seen"))
    answers.extend(["Choose a folder…", tmp_path / "studies"])
    for expected in "a", "c":
        qtbot.mouseClick(window.cases.forward, Qt.MouseButton.LeftButton)
        settle(window)
        assert window.study.name == expected
    assert load_study(tmp_path / "studies" / "a.foveate").organs.case_label == "seen"
    window.cases.go_to(0)
    settle(window)
    assert window.study.organs.case_label == "seen"


def test_a_batch_opens_with_its_most_doubtful_case(window, tmp_path, settle):
    for name in "ab":
        save_study(
            Study(organs=OrgansPart.open(write_small_scan(tmp_path / f"{name}.nii.gz"))),
            tmp_path / f"{name}.foveate",
        )
    rows = ["name,doubt,doubts,study", "a,0.1,,a.foveate", "b,2,too small,b.foveate", "c,,is empty,"]
    (tmp_path / "summary.csv").write_text("\n".join(rows))
    window.open_files([tmp_path])
    settle(window)
    assert (window.study.name, window.cases.note.text()) == ("b", "too small")
    assert "1 of the 3 cases failed" in window.banner.text()
    window.action("Next case").trigger()
    settle(window)
    assert window.study.name == "a" and not window.action("Next case").isEnabled()


def test_a_floating_dock_goes_and_comes_with_its_page(window):
    window.show_page("markers")
    dock = window.current.docks["3D"]
    dock.setFloating(True)
    for page in "start", "markers":
        window.show_page(page)
        assert dock.isVisible() == (page == "markers")


def test_a_field_keeps_its_arrow_keys_and_ignores_a_stray_wheel(window, qtbot, settle):
    window.show_page("markers")
    field, stolen = QSpinBox(), []
    window.current.add_dock("Field", field, "left")
    window.current.guard_fields()
    QShortcut(Qt.Key.Key_PageUp, window).activated.connect(lambda: stolen.append(True))
    settle(window)
    field.clearFocus()
    idle = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase, False
    QApplication.sendEvent(field, QWheelEvent(QPointF(), QPointF(), QPoint(), QPoint(0, 120), *idle))
    field.setFocus()
    qtbot.keyClick(field, Qt.Key.Key_PageUp)
    assert (field.value(), stolen) == (10, [])
