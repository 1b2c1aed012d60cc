"""The phases of a cine. Each is an `OrgansPart`, so it is edited, reviewed and exported like any scan."""

from __future__ import annotations

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from foveate.arrays import Array
from foveate.progress import SILENT, Progress

if TYPE_CHECKING:
    from foveate.organs.model import OrganModel
    from foveate.organs.segment import Segmentation
    from foveate.study.organs.part import OrgansPart

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Cine:
    phases: Sequence[OrgansPart]
    times_ms: Sequence[float] | None = None
    left_out: int = 0

    def join(self) -> None:
        for phase in self.phases:
            phase.cine = self

    def title_of(self, index: int) -> str:
        return f"phase {index + 1}" + (f" at {self.times_ms[index]:.0f} ms" if self.times_ms else "")

    @property
    def notice(self) -> str:
        total = len(self.phases) + self.left_out
        return f"Left out for lack of slices: {self.left_out} of {total} phases." * bool(self.left_out)


def segment_phases(
    phases: Sequence[OrgansPart],
    model: OrganModel,
    district: str | None,
    organs: Collection[str] | None = None,
    foveae: Sequence[Mapping[str, Array]] = (),
    progress: Progress = SILENT,
) -> list[Segmentation]:
    """The first phase decides the body region, so that one network outlines the whole beat."""
    from foveate.organs.segment import segment

    runs = []
    for index, phase in enumerate(phases):
        own, placed = (
            progress.part(index / len(phases), (index + 1) / len(phases)),
            foveae[index] if foveae else None,
        )
        runs.append(segment(phase.scan, model, district, organs=organs, foveae=placed, progress=own))
        if not district and runs[0].district in model.names and len(phases) > 1:
            district = runs[0].district
            log.info("The other %d phases take the body region of the first", len(phases) - 1)
    return runs
