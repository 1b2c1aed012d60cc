"""An organ's smooth, watertight surface in patient millimetres."""

from dataclasses import dataclass

import numpy as np

from foveate.arrays import Array
from foveate.organs.cubes import Mesh, march
from foveate.organs.image.mask import Mask
from foveate.organs.image.scan import Grid
from foveate.organs.measures import volume_mm3

SMOOTHING_PASSES = 8
VOLUME_TOLERANCE = 0.004
MOST_CORRECTIONS = 8


@dataclass(frozen=True, eq=False)
class Surface:
    vertices: Array  # (n, 3) float32, in patient space
    triangles: Array  # (m, 3) int32, anticlockwise seen from outside

    def volume(self) -> float:
        """The enclosed volume in mm³, by the divergence theorem."""
        if not len(self.triangles):
            return 0.0
        centred = np.ascontiguousarray((self.vertices - self.vertices[0]).T)
        x, y, z = centred.take(self.triangles.T, axis=1)
        shadows = (x[1] - x[0]) * (y[2] - y[0]) - (x[2] - x[0]) * (y[1] - y[0])
        return float((shadows * z.sum(0)).sum(dtype=float)) / 6


def surface(mask: Mask, grid: Grid) -> Surface:
    """The surface of `mask`, with the mask's volume. It is closed also where the scan cuts the organ."""
    if not mask.voxels.any():
        return Surface(np.zeros((0, 3), np.float32), np.zeros((0, 3), np.int32))
    mesh = march(mask.voxels)
    points, normals = _smoothed(mesh)
    points += mask.corner
    is_mirrored = np.linalg.det(grid.affine) < 0
    triangles = np.ascontiguousarray(mesh.triangles[:, ::-1]) if is_mirrored else mesh.triangles

    # Smoothing cuts corners, which counts in a thin organ. Move the surface along its normals, by
    # the secant method, until the volume is right.
    target = volume_mm3(mask, grid)
    result = Surface(_in_patient(points, grid), triangles)
    error = result.volume() / target - 1
    step = -error * mask.count() / len(points)
    for _ in range(MOST_CORRECTIONS):
        if abs(error) < VOLUME_TOLERANCE:
            break
        points += np.float32(step) * normals
        result = Surface(_in_patient(points, grid), triangles)
        before, error = error, result.volume() / target - 1
        step = float(np.clip(step * error / (before - error), -0.25, 0.25))
    return result


def _smoothed(mesh: Mesh) -> tuple[Array, Array]:
    """The vertices without the voxels' steps, and their unit normals, as voxel indices.

    Averaging also shrinks whatever is curved. Steps are displaced both ways and shrinkage only
    inwards, so the local mean displacement is the shrinkage, and is given back.
    """
    count = len(mesh.vertices)
    both = np.zeros((count, 8), np.float32)  # numpy gathers rows of 32 bytes fastest.
    both[:, :3], both[:, 3:6] = mesh.vertices, mesh.outward
    both = _averaged(both, mesh.neighbours)
    # Round a speck or a thread the averaged directions cancel, and the unaveraged one takes over.
    points, normals = both[:, :3].copy(), both[:, 3:6] + np.float32(0.1) * mesh.outward
    normals /= np.sqrt(np.einsum("ij,ij->i", normals, normals) + np.float32(1e-30))[:, None]
    shrinkage = _averaged(np.einsum("ij,ij->i", mesh.vertices - points, normals), mesh.neighbours)
    return points + shrinkage[:, None] * normals, normals


def _averaged(values: Array, neighbours: Array) -> Array:
    total, gathered = np.empty_like(values), np.empty_like(values)
    for _ in range(SMOOTHING_PASSES):
        total[:] = values
        for others in neighbours:
            total += values.take(others, axis=0, out=gathered, mode="clip")
        np.multiply(total, np.float32(0.2), out=values)
    return values


def _in_patient(points: Array, grid: Grid) -> Array:
    if not grid.is_even:
        return grid.to_patient(points).astype(np.float32)
    affine = grid.affine.astype(np.float32)
    return points @ affine[:3, :3].T + affine[:3, 3]
