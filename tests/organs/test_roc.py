import numpy as np
import pytest

from foveate.organs.image.mask import Mask, Organ
from foveate.organs.quality.roc import Chances, roc, worst_slices

SHAPE, BOX = (8, 12, 12), np.s_[2:6, 2:10, 2:10]


@pytest.mark.parametrize("threshold", [0.02, 0.5, 0.9])
@pytest.mark.parametrize("is_sparse", [False, True])
def test_the_curve_counts_what_the_threshold_gives(threshold, is_sparse):
    rng = np.random.default_rng(0)
    truth, known, probability = rng.random(SHAPE) < 0.3, np.ones(SHAPE, bool), np.zeros(SHAPE)
    known[::2] = not is_sparse
    probability[BOX] = (rng.random(SHAPE) * 0.7 + 0.3 * truth)[BOX]
    chances, found = Chances.of(SHAPE, BOX, probability[BOX]), probability > threshold
    curve = roc(chances, Organ("a", 1, Mask.from_array(truth), known=Mask.from_array(known)), BOX)
    assert curve.counts(threshold) == tuple(
        (kind & known).sum() for kind in (found & truth, found & ~truth, truth & ~found)
    )
    np.testing.assert_array_equal(chances.above(threshold).full(), found)
    for index in 0, 3, 7:
        np.testing.assert_array_equal(chances.above(threshold, (0, index)).plane(0, index), found[index])


def test_the_worst_slices_come_first():
    truth, found = np.zeros((2, *SHAPE), bool)
    truth[BOX] = found[BOX] = True
    found[3, 2:4], found[6, 5, 5] = False, True
    worst = worst_slices(Mask.from_array(found), Organ("a", 1, Mask.from_array(truth)), 5)
    assert [(false, missed, voxel[0]) for false, missed, voxel in worst] == [(0, 16, 3), (1, 0, 6)]
