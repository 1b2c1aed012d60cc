"""A whole organ from a few marks: an outline in each plane, or scribbles inside and outside."""

import logging

import numpy as np
from scipy import ndimage

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.organs.editing.cells import Cells, box_between, ends_of, joined
from foveate.organs.editing.cues import cues
from foveate.organs.editing.morphology import TOUCHING, difference
from foveate.organs.editing.network import respond
from foveate.organs.image.mask import Box, Mask, Organ, bounding_box
from foveate.organs.image.scan import Grid, Scan
from foveate.progress import SILENT, Progress
from foveate.threads import in_parallel

log = logging.getLogger(__name__)

MARGIN = 0.18  # of the organ's size, on each side
MOST_PASSES = 3
SETTLED = 0.1  # The box stands once no wall would move by this share of its size.
REACH = 0.25  # of the organ's size: how far from a stroke the outline may change
PULL = 0.12  # likewise: the width of the bump with which a stroke draws the outline to itself
FADING_LOG_ODDS = 24.0  # at the stroke, and 0 at its reach: a ceiling, so that a change leaves no step


def complete(scan: Scan, organ: Organ, *, progress: Progress = SILENT) -> Mask:
    """The organ everywhere, from its `mask` where that is `known`. Known voxels stay as they are."""
    inside, known = _marks(organ)
    cells = Cells(first_box(inside, known, scan.grid))
    for done in range(1, MOST_PASSES + 1):
        progress.update(done / (MOST_PASSES + 1), f"Completing {organ.name}")
        odds = _log_odds(scan, cells, inside, known)
        found = bounding_box(odds > 0)
        extent = joined(inside.box, cells.voxels_of(found, inside.shape)) if odds.max() > 0 else inside.box
        wanted = box_round(extent, scan.grid)
        if (
            done == MOST_PASSES
            or (abs(ends_of(wanted) - ends_of(cells.box)) <= SETTLED * cells.sizes + 1).all()
        ):
            break
        cells = Cells(wanted)
    box = joined(inside.box, cells.voxels_of(found, inside.shape, margin=1))
    voxels = np.where(known.read(box), inside.read(box), cells.at_voxels(odds, box) > 0)
    log.info(
        "Completed an organ from %d voxels inside it, on %s cells, in %d passes",
        inside.count(),
        cells.counts,
        done,
    )
    return Mask(inside.shape, ends_of(box)[0], voxels).trimmed()


def correct(scan: Scan, organ: Organ, stroke: Mask, adds: bool) -> Mask:
    """The organ's mask, which has the `stroke` already, with the stroke's surroundings following it.

    A stroke that `adds` only adds, one that does not only takes away, and nothing changes far from it.
    A voxel changes where two opinions agree: the completion with the stroke among its marks, and the one
    without it, bent just enough to pass the stroke. The first alone overreacts.
    """
    (inside, known), mask, stroke = _marks(organ), organ.mask.trimmed(), stroke.trimmed()
    cells, way = Cells(box_round(mask.box, scan.grid)), 1 if adds else -1
    touched = cells.means(stroke.read(cells.box)) > 0
    if not touched.any():
        return mask
    known = Mask(known.shape, ends_of(cells.box)[0], known.read(cells.box))
    earlier = difference(inside, stroke), difference(known, stroke)
    marks = [(inside, known), earlier] if earlier[0].voxels.size else [(inside, known)]
    opinions = in_parallel(lambda pair: way * _log_odds(scan, cells, *pair, mirrors=2), marks)
    size = np.mean(np.multiply(mask.voxels.shape, scan.grid.spacing))
    away = ndimage.distance_transform_edt(~touched, scan.grid.spacing * cells.sizes / cells.counts / size)
    lacking = max(-np.quantile(cells.at_voxels(opinions[-1], stroke.box)[stroke.voxels], 0.1), 0)
    bent = opinions[-1] + lacking * np.exp(-((away / PULL) ** 2))
    odds = np.min([opinions[0], bent, FADING_LOG_ODDS * (1 - away / REACH)], 0).astype(np.float32)
    box = cells.voxels_of(bounding_box(away < REACH), mask.shape)
    before, drawn = mask.read(box), stroke.read(box)
    wrong = (cells.at_voxels(odds, box) > 0) & (before != adds) & ~known.read(box)
    mask.write(box, before ^ (wrong & _connected(wrong | drawn, drawn)))
    log.info("A stroke of %d voxels changed %d round it", stroke.count(), (mask.read(box) ^ before).sum())
    return mask.trimmed()


def first_box(inside: Mask, known: Mask, grid: Grid) -> Box:
    """Round the marks inside. Each side reaches to the nearest mark beyond it, or else well out."""
    ends, size = ends_of(inside.box), np.array(inside.voxels.shape)
    farthest = np.ceil((size * grid.spacing).max() / 2 / grid.spacing).astype(int)
    extent = ends.copy()
    for axis in range(3):
        for side, way in enumerate((-1, 1)):
            beyond = ends.copy()
            beyond[:, axis] = sorted([ends[side, axis], ends[side, axis] + way * farthest[axis]])
            marked = np.ravel(known.read(tuple(map(slice, *beyond))).swapaxes(0, axis).any((1, 2)))[::way]
            extent[side, axis] += way * (marked.argmax() if marked.any() else farthest[axis])
    return box_round(box_between(extent[0], extent[1], grid.shape), grid)


def box_round(extent: Box, grid: Grid) -> Box:
    start, stop = ends_of(extent)
    sides = (stop - start) * grid.spacing
    margin = np.maximum(MARGIN * np.maximum(sides, sides.mean() / 2) / grid.spacing, 2)
    return box_between(start - margin, stop + margin, grid.shape)


def axis_order(cells: Cells, grid: Grid) -> Array:
    """The axis of the widest cells first, since the network has learnt thick slices along that one."""
    return np.argsort(-grid.spacing * cells.sizes / cells.counts, kind="stable")


def _marks(organ: Organ) -> tuple[Mask, Mask]:
    mask, known = organ.mask, organ.known
    if known is None:
        raise InputError(f"{organ.name}: is labelled everywhere, so nothing is left to complete")
    inside = Mask(mask.shape, mask.corner, mask.voxels & known.read(mask.box)).trimmed()
    if not inside.voxels.size:
        raise InputError(f"{organ.name}: to complete it, first outline it or scribble inside it")
    if known.count() == inside.count():
        raise InputError(f"{organ.name}: to complete it, also mark some of what lies outside it")
    return inside, known


def _log_odds(scan: Scan, cells: Cells, inside: Mask, known: Mask, mirrors: int = 4) -> Array:
    """For each cell. Parts that touch no mark inside are ruled out."""
    odds = respond(cues(scan, cells, inside, known), axis_order(cells, scan.grid), mirrors)
    marked = cells.means(inside.read(cells.box)) > 0
    return np.where(_connected((odds > 0) | marked, marked), odds, -abs(odds))


def _connected(voxels: Array, seeds: Array) -> Array:
    parts, count = ndimage.label(voxels, TOUCHING)
    is_kept = np.zeros(count + 1, bool)
    is_kept[parts[seeds]] = True
    return is_kept[parts]
