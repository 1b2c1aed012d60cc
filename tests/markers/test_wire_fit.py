import numpy as np
import pytest

from foveate.markers.wire_fit import fit_on_wire
from tests.markers.scenes import draw

CENTRE, LOOKS, NOBODY = np.array([20.3, 19.6]), np.array([0.5, 0.4, 0, 0.4, 0]), np.empty((0, 2))


def fitted(wire):
    light = 200 * np.exp(-draw(CENTRE[None], (40, 40), width=10) - wire)
    frame = np.random.default_rng(0).normal(light, 2).round().astype(np.uint8)
    return fit_on_wire(frame, CENTRE + np.array([1.5, -1]), LOOKS, False, NOBODY)


@pytest.mark.parametrize("offset", [0, 2, 4])
@pytest.mark.parametrize("angle", [0.2, 1.3, 4])
def test_a_ring_does_not_pull_the_centre(angle, offset):
    middle = CENTRE + (25 + offset) * np.array([np.cos(angle), np.sin(angle)])
    away = np.hypot(*np.meshgrid(*(np.arange(40) - middle[:, None]))) - 25
    assert fitted(0.6 * np.exp(-(away**2) / 4)).point == pytest.approx(CENTRE, abs=0.25)


def test_there_is_no_fit_without_a_wire():
    assert fitted(0) is None
