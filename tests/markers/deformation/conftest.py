import numpy as np
import pytest

from foveate.markers.deformation.analysis import analyse
from foveate.markers.deformation.settings import DeformationSettings, Recording


@pytest.fixture(scope="session")
def analysed():
    """`analysed(points, noise, **settings)` at 50 Hz, with markers named "0", "1" and so on."""

    def run(points, noise=0.0, unit="mm", seed=0, **settings):
        points = np.asarray(points, float)
        points = points + np.random.default_rng(seed).normal(0, noise, points.shape)
        names = [str(marker) for marker in range(points.shape[1])]
        return analyse(Recording("points", names, points, 50.0, unit), DeformationSettings(**settings))

    return run
