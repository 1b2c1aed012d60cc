"""A bone's surface from an OBJ, STL or PLY file."""

from __future__ import annotations

import gzip
from io import BytesIO
from pathlib import Path

import numpy as np

from foveate.errors import InputError
from foveate.formats import limits
from foveate.formats.input import check_file, reading
from foveate.markers.bones.skeleton import Mesh

MESH_ENDINGS = ".obj", ".stl", ".ply"
MESH_BYTES = 1 << 30


def read_mesh(path: Path) -> Mesh:
    """The file may be packed with gzip. Materials and other files that it names are not read."""
    name = path.name.lower()
    if (ending := Path(name.removesuffix(".gz")).suffix) not in MESH_ENDINGS:
        raise InputError(f"{path}: a mesh is read from OBJ, STL or PLY")
    check_file(path)
    import trimesh

    with reading(path, "the mesh"):
        with gzip.open(path) if name.endswith(".gz") else path.open("rb") as file:
            contents = file.read(MESH_BYTES + 1)
        limits.check(path, "bytes", len(contents), MESH_BYTES)
        loaded = trimesh.load_mesh(
            BytesIO(contents), file_type=ending[1:], process=False, skip_materials=True
        )
        mesh = Mesh(np.asarray(loaded.vertices), np.asarray(loaded.faces))
        corners = mesh.vertices[mesh.triangles] if len(mesh.triangles) else np.zeros(1)
    if not (np.isfinite(mesh.vertices).all() and np.ptp(corners)):
        raise InputError(f"{path}: holds no surface")
    return mesh
