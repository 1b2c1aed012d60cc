"""What the user gives to an analysis: a recording, and choices."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from foveate.arrays import Array
from foveate.errors import InputError

EVERY_MARKER = "all"  # the name of the region that holds them
MARKER_LISTS = "apex", "base", "septum", "left_out", "kept"  # among the settings


@dataclass(frozen=True, eq=False)
class TrackRecord:
    """How each point came about, which a study knows and a file of points does not. All (frames, markers)."""

    status: Array  # a tracks.Status each
    reprojection_error: Array  # pixels
    in_doubt: Array  # bool


@dataclass(frozen=True, eq=False)
class Recording:
    """Named 3D tracks. `points` is (frames, markers, 3), with NaN for what is missing."""

    source: str  # names it in messages
    names: list[str]
    points: Array
    rate: float | None = None  # frames a second
    unit: str = ""  # empty until somebody states it
    doubtful: tuple[str, ...] = ()  # markers whose tracks are still to be reviewed
    record: TrackRecord | None = None

    @property
    def unit_label(self) -> str:
        return self.unit or "calibration units"

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.points.astype("<f4").tobytes()).hexdigest()[:16]

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.source}: {cause}")

    def indices(self, names: Iterable[str]) -> list[int]:
        names = list(dict.fromkeys(names))
        if unknown := [name for name in names if name not in self.names]:
            raise self.error(f"has no marker {unknown[0]!r}")
        return [self.names.index(name) for name in names]


@dataclass(frozen=True)
class DeformationSettings:
    """Whatever is None or empty is estimated. Markers go by name."""

    cutoff: float | None = None  # of the low-pass filter, in Hz; None leaves the points as they are
    reference: int | None = None  # the frame of zero strain, in place of end-diastole
    regions: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # beside the automatic ones
    automatic_regions: bool = True
    apex: tuple[str, ...] = ()  # With `base`: the long axis runs through the middles of the two groups.
    base: tuple[str, ...] = ()
    direction: tuple[float, ...] | None = None  # or else along this, from apex to base, at the reference
    septum: tuple[str, ...] = ()  # markers whose middle is that of the septum; it gives the AHA segments
    left_out: tuple[str, ...] = ()  # of every strain
    kept: tuple[str, ...] = ()  # in the strains, even if they seem not to move with the wall
    rigid_tolerance: float | None = None  # the most that a distance within a body deviates
    # Matches that the user confirmed, by the other recording's fingerprint: {own name: its name}.
    matches: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    def pack(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def unpack(cls, values: Mapping[str, Any]) -> DeformationSettings:
        """The reverse of `pack`, also after JSON has turned the tuples into lists."""
        fields: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in values.items()
            if name in cls.__dataclass_fields__
        }
        fields["regions"] = {name: tuple(markers) for name, markers in values.get("regions", {}).items()}
        return cls(**fields)

    @property
    def markers(self) -> set[str]:
        """Every marker that it names."""
        lists = (getattr(self, name) for name in MARKER_LISTS)
        return set().union(*lists, *self.regions.values(), *self.matches.values())

    def renamed(self, names: Mapping[str, str]) -> DeformationSettings:
        """The same choices after markers got new `names`. One whose new name is empty is gone."""

        def rename(markers: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(filter(None, (names.get(marker, marker) for marker in markers)))

        regions = {region: rename(markers) for region, markers in self.regions.items()}
        matches = {
            other: {new: theirs for own, theirs in pairs.items() for new in rename((own,))}
            for other, pairs in self.matches.items()
        }
        lists: dict[str, Any] = {name: rename(getattr(self, name)) for name in MARKER_LISTS}
        return replace(self, regions=regions, matches=matches, **lists)
