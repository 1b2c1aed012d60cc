"""NRRD, attached or detached. An axis that is not in space lists volumes, or a segmentation's layers."""

from __future__ import annotations

import io
import math
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import nrrd
import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats.input import check_file
from foveate.formats.scans import blocks
from foveate.formats.scans.volume import (
    MILLIMETRES,
    Phase,
    Volume,
    affine_of,
    checked_grid,
    checked_shape,
    readers,
)
from foveate.organs.image.scan import Grid

_TO_LPS = {"ras": (-1, -1, 1), "las": (1, -1, 1), "lps": (1, 1, 1), "scanner-xyz": (1, 1, 1)}
_TYPES = {"f4": "float", "f8": "double"}
_LINE_BYTES = 1 << 20
_WIDEST_VOXEL_BYTES = 8
_SKIPS = "line skip", "lineskip", "byte skip", "byteskip"


def volumes(path: Path) -> list[Volume]:
    with path.open("rb") as file:
        # As text, because pynrrd would drop the accents from segment names.
        lines = (line.decode(errors="replace") for line in iter(partial(file.readline, _LINE_BYTES), b""))
        header = nrrd.read_header(lines)
        start = file.tell()
    sizes, spatial = [int(size) for size in header["sizes"]][::-1], _spatial_axes(path, header)[::-1]
    count = math.prod(size for size, is_spatial in zip(sizes, spatial, strict=True) if not is_spatial)
    shape = checked_shape(path, np.compress(spatial, sizes).tolist(), count)
    detached = header.get("data file", header.get("datafile"))
    files = (path, path.parent / detached) if detached else (path,)
    check_file(files[-1])

    def read_all() -> Array:
        stored = _read_voxels(path, files[-1], header, start)
        return stored.transpose(np.argsort(spatial, kind="stable")).reshape(count, *shape)

    grid = _grid(path, header, shape)
    between = [size for size in header.get("spacings", []) if size > 0]
    spacing = (between[2], between[1], between[0]) if len(between) == 3 else None
    phase = Phase("") if count > 1 else None
    return [
        Volume(shape, grid, read, files, f"volume {number}", fields=header, spacing=spacing, phase=phase)
        for number, read in enumerate(readers(read_all, count), 1)
    ]


def write(path: Path, voxels: Array, grid: Grid, fields: Mapping[str, str] | None = None) -> None:
    """`voxels` may have a last axis of layers. pynrrd writes only ASCII, so the header is made here."""
    vectors = ["({:.17g},{:.17g},{:.17g})".format(*column) for column in grid.affine[:3].T]
    layered = voxels.ndim - 3
    lines = [
        "NRRD0004",
        f"type: {_TYPES.get(voxels.dtype.str[1:], voxels.dtype.name)}",
        f"dimension: {voxels.ndim}",
        "space: left-posterior-superior",
        f"sizes: {' '.join(map(str, voxels.shape[::-1]))}",
        f"space directions: {'none ' * layered}{' '.join(vectors[2::-1])}",
        f"kinds: {'list ' * layered}domain domain domain",
        "endian: little",
        "encoding: gzip",
        f"space origin: {vectors[3]}",
        *(f"{key}:={escaped(value)}" for key, value in (fields or {}).items()),
    ]
    path.write_bytes("\n".join([*lines, "", ""]).encode() + blocks.deflated(blocks.little_endian(voxels)))


def escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace("\r", " ").replace("\n", "\\n")


def unescaped(text: str) -> str:
    return "\\".join(part.replace("\\n", "\n") for part in text.split("\\\\"))


def _read_voxels(path: Path, data_path: Path, header: dict[str, Any], start: int) -> Array:
    """pynrrd unpacks gzip slowly and with no bound, so it is handed the unpacked bytes."""
    if header["encoding"] in ("gzip", "gz") and not any(map(header.get, _SKIPS)):
        most = math.prod(map(int, header["sizes"])) * _WIDEST_VOXEL_BYTES
        unpacked = io.BytesIO(blocks.inflated(data_path, start if data_path == path else 0, most))
        layout = {key: header[key] for key in ("dimension", "type", "sizes", "endian") if key in header}
        voxels = nrrd.read_data(layout | {"encoding": "raw"}, unpacked, index_order="C")
        if unpacked.read(1):
            raise InputError(f"{path}: holds more voxels than its header states")
        return voxels
    with path.open("rb") as file:
        file.seek(start)
        return nrrd.read_data(header, file, str(path), index_order="C")


def _directions(header: Mapping[str, Any]) -> list[Array | None]:
    stated = header.get("space directions", [])
    return [None if step is None or np.isnan(step).all() else np.asarray(step, float) for step in stated]


def _spatial_axes(path: Path, header: Mapping[str, Any]) -> list[bool]:
    kinds = [kind.lower() for kind in header.get("kinds", ["domain"] * len(header["sizes"]))]
    if any("color" in kind or kind == "complex" for kind in kinds):
        raise InputError(f"{path}: holds colours or complex numbers, not grey values")
    if directions := _directions(header):
        spatial = [step is not None and bool(step[:3].any()) for step in directions]
    else:
        spatial = [kind in ("domain", "space", "???", "none") for kind in kinds]
    return [is_spatial and sum(spatial[:axis]) < 3 for axis, is_spatial in enumerate(spatial)]


def _grid(path: Path, header: Mapping[str, Any], shape: tuple[int, int, int]) -> Grid | None:
    steps = [step[:3] for step in _directions(header) if step is not None and step[:3].any()][:3]
    if len(steps) < 3:
        return None
    # ITK leaves the space of its 4D images unnamed, and means LPS.
    space = header.get("space", "lps").lower().removesuffix("-time")
    initials = "".join(word[:1] for word in space.split("-"))
    signs = _TO_LPS.get(space) or _TO_LPS.get(space[:3]) or _TO_LPS.get(initials) or _TO_LPS["lps"]
    units = [MILLIMETRES.get(unit.lower() or "mm") for unit in header.get("space units", ["mm"] * 3)[:3]]
    if None in units:
        raise InputError(f"{path}: its space units are no known length")
    scale = np.multiply(signs, np.array(units, float))
    origin = np.asarray(header.get("space origin", [0, 0, 0]))[:3]
    return checked_grid(path, shape, affine_of(steps[::-1] * scale, origin * scale))
