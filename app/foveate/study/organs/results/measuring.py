"""An organ's measures and its agreement with a reference, for the window, the tables and the report."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from foveate.organs.compare import Comparison, compare
from foveate.organs.measures import Measures, measure
from foveate.study.organs.cine.curve import VolumeCurve, volume_curve
from foveate.study.organs.entry import Entry
from foveate.study.organs.part import OrgansPart
from foveate.threads import in_parallel


@dataclass(frozen=True, eq=False)
class Measured:
    measures: Measures
    comparison: Comparison | None
    curve: VolumeCurve | None = field(default=None, kw_only=True)  # through the phases of a cine


def measure_organ(part: OrgansPart, entry: Entry) -> Measured:
    reference = part.reference_of(entry)
    comparison = (
        compare(entry.mask, reference.mask, part.scan.grid, known=reference.known) if reference else None
    )
    curve = volume_curve(part, entry) if part.cine else None
    return Measured(measure(entry.mask, part.scan), comparison, curve=curve)


def measure_organs(part: OrgansPart, organs: Sequence[Entry] | None = None) -> dict[Entry, Measured]:
    """By default all but the rejected ones."""
    organs = part.exported if organs is None else organs
    return dict(zip(organs, in_parallel(lambda entry: measure_organ(part, entry), organs), strict=True))
