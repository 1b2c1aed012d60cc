"""Shapes as VTK's actors."""

from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData
from vtkmodules.vtkFiltersCore import vtkGlyph3D, vtkTriangleMeshPointNormals
from vtkmodules.vtkFiltersSources import vtkSphereSource
from vtkmodules.vtkRenderingCore import vtkActor, vtkPolyDataMapper

from foveate.arrays import Array
from foveate.gui.scene.shapes import Lines, Shape, Spheres, Surface


def make_actor(shape: Shape) -> vtkActor:
    mapper = vtkPolyDataMapper()
    mapper.SetInputData(_geometry(shape))
    mapper.SetColorModeToDirectScalars()
    actor = vtkActor()
    actor.SetMapper(mapper)
    actor.SetPickable(shape.pickable)
    look = actor.GetProperty()
    look.SetOpacity(shape.opacity)
    look.SetAmbient(0.2)
    look.SetDiffuse(0.8)
    look.SetSpecular(0.15)
    look.SetSpecularPower(25)
    if isinstance(shape, Lines):
        look.SetLineWidth(shape.width)
        look.LightingOff()
    return actor


def _geometry(shape: Shape) -> vtkPolyData:
    is_there = np.asarray(np.isfinite(shape.points).all(1))
    colours = np.broadcast_to(np.asarray(shape.colour, np.uint8), shape.points.shape)
    data = _coloured_points(shape.points[is_there], colours[is_there])
    number = np.cumsum(is_there) - 1
    match shape:
        case Surface():
            data.SetPolys(_cells(number[shape.triangles[is_there[shape.triangles].all(1)]]))
            return _through(vtkTriangleMeshPointNormals(), data)
        case Lines():
            starts = number[:-1][is_there[:-1] & is_there[1:]]
            data.SetLines(_cells(np.c_[starts, starts + 1]))
            return data
        case Spheres():
            ball = vtkSphereSource(radius=shape.radius, theta_resolution=14, phi_resolution=10)
            copies = vtkGlyph3D()
            copies.SetSourceConnection(ball.GetOutputPort())
            copies.ScalingOff()
            copies.SetColorModeToColorByScalar()
            return _through(copies, data)


def _coloured_points(positions: Array, colours: Array) -> vtkPolyData:
    points, data = vtkPoints(), vtkPolyData()
    points.SetData(numpy_to_vtk(positions.astype(np.float32), deep=True))
    data.SetPoints(points)
    data.GetPointData().SetScalars(numpy_to_vtk(colours, deep=True))
    return data


def _cells(corners: Array) -> vtkCellArray:
    cells = vtkCellArray()
    cells.SetData(corners.shape[1], numpy_to_vtkIdTypeArray(corners.astype(np.int64).ravel(), deep=True))
    return cells


def _through(algorithm: Any, data: vtkPolyData) -> vtkPolyData:
    if not data.GetNumberOfPoints():
        return data
    algorithm.SetInputData(data)
    algorithm.Update()
    return algorithm.GetOutput()
