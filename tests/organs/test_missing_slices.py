import numpy as np
import pytest

from foveate.organs.image.scan import Grid


@pytest.mark.parametrize(
    ("steps", "missing"),
    [
        ([], {}),
        ([3], {}),
        ([0.6, 0.7, 0.6, 0.6, 0.7], {}),
        ([2.5] * 8 + [5] * 9, {}),
        ([4.2] * 13 + [1.1] + [7.4] * 13, {}),
        ([5] * 5 + [2.5] * 5 + [5] * 5 + [1] * 5, {}),
        ([3, 3, 3, 6, 3], {3: 1}),
        ([30, 3, 3, 3, 3, 6, 6, 3, 3, 3], {0: 9, 5: 1, 6: 1}),
        ([2.5] * 8 + [5] * 4 + [15] + [5] * 4, {12: 2}),
    ],
)
@pytest.mark.parametrize("direction", [1, -1])
def test_missing_slices_are_told_from_a_change_of_protocol(steps, missing, direction):
    origins = np.cumsum([0, *steps])[:, None] * [0, 0, direction]
    grid = Grid((len(origins), 4, 4), origins, np.array([0, 1.0, 0]), np.array([1.0, 0, 0]))
    assert grid.missing_slices == missing and grid.gaps == tuple(missing)
