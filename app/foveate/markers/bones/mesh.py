"""A bone's mesh: making it light enough to play, laying it on its markers, and its outline in a view."""

from __future__ import annotations

import numpy as np

from foveate.arrays import Array
from foveate.markers.bones.skeleton import Bone, Mesh, placed, radius
from foveate.markers.camera import Camera
from foveate.markers.deformation.fitting import unit_vectors

MOST_TRIANGLES, NORMAL_SMOOTHING_PASSES = 24_000, 2
UNIT_FACTORS = 1, 0.1, 10, 0.001, 1000, 0.01, 100
RAS_TO_LPS = np.array([-1, -1, 1])
NEAR_SHARE_OF_RADIUS = 0.5


def simplified(mesh: Mesh) -> Mesh:
    """By vertex clustering. It also joins the corners that an STL file repeats for each triangle."""
    points, triangles = mesh.vertices.astype(float), mesh.triangles
    first, second, third = points[triangles].swapaxes(0, 1)
    area = np.linalg.norm(np.cross(second - first, third - first), axis=1).sum() / 2
    cell = np.sqrt(3 * area / MOST_TRIANGLES) * (1 if len(triangles) > MOST_TRIANGLES else 0.01)
    cells = ((points - points.min(0)) / max(cell, 1e-6 * np.ptp(points))).astype(int)
    _, cluster, counts = np.unique(np.ravel_multi_index(cells.T, cells.max(0) + 1), False, True, True)
    vertices = np.transpose([np.bincount(cluster, axis) for axis in points.T]) / counts[:, None]
    triangles = cluster[triangles]
    triangles = triangles[(triangles != np.roll(triangles, 1, axis=1)).all(1)]
    return Mesh(vertices.astype(np.float32), triangles.astype(np.int32))


def laid_on(bone: Bone, mesh: Mesh) -> tuple[Mesh, str]:
    """`mesh` in the unit and the patient axes of the bone's markers, and a note if that took a change.

    Programs save meshes in mm or cm and in LPS or RAS, and say neither. The markers lie at the bone's
    surface, which tells.
    """

    def miss(factors: Array) -> float:
        return float(
            np.median([np.linalg.norm(mesh.vertices * factors - at, axis=1).min() for at in bone.shape])
        )

    ways = [(factor, is_ras) for is_ras in (False, True) for factor in (bone.ct_scale, *UNIT_FACTORS)]
    size = np.ptp(mesh.vertices, axis=0).max()
    # A mesh far too large or small may pass near the markers by chance.
    ways = ways[:1] + [way for way in ways if 1 < way[0] * size / radius(bone.shape) < 100]
    misses = np.array([miss(factor * RAS_TO_LPS**is_ras) for factor, is_ras in ways])
    best = int(np.argmax(misses <= 2 * misses.min()))
    is_near = misses[best] < NEAR_SHARE_OF_RADIUS * radius(bone.shape)
    factor, is_ras = ways[best if is_near else 0]
    changes = [f"multiplied by {factor:g}"] * (factor != bone.ct_scale) + ["turned from RAS to LPS"] * is_ras
    note = f"The mesh was {' and '.join(changes)} to lie on the markers of {bone.name}." if changes else ""
    if not is_near:
        note = f"The mesh lies away from the markers of {bone.name}. Are both from the same CT scan?"
    return Mesh((mesh.vertices * factor * RAS_TO_LPS**is_ras).astype(np.float32), mesh.triangles), note


class Outline:
    """The curves along which a mesh turns away from a camera. X-rays show just these as borders.

    They follow smoothed normals, so a rough CT surface is not covered in specks.
    """

    def __init__(self, mesh: Mesh) -> None:
        self.mesh, corners = mesh, mesh.triangles.ravel()
        first, second, third = mesh.vertices[mesh.triangles].astype(float).swapaxes(0, 1)
        of_faces = np.cross(second - first, third - first)
        for _ in range(NORMAL_SMOOTHING_PASSES):
            normals = np.transpose(
                [np.bincount(corners, axis.repeat(3), len(mesh.vertices)) for axis in of_faces.T]
            )
            of_faces = unit_vectors(normals)[mesh.triangles].sum(1)
        normals = unit_vectors(normals)
        self._planes = np.c_[normals, -(normals * mesh.vertices).sum(1)]

    def seen_by(self, camera: Camera, pose: Array) -> Array:
        """The segments (n, 2, 2) in recorded pixels."""
        source = np.linalg.svd(camera.matrix @ pose.T)[2][-1]  # in CT space
        facing, triangles = self._planes @ source, self.mesh.triangles
        is_front = (facing > 0)[triangles]
        face, side = np.nonzero(is_front != np.roll(is_front, -1, axis=1))  # two sides of a face, or none
        start, end = triangles[face, side], triangles[face, (side + 1) % 3]
        share = (facing[start] / (facing[start] - facing[end]))[:, None]
        crossings = (1 - share) * self.mesh.vertices[start] + share * self.mesh.vertices[end]
        return camera.project(placed(crossings, pose)).reshape(-1, 2, 2)
