from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from foveate.errors import InputError
from foveate.markers.bones.building import bone_from_tracks
from foveate.markers.bones.joints import joint_coordinates
from foveate.markers.bones.matching import OtherUnit
from foveate.markers.bones.motion import measure_motion
from foveate.markers.bones.naming import recognise
from foveate.markers.bones.skeleton import Bone, Length, Skeleton, placed
from foveate.markers.deformation.settings import Recording
from foveate.markers.tracking.settings import NamedPoints
from foveate.simulate.knee import Knee

KNEE = Knee()
FRAMES = np.arange(KNEE.frames)
FEMUR, TIBIA = KNEE.skeleton.bones
BONES = replace(KNEE.skeleton, lengths=())


def recording(points=KNEE.points3d, names=None, noise=0.02, seed=0):
    noisy = points + np.random.default_rng(seed).normal(0, noise, points.shape)
    return Recording("knee", names or [f"marker{n + 1:03}" for n in range(points.shape[1])], noisy, KNEE.rate)


def degrees_between(first, second):
    return np.degrees(Rotation.from_matrix(first[:, :3, :3] @ second[:, :3, :3].swapaxes(1, 2)).magnitude())


def matrices(rotations, origins=0):
    made = np.tile(np.eye(4), (len(rotations), 1, 1))
    made[:, :3, :3], made[:, 3, :3] = rotations.inv().as_matrix(), origins
    return made


@given(st.permutations(range(10)))
def test_unnamed_tracks_in_any_order_get_their_names_and_the_true_joint(order):
    motion = measure_motion(recording(KNEE.points3d[:, order], noise=0), BONES).complete()
    assert [name for name, old in zip(motion.names, order, strict=True) if old < 8] == [
        KNEE.names[old] for old in order if old < 8
    ]
    np.testing.assert_allclose(motion.joints["femur:tibia"], KNEE.joint(FRAMES), atol=1e-8)
    np.testing.assert_allclose(motion.poses["tibia"].transforms, KNEE.transforms(FRAMES)["tibia"], atol=1e-8)


@given(st.integers(0, 10_000))
def test_random_bones_among_other_tracks_are_never_matched_wrongly(seed):
    rng = np.random.default_rng(seed)
    shape = rng.normal(0, 10, (rng.integers(3, 8), 3))
    poses = matrices(Rotation.from_rotvec(np.outer(np.linspace(0, 1, 12), rng.normal(size=3))))
    others = rng.normal(0, 15, (12, 3)) + np.cumsum(rng.normal(0, 1, (12, 12, 3)), 0)
    bone = Bone("b", tuple("abcdefg"[: len(shape)]), shape + rng.normal(0, 0.08, shape.shape))
    motion = measure_motion(recording(np.hstack([placed(shape, poses), others])), Skeleton((bone,)))
    if len(shape) > 3 or motion.matches:
        assert motion.matches["b"].tracks.tolist() == list(range(len(shape)))


def test_a_symmetric_arrangement_is_refused_until_it_is_named():
    shape = np.array([(0, 0, 0), (20, 0, 0), (20, 10, 0), (0, 10, 0.0)])
    points, skeleton = (
        placed(shape, KNEE.transforms(FRAMES)["femur"]),
        Skeleton((Bone("b", tuple("abcd"), shape),)),
    )
    with pytest.raises(InputError, match="ambiguous"):
        measure_motion(recording(points), skeleton).complete()
    named = measure_motion(recording(points, ["A", "b", "c", "marker009"]), skeleton).complete()
    assert named.names == ["A", "b", "c", "d"]


@pytest.mark.parametrize("names", [None, KNEE.names])
@pytest.mark.parametrize(
    ("change", "cause"),
    [((-1, 1, 1), "mirror image"), (0.1, "multiplied by 10"), ((1.6, 1, 0.6), "arrangement")],
)
def test_ct_markers_that_are_not_the_tracks_are_refused_by_cause(names, change, cause):
    skeleton = Skeleton((replace(FEMUR, shape=FEMUR.shape * change),))
    with pytest.raises(OtherUnit if change == 0.1 else InputError, match=cause):
        measure_motion(recording(names=names), skeleton).complete()


def test_swapped_names_are_named_even_where_the_fit_is_fair():
    shape = np.r_[FEMUR.shape, np.add(FEMUR.shape[:1], (1.5, 0, 0))]
    tracks = recording(placed(shape, KNEE.transforms(FRAMES)["femur"]), list("ebcda"))
    with pytest.raises(InputError, match="a and e are swapped"):
        measure_motion(tracks, Skeleton((Bone("b", tuple("abcde"), shape),))).complete()


def test_numbers_that_agree_by_chance_do_not_decide():
    bone = replace(TIBIA, markers=("marker001", "marker002", "marker003", "marker004"))
    assert measure_motion(recording(), Skeleton((bone,))).matches["tibia"].tracks.tolist() == [4, 5, 6, 7]


def test_gaps_and_strays_give_the_right_pose_or_none():
    points = KNEE.points3d.copy()
    points[5, 0] = points[6, :2] = np.nan
    points[20:23, 2] += (0, 3, 3)
    points[30, [0, 3]] = points[30, [3, 0]] + 9
    motion = measure_motion(recording(points, KNEE.names, 0.005), BONES)
    fit, posed = motion.poses["femur"], ~np.isin(FRAMES, [6, 30])
    assert (np.isfinite(motion.joints["femur:tibia"]).all(1) == posed).all()
    assert degrees_between(fit.transforms[posed], KNEE.transforms(FRAMES)["femur"][posed]).max() < 0.3
    assert np.argwhere(fit.left_out).tolist() == [[20, 2], [21, 2], [22, 2]]
    assert fit.error[[20, 30]].min() > 1 > 0.02 > fit.error[0]
    assert "femur_c strays from the other markers in frames 20 to 22" in motion.notes[0]
    assert "frame 30" in motion.notes[1]


@pytest.mark.parametrize("names", [None, KNEE.names])
@pytest.mark.parametrize("pair", [[1, 5], [1, 2]])
@pytest.mark.parametrize("start", [10, 28, 30, 35, 50])
def test_tracks_that_swap_midway_never_give_a_wrong_pose(names, pair, start):
    points = KNEE.points3d.copy()
    points[start:, pair] = points[start:, pair[::-1]]
    motion = measure_motion(recording(points, names), BONES)
    assert motion.notes or motion.refusals
    assert "femur" in motion.poses or start <= 30
    for name, fit in motion.poses.items():
        posed = np.isfinite(fit.transforms[:, 0, 0])
        assert degrees_between(fit.transforms[posed], KNEE.transforms(FRAMES)[name][posed]).max() < 2


def test_filtering_a_tumbling_bone_keeps_it_rigid_and_takes_out_noise():
    turns = Rotation.from_rotvec(np.outer(np.arange(300) * 0.05, (0.6, 0, 0.8)))
    truth = matrices(turns, -turns.apply(FEMUR.shape.mean(0)))
    noisy = recording(placed(FEMUR.shape, truth), list(FEMUR.markers), 0.1)
    noisy.points[100:110] = np.nan
    raw, smooth = (measure_motion(noisy, Skeleton((FEMUR,), cutoff=hz)).poses["femur"] for hz in (None, 5))
    known = np.isfinite(smooth.transforms[:, 0, 0])
    assert known.sum() == 290
    errors = [degrees_between(fit.transforms[known], truth[known]) for fit in (raw, smooth)]
    assert errors[1].mean() < 0.45 * errors[0].mean() and errors[1].max() < errors[0].max()
    np.testing.assert_allclose(np.linalg.svd(smooth.transforms[known, :3, :3])[1], 1)
    assert np.abs(placed(FEMUR.shape.mean(0)[None], smooth.transforms[known])).mean() < 0.03


@given(st.floats(-179, 179), st.sampled_from([-90, -60, 0, 35, 90]), st.floats(-179, 179))
def test_joint_angles_give_the_rotation_back_even_at_gimbal_lock(rx, ry, rz):
    parent = matrices(Rotation.from_rotvec([[1, 2, 3]]), (4, 5, 6))
    child = matrices(Rotation.from_euler("ZYX", [[rz, ry, rx]], degrees=True), (1, 2, 3))
    found = joint_coordinates(parent, child @ parent)
    again = matrices(Rotation.from_euler("ZYX", found[:, 2::-1], degrees=True), found[:, 3:])
    np.testing.assert_allclose(again, child, atol=1e-7)


def test_a_length_follows_its_path_with_l0_and_velocity():
    time = FRAMES / KNEE.rate
    points = np.zeros((len(time), 3, 3))
    points[:, 1, 0], points[:, 2] = 10 - 4 * time, np.c_[10 - 4 * time, 0 * time + 2, 0 * time]
    points[[0, 30], 2] = np.nan
    skeleton = Skeleton(lengths=(Length("whole", ("a", "b", "c")), Length("part", ("a", "b"), 5)))
    whole, part = measure_motion(recording(points, list("abc"), 0), skeleton).lengths.values()
    assert (whole.rest, part.relative[0]) == pytest.approx((11.96, 2))
    np.testing.assert_allclose(whole.velocity, np.where(np.isin(FRAMES, [0, 30]), np.nan, -4))


def test_a_bone_from_tracks_finds_its_ct_beads_in_any_unit():
    in_cm = recording(KNEE.points3d / 10, KNEE.names, 0.002)
    bone = bone_from_tracks("tibia", TIBIA.markers, in_cm, KNEE.ct_beads[::-1])
    np.testing.assert_allclose(bone.shape, TIBIA.shape / 10)
    assert bone.ct_scale == pytest.approx(0.1)
    with pytest.raises(InputError, match="not in one bone"):
        bone_from_tracks("both", KNEE.names[:8], in_cm)


def test_another_trial_in_another_posture_gets_every_name():
    order = np.random.default_rng(1).permutation(10)
    trial = recording(Knee(start=0.4, frames=20).points3d[:, order] + 30)
    names = recognise(trial.points, KNEE.skeleton, NamedPoints(KNEE.names, KNEE.points3d))
    assert names == [KNEE.names[old] for old in order]
