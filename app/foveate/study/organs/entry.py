"""One organ of a study: its outline, how much of that is the user's own, and its review."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias

import numpy as np

from foveate.organs.image.mask import Box, Mask, Organ
from foveate.palette import Colour, shade

Section: TypeAlias = tuple[int, int]  # an axis of the scan's grid, and an index along it


class Review(StrEnum):
    OPEN = "not reviewed"
    ACCEPTED = "accepted"
    REJECTED = "rejected"


def section_box(shape: tuple[int, ...], section: Section) -> Box:
    axis, index = section
    return tuple(slice(index, index + 1) if at == axis else slice(0, size) for at, size in enumerate(shape))


def to_the_minute(reviewed_at: str) -> str:
    return reviewed_at[: len("YYYY-MM-DD hh:mm")].replace("T", " ")


def plain_name(name: str) -> str:
    """The same for "Spinal cord" and "spinal_cord"."""
    return "".join(filter(str.isalnum, name.casefold())) or name


@dataclass(eq=False)
class Entry:
    """A run may change an organ only outside `drawn`, `labelled` and `interpolated`."""

    name: str
    value: int  # its number in a label image
    mask: Mask
    drawn: Mask  # the voxels that the user put in or took out
    colour: Colour | None = None  # None for the palette's
    labelled: frozenset[Section] = frozenset()  # sections that are right as a whole, and are learnt from
    interpolated: frozenset[Section] = frozenset()
    is_imported: bool = False
    stated_method: str = ""  # these two as the file that it came from stated them; see `Organ`
    roi_type: str = ""
    is_completed: bool = False  # from what is `labelled` and `drawn`; a further stroke corrects it nearby
    learnt_as: str = ""  # the model's name for it, which outlasts a renaming; empty before any run
    state: str = ""  # of the last run's finding: "whole", "partial" or "absent"
    doubt: str = ""
    quality: float | None = None  # the Dice that the model expects of its own outline
    region: str = ""  # the body region whose networks outlined it
    within: str = ""  # the model's name for the organ that holds it, if it is a nested part
    provenance: str = ""  # the model and settings of that run, in words
    fovea: tuple[float, ...] | None = None  # where the user put it, in patient space
    threshold: float | None = None  # the user's own
    review: Review = Review.OPEN
    reviewer: str = ""
    reviewed_at: str = ""  # in ISO 8601, with the time zone
    comment: str = ""
    is_visible: bool = True
    opacity: float = 0.8  # in 3D
    revision: int = 0  # grows whenever voxels change, also by an undo, so that a view knows to redraw

    @classmethod
    def blank(cls, name: str, value: int, shape: tuple[int, ...]) -> Entry:
        return cls(name, value, Mask.empty(shape), Mask.empty(shape))

    @property
    def is_final(self) -> bool:
        """Whether every voxel is to be believed, so that no run changes any."""
        return self.is_imported or self.is_completed or self.review == Review.ACCEPTED

    @property
    def shown_colour(self) -> Colour:
        return self.colour or shade(self.value - 1)

    @property
    def is_absent(self) -> bool:
        """The last run did not find it, and the user has not drawn it since."""
        return self.state == "absent" and not self.mask.voxels.any()

    @property
    def is_rejected(self) -> bool:
        return self.review == Review.REJECTED

    @property
    def expected_dice(self) -> float | None:
        """It says nothing of an outline that the user has changed."""
        is_the_models = self.state != "absent" and self.threshold is None and not self.is_edited
        return self.quality if is_the_models else None

    @property
    def is_edited(self) -> bool:
        return bool(self.labelled or self.interpolated or self.drawn.voxels.any())

    @property
    def can_teach(self) -> bool:
        has_labels = self.is_final or bool(self.labelled)
        return has_labels and not self.is_rejected and bool(self.mask.voxels.any())

    @property
    def origin(self) -> str:
        """Who made the outline, for a report."""
        if self.is_completed:
            return "completed from outlines"
        maker = "imported" if self.is_imported else "automatic" if self.state else ""
        return f"{maker}, edited" if maker and self.is_edited else maker or "by hand"

    @property
    def method(self) -> str:
        """How the outline was made, in DICOM's words."""
        if self.is_completed:
            return "SEMIAUTOMATIC"
        if self.state:
            is_steered = self.is_edited or self.fovea or self.threshold is not None
            return "SEMIAUTOMATIC" if is_steered else "AUTOMATIC"
        if self.stated_method == "AUTOMATIC" and self.is_edited:
            return "SEMIAUTOMATIC"
        return self.stated_method or ("" if self.is_imported else "MANUAL")

    def organ(self) -> Organ:
        """A copy that later edits leave alone, for another thread."""
        return Organ(
            self.name,
            self.value,
            self.mask.trimmed(),
            self.colour,
            method=self.method,
            roi_type=self.roi_type,
        )

    def keeping_own(self, found: Mask) -> Mask:
        """`found`, with the user's own voxels and sections as they are now."""
        merged = found.trimmed()
        if self.drawn.voxels.size:
            box = self.drawn.box
            merged.write(box, np.where(self.drawn.voxels, self.mask.read(box), merged.read(box)))
        if kept := self.labelled | self.interpolated:
            if self.mask.voxels.size:
                merged.write(self.mask.box, merged.read(self.mask.box))  # Grow once, not for each section.
            for axis, index in kept:
                if merged.box[axis].start <= index < merged.box[axis].stop:
                    box = (*merged.box[:axis], slice(index, index + 1), *merged.box[axis + 1 :])
                    merged.write(box, self.mask.read(box))
        return merged.trimmed()
