"""An organ model: the body regions that it knows, each with its networks and an account of itself."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from foveate.errors import InputError
from foveate.nets.layers import Layer
from foveate.organs.attention.anatomy import Anatomy, Overview
from foveate.organs.attention.fovea import Fixation
from foveate.organs.attention.prediction import Prediction
from foveate.organs.attention.recogniser import Placement, Recogniser
from foveate.organs.image.scan import Scan
from foveate.organs.paper1992.views import Views
from foveate.organs.quality.appearance import Appearance
from foveate.organs.quality.estimator import Estimator
from foveate.organs.settings import TrainingSettings
from foveate.progress import Progress


class AttentionFocuser(Protocol):
    def locate(
        self, overview: Overview, anatomy: Anatomy, placement: Placement, progress: Progress
    ) -> list[Fixation | None]:
        """Where each organ is; None where it is not seen."""


class RegionFinder(Protocol):
    def predict(
        self,
        scan: Scan,
        anatomy: Anatomy,
        overview: Overview,
        fixations: list[Fixation | None],
        wanted: list[int],
        progress: Progress,
    ) -> Mapping[int, Prediction]:
        """For each organ that is wanted, all of which have a fixation."""


@dataclass(frozen=True)
class Card:
    """What a district learnt from, and how well. It names no scan."""

    settings: TrainingSettings
    scans: int
    steps: int
    held_out: str  # what `dice` was measured on
    dice: dict[str, float]


@dataclass(frozen=True, eq=False)
class District:
    """A body region: a part of the body in one kind of scan."""

    name: str
    anatomy: Anatomy
    recogniser: Recogniser | None  # None in the paper's preset and in format version 1, which have `views`
    focuser: AttentionFocuser
    finder: RegionFinder
    appearances: list[list[Appearance]]  # for each organ, one for each training that it has had
    estimator: Estimator
    card: Card
    views: Views | None = None

    @property
    def organs(self) -> list[str]:
        return [shape.name for shape in self.anatomy.shapes]

    def describe(self) -> str:
        card, settings = self.card, self.card.settings
        scores = ", ".join(f"{name} {dice:.3f}" for name, dice in card.dice.items())
        lines = [
            f"{self.name}: {', '.join(self.organs)}",
            f"Learnt from {card.scans} {'scan' if card.scans == 1 else 'scans'} in {card.steps} steps "
            f"({settings.preset} preset, seed {settings.seed}).",
            f"Dice on {card.held_out}: {scores}." if scores else "Too few labels to hold any out.",
            settings.credit and f"Data: {settings.credit}",
            settings.caveats and f"Caveats: {settings.caveats}",
        ]
        return "\n".join(filter(None, lines))


@dataclass(frozen=True, eq=False)
class OrganModel:
    districts: list[District]
    selector: Layer | None = None  # the paper's network from a retina image to a score for each district

    @property
    def names(self) -> list[str]:
        return [district.name for district in self.districts]

    def district(self, name: str) -> District:
        for district in self.districts:
            if district.name.casefold() == name.casefold():
                return district
        raise InputError(f"The model has no body region {name!r}; it knows {', '.join(self.names)}")

    def describe(self) -> str:
        return "\n\n".join(district.describe() for district in self.districts)
