"""A ball at a known place must show there, and round, whatever the order, tilt and gaps of the slices."""

from itertools import permutations, product

import numpy as np
import pytest

from foveate.organs.image.planes import planes_of
from foveate.organs.image.scan import Grid
from foveate.study.organs import regions

X, Y, Z = np.eye(3)
BALL = np.array([9.0, -7.0, 8.0])  # left, front and up
LETTERS = {"Axial": "RLAP", "Sagittal": "APSI", "Coronal": "RLSI"}
# On screen it is then: right and up; left and up; right and up.
QUARTERS = {"Axial": [1, -1], "Sagittal": [-1, -1], "Coronal": [1, -1]}


def centred(steps, heights=None):
    heights = np.arange(40) - 19.5 if heights is None else heights
    origins = np.outer(heights, steps[0]) - 21.5 * steps[1] - 23.5 * steps[2]
    return Grid((len(heights), 44, 48), origins, steps[1], steps[2])


UNEVEN = np.cumsum(np.tile([0.6, 0.6, 1.8], 14)) - 21
GRIDS = [
    centred(np.diag([1, 1.1, 1.3])[list(order)] * np.array(signs)[:, None])
    for order in permutations(range(3))
    for signs in product((1, -1), repeat=3)
] + [
    centred([Z, Y, X], UNEVEN),
    centred([-Z, 0.97 * Y + 0.24 * Z, X]),
    centred([Z, 0.97 * Y - 0.24 * Z, -X], UNEVEN),
]


@pytest.mark.parametrize("grid", GRIDS)
def test_the_views_are_anatomical(grid):
    points = grid.to_patient(np.moveaxis(np.indices(grid.shape), 0, -1))
    ball, voxel = np.linalg.norm(points - BALL, axis=-1) < 8, np.rint(grid.to_index(BALL)).astype(int)
    for name, plane in planes_of(grid).items():
        index = voxel[plane.axis]
        shown = np.argwhere(plane.show(plane.cut(ball, index)))[:, ::-1]
        assert "".join(plane.letters.values()) == LETTERS[name]
        assert np.sign(shown.mean(0) - plane.to_view(np.zeros(3), index)).tolist() == QUARTERS[name]
        np.testing.assert_allclose(plane.to_patient(shown.mean(0), index), BALL, atol=1)
        np.testing.assert_allclose(np.linalg.eigvalsh(np.cov((shown * plane.pixel).T)) ** 0.5, 4, atol=0.3)
        assert plane.voxel_at(plane.to_view(grid.to_patient(voxel), index), index).tolist() == voxel.tolist()

        centre = plane.to_view(BALL, index) * plane.pixel
        brushed = regions.stroke(plane.places, centre, centre, 8)
        assert (brushed != plane.cut(ball, index)).sum() < 0.05 * brushed.sum()


def test_an_oblique_scan_says_so():
    plane = planes_of(centred([0.8 * Z - 0.6 * Y, 0.8 * Y + 0.6 * Z, X]))["Axial"]
    assert (plane.heading(), plane.letters["top"]) == ("Oblique axial", "AI")
