import numpy as np
import pytest
from PyQt6.QtCore import Qt
from PyQt6.QtTest import QTest

from foveate.markers.alignment import Alignment
from foveate.markers.tracks import Doubt
from foveate.study.history import Assign
from foveate.study.markers import edits
from foveate.study.markers.blocks import ALL, block_of, retriangulate
from foveate.study.markers.epipolar import partner_curve
from foveate.study.markers.packing import pack, unpack


def test_a_rejected_track_is_listed_saved_and_restored(space, heart, press):
    session = space.session
    rejected = block_of(session.tracks, ALL, [7])
    rejected.names, rejected.doubts = ["rejected1"], [Doubt("rejected1", 0, 19, "too pale")]
    session.do(edits.delete_tracks(session.part, [7]))
    session.do(Assign("", session.part, rejected_tracks=rejected))
    assert unpack(*pack(session.part))["rejected_tracks"].doubts == rejected.doubts

    space.rejected.open_list()
    table = space.rejected.table
    assert table.topLevelItem(0).text(2) == "too pale" and not space.rejected.restore.isEnabled()
    QTest.mouseClick(
        table.viewport(), Qt.MouseButton.LeftButton, pos=table.visualItemRect(table.topLevelItem(0)).center()
    )
    QTest.mouseClick(space.rejected.restore, Qt.MouseButton.LeftButton)
    assert session.tracks.names[-1] == "restored" and not table.topLevelItemCount()
    assert session.tracks.points3d[:, -1] == pytest.approx(heart.points3d[:, 7])
    session.shell.study.history.undo()
    assert len(session.tracks.names) == 7 and table.topLevelItemCount() == 1


def test_a_point_set_by_hand_is_triangulated_with_the_delay_and_the_shift(space, heart):
    session, tracks = space.session, space.session.tracks
    late = heart.cameras[1].project(heart.carry(heart.rest, np.arange(20) + 1.5)) + np.array([0, 2.0])
    tracks.points2d[:, :, 1] = late
    tracks.alignment = Alignment(np.full(20, 1.5), np.tile([0, 2.0], (20, 1)))
    retriangulate(tracks, heart.cameras)
    right = tracks.points3d.copy()
    assert right[2:] == pytest.approx(heart.points3d[2:], abs=0.1)
    assert np.array_equal(unpack(*pack(session.part))["tracks"].alignment.delay, tracks.alignment.delay)

    session.do(edits.set_point(session.part, 6, 0, 1, late[6, 0] + 9))
    assert (tracks.error[7:9, 0] > 1).all()
    session.do(edits.set_point(session.part, 6, 0, 1, late[6, 0]))
    assert tracks.points3d == pytest.approx(right, nan_ok=True)
    start, end = partner_curve(session.part, 6, 0, 1, tracks.points2d[6, 0, 0])
    assert abs(np.linalg.det([end - start, late[6, 0] - start])) / np.linalg.norm(end - start) < 0.1
