"""Whether a scan shows the whole of an organ: its edges, and slices that are blank or missing."""

from typing import NamedTuple

import numpy as np

from foveate.organs.attention.anatomy import Shape, bluntness, box_around
from foveate.organs.attention.prediction import Prediction
from foveate.organs.image.mask import Box
from foveate.organs.image.resampling import box_ends
from foveate.organs.image.scan import Scan

SAMPLES_ACROSS = 64
# A body was cut off, and did not taper, if its last slice has this share of the tissue a little further in.
ABRUPT, TAPER_MM = 0.7, 12.0
LITTLE_TISSUE = 0.08  # of the fullest slice's
NEARBY_MM = 5.0  # A network stops this far short of a blank.
GRAZING = 0.1  # of its largest section: a rounded organ with less at the edge has lost under 1% of itself
BLUNTER = 1.1  # than the bluntest training example


class Hole(NamedTuple):
    box: Box  # on the scan's grid, with the slice on each side
    words: str


def holes_in(scan: Scan) -> list[Hole]:
    holes, whole = [], [slice(0, size) for size in scan.grid.shape]

    def add(axis: int, before: int, after: int, words: str) -> None:
        side = slice(max(before, 0), min(after + 1, scan.grid.shape[axis]))
        holes.append(Hole((*whole[:axis], side, *whole[axis + 1 :]), words))

    for gap in scan.grid.gaps:
        add(0, gap, gap + 1, f"slices are missing after slice {gap + 1}")
    for axis in range(3):
        planes = np.moveaxis(scan.voxels, axis, 0)
        planes = planes[:, :: planes.shape[1] // SAMPLES_ACROSS + 1, :: planes.shape[2] // SAMPLES_ACROSS + 1]
        planes = np.ascontiguousarray(planes)
        is_blank = np.r_[False, planes.min((1, 2)) == planes.max((1, 2)), False]
        if not is_blank.any() or is_blank[1:-1].all():
            continue
        tissue = np.r_[0, (planes > planes[~is_blank[1:-1]].mean()).mean((1, 2)) * ~is_blank[1:-1], 0]
        for start, stop in np.flatnonzero(np.diff(is_blank)).reshape(-1, 2).tolist():
            inward = round(TAPER_MM / scan.grid.spacing[axis]) + 1
            beside = tissue[[start, stop + 1]]
            further = tissue[np.clip([start - inward, stop + 1 + inward], 0, len(tissue) - 1)]
            if (beside > np.maximum(ABRUPT * further, LITTLE_TISSUE * tissue.max())).any():
                which = f"slice {stop} is" if stop == start + 1 else f"slices {start + 1} to {stop} are"
                add(axis, start - 1, stop, f"{which} blank")
    return holes


def holes_at(prediction: Prediction, holes: list[Hole]) -> list[str]:
    """Those that the organ crosses or touches."""
    resampled, found = prediction.fovea.resampled, []
    margin = np.floor(NEARBY_MM / resampled.spacing)
    for hole in holes:
        start, stop = box_ends(box_around(resampled, hole.box))
        if (prediction.ends[0] - margin < stop).all() and (prediction.ends[1] + margin > start).all():
            found.append(hole.words)
    return found


def is_cut(prediction: Prediction, shape: Shape) -> bool:
    """Whether the organ runs off the scan. One that fills its stack does so only if it ends too bluntly."""
    resampled, inside, is_cut = prediction.fovea.resampled, prediction.inside, []
    for axis, (side, size) in enumerate(zip(prediction.fovea.box, resampled.shape, strict=True)):
        areas = np.count_nonzero(inside, tuple({0, 1, 2} - {axis}))
        is_cut.append(
            max(areas[0] * (side.start == 0), areas[-1] * (side.stop == size)) > GRAZING * areas.max()
        )
    if shape.bluntness and is_cut[0]:
        is_cut[0] = (bluntness(inside, resampled.spacing) > BLUNTER * np.array(shape.bluntness)).any()
    return any(is_cut)
