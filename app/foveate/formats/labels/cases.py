"""Folders of scans: NAME_image.* with NAME_label.* and labels.json to learn from, or scans to segment."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from foveate.errors import InputError
from foveate.formats.input import reading
from foveate.formats.labels.names import NAMES_FILE, read_names
from foveate.formats.labels.read import holds_labels, read_labels
from foveate.formats.scans.read import ending_of, format_of, is_dicom, list_volumes, read_scan, scan_name
from foveate.organs.image.mask import Case, Organ
from foveate.progress import SILENT, Progress

KEPT_BYTES = 300_000_000


def read_cases(
    folder: Path | str,
    *,
    progress: Progress = SILENT,
    volume: int | None = None,
    spacing: tuple[float, ...] | None = None,
) -> list[Case]:
    """Every labelled scan of a folder, by name. An organ has one value in all of them."""
    cases = LabelledFolder(Path(folder), volume, spacing)
    return [cases[index] for index in progress.each(range(len(cases)), "Reading scans")]


class LabelledFolder(Sequence[Case]):
    """A folder's cases, each read when it is asked for. Only as many are kept as are small."""

    def __init__(
        self, folder: Path, volume: int | None = None, spacing: tuple[float, ...] | None = None
    ) -> None:
        self._pairs, self._volume, self._spacing = case_files(folder), volume, spacing
        self._names = read_names(folder / NAMES_FILE) if (folder / NAMES_FILE).exists() else None
        self._values = {name: value for value, name in reversed((self._names or {}).items())}
        self._kept: dict[int, Case] = {}

    def __len__(self) -> int:
        return len(self._pairs)

    def __getitem__(self, index: int) -> Case:  # type: ignore[override]
        case = self._kept.get(index) or self._read(*self._pairs[index])
        if sum(one.scan.voxels.nbytes for one in (case, *self._kept.values())) < KEPT_BYTES:
            self._kept[index] = case
        return case

    def _read(self, image: Path, label: Path) -> Case:
        names, values = self._names, self._values
        scan = read_scan(image, volume=self._volume, spacing=self._spacing)
        scan = replace(scan, name=scan_name(image).removesuffix("_image"))
        organs = read_labels(label, scan, names=names)
        if is_dicom(label):  # A structure with no contours was not drawn, which does not make it absent.
            organs = [organ for organ in organs if organ.mask.voxels.size]
        organs = _as_listed(label, organs, names) if names else organs
        for organ in organs:
            spare = max(values.values(), default=0) + 1
            organ.value = values.setdefault(
                organ.name, spare if organ.value in values.values() else organ.value
            )
        return Case(scan, organs)


def case_files(folder: Path) -> list[tuple[Path, Path]]:
    """Each scan with its label file. A scan may be a DICOM folder named NAME_image."""
    if not folder.is_dir():
        raise InputError(f"{folder}: is not a folder" if folder.exists() else f"{folder}: does not exist")
    images, labels = files_named(folder, "_image"), files_named(folder, "_label")
    for name in sorted(images.keys() ^ labels.keys()):
        lone, missing = (images[name], "label") if name in images else (labels[name], "image")
        raise InputError(f"{lone}: has no {name}_{missing} file beside it")
    if not images:
        raise InputError(f"{folder}: holds no NAME_image and NAME_label files")
    return [(images[name], labels[name]) for name in images]


def files_named(folder: Path, role: str) -> dict[str, Path]:
    """The files called NAME + `role` + a known ending, by NAME."""
    found: dict[str, Path] = {}
    for path in _listing(folder):
        stem = (
            path.name[: len(path.name) - len(ending_of(path))].removesuffix(".rtstruct").removesuffix(".seg")
        )
        if stem.endswith(role) and (ending_of(path) or path.is_dir()):
            other = found.setdefault(stem.removesuffix(role), path)
            if other != path:
                raise InputError(f"{path}: and {other.name} have the same name; keep one of them")
    return found


def scans_in(folder: Path) -> list[Path]:
    """The scan files of a folder and its subfolders of slices. Nothing if the folder is itself one scan."""
    entries = _listing(folder)
    if has_slices(entries):
        return []
    files = [path for path in entries if format_of(path) and path.is_file() and not holds_labels(path)]
    folders = [path for path in entries if path.is_dir() and _has_slices_within(path)]
    if not files and len(folders) > 1:
        folders = _holding_scans(folder, folders)
    return sorted(files + folders) if files or len(folders) > 1 else []


def _holding_scans(folder: Path, subfolders: list[Path]) -> list[Path]:
    """One examination's folders may each hold a slice of one stack, or just the scanner's summary."""
    from foveate.formats.scans.dicom.header import read_header

    studies = set()
    try:
        for subfolder in subfolders:
            headers = filter(None, map(read_header, filter(Path.is_file, subfolder.rglob("*"))))
            studies.add(
                next((one["StudyInstanceUID"] for one in headers if one["StudyInstanceUID"]), subfolder)
            )
            if len(studies) > 1:
                return subfolders
        homes = [{file.relative_to(folder).parts[0] for file in one.files} for one in list_volumes(folder)]
    except InputError:  # It is named when its own folder is read.
        return subfolders
    if any(len(own) > 1 for own in homes):
        return []
    return [subfolder for subfolder in subfolders if {subfolder.name} in homes]


def _listing(folder: Path) -> list[Path]:
    """Without hidden files, and without the voxels' half of a .hdr and .img pair."""
    with reading(folder, "the folder"):
        entries = sorted(folder.iterdir())
    return [path for path in entries if path.name[0] != "." and not ending_of(path).startswith(".img")]


def has_slices(entries: list[Path]) -> bool:
    files = [path for path in entries if path.is_file() and path.name != "DICOMDIR"]
    if len(tiffs := [path for path in files if format_of(path) == "tiff"]) > 1:
        return not any(path.stem.endswith("_image") for path in tiffs)
    return any(not format_of(path) and is_dicom(path) and not holds_labels(path) for path in files)


def _has_slices_within(folder: Path) -> bool:
    entries = _listing(folder)
    deeper = (path for path in entries if path.is_dir() and not path.is_symlink())
    return has_slices(entries) or any(map(_has_slices_within, deeper))


def _as_listed(path: Path, organs: list[Organ], names: Mapping[int, str]) -> list[Organ]:
    """labels.json decides what is learnt. A file that names its own organs may hold others too."""
    for organ in organs:
        if organ.name == str(organ.value) and organ.value not in names:
            raise InputError(f"{path}: holds the value {organ.value}, which {NAMES_FILE} does not name")
    listed = {name.casefold(): name for name in names.values()}
    own = {organ.name: organ.name.removesuffix(f" ({organ.value})").casefold() for organ in organs}
    kept = [
        replace(one, name=listed.get(one.name.casefold(), one.name))
        for one in organs
        if own[one.name] in listed
    ]
    if organs and not kept:
        raise InputError(f"{path}: holds none of the organs that {NAMES_FILE} names")
    return kept
