"""A simulated CT with a pair of organs and a single one."""

import numpy as np

from foveate.organs.image.mask import Case, Mask, Organ
from foveate.organs.image.scan import Grid, Scan

SHAPE = 40, 44, 56
# Names say nothing of the sides, so that only geometry can tell the twins apart.
PARTS = {
    "links": ((-24, 5, 50), (24, 16, 14), 160),
    "rechts": ((-24, 5, -50), (24, 16, 14), 160),
    "gland": ((45, -15, 0), (16, 14, 24), -90),
}


def belly(seed):
    rng = np.random.default_rng(seed)
    place = (np.moveaxis(np.indices(SHAPE), 0, -1) - np.divide(SHAPE, 2)) * 4 + rng.uniform(-6, 6, 3)
    voxels = np.where(np.hypot(place[..., 1] / 65, place[..., 2] / 90) < 1, 30, -1000)
    voxels[np.hypot(place[..., 1] - 40, place[..., 2]) < 12] = 700
    organs = []
    for value, (name, (centre, radii, grey)) in enumerate(PARTS.items(), 1):
        inside = np.linalg.norm((place - centre) / radii / rng.uniform(0.9, 1.1, 3), axis=-1) < 1
        voxels[inside] = grey
        organs.append(Organ(name, value, Mask.from_array(inside)))
    voxels = (voxels + rng.normal(0, 15, SHAPE)).astype(np.int16)
    return Case(Scan(voxels, Grid.from_affine(SHAPE, np.diag([4.0, 4, 4, 1])[[2, 1, 0, 3]])), organs)
