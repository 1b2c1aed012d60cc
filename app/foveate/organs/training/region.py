"""The training of one body region, from its labelled scans to its networks and its account of itself."""

import logging
from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from foveate.nets.training import TrainingTask, train_together
from foveate.nets.watch import Snapshot, Watch, now_and_then
from foveate.organs.attention.anatomy import Anatomy, Labelled, Overview
from foveate.organs.image.contrast import is_ct
from foveate.organs.image.scan import Scan
from foveate.organs.model import Card, District, OrganModel
from foveate.organs.paper1992.preset import paper_plan
from foveate.organs.quality.appearance import Example, examples_of, learn_appearance
from foveate.organs.quality.estimator import Estimator
from foveate.organs.training import hold_out
from foveate.organs.training.examination import examined
from foveate.organs.training.outliers import outliers
from foveate.organs.training.plan import Plan, default_plan, inherit
from foveate.organs.training.training_set import TrainingSet
from foveate.organs.training.watching import snapshot_of
from foveate.progress import SILENT, Progress
from foveate.threads import one_blas_thread

HELD_OUT_UNTIL = 0.8  # of the steps. Then the held-out labels are scored, and join the rest.
DAMAGE_SHARE = 0.05  # of the budget goes to damaged copies of the held-out scans
OVERVIEWS_KEPT = 12

log = logging.getLogger(__name__)


@dataclass(eq=False)
class _Material:
    """What one pass over the scans keeps of them."""

    anatomy: Anatomy
    plan: Plan
    held: list[int]  # the scans that are held out; none if slices are instead
    early: list[Any] = field(default_factory=list)  # the samples to learn from before the examination
    late: list[Any] = field(default_factory=list)  # and after it
    unseen: list[Any] = field(default_factory=list)
    slices: list[Labelled] = field(default_factory=list)  # that are held out
    examples: list[list[Example | None]] = field(default_factory=list)
    overviews: list[Overview] = field(default_factory=list)


@one_blas_thread()
def learn_region(
    cases: TrainingSet,
    foreign: Iterable[Scan] = (),
    *,
    held_out: Sequence[int] | None = None,
    notify: Callable[[str], object],
    progress: Progress = SILENT,
    watch: Watch | None = None,
) -> District:
    """`foreign` scans are of other regions. `held_out` chooses the scans to examine on."""
    settings, old = cases.settings, cases.old
    material = _checked_material(cases, held_out, notify, progress.part(0, 0.04))
    anatomy, plan = material.anatomy, material.plan
    if plan.recogniser:
        alike = (scan for scan in foreign if is_ct(scan) == anatomy.hounsfield)
        others = [plan.sample((scan, [None] * len(anatomy.shapes)), None) for scan in alike]
        material.early += others
        material.late += others
    tasks = plan.tasks(material.early)
    steps, done = tasks[0].steps, 0
    count = len(material.held)
    description = f"{count} held-out scan{'s' * (count > 1)}" if count else "held-out slices"
    scans = sum(any(cases.measures[index].extents) for index in cases.kept)
    district = _untrained(cases, material, Card(settings, scans, steps, description, {}))
    unseen = plan.tasks(material.unseen)[:1] if watch and material.unseen else []
    is_examined = False

    def snapshot(step: int, loss: float) -> Snapshot:
        return snapshot_of(OrganModel([deepcopy(district)]), plan, tasks[0], unseen, step, loss)

    def examine() -> None:
        nonlocal district, is_examined
        held = material.slices or map(cases.__getitem__, material.held)
        seconds = 0 if progress.finish_early.is_set() else DAMAGE_SHARE * settings.budget / max(1, count)
        district = examined(_with_usual_chance(district, material), held, seconds, settings.seed, progress)
        is_examined = True
        unseen.clear()

    show = now_and_then(watch, steps, snapshot)

    def after_step(step: int, loss: float) -> None:
        nonlocal done
        done = step
        show(step, loss)
        if step == round(HELD_OUT_UNTIL * steps):
            examine()
            tasks[:] = plan.tasks(material.late)

    def following(index: int) -> TrainingTask:
        return tasks[index]._replace(draw=lambda rng: tasks[index].draw(rng))

    log.info("Training on %d scans for %d steps, at %s mm", scans, steps, anatomy.shapes[0].spacing.round(1))
    train_together(list(map(following, range(len(tasks)))), settings.seed, progress.part(0.04, 1), after_step)
    if not is_examined:
        examine()
    card = replace(district.card, steps=done + (old.card.steps if old else 0))
    return replace(_with_usual_chance(district, material), card=card)


def _checked_material(
    cases: TrainingSet, held_out: Sequence[int] | None, notify: Callable[[str], object], progress: Progress
) -> _Material:
    material = _material(cases, held_out, progress)
    odd = outliers([cases.measures[index] for index in cases.kept], material.examples, material.anatomy)
    kept = [index for number, index in enumerate(cases.kept) if number not in odd]
    shown = np.array([[bool(one) for one in cases.measures[index].extents] for index in kept]).any(0)
    is_left_out = bool(odd) and not cases.settings.keep_outliers and shown.all()
    for number, reason in sorted(odd.items()):
        name = cases.cases[cases.kept[number]].scan.name
        notify(f"{name}: {reason}; it is {'left out' if is_left_out else 'kept all the same'}")
    if not is_left_out:
        return material
    log.info("Left out %d scans whose labels disagree with the rest", len(odd))
    cases.kept = kept
    del material
    return _material(cases, held_out, progress)


def _material(cases: TrainingSet, held_out: Sequence[int] | None, progress: Progress) -> _Material:
    settings = cases.settings
    anatomy, bases = cases.anatomy()
    if settings.preset == "paper":
        plan = paper_plan(anatomy, [cases[index] for index in cases.kept], settings)
    else:
        plan = default_plan(anatomy, settings, cases.old)
    if cases.old:
        inherit(plan.networks, cases.old)
    shown = np.array([[bool(one) for one in cases.measures[index].extents] for index in cases.kept])
    if held_out is None:
        held_out = [cases.kept[number] for number in hold_out.held_out_scans(shown, settings.seed)]
    material = _Material(anatomy, plan, [index for index in held_out if index in cases.kept])
    for index in progress.each(cases.kept, "Preparing the samples"):
        case, base = cases[index], bases[index]
        overview = anatomy.overview(case[0])
        material.examples.append(examples_of(case, anatomy, overview))
        if base is not None and len(material.overviews) < OVERVIEWS_KEPT:
            material.overviews.append(overview)
        material.late.append(plan.sample(case, base))
        if material.held:
            (material.unseen if index in material.held else material.early).append(material.late[-1])
            continue
        kept, held = hold_out.split_slices(case, anatomy)
        material.early.append(plan.sample(kept, base))
        if any(held[1]):
            material.slices.append(held)
            material.unseen.append(plan.sample(held, base))
    return material


def _untrained(cases: TrainingSet, material: _Material, card: Card) -> District:
    anatomy, plan, old = material.anatomy, material.plan, cases.old
    appearances = [
        [learn_appearance([one for own in material.examples if (one := own[index])], shape)]
        for index, shape in enumerate(anatomy.shapes)
    ]
    estimator = Estimator.untrained(len(anatomy.shapes))
    if old:
        for own, earlier in zip(appearances, old.appearances, strict=False):
            own += earlier
        estimator = old.estimator if len(old.organs) == len(anatomy.shapes) else estimator
    parts = plan.recogniser, plan.focuser, plan.finder, appearances, estimator
    return District(cases.name, anatomy, *parts, card, plan.views)


def _with_usual_chance(district: District, material: _Material) -> District:
    """Where slices are alike at all levels, even a training scan fits its own levels loosely."""
    if not district.recogniser:
        return district
    plain = replace(district.recogniser, usual=1.0)
    usual = np.median([plain.place(one, district.anatomy).chance for one in material.overviews])
    return replace(district, recogniser=replace(plain, usual=max(float(usual), 0.05)))
