import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from foveate.markers.deformation.reference import reference_shape
from foveate.simulate.heart import Heart

NAMES = list("abcdefghij")
REST = np.random.default_rng(0).uniform(-20, 20, (10, 3))


def without_the_first_marker(rest, stretch):
    """The rest without it, and then all markers stretched, turned and shifted."""
    later = (rest * stretch) @ Rotation.from_rotvec([0.3, -0.5, 0.2]).as_matrix() + [4, -7, 2]
    points = np.array([rest, later])
    points[0, 0] = np.nan
    return reference_shape(points, [0], NAMES)


def test_a_marker_missing_from_the_reference_is_carried_back_through_a_slight_stretch():
    shape, notes = without_the_first_marker(REST, [1.008, 0.994, 1.003])
    assert shape == pytest.approx(REST, abs=1e-4)
    assert "a (from frame 1)" in notes[0]


@pytest.mark.parametrize(
    ("rest", "stretch"), [(REST, [1.2, 0.9, 1]), (np.vstack([[300, 0, 0], REST[1:]]), [1.008, 0.994, 1.003])]
)
def test_it_is_left_out_if_no_frame_is_alike_or_it_lies_far_outside_the_others(rest, stretch):
    shape, notes = without_the_first_marker(rest, stretch)
    assert np.isnan(shape[0]).all() and shape[1:] == pytest.approx(rest[1:])
    assert notes == ["Missing from the reference frame, and so from every strain: a."]


def peaks(result):
    ways = "circumferential", "longitudinal"
    return [result.at_peak(region, way).value for region in result.strains for way in ways]


@pytest.mark.parametrize(("start", "stop"), [(2, 95), (11, 95), (20, 70), (10, 48)])
def test_peak_values_do_not_depend_on_where_the_recording_starts(analysed, start, stop):
    points = Heart(8, frames=95).points3d
    whole, cut = (analysed(part, 0.03, septum=("3",)) for part in (points, points[start:stop]))
    assert peaks(cut) == pytest.approx(peaks(whole), abs=0.01)
    assert cut.peak_torsion.value == pytest.approx(whole.peak_torsion.value, abs=0.5)
    assert ("no whole beat" in " ".join(cut.notes)) == (stop == 48)


def test_beats_that_fill_unevenly_share_one_mean_reference(analysed):
    filling = 1 + 0.01 * np.cos(np.pi * np.arange(155) / 30)
    points = Heart(8, frames=155).points3d * filling[:, None, None]
    assert peaks(analysed(points[25:])) == pytest.approx(peaks(analysed(points[55:])), abs=0.005)
