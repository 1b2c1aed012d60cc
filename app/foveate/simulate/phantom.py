"""The 3D head phantom of Coppini and others (1992): ten ellipsoids after Shepp and Logan."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from foveate.organs.image.mask import Case, Mask, Organ
from foveate.organs.image.scan import Grid, Scan

SIDE = 256  # pixels of 1 mm
WHOLE_HEAD = tuple(range(-96, 97, 6))
CENTRES_VARY_BY = 5
UPRIGHT = np.pi / 2


class Ellipsoid(NamedTuple):
    centre: tuple[float, float]  # column, row
    radii: tuple[float, float, float]  # major, minor, across the slices
    vary_by: tuple[float, float, float]
    angle: float  # of the major axis, from the rows' direction
    grey: float


ELLIPSOIDS = {
    "A": Ellipsoid((127, 127), (117, 88, 90), (3, 3, 5), UPRIGHT, 100),
    "B": Ellipsoid((127, 130), (111, 84, 85), (3, 3, 5), UPRIGHT, 150),
    "C": Ellipsoid((156, 127), (40, 14, 30), (3, 3, 5), 1.88, 190),
    "D": Ellipsoid((99, 127), (52, 20, 30), (3, 3, 5), 1.25, 190),
    "E": Ellipsoid((127, 82), (32, 27, 50), (3, 3, 5), UPRIGHT, 140),
    "F": Ellipsoid((127, 115), (6, 6, 6), (3, 3, 5), 0, 200),
    "G": Ellipsoid((127, 140), (6, 6, 6), (3, 3, 5), 0, 120),
    "H": Ellipsoid((117, 205), (6, 6, 6), (1, 1, 3), 0, 180),
    "I": Ellipsoid((127, 205), (3, 3, 3), (1, 1, 3), 0, 180),
    "J": Ellipsoid((135, 205), (6, 3, 3), (1, 1, 3), 1.57, 180),
}


def head_phantom(
    seed: int = 0, noise: float = 10.0, heights: Sequence[float] = WHOLE_HEAD, organs: str = "E"
) -> Case:
    """One phantom, sliced at `heights` in mm, with the ellipsoids named in `organs` as its labels.

    The seed alone sets the shapes, so one head can be seen at several levels of noise.
    """
    rng = np.random.default_rng(seed)
    z, y, x = np.ix_(np.asarray(heights, np.float32), *[np.arange(SIDE, dtype=np.float32)] * 2)
    voxels = np.zeros((len(heights), SIDE, SIDE), np.float32)
    masks = {}
    for name, part in ELLIPSOIDS.items():
        column, row, height = rng.uniform(-1, 1, 3) * CENTRES_VARY_BY + np.r_[part.centre, 0]
        major, minor, across = np.maximum(part.radii + rng.uniform(-1, 1, 3) * part.vary_by, 0.5)
        along = (x - column) * np.cos(part.angle) + (y - row) * np.sin(part.angle)
        aside = (y - row) * np.cos(part.angle) - (x - column) * np.sin(part.angle)
        masks[name] = (along / major) ** 2 + (aside / minor) ** 2 <= 1 - ((z - height) / across) ** 2
        voxels[masks[name]] = part.grey
    voxels += noise * rng.standard_normal(voxels.shape, np.float32)
    origins = np.c_[np.full((len(heights), 2), -127.0), heights]
    grid = Grid((len(heights), SIDE, SIDE), origins, np.array([0, 1.0, 0]), np.array([1.0, 0, 0]))
    labels = [
        Organ(f"ellipsoid_{name}", value, Mask.from_array(masks[name]))
        for value, name in enumerate(organs, 1)
    ]
    return Case(Scan(voxels, grid, f"phantom{seed}"), labels)
