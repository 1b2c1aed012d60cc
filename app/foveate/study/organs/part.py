"""The organs' share of a study."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

from foveate.arrays import Array
from foveate.organs.image.mask import Organ
from foveate.organs.image.scan import Scan
from foveate.progress import SILENT, Progress
from foveate.study.organs import packing
from foveate.study.organs.cine.phases import Cine
from foveate.study.organs.entry import Entry, plain_name
from foveate.study.reference import FileReference
from foveate.study.study import Header

if TYPE_CHECKING:
    from foveate.organs.attention.trace import Trace
    from foveate.organs.model import OrganModel


@dataclass(eq=False)
class OrgansPart:
    """One scan and its organs. Of the scan's headers, only where its voxels lie is saved."""

    scan: Scan
    reference: FileReference
    reading: dict[str, Any] = field(default_factory=dict)  # the volume, spacing or `cine` that the user gave
    organs: list[Entry] = field(default_factory=list)
    removed: frozenset[str] = frozenset()  # the model's organs that the user deleted, in lower case
    references: list[Organ] = field(default_factory=list)  # imported labels, to compare with
    case_label: str = ""  # A cine goes by that of its first phase.
    model: OrganModel | None = None  # taught or loaded by the user; None for the shipped one
    district: str = ""  # of the last run
    is_district_named: bool = False  # by the user, and not by the model
    trace: Trace | None = None  # of the last run. It is not saved, since a run makes it again.
    sources: tuple[Path, ...] = ()  # other files that no export may overwrite; not saved
    has_scan: bool = True  # False if the scan is lost: `scan` then has its grid, and NaN for every voxel
    cine: Cine | None = None  # if this is one phase of several

    @classmethod
    def of(cls, path: Path, scan: Scan, **reading: Any) -> Self:
        """For a scan that has been read from `path`, with `reading` as the reader's options."""
        return cls(scan, FileReference.of_scan(path, scan), reading)

    @classmethod
    def open(cls, path: Path, progress: Progress = SILENT, *, is_saved: bool = True, **reading: Any) -> Self:
        """With `cine=True`, the first phase. A fingerprint reads every voxel, so it needs `is_saved`."""
        from foveate.formats.scans.cine import Phases, read_phases
        from foveate.formats.scans.read import read_scan

        volume, spacing = reading.get("volume"), reading.get("spacing")
        if reading.get("cine"):
            read = read_phases(path, volume, spacing, progress)
        else:
            read = Phases([read_scan(path, volume=volume, spacing=spacing, progress=progress)], None, 0)
        source = FileReference.of_scan(path, *read.scans) if is_saved else FileReference(path.resolve(), "")
        phases = [cls(scan, source, reading) for scan in read.scans]
        if len(phases) + read.left_out > 1:
            Cine(phases, read.times_ms, read.left_out).join()
        return phases[0]

    @property
    def phases(self) -> Sequence[OrgansPart]:
        """Those of its cine, or just itself."""
        return self.cine.phases if self.cine else [self]

    @property
    def phase(self) -> int:
        return self.phases.index(self)

    @property
    def notice(self) -> str:
        """What the scan lacks."""
        return f"{self.scan.notice} {self.cine.notice if self.cine else ''}".strip()

    @property
    def inputs(self) -> dict[str, FileReference]:
        return {"scan": self.reference}

    @property
    def input_files(self) -> list[Path]:
        files = dict.fromkeys(file for phase in self.phases for file in phase.scan.files)
        return [self.reference.path, *files, *self.sources]

    @property
    def exported(self) -> list[Entry]:
        return [entry for entry in self.organs if not entry.is_rejected]

    def reference_of(self, entry: Entry) -> Organ | None:
        """The reference of the same name, however it is spelt; or else a nameless one of the same value.

        If there is one organ and one reference, they belong together.
        """
        if len(self.references) == len(self.organs) == 1:
            return self.references[0]
        names = [plain_name(name) for name in (entry.name, entry.learnt_as, str(entry.value)) if name]
        return next((one for name in names for one in self.references if plain_name(one.name) == name), None)

    def snapshot(self, only: Entry | None = None) -> OrgansPart:
        """A copy whose outlines later edits leave alone, for another thread; with `only`, just that one's."""

        def copy(part: OrgansPart) -> OrgansPart:
            organs = [
                replace(one, mask=one.mask.trimmed()) if only in (None, one) else one for one in part.organs
            ]
            return replace(part, organs=organs, cine=None, case_label=self.phases[0].case_label)

        if only or not self.cine:
            return copy(self)
        cine = replace(self.cine, phases=list(map(copy, self.phases)))
        cine.join()
        return cine.phases[self.phase]

    def pack(self) -> tuple[Header, dict[str, Array]]:
        from foveate.study.organs.cine import packing as of_cine

        return of_cine.pack(self, self.cine) if self.cine else packing.pack(self)

    @classmethod
    def unpack(
        cls,
        header: Header,
        arrays: Mapping[str, Array],
        paths: Mapping[str, Path],
        progress: Progress = SILENT,
    ) -> Self:
        return cls.open(paths["scan"], progress, **header["reading"])._filled(header, arrays)

    @classmethod
    def unpack_alone(
        cls, header: Header, arrays: Mapping[str, Array], lost: Mapping[str, FileReference]
    ) -> Self:
        part = cls(
            packing.blank_scan(header, lost["scan"].path), lost["scan"], header["reading"], has_scan=False
        )
        return part._filled(header, arrays)

    def _filled(self, header: Header, arrays: Mapping[str, Array]) -> Self:
        from foveate.study.organs.cine import packing as of_cine

        if of_cine.KEY in header:
            return cast(Self, of_cine.unpack(header, arrays, self))
        packing.unpack(header, arrays, self)
        return self
