"""A CT from head to pelvis, joined from three people's scans."""

import numpy as np
from scipy import ndimage

from foveate.formats.model import shipped_model
from foveate.formats.scans.read import read_scan
from foveate.organs.image.scan import Grid, Scan
from foveate.organs.segment import segment

# Each scan, and the organs at whose tops it starts and ends.
PARTS = (
    ("abdomen_ct/test/btcv14_image.nii.gz", None, "liver"),
    ("chest_ct/unlabelled/lidc0350_image.nii.gz", "liver", "lung_right"),
    ("neck_ct/test/subject14_image.nii.gz", "lung_right", None),
)
WIDTH_MM, HEIGHTS_MM = 460, (300, 230)  # kept of the abdomen and of the neck


def torso(data, slices, side):
    parts = []
    for path, first, last in PARTS:
        scan = read_scan(data / "organs" / path)
        points = {
            organ.name: scan.grid.to_patient(np.argwhere(organ.mask.voxels) + organ.mask.corner)
            for organ in segment(scan, shipped_model()).organs
        }
        low, high = (points[name][:, 2].max() if name else None for name in (first, last))
        low, high = (
            high - HEIGHTS_MM[0] if low is None else low,
            low + HEIGHTS_MM[1] if high is None else high,
        )
        cord = points["spinal_cord"]
        ends = [cord[np.abs(cord[:, 2] - z).argsort()[:50], :2].mean(0) for z in (low, high)]
        parts.append((scan, low, high, ends))
    step, pixel = sum(high - low for _, low, high, _ in parts) / slices, WIDTH_MM / side
    rows, columns = (np.indices((side, side)) - [[[0.62 * side]], [[side / 2]]]) * pixel
    voxels, base = [], 0
    for scan, low, high, ends in parts:
        while (share := ((len(voxels) + 0.5) * step - base) / (high - low)) < 1:
            x, y = ends[0] + share * (ends[1] - ends[0])  # The cords meet at each joint.
            places = np.stack([columns + x, rows + y, np.full(rows.shape, low + share * (high - low))], -1)
            index = np.moveaxis(scan.grid.to_index(places), -1, 0)
            voxels.append(ndimage.map_coordinates(scan.voxels, index, np.int16, order=1, cval=-1000))
        base += high - low
    grid = Grid.from_affine((slices, side, side), np.diag([step, pixel, pixel, 1])[[2, 1, 0, 3]])
    return Scan(np.array(voxels), grid, "torso", "CT")
