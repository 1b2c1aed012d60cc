"""Cardiac stacks as other sites plan them, and thick-slice MR that is not of a heart."""

from dataclasses import replace

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from foveate.arrays import Array
from foveate.organs.image.contrast import is_ct
from foveate.organs.image.mask import Case, Mask
from foveate.organs.image.scan import Grid, Scan

WALL_MM = 11


def lengthened(case: Case, rng: np.random.Generator) -> Case:
    """The stack with a squeezed cavity, and with made-up slices past its apex and its base.

    Every real slice holds the ventricle, so a network would learn that all do.
    """
    scan, (organ,) = case.scan, case.organs
    images, masks = scan.voxels.astype(np.float32), organ.mask.full()
    areas, pixel = masks.sum((1, 2)), scan.grid.spacing[1]
    if areas[: len(areas) // 2].sum() > areas[-(len(areas) // 2) :].sum():
        images, masks = images[::-1], masks[::-1]
    images, masks = images[masks.any((1, 2))], masks[masks.any((1, 2))]
    factor = rng.choice([1, rng.uniform(0.35, 0.9)])
    slices = [_squeezed(image, mask, factor, pixel) for image, mask in zip(images, masks, strict=True)]
    before = [_past_apex(images[0], masks[0], step, pixel, rng) for step in range(rng.integers(0, 3), 0, -1)]
    after = [_past_base(images[-1], masks[-1], pixel, rng) for _ in range(rng.integers(1, 3))]
    voxels = np.array([*before, *(image for image, _ in slices), *after], np.float32)
    inside = np.pad(np.array([mask for _, mask in slices]), [(len(before), len(after)), (0, 0), (0, 0)])
    stack = replace(scan, voxels=voxels, grid=Grid.from_affine(voxels.shape, scan.grid.affine))
    return Case(stack, [replace(organ, mask=Mask.from_array(inside))])


def _squeezed(image: Array, mask: Array, factor: float, pixel: float) -> tuple[Array, Array]:
    """The cavity shrinks by `factor`, and the wall thickens to make up for it."""
    if factor == 1:
        return image, mask
    centre = np.argwhere(mask).mean(0)[:, None, None]
    offsets, radius = np.indices(image.shape) - centre, np.sqrt(mask.sum() / np.pi)
    away, wall = np.hypot(*offsets) + 1e-6, radius + WALL_MM / pixel
    source = np.interp(
        away,
        [0, factor * radius, wall * (1 + factor) / 2 + 2, 2 * wall, 999],
        [0, radius, wall, 2 * wall, 999],
    )
    places = centre + offsets * source / away
    return ndimage.map_coordinates(image, places, order=1), ndimage.map_coordinates(
        mask * 1.0, places, order=1
    ) > 0.5


def _past_apex(image: Array, mask: Array, step: int, pixel: float, rng: np.random.Generator) -> Array:
    """Muscle where the cavity was, and less of it with each step."""
    grown = ndimage.binary_dilation(mask, iterations=2)
    wall = ndimage.binary_dilation(grown, iterations=3) & ~grown
    share = ndimage.gaussian_filter(grown * 1.0, 1.2) * rng.uniform(0.9, 1)
    muscle = np.quantile(image[wall], rng.uniform(0.3, 0.6)) * (
        1 + 0.3 * ndimage.gaussian_filter(rng.normal(size=mask.shape), 1.5)
    )
    whole = ndimage.binary_dilation(mask, iterations=round(WALL_MM / pixel))
    return _squeezed(image + share * (muscle - image), whole, rng.uniform(0.6, 1) ** step, pixel)[0]


def _past_base(image: Array, mask: Array, pixel: float, rng: np.random.Generator) -> Array:
    """The atrium and the outflow tract: misshapen pools of blood, with no ring of muscle round them."""
    distance = ndimage.distance_transform_edt(~mask) * pixel
    rows, columns = np.indices(mask.shape) - np.argwhere(mask).mean(0)[:, None, None]
    kept = np.cos(np.arctan2(rows, columns) - rng.uniform(0, 2 * np.pi)) > rng.uniform(0.5, 1.3)
    texture = ndimage.gaussian_filter(rng.normal(size=mask.shape), 2)
    pool = np.median(image[mask]) * rng.uniform(0.75, 1.05) * (1 + 0.7 * texture)
    # The wall is drawn thin, by moving what lies round it inwards.
    outwards = (
        np.clip(distance / 2, 0, 1)
        * np.clip(1 - distance / 60, 0, 1)
        * WALL_MM
        / pixel
        * rng.uniform(0.6, 1)
        * ~kept
    )
    outwards = ndimage.gaussian_filter(outwards, 1) / (np.hypot(rows, columns) + 1)
    bends = [ndimage.gaussian_filter(rng.normal(size=mask.shape), 12) for _ in range(2)]
    bends = [one / one.std() * rng.uniform(2, 5) for one in bends]
    if rng.random() < 0.5:
        share = ndimage.gaussian_filter(
            ((distance < WALL_MM * rng.uniform(0.6, 1)) & ~mask & ~kept) * 1.0, 1.2
        )
        image, outwards = image + share * np.maximum(pool - image, 0), 0 * outwards
    moved = ndimage.map_coordinates(
        image, np.indices(mask.shape) + outwards * np.array([rows, columns]), order=1
    )
    return ndimage.map_coordinates(moved, np.indices(mask.shape) + np.array(bends), order=1)


def thick_mr(scan: Scan, centre: Array, tilt: float, rng: np.random.Generator) -> Scan:
    """Slices of 8 mm through a patient point, in made-up MR contrast."""
    shape = np.array([10, 200, 200])
    turn = Rotation.from_rotvec(rng.normal(0, tilt, 3)).as_matrix()
    axes = turn @ np.diag([8, 1.7, 1.7])[::-1]
    grid = Grid.from_affine(tuple(shape), np.r_[np.c_[axes, centre - axes @ (shape - 1) / 2], [[0, 0, 0, 1]]])
    values = scan.voxels.astype(np.float32)
    if is_ct(scan):
        knots = [-600, -130, -70, 0, 35, 70, 110, 170, 230, 300]
        greys = np.r_[
            0,
            [rng.uniform(0.2, 1.5)] * 2,
            rng.uniform(0.2, 2),
            rng.uniform(0.15, 0.5),
            rng.uniform(0.1, 1.3, 4),
            0.2,
        ]
        values = 100 * np.interp(ndimage.gaussian_filter(values, 0.5), knots, greys).astype(np.float32)
    points = grid.to_patient(np.moveaxis(np.indices(shape), 0, -1))
    voxels = sum(
        ndimage.map_coordinates(
            values, np.moveaxis(scan.grid.to_index(points + share * axes[:, 0]), -1, 0), order=1
        )
        for share in (-0.25, 0.25)
    )
    return Scan(
        np.abs(voxels + rng.normal(0, 0.02 * voxels.std(), shape)).astype(np.float32), grid, "foreign", "MR"
    )
