"""Deflated blocks of voxels. ISA-L is several times as fast as zlib, and fifty times on labels."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Literal

import numpy as np
from isal import isal_zlib

from foveate.arrays import Array
from foveate.errors import InputError

_BEST_RATIO = 1032  # that deflate can reach
_ANY_WRAPPING = 32 + isal_zlib.MAX_WBITS


def check_holds(path: Path, size: int, is_deflated: bool = False) -> None:
    """Refuse, before anything is allocated, a header that promises more than the file can hold."""
    if size > path.stat().st_size * (_BEST_RATIO if is_deflated else 1):
        raise InputError(f"{path}: is cut short: it holds fewer voxels than its header states")


def inflated(path: Path, start: int, most_bytes: int) -> bytes:
    """The gzip or zlib stream that begins at `start` in the file."""
    stream = isal_zlib.decompressobj(_ANY_WRAPPING)
    data = stream.decompress(memoryview(path.read_bytes())[start:], most_bytes + 1)
    if not stream.eof:
        raise InputError(f"{path}: is cut short or damaged: its voxels do not unpack")
    return data


def deflated(*parts: Any, wrapping: Literal["gzip", "zlib"] = "gzip") -> bytes:
    stream = isal_zlib.compressobj(1, wbits=isal_zlib.MAX_WBITS + 16 * (wrapping == "gzip"))
    return b"".join([*map(stream.compress, parts), stream.flush()])


def little_endian(voxels: Array) -> memoryview:
    return np.ascontiguousarray(voxels, voxels.dtype.newbyteorder("<")).reshape(-1).view(np.uint8).data
