import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foveate.markers.detection.appearance import Appearance
from foveate.markers.detection.picture import PLACES, Picture


def frame_of(attenuation):
    return (65535 * (np.exp(-attenuation - 0.2) - 0.06)).round().astype(np.uint16)


@given(st.floats(4.5, 28), st.sampled_from([0.5, 1, 2]), st.floats(50, 70), st.floats(80, 100))
def test_a_spot_of_any_size_is_found_in_place_with_its_depth(diameter, aspect, x, y):
    looks = Appearance(diameter * max(1, 1 / aspect), aspect)
    rows, columns = np.indices((181, 123))
    spot = 0.5 * np.exp(-8 * (((columns - x) / looks.size[0]) ** 2 + ((rows - y) / looks.size[1]) ** 2))
    (found,) = Picture(frame_of(spot), looks).candidates(0.1)
    assert np.all(np.abs(found[:2] - (x, y)) < 0.08 * looks.size)
    assert found[2] == pytest.approx(0.5, rel=0.3)


@given(st.floats(0, np.pi))
def test_a_wire_is_no_candidate(angle):
    rows, columns = np.indices((80, 80)) - 40
    wire = 0.5 * np.exp(-8 * ((columns * np.cos(angle) + rows * np.sin(angle)) / 7) ** 2)
    assert not len(Picture(frame_of(wire), Appearance(7)).candidates(0.1, (10, 10, 70, 70)))


@given(st.integers(1, 90), st.integers(1, 90), st.floats(3, 30), st.floats(0, 40), st.integers(0, 99))
def test_searching_near_points_finds_what_the_whole_search_finds_there(height, width, diameter, reach, seed):
    rng = np.random.default_rng(seed)
    picture = Picture(rng.integers(256, size=(height, width), dtype=np.uint8), Appearance(diameter))
    points = rng.uniform(-20, 110, (3, 2))
    whole, near = picture.candidates(0.01), picture.candidates_near(0.01, points, reach)
    expected = whole[np.linalg.norm(whole[:, None, :2] - points, axis=2).min(axis=1) <= reach]
    assert np.sort(near[:, 2]) == pytest.approx(np.sort(expected[:, 2]), abs=1e-4)


def test_a_patch_samples_the_frame_at_its_places():
    rows, columns = np.indices((90, 90))
    picture = Picture(frame_of(0.01 * columns + 0.002 * rows), Appearance(10, 0.5))
    patch, outside = picture.patches(np.array([[40.3, 50.6], [-1e300, np.inf]]))
    expected = 0.2 + 0.01 * (40.3 + 10 * PLACES) + 0.002 * (50.6 + 5 * PLACES[:, None])
    assert patch == pytest.approx(expected, abs=2e-3)
    assert outside == pytest.approx(0.2 + 0.002 * 89, abs=1e-3)
