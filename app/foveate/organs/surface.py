"""An organ's smooth, watertight surface in patient millimetres."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from foveate.arrays import Array
from foveate.organs.image.mask import Mask
from foveate.organs.image.scan import Grid
from foveate.organs.measures import volume_mm3

SMOOTHING_PASSES = 20
PASS_BAND = 0.01
MOST_SHIFT_VOXELS = 0.45  # Under a half, so that a speck or a thread keeps a width.
VOLUME_TOLERANCE = 0.002
MOST_CORRECTIONS = 12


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
    from vtkmodules.util.numpy_support import vtk_to_numpy

    mesh = _smooth_mesh(mask.voxels)
    points = vtk_to_numpy(mesh.GetPoints().GetData())[:, ::-1] + (mask.corner - 1).astype(np.float32)
    triangles = vtk_to_numpy(mesh.GetPolys().GetConnectivityArray()).reshape(-1, 3)
    # VTK counts (column, row, slice), which is a mirror image of the grid's order.
    triangles = triangles[:, :: -1 if np.linalg.det(grid.affine) > 0 else 1].astype(np.int32)

    # Smoothing cuts corners, which counts in a thin organ. Move the surface along its normals, by
    # the secant method, until the volume is right.
    target = volume_mm3(mask, grid)
    result = Surface(_in_patient(points, grid), triangles)
    error = result.volume() / target - 1
    if abs(error) < VOLUME_TOLERANCE:
        return result
    normals, step = _normals(mesh), -error * mask.count() / len(points)
    for _ in range(MOST_CORRECTIONS):
        points += np.float32(step) * normals
        result = Surface(_in_patient(points, grid), triangles)
        before, error = error, result.volume() / target - 1
        if abs(error) < VOLUME_TOLERANCE:
            break
        step = float(np.clip(step * error / (before - error), -0.25, 0.25))
    return result


def _smooth_mesh(voxels: Array) -> Any:
    """Marching cubes and Taubin's windowed-sinc filter, in the voxels of a box padded by one."""
    from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
    from vtkmodules.vtkCommonDataModel import vtkImageData
    from vtkmodules.vtkFiltersCore import vtkFlyingEdges3D, vtkWindowedSincPolyDataFilter

    padded = np.pad(voxels, 1).view(np.uint8)
    image = vtkImageData(dimensions=padded.shape[::-1])
    image.GetPointData().SetScalars(numpy_to_vtk(padded.ravel()))
    cubes = vtkFlyingEdges3D(compute_normals=False, compute_scalars=False)
    cubes.SetValue(0, 0.5)
    stepped = _filtered(image, cubes)
    smoother = vtkWindowedSincPolyDataFilter(
        number_of_iterations=SMOOTHING_PASSES, pass_band=PASS_BAND, normalize_coordinates=True
    )
    mesh = _filtered(stepped, smoother)
    before, after = (vtk_to_numpy(one.GetPoints().GetData()) for one in (stepped, mesh))
    np.clip(after, before - MOST_SHIFT_VOXELS, before + MOST_SHIFT_VOXELS, out=after)
    return mesh


def _filtered(data: Any, algorithm: Any) -> Any:
    """`Update` releases the interpreter lock, which calling the filter does not."""
    algorithm.SetInputData(data)
    algorithm.Update()
    return algorithm.GetOutput()


def _normals(mesh: Any) -> Array:
    from vtkmodules.util.numpy_support import vtk_to_numpy
    from vtkmodules.vtkFiltersCore import vtkTriangleMeshPointNormals

    return vtk_to_numpy(_filtered(mesh, vtkTriangleMeshPointNormals()).GetPointData().GetNormals())[
        :, ::-1
    ].copy()


def _in_patient(points: Array, grid: Grid) -> Array:
    if not grid.is_even:
        return grid.to_patient(points).astype(np.float32)
    affine = grid.affine.astype(np.float32)
    return points @ affine[:3, :3].T + affine[:3, 3]
