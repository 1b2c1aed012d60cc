"""Blocks of voxels in a file, bare or deflated. libdeflate is about three times as fast as zlib."""

from __future__ import annotations

import gzip
import math
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError

_BEST_RATIO = 1032  # that deflate can reach


def is_gzip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def open_bytes(path: Path) -> gzip.GzipFile | IO[bytes]:
    return gzip.open(path) if is_gzip(path) else path.open("rb")


def check_holds(path: Path, size: int, is_deflated: bool = False) -> None:
    """Refuse, before anything is allocated, a header that promises more than the file can hold."""
    if size > path.stat().st_size * (_BEST_RATIO if is_deflated else 1):
        raise InputError(f"{path}: is cut short: it holds fewer voxels than its header states")


def read_bare(path: Path, offset: int, shape: tuple[int, ...], dtype: np.dtype) -> Array:
    check_holds(path, offset + math.prod(shape) * dtype.itemsize)
    return np.fromfile(path, dtype, math.prod(shape), offset=offset).reshape(shape)


def read_gzipped(path: Path, offset: int, shape: tuple[int, ...], dtype: np.dtype) -> Array:
    """`offset` counts unpacked bytes."""
    from imagecodecs import DeflateError, gzip_decode

    size = math.prod(shape) * dtype.itemsize
    check_holds(path, offset + size, is_deflated=True)
    with path.open("rb") as file:
        file.seek(-4, 2)
        is_whole_file = int.from_bytes(file.read(), "little") == offset + size
    if is_whole_file:
        block = np.empty(offset + size, np.uint8)
        with suppress(DeflateError):  # The stream below names the cause.
            if len(gzip_decode(path.read_bytes(), out=block.data)) == len(block):
                return block[offset:].view(dtype).reshape(shape)
    with gzip.open(path) as stream, suppress(EOFError):
        stream.seek(offset)
        data = stream.read(size)
        stream.seek(0, 2)  # The checksum is at the end.
        if len(data) == size:
            return np.frombuffer(data, dtype).reshape(shape)
    raise InputError(f"{path}: is cut short: it holds fewer voxels than its header states")


def gzipped(data: Any) -> bytes:
    from imagecodecs import gzip_encode

    return bytes(gzip_encode(data, level=1))


def little_endian(voxels: Array) -> Array:
    """The voxels' bytes, as a flat array."""
    return np.ascontiguousarray(voxels, voxels.dtype.newbyteorder("<")).reshape(-1).view(np.uint8)
