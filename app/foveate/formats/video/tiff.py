"""Multi-page TIFF, including BigTIFF and ImageJ's large stacks."""

from __future__ import annotations

import logging
import weakref
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats.video.base import LUMA_WEIGHTS, FileVideo, check_frame_size, to_grey

SECONDS = {"s": 1.0, "sec": 1.0, "ms": 1e-3, "msec": 1e-3, "us": 1e-6, "min": 60.0}
logging.getLogger("tifffile").addHandler(logging.NullHandler())  # What it logs is reported as an error here.


class TiffVideo(FileVideo):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._file: Any = tifffile.TiffFile(path)
        weakref.finalize(self, self._file.close)
        self._file.filehandle.set_lock(True)
        try:
            self._read_header()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._file.close()

    def _read_header(self) -> None:
        first, pages = self._file.pages.first, len(self._file.pages)
        imagej = self._file.imagej_metadata or {}
        if sum(imagej.get(axis, 1) > 1 for axis in ("channels", "slices", "frames")) > 1:
            raise InputError(f"{self.path}: is a hyperstack; save one channel and one slice as a stack")
        promised = imagej.get("images", pages)
        # Past 4 GB, ImageJ writes one page and the other frames' pixels straight after its own.
        self._is_one_block = pages == 1 and promised > 1 and first.is_contiguous
        if self._is_one_block:
            pages = min(promised, (self._file.filehandle.size - first.dataoffsets[0]) // first.nbytes)
        elif not self._is_whole(self._file.pages[-1]):
            self.cut_short = f"it breaks off after {pages - 1} frames"
            pages -= 1
        if pages < promised and not self.cut_short:
            self.cut_short = f"it holds {pages} of {promised} frames"
        if self.cut_short and pages < 1:
            raise InputError(f"{self.path}: is cut short: no frame is whole")
        self._describe(first.imagelength, first.imagewidth, pages)
        if imagej.get("finterval", 0) > 0 and (unit := SECONDS.get(imagej.get("tunit", "s"))):
            self.rate = 1 / (imagej["finterval"] * unit)
        elif imagej.get("fps", 0) > 0:
            self.rate = float(imagej["fps"])

    def _is_whole(self, last: Any) -> bool:
        """Whether the last page found has all its pixels, and points to no further page."""
        handle, layout = self._file.filehandle, self._file.tiff
        handle.seek(self._file.pages.next_page_offset)
        ends = np.add(last.dataoffsets, last.databytecounts)
        return handle.read(layout.offsetsize) == bytes(layout.offsetsize) and ends.max() <= handle.size

    def _read(self, index: int) -> Array:
        handle = self._file.filehandle
        with handle.lock:
            page = self._file.pages[0 if self._is_one_block else index]
            if self._is_one_block:
                handle.seek(page.dataoffsets[0] + index * page.nbytes)
                pixels = handle.read_array(self._file.byteorder + page.dtype.char, page.size)
                return _grey(pixels.reshape(page.shape), page, self.path)
        return read_page(page, self.path)


def read_page(page: Any, path: Path) -> Array:
    check_frame_size(
        path, page.imagelength * page.imagedepth, page.imagewidth * -(-page.samplesperpixel // 4)
    )
    return _grey(page.asarray(maxworkers=1), page, path)


def _grey(pixels: Array, page: Any, path: Path) -> Array:
    if page.axes.startswith("S"):
        pixels = np.moveaxis(pixels, 0, -1)
    if page.photometric == tifffile.PHOTOMETRIC.PALETTE and page.colormap is not None:
        return (LUMA_WEIGHTS @ page.colormap / 257 + 0.5).astype(np.uint8)[pixels]
    grey = to_grey(pixels, path)
    if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE and grey.dtype.kind == "u":
        return (1 << page.bitspersample) - 1 - grey
    return grey
