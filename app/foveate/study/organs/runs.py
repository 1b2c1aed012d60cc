"""Taking a run into a study without losing anything that the user did by hand."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from foveate import __version__
from foveate.arrays import Array
from foveate.organs.image.mask import Mask
from foveate.study.history import Assign, Edit, Together
from foveate.study.organs.edits import free_name, free_value, reshape
from foveate.study.organs.entry import Entry, Review
from foveate.study.organs.part import OrgansPart

if TYPE_CHECKING:
    from foveate.organs.model import District, OrganModel
    from foveate.organs.segment import Segmentation


def adopt_run(
    part: OrgansPart,
    run: Segmentation,
    model: OrganModel | None = None,
    is_district_named: bool = False,
    keeps_others: bool = False,
    taught: Mapping[str, Entry] | None = None,
) -> Edit:
    """The edit that makes `run` the study's organs. `model` is None for the shipped one.

    Whatever was drawn, labelled, interpolated, imported or accepted stays as it is, as do names,
    colours and reviews. Organs that the user deleted stay away. Those of an earlier run that this one
    lacks go, unless the user has touched them or it `keeps_others`.

    `taught` holds the organs that the model has just learnt, by its names for them. The user may have
    renamed or deleted them meanwhile.
    """
    taught = taught or {}
    others = [entry for entry in part.organs if entry not in taught.values()]
    successors = {organ.name: taught.get(organ.name) or entry_for(others, organ.name) for organ in run.organs}
    removed = part.removed | {name.casefold() for name, entry in taught.items() if entry not in part.organs}
    organs = [
        entry for entry in part.organs if keeps_others or entry in successors.values() or _is_touched(entry)
    ]
    edits: list[Edit] = []
    for organ in run.organs:
        entry, finding = successors[organ.name], run.findings[organ.name]
        if entry is None or entry not in part.organs:
            if organ.name.casefold() in removed:
                continue
            value = free_value(organs, organ.value, max(one.value for one in run.organs))
            entry = Entry.blank(free_name(organs, organ.name), value, organ.mask.shape)
            entry.colour = organ.colour
            organs.append(entry)
        edits.append(Assign("", entry, learnt_as=organ.name))
        if not entry.is_final:
            is_plain = entry.threshold is None or finding.state == "absent"
            found = organ.mask if is_plain else run.trace.mask(organ.name, entry.threshold or 0)
            region = finding.region or run.district
            said = {name: getattr(finding, name) for name in ("state", "doubt", "quality", "within")}
            provenance = _provenance(run.trace.model.district(region), model is not None, is_district_named)
            edits.append(reshape(entry, entry.keeping_own(found)))
            edits.append(Assign("", entry, region=region, provenance=provenance, **said))
    named = {"district": run.district, "is_district_named": is_district_named}
    adopting = Assign("", part, organs=organs, removed=removed, model=model, trace=run.trace, **named)
    return Together("Segment", [*edits, adopting])


def adopt_threshold(entry: Entry, threshold: float, mask: Mask) -> Edit:
    """`mask` is what the last run gives for the organ at `threshold`."""
    edits = [reshape(entry, entry.keeping_own(mask)), Assign("", entry, threshold=threshold)]
    return Together("Change threshold", edits)


def entry_for(organs: Sequence[Entry], name: str) -> Entry | None:
    """The organ that a model calls `name`, whatever the user has called it since."""
    learnt = [entry for entry in organs if entry.learnt_as == name]
    return next(iter(learnt or [entry for entry in organs if entry.name.casefold() == name.casefold()]), None)


def placed_foveae(part: OrgansPart) -> dict[str, Array]:
    return {entry.learnt_as: np.array(entry.fovea) for entry in part.organs if entry.fovea}


def _is_touched(entry: Entry) -> bool:
    is_reviewed = entry.review != Review.OPEN or bool(entry.comment)
    return is_reviewed or entry.is_edited or entry.is_imported or entry.name != entry.learnt_as


def _provenance(region: District, is_own: bool, is_named: bool) -> str:
    card = region.card
    whose = "the user's own model" if is_own else f"the model shipped with Foveate {__version__}"
    scans = f"{card.scans} {'scan' if card.scans == 1 else 'scans'}"
    return (
        f"Segmented as {region.name}{' (named, not recognised)' * (is_named and not is_own)} by {whose}, "
        f"which learnt from {scans} in {card.steps} steps ({card.settings.preset} preset, "
        f"width {card.settings.width}, seed {card.settings.seed}). {card.settings.caveats}"
    ).strip()
