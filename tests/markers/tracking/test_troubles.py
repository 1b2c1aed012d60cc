"""The troubles that labs have: each is put into a known scene, and must be corrected or declared."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from foveate.markers.alignment import Alignment, resample
from foveate.markers.tracking.settings import NamedPoints, TrackSettings
from foveate.markers.tracking.track import track
from foveate.markers.tracks import EVERY_MARKER
from foveate.progress import Progress
from tests.markers.scenes import film, score

TIME = np.arange(48.0)


def seen(heart, first, second=None):
    views = first, first if second is None else second
    return np.stack([camera.project(each) for camera, each in zip(heart.cameras, views, strict=True)], 2)


def errors_3d(truth, pixels, tracks):
    return np.linalg.norm(tracks.points3d[:, score(pixels, tracks).order] - truth, axis=2)


def bones(angles):
    """Two rigid bodies of five markers, which turn in opposite ways."""
    shapes = np.random.default_rng(4).uniform(-1, 1, (2, 5, 3)) * (24, 9, 24)
    turns = [Rotation.from_rotvec(angles[:, None] * axis).as_matrix() for axis in ((0.2, 1, 0), (0, -1, 0.3))]
    return np.hstack(
        [shape @ turn + (0, y, 0) for shape, turn, y in zip(shapes, turns, (-15, 15), strict=True)]
    )


@pytest.mark.parametrize(
    ("times", "words"),
    [
        (TIME + 0.4, "0.4 frames late"),
        (TIME + (TIME >= 20), "from frame 20 1 frame late"),
        (TIME - 2 * (TIME >= 20), "2 frames early"),
    ],
)
def test_a_delay_is_corrected_in_3d_and_reported(heart, run, times, words):
    def path(at):
        return heart.carry(heart.rest, at) + 5 * np.sin(at / 2.5)[:, None, None] * (0.3, 1, 0)

    pixels = seen(heart, path(TIME), path(times))
    result = run(film(pixels))
    assert words in " ".join(result.notes)
    assert np.nanmax(np.abs(result.tracks.points2d[:, score(pixels, result.tracks).order] - pixels)[25:]) < 1
    errors = errors_3d(path(TIME), pixels, result.tracks)
    for doubt in result.tracks.doubts:
        errors[doubt.first : doubt.last + 1] *= doubt.marker != EVERY_MARKER
    assert np.nanmax(errors) < 0.5 and np.isfinite(errors).mean() > 0.95 and (errors == 0).mean() < 0.1


def test_a_dropped_frame_is_found_in_slow_motion_too(heart, run):
    pixels = seen(heart, heart.points3d[:59], np.delete(heart.points3d, 35, axis=0))
    assert run(film(pixels)).tracks.alignment.delay[[0, 33, 37, 58]].tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize(("share", "start"), [(TIME >= 30, 30), (TIME / 48, 3), (TIME < 15, 0)])
def test_a_camera_that_moves_is_in_doubt_from_there(heart, run, share, start):
    pixels = heart.points2d[:48].copy()
    pixels[:, :, 1] += share[:, None, None] * (1.0, 3.0)
    tracks = run(film(pixels)).tracks
    [doubt] = [doubt for doubt in tracks.doubts if doubt.marker == EVERY_MARKER]
    assert doubt.first == pytest.approx(start, abs=4) and doubt.last == np.flatnonzero(share)[-1]
    assert score(pixels, tracks)[:3] == (1, 0, 0) and np.nanmedian(tracks.error[share > 0.5]) < 0.15


def test_a_bump_along_the_epipolar_lines_is_in_doubt_from_there(heart, run):
    source = -np.linalg.solve(heart.cameras[0].matrix[:, :3], heart.cameras[0].matrix[:, 3])
    points = heart.carry(heart.rest, TIME[:32] / 2)
    points[20:] += 0.004 * (points[20:] - source)
    doubts = run(film(seen(heart, points))).tracks.doubts
    assert [(d.first, d.last) for d in doubts if d.marker == EVERY_MARKER and "camera 2" in d.reason] == [
        (20, 31)
    ]


def test_markers_that_touch_in_a_bone_are_told_apart_afterwards(heart, run):
    points = bones(0.9 * np.sin(TIME / 7))
    points[:, 1] = points[:, 0] + 2.2 * (points[:, 2] - points[:, 0]) / np.linalg.norm(
        points[0, 2] - points[0, 0]
    )
    pixels = seen(heart, points)
    errors = errors_3d(points, pixels, run(film(pixels)).tracks)
    assert (errors < 1).mean() > 0.98


def test_bones_keep_their_markers_through_jumps_and_darkness(heart, run):
    angles = np.cumsum(np.random.default_rng(0).normal(0, 0.3, 48) * np.minimum(TIME / 20, 1) ** 2)
    pixels = seen(heart, bones(angles + 1.5 * (TIME > 35)))
    pixels[33:39] = np.nan
    assert score(pixels, run(film(pixels)).tracks)[:3] == (pytest.approx(1, abs=0.02), 0, 0)


def test_a_symmetric_ring_that_turns_in_the_dark_is_in_doubt_and_names_a_rival(heart, run):
    angles = (np.arange(5) + 0.5 * (TIME[:30, None] > 18) + 0.01 * TIME[:30, None])[..., None] * 2 * np.pi / 5
    pixels = seen(heart, 22 * (np.cos(angles) * (0.9, 0.1, 0.42) + np.sin(angles) * (-0.2, 0.97, 0.2)))
    pixels[16:21] = np.nan
    tracks = run(film(pixels)).tracks
    unsure = {
        d.marker for d in tracks.doubts if "may be marker" in d.reason and (d.first, d.last) == (21, 29)
    }
    assert unsure == set(tracks.names) and len(unsure) == 5


def test_specks_on_the_picture_do_not_speak_against_the_calibration(heart, run):
    specks = np.random.default_rng(0).uniform((8, 8), (60, 184), (16, 2, 2))
    specks[:, :, 1] = np.linspace(10, 175, 16)[:, None] // 1 * (0.4, 0.4) + (0, 110)
    pixels = np.concatenate([heart.points2d[:24, :6], np.broadcast_to(specks, (24, 16, 2, 2))], axis=1)
    assert score(heart.points2d[:24, :6], run(film(pixels)).tracks)[:3] == (1, 0, 0)


def test_each_trial_has_the_columns_of_the_one_that_names_it(heart, run):
    names = [f"bead {number}" for number in range(12)]
    tracks = run(film(heart.points2d[:12, 1:]), names_from=NamedPoints(names, heart.points3d)).tracks
    assert tracks.names == names and not tracks.source[:, 0].any()
    assert tracks.points3d[:, 1:] == pytest.approx(heart.points3d[:12, 1:], abs=0.5)


def test_a_run_that_is_stopped_early_keeps_the_frames_that_are_done(heart, videos, detector, monkeypatch):
    monkeypatch.setattr(
        "foveate.markers.tracking.detection.search.in_parallel", lambda do, each: [*map(do, each)]
    )
    progress = Progress(lambda done, text: progress.finish_early.set() if done > 0.5 else None)
    result = track(videos, heart.cameras, TrackSettings(), detector=detector, progress=progress)
    assert 8 < len(result.frames) < 60 and any("stopped early" in note for note in result.notes)
    assert score(heart.points2d, result.tracks)[:3] == (pytest.approx(len(result.frames) / 60), 0, 0)


def test_resampling_is_exact_for_cubics_and_bridges_no_gap():
    values = (TIME**3 - 9 * TIME**2)[:, None]
    assert resample(values, np.array([5.3]))[0, 0] == pytest.approx(5.3**3 - 9 * 5.3**2)
    values[6] = np.nan
    assert np.isnan(resample(values, np.array([5.3, 5, 4.5, -0.5]))[:, 0]).tolist() == [
        True,
        False,
        False,
        True,
    ]


def test_aligning_can_be_undone():
    pixels = np.sin(TIME[:, None, None, None] / 5 + np.arange(12).reshape(3, 2, 2))
    alignment = Alignment(np.full(48, 1.3), np.outer(TIME, (0.01, 0.1)))
    assert alignment.recorded(alignment.aligned(pixels))[3:-4] == pytest.approx(pixels[3:-4], abs=1e-3)
