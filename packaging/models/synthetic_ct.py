"""A CT drawn from a label map of some hundred structures, inside a made-up body wall."""

import numpy as np
from scipy import ndimage
from skimage.morphology import convex_hull_image

from foveate.arrays import Array
from foveate.organs.image.scan import Grid, Scan

BONES = "vertebrae", "rib", "sternum", "scapula", "clavicula", "humerus", "femur", "hip", "sacrum", "skull"
ARTERIES, VEINS = ("aorta", "artery", "trunk"), ("vena", "vein")
BOWEL = "colon", "small_bowel", "duodenum", "stomach"
# Hounsfield units without contrast, and the rise in the portal phase.
ORGANS = {
    "liver": (55, 55),
    "spleen": (45, 75),
    "kidney": (32, 130),
    "pancreas": (38, 50),
    "adrenal": (30, 45),
    "gallbladder": (12, 5),
    "urinary": (8, 0),
    "thyroid": (90, 60),
    "oesophagus": (30, 25),
    "spinal_cord": (25, 8),
    "costal": (110, 0),
    "heart": (40, 55),
}


def synthetic_ct(
    labels: Scan, names: dict[int, str], spacing: Array, rng: np.random.Generator
) -> tuple[Scan, Array]:
    """The scan at about `spacing`, and its labels. `labels` is upright."""
    zoom = labels.grid.spacing / spacing
    margin = [(0, 0), (20, 20), (20, 20)]
    values = np.pad(ndimage.zoom(labels.voxels, zoom, order=0), margin)

    def field(millimetres: float) -> Array:
        cells = np.maximum(2, np.array(values.shape) * spacing // millimetres).astype(int)
        smooth = rng.standard_normal(cells, np.float32)
        for axis, (size, count) in enumerate(zip(values.shape, cells, strict=True)):
            weights = np.exp(-(np.subtract.outer(np.linspace(0, count - 1, size), np.arange(count)) ** 2))
            smooth = np.moveaxis(np.tensordot(weights.astype(np.float32), smooth, (1, axis)), 0, axis)
        return smooth / smooth.std()

    broad, middling, fine = field(60), field(14), field(4)
    uptake, fat, muscle = rng.choice([0, 0, 0.6, 1, 1.2]), rng.normal(-100, 8), rng.normal(45, 7)
    voxels = _body_wall(values > 0, spacing, broad, middling, fat, muscle, rng)
    blood = 40 + uptake * rng.uniform(90, 220)
    for value, box in enumerate(ndimage.find_objects(values), 1):
        if box is None:
            continue
        name, inside = names[value], values[box] == value
        grey: Array | float = muscle + 8 * uptake + 10 * fine[box]
        depth = ndimage.distance_transform_edt(np.pad(inside, 1), spacing)[1:-1, 1:-1, 1:-1]
        if any(word in name for word in BONES):
            grey = np.where(depth < 2.6, rng.uniform(350, 650), 170 + 40 * fine[box])
        elif name.startswith("lung"):
            grey = -830 + 40 * broad[box] + 500 * np.clip(fine[box] + 0.3 * middling[box] - 1.9, 0, 1.7)
        elif name == "trachea":
            grey = -960
        elif any(word in name for word in ARTERIES + VEINS):
            grey = blood if any(word in name for word in ARTERIES) else 40 + uptake * rng.uniform(60, 130)
        elif name in BOWEL:
            content = np.where(
                middling[box] + broad[box] > 1.2, -950, rng.choice([10, 20, 30, 180]) + 15 * fine[box]
            )
            grey = np.where(depth < 3.2, 35 + 40 * uptake, content)
        elif own := next((one for word, one in ORGANS.items() if word in name), None):
            grey = own[0] + rng.normal(0, 5) + uptake * own[1] * rng.uniform(0.7, 1.2) + 3 * middling[box]
            if name == "heart":
                grey = np.where((depth > 9) & (broad[box] + middling[box] / 2 > -0.8), blood, grey)
                grey = np.where((depth < 5) & (broad[box] > 0.2), fat + 20, grey)
            elif name == "liver":
                grey = grey + (blood - 40 - 25 * (not uptake)) * np.clip(
                    fine[box] + middling[box] - 2.8, 0, 0.5
                )
        voxels[box] = np.where(inside, grey, voxels[box])
    voxels = ndimage.gaussian_filter(voxels, 0.55) + rng.uniform(5, 15) * rng.standard_normal(
        values.shape, np.float32
    )
    affine = labels.grid.affine @ np.diag([*1 / zoom, 1])
    return Scan(
        voxels.clip(-1000, 3000).astype(np.int16), Grid.from_affine(values.shape, affine), "synthetic", "CT"
    ), values


def _body_wall(
    inside: Array,
    spacing: Array,
    broad: Array,
    middling: Array,
    fat: float,
    muscle: float,
    rng: np.random.Generator,
) -> Array:
    """Fat with strands of soft tissue, within a layer of muscle, a layer of fat and the skin."""
    thick = ndimage.maximum_filter1d(inside[:, ::2, ::2], 9, 0)
    hulls = np.array([convex_hull_image(one) if one.sum() > 9 else one for one in thick])
    distance = np.array(
        [ndimage.distance_transform_edt(~one) - ndimage.distance_transform_edt(one) for one in hulls],
        np.float32,
    )
    distance = ndimage.gaussian_filter(distance * 2 * spacing[1], (3, 1, 1)).repeat(2, 1).repeat(2, 2)
    distance = distance[:, : inside.shape[1], : inside.shape[2]] + 2 * broad
    wall, skin = rng.uniform(4, 10), rng.uniform(14, 34)
    is_muscle = ((distance > -6) & (distance < wall + 2 * middling)) | (
        (middling > rng.uniform(0.4, 1.4)) & (distance < 0)
    )
    voxels = np.where(is_muscle | (distance > skin - 2), np.float32(muscle), np.float32(fat))
    return np.where(distance > skin, np.float32(-1000), voxels)
