"""DICOM angiography and fluoroscopy, whose frames are time. Nothing of the patient is read."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.pixels import iter_pixels, pixel_array
from pydicom.uid import DeflatedExplicitVRLittleEndian, JPEGExtended12Bit

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats.input import reading
from foveate.formats.scans.dicom.codecs import PLUGIN
from foveate.formats.video.base import FileVideo, to_grey

FRAME_TIME_VECTOR = 0x00181065
SLICED_MODALITIES = {"CT", "MR", "PT", "SEG", "RTDOSE"}
warnings.filterwarnings("ignore", module="pydicom")  # Its warnings quote header values.


class DicomVideo(FileVideo):
    """Stored values, with MONOCHROME1 inverted so that high is bright."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        header = pydicom.dcmread(path, stop_before_pixels=True)
        if header.get("Modality") in SLICED_MODALITIES or "Rows" not in header:
            raise InputError(f"{path}: is DICOM, but not an X-ray video")
        self._describe(int(header.Rows), int(header.Columns), int(header.get("NumberOfFrames") or 1))
        self._bits, self._is_signed = int(header.BitsStored), bool(header.get("PixelRepresentation"))
        self._is_inverted = header.get("PhotometricInterpretation") == "MONOCHROME1"
        if self._bits > 16 or header.get("SamplesPerPixel", 1) > 4:
            raise InputError(f"{path}: has pixels deeper than 16 bits")
        syntax = header.file_meta.get("TransferSyntaxUID")
        # A deflated file cannot be read in pieces, and pydicom's own decoders lack 12-bit JPEG.
        self._source = pydicom.dcmread(path) if syntax == DeflatedExplicitVRLittleEndian else path
        self._plugin = PLUGIN if syntax == JPEGExtended12Bit and self._bits > 8 else ""
        stated = header.get("CineRate") or header.get("RecommendedDisplayFrameRate")
        self.rate = float(stated) if stated else None
        if len(milliseconds := _frame_times(header, len(self))) == len(self):
            self._set_times(milliseconds / 1000)
        try:
            self.frame(len(self) - 1)
        except InputError as error:
            raise InputError(f"{path}: is cut short or damaged: its last frame does not decode") from error

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Array]:
        """The header is parsed once, and a whole read of a compressed file searches for no frame."""
        wanted = range(len(self))[start:stop]
        decoded = iter_pixels(
            self._source, indices=wanted if wanted.start else None, decoding_plugin=self._plugin
        )
        for index in wanted:
            with reading(self.path, f"frame {index}"):
                frame = self._checked(self._grey(next(decoded)), index)
            yield frame

    def _read(self, index: int) -> Array:
        return self._grey(pixel_array(self._source, index=index, decoding_plugin=self._plugin))

    def _grey(self, pixels: Array) -> Array:
        if self._is_signed:
            pixels = pixels.astype(np.int32) + (1 << self._bits - 1)
        grey = to_grey(pixels, self.path)
        return (1 << self._bits) - 1 - grey if self._is_inverted else grey


def _frame_times(header: Any, frames: int) -> Array:
    """Milliseconds, from the attribute that the Frame Increment Pointer names, or from each frame."""
    pointers = np.atleast_1d(header.get("FrameIncrementPointer") or [])
    vector, period = header.get("FrameTimeVector"), header.get("FrameTime")
    if vector and (FRAME_TIME_VECTOR in pointers or not period):
        return np.cumsum(np.array(vector, float, ndmin=1))
    if period:
        return np.arange(frames) * float(period)
    groups = header.get("PerFrameFunctionalGroupsSequence", [])
    contents = [item for group in groups for item in group.get("FrameContentSequence", [])]
    texts = [item.get("FrameReferenceDateTime") or item.get("FrameAcquisitionDateTime") for item in contents]
    moments = [pydicom.valuerep.DT(text) for text in texts if text]
    return np.array([(moment - moments[0]).total_seconds() * 1000 for moment in moments])
