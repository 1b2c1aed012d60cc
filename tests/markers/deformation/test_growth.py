import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from foveate.errors import InputError
from foveate.markers.deformation.fitting import gaps
from foveate.markers.deformation.growth import Phase, match_visits, measure_growth, visit
from foveate.markers.deformation.matching import match_markers
from foveate.simulate.heart import Heart


@pytest.mark.parametrize(("seed", "markers"), [(0, None), (1, None), (2, 12), (3, 100)])
def test_growth_is_found_although_names_pose_and_phase_differ_and_markers_are_lost(analysed, seed, markers):
    young, old = Heart(seed, markers=markers), Heart(seed, 80, markers, growth=0.1, visit=1)
    kept = np.random.default_rng(seed).permutation(len(old.names))[2:]
    recordings = analysed(young.points3d, 0.03), analysed(old.points3d[9:, kept], 0.03, seed=1)
    for phase in Phase:
        before, after = (visit(recording, phase) for recording in recordings)
        matching = match_visits(before, after)
        assert not matching.ambiguous
        assert sorted(matching.pairs.tolist()) == sorted([marker, at] for at, marker in enumerate(kept))
        growth = measure_growth(before, after, matching.pairs)
        assert [growth.lengthening(name).value for name in growth.strains] == pytest.approx(
            [0.1] * len(growth.strains), abs=0.01
        )


def test_frames_of_the_same_shape_steady_the_visit(analysed):
    heart = Heart(5, 34)
    shape = visit(analysed(heart.points3d, 0.03)).shape
    assert (gaps(shape, shape) - gaps(heart.rest, heart.rest)).std() < 0.025  # One frame gives 0.04.


def test_uneven_growth_is_matched_and_shows_in_the_regions_that_grew(analysed):
    rest = Heart(4, markers=30).rest
    grown = rest * (1 + 0.12 * (rest[:, :1] > 0))
    grown[0], rest[1] = np.nan, np.nan
    before, after = (
        visit(analysed([rest], septum=("4",))),
        visit(analysed([Rotation.random(rng=1).apply(grown)])),
    )
    pairs = match_visits(before, after).pairs
    assert pairs.tolist() == [[marker, marker] for marker in range(2, 30)]
    growth = measure_growth(before, after, pairs)
    one_sided = {
        name: 0.12 * (x > 0)
        for name, strain in growth.strains.items()
        if name[0].isdigit() and abs(x := strain.region.centre[0]) > 17
    }
    assert len(set(one_sided.values())) == 2
    assert {name: growth.lengthening(name).value for name in one_sided} == pytest.approx(one_sided, abs=0.03)


def test_stated_units_are_converted(analysed):
    rest = Heart().rest
    before, after = visit(analysed([rest])), visit(analysed([rest * 0.11], unit="cm"))
    growth = measure_growth(before, after, match_visits(before, after).pairs)
    assert growth.lengthening("all").value == pytest.approx(0.1)


@pytest.mark.parametrize("seed", range(6))
def test_another_heart_is_never_matched_with_confidence(seed):
    try:
        assert match_markers(Heart(seed).rest, Heart(seed + 50).rest).ambiguous
    except InputError as error:
        assert "markers" in str(error)


def test_a_symmetric_arrangement_is_ambiguous():
    box = np.mgrid[:2, :2, :2].reshape(3, -1).T * (3.0, 4, 5)
    assert match_markers(box, box).ambiguous
