"""Learning districts from labelled scans."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace

import numpy as np

from foveate.errors import InputError
from foveate.nets.layers import Layer
from foveate.nets.training import Batch, Course, mean_loss, train_together
from foveate.nets.watch import Snapshot, Watch, now_and_then
from foveate.organs.attention.anatomy import Anatomy, Labelled, survey, widened
from foveate.organs.attention.views import find_views
from foveate.organs.compare import mask_dice
from foveate.organs.image.contrast import is_ct
from foveate.organs.image.mask import Case
from foveate.organs.model import Card, District, OrganModel
from foveate.organs.paper1992.preset import paper_plan, train_selector
from foveate.organs.quality.appearance import learn_likeness, least_agreement
from foveate.organs.segment import segment
from foveate.organs.settings import TrainingSettings
from foveate.organs.training.hold_out import hold_out
from foveate.organs.training.plan import Plan, default_plan
from foveate.progress import SILENT, Progress

HELD_OUT_UNTIL = 0.75  # of the steps. Then the held-out labels are scored, and join the rest.
GALLERY = 12


def train(
    districts: Mapping[str, Sequence[Case]],
    settings: TrainingSettings | None = None,
    start: OrganModel | None = None,
    progress: Progress = SILENT,
    watch: Watch | None = None,
) -> OrganModel:
    """A model of the named districts. Those of `start` go on learning if named, or else stay."""
    settings = settings or TrainingSettings()
    known = {district.name: district for district in start.districts} if start else {}
    labelled = {name: _labelled(name, cases, known.get(name)) for name, cases in districts.items()}
    for number, (name, cases) in enumerate(labelled.items()):
        share = progress.part(number / len(labelled), (number + 1) / len(labelled))
        if number and progress.finish_early.is_set():
            break
        known[name] = _learn(name, cases, settings, known.get(name), share, watch)
    model = OrganModel(list(known.values()))
    if settings.preset == "paper" and len(known) > 1 and known.keys() == labelled.keys():
        return replace(model, selector=train_selector(model, labelled, settings.seed, progress.part(1, 1)))
    return model


def _labelled(district: str, cases: Sequence[Case], old: District | None) -> list[Labelled]:
    """The cases with their organs in one order. An organ with no voxels counts as not labelled."""
    drawn = [(case.scan, {one.name: one for one in case.organs if one.mask.count()}) for case in cases]
    drawn = [(scan, organs) for scan, organs in drawn if organs]
    if not drawn:
        raise InputError(f"{district}: no organ is labelled in any scan")
    if len({is_ct(scan) for scan, _ in drawn} | ({old.anatomy.hounsfield} if old else set())) > 1:
        raise InputError(f"{district}: mixes CT with other scans; make each kind a district of its own")
    values = {name: organ.value for _, organs in drawn for name, organ in organs.items()}
    names = list(dict.fromkeys([*(old.organs if old else []), *sorted(values, key=values.__getitem__)]))
    if old and (unlabelled := set(old.organs) - set(values)):
        # Without examples a network forgets, so the old model labels the organs that the user did not.
        for scan, organs in drawn:
            found = segment(scan, OrganModel([old]), old.name).organs
            organs |= {one.name: one for one in found if one.name in unlabelled and one.mask.count()}
    if missing := [name for name in names if not any(name in organs for _, organs in drawn)]:
        raise InputError(f"{district}: no scan shows {', '.join(missing)}, which the model would forget")
    return [(scan, [organs.get(name) for name in names]) for scan, organs in drawn]


def _learn(
    name: str,
    cases: list[Labelled],
    settings: TrainingSettings,
    old: District | None,
    progress: Progress,
    watch: Watch | None,
) -> District:
    progress.update(0, "Surveying the labels")
    anatomy = _anatomy(name, cases, settings, old)
    split = hold_out(cases, anatomy, settings.seed)
    plan = (paper_plan if settings.preset == "paper" else default_plan)(
        anatomy, find_views(cases, anatomy), settings
    )
    progress.update(0.005, "Learning what the organs look like")
    likenesses = [[one] for one in learn_likeness(cases, anatomy)]
    if old:
        _inherit(plan, old)
        for own, earlier in zip(likenesses, old.likenesses, strict=False):
            own += earlier
    progress.update(0.01, "Preparing the lessons")
    courses = plan.courses(split.learning)
    steps = courses[0].steps
    card = Card(settings, len(cases), steps, split.description, {})
    district = District(name, anatomy, plan.views, plan.focuser, plan.finder, likenesses, card)
    unseen = _batches(plan.courses(split.held_out)[0], 4, 0) if watch and split.held_out else []
    show = now_and_then(watch, steps, _snapshots(district, plan, courses, unseen))
    dice, done = None, 0

    def after_step(step: int, loss: float) -> None:
        nonlocal dice, done
        done = step
        show(step, loss)
        if step == round(HELD_OUT_UNTIL * steps):
            dice = _examine(district, split.held_out, len(cases))
            unseen.clear()
            courses[:] = plan.courses(cases)

    def following(index: int) -> Course:
        return courses[index]._replace(draw=lambda rng: courses[index].draw(rng))

    train_together(
        list(map(following, range(len(courses)))), settings.seed, progress.part(0.02, 1), after_step
    )
    dice = _examine(district, split.held_out, len(cases)) if dice is None else dice
    return replace(district, card=replace(card, steps=done + (old.card.steps if old else 0), dice=dice))


def _anatomy(name: str, cases: list[Labelled], settings: TrainingSettings, old: District | None) -> Anatomy:
    anatomy = survey(cases, slice_by_slice=settings.preset == "paper")
    if old and (old.card.settings.preset, old.card.settings.width) != (settings.preset, settings.width):
        was = old.card.settings
        raise InputError(f"{name}: can go on only with its own preset and width ({was.preset}, {was.width})")
    if len({shape.value for shape in anatomy.shapes}) < len(anatomy.shapes):
        raise InputError(f"{name}: two organs have the same label value")
    return widened(old.anatomy, anatomy) if old and len(old.organs) == len(anatomy.shapes) else anatomy


def _inherit(plan: Plan, old: District) -> None:
    """Start each network from the old one's weights, as far as they have the same shape."""
    for new_part, old_part in (plan.focuser, old.focuser), (plan.finder, old.finder):
        for new, learnt in zip(_networks(new_part), _networks(old_part), strict=False):
            for target, source in zip(new.parameters(), learnt.parameters(), strict=False):
                if target.shape[:-1] == source.shape[:-1] and target.shape[-1] >= source.shape[-1]:
                    target[..., : source.shape[-1]] = source


def _networks(part: object) -> list[Layer]:
    fields = [value if isinstance(value, list) else [value] for value in vars(part).values()]
    return [value for values in fields for value in values if isinstance(value, Layer)]


def _batches(course: Course, count: int, seed: int) -> list[Batch]:
    rng = np.random.default_rng(seed)
    return [batch for _ in range(count) for batch in course.draw(rng)]


def _snapshots(
    district: District, plan: Plan, courses: list[Course], unseen: list[Batch]
) -> Callable[[int, float], Snapshot]:
    def snapshot(step: int, loss: float) -> Snapshot:
        course, model = courses[0], OrganModel([deepcopy(district)])
        pictures = zip(*map(plan.pictures, _batches(course, GALLERY, step)), strict=True)
        samples, targets = (np.concatenate(kind)[:GALLERY] for kind in pictures)
        validation = mean_loss(course.optimiser.network, unseen) if unseen else None
        return Snapshot(
            district.name,
            step,
            course.steps,
            loss,
            validation,
            samples,
            targets,
            plan.filters(),
            lambda: model,
        )

    return snapshot


def _examine(district: District, held_out: list[Labelled], scans: int) -> dict[str, float]:
    """Each organ's Dice on the held-out labels. The district also learns how far its networks agree there."""
    runs = [(segment(scan, OrganModel([district]), district.name), organs) for scan, organs in held_out]
    dice = {}
    for index, (shape, likenesses) in enumerate(
        zip(district.anatomy.shapes, district.likenesses, strict=True)
    ):
        pairs = [(run.organs[index].mask, truth) for run, organs in runs if (truth := organs[index])]
        if pairs:
            scores = [mask_dice(found, truth.mask, truth.known) for found, truth in pairs]
            dice[shape.name] = round(float(np.mean(scores)), 4)
        looks = filter(None, (run.trace.looks.get(shape.name) for run, _ in runs if not shape.sparse))
        agreements = [look.agreement for look in looks if look.agreement is not None]
        likenesses[0] = replace(likenesses[0], least_agreement=least_agreement(agreements, scans))
    return dice
