"""Blocks of voxels in a file, bare or deflated.

libdeflate unpacks and ISA-L packs. Each is several times as fast as zlib, and ISA-L fifty times on labels.
"""

from __future__ import annotations

import gzip
import io
import math
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, Literal

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError

_GZIP = b"\x1f\x8b"
_BEST_RATIO = 1032  # that deflate can reach


def is_gzip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == _GZIP


def open_bytes(path: Path) -> gzip.GzipFile | IO[bytes]:
    return gzip.open(path) if is_gzip(path) else path.open("rb")


def check_holds(path: Path, size: int, is_deflated: bool = False) -> None:
    """Refuse, before anything is allocated, a header that promises more than the file can hold."""
    if size > path.stat().st_size * (_BEST_RATIO if is_deflated else 1):
        raise InputError(f"{path}: is cut short: it holds fewer voxels than its header states")


def read_bare(path: Path, offset: int, shape: tuple[int, ...], dtype: np.dtype) -> Array:
    check_holds(path, offset + math.prod(shape) * dtype.itemsize)
    return np.fromfile(path, dtype, math.prod(shape), offset=offset).reshape(shape)


def read_deflated(
    path: Path, offset: int, shape: tuple[int, ...], dtype: np.dtype, start: int = 0, may_go_on: bool = False
) -> Array:
    """The block lies `offset` bytes into a gzip or zlib stream, which begins at `start` in the file."""
    from imagecodecs import DeflateError, deflate_decode, gzip_decode

    size = math.prod(shape) * dtype.itemsize
    check_holds(path, offset + size, is_deflated=True)
    packed: Any = memoryview(path.read_bytes())[start:]
    is_zlib = packed[:2] != _GZIP
    if is_zlib or int.from_bytes(packed[-4:], "little") == offset + size:
        block = np.empty(offset + size, np.uint8)
        with suppress(DeflateError):
            if len((deflate_decode if is_zlib else gzip_decode)(packed, out=block.data)) == len(block):
                return block[offset:].view(dtype).reshape(shape)
    # One volume of several, or gzip in several members, has to be streamed.
    with gzip.open(io.BytesIO(packed)) as stream, suppress(EOFError, gzip.BadGzipFile):
        stream.seek(offset)
        data = stream.read(size)
        end = stream.seek(0, io.SEEK_END)  # The checksum is there.
        if len(data) == size and (may_go_on or end == offset + size):
            return np.frombuffer(data, dtype).reshape(shape)
    raise InputError(f"{path}: is cut short or damaged: its voxels do not unpack")


def deflated(*parts: Any, wrapping: Literal["gzip", "zlib"] = "gzip") -> bytes:
    from isal import isal_zlib

    stream = isal_zlib.compressobj(1, wbits=isal_zlib.MAX_WBITS + 16 * (wrapping == "gzip"))
    return b"".join([*map(stream.compress, parts), stream.flush()])


def little_endian(voxels: Array) -> memoryview:
    return np.ascontiguousarray(voxels, voxels.dtype.newbyteorder("<")).reshape(-1).view(np.uint8).data
