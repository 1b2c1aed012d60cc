"""Filtering, beats and rigid bodies."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from foveate.errors import InputError
from foveate.markers.deformation.beats import find_beats, mean_beat
from foveate.markers.deformation.filtering import low_pass
from foveate.markers.deformation.settings import Recording
from foveate.simulate.heart import Heart
from foveate.simulate.heart_wall import activation


def filtered(values, cutoff, rate=100.0):
    points = np.repeat(values, 3).reshape(-1, 1, 3)
    before = points.copy()
    smooth = low_pass(Recording("points", ["a"], points, rate), cutoff)
    assert np.array_equal(points, before, equal_nan=True)
    return smooth[:, 0, 0]


@pytest.mark.parametrize(("hertz", "gain"), [(2, 1), (10, 0.5**0.5), (40, 0)])
def test_the_filter_delays_nothing_and_halves_the_power_at_its_cutoff(hertz, gain):
    wave = np.sin(2 * np.pi * hertz * np.arange(400) / 100)
    assert filtered(wave, 10)[100:300] == pytest.approx(gain * wave[100:300], abs=0.003)


@pytest.mark.parametrize("cutoff", [0.2, 5, 49])
def test_the_filter_crosses_no_gap_and_bends_no_end(cutoff):
    values = np.r_[np.arange(50.0), np.nan, np.full(30, 900), np.nan, 7, np.nan, 1, 3]
    assert filtered(values, cutoff) == pytest.approx(values, nan_ok=True)


@pytest.mark.parametrize(("cutoff", "rate"), [(50, 100), (0, 100), (np.nan, 100), (5, None)])
def test_a_cutoff_that_cannot_be_met_is_refused(cutoff, rate):
    with pytest.raises(InputError, match="cutoff"):
        filtered(np.zeros(20), cutoff, rate)


def test_the_noise_is_measured(analysed):
    assert analysed(Heart().points3d, noise=0.05).noise == pytest.approx(0.05, rel=0.15)


def test_uneven_beats_are_found_through_drift_and_noise_but_no_part_of_one():
    ends = np.cumsum([-8, 40, 34, 50, 41, 38, 40])
    phase = np.interp(np.arange(ends[-1] - 18), ends, np.arange(len(ends)))
    size = 1 - 0.3 * activation(phase) + 0.04 * phase + np.random.default_rng(0).normal(0, 0.001, len(phase))
    beats = np.array(find_beats(size))
    assert beats[:, 0] == pytest.approx(ends[1:5], abs=2)
    assert beats[:, 1] == pytest.approx(ends[1:5] + 0.4 * np.diff(ends)[1:5], abs=2)


def test_noise_and_a_steady_change_are_no_beats():
    assert not find_beats(1 + np.random.default_rng(0).normal(0, 0.02, 3000))
    assert not find_beats(np.linspace(1, 2, 100))


def test_a_beat_with_a_long_gap_is_left_out_of_the_mean():
    size = 1 - 0.3 * activation(np.arange(125) / 30)
    size[62:72] = np.nan
    beats = find_beats(size)
    assert [beat.start for beat in beats] == [0, 30, 90]
    assert mean_beat(size, beats).mean == pytest.approx(size[:31], abs=1e-9)


def test_bodies_are_told_apart_and_their_poses_carry_their_markers(analysed):
    rng, time = np.random.default_rng(3), np.linspace(0, 1, 40)[:, None]
    shapes = rng.normal(0, 10, (2, 4, 3))
    turns = [Rotation.from_rotvec(time * axis).as_matrix() for axis in ((0, 1, 0), (1, 0, 0.5))]
    loose = 25 * time[:, None] * (1, 2, 0)
    points = np.hstack([shapes[0] @ turns[0], loose, shapes[1] @ turns[1] + 9 * time[:, None]])
    true = points.copy()
    points[5, 0] = points[6, :2] = np.nan
    _, (first, second) = analysed(points, noise=0.02).rigid_bodies()
    assert (first.markers, second.markers) == ([0, 1, 2, 3], [5, 6, 7, 8])
    assert first.precision == pytest.approx(0.02 * np.sqrt(2), rel=0.25)
    carried = (np.c_[first.shape, np.ones(4)] @ first.poses)[..., :3]
    assert np.isnan(carried[6]).all()
    assert np.delete(carried - true[:, :4], 6, 0) == pytest.approx(0, abs=0.25)
