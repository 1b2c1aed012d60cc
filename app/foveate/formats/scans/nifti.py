"""NIfTI-1 and NIfTI-2, as one file or a .hdr and .img pair."""

from __future__ import annotations

import io
import math
import re
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from isal import igzip
from nibabel.analyze import AnalyzeHeader
from nibabel.arrayproxy import ArrayProxy
from nibabel.nifti1 import Nifti1Extension, Nifti1Header
from nibabel.nifti2 import Nifti2Header
from nibabel.spatialimages import HeaderDataError

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats.input import check_file
from foveate.formats.scans import blocks
from foveate.formats.scans.volume import (
    MILLIMETRES,
    Phase,
    Volume,
    checked_grid,
    checked_shape,
    is_upright,
    readers,
    same_grid,
)
from foveate.organs.image.scan import Grid, Scan

_RAS_TO_LPS = np.diag([-1.0, -1, 1, 1])
_REVERSED = [2, 1, 0, 3]  # NIfTI counts (column, row, slice)
_UNITS = {1: MILLIMETRES["m"], 3: MILLIMETRES["um"]}
_MILLISECONDS = {8: 1e3, 16: 1.0, 24: 1e-3}
_COMMENT = 6
_HEADER_BYTES = 1 << 24
_SCANNER_SPACE = 1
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
    if header.get_data_dtype().kind not in "iuf":
        raise InputError(f"{path}: holds colours or complex numbers, not grey values")
    if data_path == header_path:
        header.set_data_offset(max(header.get_data_offset(), header.single_vox_offset))
    size = count * math.prod(shape) * header.get_data_dtype().itemsize
    blocks.check_holds(data_path, header.get_data_offset() + size, _is_gzip(data_path))

    def read_all() -> Array:
        with _opened(data_path) as file:
            stored = ArrayProxy(file, header, mmap=False).get_unscaled()
            file.seek(0, io.SEEK_END)  # gzip's checksum is there.
        return stored.T.reshape(count, *shape)

    slope, intercept = header.get_slope_inter()
    reads = readers(read_all, count, slope or 1, intercept or 0)
    files = tuple(dict.fromkeys((header_path, data_path)))
    comments = (one.content.decode(errors="replace") for one in header.extensions if one.code == _COMMENT)
    fields = {"comment": next(comments, ""), "is_registered": header["sform_code"] > _SCANNER_SPACE}
    between = np.abs(header["pixdim"][1:4]).astype(float) * _unit(header)
    spacing = (float(between[2]), float(between[1]), float(between[0])) if (between > 0).all() else None
    period = float(header["pixdim"][4]) * _MILLISECONDS.get(int(header["xyzt_units"]) & 56, 0)
    placings, other = _placings(path, header, shape)
    return [
        Volume(shape, grid, read, files, title, fields=fields, spacing=spacing, phase=phase, other_grid=other)
        for placing, grid in placings.items()
        for index, read in enumerate(reads)
        for title in [", ".join(filter(None, (placing, f"time point {index + 1}" * (count > 1))))]
        for phase in [Phase(placing, index * period if period > 0 else None, placing) if count > 1 else None]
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


def _is_gzip(path: Path) -> bool:
    """By its content, as browsers unpack a download and keep its name. A bare .img may start anyhow."""
    with path.open("rb") as file:
        return path.suffix.lower() != ".img" and file.read(2) == b"\x1f\x8b"


def _opened(path: Path) -> Any:
    return igzip.open(path) if _is_gzip(path) else path.open("rb")


def _read_header(path: Path) -> Any:
    """Unchecked, since nibabel would mend an absent voxel size to 1 mm."""
    check_file(path)
    with _opened(path) as file:
        start = file.read(Nifti2Header.sizeof_hdr)
        kind: Any = next((one for one in (Nifti2Header, Nifti1Header) if one.may_contain_header(start)), None)
        if kind is None and AnalyzeHeader.may_contain_header(start):
            raise InputError(f"{path}: is Analyze, which does not say where left and right are")
        if kind is None:
            raise InputError(f"{path}: is not NIfTI, or is cut short")
        header = kind(start[: kind.sizeof_hdr], check=False)
        start += file.read(min(max(header.get_data_offset() - len(start), 0), _HEADER_BYTES))
    with suppress(HeaderDataError, ValueError), warnings.catch_warnings(action="ignore"):
        return kind.from_fileobj(io.BytesIO(start), check=False)
    return header  # Its extensions are malformed, and the voxels do not depend on them.


def _unit(header: Any) -> float:
    return _UNITS.get(int(header["xyzt_units"]) & 7, 1.0)


def _placings(
    path: Path, header: Any, shape: tuple[int, int, int]
) -> tuple[dict[str, Grid | None], Grid | None]:
    """The sform, or else the qform; and the qform, if the sform is a registration of it.

    Where they contradict each other both are offered, and the user must choose.
    """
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
        return {first: grids[0], "as its qform says": grids[1]}, None
    is_moved = len(grids) == 2 and not same_grid(grids[0], grids[1], within=0.5)
    return {"": grids[0] if grids else None}, grids[1] if is_moved else None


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
        stated = _placings(scan.files[0], header, grid.shape)[0].get("")
    except InputError:  # The scan's file has gone since it was read.
        return None
    if not scan.is_oriented:  # Each program guesses the directions, and must guess the same for both.
        return header if is_labels else None
    return header if stated and same_grid(stated, grid) else None
