"""One DICOM file's header. The pixels, like other long values, stay on disk until they are asked for."""

from __future__ import annotations

import logging
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pydicom
from pydicom import uid
from pydicom.dataelem import RawDataElement
from pydicom.dataset import Dataset
from pydicom.multival import MultiValue

from foveate.errors import InputError
from foveate.formats.input import reading
from foveate.formats.scans.read import is_dicom

# pydicom's complaints quote header values, which may name the patient.
warnings.filterwarnings("ignore", module="pydicom")
logging.getLogger("pydicom").setLevel(logging.CRITICAL)

LABEL_MODALITIES = ("RTSTRUCT", "SEG")
_PIXEL_KEYWORDS = "PixelData", "FloatPixelData", "DoubleFloatPixelData"
_UNDEFINED_LENGTH = 0xFFFFFFFF
_DEFERRED_BYTES = 256


@dataclass(frozen=True, eq=False)
class Header:
    path: Path
    dataset: Dataset

    def __getitem__(self, keyword: str) -> Any:
        """A number or text, or a tuple of them; None if absent or empty."""
        return plain(self.dataset.get(keyword))

    @property
    def has_pixels(self) -> bool:
        return any(keyword in self.dataset for keyword in _PIXEL_KEYWORDS)


def read_header(path: Path) -> Header | None:
    """None if the file is not DICOM."""
    if not is_dicom(path):
        return None
    with reading(path, "the DICOM header"):
        header = Header(path, read_dataset(path, _DEFERRED_BYTES))
        if _is_cut_short(header):
            raise InputError(f"{path}: is cut short or damaged: some of its data is missing")
        return header


def read_dataset(path: Path, deferred_bytes: int | None = None) -> Dataset:
    dataset = pydicom.dcmread(path, deferred_bytes, force=True)
    if not dataset.file_meta.get("TransferSyntaxUID"):  # Older files state none.
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
    return dataset


def _is_cut_short(header: Header) -> bool:
    """pydicom stops without a word where a file ends."""
    dataset, meta = header.dataset, header.dataset.file_meta
    if not len(dataset):
        return True
    last = dataset.get_item(max(dataset.keys(), key=int), keep_deferred=True)
    if (
        isinstance(last, RawDataElement)
        and last.length != _UNDEFINED_LENGTH
        and last.value_tell + last.length > header.path.stat().st_size
        and meta.TransferSyntaxUID != uid.DeflatedExplicitVRLittleEndian
    ):
        return True
    if header.has_pixels:
        return False
    kind = uid.UID(meta.get("MediaStorageSOPClassUID") or header["SOPClassUID"] or "")
    return not kind or "Image Storage" in kind.name or kind == uid.SegmentationStorage


def plain(value: Any) -> Any:
    """A pydicom value as Python's own, which can be a dictionary's key."""
    if isinstance(value, MultiValue | list):
        return tuple(map(plain, value))
    if isinstance(value, int | float):
        return float(value) if isinstance(value, float) else int(value)
    return None if value is None or value == "" else str(value)


def item(dataset: Dataset, sequence: str) -> Dataset:
    """The first item of a sequence, or an empty one."""
    return (dataset.get(sequence) or [Dataset()])[0]
