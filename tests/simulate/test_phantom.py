import numpy as np
import pytest

from foveate.simulate.phantom import head_phantom


def test_the_label_is_the_ellipsoid_of_the_papers_table():
    case = head_phantom(3, noise=0, heights=range(-60, 61, 2))
    mask = case.organs[0].mask
    assert np.median(case.scan.voxels[mask.full()]) == 140
    assert mask.count() * 2 == pytest.approx(4 / 3 * np.pi * 32 * 27 * 50, rel=0.3)


def test_noise_leaves_the_shapes_alone():
    clean, noisy = (head_phantom(1, noise, heights=[0, 5]).scan.voxels for noise in (0, 40))
    assert np.std(noisy - clean) == pytest.approx(40, rel=0.01)
