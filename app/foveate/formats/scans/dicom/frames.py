"""The slices in one DICOM file, whether classic, enhanced or a Siemens mosaic."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from pydicom.dataset import Dataset

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats import limits
from foveate.formats.scans.dicom.header import Header, item, plain

# Where an enhanced file keeps what a classic one has at the top: the functional group, and the name in it.
_GROUPS = {
    "ImagePositionPatient": ("PlanePositionSequence", None),
    "ImageOrientationPatient": ("PlaneOrientationSequence", None),
    "PixelSpacing": ("PixelMeasuresSequence", None),
    "SliceThickness": ("PixelMeasuresSequence", None),
    "SpacingBetweenSlices": ("PixelMeasuresSequence", None),
    "RescaleSlope": ("PixelValueTransformationSequence", None),
    "RescaleIntercept": ("PixelValueTransformationSequence", None),
    "ComplexImageComponent": ("MRImageFrameTypeSequence", None),
    "EchoTime": ("MREchoSequence", "EffectiveEchoTime"),
    "DiffusionBValue": ("MRDiffusionSequence", None),
    "TemporalPositionIdentifier": ("FrameContentSequence", "TemporalPositionIndex"),
    "StackID": ("FrameContentSequence", None),
    "TriggerTime": ("CardiacSynchronizationSequence", "NominalCardiacTriggerDelayTime"),
    "ReferencedSegmentNumber": ("SegmentIdentificationSequence", None),
}


@dataclass(frozen=True, eq=False)
class Frame:
    header: Header
    index: int  # within its file
    get: Callable[[str], Any]  # an attribute by its classic keyword, wherever the file keeps it
    shape: tuple[int, int]
    position: tuple[float, ...]
    orientation: tuple[float, ...]
    spacing: tuple[float, ...]
    tile: tuple[int, int] = (0, 0)  # the first row and column, in a mosaic

    @property
    def steps(self) -> tuple[Array, Array]:
        """From one row to the next, and from one column to the next."""
        along, down = np.reshape(self.orientation, (2, 3))
        return down * self.spacing[0], along * self.spacing[1]


def frames_of(header: Header) -> list[Frame]:
    """Nothing if the file does not place its pictures in the patient."""
    count = header["NumberOfFrames"] or 1
    limits.check(header.path, "frames", count, limits.FRAMES)
    if "PerFrameFunctionalGroupsSequence" in header.dataset:
        shared = item(header.dataset, "SharedFunctionalGroupsSequence")
        groups = header.dataset.PerFrameFunctionalGroupsSequence
        if len(groups) != count:
            raise InputError(f"{header.path}: is damaged: it describes {len(groups)} of its {count} frames")
        getters: list[Callable[[str], Any]] = [partial(_grouped, header, own, shared) for own in groups]
    else:
        getters = [header.__getitem__] * (count == 1)
    frames = [frame for index, get in enumerate(getters) if (frame := _frame(header, index, get))]
    if frames and len(frames) < count:
        raise InputError(f"{header.path}: is damaged: some of its frames have no position")
    return _tiles(frames[0]) if frames and "MOSAIC" in (header["ImageType"] or ()) else frames


def _grouped(header: Header, own: Dataset, shared: Dataset, keyword: str) -> Any:
    if keyword in _GROUPS:
        sequence, name = _GROUPS[keyword]
        for group in (own, shared):
            if sequence in group and (value := plain(item(group, sequence).get(name or keyword))) is not None:
                return value
    return header[keyword]


def _frame(header: Header, index: int, get: Callable[[str], Any]) -> Frame | None:
    placing = get("ImagePositionPatient"), get("ImageOrientationPatient"), get("PixelSpacing")
    if None in placing:
        return None
    is_whole = [len(part) if isinstance(part, tuple) else 1 for part in placing] == [3, 6, 2]
    if not is_whole or not all(isinstance(one, float) and abs(one) < 1e7 for part in placing for one in part):
        raise InputError(f"{header.path}: its position, orientation or pixel spacing is damaged")
    along, down = placing[1][:3], placing[1][3:]
    errors = math.hypot(*along) - 1, math.hypot(*down) - 1, math.dist(along, down) - math.sqrt(2)
    if max(map(abs, errors)) > 0.02 or min(placing[2]) <= 0:
        raise InputError(f"{header.path}: its orientation or pixel spacing is impossible")
    shape = int(header["Rows"]), int(header["Columns"])
    limits.check(header.path, "pixels a slice", math.prod(shape), limits.FRAME_PIXELS)
    return Frame(header, index, get, shape, *placing)


def _tiles(mosaic: Frame) -> list[Frame]:
    """The stated position is that of the whole picture, as if it were centred on the first slice."""
    with warnings.catch_warnings(action="ignore"):  # nibabel calls these readers experimental.
        from nibabel.nicom import csareader

    private = csareader.get_csa_header(mosaic.header.dataset)
    count, normal = (
        (csareader.get_n_mosaic(private), csareader.get_slice_normal(private)) if private else (0, 0)
    )
    gap = mosaic.get("SpacingBetweenSlices")
    if not count or normal is None or not gap:
        raise InputError(
            f"{mosaic.header.path}: is a Siemens mosaic without the private header that unpacks it"
        )
    limits.check(mosaic.header.path, "slices in its mosaic", count, min(mosaic.shape) ** 2 // 64)
    side = math.ceil(math.sqrt(count))
    rows, columns = mosaic.shape[0] // side, mosaic.shape[1] // side
    first = mosaic.position + np.subtract(mosaic.shape, (rows, columns)) / 2 @ mosaic.steps
    return [
        replace(
            mosaic,
            shape=(rows, columns),
            position=tuple((first + number * abs(gap) * normal).tolist()),
            tile=(number // side * rows, number % side * columns),
        )
        for number in range(count)
    ]
