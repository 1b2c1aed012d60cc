import shutil

import numpy as np
import pytest
from PyQt6.QtCore import Qt
from PyQt6.QtTest import QTest

from foveate.errors import InputError
from foveate.formats.cameras.read import read_cameras
from foveate.formats.points import xmalab
from foveate.formats.points.export import POINT_FORMATS
from foveate.formats.points.read import read_points
from foveate.formats.video.open import open_video
from foveate.gui.markers.files import REFINE, REVIEW, TRUTH
from foveate.markers.tracks import Source
from foveate.study.markers.setup import change_settings, set_cameras
from foveate.study.study import Study
from tests.formats.video.recordings import movie
from tests.formats.xma_project import write_project


@pytest.fixture
def pig(data):
    return data / "markers/pig"


@pytest.fixture
def published(pig):
    return read_points(pig / "clip2/points2d.csv")


@pytest.fixture
def opened(window, pig, settle):
    window.workspace("markers").docks["3D"].hide()
    window.open_files([pig / "clip2/cam2.avi", pig / "dlt.csv", pig / "clip2/cam1.avi"])
    settle(window)
    return window.current


@pytest.fixture
def bring_in(opened, published, tmp_path, answers, press):
    def act(positions, purpose):
        xmalab.write_points2d(tmp_path / "points.csv", published.names, positions)
        answers.extend([[tmp_path / "points.csv"], purpose])
        press("Ctrl+I")
        return opened.session.part

    return act


def test_repair_a_swapped_pair_on_the_pig_and_export(
    opened, published, bring_in, press, drag, answers, tmp_path
):
    swapped = published.positions.copy()
    swapped[12:, [1, 6]] = swapped[12:, [6, 1]]
    bring_in(swapped, REVIEW)

    press("N")
    assert opened.session.frame == 12 and "as at a swap" in opened.transport.reason.text()
    [other] = {1, 6} - set(opened.session.selected)
    drag(opened.views[0].canvas, swapped[12, other, 0], modifiers=Qt.KeyboardModifier.ControlModifier)
    QTest.mouseClick(opened.markers.buttons["Swap"], Qt.MouseButton.LeftButton)
    assert opened.transport.next.text() == "No doubts"

    press("F5")  # A new run keeps to the repair, and to the names.
    answers.append(tmp_path / "out")
    press("Ctrl+E")
    exported = read_points(tmp_path / "out/points2d.csv")
    assert exported.names == published.names
    assert np.abs(exported.positions - published.positions).max() < 2
    assert np.isfinite(read_points(tmp_path / "out/points3d.csv").positions).all()


def test_points_counted_from_one_with_y_up_land_on_the_markers(published, bring_in):
    part = bring_in(published.positions * (1, -1) + (1, 1024), REVIEW)
    assert part.tracks.points2d == pytest.approx(published.positions, abs=1e-3)
    assert part.tracks.error.mean() < 0.25  # The DLT file's own origin was found too.


def test_rough_points_are_centred(published, bring_in):
    rough = published.positions + np.random.default_rng(0).uniform(-1.2, 1.2, published.positions.shape)
    part = bring_in(rough, REFINE)
    assert np.median(np.linalg.norm(part.tracks.points2d - published.positions, axis=-1)) < 0.4


def test_truth_changes_no_track(published, bring_in):
    part = bring_in(published.positions, TRUTH)
    assert not part.tracks.names and (part.truth.source == Source.SEEN).all()


def test_points_of_a_longer_recording_are_refused(opened, published, bring_in):
    part = bring_in(np.tile(published.positions, (2, 1, 1, 1)), REVIEW)
    assert "points.csv: has 50 frames" in opened.shell.banner.text() and not part.tracks.names


def test_no_export_replaces_an_imported_file(opened, published, bring_in, answers, settle, tmp_path):
    bring_in(published.positions, REVIEW)
    before = (tmp_path / "points.csv").read_bytes()
    answers.append(tmp_path / "points.csv")
    opened.shell.action("XMALab 3D points…").trigger()
    settle(opened.shell)
    assert "is an input" in opened.shell.banner.text() and (tmp_path / "points.csv").read_bytes() == before


def test_a_calibration_that_misfits_the_tracks_is_refused(opened, pig, published, bring_in):
    part = bring_in(published.positions, REVIEW)
    with pytest.raises(InputError, match="does not fit these tracks"):
        set_cameras(part, read_cameras([pig / "undistorted_calibration"]))


def test_the_videos_can_be_exchanged_and_back(opened, press, settle):
    opened.shell.action("Exchange the two videos").trigger()
    settle(opened.shell)
    exchanged = opened.session.part
    assert opened.views[0].title.text().endswith("cam2.avi") and len(exchanged.cameras) == 2
    press("Ctrl+Z")
    exchanged.close()
    assert opened.views[0].title.text().endswith("cam1.avi")


def test_a_cut_short_video_is_named_and_the_study_stays(opened, pig, tmp_path, settle):
    part = opened.session.part
    (tmp_path / "cam1.avi").write_bytes((pig / "clip1/cam1.avi").read_bytes()[:200_000])
    opened.shell.open_files([tmp_path / "cam1.avi", pig / "clip1/cam2.avi"])
    settle(opened.shell)
    assert "cam1.avi: is cut short" in opened.shell.banner.text() and opened.session.part is part


def test_a_recordings_folder_opens_with_its_cameras(window, data, settle):
    window.open_files([data / "markers/heart"])
    settle(window)
    part = window.study.markers
    assert ([video.name for video in part.videos], len(part.cameras)) == (["cam1.tif", "cam2.tif"], 2)


def test_the_cameras_can_be_opened_one_after_the_other(window, pig, tmp_path, answers, settle):
    window.open_files([pig / "clip2/cam1.avi"])
    settle(window)
    assert not window.action("Track").isEnabled()
    answers.append("Use it as camera 2")
    window.open_files([shutil.copy(pig / "clip2/cam2.avi", tmp_path / "other.avi")])
    settle(window)
    window.action("Track").trigger()
    assert "needs the cameras' calibration" in window.banner.text()


def test_3d_points_open_with_no_videos(window, pig, settle, press):
    window.workspace("markers").docks["3D"].hide()
    window.open_files([pig / "xmalab_points3d_435_frames.csv"])
    settle(window)
    press("Down", "End")
    assert (window.current.session.frame, len(window.study.markers.tracks.names)) == (434, 10)


@pytest.mark.parametrize("key", POINT_FORMATS)
def test_every_format_exports_what_is_shown(space, heart, key, answers, settle, tmp_path):
    kind, part = POINT_FORMATS[key], space.session.part
    part.rate = 50.0
    answers.extend(["mm"] if key in ("trc", "c3d") else [])
    answers.append(tmp_path / f"tracks{kind.ending}")
    space.shell.action(f"{kind.title}…").trigger()
    settle(space.shell)
    positions = read_points(min(tmp_path.iterdir())).positions
    expected = heart.points3d if kind.is_3d else heart.points2d[:, :, : positions.shape[2]]
    assert positions == pytest.approx(expected, abs=1.001 if key == "dltdv2d" else 1e-3)


def test_the_movie_holds_the_picked_frames_of_both_views(space, answers, press, settle, tmp_path):
    press("Right", "I", "Right", "Right", "O", "E")
    answers.append(tmp_path / "tracks.mp4")
    space.shell.action("Movie…").trigger()
    settle(space.shell)
    movie = open_video(tmp_path / "tracks.mp4")
    assert (len(movie), movie.shape) == (3, (720, 1920))
    movie.close()


def test_names_come_from_another_trial_in_any_pose_and_order(space, heart, answers, settle, tmp_path):
    order = [3, 0, 7, 1, 5, 2, 6, 4]
    turned = heart.points3d[:, order][..., [1, 2, 0]] + 40
    xmalab.write_points3d(tmp_path / "earlier.csv", [f"bead {marker}" for marker in order], turned)
    answers.append(tmp_path / "earlier.csv")
    space.shell.action("Take names from another trial…").trigger()
    settle(space.shell)
    assert space.session.tracks.names == [f"bead {marker}" for marker in range(8)]


def test_the_dlt_origin_is_stated_in_the_tracking_panel(opened, published, bring_in, press):
    part, box = bring_in(published.positions, REVIEW), opened.settings.origin
    fitted = part.tracks.points3d.copy()
    assert not box.isHidden() and part.cameras[0].dlt_origin == "1-up"
    QTest.keyClick(box, Qt.Key.Key_Down)
    assert part.settings.dlt_origin == "1-up" and part.tracks.points3d == pytest.approx(fitted)
    QTest.keyClick(box, Qt.Key.Key_Down)  # With y down, the pig's calibration is far off.
    assert part.settings.dlt_origin == box.currentData() == "1-up"
    press("Ctrl+Z")
    assert box.currentData() is None


def test_an_offset_brings_back_the_frames_that_were_cut(window, heart_videos, tmp_path, settle, press):
    for name, frames in ("cam1", heart_videos[0].pixels), ("cam2", heart_videos[1].pixels[4:16]):
        movie(tmp_path / f"{name}.avi", frames)
    window.workspace("markers").docks["3D"].hide()
    window.open_files([tmp_path / "cam1.avi", tmp_path / "cam2.avi"])
    settle(window)
    session = window.current.session
    session.do(change_settings(session.part, offset=-4))
    press("End")
    window.grab()
    assert session.frame == 19
    press("Ctrl+Z")
    window.grab()
    assert (session.frame, session.part.frames) == (0, 12)


def test_an_xmalab_project_opens_on_the_chosen_trial(window, heart, heart_videos, tmp_path, answers, settle):
    videos = [
        movie(tmp_path / f"b{view}.avi", video.pixels, "png", "gray")
        for view, video in enumerate(heart_videos)
    ]
    trial = {"names": list("abcdefgh"), "pixels": heart.points2d, "points": heart.points3d}
    trials = {"a": trial, "b": trial | {"videos": [video.name for video in videos]}}
    project = write_project(tmp_path / "day.xma", heart.cameras, trials)
    window.workspace("markers").docks["3D"].hide()
    for choice, count in ("a", 0), ("b", 2):
        answers.append(choice)
        window.start_study(Study(), discard=True)
        window.open_files([project])
        settle(window)
        window.grab()
        part = window.study.markers
        assert len(part.videos) == count and part.tracks.points3d == pytest.approx(heart.points3d, abs=1e-4)
