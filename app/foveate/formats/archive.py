"""The container of studies and models: a zip of a JSON header and named arrays, with no pickle."""

from __future__ import annotations

import json
import math
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats import limits
from foveate.formats.input import check_file, reading
from foveate.formats.output import replacing

Header = dict[str, Any]
Contents = tuple[Header, dict[str, Array]]
Migration = Callable[[Header, dict[str, Array]], Contents]

_HEADER, _ARRAY = "header.json", ".npy"


def write_archive(
    path: Path,
    kind: str,
    version: int,
    header: Mapping[str, Any],
    arrays: Mapping[str, Array],
    inputs: Iterable[Path] = (),
) -> None:
    """The same contents give the same bytes. `kind` is a noun for messages, such as "study"."""
    text = json.dumps({"foveate": kind, "version": version, "header": header}, indent=1).encode()
    # What could not be read back must not replace a file that can.
    _check_sizes(path, len(text), sum(array.nbytes + 256 for array in arrays.values()))
    with (
        replacing(path, inputs) as partial,
        zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        with archive.open(_HEADER, "w") as member:
            member.write(text)
        for name, array in arrays.items():
            with archive.open(name + _ARRAY, "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)


def read_archive(
    path: Path, kind: str, version: int, migrations: Mapping[int, Migration] | None = None
) -> Contents:
    """The contents as `version` lays them out. `migrations[n]` turns version n into version n + 1."""
    with _opened(path, kind, version) as (archive, stored_version, header):
        arrays = {}
        for entry in archive.infolist():
            if entry.filename.endswith(_ARRAY):
                with archive.open(entry) as member:
                    arrays[entry.filename.removesuffix(_ARRAY)] = _read_array(member, entry.file_size)
        for old in range(stored_version, version):
            if not migrations or old not in migrations:
                raise InputError(f"{path}: is a {kind} of version {stored_version}, which is no longer read")
            header, arrays = migrations[old](header, arrays)
        return header, arrays


def read_header(path: Path, kind: str, version: int) -> Header:
    """The header alone, as it was stored."""
    with _opened(path, kind, version) as (_, _, header):
        return header


@contextmanager
def _opened(path: Path, kind: str, version: int) -> Iterator[tuple[zipfile.ZipFile, int, Header]]:
    check_file(path)
    if not zipfile.is_zipfile(path):
        raise InputError(f"{path}: is not a Foveate {kind}, or is cut short")
    with reading(path, f"the {kind}"), zipfile.ZipFile(path) as archive:
        if _HEADER not in archive.namelist():
            raise InputError(f"{path}: is not a Foveate {kind}")
        unpacked = sum(entry.file_size for entry in archive.infolist())
        header_bytes = archive.getinfo(_HEADER).file_size
        _check_sizes(path, header_bytes, unpacked - header_bytes)
        with archive.open(_HEADER) as member:
            stored = json.loads(member.read(header_bytes))
        if stored["foveate"] != kind:
            raise InputError(f"{path}: is a Foveate {stored['foveate']!s:.40}, not the {kind} that is needed")
        if stored["version"] > version:
            raise InputError(f"{path}: was saved by a newer Foveate; update Foveate to open it")
        yield archive, int(stored["version"]), dict(stored["header"])


def _check_sizes(path: Path, header_bytes: int, array_bytes: int) -> None:
    limits.check(path, "bytes in its header", header_bytes, limits.ARCHIVE_HEADER_BYTES)
    limits.check(path, "bytes when unpacked", header_bytes + array_bytes, limits.UNPACKED_BYTES)


def _read_array(member: IO[bytes], size: int) -> Array:
    """numpy allocates whatever shape an array states, so that is first held against the member's size."""
    np.lib.format.read_magic(member)
    shape, _, dtype = np.lib.format.read_array_header_1_0(member)
    if dtype.hasobject or member.tell() + math.prod(shape) * dtype.itemsize != size:
        raise ValueError("an array is not what its header states")
    member.seek(0)
    return np.lib.format.read_array(member, allow_pickle=False)
