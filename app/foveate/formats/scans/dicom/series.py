"""Finds the volumes in a folder of DICOM files, or round one of them."""

from __future__ import annotations

import logging
from collections.abc import Hashable, Iterable
from functools import partial
from pathlib import Path

import numpy as np
from pydicom import uid

from foveate.errors import InputError
from foveate.formats import limits
from foveate.formats.input import reading
from foveate.formats.kinds import ARCHIVE, BINARY, DICOM, SCAN, is_not, kind_of
from foveate.formats.scans.dicom.frames import Frame, frames_of
from foveate.formats.scans.dicom.header import LABEL_MODALITIES, Header, read_header
from foveate.formats.scans.dicom.pixels import read_values
from foveate.formats.scans.dicom.stacking import Stack, shown, stacks_of
from foveate.formats.scans.volume import Phase, Volume, checked_shape
from foveate.organs.image.scan import Grid, Identity
from foveate.progress import Progress

log = logging.getLogger(__name__)

_HEADER_BYTES = 1 << 20


def volumes(path: Path, progress: Progress) -> list[Volume]:
    if path.is_dir():
        stacks = stacks_of(_in_folder(path, progress))
    else:
        stacks = stacks_of(_round_file(path, progress))
        own = [stack for stack in stacks if any(frame.header.path == path for frame in stack.frames)]
        # One slice of a cine stands for all its phases.
        cines = {(stack.source, stack.traits) for stack in own if stack.phase}
        stacks = [
            stack
            for stack in stacks
            if stack in own or (stack.phase and (stack.source, stack.traits) in cines)
        ]
    scans = [stack for stack in stacks if not _is_overview(stack.frames)] or stacks
    log.info("Found %d stacks of slices, beside %d localisers", len(scans), len(stacks) - len(scans))
    scans.sort(key=lambda stack: str(stack.frames[0].header["SeriesNumber"]).zfill(12))
    return [_volume(path, stack) for stack in scans]


def _is_overview(frames: list[Frame]) -> bool:
    """A localiser, or a page of the scanner's summary."""
    header = frames[0].header
    return "LOCALIZER" in (header["ImageType"] or ()) or (len(frames) == 1 and _is_screenshot(header))


def _is_screenshot(header: Header) -> bool:
    return str(header["SOPClassUID"]).startswith(uid.SecondaryCaptureImageStorage)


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
        if kind_of(path) not in ("", BINARY, DICOM, SCAN, ARCHIVE):
            raise InputError(is_not(path, "a scan in DICOM, NIfTI, NRRD, MetaImage or TIFF"))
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
        header.dataset.file_meta.TransferSyntaxUID == uid.DeflatedExplicitVRLittleEndian
        or str(header["SeriesInstanceUID"] or "").encode() in start
    )


def _frames_in(files: Iterable[Path], progress: Progress) -> list[Frame]:
    frames, others, unplaced = [], [], []
    for file in progress.each(sorted(file for file in files if file.name[0] != "."), "Reading headers"):
        if not file.is_file():
            continue
        if header := read_header(file):
            frames += (own := _scan_frames(header))
            unplaced += [header] * (not own and header.has_pixels)
        else:
            others.append(file)
    # Passing over a damaged slice would give a scan that looks whole.
    kinds = {_kind(frame.header) for frame in frames} if unplaced else set()
    for header in unplaced:
        if _kind(header) in kinds:
            raise InputError(f"{header.path}: has no position in the patient, unlike the rest of its series")
    names = {_pattern(frame.header.path) for frame in frames} if others else set()
    for file in others:
        if _pattern(file) in names:
            raise InputError(f"{file}: is named like the slices beside it, but is empty or not DICOM")
    return frames


def _kind(header: Header) -> Hashable:
    """What the slices of one scan share. A summary's pages share a series, and little else."""
    own = (header["ImageType"], header["Rows"], header["Columns"]) if _is_screenshot(header) else ()
    return header["SeriesInstanceUID"], header["SOPClassUID"], own


def _pattern(file: Path) -> tuple[Path, str]:
    return file.parent, "".join(letter for letter in file.name if not letter.isdigit())


def _scan_frames(header: Header) -> list[Frame]:
    with reading(header.path, "the DICOM header"):
        is_grey = header.has_pixels and str(header["PhotometricInterpretation"])[:4] in ("MONO", "None")
        try:
            return frames_of(header) if is_grey and header["Modality"] not in ("SEG", "RTDOSE") else []
        except InputError:
            if _is_screenshot(header):  # Its place may be filled with zeros.
                return []
            raise


def _volume(path: Path, stack: Stack) -> Volume:
    frames, first = stack.frames, stack.frames[0]
    shape = checked_shape(path, (len(frames), *first.shape))
    thickness = first.get("SliceThickness") or first.get("SpacingBetweenSlices")
    thickness = abs(thickness) if isinstance(thickness, float) and 0 < abs(thickness) < 1e4 else 1.0
    grid = Grid(shape, np.array([frame.position for frame in frames]), *first.steps, thickness)
    modality = shown(first.header["Modality"] or "")
    size = f"{modality} {shape[2]} × {shape[1]} × {shape[0]}".strip()
    title = ", ".join([f"series {shown(first.header['SeriesNumber'] or 0)}", size, *stack.traits])
    stated = (
        str(first.header[keyword] or "") for keyword in ("PatientName", "StudyDate", "SeriesDescription")
    )
    identity = Identity(*(" ".join(part.replace("^", " ").split()) for part in stated))
    files = tuple(dict.fromkeys(frame.header.path for frame in frames))
    times = [frame.get("TriggerTime") for frame in frames]
    time = float(np.median(times)) if all(isinstance(one, float) for one in times) else None
    phase = Phase(title, time, (stack.source, stack.traits)) if stack.phase else None
    title = ", ".join(filter(None, (title, stack.phase)))
    return Volume(shape, grid, partial(read_values, frames), files, title, modality, identity, phase=phase)
