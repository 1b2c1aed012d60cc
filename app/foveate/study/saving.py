"""A study as one file, which refers to its videos and scans by relative path."""

from __future__ import annotations

import os
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path
from pkgutil import resolve_name

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats import archive
from foveate.formats.input import reading
from foveate.progress import SILENT, Progress
from foveate.study.migration import from_version_1, part_arrays
from foveate.study.reference import FileReference
from foveate.study.study import ENDING, Header, Part, Study, is_unnamed, study_name

KIND, VERSION = "study", 2
PARTS = {
    "markers": "foveate.study.markers.part:MarkersPart",
    "organs": "foveate.study.organs.part:OrgansPart",
}


class SavedMeanwhile(InputError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path}: was saved by another window or program after it was read here")


class InputMoved(InputError):
    def __init__(self, study: Path, stated: Path) -> None:
        super().__init__(f"{stated}: is missing, and {study.name} needs it")
        self.stated = stated


class InputChanged(InputError):
    def __init__(self, study: Path, stated: Path, read: Path) -> None:
        super().__init__(f"{read}: has changed since {study.name} was saved")
        self.stated = stated


@dataclass(frozen=True)
class Answers:
    """What the user has said of inputs that moved or changed, each by the path that the study states."""

    moved: Mapping[Path, Path] = field(default_factory=dict)
    changed: frozenset[Path] = frozenset()
    without_missing: bool = False  # open the results even so

    def locate(self, stated: Path) -> Path | None:
        """Inputs usually move together, so one that was found shows where to look for the others."""
        if stated in self.moved:
            return self.moved[stated]
        beside = [new.parent / stated.name for old, new in self.moved.items() if old.parent == stated.parent]
        return next(filter(Path.exists, [stated, *beside]), None)


@dataclass(frozen=True)
class PackedStudy:
    """A study at one moment, which any thread may write."""

    headers: dict[str, Header]
    arrays: dict[str, Array]
    inputs: dict[str, dict[str, FileReference]]
    path: Path | None
    revision: str


def save_study(study: Study, path: Path | str, *, overwrite: bool = False) -> None:
    """Raises SavedMeanwhile if `path` is the study's own and another has saved to it, unless `overwrite`."""
    path = Path(path)
    study.revision = write_study(pack_study(study), path, overwrite)
    study.path = path.resolve()
    study.history.mark_saved(study.history.to_undo)


def pack_study(study: Study) -> PackedStudy:
    packed = PackedStudy({}, {}, {}, study.path, study.revision)
    for name, part in study.parts.items():
        packed.headers[name], arrays = part.pack()
        packed.arrays.update({f"{name}/{key}": array for key, array in arrays.items()})
        packed.inputs[name] = dict(part.inputs)
    return packed


def write_study(packed: PackedStudy, path: Path, overwrite: bool = False) -> str:
    """Returns the new revision."""
    path = path.resolve()
    if path == packed.path and path.exists() and not overwrite and _revision_of(path) != packed.revision:
        raise SavedMeanwhile(path)
    revision = uuid.uuid4().hex
    _write(packed, path, {"revision": revision})
    return revision


def write_autosave(packed: PackedStudy, path: Path) -> None:
    """A copy that opens as the study itself, with unsaved changes."""
    _write(packed, path, {"revision": packed.revision, "autosave_of": str(packed.path or "")})


def load_study(
    path: Path | str,
    answers: Answers | None = None,
    *,
    progress: Progress = SILENT,
    without_missing: bool = False,
) -> Study:
    """Raises InputMoved or InputChanged for an input that `answers` does not settle.

    `without_missing` opens the results even if the videos or the scan are lost.
    """
    answers = replace(answers or Answers(), without_missing=True) if without_missing else answers
    path = Path(path)
    header, arrays = archive.read_archive(path, KIND, VERSION, {1: from_version_1})
    try:
        study = Study(path=path.resolve(), revision=header["revision"])
        for index, (name, stored) in enumerate(header["parts"].items()):
            own = part_arrays(arrays, name)
            share = progress.part(index / len(header["parts"]), (index + 1) / len(header["parts"]))
            part = _unpack(resolve_name(PARTS[name]), stored, own, path, answers or Answers(), share)
            setattr(study, name, part)
        if "autosave_of" in header:
            study.path = Path(header["autosave_of"]) if header["autosave_of"] else None
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise InputError(f"{path}: is damaged ({type(error).__name__}: {error})") from error
    if "autosave_of" in header or (answers and (answers.moved or answers.changed)):
        study.history.mark_unsaved()
    return study


def study_for(scan: Path, name: str, folder: Path) -> Path:
    """Where a scan's study is, or will be, in a folder that may serve other scans of the same name."""
    plain = folder / (name + ENDING)
    mark = sha256(os.fsencode(FileReference(scan, "").relative_to(folder))).hexdigest()[:6]
    if (marked := folder / f"{name}_{mark}{ENDING}").exists():
        return marked
    with suppress(InputError):  # Opening a damaged study says what is wrong with it.
        if plain.exists() and scan not in _stated_inputs(plain):
            return marked
    return plain


def part_headers(path: Path) -> dict[str, Header]:
    """Each part's header as it was stored, in whichever version. No input is opened."""
    return {name: part["header"] for name, part in archive.read_header(path, KIND, VERSION)["parts"].items()}


def saved_name(path: Path) -> str:
    """What the window will call a saved study. At most its header is read."""
    if is_unnamed(path):
        with suppress(InputError, LookupError, TypeError):
            stored = archive.read_header(path, KIND, VERSION)["parts"]["markers"]
            return study_name(path, stored["header"].get("trial", ""), list(_stated(stored, path).values()))
    return path.stem


def _stated_inputs(path: Path) -> list[Path]:
    """Where a saved study expects its videos and scans. Only its header is read."""
    header = archive.read_header(path, KIND, VERSION)
    with reading(path, "the study"):
        return [place for stored in header["parts"].values() for place in _stated(stored, path).values()]


def _stated(stored: Header, path: Path) -> dict[str, Path]:
    folder = path.resolve().parent
    return {role: (folder / entry["path"]).resolve() for role, entry in stored["inputs"].items()}


def _unpack(
    kind: type[Part],
    stored: Header,
    arrays: dict[str, Array],
    path: Path,
    answers: Answers,
    progress: Progress,
) -> Part:
    stated, paths = _stated(stored, path), {}
    for role, place in stated.items():
        if found := answers.locate(place):
            paths[role] = found
        elif not answers.without_missing:
            raise InputMoved(path, place)
    if len(paths) < len(stated):
        lost = {
            role: FileReference(stated[role], one["fingerprint"]) for role, one in stored["inputs"].items()
        }
        return kind.unpack_alone(stored["header"], arrays, lost)
    part = kind.unpack(stored["header"], arrays, paths, progress)
    for role, entry in stored["inputs"].items():
        if part.inputs[role].fingerprint != entry["fingerprint"] and stated[role] not in answers.changed:
            raise InputChanged(path, stated[role], paths[role])
    return part


def _write(packed: PackedStudy, path: Path, header: Header) -> None:
    def describe(reference: FileReference) -> Header:
        return {"path": reference.relative_to(path.parent), "fingerprint": reference.fingerprint}

    parts = {
        name: {
            "header": packed.headers[name],
            "inputs": {role: describe(one) for role, one in inputs.items()},
        }
        for name, inputs in packed.inputs.items()
    }
    paths = [reference.path for inputs in packed.inputs.values() for reference in inputs.values()]
    archive.write_archive(path, KIND, VERSION, header | {"parts": parts}, packed.arrays, paths)


def _revision_of(path: Path) -> str | None:
    try:
        return archive.read_header(path, KIND, VERSION).get("revision")
    except InputError:
        return None
