"""Swaps, jumps, markers that do not belong, and what a recording is of."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from foveate.formats.points.read import read_points3d
from foveate.markers.deformation.screening.subject import Subject, is_skeleton
from foveate.markers.deformation.screening.swaps import mend_tracks
from foveate.simulate.heart import Heart

HEART = Heart(41, markers=15)
NAMES = [str(marker) for marker in range(15)]
NEAREST = int(np.linalg.norm(HEART.rest - HEART.rest[0], axis=1).argsort()[1])


def tracked():
    return HEART.points3d + np.random.default_rng(0).normal(0, 0.05, HEART.points3d.shape)


@pytest.mark.parametrize(
    ("frames", "hidden"),
    [(slice(20, None), 0), (slice(1, None), 0), (slice(7, 8), 0), (slice(36, 50), 0), (slice(36, None), 4)],
)
def test_a_swap_is_named_and_undone(frames, hidden):
    true = tracked()
    points = true.copy()
    points[frames, [0, NEAREST]] = true[frames, [NEAREST, 0]]
    points[frames.start - hidden : frames.start + hidden, 0] = np.nan
    mended, (note,) = mend_tracks(points, NAMES)
    assert f"0 and {NEAREST} at frame {frames.start}" in note
    assert np.nanmax(abs(mended - true)) == 0 and np.isnan(mended).sum() == np.isnan(points).sum()


@pytest.mark.parametrize("frames", [range(0, 9), range(30, 31), range(25, 40), range(50, 64)])
def test_a_jump_is_named_and_left_out(frames):
    points = tracked()
    points[frames, 4] += 9, -7, 5
    mended, (note,) = mend_tracks(points, NAMES)
    assert "4 in frame" in note and np.flatnonzero(np.isnan(mended).any((1, 2))).tolist() == list(frames)


@pytest.mark.parametrize("step", [1, 5])
def test_gaps_and_a_low_frame_rate_are_no_faults(step):
    points = Heart(42, 300, 40).points3d[::step].copy()
    points[np.random.default_rng(0).random(points.shape[:2]) < 0.2] = points[10:25, 3] = np.nan
    assert mend_tracks(points, list(map(str, range(40))))[1] == []


def test_a_swap_that_a_filter_has_smeared_is_named_and_is_no_beat(analysed):
    points, share = tracked(), np.interp(np.arange(64), [16, 26], [0, 1])[:, None, None]
    points[:, [0, 1]] = (1 - share) * points[:, [0, 1]] + share * points[:, [1, 0]]
    result = analysed(points)
    assert result.left_out == [0, 1] and [beat.end_systole for beat in result.beats] == [12, 42]


@pytest.mark.parametrize(
    ("places", "breathing"), [([(5, 0, 80)], 0), ([(0, 0, 0)], 0), ([(50, 0, 0), (55, 9, 0), (55, 0, 9)], 3)]
)
def test_beads_that_do_not_move_with_the_wall_are_named_and_left_out(analysed, places, breathing):
    beads = places + breathing * np.sin(np.arange(64) / 30)[:, None, None]
    result, clean = analysed(np.hstack([tracked(), beads])), analysed(tracked())
    assert result.left_out == list(range(15, 15 + len(places))) and "wall: 15" in result.notes[0]
    assert result.at_peak("all", "volume_ratio") == pytest.approx(
        clean.at_peak("all", "volume_ratio"), abs=1e-3
    )
    assert result.subject is Subject.HEART and not result.rigid_bodies()[1]


def test_the_user_has_the_last_word_on_a_marker(analysed):
    points = np.hstack([tracked(), np.full((64, 1, 3), 60)])
    assert analysed(points, kept=("15",), left_out=("2",)).left_out == [2]


def test_a_scar_that_stays_still_is_part_of_the_wall_and_no_rigid_body(analysed):
    heart = Heart(43, markers=30, scarred=True)
    squeeze = 0.15 * heart.activation(np.arange(64))[:, None] * heart.wall.contractility(heart.rest)
    result = analysed(heart.rest * (1 - squeeze[..., None]), 0.03)
    assert not result.left_out and result.weak and not result.rigid_bodies()[1]


@pytest.mark.parametrize("noise", [0, 0.05, 0.5])
def test_a_round_skull_has_no_torsion_and_a_noisy_heart_no_body(analysed, noise):
    turns = Rotation.from_rotvec(np.outer(np.sin(np.arange(60) / 5), (0.1, 0.3, 0))).as_matrix()
    skull, heart = analysed(HEART.rest @ turns, noise), analysed(HEART.points3d, noise)
    assert skull.subject is Subject.SKELETON and np.isnan(skull.torsion.value).all()
    assert heart.subject is Subject.HEART and not heart.rigid_bodies()[1]


def test_a_piece_of_wall_that_keeps_its_volume_has_beats_and_parts_that_do_not_overlap(analysed):
    rest = np.random.default_rng(0).uniform(-1, 1, (24, 3)) * (12, 12, 2)
    stretch = 1 - 0.12 * HEART.activation(np.arange(10, 100))[:, None, None]
    result = analysed(rest * stretch ** np.array([1, 1, -2]), 0.005)
    assert result.subject is Subject.TISSUE and result.at_peak("all", "e3").value == pytest.approx(
        -0.113, abs=0.005
    )
    parts = [strain.region.markers for strain in list(result.strains.values())[1:]]
    assert len(parts) == 4 and sorted(np.concatenate(parts)) == list(range(24))


@pytest.fixture
def heart(data):
    return read_points3d(data / "markers/heart/points3d.csv").positions


@pytest.mark.parametrize("seed", range(4))
def test_a_heart_whose_noise_hides_the_strain_of_short_distances_is_no_skeleton(heart, seed):
    assert not is_skeleton(heart + np.random.default_rng(seed).normal(0, 0.3, heart.shape), 0.3)


@pytest.mark.parametrize("breath", [0, 6])
def test_a_still_bead_beside_a_slow_part_of_a_swinging_heart_is_no_scar(analysed, heart, breath):
    points = np.hstack([heart, np.full((64, 1, 3), np.add(heart[0].mean(0), (38, 0, 0)))])
    points[..., 2] += breath * np.sin(np.arange(64) / 26)[:, None]
    assert analysed(points, 0.04).left_out == [14]


def test_a_track_that_sticks_halfway_is_left_out(analysed):
    points = Heart(41, 130, 15).points3d.copy()
    points[50:, 4] = points[50, 4]
    assert analysed(points, 0.04).left_out == [4]


@pytest.mark.parametrize("is_swapped", [False, True])
def test_blank_frames_in_systole_are_no_jump(heart, is_swapped):
    heart[14:20] = np.nan
    points = heart.copy()
    points[20:, [7, 12]] = heart[20:, [12, 7] if is_swapped else [7, 12]]
    mended, notes = mend_tracks(points, NAMES)
    assert np.array_equal(mended, heart, equal_nan=True) and len(notes) == is_swapped


def spiral(markers, squeeze):
    """A heart that shortens by 15% and twists by 12°, times `squeeze` (frames,)."""
    heights, squeeze = np.random.default_rng(2).uniform(-0.9, 0.3, markers), squeeze[:, None]
    turns = 2.4 * np.arange(markers) + np.radians(12) * squeeze * heights / np.ptp(heights)
    widths = 25 * np.sqrt(1 - heights**2)
    points = np.stack([widths * np.cos(turns), widths * np.sin(turns), 45 * heights + 0 * turns], -1)
    return points * (1 - 0.15 * squeeze[..., None])


BEATING = np.sin(np.pi * np.arange(121) / 30) ** 2


@pytest.mark.parametrize("moved", [6, 14])
def test_many_tracks_that_change_places_at_once_are_put_back(moved):
    true = spiral(14, BEATING)
    points = true.copy()
    points[40:, :moved] = np.roll(true[40:, :moved], 3, 1)
    mended, (note,) = mend_tracks(points, NAMES)
    assert np.array_equal(mended, true) and "at frame 40" in note


def test_a_group_of_beads_that_touches_the_wall_is_left_out_whole(analysed):
    beads = np.full((121, 3, 3), [(-27, -3, 0), (-33, 0, 3), (-39, 2, 0)])
    assert analysed(np.hstack([spiral(14, BEATING), beads]), 0.03).left_out == [14, 15, 16]


def test_few_markers_show_the_whole_torsion(analysed):
    result = analysed(spiral(8, BEATING), direction=(0, 0, 1))
    assert abs(result.peak_torsion.value) == pytest.approx(12, abs=1)


def test_unlike_beats_are_not_averaged_unseen(analysed):
    ectopic = BEATING * np.where(np.arange(121) // 30 == 1, 0.3, 1)
    found = [" ".join(analysed(spiral(14, squeeze), 0.03).notes) for squeeze in (BEATING, ectopic)]
    assert ["beats differ" in notes for notes in found] == [False, True]


def test_a_lone_beat_that_is_cut_while_the_heart_rests_gives_no_wrong_rate(analysed):
    assert not analysed(HEART.points3d[7:56], 0.03).beats
