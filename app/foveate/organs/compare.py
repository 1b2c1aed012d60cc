"""How well a mask agrees with a reference on the same grid."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foveate.arrays import Array
from foveate.organs.image.mask import Box, Mask
from foveate.organs.image.scan import Grid


class Rates(NamedTuple):
    """The 1992 paper's CA, TP and TN. A share of nothing is 1, as in its slice without the organ."""

    accuracy: float  # voxels assigned rightly, of all
    sensitivity: float  # found, of those in the organ
    specificity: float  # left out, of those outside it


@dataclass(frozen=True)
class Comparison:
    """The distances are NaN if either mask is empty."""

    dice: float
    mean_surface_distance_mm: float
    hausdorff_95_mm: float
    hausdorff_mm: float
    rates: Rates


def dice(found: Array, truth: Array) -> float:
    """Of two boolean arrays; 1 if both are empty."""
    return _share(2 * np.count_nonzero(found & truth), np.count_nonzero(found) + np.count_nonzero(truth))


def rates(found: Array, truth: Array) -> Rates:
    """Over all of two boolean arrays: pass only the region that should count, such as the fovea."""
    inside = np.count_nonzero(truth)
    hits, rejections = np.count_nonzero(found & truth), np.count_nonzero(~(found | truth))
    return Rates(
        _share(hits + rejections, truth.size), _share(hits, inside), _share(rejections, truth.size - inside)
    )


def mask_dice(found: Mask, truth: Mask, known: Mask | None = None) -> float:
    """Dice over the voxels in `known`; by default over all."""
    return dice(*_counted(found, truth, known, shared_box(found, truth)))


def compare(found: Mask, truth: Mask, grid: Grid, *, known: Mask | None = None) -> Comparison:
    """Only voxels in `known` count. The rates are over the tight box round both masks."""
    found, truth = found.trimmed(), truth.trimmed()
    counted = _counted(found, truth, known, shared_box(found, truth))
    distances = _distances(*(grid.to_patient(_border(mask, known)) for mask in (found, truth)))
    return Comparison(
        dice(*counted),
        float(distances.mean()),
        float(np.percentile(distances, 95)),
        float(distances.max()),
        rates(*counted),
    )


def shared_box(*masks: Mask) -> Box:
    """The smallest box that holds the boxes of all `masks`."""
    boxes = [mask.box for mask in masks if mask.voxels.size] or [masks[0].box]
    return tuple(
        slice(min(side.start for side in sides), max(side.stop for side in sides))
        for sides in zip(*boxes, strict=True)
    )


def _share(part: int | np.integer, whole: int | np.integer) -> float:
    return float(part / whole) if whole else 1.0


def _counted(found: Mask, truth: Mask, known: Mask | None, box: Box) -> tuple[Array, Array]:
    counts = ... if known is None else known.read(box)
    return found.read(box)[counts], truth.read(box)[counts]


def _border(mask: Mask, known: Mask | None) -> Array:
    """The indices (n, 3) of the voxels that lie beside one known to be outside."""
    box = tuple(slice(side.start - 1, side.stop + 1) for side in mask.box)
    inside = mask.read(box)
    outside = ~inside
    if known is not None:
        counts = known.read(box)
        inside, outside = inside & counts, outside & counts
    beside = np.zeros_like(inside)
    for axis in range(3):
        beside |= np.roll(outside, 1, axis) | np.roll(outside, -1, axis)
    return np.transpose(np.unravel_index(np.flatnonzero(inside & beside), inside.shape)) + mask.corner - 1


def _distances(first: Array, second: Array) -> Array:
    """From each point of either set to the nearest of the other."""
    from scipy.spatial import KDTree

    if not len(first) or not len(second):
        return np.array([np.nan])
    pairs = ((first, second), (second, first))
    return np.concatenate([KDTree(other, balanced_tree=False).query(own)[0] for own, other in pairs])
