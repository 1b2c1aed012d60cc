"""Taking a run into a study without losing anything that the user did by hand."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from foveate import __version__
from foveate.arrays import Array
from foveate.organs.image.mask import Mask
from foveate.study.history import Assign, Edit, Together
from foveate.study.organs.edits import free_value, reshape
from foveate.study.organs.entry import Entry, Review
from foveate.study.organs.part import OrgansPart

if TYPE_CHECKING:
    from foveate.organs.model import OrganModel
    from foveate.organs.segment import Segmentation


def adopt_run(
    part: OrgansPart,
    run: Segmentation,
    model: OrganModel | None = None,
    is_district_named: bool = False,
    keeps_others: bool = False,
) -> Edit:
    """The edit that makes `run` the study's organs. `model` is None for the shipped one.

    Whatever was drawn, labelled, interpolated, imported or accepted stays as it is, as do names,
    colours and reviews. Organs that the user deleted stay away. Those of an earlier run that this one
    lacks go, unless the user has touched them or it `keeps_others`.
    """
    successors = {organ.name: entry for organ in run.organs if (entry := entry_for(part.organs, organ.name))}
    organs = [
        entry for entry in part.organs if keeps_others or entry in successors.values() or _is_touched(entry)
    ]
    edits: list[Edit] = []
    provenance = _provenance(run, model, is_district_named)
    for organ in run.organs:
        entry = successors.get(organ.name)
        if entry is None:
            if organ.name.casefold() in part.removed:
                continue
            entry = Entry.blank(
                organ.name,
                free_value(organs, organ.value, max(one.value for one in run.organs)),
                organ.mask.shape,
            )
            entry.colour = organ.colour
            organs.append(entry)
        if not entry.is_final:
            finding = run.findings[organ.name]
            is_plain = entry.threshold is None or finding.state == "absent"
            found = organ.mask if is_plain else run.trace.mask(organ.name, entry.threshold or 0)
            edits.append(reshape(entry, entry.keeping_own(found)))
            edits.append(
                Assign(
                    "",
                    entry,
                    learnt_as=organ.name,
                    provenance=provenance,
                    state=finding.state,
                    doubt=finding.doubt,
                )
            )
    named = {"district": run.district, "is_district_named": is_district_named}
    return Together(
        "Segment", [*edits, Assign("", part, organs=organs, model=model, trace=run.trace, **named)]
    )


def adopt_threshold(entry: Entry, threshold: float, mask: Mask) -> Edit:
    """`mask` is what the last run gives for the organ at `threshold`."""
    edits = [reshape(entry, entry.keeping_own(mask)), Assign("", entry, threshold=threshold)]
    return Together("Change threshold", edits)


def entry_for(organs: Sequence[Entry], name: str) -> Entry | None:
    """The organ that a model calls `name`."""
    by_name = [entry for entry in organs if entry.name.casefold() == name.casefold()]
    return next(iter(by_name or [entry for entry in organs if entry.learnt_as == name]), None)


def placed_foveae(part: OrgansPart) -> dict[str, Array]:
    return {entry.learnt_as: np.array(entry.fovea) for entry in part.organs if entry.fovea}


def _is_touched(entry: Entry) -> bool:
    is_reviewed = entry.review != Review.OPEN or bool(entry.comment)
    return is_reviewed or entry.is_edited or entry.is_imported or entry.name != entry.learnt_as


def _provenance(run: Segmentation, model: OrganModel | None, is_named: bool) -> str:
    card = run.trace.district.card
    whose = "the user's own model" if model else f"the model shipped with Foveate {__version__}"
    scans = f"{card.scans} {'scan' if card.scans == 1 else 'scans'}"
    return (
        f"Segmented as {run.district}{' (named, not recognised)' * (is_named and not model)} by {whose}, "
        f"which learnt from {scans} in {card.steps} steps ({card.settings.preset} preset, "
        f"width {card.settings.width}, seed {card.settings.seed}). {card.settings.caveats}"
    ).strip()
