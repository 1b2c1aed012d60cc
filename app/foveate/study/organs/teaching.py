"""What a model can learn from one study."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from foveate.errors import InputError
from foveate.organs.image.mask import Case, Mask, Organ
from foveate.organs.settings import TrainingSettings
from foveate.study.organs.entry import Entry, section_box
from foveate.study.organs.part import OrgansPart

if TYPE_CHECKING:
    from foveate.organs.model import OrganModel


class TrainingTask(NamedTuple):
    district: str
    labels: OrgansPart  # from `teaching_labels`, with the names that the model is to use
    start: OrganModel | None


def teaching_labels(part: OrgansPart) -> OrgansPart:
    """A copy for another thread, with only the organs that can teach."""
    nothing = Mask.empty(part.scan.grid.shape)
    organs = [replace(one, mask=one.mask.trimmed(), drawn=nothing) for one in part.organs if one.can_teach]
    return replace(part, organs=organs, references=[], model=None, trace=None)


def teaching_case(part: OrgansPart) -> Case:
    """The labelled sections and the accepted or imported organs, copied for another thread."""
    organs = [
        entry.organ() if entry.is_final else labelled_organ(entry) for entry in part.organs if entry.can_teach
    ]
    if not (organs := [organ for organ in organs if organ.mask.voxels.size]):
        raise InputError("Nothing to learn from yet: add an organ and outline it on a few slices")
    return Case(part.scan, organs)


def labelled_organ(entry: Entry) -> Organ:
    """The organ on its labelled sections, and unknown elsewhere."""
    shape = entry.mask.shape
    known = np.zeros(shape, bool)  # Pages that are never written take no memory.
    for section in entry.labelled:
        known[section_box(shape, section)] = True
    mask = Mask(shape, entry.mask.corner, entry.mask.voxels & known[entry.mask.box]).trimmed()
    return Organ(entry.name, entry.value, mask, entry.colour, Mask(shape, np.zeros(3, int), known))


def can_go_on(model: OrganModel | None, district: str, settings: TrainingSettings) -> bool:
    if model is None or district not in model.names:
        return False
    learnt = model.district(district).card.settings
    return (learnt.preset, learnt.width) == (settings.preset, settings.width)


def training_task(
    labels: OrgansPart, model: OrganModel | None, district: str, settings: TrainingSettings
) -> TrainingTask:
    """Go on from `district` if it knows any of the organs, by its own names for them; else start anew."""
    if model and can_go_on(model, district, settings):
        organs = [replace(entry, name=entry.learnt_as or entry.name) for entry in labels.organs]
        names = {entry.name for entry in organs}
        if len(names) == len(organs) and names & set(model.district(district).organs):
            return TrainingTask(district, replace(labels, organs=organs), model)
    return TrainingTask(" + ".join(entry.name for entry in labels.organs), labels, None)
