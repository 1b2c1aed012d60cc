"""The organs' share of a study."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from foveate.arrays import Array
from foveate.organs.image.mask import Organ
from foveate.organs.image.scan import Scan
from foveate.progress import SILENT, Progress
from foveate.study.organs import packing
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
    reading: dict[str, Any] = field(default_factory=dict)  # the volume or spacing that the user gave
    organs: list[Entry] = field(default_factory=list)
    removed: frozenset[str] = frozenset()  # the model's organs that the user deleted, in lower case
    references: list[Organ] = field(default_factory=list)  # imported labels, to compare with
    case_label: str = ""
    model: OrganModel | None = None  # taught or loaded by the user; None for the shipped one
    district: str = ""  # of the last run
    is_district_named: bool = False  # by the user, and not by the model
    trace: Trace | None = None  # of the last run. It is not saved, since a run makes it again.
    sources: tuple[Path, ...] = ()  # other files that no export may overwrite; not saved
    has_scan: bool = True  # False if the scan is lost: `scan` then has its grid, and NaN for every voxel

    @classmethod
    def of(cls, path: Path, scan: Scan, **reading: Any) -> Self:
        """For a scan that has been read from `path`, with `reading` as the reader's options."""
        return cls(scan, FileReference.of_scan(path, scan), reading)

    @classmethod
    def open(cls, path: Path, progress: Progress = SILENT, **reading: Any) -> Self:
        from foveate.formats.scans.read import read_scan

        return cls.of(path, read_scan(path, progress=progress, **reading), **reading)

    @property
    def inputs(self) -> dict[str, FileReference]:
        return {"scan": self.reference}

    @property
    def input_files(self) -> list[Path]:
        return [self.reference.path, *self.scan.files, *self.sources]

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

    def snapshot(self, only: Entry | None = None) -> Self:
        """A copy whose outlines later edits leave alone, for another thread; with `only`, just that one's."""
        organs = [
            replace(entry, mask=entry.mask.trimmed()) if only in (None, entry) else entry
            for entry in self.organs
        ]
        return replace(self, organs=organs)

    def pack(self) -> tuple[Header, dict[str, Array]]:
        return packing.pack(self)

    @classmethod
    def unpack(
        cls,
        header: Header,
        arrays: Mapping[str, Array],
        paths: Mapping[str, Path],
        progress: Progress = SILENT,
    ) -> Self:
        part = cls.open(paths["scan"], progress, **header["reading"])
        packing.unpack(header, arrays, part)
        return part

    @classmethod
    def unpack_alone(
        cls, header: Header, arrays: Mapping[str, Array], lost: Mapping[str, FileReference]
    ) -> Self:
        part = cls(
            packing.blank_scan(header, lost["scan"].path), lost["scan"], header["reading"], has_scan=False
        )
        packing.unpack(header, arrays, part)
        return part
