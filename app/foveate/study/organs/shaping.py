"""The edits that act in 3D: completion from a few marks, strokes that correct it, and the usual tools."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.organs.compare import shared_box
from foveate.organs.image.mask import Mask, Organ
from foveate.organs.image.scan import Scan
from foveate.study.history import Assign, Edit, Together
from foveate.study.organs.edits import Flip, reshape
from foveate.study.organs.entry import Entry, Section, section_box


def on_section(shape: tuple[int, ...], section: Section, region: Array) -> Mask:
    """`region`, a bitmap of one section, as a mask."""
    axis, index = section
    return Mask(shape, np.eye(3, dtype=int)[axis] * index, np.expand_dims(region, axis)).trimmed()


def change(entry: Entry, mask: Mask, title: str) -> Edit | None:
    """Make `mask` the organ's. What differs is the user's own, which no run changes. None if nothing does."""
    box = shared_box(entry.mask, mask)
    changed = entry.mask.read(box) ^ mask.read(box)
    if not changed.any():
        return None
    claimed = changed > entry.drawn.read(box)
    return Together(title, [Flip(entry, "mask", box, changed), Flip(entry, "drawn", box, claimed)])


def mark(scan: Scan, entry: Entry, stroke: Mask, inside: bool, title: str) -> Edit | None:
    """Put the stroke's voxels in or out, and make them alone known. A completed organ follows nearby."""
    box = stroke.box
    before = entry.mask.read(box)
    changed, claimed = stroke.voxels & (before != inside), stroke.voxels > entry.drawn.read(box)
    if not (changed.any() or claimed.any()):
        return None
    voxels: Edit = Flip(entry, "mask", box, changed)
    if entry.is_completed and changed.any() and not np.isnan(scan.voxels.flat[0]):
        from foveate.organs.editing.completion import correct

        organ = marked_organ(entry, stroke)
        organ.mask.write(box, before ^ changed)
        with suppress(InputError):  # The stroke has rubbed out the last mark inside.
            voxels = reshape(entry, correct(scan, organ, stroke, inside))
    return Together(title, [voxels, Flip(entry, "drawn", box, claimed)])


def marked_organ(entry: Entry, *more: Mask) -> Organ:
    """A copy that is known on its labelled sections, where it was drawn, and on any `more` masks."""
    shape, organ = entry.mask.shape, entry.organ()
    known = np.zeros(shape, bool)
    for section in entry.labelled:
        known[section_box(shape, section)] = True
    for marks in (entry.drawn, *more):
        known[marks.box] |= marks.voxels
    organ.known = Mask(shape, np.zeros(3, int), known)
    return organ


def adopt_completion(entry: Entry, completed: Mask) -> Edit:
    """The outline is no longer a model's, so what the model said of it goes."""
    fresh = {"interpolated": frozenset(), "is_imported": False, "state": "", "doubt": "", "provenance": ""}
    return Together("Complete", [reshape(entry, completed), Assign("", entry, is_completed=True, **fresh)])
