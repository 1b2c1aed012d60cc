import numpy as np
import pytest
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOGeometry import vtkSTLReader
from vtkmodules.vtkIOPLY import vtkPLYReader

from foveate.formats.surface import write_surface
from foveate.organs.surface import Surface, surface
from tests.scan_files import POSES, points_of, posed_scan, tube_organs


@pytest.mark.parametrize("pose", POSES[:4])
@pytest.mark.parametrize(("ending", "kind"), [(".stl", vtkSTLReader), (".ply", vtkPLYReader)])
def test_vtk_finds_the_surface_in_place_and_facing_outwards(tmp_path, pose, ending, kind):
    grid = posed_scan(pose).grid
    block = tube_organs(grid)[1].mask
    write_surface(tmp_path / f"block{ending}", surface(block, grid))
    reader = kind()
    reader.SetFileName(str(tmp_path / f"block{ending}"))
    reader.Update()
    points = vtk_to_numpy(reader.GetOutput().GetPoints().GetData())
    triangles = vtk_to_numpy(reader.GetOutput().GetPolys().GetConnectivityArray()).reshape(-1, 3)
    assert points.mean(axis=0) == pytest.approx(np.mean(points_of(block.full(), grid), axis=0), abs=0.1)
    assert Surface(points, triangles).volume() == pytest.approx(
        block.count() * grid.voxel_volumes[0], rel=0.02
    )
