"""The DICOM series that a structure set or a segmentation refers to."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydicom.dataset import Dataset

from foveate.errors import InputError
from foveate.formats.scans.dicom.frames import Frame, frames_of
from foveate.formats.scans.dicom.header import Header, read_header
from foveate.formats.scans.dicom.write import dataset_of
from foveate.organs.image.scan import Scan


def source_frames(path: Path, scan: Scan) -> list[Frame]:
    """The frame of each slice of `scan`, for the export `path`."""
    headers = [header for file in scan.files if (header := read_header(file))]
    if not headers:
        raise InputError(f"{path}: DICOM labels refer to a DICOM series, and the scan {scan.name} is not one")
    frames = [frame for header in headers for frame in frames_of(header)]
    by_position = {frame.position: frame for frame in reversed(frames)}
    found = [by_position.get(tuple(origin)) for origin in np.asarray(scan.grid.origins).tolist()]
    if not all(frame and frame.shape == scan.grid.shape[1:] for frame in found):
        raise InputError(f"{path}: the files of the scan {scan.name} have changed since it was read")
    for keyword in ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID"):
        if not all(header[keyword] for header in headers):
            raise InputError(f"{path}: cannot refer to the scan {scan.name}, whose files have no {keyword}")
    return [frame for frame in found if frame]


def by_series(frames: Sequence[Frame]) -> dict[str, list[Frame]]:
    """Each slice of a cardiac stack may be a series of its own."""
    series = defaultdict(list)
    for frame in frames:
        series[frame.header["SeriesInstanceUID"]].append(frame)
    return series


def reference_to(frame: Frame, whole_file: bool = False) -> Dataset:
    header = frame.header
    reference = dataset_of(
        ReferencedSOPClassUID=header["SOPClassUID"], ReferencedSOPInstanceUID=header["SOPInstanceUID"]
    )
    if (header["NumberOfFrames"] or 1) > 1 and not whole_file:
        reference.ReferencedFrameNumber = frame.index + 1
    return reference


def is_drawn_on(scan: Scan, series: Sequence[str | None], images: Sequence[Dataset]) -> bool:
    """Whether labels that refer to these series and images were drawn on the slices of `scan`.

    A converted scan has lost its UIDs, and is known by its number of slices.
    """
    referred = {
        (image.get("ReferencedSOPInstanceUID"), str(image.get("ReferencedFrameNumber"))) for image in images
    }
    if len(referred) == scan.grid.shape[0]:
        return True
    headers = [header for file in scan.files if file.is_file() and (header := read_header(file))]
    own = {header["SOPInstanceUID"] for header in headers}
    return (
        any(header["SeriesInstanceUID"] in series for header in headers)
        and {one for one, _ in referred} <= own
    )


def frames_of_reference(labels: Header) -> list[str]:
    """Those that an RTSTRUCT or a SEG was drawn in."""
    stated = [
        one.get("ReferencedFrameOfReferenceUID") for one in labels.dataset.get("StructureSetROISequence", [])
    ]
    return [space for space in (labels["FrameOfReferenceUID"], *stated) if space]


def check_belongs(path: Path, scan: Scan, spaces: Sequence[str | None], series: Sequence[str | None]) -> None:
    """Positions compare only within one frame of reference. Anonymisers may keep just the series' UID."""
    header = read_header(scan.files[0]) if scan.files and scan.files[0].is_file() else None
    if not header or not header["FrameOfReferenceUID"] or not any(spaces):
        return
    if header["FrameOfReferenceUID"] not in spaces and header["SeriesInstanceUID"] not in series:
        raise InputError(
            f"{path}: was drawn on another scan than {scan.name}: its frame of reference differs"
        )
