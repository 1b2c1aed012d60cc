from dataclasses import replace

import numpy as np
import pytest

from foveate.errors import InputError
from foveate.formats.model import read_model, write_model
from foveate.organs.attention.fovea import Fixation
from foveate.organs.compare import mask_dice
from foveate.organs.image.mask import Case, Mask
from foveate.organs.paper1992.finder import rims
from foveate.organs.paper1992.views import slice_chances
from foveate.organs.segment import segment
from foveate.organs.settings import TrainingSettings
from foveate.organs.train import train
from foveate.progress import SILENT
from foveate.simulate.phantom import head_phantom

HEIGHTS = np.linspace(0, 60, 7)
E = "ellipsoid_E"
BRIEF = TrainingSettings("paper", budget=0.02)


def phantom(seed, **options):
    return head_phantom(seed, **{"heights": HEIGHTS} | options)


@pytest.fixture(scope="module")
def trained():
    snapshots = []
    cases = [phantom(seed) for seed in range(6)]
    return train({"head": cases}, TrainingSettings("paper", budget=3), watch=snapshots.append), snapshots


@pytest.fixture(scope="module")
def model(trained):
    return trained[0]


def sizes(network):
    return [weights.shape for weights in network.parameters()[::2]]


def test_networks_have_the_papers_sizes(model):
    district = model.districts[0]
    assert len(district.views.sizes) == 6
    assert sizes(district.views.centring) == [(256, 32), (32, 32), (32, 32)]
    assert sizes(district.views.evaluator) == [(256, 32), (32, 32), (32, 6)]
    assert sizes(district.focuser.networks[0]) == [(262, 32), (32, 32), (32, 32)]
    assert sizes(district.finder.networks[0]) == [(81, 10), (10, 5), (38, 16), (16, 16), (21, 8), (8, 1)]


def test_outlines_a_new_phantom_and_leaves_the_slice_past_its_end(model):
    case = phantom(20)
    found = segment(case.scan, model).organs[0].mask
    assert mask_dice(found, case.organs[0].mask) > 0.92
    assert not found.plane(0, len(HEIGHTS) - 1).any()


def test_the_axis_follows_a_moved_patient(model):
    case = phantom(20)
    moved = replace(case.scan, voxels=np.roll(case.scan.voxels, 24, axis=2))
    fixation = segment(moved, model).trace.predictions[E].fovea.fixation
    centroid = np.argwhere(case.organs[0].mask.plane(0, 0)).mean(0) + np.array([0, 24])
    assert moved.grid.to_index(fixation.axis)[0, 1:] == pytest.approx(centroid, abs=8)
    widths = model.districts[0].views.sizes[fixation.levels.argmax(1), 0]
    assert widths[0] > 40 > widths[-1]


def test_a_fovea_placed_by_hand_needs_no_axis(model):
    case = phantom(20)
    truth = case.organs[0].mask
    centre = case.scan.grid.to_patient(np.argwhere(truth.full()).mean(0)[None])[0]
    district = model.districts[0]
    found = district.finder.follow(case.scan, district.anatomy, 0, Fixation(centre), SILENT)
    assert found.inside.sum() == pytest.approx(truth.count(), rel=0.2)


def test_a_saved_model_gives_the_same_result_and_trace(model, tmp_path):
    write_model(tmp_path / "paper.fovmodel", model)
    scan = phantom(21).scan
    first, again = (segment(scan, one) for one in (model, read_model(tmp_path / "paper.fovmodel")))
    assert (first.organs[0].mask.full() == again.organs[0].mask.full()).all()
    step = again.trace.step(again.trace.centre(E), E)
    assert step.levels.sum() == pytest.approx(1)
    assert step.probability.max() > 0.9


def test_snapshots_show_windows_and_a_falling_loss(trained):
    first, last = trained[1][0], trained[1][-1]
    assert last.samples.shape == (len(last.targets), 9, 9)
    assert last.filters.shape == (10, 9, 9)
    assert last.loss < first.loss / 2


def test_goes_on_from_a_model(model):
    longer = train({"head": [phantom(7), phantom(8)]}, BRIEF, start=model).districts[0]
    old, new = (one.finder.networks[0].parameters()[0].ravel() for one in (model.districts[0], longer))
    assert np.corrcoef(old, new)[0, 1] > 0.95


def test_the_selector_tells_districts_apart():
    def turned(case):
        organs = [replace(one, mask=Mask.from_array(one.mask.full().swapaxes(1, 2))) for one in case.organs]
        return Case(replace(case.scan, voxels=case.scan.voxels.swapaxes(1, 2).copy()), organs)

    *cases, new = (phantom(seed, heights=HEIGHTS[:3]) for seed in range(3))
    model = train({"upright": cases, "turned": list(map(turned, cases))}, BRIEF)
    for index, case in enumerate([new, turned(new)]):
        chances = [
            slice_chances(one.views, one.anatomy.overview(case.scan), model.selector, number)
            for number, one in enumerate(model.districts)
        ]
        assert chances[index].min() > 0.8 > 0.2 > chances[1 - index].max()


def test_learns_from_a_few_slices_and_scans_that_lack_an_organ():
    both, one = phantom(0, organs="EC"), phantom(1)
    known = np.zeros(both.scan.grid.shape, bool)
    known[::2] = True
    both.organs[0] = replace(
        both.organs[0], mask=Mask.from_array(both.organs[0].mask.full() & known), known=Mask.from_array(known)
    )
    losses = []
    model = train({"head": [both, one]}, BRIEF, watch=lambda snapshot: losses.append(snapshot.loss))
    assert model.districts[0].organs == [E, "ellipsoid_C"]
    assert losses and np.isfinite(losses).all()


def test_refuses_a_label_that_lies_wholly_in_the_air():
    case = phantom(0, noise=0)
    corner = np.zeros(case.scan.grid.shape, bool)
    corner[:, :6, :6] = True
    with pytest.raises(InputError, match="outside the body"):
        train({"head": [Case(case.scan, [replace(case.organs[0], mask=Mask.from_array(corner))])]}, BRIEF)


def test_the_rims_level_ignores_a_bright_neighbour():
    values = np.random.default_rng(0).normal(0, 0.1, (3, 70, 70)) + np.array([0, 0.3, -0.5])[:, None, None]
    values[:, -15:] += 0.4
    assert rims(values) == pytest.approx([0, 0.3, -0.5], abs=0.02)
