"""An organ's volume through the phases, and a ventricle's ejection fraction."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from foveate.arrays import Array
from foveate.organs.measures import volume_mm3
from foveate.study.organs.entry import Entry, Review, plain_name

if TYPE_CHECKING:
    from foveate.study.organs.part import OrgansPart

FEWEST_SLICES = 3  # Fewer are a section of the ventricle, which has no volume.
SMOOTH_FROM_PHASES = 12
LARGEST_SPIKE = 0.25  # of the stroke volume, by which a true extreme differs from both its neighbours
_VENTRICLE = re.compile(
    r"(left|right)?ventric(le|ular)(left|right)?(cavity|bloodpool)?|[lr]v(cavity)?|heartventricle(left|right)"
)


@dataclass(frozen=True, eq=False)
class VolumeCurve:
    entries: list[Entry | None]  # the organ in each phase
    volumes_ml: Array  # NaN in a phase where it has no outline, or a rejected one
    is_ventricle: bool
    refusal: str  # why no ejection fraction can be given

    @property
    def largest(self) -> int:
        """The index of end-diastole."""
        return int(np.nan_to_num(self.volumes_ml, nan=-1).argmax())

    @property
    def smallest(self) -> int:
        """The index of end-systole."""
        return int(np.nan_to_num(self.volumes_ml, nan=np.inf).argmin())

    @property
    def function(self) -> dict[str, float]:
        """By the columns of volumes.csv. Empty unless it is a ventricle with enough outlines."""
        if self.refusal or not self.is_ventricle:
            return {}
        full, empty = self.volumes_ml[[self.largest, self.smallest]].tolist()
        return {
            "edv_ml": full,
            "esv_ml": empty,
            "stroke_volume_ml": full - empty,
            "ejection_fraction_percent": 100 * (1 - empty / full),
            "ed_phase": self.largest + 1,
            "es_phase": self.smallest + 1,
        }

    @property
    def remark(self) -> str:
        """What a reader of the ejection fraction must know."""
        if not self.function:
            return f"No ejection fraction: {self.refusal}." * self.is_ventricle
        doubted = [index for index in sorted({self.largest, self.smallest}) if self._is_doubtful(index)]
        return f"The ejection fraction rests on a doubtful outline: check {_listed(doubted)}." * bool(doubted)

    def if_accepted(self) -> VolumeCurve:
        """For a table of reviewed results, where both ends of the beat must have been accepted."""
        waiting = [
            at
            for at in sorted({self.largest, self.smallest})
            if (one := self.entries[at]) and one.review != Review.ACCEPTED
        ]
        return replace(self, refusal=self.refusal or f"accept {_listed(waiting)} first") if waiting else self

    def _is_doubtful(self, index: int) -> bool:
        entry, volumes = self.entries[index], self.volumes_ml
        if not entry or entry.review == Review.ACCEPTED:
            return False
        steps = np.abs(volumes[[index - 1, (index + 1) % len(volumes)]] - volumes[index])
        stroke = volumes[self.largest] - volumes[self.smallest]
        return bool(
            entry.doubt or (len(volumes) >= SMOOTH_FROM_PHASES and (steps > LARGEST_SPIKE * stroke).all())
        )


def volume_curve(part: OrgansPart, entry: Entry) -> VolumeCurve:
    """A phase that the model failed on might have been the extreme. One that the user left out was not."""
    entries = [counterpart(entry, phase) for phase in part.phases]
    volumes = np.array(
        [
            volume_mm3(one.mask, part.scan.grid) / 1000 if one and not one.is_rejected else 0
            for one in entries
        ],
        float,
    )
    volumes[volumes == 0] = np.nan
    failed = [
        index for index, one in enumerate(entries) if one and one.is_absent and one.review == Review.OPEN
    ]
    refusal = ""
    if part.scan.grid.shape[0] < FEWEST_SLICES:
        refusal = "it needs a stack of slices through the ventricle"
    elif part.scan.grid.gaps:
        refusal = "slices are missing"
    elif failed:
        refusal = f"the ventricle was not found in {_listed(failed)}; outline it there, or reject it there"
    elif np.isfinite(volumes).sum() < 2:
        refusal = "it needs outlines at end-diastole and at end-systole"
    return VolumeCurve(entries, volumes, any(map(is_ventricle, filter(None, entries))), refusal)


def counterpart(entry: Entry, phase: OrgansPart) -> Entry | None:
    """The same organ in another phase, also if it has been renamed in only one of them."""
    if entry in phase.organs:
        return entry
    named = [one for one in phase.organs if plain_name(one.name) == plain_name(entry.name)]
    learnt = [one for one in phase.organs if one.learnt_as and one.learnt_as == entry.learnt_as]
    return next(iter(named + learnt), None)


def is_ventricle(entry: Entry) -> bool:
    return any(_VENTRICLE.fullmatch(plain_name(name)) for name in (entry.name, entry.learnt_as))


def leading_phase(part: OrgansPart) -> OrgansPart:
    """The phase that stands for a cine in tables and files: end-diastole, or else the first."""
    ventricle = next((one for phase in part.phases for one in phase.organs if is_ventricle(one)), None)
    return part.phases[volume_curve(part, ventricle).largest if ventricle and part.cine else 0]


def _listed(indices: list[int]) -> str:
    return ("phases " if len(indices) > 1 else "phase ") + ", ".join(str(index + 1) for index in indices)
