import numpy as np
import pytest
from PyQt6.QtCore import QPointF, Qt
from PyQt6.QtTest import QTest

from foveate.formats.points.xmalab import write_points3d
from foveate.gui.deformation.growth_dialog import GrowthDialog
from foveate.gui.deformation.panel import DeformationPanel
from foveate.gui.viewers.view3d import SceneCanvas
from foveate.markers.tracks import Doubt
from foveate.simulate.heart import Heart
from foveate.study.deformation import read_recording
from foveate.study.history import Assign
from foveate.study.saving import save_study

HEART = Heart(seed=3, scarred=True)
LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def panel(window, settle, qtbot, tmp_path, monkeypatch):
    monkeypatch.setattr(SceneCanvas, "_ask_for_picture", lambda _: None)  # Its process is slow to start.
    write_points3d(tmp_path / "heart.csv", HEART.names, HEART.points3d)
    window.open_files([tmp_path / "heart.csv"])
    settle(window)
    window.current.reveal("Deformation")
    qtbot.waitUntil(lambda: bool(getattr(window.findChild(DeformationPanel), "series", None)), timeout=60_000)
    return window.findChild(DeformationPanel)


@pytest.fixture
def click(window, settle):
    def act(widget, **where):
        QTest.mouseClick(widget, LEFT, **where)
        settle(window)

    return act


@pytest.fixture
def enter(window, settle):
    def act(box, text):
        box.selectAll()
        QTest.keyClicks(box, text)
        QTest.keyClick(box, Qt.Key.Key_Return)
        settle(window)

    return act


def test_the_curves_and_the_wall_follow_the_timeline_and_a_click_moves_it(panel, window, click):
    assert "Hypokinetic" in panel.summary.text()
    shapes = window.current.scene.canvas
    at_rest = shapes.shapes["wall"]
    place = panel.plot.mapFromScene(panel.plot.getViewBox().mapViewToScene(QPointF(42, -0.05)))
    click(panel.plot.viewport(), pos=place)
    assert panel.session.frame == panel.plot.cursor_line.value() == 42
    squeezed = shapes.shapes["wall"]
    assert squeezed.points.std(0).sum() < 0.95 * at_rest.points.std(0).sum()
    assert np.median(squeezed.colour[:, 0]) < np.median(at_rest.colour[:, 0]) - 80
    click(panel.mean_beat)
    assert len(panel.series[0].plotted) == 31 and panel.plot.cursor_line.value() == 12


def test_settings_are_undone_and_saved_and_leave_the_tracks_alone(
    panel, window, click, enter, settle, tmp_path
):
    options, plain = panel.options, panel.result
    panel.tabs.setCurrentIndex(1)
    enter(options.rate, "50")
    enter(options.cutoff, "30")
    assert "under 25 Hz" in panel.hinted.hint and not panel.export.isEnabled()
    enter(options.cutoff, "3")
    enter(options.reference, "12")
    click(options.buttons["Flip"])
    assert panel.result.ventricle.axis @ plain.ventricle.axis < -0.99
    assert not np.allclose(panel.result.points, plain.points)
    assert panel.session.tracks.points3d == pytest.approx(HEART.points3d)
    save_study(window.study, tmp_path / "a.foveate")
    recording, settings = read_recording(tmp_path / "a.foveate")
    assert (recording.rate, settings) == (50, panel.result.settings) and settings.reference == 12
    while window.study.history.to_undo:
        window.study.history.undo()
    settle(window)
    assert panel.result.settings == plain.settings and options.cutoff.value() == 0


def test_a_region_of_selected_markers_is_added_exported_and_removed(panel, click, answers, tmp_path):
    panel.session.select([0, 4, 5])
    answers.extend(["<b>mine", tmp_path])
    click(panel.regions.add)
    click(panel.export)
    assert "<b>mine,surface" in (tmp_path / "regions.csv").read_text("utf-8")
    table = panel.regions.table
    panel.session.select([])
    click(table.viewport(), pos=table.visualItemRect(table.topLevelItem(1)).center())
    assert panel.session.selected == [0, 4, 5]
    click(panel.regions.remove)
    assert "<b>mine" not in panel.result.strains


def test_marking_the_septum_gives_segments_and_a_marker_can_be_left_out(panel, window, click):
    assert not panel.tabs.isTabVisible(panel.tabs.indexOf(panel.bodies))
    panel.session.select([1])
    click(panel.regions.septum)
    assert "16 apical lateral" in panel.regions.names
    table = panel.regions.table
    click(table.viewport(), pos=table.visualItemRect(table.topLevelItem(2)).center())
    assert [series.name[:7] for series in panel.series if series.is_drawn][5:] == [
        f"{n} basal" for n in range(1, 7)
    ]
    panel.tabs.setCurrentIndex(1)
    panel.session.select([4])
    click(panel.options.buttons["Leave out"])
    assert "Left out by you: m05" in panel.notes.text() and 4 not in panel.result.whole.region.markers


def test_tracks_in_doubt_are_named_beside_the_results(panel, window, settle):
    window.do(Assign("Doubt", panel.session.tracks, doubts=[Doubt("m03", 0, 9, "it is faint")]))
    settle(window)
    assert "in doubt: m03" in panel.notes.text()


def test_distances_follow_the_selection(panel, window, settle):
    panel.measure.showPopup()
    QTest.keyClicks(panel.measure.view(), "Dist")
    QTest.keyClick(panel.measure.view(), Qt.Key.Key_Return)
    settle(window)
    assert "Select two" in panel.hinted.hint
    panel.session.select([1, 2])
    settle(window)
    (series,) = panel.series
    assert series.values == pytest.approx(np.linalg.norm(HEART.points3d[:, 1] - HEART.points3d[:, 2], axis=1))


def test_growth_shows_only_after_the_matches_are_confirmed_and_they_are_kept(
    panel, window, click, answers, tmp_path
):
    later = Heart(seed=3, scarred=True, growth=0.1, visit=1).points3d[:, :1:-1]
    write_points3d(tmp_path / "later.csv", [f"p{at}" for at in range(later.shape[1])], later)
    answers.extend([tmp_path / "later.csv", tmp_path, tmp_path / "later.csv"])
    click(panel.growth)
    dialog = window.findChild(GrowthDialog)
    assert [box.currentText() for box in dialog.partners[:3]] == [
        "no match",
        "no match",
        f"p{later.shape[1] - 1}",
    ]
    assert not dialog.export.isEnabled()
    QTest.keyClick(dialog.partners[2], Qt.Key.Key_Home)
    click(dialog.confirm)
    assert f"10.0 ± 0.0%, from {later.shape[1] - 1} matched" in dialog.advice.text()
    click(dialog.export)
    assert (tmp_path / "growth.pdf").exists()
    dialog.close()
    click(panel.growth)
    assert window.findChildren(GrowthDialog)[-1].partners[2].currentText() == "no match"


def test_the_pig_shows_two_bodies_and_no_wall(panel, window, settle, data):
    window.open_files([data / "markers/pig/xmalab_points3d_435_frames.csv"])
    settle(window)
    settle(window)
    assert panel.tabs.currentWidget() is panel.bodies and panel.measure.findText("Torsion (°)") < 0
    assert [series.name for series in panel.series] == ["body1", "body2 against body1"]
    assert [body.markers for body in panel.bodies.bodies] == [[0, 1, 2, 3, 4], [5, 6, 7, 8, 9]]
    assert "wall" not in window.current.scene.shapes
