"""The size, place and brightness of an organ, in patient millimetres."""

from dataclasses import dataclass

import numpy as np

from foveate.arrays import Array
from foveate.organs.image.mask import Mask
from foveate.organs.image.scan import Grid, Scan

# The generalised axis runs from foot to head, unless the organ is this much longer another way.
ELONGATION = 1.5
TANGENT_SCALE_MM = 8.0


@dataclass(frozen=True, eq=False)
class Axis:
    """The generalised axis: the centroids of the organ's sections, in order."""

    points: Array  # (n, 3) in patient space
    distances: Array  # (n,): mm along the axis
    areas: Array  # (n,): the cross-section in mm², at right angles to the axis


@dataclass(frozen=True, eq=False)
class Measures:
    """For an empty mask the volume and extent are zero, the axis is empty and the rest is NaN."""

    volume_ml: float
    centroid: Array  # (3,) in patient space
    extent: Array  # (3,): mm from right to left, front to back and foot to head
    mean_intensity: float
    intensity_sd: float
    axis: Axis


def volume_mm3(mask: Mask, grid: Grid) -> float:
    return float(grid.voxel_volumes[mask.box[0]] @ [np.count_nonzero(plane) for plane in mask.voxels])


def measure(mask: Mask, scan: Scan) -> Measures:
    if not mask.voxels.any():
        no_axis = Axis(np.zeros((0, 3)), np.zeros(0), np.zeros(0))
        return Measures(0.0, np.full(3, np.nan), np.zeros(3), np.nan, np.nan, no_axis)
    sections = _sections(mask, scan.grid)
    volumes, centroids = sections[0]
    return Measures(
        float(volumes.sum()) / 1000,
        np.average(centroids, 0, volumes),
        _extent(mask, scan.grid),
        *intensity(mask, scan),
        _axis(sections, scan.grid),
    )


def intensity(mask: Mask, scan: Scan) -> tuple[float, float]:
    """The mean and standard deviation inside a mask that is not empty, with voxels weighted by volume."""
    sums = np.zeros(3)
    weights = scan.grid.voxel_volumes[mask.box[0]]
    for plane, inside, weight in zip(scan.voxels[mask.box], mask.voxels, weights, strict=True):
        values = plane[inside].astype(float)
        sums += weight * np.array([len(values), values.sum(), values @ values])
    mean, mean_square = sums[1:] / sums[0]
    return float(mean), float(np.sqrt(max(mean_square - mean**2, 0)))


def _sections(mask: Mask, grid: Grid) -> list[tuple[Array, Array]]:
    """For each axis of the grid, the volumes (n,) and centroids (n, 3) of the mask's sections across it."""
    weights, counts = grid.voxel_volumes[mask.box[0]], mask.voxels.view(np.uint8)
    # Three projections hold all that is needed, so no voxel's position is ever computed.
    projections = {
        (0, 1): counts.sum(2, dtype=np.uint16) * weights[:, None],
        (0, 2): counts.sum(1, dtype=np.uint16) * weights[:, None],
        (1, 2): counts.sum(0, dtype=np.uint32) * weights[0]
        if grid.is_even
        else np.einsum("s,src->rc", weights, counts),
    }
    projections |= {(b, a): volumes.T for (a, b), volumes in projections.items()}
    _, rows, columns = np.ogrid[mask.box]
    offsets = [
        grid.origins[mask.box[0]],
        np.outer(rows, grid.row_step),
        np.outer(columns, grid.column_step),
    ]
    sections = []
    for axis in range(3):
        others = [other for other in range(3) if other != axis]
        volumes = projections[axis, others[0]].sum(1)
        moments = np.add(*(projections[axis, other] @ offsets[other] for other in others))
        used = volumes > 0
        sections.append((volumes[used], offsets[axis][used] + moments[used] / volumes[used, None]))
    return sections


def _extent(mask: Mask, grid: Grid) -> Array:
    slices, rows = np.nonzero(mask.voxels.any(2))
    lines = mask.voxels[slices, rows]
    columns = np.r_[lines.argmax(1), lines.shape[1] - 1 - lines[:, ::-1].argmax(1)]
    ends = np.c_[np.tile(slices, 2), np.tile(rows, 2), columns] + mask.corner
    faces = grid.to_patient(np.concatenate([ends - [0.5, 0, 0], ends + np.array([0.5, 0, 0])]))
    return np.ptp(faces.T.copy(), axis=1) + np.maximum(abs(grid.row_step), abs(grid.column_step))


def _axis(sections: list[tuple[Array, Array]], grid: Grid) -> Axis:
    gradients = np.linalg.inv(grid.affine[:3, :3])
    normals = gradients / np.linalg.norm(gradients, axis=1)[:, None]
    spreads = np.array(
        [
            np.cov(points @ normal, aweights=volumes, ddof=0)
            for (volumes, points), normal in zip(sections, normals, strict=True)
        ]
    )
    spreads[abs(normals[:, 2]).argmax()] *= ELONGATION**2
    across = int(spreads.argmax())
    volumes, points = sections[across]
    if across == 0:
        area = np.linalg.norm(np.cross(grid.row_step, grid.column_step))
        slices = np.rint(grid.to_index(points)[:, 0]).astype(int)
        thickness = grid.voxel_volumes[slices] / area
    else:
        thickness = 1 / np.linalg.norm(gradients[across])
    normal = normals[across] * np.sign(normals[across, abs(normals[across]).argmax()])
    order = np.argsort(points @ normal)
    points, areas = points[order], (volumes / thickness)[order]
    heights = points @ normal
    stretch = _stretch(points, heights, areas)
    steps = np.diff(heights) * (stretch[1:] + stretch[:-1]) / 2
    return Axis(points, np.r_[0, np.cumsum(steps)], areas / stretch)


def _stretch(points: Array, heights: Array, areas: Array) -> Array:
    """Millimetres along the axis per millimetre of height, from a line fitted round each point."""
    scale = max(TANGENT_SCALE_MM, np.diff(heights).max(initial=0))
    weights = areas * np.exp(-0.5 * ((heights[:, None] - heights) / scale) ** 2)
    offsets = heights - (weights @ heights / weights.sum(1))[:, None]
    slopes = (weights * offsets) @ (points - points[0]) / ((weights * offsets**2).sum(1)[:, None] + 1e-12)
    return np.maximum(np.linalg.norm(slopes, axis=1), 1)
