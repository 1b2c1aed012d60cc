import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foveate.organs.image.mask import Case, Mask
from foveate.organs.image.resampling import ResampledGrid, Slicing
from tests.scan_changes import reordered
from tests.scan_files import POSES, posed_scan

SLOPE = np.array([1.0, -2.0, 0.5])


def ramp(to_patient, shape):
    return to_patient(np.moveaxis(np.indices(shape), 0, -1)) @ SLOPE


@pytest.mark.parametrize("pose", POSES)
@pytest.mark.parametrize("spacing", [None, (2.5, 2.2, 2.1), (1.7, 1.6, 1.9), (5, 0.8, 3)])
def test_values_stay_at_their_place_in_the_patient(pose, spacing):
    grid = posed_scan(pose, (16, 60, 64)).grid
    field = ramp(grid.to_patient, grid.shape)
    resampled = ResampledGrid(grid, Slicing(), spacing and np.array(spacing))
    box = tuple(slice(size // 3, size - size // 3) for size in resampled.shape)
    block = resampled.take(field.__getitem__, box)
    # A binned voxel that straddles the uneven gap is the mean of unevenly spaced slices.
    tolerance = 1.5 if pose == "uneven" and spacing else 0.02
    np.testing.assert_allclose(block, ramp(resampled.to_patient, resampled.shape)[box], atol=tolerance)
    back = resampled.give(block, box)
    middle = tuple(size // 2 for size in back.shape)
    assert back[middle] == pytest.approx(field[resampled.scan_box(box)][middle], abs=tolerance)


@given(st.permutations(range(3)), st.sets(st.integers(0, 2)))
def test_the_order_of_axes_in_a_file_changes_nothing(order, flipped):
    scan = posed_scan()
    other = reordered(Case(scan, []), order, tuple(flipped)).scan
    grids = [ResampledGrid(one.grid, Slicing()) for one in (scan, other)]
    seen = [at.take(one.voxels.__getitem__, at.whole) for at, one in zip(grids, (scan, other), strict=True)]
    np.testing.assert_array_equal(*seen)
    np.testing.assert_array_equal(grids[1].give(seen[1], grids[1].whole), other.voxels)


@given(st.lists(st.tuples(*[st.integers(0, 7)] * 3, st.integers(1, 4), st.booleans()), max_size=6))
def test_a_mask_behaves_like_the_whole_array(strokes):
    mask, whole = Mask.empty((8, 8, 8)), np.zeros((8, 8, 8), bool)
    for *corner, size, value in strokes:
        box = tuple(slice(start, min(start + size, 8)) for start in corner)
        whole[box] = value
        mask.write(box, whole[box])
    np.testing.assert_array_equal(mask.trimmed().full(), whole)
    np.testing.assert_array_equal(mask.plane(1, 3), whole[:, 3])
