"""Organ surfaces as binary STL and PLY, in patient millimetres."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from foveate.errors import InputError
from foveate.formats.output import replacing
from foveate.organs.surface import Surface

SURFACE_FORMATS = {".stl": "STL", ".ply": "PLY"}
_SPACE = "Foveate surface in mm. SPACE=LPS"  # 3D Slicer looks for these last words.


def write_surface(path: Path | str, surface: Surface, *, inputs: Iterable[Path] = ()) -> None:
    """As STL or PLY, by the ending."""
    path = Path(path)
    if path.suffix.lower() not in SURFACE_FORMATS:
        raise InputError(f"{path}: a surface is written as {' or '.join(SURFACE_FORMATS)}")
    if not len(surface.triangles):
        raise InputError(f"{path}: the organ is empty, so it has no surface")
    parts = _stl(surface) if path.suffix.lower() == ".stl" else _ply(surface)
    with replacing(path, inputs) as partial, partial.open("wb") as file:
        file.writelines(parts)


def _stl(surface: Surface) -> list[bytes]:
    facets = np.zeros(
        len(surface.triangles), [("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")]
    )
    facets["corners"] = corners = surface.vertices.take(surface.triangles, axis=0)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    facets["normal"] = normals / np.sqrt(np.einsum("ij,ij->i", normals, normals)).clip(1e-20)[:, None]
    return [_SPACE.ljust(80).encode(), len(facets).to_bytes(4, "little"), facets.tobytes()]


def _ply(surface: Surface) -> list[bytes]:
    header = [
        *("ply", "format binary_little_endian 1.0", f"comment {_SPACE}"),
        *(f"element vertex {len(surface.vertices)}", *(f"property float {axis}" for axis in "xyz")),
        *(f"element face {len(surface.triangles)}", "property list uchar int vertex_indices", "end_header\n"),
    ]
    faces = np.empty(len(surface.triangles), [("count", "u1"), ("corners", "<i4", 3)])
    faces["count"], faces["corners"] = 3, surface.triangles
    return ["\n".join(header).encode(), surface.vertices.astype("<f4").tobytes(), faces.tobytes()]
