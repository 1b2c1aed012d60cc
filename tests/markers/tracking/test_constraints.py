from copy import deepcopy

import numpy as np
import pytest

from foveate.markers.tracks import Source, Status, Tracks
from tests.markers.scenes import film, score


@pytest.fixture
def edited(plain):
    tracks = deepcopy(plain)
    tracks.names = [f"bead {letter}" for letter in "abcdefghijkl"]
    return tracks


def pin(tracks, frame, marker, points):
    tracks.points2d[frame, marker], tracks.source[frame, marker] = points, Source.MANUAL


def test_names_and_points_set_or_deleted_by_hand_are_kept(run, plain, edited):
    pin(edited, 10, 3, plain.points2d[10, 3] + 0.7)
    edited.points2d[20, 5, 1], edited.source[20, 5, 1] = np.nan, Source.DELETED
    tracks = run(fixed=edited).tracks
    assert tracks.names == edited.names
    assert np.array_equal(tracks.source, edited.source)
    assert tracks.points2d[10, 3] == pytest.approx(edited.points2d[10, 3], abs=1e-9)
    assert np.allclose(tracks.points2d, edited.points2d, atol=0.3, equal_nan=True)
    assert tracks.status()[10, 3] == Status.MANUAL


def test_one_corrected_frame_mends_a_swap(run, plain, edited):
    edited.points2d[15:, [0, 11]] = plain.points2d[15:, [11, 0]]
    pin(edited, 40, 0, plain.points2d[40, 0])
    assert run(fixed=edited).tracks.points2d == pytest.approx(plain.points2d, abs=0.3)


def test_pins_on_both_sides_of_a_seam_hold_an_exchange(run, plain, edited):
    edited.points2d[30:, [0, 11]] = plain.points2d[30:, [11, 0]]
    edited.source[29:31, [0, 11]] = Source.MANUAL
    assert run(fixed=edited).tracks.points2d == pytest.approx(edited.points2d, abs=0.3)


def test_a_marker_set_by_hand_is_followed_through_the_clip(heart, run):
    start = Tracks.empty(60, ["apex"])
    pin(start, 30, 0, heart.points2d[30, 7])
    tracks = run(fixed=start, markers=3).tracks
    assert tracks.names[0] == "apex"
    assert tracks.points2d[:, 0] == pytest.approx(heart.points2d[:, 7], abs=1)


def test_a_marker_seen_by_one_camera_is_followed_there(heart, run):
    truth = heart.points2d.copy()
    truth[:, 7, 1] = np.nan
    start = Tracks.empty(60, ["shy"])
    start.points2d[30, 0, 0], start.source[30, 0, 0] = truth[30, 7, 0], Source.MANUAL
    tracks = run(film(truth), fixed=start).tracks
    assert score(truth, tracks)[:3] == (1, 0, 0)
    assert np.isnan(tracks.points3d[:, 0]).all()


def test_a_frame_range_and_a_region_restrict_the_result(heart, run):
    heights = heart.points2d[10:30, :, 0, 1]
    border = next(y for y in range(100, 190) if np.abs(heights - y).min() > 4)
    tracks = run(frames=(10, 30), regions=((0, 0, 256, border), None)).tracks
    assert score(heart.points2d[:, heights[0] < border], tracks)[:3] == (pytest.approx(1 / 3), 0, 0)
    assert not tracks.source[:10].any() and not tracks.source[30:].any()


def test_frames_before_an_earlier_meeting_stay_as_the_user_left_them(heart, run):
    truth = heart.points2d.copy()
    passing = heart.points3d[:, 3] + np.linspace(-2, 10, 60)[:, None] * (1, 0, 0) + (0, 3.5, 0)
    truth[:, 0] = np.stack([camera.project(passing) for camera in heart.cameras], 1)
    videos = film(truth)
    edited = run(videos).tracks
    pair = score(truth, edited).order[[0, 3]]
    edited.points2d[28:, pair] = edited.points2d[28:, pair[::-1]]
    edited.source[27:29, pair] = Source.MANUAL
    assert run(videos, fixed=edited).tracks.points2d == pytest.approx(edited.points2d, abs=2)
