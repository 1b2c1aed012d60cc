import numpy as np
import pytest
from PyQt6.QtCore import Qt
from PyQt6.QtTest import QTest

from foveate.gui import pictures
from foveate.markers.tracks import Source, Status, Tracks
from foveate.study.markers.epipolar import epipolar_curve
from foveate.study.markers.part import MarkersPart
from foveate.study.saving import load_study
from foveate.study.study import Study

CTRL, SHIFT = Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.ShiftModifier
LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def lone(heart):
    """The marker that is farthest from all others in frame 0 of both views."""
    points = heart.points2d[0]
    apart = np.linalg.norm(points[:, None] - points, axis=-1).min(axis=-1) + 1e9 * np.eye(len(points))
    return int(apart.min(axis=1).argmax())


def cell(space, frame, row):
    rows = space.timeline.rows
    return rows.box_of(range(frame, frame + 1)).center().x(), (row + 0.3) * rows.row_height


def test_a_click_selects_and_changes_nothing(space, heart, lone, drag):
    point = heart.points2d[0, lone, 0]
    drag(space.views[0].canvas, point, point + 0.3)
    assert space.session.selected == [lone]
    assert [index.row() for index in space.markers.table.selectionModel().selectedRows()] == [lone]
    assert space.shell.study.history.to_undo is None


def test_a_dragged_point_snaps_to_the_centre_unless_shift_is_held(space, heart, lone, drag, settle, press):
    canvas, tracks, centre = space.views[1].canvas, space.session.tracks, heart.points2d[0, lone, 1]
    drag(canvas, centre, centre + 20, modifiers=SHIFT)
    assert tracks.points2d[0, lone, 1] == pytest.approx(centre + 20)
    assert tracks.error[0, lone] > 2
    settle(space.shell)
    drag(canvas, centre + 20, centre + 1.5)
    assert tracks.points2d[0, lone, 1] == pytest.approx(centre, abs=0.25)
    assert space.session.status[0, lone] == Status.MANUAL
    press("Ctrl+Z", "Ctrl+Z")
    assert np.array_equal(tracks.points2d, heart.points2d)
    assert space.session.status[0, lone] == Status.BOTH_VIEWS


def test_a_deleted_marker_is_added_again_by_double_clicks(space, heart, lone, drag, press, double_click):
    drag(space.views[0].canvas, heart.points2d[0, lone, 0])
    press("Ctrl+Del")
    assert len(space.session.tracks.names) == 7 and not space.session.selected
    for view in space.views:
        double_click(view.canvas, heart.points2d[0, lone, view.view] + 1)
    tracks = space.session.tracks
    assert tracks.names[-1] == "marker001"
    assert tracks.points3d[0, -1] == pytest.approx(heart.points3d[0, lone], abs=0.2)
    press("Shift+Del")
    assert tracks.source[0, -1].tolist() == [Source.MANUAL, Source.DELETED]


def test_frames_picked_on_the_timeline_bound_a_swap(space, heart, drag, press):
    rows = space.timeline.rows
    drag(rows, cell(space, 3, 0))
    drag(rows, cell(space, 9, 4), modifiers=CTRL)
    assert (space.session.frame, space.session.selected) == (3, [0, 4])
    drag(rows, cell(space, 11, 0), cell(space, 6, 0), modifiers=SHIFT)
    press("S")
    expected = heart.points2d.copy()
    expected[6:12, [0, 4]] = expected[6:12, [4, 0]]
    assert np.array_equal(space.session.tracks.points2d, expected)


def test_split_and_join_with_the_buttons(space, heart, drag, press):
    press("Down", "Shift+Right")
    QTest.mouseClick(space.markers.buttons["Split"], LEFT)
    assert space.session.tracks.names[-1] == "a-2"
    assert space.markers.model.index(0, 1).data() == "50%"
    drag(space.timeline.rows, cell(space, 3, 0))
    drag(space.timeline.rows, cell(space, 15, 8), modifiers=CTRL)
    QTest.mouseClick(space.markers.buttons["Join"], LEFT)
    assert space.session.tracks.names == list("abcdefgh")
    assert np.array_equal(space.session.tracks.points2d, heart.points2d)


def test_renaming_in_the_list_takes_the_letters_that_are_otherwise_shortcuts(space, press):
    table = space.markers.table
    at = table.visualRect(space.markers.model.index(1, 0)).center()
    QTest.mouseClick(table.viewport(), LEFT, pos=at)
    QTest.mouseDClick(table.viewport(), LEFT, pos=at)
    QTest.keyClicks(space.shell.focusWidget(), "next sh")
    press("Return", "Right")
    assert space.session.tracks.names[1] == "next sh"
    assert (space.session.frame, space.session.part.hidden) == (1, frozenset())


def test_one_key_walks_the_doubts_and_another_dismisses_them(space, press):
    press("N")
    assert (space.session.frame, space.session.selected) == (5, [1])
    assert space.transport.reason.text() == "b, frame 5: it passes close to a"
    press("K")
    assert space.transport.reason.text() == "c, frames 12 to 14: it is <b>faint"
    press("K")
    assert space.transport.next.text() == "No doubts"


def test_a_hidden_marker_is_neither_drawn_nor_clickable(space, heart, lone, drag, press):
    canvas, point = space.views[0].canvas, heart.points2d[0, lone, 0]

    def is_coloured():
        x, y = (round(value) for value in (canvas.to_screen(*point).x(), canvas.to_screen(*point).y()))
        return (
            np.ptp(pictures.to_array(canvas.grab().toImage())[y - 9 : y + 9, x - 9 : x + 9], axis=2).max()
            > 40
        )

    press("Shift+T")
    assert is_coloured()
    drag(canvas, point)
    press("H", "Esc")
    drag(canvas, point)
    assert not is_coloured() and not space.session.selected


def test_the_epipolar_line_passes_through_the_marker(heart):
    for view in range(2):
        here, there = heart.points2d[3, 2, view], heart.points2d[3, 2, 1 - view]
        start, end = epipolar_curve(heart.cameras, view, there, heart.videos[view].shape) - here
        assert abs(np.linalg.det([start, end])) / np.linalg.norm(end - start) < 1e-6
        assert start @ end < 0


def test_playing_keeps_both_views_and_the_tracks_on_one_frame(space, heart_videos, qtbot):
    shown = []
    space.player.delivered.connect(shown.append)
    QTest.keyClick(space.shell, Qt.Key.Key_Space)
    qtbot.waitUntil(lambda: len(shown) >= 25, timeout=60_000)
    QTest.keyClick(space.shell, Qt.Key.Key_Space)
    assert [pair[0].frame for pair in shown[:25]] == [frame % 20 for frame in range(1, 26)]
    for pair in shown:
        for picture, video in zip(pair, heart_videos, strict=True):
            assert np.array_equal(picture.pixels, video.frame(pair[0].frame))


def test_an_offset_moves_the_second_view_and_its_points_together(space, heart, heart_videos, settle):
    space.reveal("Tracking")
    QTest.keyClick(space.settings.offset, Qt.Key.Key_Up)
    settle(space.shell)
    assert np.array_equal(space.views[1].canvas.pixels, heart_videos[1].frame(1))
    assert np.array_equal(space.views[1].point_of(0), heart.points2d[1, 0, 1])
    assert np.isnan(space.session.tracks.points3d[-1]).all()


def test_the_region_is_drawn_in_the_view(space, drag):
    space.reveal("Tracking")
    QTest.mouseClick(space.settings.buttons["Draw the search region"], LEFT)
    drag(space.views[1].canvas, (300, 250), (40, 30))
    assert space.session.part.settings.regions == (None, (40, 30, 300, 250))
    assert space.views[1].canvas.tool is space.views[1].point_tool


def test_one_missing_frame_in_twenty_thousand_shows_on_the_timeline(space, settle):

    tracks = Tracks.empty(20_000, ["a"])
    tracks.source[:], tracks.source[12_345] = Source.SEEN, Source.MISSING
    space.shell.start_study(Study(MarkersPart([], tracks)))
    settle(space.shell)
    rows = space.timeline.rows
    x, y = cell(space, 12_345, 0)
    line = pictures.to_array(rows.grab().toImage())[round(y), 120:-20]
    assert np.flatnonzero(line.max(axis=1) < 30) + 120 == pytest.approx([x], abs=2.5)


def test_markers_keep_their_colours_when_another_is_deleted(space, press, answers, tmp_path):
    session = space.session
    before = list(session.colours)
    session.select([1])
    press("Ctrl+Del")
    assert session.colours == [before[0], *before[2:]]
    answers.append(tmp_path / "heart.foveate")
    press("Ctrl+S")
    assert load_study(tmp_path / "heart.foveate").markers.colour_numbers() == session.part.colour_numbers()
    press("Ctrl+Z")
    assert session.colours == before
