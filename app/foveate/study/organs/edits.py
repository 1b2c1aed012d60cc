"""Every change that the user makes to the organs, as an edit for the study's history."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Literal

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.organs.compare import shared_box
from foveate.organs.image.mask import Box, Mask, Organ
from foveate.organs.interpolate import filled_slices
from foveate.study.history import Assign, Edit, Together, swap
from foveate.study.organs.entry import Entry, Review, Section, plain_name, section_box
from foveate.study.organs.part import OrgansPart

LONGEST_NAME = 64  # as in DICOM
NOT_REVIEWED: dict[str, object] = {"review": Review.OPEN, "reviewer": "", "reviewed_at": ""}


class Flip:
    """Inverts voxels of an organ's `mask` or `drawn`. It stores a bit a voxel of the box round them.

    A verdict was on the outline as it stood, so a change of the mask takes it back.
    """

    title = "Change voxels"

    def __init__(self, entry: Entry, which: Literal["mask", "drawn"], box: Box, changed: Array) -> None:
        self._entry, self._which = entry, which
        tight = Mask(entry.mask.shape, np.array([side.start for side in box]), changed).trimmed()
        self._box, self._shape, self._bits = tight.box, tight.voxels.shape, np.packbits(tight.voxels)
        self._review = NOT_REVIEWED if which == "mask" else {}

    def apply(self) -> None:
        if self._bits.size:
            mask = getattr(self._entry, self._which)
            changed = np.unpackbits(self._bits, count=int(np.prod(self._shape))).reshape(self._shape)
            mask.write(self._box, mask.read(self._box) ^ changed.view(bool))
            self._entry.revision += 1
            self._review = swap(self._entry, self._review)

    def revert(self) -> None:
        self.apply()


def paint(entry: Entry, section: Section, region: Array, inside: bool, title: str = "Draw") -> Edit | None:
    """Put `region`, a bitmap of one section, in or out. None if that changes nothing.

    The user has now seen to the section, so it counts as labelled.
    """
    box, region = section_box(entry.mask.shape, section), np.expand_dims(region, section[0])
    before, drawn = entry.mask.read(box), entry.drawn.read(box)
    changed = region & (before != inside)
    if not changed.any():
        return None
    # Rubbing out a stray stroke must not teach that the organ is absent there.
    is_wiped = not (entry.state or entry.is_final or (before ^ changed).any())
    labelled = entry.labelled - {section} if is_wiped else entry.labelled | {section}
    edits: list[Edit] = [
        Flip(entry, "mask", box, changed),
        Flip(entry, "drawn", box, drawn if is_wiped else region & ~drawn),
        Assign(title, entry, labelled=labelled, interpolated=entry.interpolated - {section}),
    ]
    return Together(title, edits)


def mark_labelled(entry: Entry, section: Section, is_labelled: bool) -> Edit:
    """Say that a section is right as it stands, even if it is empty; or take that back."""
    if is_labelled:
        return Assign("Mark slice as labelled", entry, labelled=entry.labelled | {section})
    return Assign("Unmark slice", entry, labelled=entry.labelled - {section})


def interpolation_axis(entry: Entry, in_view: int) -> int:
    """The axis in view, unless the user labelled slices only across another."""
    counts = [sum(axis == across for across, _ in entry.labelled) for axis in range(3)]
    return in_view if counts[in_view] > 1 or max(counts) < 2 else counts.index(max(counts))


def key_slices(entry: Entry, axis: int) -> list[int]:
    """The sections that interpolation starts from: the labelled ones, or else any that hold the organ."""
    labelled = sorted(index for across, index in entry.labelled if across == axis)
    keys = labelled if len(labelled) > 1 else filled_slices(entry.mask, axis)
    if not keys or keys[-1] - keys[0] < len(keys):
        raise InputError(f"{entry.name}: to interpolate, first outline two slices with a gap between them")
    return keys


def adopt_interpolation(entry: Entry, filled: Mask, axis: int, keys: Sequence[int]) -> Edit:
    """`filled` is the organ interpolated between `keys`. What was drawn in other views stays."""
    gaps = {(axis, index) for index in range(keys[0], keys[-1])} - {(axis, index) for index in keys}
    merged = replace(entry, interpolated=frozenset()).keeping_own(filled)
    marking = Assign("", entry, interpolated=entry.interpolated | gaps)
    return Together("Interpolate", [reshape(entry, merged), marking])


def reshape(entry: Entry, mask: Mask) -> Edit:
    """Make `mask` the organ's, storing only the difference."""
    box = shared_box(entry.mask, mask)
    return Flip(entry, "mask", box, entry.mask.read(box) ^ mask.read(box))


def release(entry: Entry) -> Edit:
    """Let the next run replace everything but the labelled sections."""
    freed = {"drawn": Mask.empty(entry.mask.shape), "interpolated": frozenset(), "is_imported": False}
    return Assign(
        "Let Segment replace my edits", entry, fovea=None, threshold=None, is_completed=False, **freed
    )


def add_organ(part: OrgansPart, name: str) -> Edit:
    name = _checked_name(part, name)
    entry = Entry.blank(name, free_value(part.organs), part.scan.grid.shape)
    return Assign("Add organ", part, organs=[*part.organs, entry], removed=part.removed - {name.casefold()})


def delete_organ(part: OrgansPart, entry: Entry) -> Edit:
    others = [other for other in part.organs if other is not entry]
    removed = part.removed | ({entry.learnt_as.casefold()} - {""})
    return Assign("Delete organ", part, organs=others, removed=removed)


def rename_organ(part: OrgansPart, entry: Entry, name: str) -> Edit:
    """The verdict was also on what the outline is of, so another name takes it back."""
    name = _checked_name(part, name, entry)
    review = {} if plain_name(name) == plain_name(entry.name) else NOT_REVIEWED
    return Assign("Rename organ", entry, name=name, **review)


def review_organ(entry: Entry, review: Review, reviewer: str = "") -> Edit:
    if review == Review.OPEN:
        return Assign("Reopen review", entry, **NOT_REVIEWED)
    now = datetime.now().astimezone().isoformat(timespec="seconds")
    title = "Accept organ" if review == Review.ACCEPTED else "Reject organ"
    return Assign(title, entry, review=review, reviewer=reviewer, reviewed_at=now)


def accept_all(part: OrgansPart, reviewer: str = "") -> Edit:
    """Those that have a verdict keep it."""
    waiting = [entry for entry in part.organs if entry.review == Review.OPEN]
    return Together("Accept all", [review_organ(entry, Review.ACCEPTED, reviewer) for entry in waiting])


def import_references(part: OrgansPart, references: Sequence[Organ]) -> Edit:
    """New references join those there are, and replace any of the same name."""
    by_name = {organ.name.casefold(): organ for organ in [*part.references, *references]}
    return Assign("Import reference labels", part, references=list(by_name.values()))


def copy_references(part: OrgansPart) -> Edit:
    return import_organs(part, part.references, "Copy reference labels")


def import_organs(part: OrgansPart, labels: Sequence[Organ], title: str = "Open labels as organs") -> Edit:
    """Make an organ of each, to be corrected, learnt from or exported. None is replaced."""
    organs = list(part.organs)
    for reference in labels:
        name = free_name(organs, reference.name)
        entry = Entry.blank(name, free_value(organs, reference.value), reference.mask.shape)
        entry.mask, entry.colour = reference.mask.trimmed(), reference.colour
        entry.stated_method, entry.roi_type = reference.method, reference.roi_type
        if reference.known is None:
            entry.is_imported = True
        else:
            entry.drawn, entry.labelled = entry.mask.trimmed(), _whole_sections(reference.known)
        organs.append(entry)
    return Assign(title, part, organs=organs)


def free_value(organs: Sequence[Entry], wanted: int = 0, reserved: int = 0) -> int:
    """`wanted`, or if that is taken, one above all others and above `reserved`."""
    taken = {0, *(entry.value for entry in organs)}
    return max(*taken, reserved) + 1 if wanted in taken else wanted


def free_name(organs: Sequence[Entry], wanted: str) -> str:
    taken = {entry.name.casefold() for entry in organs}
    names = [wanted, *(f"{wanted} {number}" for number in range(2, len(organs) + 2))]
    return next(name for name in names if name.casefold() not in taken)


def _whole_sections(known: Mask) -> frozenset[Section]:
    return frozenset(
        (axis, index)
        for axis in range(3)
        for index in filled_slices(known, axis)
        if known.plane(axis, index).all()
    )


def _checked_name(part: OrgansPart, name: str, own: Entry | None = None) -> str:
    name = " ".join(name.split())
    if not 0 < len(name) <= LONGEST_NAME:
        raise InputError(f"An organ's name needs 1 to {LONGEST_NAME} characters")
    if name.casefold() == "unlabelled":
        raise InputError(f"{name}: label files keep this name for what is not to be learnt from")
    if free_name([entry for entry in part.organs if entry is not own], name) != name:
        raise InputError(f"{name}: there is already an organ of this name")
    return name
