from dataclasses import replace
from threading import Event

import numpy as np
import pytest

from foveate.errors import Cancelled, InputError
from foveate.markers.calibration.distortion import LensWarp
from foveate.markers.camera import Camera
from foveate.markers.tracking.track import track
from foveate.markers.video import ArrayVideo
from foveate.progress import Progress
from foveate.simulate.heart import Heart
from tests.markers.scenes import SIZE, film, score


def tilted(camera, degrees):
    """The camera, turned about the world's z axis."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    turn = np.eye(4)
    turn[:2, :2] = [[cos, -sin], [sin, cos]]
    return replace(camera, matrix=camera.matrix @ turn)


def test_swapped_cameras_are_refused(run, videos):
    with pytest.raises(InputError, match=r"cam2 and cam1: the cameras seem to be swapped"):
        run(videos[::-1])


@pytest.mark.parametrize("offset", [-10, 1, 3])
def test_videos_out_of_step_are_corrected_and_the_offset_is_named(heart, run, videos, offset):
    first, second = slice(10, 50), slice(10 - offset, 50 - offset)
    shifted = [
        ArrayVideo(video.pixels[frames]) for video, frames in zip(videos, (first, second), strict=True)
    ]
    given, found = run(shifted, offset=offset), run(shifted)
    result = score(heart.points2d[first], given.tracks)
    assert result[:3] == (pytest.approx(1 - abs(offset) / 40), 0, 0) and given.tracks.alignment is None
    assert any(f"Use offset {offset} " in note for note in found.notes)
    assert found.tracks.points3d == pytest.approx(given.tracks.points3d, abs=0.1, nan_ok=True)


def test_a_calibration_that_does_not_fit_is_refused_with_its_error(heart, run):
    with pytest.raises(InputError, match=r"does not fit.* \d+\.\d px off"):
        run(cameras=[heart.cameras[0], tilted(heart.cameras[1], 20)])


def test_a_nudged_camera_is_refined_on_request(heart, run):
    camera = heart.cameras[1]
    nudged = replace(camera, matrix=np.array([[1, 0, 0], [0, 1, 2.6], [0, 0, 1]]) @ camera.matrix)
    tracks = run(cameras=[heart.cameras[0], nudged], refine_cameras=True).tracks
    assert score(heart.points2d, tracks)[:3] == (1, 0, 0)
    assert np.median(tracks.error) < 0.1


def test_cameras_that_cannot_be_right_are_refused(heart, run):
    with pytest.raises(InputError, match=r"256 × 192.*512 × 384"):
        run(cameras=[replace(camera, size=(512, 384)) for camera in heart.cameras])
    with pytest.raises(InputError, match="the same"):
        run(cameras=[heart.cameras[0]] * 2)


@pytest.mark.parametrize(
    ("to_file", "words"), [([[1, 0, 1], [0, -1, SIZE[1]]], "y up"), ([[1, 0, 1], [0, 1, 1]], "y down")]
)
def test_the_origin_of_a_dlt_is_found_and_named(heart, run, to_file, words):
    cameras = [heart.cameras[0], tilted(heart.cameras[1], 25)]
    truth = np.stack([camera.project(heart.points3d[:12]) for camera in cameras], 2)
    files = [
        Camera(np.array([*to_file, [0, 0, 1]]) @ camera.matrix, origin_known=False) for camera in cameras
    ]
    result = run(film(truth), files)
    order = score(truth, result.tracks).order
    assert result.tracks.points3d[:, order] == pytest.approx(heart.points3d[:12], abs=0.4)
    assert any(words in note for note in result.notes)


def test_distorted_pictures_give_raw_pixels_and_true_points(heart, run):
    lens = LensWarp(np.array([[200, 0, 128], [0, 200, 96], [0, 0, 1.0]]), np.r_[0.5, np.zeros(7)])
    cameras = [replace(camera, distortion=lens) for camera in heart.cameras]
    truth = lens.to_raw(heart.points2d[:12])
    assert np.abs(truth - heart.points2d[:12]).max() > 3
    tracks = run(film(truth), cameras).tracks
    result = score(truth, tracks)
    assert result[:3] == (1, 0, 0)
    assert tracks.points3d[:, result.order] == pytest.approx(heart.points3d[:12], abs=0.4)


@pytest.mark.parametrize("trained", [True, False])
def test_no_markers_give_a_message_and_no_tracks(heart, detector, trained):
    with pytest.raises(InputError, match="no marker"):
        track(film(heart.points2d[:12, :0]), heart.cameras, detector=detector if trained else None)


@pytest.mark.parametrize(
    "settings",
    [{"frames": (50, 70)}, {"frames": (9, 9)}, {"offset": 60}, {"regions": ((300, 0, 400, 50), None)}],
)
def test_settings_that_leave_nothing_are_refused(run, settings):
    with pytest.raises(InputError, match="cam"):
        run(**settings)


def test_tracking_can_be_cancelled(heart, videos, detector):
    cancel = Event()
    progress = Progress(lambda done, text: cancel.set() if done > 0.3 else None, cancel)
    with pytest.raises(Cancelled):
        track(videos, heart.cameras, detector=detector, progress=progress)


@pytest.mark.parametrize("markers", [1, 2, 5])
@pytest.mark.parametrize("frames", [1, 2, 25])
def test_a_few_markers_that_stand_still_are_never_refused_by_chance(heart, run, markers, frames):
    for seed in range(2):
        truth = np.repeat(heart.points2d[:1, seed : seed + markers], frames, axis=0)
        assert score(truth, run(film(truth, seed), markers=markers).tracks)[:3] == (1, 0, 0)


def test_videos_of_different_trials_are_refused(run, videos):
    other = film(Heart(seed=2, frames=60, markers=12, size=SIZE).points2d)
    with pytest.raises(InputError, match="does not fit"):
        run([videos[0], other[1]])


def test_a_marker_that_only_one_camera_shows_is_mentioned(heart, run):
    truth = heart.points2d[:12].copy()
    truth[:, 7, 1] = np.nan
    result = run(film(truth))
    assert len(result.tracks.names) == 11
    assert any("cam1 also shows about 1" in note for note in result.notes)


def test_sixteen_bits_give_the_same_tracks(run, videos, plain):
    deep = [ArrayVideo(video.pixels[:12] * np.uint16(16)) for video in videos]
    assert score(plain.points2d[:12], run(deep).tracks)[:3] == (1, 0, 0)
