"""One DICOM file's header, read fast enough for a series of thousands."""

from __future__ import annotations

import logging
import warnings
from functools import lru_cache
from pathlib import Path
from typing import Any

import pydicom
from pydicom.datadict import tag_for_keyword
from pydicom.dataelem import RawDataElement, convert_raw_data_element
from pydicom.dataset import Dataset
from pydicom.multival import MultiValue
from pydicom.tag import BaseTag
from pydicom.uid import UID, ExplicitVRLittleEndian, ImplicitVRLittleEndian

from foveate.errors import InputError
from foveate.formats.input import reading
from foveate.formats.scans.read import starts_as_dicom

# pydicom's complaints quote header values, which may name the patient.
warnings.filterwarnings("ignore", module="pydicom")
logging.getLogger("pydicom").setLevel(logging.CRITICAL)

LABEL_MODALITIES = ("RTSTRUCT", "SEG")
PIXEL_TAGS = tuple(map(BaseTag, (0x7FE00010, 0x7FE00008, 0x7FE00009)))  # integers, floats, doubles
_UNDEFINED_LENGTH = 0xFFFFFFFF
_DEFERRED_BYTES = 256


class Header:
    """`dataset` holds everything but the pixels, which stay on disk."""

    def __init__(self, path: Path, dataset: pydicom.FileDataset) -> None:
        self.path, self.dataset = path, dataset
        self._elements: dict[int, Any] = {int(tag): element for tag, element in dataset.items()}
        self.pixels: Any = next((self._elements[tag] for tag in PIXEL_TAGS if tag in self._elements), None)

    def __getitem__(self, keyword: str) -> Any:
        """A number, code or UID, or a tuple of them; None if absent. For other text use `dataset`."""
        element = self._elements.get(_tag(keyword))
        if isinstance(element, RawDataElement) and element.value is not None:
            return _converted(int(element.tag), element.VR, element.value, element.is_little_endian)
        return None if element is None else plain(self.dataset.get(keyword))

    @property
    def syntax(self) -> UID:
        bare = ImplicitVRLittleEndian if self.dataset.original_encoding[0] else ExplicitVRLittleEndian
        return self.dataset.file_meta.get("TransferSyntaxUID") or bare


def read_header(path: Path) -> Header | None:
    """None if the file is not DICOM."""
    with reading(path, "the DICOM header"), path.open("rb") as file:
        if not starts_as_dicom(file.read(132)):
            return None
        file.seek(0)
        header = Header(path, pydicom.dcmread(file, defer_size=_DEFERRED_BYTES, force=True))
        if _is_cut_short(header, file.seek(0, 2)):
            raise InputError(f"{path}: is cut short or damaged: some of its data is missing")
        return header


def _is_cut_short(header: Header, size: int) -> bool:
    """pydicom stops without a word where a file ends."""
    last: Any = next(reversed(header.dataset.values()), None) if header.pixels is None else header.pixels  # type: ignore[call-overload]
    is_stored_bare = isinstance(last, RawDataElement) and last.length != _UNDEFINED_LENGTH
    if is_stored_bare and last.value_tell + last.length > size and not header.dataset.buffer:
        return True
    if header.pixels is not None:
        return False
    kind = header.dataset.file_meta.get("MediaStorageSOPClassUID") or header["SOPClassUID"]
    return (
        last is None
        or not kind
        or "Image Storage" in UID(kind).name
        or UID(kind).name == "Segmentation Storage"
    )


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


@lru_cache
def _tag(keyword: str) -> int:
    return tag_for_keyword(keyword) or 0


@lru_cache(maxsize=4096)
def _converted(tag: int, kind: str | None, value: bytes, is_little_endian: bool) -> Any:
    """Slices repeat nearly all of each other's values, and converting them costs more than reading."""
    raw = RawDataElement(BaseTag(tag), kind, len(value), value, 0, kind is None, is_little_endian)
    return plain(convert_raw_data_element(raw).value)
