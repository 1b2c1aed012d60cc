"""ITK's MetaImage: lines of `key = value`, then the voxels (.mha) or the name of their file (.mhd)."""

from __future__ import annotations

import math
from functools import partial
from pathlib import Path

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats.input import check_file
from foveate.formats.scans import blocks
from foveate.formats.scans.volume import Phase, Volume, affine_of, checked_grid, checked_shape, readers
from foveate.organs.image.scan import Grid

_TYPES = {
    **{"MET_CHAR": "i1", "MET_UCHAR": "u1", "MET_SHORT": "i2", "MET_USHORT": "u2"},
    **{"MET_INT": "i4", "MET_UINT": "u4", "MET_LONG": "i4", "MET_ULONG": "u4"},
    **{"MET_LONG_LONG": "i8", "MET_ULONG_LONG": "u8", "MET_FLOAT": "f4", "MET_DOUBLE": "f8"},
}
_SYNONYMS = {
    **dict.fromkeys(("Position", "Origin"), "Offset"),
    **dict.fromkeys(("Orientation", "Rotation"), "TransformMatrix"),
    "ElementByteOrderMSB": "BinaryDataByteOrderMSB",
}
_HEADER_BYTES = 1 << 20


def volumes(path: Path) -> list[Volume]:
    header, start = _read_header(path)
    sizes = [int(size) for size in header["DimSize"].split()]
    count = math.prod(sizes[3:])
    shape = checked_shape(path, sizes[:3][::-1], count)
    if int(header.get("ElementNumberOfChannels", 1)) != 1:
        raise InputError(f"{path}: holds colours or vectors, not grey values")
    source = header["ElementDataFile"]
    if source.upper().split()[0] == "LIST" or "%" in source or not _is_set(header, "BinaryData", "True"):
        raise InputError(f"{path}: keeps its voxels as text or in a file for each slice; save it as .mha")
    files = (path,) if source.upper() == "LOCAL" else (path, path.parent / source)
    check_file(files[-1])
    read_all = partial(_read_voxels, files[-1], header, start if len(files) == 1 else 0, (count, *shape))
    slope = float(header.get("ElementToIntensityFunctionSlope", 1))
    intercept = float(header.get("ElementToIntensityFunctionOffset", 0))
    grid = _grid(path, header, shape, len(sizes))
    modality = {"MET_MOD_CT": "CT", "MET_MOD_MR": "MR"}.get(header.get("Modality", ""), "")
    phase = Phase("") if count > 1 else None
    return [
        Volume(shape, grid, read, files, f"volume {number}", modality, fields=header, phase=phase)
        for number, read in enumerate(readers(read_all, count, slope, intercept), 1)
    ]


def write(path: Path, voxels: Array, grid: Grid, comment: str = "") -> None:
    def text(numbers: Array) -> str:
        return " ".join(f"{number:.17g}" for number in numbers.ravel())

    steps = grid.affine[:3, 2::-1].T
    spacing = np.linalg.norm(steps, axis=1)
    data = blocks.deflated(blocks.little_endian(voxels), wrapping="zlib")
    header = {
        "ObjectType": "Image",
        "NDims": 3,
        "BinaryData": True,
        "BinaryDataByteOrderMSB": False,
        "CompressedData": True,
        "CompressedDataSize": len(data),
        "TransformMatrix": text(steps / spacing[:, None]),
        "Offset": text(grid.origins[0]),
        "ElementSpacing": text(spacing),
        "DimSize": text(np.array(voxels.shape[::-1])),
        **({"comment": comment} if comment else {}),
        "ElementType": next(name for name, code in _TYPES.items() if code == voxels.dtype.str[1:]),
        "ElementDataFile": "LOCAL",
    }
    path.write_bytes("".join(f"{key} = {value}\n" for key, value in header.items()).encode() + data)


def _read_header(path: Path) -> tuple[dict[str, str], int]:
    header: dict[str, str] = {}
    with path.open("rb") as file:
        while "ElementDataFile" not in header and (line := file.readline(_HEADER_BYTES - file.tell())):
            key, _, value = (part.strip() for part in line.decode("utf-8-sig", "replace").partition("="))
            header[_SYNONYMS.get(key, key)] = value
        if not all(header.get(key) for key in ("DimSize", "ElementType", "ElementDataFile")):
            raise InputError(f"{path}: is not MetaImage, or is cut short")
        return header, file.tell()


def _is_set(header: dict[str, str], key: str, default: str = "False") -> bool:
    return header.get(key, default)[:1] in ("T", "t", "1")


def _read_voxels(path: Path, header: dict[str, str], start: int, shape: tuple[int, ...]) -> Array:
    dtype = np.dtype("<>"[_is_set(header, "BinaryDataByteOrderMSB")] + _TYPES[header["ElementType"]])
    size, skipped = math.prod(shape) * dtype.itemsize, int(header.get("HeaderSize", 0))
    if not _is_set(header, "CompressedData"):
        start = max(path.stat().st_size - size, start) if skipped < 0 else skipped or start
        blocks.check_holds(path, start + size)
        return np.fromfile(path, dtype, math.prod(shape), offset=start).reshape(shape)
    return np.frombuffer(blocks.inflated(path, max(start, skipped), size), dtype).reshape(shape)


def _grid(path: Path, header: dict[str, str], shape: tuple[int, int, int], axes: int) -> Grid | None:
    def numbers(key: str, default: Array) -> Array:
        return np.array(header[key].split(), float).reshape(default.shape) if key in header else default

    if axes < 3 or not {"ElementSpacing", "ElementSize"} & header.keys():
        return None
    spacing = numbers("ElementSpacing", numbers("ElementSize", np.ones(axes)))
    steps = numbers("TransformMatrix", np.eye(axes)) * spacing[:, None]
    return checked_grid(path, shape, affine_of(steps[2::-1, :3], numbers("Offset", np.zeros(axes))[:3]))
