import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foveate.markers.centring import fit_centres, snap
from tests.markers.scenes import draw


def picture(points, white=255, **looks):
    slope = 0.8 * np.exp(-0.01 * np.arange(80))
    light = white * slope * np.exp(-draw(np.array(points, float), (80, 80), **looks))
    return light.round().astype(np.uint8 if white < 256 else np.uint16)


@given(
    st.floats(38, 42), st.floats(38, 42), st.floats(4, 20), st.sampled_from([0.6, 1, 1.5]), st.floats(0, 7)
)
def test_a_centre_is_recovered_on_a_sloping_background(x, y, width, aspect, angle):
    start = np.array([[x, y]]) + 0.15 * width * np.array([np.cos(angle), np.sin(angle)])
    fit = fit_centres(picture([[x, y]], 4095, width=width, aspect=aspect), start, width, aspect=aspect)
    assert fit.points[0] == pytest.approx([x, y], abs=0.02)
    assert fit.depth[0] == pytest.approx(0.5, rel=0.15)


@pytest.mark.parametrize("apart", [3, 4.2, 7])
def test_overlapping_markers_are_fitted_as_two(apart):
    truth = np.array([[38.3, 40.2], [38.3 + 0.8 * apart, 40.2 + 0.6 * apart]])
    assert fit_centres(picture(truth), truth.round(), 6).points == pytest.approx(truth, abs=0.1)


def test_bright_markers_give_the_same_centre_as_dark_ones():
    dark, start = picture([[40.3, 39.6]]), np.array([[41.0, 39.0]])
    assert fit_centres(255 - dark, start, 6, bright=True).points == pytest.approx(
        fit_centres(dark, start, 6).points
    )


def test_snapping_finds_a_marker_and_nothing_else():
    frame = picture([[40.3, 39.6]]) + np.random.default_rng(0).integers(0, 5, (80, 80), np.uint8)
    assert snap(frame, np.array([41.5, 38.5]), 6) == pytest.approx([40.3, 39.6], abs=0.15)
    for nowhere in ([15, 60], [0, 0], [-50, 300]):
        assert snap(frame, np.array(nowhere, float), 6) is None
