"""The same scan and labels, stored another way."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from foveate.organs.image.mask import Case, Mask
from foveate.organs.image.scan import Grid


def _changed(case, voxels, of_mask, affine):
    scan = replace(
        case.scan, voxels=np.ascontiguousarray(voxels), grid=Grid.from_affine(voxels.shape, affine)
    )
    return Case(scan, [replace(one, mask=Mask.from_array(of_mask(one.mask.full()))) for one in case.organs])


def reordered(case, order=(2, 0, 1), flipped=(0, 2)):
    def turn(array):
        return np.flip(array, flipped).transpose(order)

    affine = case.scan.grid.affine.copy()
    for axis in flipped:
        affine[:, 3] += affine[:, axis] * (case.scan.grid.shape[axis] - 1)
        affine[:, axis] *= -1
    return _changed(case, turn(case.scan.voxels), turn, affine[:, [*order, 3]])


def cropped(case, start, stop):
    box, affine = tuple(map(slice, start, stop)), case.scan.grid.affine.copy()
    affine[:3, 3] = case.scan.grid.to_patient(start)
    return _changed(case, case.scan.voxels[box], lambda mask: mask[box], affine)


def off_centre(case):
    """Most of the room on one side of the organs is cut away, along the rows and the columns."""
    ends = np.array([[(side.start, side.stop) for side in one.mask.box] for one in case.organs])
    shape = case.scan.grid.shape
    start = 0, int(0.7 * ends[:, 1, 0].min()), 0
    return cropped(case, start, (*shape[:2], shape[2] - int(0.7 * (shape[2] - ends[:, 2, 1].max()))))


def with_half_pixels(case):
    affine = case.scan.grid.affine / [1, 2, 2, 1]
    affine[:3, 3] = case.scan.grid.to_patient([0, -0.25, -0.25])
    voxels = [ndimage.zoom(plane, 2, order=1, mode="nearest", grid_mode=True) for plane in case.scan.voxels]
    return _changed(case, np.array(voxels), lambda mask: mask.repeat(2, 1).repeat(2, 2), affine)
