from dataclasses import replace

import numpy as np
import pytest

from foveate.errors import InputError
from foveate.markers.calibration.calibrate import Ambiguous, State, calibrate
from foveate.markers.calibration.grid import fit_grid
from foveate.markers.calibration.refine import refine_pose
from foveate.markers.camera import triangulate
from foveate.simulate.calibration import Intensifier, camera_round, cube, render_grid, render_target

CUBE, SIDE = cube(), 640
INTENSIFIER = Intensifier((SIDE, SIDE))
INSIDE = np.random.default_rng(0).uniform(3, 16.5, (200, 3))


def camera(azimuth, elevation=11):
    return camera_round(CUBE, azimuth, elevation, SIDE, INTENSIFIER)


def error_px(result, truth):
    return np.linalg.norm(result.camera.project(INSIDE) - truth.project(INSIDE), axis=1).max()


def clicks(truth):
    return {bead: truth.project(CUBE.beads[bead]) + np.array([1.5, -1]) for bead in CUBE.references}


def distance_errors_mm(truth, found):
    steps = np.random.default_rng(1).normal(size=INSIDE.shape)
    ends = INSIDE, INSIDE + 2 * steps / np.linalg.norm(steps, axis=1, keepdims=True)
    a, b = (triangulate(found, np.stack([each.project(end) for each in truth], 1))[0] for end in ends)
    return 10 * np.abs(np.linalg.norm(a - b, axis=1) - 2)


@pytest.fixture(scope="module")
def warp():
    return fit_grid(render_grid(camera(0), pitch=20)).warp


@pytest.mark.parametrize("has_grid", [True, False])
def test_cameras_30_90_and_120_degrees_apart_measure_20_mm(warp, has_grid):
    truth = [camera(17 + apart) for apart in (0, 30, 90, 120)]
    results = [calibrate(render_target(each, CUBE), CUBE, warp if has_grid else None) for each in truth]
    for each, result in zip(truth, results, strict=True):
        assert result.rms_px < 0.2
        assert error_px(result, each) < 0.2
        assert not result.beads(State.OUTLIER)
    for other, result in zip(truth[1:], results[1:], strict=True):
        assert distance_errors_mm([truth[0], other], [results[0].camera, result.camera]).max() < 0.05


@pytest.mark.parametrize(("has_grid", "shift_cm"), [(True, 0.06), (True, 0.7), (False, 0.15)])
def test_one_wrong_bead_is_flagged_and_does_no_harm(warp, has_grid, shift_cm):
    beads = CUBE.beads.copy()
    beads[9, 1] += shift_cm
    result = calibrate(
        render_target(camera(17), replace(CUBE, beads=beads)), CUBE, warp if has_grid else None
    )
    assert result.beads(State.OUTLIER) == [9]
    assert "rejected bead 10" in result.summary()
    assert error_px(result, camera(17)) < 0.2


@pytest.mark.parametrize(("direction", "shown"), [((36, 14), replace(CUBE, references={})), ((0, 0), CUBE)])
def test_a_cube_without_shapes_or_seen_face_on_needs_four_picks(warp, direction, shown):
    truth = camera(*direction)
    picture = render_target(truth, shown, bead=0.3)
    with pytest.raises(Ambiguous):
        calibrate(picture, CUBE, warp)
    assert error_px(calibrate(picture, CUBE, warp, clicks(truth)), truth) < 0.2


def test_wrong_picks_are_refused(warp):
    picture, picks = render_target(camera(17), CUBE), clicks(camera(17))
    with pytest.raises(Ambiguous, match="check their numbers"):
        calibrate(picture, CUBE, warp, picks | {25: picks[33], 33: picks[25]})
    with pytest.raises(Ambiguous, match="one plane"):
        calibrate(picture, CUBE, warp, dict(zip([0, 1, 4, 5], picks.values(), strict=True)))


def test_bright_beads_in_a_mirrored_16_bit_picture():
    truth = camera_round(CUBE, 200, -20, SIDE)
    truth = replace(truth, matrix=np.array([[-1, 0, SIDE - 1], [0, 1, 0], [0, 0, 1]]) @ truth.matrix)
    picture = (255 - render_target(truth, CUBE)).astype(np.uint16) * 16
    with pytest.raises(Ambiguous, match="suggest that it is mirrored"):
        calibrate(picture, CUBE)
    for result in (calibrate(picture, CUBE, is_mirrored=True), calibrate(picture, CUBE, picks=clicks(truth))):
        assert error_px(result, truth) < 0.1
        assert result.camera.distortion is None


@pytest.mark.parametrize(("is_square", "is_inverted"), [(True, False), (False, True)])
def test_a_grid_straightens_the_picture(is_square, is_inverted):
    picture = render_grid(camera(0), pitch=23, is_square=is_square, noise=8)
    found = fit_grid(255 - picture if is_inverted else picture).warp
    ideal = camera_round(CUBE, 0, side=SIDE).project(INSIDE)
    straightened = found.to_ideal(INTENSIFIER.to_raw(ideal)) @ [1, 1j]
    similarity = np.polyfit(ideal @ [1, 1j], straightened, 1)
    assert np.abs(np.polyval(similarity, ideal @ [1, 1j]) - straightened).max() < 0.05
    assert np.isnan(found.to_ideal(np.array([np.nan, 1]))[0])


def test_pictures_of_something_else_are_refused():
    noise = np.random.default_rng(0).integers(100, 140, (200, 200), np.uint8)
    for picture in (noise, np.zeros_like(noise), noise[:3, :3]):
        with pytest.raises(InputError):
            calibrate(picture, CUBE)
        with pytest.raises(InputError, match="no regular grid"):
            fit_grid(picture)


def test_refining_mends_a_nudged_camera_and_keeps_the_scale():
    truth = [camera(17), camera(107)]
    nudged = [
        truth[0],
        replace(truth[1], matrix=camera(107, 11.3).matrix + np.outer([0, 5, 0], truth[1].matrix[2])),
    ]
    rng = np.random.default_rng(2)
    pixels = np.stack([each.project(INSIDE) for each in truth], 1) + rng.normal(0, 0.1, (200, 2, 2))
    pixels[:10, 1], pixels[10:20, 0] = pixels[9::-1, 1], np.nan
    refined = refine_pose(nudged, pixels)
    assert (refined.before_px > 2, refined.after_px < 0.08) == (True, True)
    assert refined.cameras[0] is truth[0]
    assert distance_errors_mm(truth, refined.cameras).max() < 0.1  # 0.5%
    with pytest.raises(InputError, match="needs 8 points"):
        refine_pose(nudged, pixels[:5])


@pytest.mark.parametrize("depth", [4, 12])
def test_dark_flat_topped_beads_26_px_wide_are_centred(depth):
    truth = camera_round(CUBE, 17, side=1024)
    result = calibrate(
        render_target(truth, CUBE, bead=0.88, shape=1.5, depth=depth), CUBE, picks=clicks(truth)
    )
    used = result.beads(State.USED)
    assert len(used) > 30
    assert not result.beads(State.OUTLIER)
    assert np.abs(result.found - truth.project(CUBE.beads))[used].max() < 0.15
