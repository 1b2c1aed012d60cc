"""A study: what is open, with its results and the history of its edits."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeAlias

from foveate.arrays import Array
from foveate.progress import Progress
from foveate.study.history import History
from foveate.study.reference import FileReference

if TYPE_CHECKING:
    from foveate.study.markers.part import MarkersPart
    from foveate.study.organs.part import OrgansPart

ENDING = ".foveate"
TRACKS_STEM = "tracks"  # of the study that `foveate track` writes
_CAMERA_AND_ENDING = re.compile(r"((^|[ _-])cam(era)?\d)?(\.[a-z]\w*)*$", re.IGNORECASE)
Header: TypeAlias = dict[str, Any]


class Part(Protocol):
    """One job's share of a study."""

    @property
    def inputs(self) -> Mapping[str, FileReference]:
        """The files that it shows but does not hold, by role, such as "cam1" or "scan"."""

    def pack(self) -> tuple[Header, dict[str, Array]]:
        """Everything else, as JSON values and arrays.

        Another thread writes them while the user goes on editing, so an array that an edit may
        change in place must be a copy.
        """

    @classmethod
    def unpack(
        cls, header: Header, arrays: Mapping[str, Array], paths: Mapping[str, Path], progress: Progress
    ) -> Self:
        """The reverse of `pack`. It opens its inputs from `paths`, and takes their fingerprints anew."""

    @classmethod
    def unpack_alone(
        cls, header: Header, arrays: Mapping[str, Array], lost: Mapping[str, FileReference]
    ) -> Self:
        """The results without their inputs. It still refers to them, in case they return."""


@dataclass(eq=False)
class Study:
    markers: MarkersPart | None = None
    organs: OrgansPart | None = None
    history: History = field(default_factory=History)
    path: Path | None = None  # where it was read from or last saved
    revision: str = ""  # names the save that `path` held then, to notice a save by someone else

    @property
    def parts(self) -> dict[str, Part]:
        parts: dict[str, Part | None] = {"markers": self.markers, "organs": self.organs}
        return {name: part for name, part in parts.items() if part is not None}

    @property
    def input_paths(self) -> list[Path]:
        return [reference.path for part in self.parts.values() for reference in part.inputs.values()]

    @property
    def protected_paths(self) -> list[Path]:
        """What no export may overwrite."""
        sources = self.markers.sources if self.markers else []
        scan_files = self.organs.input_files if self.organs else []
        return [*self.input_paths, *sources, *scan_files, *filter(None, [self.path])]

    @property
    def name(self) -> str:
        own = self.markers.trial if self.markers else self.organs.scan.name if self.organs else ""
        return study_name(self.path, own, self.input_paths)


def study_name(path: Path | None, trial: str, inputs: Sequence[Path]) -> str:
    """The name of its file, unless that is every trial's. Then its trial's: "walk" for walk_cam1.avi."""
    if path and not (is_unnamed(path) and inputs):
        return path.stem
    return trial or next(
        (_CAMERA_AND_ENDING.sub("", one.name) or one.parent.name for one in inputs), "Untitled"
    )


def is_unnamed(study: Path) -> bool:
    return study.stem == TRACKS_STEM
