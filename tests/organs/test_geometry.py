"""Measures, comparison, surfaces and interpolation, on shapes whose answers are known."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from foveate.organs.compare import compare, dice, mask_dice, rates
from foveate.organs.image.mask import Mask
from foveate.organs.image.scan import Grid, Scan
from foveate.organs.interpolate import between, interpolate
from foveate.organs.measures import measure, volume_mm3
from foveate.organs.surface import surface

X, Y, Z = np.eye(3)
HEIGHTS = np.cumsum(np.r_[0, np.tile([1.0, 1.0, 2.5], 16)]) - 36
GRIDS = {
    "axial": Grid((72, 72, 72), np.outer(np.arange(72) - 36, Z) - [36, 36, 0], Y, X),
    "descending": Grid((36, 72, 72), np.outer(36 - 2 * np.arange(36), Z) - [36, 36, 0], Y, X),
    "sagittal": Grid((72, 72, 72), np.outer(np.arange(72) - 36, X) + 36 * (Z - Y), -Z, Y),
    "uneven and tilted": Grid((49, 72, 72), np.outer(HEIGHTS, Z) - [36, 36, 9], 0.96 * Y + 0.28 * Z, X),
}
every_grid = pytest.mark.parametrize("grid", GRIDS.values(), ids=GRIDS)


def places(grid):
    return grid.to_patient(np.moveaxis(np.indices(grid.shape), 0, -1))


def ellipsoid(grid, centre=(3, -2, 1), radii=(12, 16, 22)):
    return Mask.from_array((((places(grid) - centre) / radii) ** 2).sum(-1) < 1)


def disc(row, column, radius):
    rows, columns = np.ogrid[:80, :80]
    return np.hypot(rows - row, columns - column) < radius


def assert_watertight(mesh):
    edges = np.concatenate([mesh.triangles[:, pair] for pair in ([0, 1], [1, 2], [2, 0])]).tolist()
    assert len(set(map(tuple, edges))) == len(edges)
    assert set(map(tuple, edges)) == {(b, a) for a, b in edges}


@every_grid
def test_an_ellipsoid_is_measured_alike_on_any_grid(grid):
    result = measure(ellipsoid(grid), Scan(places(grid)[..., 0] + 100, grid))
    assert result.volume_ml == pytest.approx(4 / 3 * np.pi * 12 * 16 * 22 / 1000, rel=0.02)
    np.testing.assert_allclose(result.centroid, [3, -2, 1], atol=0.2)
    np.testing.assert_allclose(result.extent, [24, 32, 44], atol=2.1)
    assert (result.mean_intensity, result.intensity_sd) == pytest.approx((103, 12 / 5**0.5), abs=0.2)
    assert result.axis.areas.max() == pytest.approx(np.pi * 12 * 16, rel=0.05)
    assert (np.diff(result.axis.points[:, 2]) > 0).all()


@every_grid
def test_the_cross_section_of_a_slanting_tube_is_at_right_angles_to_it(grid):
    points, along = places(grid), np.array([0.5, 0, 0.75**0.5])
    tube = (np.linalg.norm(np.cross(points, along), axis=-1) < 6) & (abs(points @ along) < 26)
    axis = measure(Mask.from_array(tube), Scan(tube, grid)).axis
    assert np.median(axis.areas) == pytest.approx(np.pi * 36, rel=0.05)


def test_an_empty_mask_has_no_size_and_no_surface():
    grid = GRIDS["axial"]
    empty = Mask.empty(grid.shape)
    assert measure(empty, Scan(np.zeros(grid.shape), grid)).volume_ml == surface(empty, grid).volume() == 0
    result = compare(empty, ellipsoid(grid), grid)
    assert result.dice == 0 and np.isnan(result.mean_surface_distance_mm)


@every_grid
def test_a_surface_lies_on_the_shape_and_faces_outwards(grid):
    mask = ellipsoid(grid, radii=20)
    mesh = surface(mask, grid)
    assert_watertight(mesh)
    assert mesh.volume() == pytest.approx(volume_mm3(mask, grid), rel=0.003)
    assert (np.linalg.norm(mesh.vertices - [3, -2, 1], axis=1) - 20).std() < 0.2


@given(st.tuples(*[st.integers(1, 9)] * 3), st.floats(0.05, 1), st.sampled_from(list(GRIDS)), st.integers(0))
@example((1, 1, 1), 1, "axial", 0)
@example((1, 1, 2), 1, "axial", 0)
@example((1, 9, 9), 1, "uneven and tilted", 0)
def test_any_mask_however_thin_gives_a_watertight_surface_of_its_volume(shape, density, name, seed):
    grid = GRIDS[name]
    voxels = np.random.default_rng(seed).random(shape) < density
    voxels[0, 0, 0] = True
    mask = Mask(grid.shape, np.zeros(3, int), voxels)
    mesh = surface(mask, grid)
    assert_watertight(mesh)
    assert mesh.volume() == pytest.approx(volume_mm3(mask, grid), rel=0.003)


@every_grid
def test_a_known_growth_is_the_surface_distance(grid):
    result = compare(ellipsoid(grid, radii=20), ellipsoid(grid, radii=16), grid)
    assert result.dice == pytest.approx(2 * 16**3 / (16**3 + 20**3), abs=0.02)
    assert result.mean_surface_distance_mm == pytest.approx(4, abs=0.5)
    assert result.rates.sensitivity == 1


def test_rates_count_as_the_paper_does():
    truth, found = np.arange(10) < 4, (np.arange(10) > 0) & (np.arange(10) < 6)
    assert rates(found, truth) == pytest.approx((0.7, 0.75, 4 / 6))
    assert rates(truth & False, truth & False) == (1, 1, 1)


def test_only_known_voxels_are_compared():
    grid = GRIDS["axial"]
    whole, known = ellipsoid(grid), np.zeros(grid.shape, bool)
    known[::10] = True
    result = compare(whole, Mask.from_array(whole.full() & known), grid, known=Mask.from_array(known))
    assert (result.dice, result.hausdorff_mm) == (1, 0)


@every_grid
@pytest.mark.parametrize("axis", [0, 2])
def test_sparse_uneven_sections_give_back_the_shape(grid, axis):
    whole = ellipsoid(grid)
    side = whole.box[axis]
    kept = np.rint(side.start + np.array([0, 0.1, 0.25, 0.5, 0.8, 0.9, 1]) * (side.stop - 1 - side.start))
    sparse = whole.full()
    np.moveaxis(sparse, axis, 0)[~np.isin(np.arange(grid.shape[axis]), kept)] = False
    filled = interpolate(Mask.from_array(sparse), grid, axis=axis)
    assert mask_dice(filled, whole) > 0.96
    assert all(np.array_equal(filled.plane(axis, int(at)), whole.plane(axis, int(at))) for at in kept)


@pytest.mark.parametrize(
    "shape",
    [
        lambda t: disc(20 + 30 * t, 20 + 20 * t, 6),
        lambda t: disc(30 + 14 * t, 40, 18) & ~disc(30 + 14 * t, 40, 11),
        lambda t: disc(40, 34 - 16 * t, 10) | disc(40, 46 + 16 * t, 10),
        lambda t: disc(15 + 14 * t, 15, 6) | disc(65 - 14 * t, 60, 6),
    ],
    ids=["no overlap", "a moving hole", "a branch", "two ways at once"],
)
def test_the_halfway_section_follows_the_motion(shape):
    assert dice(between(shape(0), shape(1), [0.5])[0], shape(0.5)) > 0.85


def test_an_organ_tapers_towards_a_slice_known_to_be_empty():
    areas = between(disc(40, 40, 20), disc(0, 0, 0), [0.2, 0.4, 0.8]).sum((1, 2))
    assert areas[0] > areas[1] > areas[2] == 0
