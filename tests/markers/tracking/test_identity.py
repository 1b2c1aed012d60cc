import numpy as np
import pytest

from foveate.markers.tracking.settings import NamedPoints
from foveate.markers.tracks import Source, Status
from foveate.simulate.heart import Heart
from tests.markers.scenes import SIZE, film, score


def seen_by(heart, points):
    return np.stack([camera.project(points) for camera in heart.cameras], 2)


def hidden(pixels, *where):
    pixels = pixels.copy()
    pixels[where] = np.nan
    return pixels


def test_every_marker_is_tracked_in_3d(heart, plain):
    result = score(heart.points2d, plain)
    assert result[:3] == (1, 0, 0)
    assert np.median(np.linalg.norm(plain.points3d[:, result.order] - heart.points3d, axis=-1)) < 0.06
    assert (plain.status() == Status.BOTH_VIEWS).mean() > 0.97
    assert plain.names[:2] == ["marker001", "marker002"]


@pytest.mark.parametrize("frames", [slice(None, None, 3), slice(None, None, -2)])
def test_speed_and_direction_do_not_matter(heart, run, frames):
    truth = heart.points2d[frames]
    assert score(truth, run(film(truth)).tracks)[:3] == (1, 0, 0)


@pytest.mark.parametrize(("views", "status"), [(slice(None), Status.FILLED), (1, Status.ONE_VIEW)])
def test_a_hidden_marker_resumes_under_its_name_and_is_filled(heart, run, views, status):
    tracks = run(film(hidden(heart.points2d, slice(33, 53), 2, views))).tracks
    result = score(heart.points2d, tracks)
    assert result[:3] == (1, 0, 0)
    assert (tracks.status()[33:53, result.order[2]] == status).all()
    assert any(d.marker == tracks.names[result.order[2]] and d.first <= 40 <= d.last for d in tracks.doubts)


def test_markers_hidden_all_at_once_are_recognised_but_not_filled(heart, run):
    moved = heart.points3d + (np.arange(60) > 30)[:, None, None] * np.array([6, -5, 4])
    truth = hidden(seen_by(heart, moved), slice(22, 40))
    tracks = run(film(truth)).tracks
    assert score(truth, tracks)[:3] == (1, 0, 0)
    assert (tracks.status()[22:40] == Status.MISSING).all()


def test_a_gap_that_the_others_do_not_explain_stays_missing(heart, run):
    points, time = heart.points3d.copy(), np.arange(60)[:, None]
    points[:, 0] = (-30, 25, 0) + 3 * np.sin(time * [0.33, 0.47, 0.29] + time**2 * [0.002, -0.001, 0.003])
    truth = hidden(seen_by(heart, points), slice(25, 40), 0)
    tracks = run(film(truth)).tracks
    result = score(truth, tracks)
    assert result[:3] == (1, 0, 0)
    assert (tracks.status()[25:40, result.order[0]] == Status.MISSING).all()


def test_markers_enter_leave_and_stand_still(heart, run):
    points, time = heart.points3d.copy(), np.arange(60)[:, None]
    points[:, 0] = (-25, -30, 5)
    points[:, 1] = (5, 70, -10) + time * [0.1, -0.9, 0]
    points[:, 2] = (30, -20, 10) + time * [0, -0.7, 0.1]
    pixels = seen_by(heart, points)
    tracks = run(film(pixels)).tracks
    inside = ((pixels > 4) & (pixels < np.array(SIZE) - 5)).all(axis=-1)
    result = score(np.where(inside[..., None], pixels, np.nan), tracks)
    assert result.found > 0.995 and result[1:3] == (0, 0)
    assert (tracks.status()[:20, result.order[1]] == Status.MISSING).all()
    assert (tracks.status()[-15:, result.order[2]] == Status.MISSING).all()


def test_markers_that_cross_in_one_view_keep_their_identities(heart, run):
    points = heart.points3d.copy()
    source = -np.linalg.solve(heart.cameras[0].matrix[:, :3], heart.cameras[0].matrix[:, 3])
    ray = (points[:, 3] - source) / np.linalg.norm(points[:, 3] - source, axis=1, keepdims=True)
    points[:, 0] = points[:, 3] + 12 * ray + np.linspace(-8, 8, 60)[:, None] * np.cross(ray, (0, 1, 0))
    truth = seen_by(heart, points)
    assert np.linalg.norm(truth[:, 0, 0] - truth[:, 3, 0], axis=1).min() < 0.5
    assert score(truth, run(film(truth)).tracks)[:3] == (1, 0, 0)


def test_markers_on_one_epipolar_line_are_paired_by_the_later_frames(heart, run):
    points = heart.points3d.copy()
    first, second = (-np.linalg.solve(c.matrix[:, :3], c.matrix[:, 3]) for c in heart.cameras)
    points[:, 0] = points[:, 3] + 0.02 * (second - first)
    points[40:, 0, 1] += np.linspace(0, 1.5, 20)
    truth = seen_by(heart, points)
    assert score(truth, run(film(truth)).tracks)[:3] == (1, 0, 0)

    single = run(film(truth[:1])).tracks
    twins = {single.names[index] for index in score(truth[:1], single).order[[0, 3]]}
    assert twins <= {doubt.marker for doubt in single.doubts if "paired wrongly" in doubt.reason}


def test_a_seen_centre_depends_on_its_own_frame_alone(heart, run):
    shaken = heart.points2d.copy()
    shaken[20, 4] = seen_by(heart, heart.points3d + np.array([0.3, 0.4, 0]))[20, 4]
    tracks = run(film(shaken)).tracks
    track = score(shaken, tracks).order[4]
    assert (tracks.source[20, track] == Source.SEEN).all()
    assert tracks.points2d[20, track] == pytest.approx(shaken[20, 4], abs=0.25)


def test_a_crowd_of_markers(run):
    crowd = Heart(seed=3, frames=32, markers=40, size=SIZE)
    assert score(crowd.points2d, run(film(crowd.points2d)).tracks).found >= 0.97


def test_names_carry_over_from_another_trial(heart, run):
    other = Heart(seed=1, frames=20, markers=12, size=SIZE, visit=1)
    tracks = run(names_from=NamedPoints(other.names[1:], other.points3d[:, 1:])).tracks
    assert [tracks.names[index] for index in score(heart.points2d, tracks).order] == [
        "marker001",
        *heart.names[1:],
    ]
