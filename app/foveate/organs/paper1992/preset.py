"""The preset of Coppini and others (1992): small sigmoid networks, taught by classic back-propagation."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from threading import Event

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.nets.layers import Branches, Dense, Layer, Network
from foveate.nets.optimisers import Momentum
from foveate.nets.training import Batch, TrainingTask, train
from foveate.organs.attention.anatomy import Anatomy, Labelled
from foveate.organs.model import OrganModel
from foveate.organs.paper1992.finder import WINDOW, PaperFinder
from foveate.organs.paper1992.focuser import PaperFocuser
from foveate.organs.paper1992.retina import SIDE
from foveate.organs.paper1992.samples import (
    PIXELS_A_STEP,
    SLICES_A_STEP,
    Pixels,
    Region,
    Slices,
    Stack,
    draw_rows,
    grey_scale,
    shifted_retina,
)
from foveate.organs.paper1992.views import find_views
from foveate.organs.settings import TrainingSettings
from foveate.organs.training.plan import FEWEST_STEPS, Plan
from foveate.progress import Progress

HIDDEN, GREY_HIDDEN, POSITION_HIDDEN = (32, 32), (10, 5), (16, 16)
COMMON = 8  # The paper gives no size for the common layer, nor any of the numbers below.
FINDER_RATE, FOCUSER_RATE, MOMENTUM = 1 / PIXELS_A_STEP, 0.1 / SLICES_A_STEP, 0.9
FINDER_STEPS_A_SECOND, FOCUSER_STEPS_A_SECOND = 2000, 1200  # for all such networks together
SELECTOR_STEPS, SELECTOR_COPIES = 1500, 3


def paper_plan(anatomy: Anatomy, cases: Sequence[Labelled], settings: TrainingSettings) -> Plan:
    views = find_views(cases, anatomy)
    rng = np.random.default_rng(settings.seed)
    organs, codes = range(len(anatomy.shapes)), len(views.sizes)
    centring, evaluator = _on_retina(0, 2 * SIDE, rng), _on_retina(0, codes, rng)
    focusers = [_on_retina(codes, 2 * SIDE, rng) for _ in organs]
    finders = [Momentum(_segmenter(codes, rng), FINDER_RATE, MOMENTUM) for _ in organs]
    views = replace(views, centring=centring.network, evaluator=evaluator.network)
    finder = PaperFinder([one.network for one in finders], np.zeros((len(organs), 3)))
    finder_steps, focuser_steps = (
        max(FEWEST_STEPS, round(settings.budget * rate))
        for rate in (FINDER_STEPS_A_SECOND / len(organs), FOCUSER_STEPS_A_SECOND / (len(organs) + 2))
    )

    def pixels(stacks: list[Stack], organ: int, rng: np.random.Generator) -> Pixels:
        regions = [Region.of(stack, anatomy, organ) for stack in stacks if stack.known[:, organ].any()]
        if not finder.greys[organ].any():  # The first samples set the scale for good.
            if not regions:
                raise InputError(f"{anatomy.shapes[organ].name}: is labelled only outside the body")
            finder.greys[organ] = grey_scale(regions, anatomy.hounsfield)
        return Pixels(regions, anatomy, organ, finder.greys[organ], rng)

    def tasks(cases: Sequence[Labelled]) -> list[TrainingTask]:
        rng = np.random.default_rng(settings.seed)  # Its own, so that watching changes no result.
        stacks = [Stack.of(case, anatomy, views) for case in cases]
        finding = [
            TrainingTask([finders[organ]], pixels(stacks, organ, rng), finder_steps) for organ in organs
        ]
        if not (stacks := [stack for stack in stacks if stack.known.any()]):
            return finding
        slices = Slices.of(stacks, rng)
        tables = (slices.images, slices.middles), (slices.maps, slices.codes), *map(slices.for_organ, organs)
        return finding + [
            TrainingTask([optimiser], partial(draw_rows, *table), focuser_steps)
            for optimiser, table in zip([centring, evaluator, *focusers], tables, strict=True)
        ]

    def filters() -> Array:
        return finders[0].parameters[0].T.reshape(-1, WINDOW, WINDOW).copy()

    focuser = PaperFocuser(views, [one.network for one in focusers])
    networks = [*(one.network for one in [*finders, *focusers])]
    return Plan(focuser, finder, networks, lambda case, base: case, tasks, _pictures, filters, views=views)


def train_selector(
    model: OrganModel, labelled: Mapping[str, Sequence[Labelled]], seed: int, progress: Progress
) -> Layer:
    """The network that names a slice's district. It sees each scan as every district of its kind would."""
    rng, tables = np.random.default_rng(seed), []
    for district, code in zip(model.districts, np.eye(len(model.districts)), strict=True):
        alike = [one for one in model.districts if one.anatomy.hounsfield == district.anatomy.hounsfield]
        seen = []
        for scan, _ in progress.each(labelled[district.name], "Learning to tell the body regions apart"):
            overviews = [one.anatomy.overview(scan) for one in alike]
            seen += [shifted_retina(overview, rng)[0] for overview in overviews * SELECTOR_COPIES]
        images = np.concatenate(seen).reshape(-1, SIDE**2)
        tables.append((images, np.tile(code, (len(images), 1))))

    def draw(rng: np.random.Generator) -> list[Batch]:
        return [batch for table in tables for batch in draw_rows(*table, rng)]

    selector = _on_retina(0, len(tables), rng)
    # It is quick, and one cut short would choose at random.
    train(selector, draw, SELECTOR_STEPS, seed, progress=replace(progress, finish_early=Event()))
    return selector.network


def _on_retina(more_inputs: int, outputs: int, rng: np.random.Generator) -> Momentum:
    network = _sigmoids([SIDE**2 + more_inputs, *HIDDEN, outputs], rng, typical=0.3)
    _start_low(network)
    return Momentum(network, FOCUSER_RATE, MOMENTUM)


def _segmenter(codes: int, rng: np.random.Generator) -> Network:
    grey = _sigmoids([WINDOW**2, *GREY_HIDDEN], rng, typical=0)
    position = _sigmoids([2 * SIDE + codes, *POSITION_HIDDEN], rng, typical=0.15)
    common = _sigmoids([GREY_HIDDEN[-1] + POSITION_HIDDEN[-1], COMMON, 1], rng, typical=0.5)
    _start_low(common)
    return Network([Branches(WINDOW**2, [grey, position]), common])


def _sigmoids(widths: list[int], rng: np.random.Generator, typical: float) -> Network:
    """A network whose units start on their slopes for inputs of about `typical`.

    A sigmoid passes on a quarter of a change, so smaller weights would learn nothing for a long time.
    """
    network = Network.dense(widths, rng, "sigmoid", "sigmoid")
    for depth, layer in enumerate(network.layers):
        assert isinstance(layer, Dense)
        layer.weights *= 4 if depth else 2
        layer.bias -= (0.5 if depth else typical) * layer.weights.sum(0)
    return network


def _start_low(network: Network) -> None:
    """Most targets are 0. Outputs that all had to fall at once would saturate the layers before them."""
    weights, bias = network.layers[-1].parameters()
    weights /= 4
    bias[:] = bias / 4 - 1.5


def _pictures(batch: Batch) -> tuple[Array, Array]:
    """The first window of a batch, and whether its middle pixel is the organ's."""
    assert isinstance(batch.loss, partial)
    return batch.inputs[:1, : WINDOW**2].reshape(1, WINDOW, WINDOW), batch.loss.args[0][0]
