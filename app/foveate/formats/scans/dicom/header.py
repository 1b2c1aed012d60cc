"""One DICOM file's header, read fast enough for a series of thousands."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Callable
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import pydicom
from pydicom.datadict import tag_for_keyword
from pydicom.dataelem import RawDataElement, convert_raw_data_element
from pydicom.dataset import Dataset
from pydicom.filereader import data_element_generator
from pydicom.multival import MultiValue
from pydicom.tag import BaseTag
from pydicom.uid import (
    UID,
    DeflatedExplicitVRLittleEndian,
    ExplicitVRBigEndian,
    ExplicitVRLittleEndian,
    ImplicitVRLittleEndian,
    SegmentationStorage,
)

from foveate.errors import InputError
from foveate.formats.input import reading
from foveate.formats.scans.read import starts_as_dicom

# pydicom's complaints quote header values, which may name the patient.
warnings.filterwarnings("ignore", module="pydicom")
logging.getLogger("pydicom").setLevel(logging.CRITICAL)

LABEL_MODALITIES = ("RTSTRUCT", "SEG")
PIXEL_TAGS = 0x7FE00010, 0x7FE00008, 0x7FE00009  # integers, floats, doubles
_UNDEFINED_LENGTH = 0xFFFFFFFF
_DEFERRED_BYTES = 256
_META_GROUP = 2


class Header:
    """A file's elements as they are stored. The pixels, like other long values, stay on disk."""

    def __init__(
        self, path: Path, elements: dict[int, Any], syntax: UID, whole: Dataset | None = None
    ) -> None:
        self.path, self.syntax, self._elements, self._whole = path, syntax, elements, whole
        self.pixels: Any = next((elements[tag] for tag in PIXEL_TAGS if tag in elements), None)

    def __contains__(self, keyword: str) -> bool:
        return _tag(keyword) in self._elements

    def __getitem__(self, keyword: str) -> Any:
        """A number, code or UID, or a tuple of them; None if absent. For other text use `dataset`."""
        element = self._elements.get(_tag(keyword))
        if element is None or (isinstance(element, RawDataElement) and not element.length):
            return None
        if isinstance(element, RawDataElement) and element.value is not None:
            return _converted(_tag(keyword), element.VR, element.value, element.is_little_endian)
        return plain(self.dataset.get(keyword))

    @cached_property
    def dataset(self) -> Dataset:
        """Making one costs more than parsing the file, and most slices of a series never need it."""
        if self._whole is not None:
            return self._whole
        own = {element.tag: element for tag, element in self._elements.items() if tag >> 16 != _META_GROUP}
        is_implicit = self.syntax == ImplicitVRLittleEndian
        return pydicom.FileDataset(str(self.path), Dataset(own), is_implicit_VR=is_implicit)


def read_header(path: Path) -> Header | None:
    """None if the file is not DICOM."""
    with reading(path, "the DICOM header"), path.open("rb") as file:
        start = file.read(132)
        if not starts_as_dicom(start):
            return None
        file.seek(132 if start[128:] == b"DICM" else 0)
        elements = _elements_in(file, stop_when=lambda tag, kind, length: tag >> 16 != _META_GROUP)
        stated = elements.get(_tag("TransferSyntaxUID"))
        syntax = _syntax(stated.value if stated else b"")
        if syntax in (ExplicitVRBigEndian, DeflatedExplicitVRLittleEndian):
            file.seek(0)
            whole = pydicom.dcmread(file, defer_size=_DEFERRED_BYTES, force=True)
            elements |= {int(tag): element for tag, element in whole.items()}
        else:
            whole, own = None, _elements_in(file)
            elements |= own
            is_implicit = any(
                getattr(element, "is_implicit_VR", False) for element in islice(own.values(), 3)
            )
            if syntax in ("", ImplicitVRLittleEndian, ExplicitVRLittleEndian):
                syntax = ImplicitVRLittleEndian if is_implicit else ExplicitVRLittleEndian
        header = Header(path, elements, syntax, whole)
        if _is_cut_short(header, elements, file.seek(0, 2)):
            raise InputError(f"{path}: is cut short or damaged: some of its data is missing")
        return header


def _elements_in(file: BinaryIO, stop_when: Callable[..., bool] | None = None) -> dict[int, Any]:
    """Whether the types are written out is seen from the first element, as some files misstate it."""
    start = file.read(6)
    file.seek(-len(start), 1)
    is_implicit = not (start[4:].isalpha() and start[4:].isupper())
    found = data_element_generator(file, is_implicit, True, stop_when, _DEFERRED_BYTES)
    return {int(element.tag): element for element in found}


def _is_cut_short(header: Header, elements: dict[int, Any], size: int) -> bool:
    """pydicom stops without a word where a file ends."""
    last = header.pixels or next(reversed(elements.values()), None)
    has_length = isinstance(last, RawDataElement) and last.length != _UNDEFINED_LENGTH
    if last is None or (
        has_length
        and last.value_tell + last.length > size
        and header.syntax != DeflatedExplicitVRLittleEndian
    ):
        return True
    if header.pixels is not None:
        return False
    kind = header["MediaStorageSOPClassUID"] or header["SOPClassUID"]
    return not kind or "Image Storage" in UID(kind).name or kind == SegmentationStorage


@lru_cache
def _syntax(stated: bytes | None) -> UID:
    return UID((stated or b"").decode(errors="replace").strip(" \0"))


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
