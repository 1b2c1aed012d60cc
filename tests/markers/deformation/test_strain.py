import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from foveate.errors import InputError
from foveate.markers.deformation.strain.measures import MEASURES
from foveate.markers.deformation.strain.regions import Kind
from foveate.simulate.heart import Heart
from foveate.simulate.heart_wall import TWIST

PRINCIPAL = "e1", "e2", "e3"
SEEDS = st.integers(0, 10_000)
TETRAHEDRON = np.array([[0, 0, 0], [4, 0, 0], [0, 3, 0], [0, 0, 2.0]])


def moved(points, rng):
    return Rotation.random(rng=rng).apply(points) + rng.normal(0, 300, 3)


def in_frame(strain, measures, frame=1):
    return [strain.values(measure)[frame] for measure in measures]


@given(SEEDS, st.sampled_from([0, 1]))
def test_a_known_stretch_is_recovered_under_any_motion_with_a_marker_missing(analysed, seed, gap):
    rng = np.random.default_rng(seed)
    rest, stretches = rng.normal(0, 10, (7, 3)) * (1, 1, 1.2), np.sort(rng.uniform(0.7, 1.4, 3))[::-1]
    rest[:4] = 8 * TETRAHEDRON
    points = np.array([rest, moved(moved(rest, rng) * stretches, rng)])
    points[gap, 5] = np.nan
    found = in_frame(analysed(points).whole, [*PRINCIPAL, "volume_ratio"])
    assert found == pytest.approx([*(stretches**2 - 1) / 2, stretches.prod()], abs=1e-6)


@pytest.mark.parametrize("markers", [14, 100])
def test_rigid_motion_gives_no_strain_in_any_region_whatever_is_missing(analysed, markers):
    rng, rest = np.random.default_rng(1), Heart(markers=markers).rest
    points = np.array([rest] + [moved(rest, rng) for _ in range(20)])
    points[1:][rng.random((20, markers)) < 0.1] = np.nan
    result = analysed(points, direction=(0, 0, 1), septum=("1",))
    assert len(result.strains) > 16 and not result.beats and not result.weak
    assert np.nanmax(np.abs(result.torsion.value)) < 1e-5
    for strain in result.strains.values():
        for measure in filter(strain.has, MEASURES):
            assert np.nanmax(np.abs(strain.values(measure) - measure.endswith("ratio"))) < 1e-6


def test_an_even_stretch_is_the_same_in_every_piece_of_wall_and_is_no_torsion(analysed):
    rest = Heart(markers=100).rest
    result = analysed([rest, rest * (1.2, 0.9, 1)], septum=("1",))
    assert result.peak_torsion.value == pytest.approx(0, abs=1e-6)
    walls = [strain for strain in result.strains.values() if strain.region.kind is Kind.WALL]
    assert len(walls) > 10
    for strain in walls:
        assert in_frame(strain, PRINCIPAL) == pytest.approx([0.22, 0, -0.095], abs=1e-5)


def test_a_flat_or_small_group_gets_only_what_it_determines(analysed):
    points = np.array([TETRAHEDRON, TETRAHEDRON * (1.1, 0.8, 1.5)])
    strains = analysed(points, regions={"flat": ("0", "1", "2"), "pair": ("0", "3"), "one": ("2",)}).strains
    known = {
        name: {key: value for key in MEASURES if np.isfinite(value := strain.values(key)[1])}
        for name, strain in strains.items()
    }
    assert known["flat"] == pytest.approx({"surface_e1": 0.105, "surface_e2": -0.18, "area_ratio": 0.88})
    assert known["pair"] == pytest.approx({"line_strain": 0.625})
    assert known["one"] == {}


def test_a_frame_whose_markers_are_flat_has_no_strain_in_three_dimensions(analysed):
    points = np.array([[*TETRAHEDRON, (3, 3, 0)]] * 3)
    points[1, 3] = np.nan
    assert np.isnan(analysed(points).whole.values("e1")).tolist() == [False, True, False]


@pytest.mark.parametrize("seed", [11, 12])
def test_regions_of_100_markers_follow_the_analytic_field(analysed, seed):
    heart = Heart(seed, frames=13, markers=100)
    errors = []
    for strain in list(analysed(heart.points3d, noise=0.03, septum=("1",)).strains.values())[-16:]:
        rest = (strain.region.centre - heart.to_world(np.zeros((1, 3)), 0)) @ heart.axes.T
        truth, directions = heart.strain(rest, 12)[0], strain.region.directions[0]
        expected = *np.linalg.eigvalsh(truth)[::-1], *np.diag(directions @ truth @ directions.T), 1
        measures = *PRINCIPAL, "circumferential", "longitudinal", "radial", "volume_ratio"
        errors.append(np.subtract(in_frame(strain, measures, 12), expected))
    assert (np.median(np.abs(errors), 0) < 0.03).all()


def test_a_small_array_across_the_wall_gives_thickening_about_a_given_axis(analysed):
    ring = np.array([[np.cos(turn), np.sin(turn), z] for turn in np.arange(8) * np.pi / 4 for z in (-1, 1)])
    array = np.array([[28, -2, -1], [28, 2, -1], [28, 0, 2], [34, 0, 0]])
    rest = np.vstack([30 * ring, array])
    after = np.vstack([27 * ring, (array - (30, 0, 0)) * (1.3, 0.85, 0.9) + (27, 0, 0)])
    result = analysed([rest, after], regions={"array": ("16", "17", "18", "19")}, direction=(0, 0, 1))
    measures = "thickening", "radial", "circumferential", "longitudinal"
    assert in_frame(result.strains["array"], measures) == pytest.approx(
        [0.3, 0.345, -0.139, -0.095], abs=0.005
    )
    assert result.whole.region.kind is Kind.CHAMBER and not result.whole.has("thickening")


@pytest.mark.parametrize("seed", range(4))
def test_the_long_axis_and_the_torsion_are_found_from_a_dozen_markers(analysed, seed):
    heart = Heart(seed)
    result = analysed(heart.points3d, noise=0.03)
    assert np.degrees(np.arccos(result.ventricle.axis @ heart.axes[2])) < 4
    twist = np.degrees(TWIST) * np.ptp(heart.wall.move(heart.rest, 1.0)[:, 2])
    assert result.peak_torsion.value == pytest.approx(twist, abs=1)
    assert not result.weak
    mirrored = analysed(heart.points3d * (1, 1, -1), noise=0.03)
    assert mirrored.peak_torsion.value == pytest.approx(-twist, abs=1)


def test_results_depend_on_neither_the_order_of_the_markers_nor_the_unit_nor_the_pose(analysed):
    points, rng = Heart(7).points3d, np.random.default_rng(0)
    other = moved(points[:, ::-1].reshape(-1, 3), rng).reshape(points.shape) / 1000
    first, second = analysed(points, septum=("0",)), analysed(other, septum=(str(points.shape[1] - 1),))
    assert second.peak_torsion.value == pytest.approx(first.peak_torsion.value, abs=0.02)
    assert second.contraction == pytest.approx(first.contraction, abs=1e-3)


@pytest.mark.parametrize("measure", ["e1", "volume_ratio", "area_ratio"])
def test_the_uncertainty_is_the_scatter_that_noise_causes(analysed, measure):
    rng = np.random.default_rng(2)
    rest = rng.normal(0, 10, (7, 3)) * (1, 1, measure != "area_ratio")
    after = rest * (1.3, 1, 0.8) + rng.normal(0, 0.05, (600, 7, 3))
    value, error = analysed([rest, *after]).whole.at(slice(1, None)).measure(measure)
    # It also allows for the reference's own noise, which this reference lacks.
    assert 1 < np.mean(error) / np.std(value) < 1.7


def test_the_reference_can_be_any_frame_that_has_markers(analysed):
    points = np.array([TETRAHEDRON * np.nan, TETRAHEDRON, TETRAHEDRON * 2])
    assert analysed(points).reference == 1
    assert analysed(points, reference=2).whole.values("volume_ratio")[1] == pytest.approx(1 / 8)
    for frame in (0, 3, -1):
        with pytest.raises(InputError, match="frame"):
            analysed(points, reference=frame)


def test_a_marker_that_is_hidden_in_the_reference_frame_still_counts(analysed):
    points = Heart(2).points3d.copy()
    whole = analysed(points).at_peak("all", "e3").value
    points[:20, 3] = np.nan
    result = analysed(points, reference=0)
    assert result.shape[3] == pytest.approx(Heart(2).points3d[0, 3], abs=1e-6)
    assert result.whole.values("e3")[42] == pytest.approx(whole)
