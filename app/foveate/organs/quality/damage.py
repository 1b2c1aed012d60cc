"""Scans that are damaged on purpose, with their true organs: the estimate of quality learns from them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from foveate.arrays import Array
from foveate.organs.attention.anatomy import Labelled
from foveate.organs.image.contrast import AIR_HU, is_ct
from foveate.organs.image.mask import Mask, Organ
from foveate.organs.image.scan import Grid, Scan

Damage = Callable[[Labelled, np.random.Generator], Labelled]


def _soft_tissue(scan: Scan) -> float:
    """A difference of grey values that parts one tissue from another."""
    sample = scan.voxels[::2, ::4, ::4]
    return 100.0 if is_ct(scan) else float(sample[sample > sample.mean()].mean()) / 2


def _with(case: Labelled, voxels: Array) -> Labelled:
    return replace(case[0], voxels=voxels, modality="CT" if is_ct(case[0]) else "MR"), case[1]


def _some_organ(case: Labelled, rng: np.random.Generator) -> Organ:
    shown = [organ for organ in case[1] if organ and organ.mask.count()]
    return shown[rng.integers(len(shown))]


def noisy(case: Labelled, rng: np.random.Generator) -> Labelled:
    scan = case[0]
    spread = np.float32(_soft_tissue(scan) * rng.uniform(0.3, 1.5))
    voxels = scan.voxels + spread * rng.standard_normal(scan.grid.shape, np.float32)
    return _with(case, voxels if is_ct(scan) else np.abs(voxels))


def _ball(case: Labelled, size: float, value: float, rng: np.random.Generator) -> Labelled:
    scan, mask = case[0], _some_organ(case, rng).mask
    radius = size * np.cbrt(mask.count() * scan.grid.spacing.prod())
    centre = mask.corner + rng.choice(
        np.argwhere(mask.voxels[:, ::2, ::2] | ~mask.voxels[:, ::2, ::2].any())
    ) * (1, 2, 2)
    apart = [
        (np.arange(n) - at) * step
        for n, at, step in zip(scan.grid.shape, centre, scan.grid.spacing, strict=True)
    ]
    squares = [np.square(line / radius, dtype=np.float32) for line in np.ix_(*apart)]
    return _with(case, np.where(squares[0] + squares[1] + squares[2] < 1, np.float32(value), scan.voxels))


def with_cyst(case: Labelled, rng: np.random.Generator) -> Labelled:
    value = 10 if is_ct(case[0]) else _soft_tissue(case[0]) * rng.choice([0.3, 4])
    return _ball(case, rng.uniform(0.25, 0.5), value, rng)


def with_metal(case: Labelled, rng: np.random.Generator) -> Labelled:
    return _ball(case, rng.uniform(0.1, 0.35), 3000 if is_ct(case[0]) else 0, rng)


def without_organ(case: Labelled, rng: np.random.Generator) -> Labelled:
    scan, gone = case[0], _some_organ(case, rng)
    voxels = scan.voxels.astype(np.float32)
    filler = rng.choice([-100, 0, 50]) if is_ct(scan) else _soft_tissue(scan) * rng.uniform(0.3, 1)
    voxels[gone.mask.box][gone.mask.voxels] = rng.normal(filler, _soft_tissue(scan) / 10, gone.mask.count())
    organs = [replace(one, mask=Mask.empty(scan.grid.shape)) if one is gone else one for one in case[1]]
    return _with((scan, organs), voxels)


def blurred(case: Labelled, rng: np.random.Generator) -> Labelled:
    from scipy import ndimage

    sizes = np.maximum(1, (rng.uniform(3, 16, 3) / case[0].grid.spacing).round().astype(int) | 1)
    return _with(case, ndimage.uniform_filter(case[0].voxels, sizes, np.float32, "nearest"))


def in_other_contrast(case: Labelled, rng: np.random.Generator) -> Labelled:
    scan = case[0]
    knots = (np.arange(6) - 2 * is_ct(scan)) * _soft_tissue(scan) * 0.8
    moves = np.r_[0, rng.normal(0, rng.uniform(0.2, 1) * _soft_tissue(scan), 4), 0]
    voxels = scan.voxels + np.interp(scan.voxels, knots, moves).astype(np.float32)
    return _with(case, np.maximum(voxels, AIR_HU if is_ct(scan) else 0))


def misdescribed(case: Labelled, rng: np.random.Generator) -> Labelled:
    """A header that has the size of the voxels or the way up wrong."""
    from scipy.spatial.transform import Rotation

    grid = case[0].grid
    change = np.eye(3) * np.exp(rng.choice([-1, 1]) * rng.uniform(0.2, 0.5))
    if rng.random() < 0.5:
        change = Rotation.from_rotvec(np.eye(3)[rng.integers(3)] * np.pi / 2 * rng.integers(1, 4)).as_matrix()
    moved = Grid(grid.shape, grid.origins @ change, grid.row_step @ change, grid.column_step @ change)
    return replace(case[0], grid=moved), case[1]


DAMAGES: list[Damage] = [
    noisy,
    misdescribed,
    with_cyst,
    in_other_contrast,
    without_organ,
    blurred,
    with_metal,
]
