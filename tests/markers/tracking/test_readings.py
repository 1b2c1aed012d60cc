"""What a recording's files leave open: the DLT's origin, the pair of cameras, a cine's flip, the frames."""

from dataclasses import replace

import numpy as np
import pytest
import tifffile

from foveate.errors import InputError
from foveate.formats.cameras.mayacam import write_mayacam
from foveate.formats.detector import write_detector
from foveate.formats.video.open import open_pair
from foveate.markers.calibration.distortion import LensWarp
from foveate.markers.camera import Camera
from foveate.markers.tracking.settings import TrackSettings
from foveate.markers.tracks import Tracks
from foveate.study.markers.part import MarkersPart
from foveate.study.markers.setup import change_settings, set_dlt_origin
from foveate.study.saving import load_study, save_study
from foveate.study.study import Study
from foveate.study.tracking_run import track_files
from tests.formats.video.recordings import cine, folder, movie
from tests.markers.scenes import SIZE, film, score

FRAMES = slice(12)


def camera_at(degrees, roll=0, rise=0):
    """It looks at the origin from a circle round the y axis, as rigs in simulations do."""
    from scipy.spatial.transform import Rotation

    turn = Rotation.from_euler("yxz", [degrees, rise, roll], degrees=True).as_matrix()
    intrinsics = np.array([[1600, 0, SIZE[0] / 2], [0, 1600, SIZE[1] / 2 - 9], [0, 0, 1]])
    return Camera(intrinsics @ np.c_[turn, [0, 0, 900]], SIZE)


@pytest.fixture(scope="module")
def points(heart):
    return heart.points3d[FRAMES] - heart.points3d[FRAMES].mean(axis=(0, 1))


def seen_by(cameras, points):
    return np.stack([camera.project(points) for camera in cameras], 2)


def error_3d(result, cameras, points):
    order = score(seen_by(cameras, points), result.tracks).order
    return np.median(np.linalg.norm(result.tracks.points3d[:, order] - points, axis=-1))


def test_a_dlt_origin_that_the_markers_cannot_tell_is_admitted_and_can_be_stated(run, points):
    cameras = [camera_at(0), camera_at(70)]
    videos, files = film(seen_by(cameras, points)), [Camera(c.matrix, origin_known=False) for c in cameras]
    guessed, stated = run(videos, files), run(videos, files, dlt_origin="0-down")
    assert any("cannot tell" in note and "from 0 with y down" in note for note in guessed.notes)
    assert any("as you stated" in note for note in stated.notes)
    assert error_3d(stated, cameras, points) < 0.1 < 0.5 < error_3d(guessed, cameras, points)

    part = MarkersPart(videos, guessed.tracks, cameras=guessed.cameras)
    set_dlt_origin(part, "0-down").apply()
    assert error_3d(part, cameras, points) < 0.1


@pytest.mark.parametrize("pair", [(0, 2), (2, 1)])
def test_any_two_of_three_cameras(run, points, pair):
    cameras = [camera_at(0), camera_at(55, 10, 5), camera_at(115, -20, -12)]
    used = [cameras[index] for index in pair]
    result = run(film(seen_by(used, points)), cameras)
    assert error_3d(result, used, points) < 0.1
    assert any(f"cameras {pair[0] + 1} and {pair[1] + 1} of" in note for note in result.notes)


def test_pairs_of_cameras_that_fit_alike_go_by_name_or_are_refused(run, points):
    cameras = [camera_at(0), camera_at(60), camera_at(120)]
    videos = film(seen_by(cameras[1:], points))
    videos[0].name, videos[1].name = "cam2.avi", "cam3.avi"
    assert error_3d(run(videos, cameras), cameras[1:], points) < 0.1
    videos[0].name, videos[1].name = "left.avi", "right.avi"
    with pytest.raises(InputError, match="fit cameras 1 and 2 as well as"):
        run(videos, cameras)


def test_a_third_video_is_named_as_one(foveate, videos, tmp_path):
    path = movie(tmp_path / "cam3.avi", videos[0].pixels[:2])
    outcome = foveate("track", path, path, path, "--calibration", tmp_path, "--out", tmp_path / "out")
    assert outcome.status == 2 and "cam3.avi: is a video" in outcome.err


@pytest.mark.parametrize("flags", [(1, 1), (0, 1)])
def test_a_calibration_made_without_a_cines_flip_is_turned(run, points, tmp_path, flags):
    lens = LensWarp(np.array([[200, 0, 128], [0, 200, 70], [0, 0, 1.0]]), np.r_[0.2, np.zeros(7)])
    cameras = [replace(each, distortion=lens) for each in (camera_at(0), camera_at(70, 15, 10))]
    truth = seen_by(cameras, points)
    paths = [
        cine(tmp_path / f"{video.name}.cine", video.pixels * np.uint16(16), flip=flag)
        for video, flag in zip(film(truth), flags, strict=True)
    ]
    part = MarkersPart.open(paths)
    result = run(part.videos, cameras)
    truth[..., 1] = np.where(flags, SIZE[1] - 1 - truth[..., 1], truth[..., 1])
    order = score(truth, result.tracks).order
    assert result.tracks.points3d[:, order] == pytest.approx(points, abs=0.4)
    assert any("upside down" in note for note in result.notes)
    save_study(Study(replace(part, cameras=result.cameras)), tmp_path / "a.foveate")
    assert seen_by(load_study(tmp_path / "a.foveate").markers.cameras, points) == pytest.approx(truth)


@pytest.mark.parametrize(("first", "second"), [(slice(0, 40), slice(7, 35)), (slice(7, 35), slice(0, 40))])
def test_the_offset_is_applied_before_the_videos_are_cut(heart, videos, detector, tmp_path, first, second):
    paths, cameras = [tmp_path / "a.tif", tmp_path / "b.tif"], [tmp_path / "a.txt", tmp_path / "b.txt"]
    for view, frames in enumerate((first, second)):
        tifffile.imwrite(paths[view], videos[view].pixels[frames])
        write_mayacam(cameras[view], heart.cameras[view])
    write_detector(tmp_path / "a.detector", detector)
    offset = first.start - second.start
    result = track_files(
        *paths, cameras, tmp_path, TrackSettings(offset=offset), detector=tmp_path / "a.detector"
    )
    assert np.isfinite(result.tracks.points3d).all(axis=(1, 2)).sum() == 28
    assert not any("left out" in note for note in result.notes)
    saved, opened = load_study(tmp_path / "tracks.foveate").markers, MarkersPart.open(paths)
    change_settings(opened, offset=offset).apply()
    for part in saved, opened:
        assert part.frames == len(part.reviewed) == len(part.videos[0]) == first.stop - first.start
        assert sum(part.frame_of(1, frame) is not None for frame in range(part.frames)) == 28


def test_folders_of_a_few_chosen_frames_are_tracked(heart, videos, run, tmp_path):
    chosen = [2, 19, 48]
    paths = [folder(tmp_path / video.name, video.pixels[chosen], [2, 99, 158]) for video in videos]
    result = run(open_pair(*paths).videos)
    for row, frame in enumerate(chosen):
        alone = Tracks.empty(1, result.tracks.names)
        alone.points2d[0] = result.tracks.points2d[row]
        assert score(heart.points2d[[frame]], alone).found > 0.9
    assert score(heart.points2d[chosen], result.tracks).wrong == 0
    assert "not consecutive" in result.notes[0]
