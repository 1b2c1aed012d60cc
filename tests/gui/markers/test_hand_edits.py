import numpy as np
import pytest
from PyQt6.QtCore import QPointF, Qt
from PyQt6.QtGui import QColor, QImage, QPainter

from foveate.gui.markers.views.drawing import draw_loupe
from foveate.markers.tracking.settings import TrackResult
from foveate.markers.tracks import Doubt, Source
from foveate.study.markers import edits
from foveate.study.markers.blocks import copy_of, retriangulate
from foveate.study.markers.epipolar import epipolar_curve
from foveate.study.markers.runs import adopt_run

SHIFT = Qt.KeyboardModifier.ShiftModifier


def doubts(space, name):
    return [
        (each.first, each.last, each.reason) for each in space.session.tracks.doubts if each.marker == name
    ]


def test_a_point_dragged_astray_is_in_doubt_until_it_is_put_back(space, heart, drag, press):
    canvas, centre = space.views[1].canvas, heart.points2d[8, 0, 1]
    press(*["Right"] * 8, "Down")
    drag(canvas, centre, centre + 30, modifiers=SHIFT)
    [(first, last, reason)] = doubts(space, "a")
    assert (first, last) == (8, 8) and "disagree" in reason
    press("Ctrl+Z")
    assert not doubts(space, "a")
    press("Ctrl+Shift+Z")
    drag(canvas, centre + 30, centre, modifiers=SHIFT)
    assert not doubts(space, "a")


def test_edits_that_the_other_view_cannot_betray_are_doubted_as_jumps(space, heart):
    session, points = space.session, heart.points2d[8, 0]
    along = np.diff(epipolar_curve(heart.cameras, 1, points[0], (288, 384)), axis=0)[0]
    session.do(edits.set_point(session.part, 8, 0, 1, points[1] + 40 * along / np.linalg.norm(along)))
    session.do(edits.swap_tracks(session.part, range(10, 20), 3, 6))
    assert [each[:2] for each in doubts(space, "a") + doubts(space, "d")] == [(8, 8), (10, 10)]
    session.do(edits.swap_tracks(session.part, range(10, 20), 3, 6))
    assert not doubts(space, "d")
    session.do(edits.swap_tracks(session.part, range(10, 20), 3, 6, [0]))
    assert [each[:2] for each in doubts(space, "d")] == [(10, 19)]


@pytest.mark.parametrize("is_new", [True, False])
def test_a_double_click_beside_a_marker_never_moves_it(space, heart, drag, double_click, press, is_new):
    press(*["M"] * is_new)
    beside = heart.points2d[0, 0] + (2, 0)
    for view in space.views:
        drag(view.canvas, beside[view.view])  # The first click of the two.
        double_click(view.canvas, beside[view.view])
        press(*["Esc"] * (not is_new))
    points = space.session.tracks.points2d
    assert np.array_equal(points[:, :8], heart.points2d)
    assert points[0, 8:].reshape(-1, 2) == pytest.approx(beside[: 2 * is_new], abs=0.7)


def test_dropped_frames_are_interpolated_with_one_key_and_stay_so(space, heart, press):
    session, tracks = space.session, space.session.tracks
    tracks.points2d[9:11, :, 1], tracks.source[9:11, :, 1] = np.nan, Source.MISSING
    tracks.doubts = [Doubt("all markers", 9, 10, "camera 2 has no picture")]
    retriangulate(tracks, heart.cameras)
    run = TrackResult(copy_of(tracks), list(heart.cameras), None)
    press("N", "G")
    for _ in range(2):
        assert not session.tracks.doubts
        assert (session.tracks.source[9:11] == (Source.SEEN, Source.FILLED)).all()
        assert session.tracks.points3d == pytest.approx(heart.points3d, abs=0.3)
        session.do(adopt_run(session.part, run))


@pytest.mark.parametrize("grey", [0, 128, 255])
def test_the_loupe_shows_a_flat_patch_as_bright_as_it_is(qapp, grey):
    picture, pixels = QImage(120, 120, QImage.Format.Format_RGB32), np.full((40, 40), grey, np.uint8)
    with QPainter(picture) as painter:
        draw_loupe(painter, QPointF(0, 0), pixels, np.array([20.0, 20.0]), 6, QColor("red"))
    assert picture.pixelColor(20, 20).red() == pytest.approx(grey, abs=2)
