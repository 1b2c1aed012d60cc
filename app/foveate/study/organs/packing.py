"""The organs of a study as JSON values and arrays, and back."""

from __future__ import annotations

import math
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats import limits
from foveate.organs.image.mask import Mask, Organ
from foveate.organs.image.scan import Grid, Scan
from foveate.organs.image.turning import as_filed, turn_of, turned
from foveate.study.organs.entry import Colour, Entry, Review, Section
from foveate.study.study import Header

if TYPE_CHECKING:
    from foveate.study.organs.part import OrgansPart

# The attributes that are stored as they are, each with its type.
PART_VALUES = {"case_label": str, "district": str, "is_district_named": bool}
ENTRY_VALUES: dict[str, Any] = {
    **dict.fromkeys(("name", "learnt_as", "state", "doubt", "provenance", "comment"), str),
    **dict.fromkeys(("region", "within", "reviewer", "reviewed_at"), str),
    "is_completed": bool,
    **{"value": int, "is_imported": bool, "is_visible": bool, "opacity": float, "review": Review},
}
GRID_VECTORS = "origins", "row_step", "column_step"


def pack(part: OrgansPart) -> tuple[Header, dict[str, Array]]:
    arrays: dict[str, Array] = {}

    def mask(name: str, whole: Mask) -> Header:
        tight = whole.trimmed()
        arrays[name] = np.packbits(tight.voxels)
        return {
            "array": name,
            "corner": tight.corner.tolist() if tight.voxels.size else [0, 0, 0],
            "size": tight.voxels.shape,
        }

    header = {name: getattr(part, name) for name in PART_VALUES}
    header |= {"shape": part.scan.grid.shape, "reading": part.reading, "removed": sorted(part.removed)}
    grid, header["turn"] = as_filed(part.scan).grid, turn_of(part.scan).tolist()
    header["grid"] = {name: getattr(grid, name).tolist() for name in GRID_VECTORS}
    header["grid"] |= {"thickness": float(grid.thickness), "is_oriented": bool(part.scan.is_oriented)}
    header["organs"] = [
        {
            name: getattr(entry, name)
            for name in (
                *ENTRY_VALUES,
                "stated_method",
                "roi_type",
                "colour",
                "fovea",
                "threshold",
                "quality",
            )
        }
        | {"mask": mask(f"mask{number}", entry.mask), "drawn": mask(f"drawn{number}", entry.drawn)}
        | {"labelled": sorted(entry.labelled), "interpolated": sorted(entry.interpolated)}
        for number, entry in enumerate(part.organs)
    ]
    header["references"] = [
        {"name": organ.name, "value": organ.value, "colour": organ.colour}
        | {"method": organ.method, "roi_type": organ.roi_type}
        | {
            "mask": mask(f"reference{number}", organ.mask),
            "known": organ.known and mask(f"known{number}", organ.known),
        }
        for number, organ in enumerate(part.references)
    ]
    if part.model:
        from foveate.formats.model import pack_model

        header["model"], weights = pack_model(part.model)
        arrays |= {f"model/{name}": array for name, array in weights.items()}
    return header, arrays


def unpack(header: Header, arrays: Mapping[str, Array], part: OrgansPart) -> None:
    """Fill in a part whose scan has just been read. Damage raises ValueError, TypeError or LookupError."""
    shape, unused = part.scan.grid.shape, dict(arrays)
    if tuple(header["shape"]) != shape:
        raise InputError(
            f"{part.reference.path}: has another size than the scan that the study was made from"
        )

    def mask(stored: Header) -> Mask:
        (corner, size), bits = (
            np.array([stored["corner"], stored["size"]], float),
            unused.pop(stored["array"]),
        )
        fits = size.shape == (3,) and ((corner >= 0) & (size >= 0) & (corner + size <= shape)).all()
        if not fits or bits.size != math.ceil(size.prod() / 8):
            raise ValueError("an organ does not fit the scan")
        voxels = np.unpackbits(bits, count=int(size.prod())).reshape(size.astype(int))
        return Mask(shape, corner.astype(int), voxels.view(bool))

    def sections(stored: list[list[int]]) -> frozenset[Section]:
        return frozenset((range(3)[axis], range(shape[axis])[index]) for axis, index in stored)

    for name, kind in PART_VALUES.items():
        setattr(part, name, kind(header[name]))
    if "turn" in header:
        part.scan = turned(part.scan, np.array(header["turn"], float).reshape(3, 3))
    part.removed = frozenset(map(str, header["removed"]))
    part.organs = [
        Entry(
            mask=mask(stored["mask"]),
            drawn=mask(stored["drawn"]),
            colour=_colour(stored["colour"]),
            labelled=sections(stored["labelled"]),
            interpolated=sections(stored["interpolated"]),
            fovea=stored["fovea"] and tuple(float(stored["fovea"][axis]) for axis in range(3)),
            threshold=None if stored["threshold"] is None else float(stored["threshold"]),
            quality=None if stored["quality"] is None else float(stored["quality"]),
            stated_method=str(stored.get("stated_method", "")),
            roi_type=str(stored.get("roi_type", "")),
            **{name: kind(stored[name]) for name, kind in ENTRY_VALUES.items()},
        )
        for stored in header["organs"]
    ]
    if not all(0 < entry.value < 2**31 and 0 <= entry.opacity <= 1 for entry in part.organs):
        raise ValueError("an organ's label value or opacity is out of range")
    part.references = [
        Organ(
            str(one["name"]),
            int(one["value"]),
            mask(one["mask"]),
            _colour(one["colour"]),
            one["known"] and mask(one["known"]),
            str(one.get("method", "")),
            str(one.get("roi_type", "")),
        )
        for one in header["references"]
    ]
    if "model" in header:
        from foveate.formats.model import unpack_model

        weights = {name.removeprefix("model/"): array for name, array in arrays.items()}
        part.model = unpack_model(header["model"], weights)


def blank_scan(header: Header, path: Path) -> Scan:
    """What stands in for the lost scan at `path`. Its voxels are unknown, so no intensity is made up."""
    from foveate.formats.scans.read import scan_name

    if not (stored := header.get("grid")):
        raise InputError(f"{path}: is missing, and this study does not hold the positions of its voxels")
    slices, rows, columns = shape = tuple(map(int, header["shape"]))
    origins, row_step, column_step = vectors = [np.array(stored[name], float) for name in GRID_VECTORS]
    is_whole = [one.shape for one in vectors] == [(slices, 3), (3,), (3,)] and np.isfinite(
        np.vstack(vectors)
    ).all()
    if not (is_whole and np.cross(row_step, column_step).any() and 0 < math.prod(shape) <= limits.VOXELS):
        raise ValueError("its grid is not that of a scan")
    grid = Grid((slices, rows, columns), origins, row_step, column_step, float(stored["thickness"]))
    voxels = np.broadcast_to(np.float32(np.nan), shape)
    return Scan(voxels, grid, scan_name(path), is_oriented=bool(stored["is_oriented"]))


def _colour(stored: Any) -> Colour | None:
    if stored is None:
        return None
    red, green, blue = bytes(map(int, stored))
    return red, green, blue
