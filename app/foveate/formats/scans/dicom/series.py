"""Sorts DICOM frames into volumes. Order, step and direction come from their positions alone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from pydicom.uid import DeflatedExplicitVRLittleEndian

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats import limits
from foveate.formats.input import reading
from foveate.formats.scans.dicom.frames import Frame, frames_of
from foveate.formats.scans.dicom.header import LABEL_MODALITIES, Header, read_header
from foveate.formats.scans.dicom.pixels import read_frames
from foveate.formats.scans.values import rescaled
from foveate.formats.scans.volume import Volume, checked_shape
from foveate.organs.image.scan import Grid, Identity
from foveate.progress import Progress

_SAME_PLACE_MM = 1e-3
_HEADER_BYTES = 1 << 20
# What tells apart frames at one position, with its word for the user.
_DIMENSIONS = {
    "ComplexImageComponent": "part",
    "ImageType": "type",
    "EchoTime": "echo time",
    "EchoNumbers": "echo",
    "DiffusionBValue": "b-value",
    "TemporalPositionIdentifier": "time point",
    "StackID": "stack",
    "TriggerTime": "trigger time",
    "AcquisitionNumber": "acquisition",
}


def volumes(path: Path, progress: Progress) -> list[Volume]:
    frames = _in_folder(path, progress) if path.is_dir() else _round_file(path, progress)
    # Copies of one file are one slice.
    frames = [same[0] for same in _grouped(frames, _instance)]
    found = [
        (stack, title)
        for series in _grouped(frames, lambda frame: (frame.header["SeriesInstanceUID"], frame.shape))
        for parallel in _parallel(series)
        for stack, title in _without_repeats(parallel, [])
        if path.is_dir() or any(frame.header.path == path for frame in stack)
    ]
    found = [one for one in found if "LOCALIZER" not in (one[0][0].header["ImageType"] or ())] or found
    found.sort(key=lambda one: str(one[0][0].header["SeriesNumber"]).zfill(12))
    return [_volume(path, stack, title) for stack, title in found]


def _in_folder(folder: Path, progress: Progress) -> list[Frame]:
    files: list[Path] = []
    for file in folder.rglob("*"):
        files.append(file)
        limits.check(folder, "or more files", len(files), limits.DICOM_FILES)
        progress.check()
    frames = _frames_in(files, progress)
    if not frames:
        raise InputError(f"{folder}: holds no DICOM slices")
    return frames


def _round_file(path: Path, progress: Progress) -> list[Frame]:
    """One slice stands for its series."""
    header = read_header(path)
    if header is None:
        raise InputError(f"{path}: is not DICOM, NIfTI, NRRD, MetaImage or TIFF, or is cut short")
    if header["Modality"] in LABEL_MODALITIES:
        raise InputError(f"{path}: holds labels ({header['Modality']}), not a scan")
    frames = _scan_frames(header)
    if not frames:
        raise InputError(f"{path}: is DICOM, but holds no grey slices with a position in the patient")
    if len(frames) > 1:
        return frames
    beside = _frames_in((file for file in path.parent.iterdir() if _may_belong(file, header)), progress)
    return frames + [one for one in beside if one.header["SeriesInstanceUID"] == header["SeriesInstanceUID"]]


def _may_belong(file: Path, header: Header) -> bool:
    """Judged without parsing it, so that a damaged file of another series does not stand in the way."""
    if file == header.path or not file.is_file():
        return False
    if _pattern(file) == _pattern(header.path):
        return True
    with reading(file, "the file"), file.open("rb") as opened:
        start = opened.read(_HEADER_BYTES)
    return (
        header.syntax == DeflatedExplicitVRLittleEndian
        or str(header["SeriesInstanceUID"] or "").encode() in start
    )


def _frames_in(files: Iterable[Path], progress: Progress) -> list[Frame]:
    frames, others, unplaced = [], [], []
    for file in progress.each(sorted(file for file in files if file.name[0] != "."), "Reading headers"):
        if not file.is_file():
            continue
        if header := read_header(file):
            frames += (own := _scan_frames(header))
            unplaced += [header] * (not own and header.pixels is not None)
        else:
            others.append(file)
    # Passing over a damaged slice would give a scan that looks whole.
    series = {(frame.header["SeriesInstanceUID"], frame.header["SOPClassUID"]) for frame in frames}
    for header in unplaced:
        if (header["SeriesInstanceUID"], header["SOPClassUID"]) in series:
            raise InputError(f"{header.path}: has no position in the patient, unlike the rest of its series")
    names = {_pattern(frame.header.path) for frame in frames} if others else set()
    for file in others:
        if _pattern(file) in names:
            raise InputError(f"{file}: is named like the slices beside it, but is empty or not DICOM")
    return frames


def _pattern(file: Path) -> tuple[Path, str]:
    return file.parent, "".join(letter for letter in file.name if not letter.isdigit())


def _scan_frames(header: Header) -> list[Frame]:
    with reading(header.path, "the DICOM header"):
        is_grey = header.pixels is not None and str(header["PhotometricInterpretation"])[:4] in (
            "MONO",
            "None",
        )
        return frames_of(header) if is_grey and header["Modality"] not in ("SEG", "RTDOSE") else []


def _instance(frame: Frame) -> Hashable:
    header = frame.header
    return header["SOPInstanceUID"] or header, header["InstanceNumber"], frame.index, frame.position


def _grouped(frames: Iterable[Frame], key: Callable[[Frame], Hashable]) -> list[list[Frame]]:
    groups = defaultdict(list)
    for frame in frames:
        groups[key(frame)].append(frame)
    return list(groups.values())


def _parallel(frames: list[Frame]) -> list[list[Frame]]:
    """Groups of one orientation and pixel size, which scanners round differently from slice to slice."""
    groups: list[list[Frame]] = []
    known = np.empty((0, 8))
    for same in _grouped(frames, lambda frame: frame.orientation + frame.spacing):
        own = np.r_[same[0].orientation, np.log(same[0].spacing)]
        if len(alike := np.flatnonzero(np.abs(known - own).max(axis=1) < 5e-4)):
            groups[alike[0]] += same
        else:
            groups.append(same)
            known = np.r_[known, [own]]
    return groups


def _by_place(frames: Sequence[Frame]) -> list[list[Frame]]:
    """The frames at each position, in order along the normal."""
    heights = np.array([frame.position for frame in frames]) @ np.cross(
        *np.reshape(frames[0].orientation, (2, 3))
    )
    order = np.argsort(heights, kind="stable")
    starts = np.flatnonzero(np.diff(heights[order]) > _SAME_PLACE_MM) + 1
    return [[frames[index] for index in place] for place in np.split(order, starts)]


def _without_repeats(frames: list[Frame], title: list[str]) -> list[tuple[list[Frame], list[str]]]:
    """Stacks in which no position occurs twice, each in order and with what sets it apart."""
    places = _by_place(frames)
    repeats = max(map(len, places))
    if repeats == 1:
        return [([place[0] for place in places], title)]
    for keyword, word in _DIMENSIONS.items():
        groups = _grouped(frames, partial(_value, keyword))
        # An attribute with more values than there are repeats also varies within a volume.
        if 1 < len(groups) <= repeats and len({frame.get(keyword) for frame in max(places, key=len)}) > 1:
            groups.sort(key=lambda group: _sortable(group[0].get(keyword)))
            return [
                stack
                for group in groups
                for stack in _without_repeats(group, [*title, f"{word} {_shown(group[0].get(keyword))}"])
            ]
    for place in places:
        place.sort(
            key=lambda one: (*map(_sortable, map(one.get, ("TriggerTime", "InstanceNumber"))), one.index)
        )
    return [
        ([place[turn] for place in places if turn < len(place)], [*title, f"phase {turn + 1}"])
        for turn in range(repeats)
    ]


def _value(keyword: str, frame: Frame) -> Hashable:
    return frame.get(keyword)


def _sortable(value: object) -> tuple[float, str]:
    return (value, "") if isinstance(value, int | float) else (0, str(value))


def _shown(value: object) -> str:
    text = "/".join(map(str, value[2:])) if isinstance(value, tuple) else str(value).removesuffix(".0")
    return " ".join(text.split())[:40]


def _volume(path: Path, frames: list[Frame], title: list[str]) -> Volume:
    first, dataset = frames[0], frames[0].header.dataset
    shape = checked_shape(path, (len(frames), *first.shape))
    thickness = first.get("SliceThickness") or first.get("SpacingBetweenSlices")
    thickness = abs(thickness) if isinstance(thickness, float) and 0 < abs(thickness) < 1e4 else 1.0
    grid = Grid(shape, np.array([frame.position for frame in frames]), *first.steps, thickness)
    modality = _shown(first.header["Modality"] or "")
    size = f"{modality} {shape[2]} × {shape[1]} × {shape[0]}".strip()
    text = ", ".join([f"series {_shown(first.header['SeriesNumber'] or 0)}", size, *title])
    stated = (
        str(dataset.get(keyword) or "") for keyword in ("PatientName", "StudyDate", "SeriesDescription")
    )
    identity = Identity(*(" ".join(part.replace("^", " ").split()) for part in stated))
    files = tuple(dict.fromkeys(frame.header.path for frame in frames))
    return Volume(shape, grid, partial(_read, frames), files, text, modality, identity)


def _read(frames: list[Frame], progress: Progress) -> Array:
    header = frames[0].header
    if "ModalityLUTSequence" in header:
        raise InputError(f"{header.path}: maps its values through a modality lookup table, which is not read")
    slopes = np.array([frame.get("RescaleSlope") or 1 for frame in frames], float)
    intercepts = np.array([frame.get("RescaleIntercept") or 0 for frame in frames], float)
    # High is bright everywhere inside. Hounsfield units are left alone: they mean the same however shown.
    if header["PhotometricInterpretation"] == "MONOCHROME1" and header["Modality"] != "CT":
        highest = -1 if header["PixelRepresentation"] else 2 ** header["BitsStored"] - 1
        slopes, intercepts = -slopes, intercepts + slopes * highest
    return rescaled(read_frames(frames, progress), slopes, intercepts)
