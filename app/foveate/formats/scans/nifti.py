"""NIfTI-1 and NIfTI-2, as one file or a .hdr and .img pair. nibabel interprets the header."""

from __future__ import annotations

import io
import math
import re
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from nibabel.nifti1 import Nifti1Extension, Nifti1Header
from nibabel.nifti2 import Nifti2Header

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats.input import check_file
from foveate.formats.scans import blocks
from foveate.formats.scans.values import rescaled
from foveate.formats.scans.volume import (
    MILLIMETRES,
    Volume,
    checked_grid,
    checked_shape,
    is_upright,
    same_grid,
)
from foveate.organs.image.scan import Grid, Scan
from foveate.progress import Progress

_RAS_TO_LPS = np.diag([-1.0, -1, 1, 1])
_REVERSED = [2, 1, 0, 3]  # NIfTI counts (column, row, slice)
_UNITS = {1: MILLIMETRES["m"], 3: MILLIMETRES["um"]}
_COMMENT, _EXTENSION_BYTES = 6, 1 << 22
_PLACING = (
    *("qform_code", "quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
    *("sform_code", "srow_x", "srow_y", "srow_z", "pixdim", "xyzt_units"),
)


def volumes(path: Path) -> list[Volume]:
    header_path = _partner(path, "img", "hdr")
    header, data_path = _read_header(header_path), _partner(header_path, "hdr", "img")
    check_file(data_path)
    sizes = [int(size) for size in header.get_data_shape()]
    count = math.prod(sizes[3:])
    shape = checked_shape(path, sizes[:3][::-1], count)
    dtype, start = header.get_data_dtype(), int(header["vox_offset"])
    if dtype.kind not in "iuf":
        raise InputError(f"{path}: holds colours or complex numbers, not grey values")
    if data_path == header_path:
        start = max(start, header.single_vox_offset)
    slope, intercept = header.get_slope_inter()
    is_gzip, size = data_path.suffix.lower() != ".img" and blocks.is_gzip(data_path), math.prod(shape)
    blocks.check_holds(data_path, start + count * size * dtype.itemsize, is_gzip)

    def read(index: int, progress: Progress) -> Array:
        read_block: Any = partial(blocks.read_deflated, may_go_on=True) if is_gzip else blocks.read_bare
        stored = read_block(data_path, start + index * size * dtype.itemsize, shape, dtype)
        return rescaled(stored, slope or 1, intercept or 0)

    files, fields = tuple(dict.fromkeys((header_path, data_path))), {"comment": _comment(header_path, header)}
    between = np.abs(header["pixdim"][1:4]).astype(float) * _unit(header)
    spacing = (float(between[2]), float(between[1]), float(between[0])) if (between > 0).all() else None
    return [
        Volume(shape, grid, partial(read, index), files, title, fields=fields, spacing=spacing)
        for placing, grid in _placings(path, header, shape).items()
        for index in range(count)
        for title in [", ".join(filter(None, (placing, f"time point {index + 1}" * (count > 1))))]
    ]


def write(path: Path, voxels: Array, grid: Grid, like: Scan, comment: str = "") -> None:
    """If `like` came from NIfTI its placing is copied, so that every program overlays the two alike."""
    header = (Nifti1Header if max(voxels.shape) < 1 << 15 else Nifti2Header)(endianness="<")
    header.set_data_shape(voxels.shape[::-1])
    header.set_data_dtype(voxels.dtype)
    header.set_slope_inter(1, 0)
    if source := _placing_of(like, grid, is_labels=bool(comment)):
        for name in _PLACING:
            header[name] = source[name]
    else:
        affine = (_RAS_TO_LPS @ grid.affine)[:, _REVERSED]
        # A qform cannot hold a gantry tilt, and would put the slices elsewhere.
        header.set_qform(affine, code=int(is_upright(grid)))
        header.set_sform(affine, code=1)
        header.set_xyzt_units("mm")
    if comment:
        header.extensions.append(Nifti1Extension(_COMMENT, comment.encode()))
    stream = io.BytesIO()
    header.write_to(stream)
    parts = stream.getvalue(), blocks.little_endian(voxels)
    with path.open("wb") as file:
        file.writelines([blocks.deflated(*parts)] if path.suffix.lower() == ".gz" else parts)


def _partner(path: Path, ending: str, other: str) -> Path:
    def swap(match: re.Match[str]) -> str:
        return other.upper() if match[0].isupper() else other

    return path.with_name(re.sub(rf"(?<=\.){ending}(?=(\.gz)?$)", swap, path.name, flags=re.I))


def _read_header(path: Path) -> Any:
    check_file(path)
    with blocks.open_bytes(path) as file:
        start = file.read(Nifti2Header.sizeof_hdr)
    for kind in (Nifti1Header, Nifti2Header):
        for order, code in (("little", "<"), ("big", ">")):
            if start[:4] == kind.sizeof_hdr.to_bytes(4, order) and len(start) >= kind.sizeof_hdr:  # type: ignore[arg-type]
                header = kind(start[: kind.sizeof_hdr], code, check=False)
                if not header["magic"].item().startswith((b"n+", b"ni")):
                    raise InputError(f"{path}: is Analyze, which does not say where left and right are")
                return header
    raise InputError(f"{path}: is not NIfTI, or is cut short")


def _comment(path: Path, header: Any) -> str:
    """The first extension, if it is text."""
    room = int(header["vox_offset"]) - header.sizeof_hdr
    with blocks.open_bytes(path) as file:
        file.seek(header.sizeof_hdr)
        extensions = file.read(min(max(room, 0), _EXTENSION_BYTES))
    if len(extensions) < 12 or not extensions[0]:
        return ""
    size, code = np.frombuffer(extensions, header.endianness + "i4", 2, 4).tolist()
    return extensions[12 : 4 + size].rstrip(b"\0").decode(errors="replace") if code == _COMMENT else ""


def _unit(header: Any) -> float:
    return _UNITS.get(int(header["xyzt_units"]) & 7, 1.0)


def _placings(path: Path, header: Any, shape: tuple[int, int, int]) -> dict[str, Grid | None]:
    """The sform, or else the qform. Where they contradict each other, both: the user must choose."""
    header = header.copy()
    steps = np.abs(header["pixdim"][1:4])
    header["pixdim"][:4] = -1 if header["pixdim"][0] < 0 else 1, *np.where(steps > 0, steps, 1)
    affines = [header.get_sform()] if header["sform_code"] > 0 else []
    if header["qform_code"] > 0 and (affines or steps[: int(header["dim"][0])].all()):
        affines.append(header.get_qform())
    scale = np.diag([_unit(header)] * 3 + [1])
    grids = [checked_grid(path, shape, (scale @ _RAS_TO_LPS @ affine)[:, _REVERSED]) for affine in affines]
    if len(grids) == 2 and (
        conflict := _conflict(grids[0].affine[:3, :3], grids[1].affine[:3, :3], steps.all())
    ):
        first = f"as its sform says, which conflicts with its qform on {conflict}"
        return {first: grids[0], "as its qform says": grids[1]}
    return {"": grids[0] if grids else None}


def _conflict(first: Array, second: Array, has_sizes: bool) -> str:
    """A shift or a slight turn between the two is a registration, and is no conflict."""
    sizes = np.linalg.norm([first, second], axis=1)
    if np.linalg.det(first) * np.linalg.det(second) < 0:
        return "left and right"
    if ((first * second).sum(axis=0) / sizes.prod(axis=0)).min() < math.sqrt(0.5):
        return "the directions"
    same_volume = math.isclose(np.linalg.det(first), np.linalg.det(second), rel_tol=0.01)
    return (
        "the voxel size"
        if has_sizes and not same_volume and not np.allclose(sizes[0], sizes[1], rtol=0.01)
        else ""
    )


def _placing_of(scan: Scan, grid: Grid, is_labels: bool) -> Any:
    if not scan.files or not re.search(r"\.(nii|hdr)(\.gz)?$", scan.files[0].name, re.I):
        return None
    try:
        header = _read_header(scan.files[0])
        stated = _placings(scan.files[0], header, grid.shape).get("")
    except InputError:  # The scan's file has gone since it was read.
        return None
    if not scan.is_oriented:  # Each program guesses the directions, and must guess the same for both.
        return header if is_labels else None
    return header if stated and same_grid(stated, grid) else None
