"""Finds the training scans whose labels disagree with the rest, before they teach anything."""

from collections.abc import Sequence

import numpy as np

from foveate.arrays import Array
from foveate.organs.attention.anatomy import Anatomy
from foveate.organs.quality.appearance import Example, correlation
from foveate.organs.training.survey import Measured

FEWEST_SCANS = 5  # With fewer, nothing says which is the odd one.
SIZE_GAP = np.log(2.7)  # Patients' sizes spread widely, but leave no such gap.
LEAST_FIT = 0.48  # against the median scan's
# Where scans have a fixed way up: how far a layout may fall below the median's, in its spread and at least.
LAYOUT_SPREADS, LAYOUT_FALL = 4.0, 0.25


def outliers(
    scans: Sequence[Measured], examples: Sequence[Sequence[Example | None]], anatomy: Anatomy
) -> dict[int, str]:
    """The reason for each such scan, by its index."""
    if sum(any(scan.extents) for scan in scans) < FEWEST_SCANS:
        return {}
    reasons: dict[int, str] = {}
    for index in np.flatnonzero(_is_of_other_size(scans)):
        reasons[int(index)] = "its organs are of quite another size than in the other scans"
    edges, layouts = _fits(examples)
    is_misplaced = (2 * edges + layouts) / 3 < LEAST_FIT
    if not anatomy.any_way_up:
        spread = 1.48 * np.ma.median(abs(layouts - 1))
        is_misplaced |= 1 - layouts > max(LAYOUT_FALL, LAYOUT_SPREADS * spread)
    for index in np.flatnonzero(np.ma.filled(is_misplaced, False)):
        reasons.setdefault(
            int(index), "its labels do not lie on the anatomy that they follow in the other scans"
        )
    sides: dict[int, str] = {}
    for organ, shape in enumerate(anatomy.shapes):
        for other, twin in enumerate(anatomy.shapes[:organ]):
            pairs = [(scan.extents[organ], scan.extents[other]) for scan in scans]
            apart = np.ma.masked_invalid(
                [a.centroid[2] - b.centroid[2] if a and b else np.nan for a, b in pairs]
            )
            widths = shape.reach[:, 2].mean() + twin.reach[:, 2].mean()
            if anatomy.any_way_up or apart.count() < FEWEST_SCANS or abs(np.ma.median(apart)) < widths / 2:
                continue
            for index in np.flatnonzero(np.ma.filled(apart / np.ma.median(apart) < -0.5, False)):
                sides.setdefault(int(index), f"{twin.name} and {shape.name} are on each other's side")
    reasons |= sides
    return reasons if 2 * len(reasons) < len(scans) else {}


def _is_of_other_size(scans: Sequence[Measured]) -> Array:
    """An organ that is cut off, or outlined only here and there, may be any amount smaller."""
    volumes = np.ma.masked_invalid(
        [[np.log(one.volume) if one else np.nan for one in scan.extents] for scan in scans]
    )
    is_cut = [[bool(one and (one.is_cut.any() or one.sparse)) for one in scan.extents] for scan in scans]
    away = volumes - np.ma.median(volumes, axis=0)
    sizes = np.ma.median(np.ma.where(is_cut, np.ma.maximum(away, 0), away), axis=1).filled(0)
    ordered = np.sort(sizes)
    groups = np.searchsorted(ordered[1:][np.diff(ordered) > SIZE_GAP], sizes, "right")
    return groups != np.bincount(groups).argmax()


def _fits(examples: Sequence[Sequence[Example | None]]) -> np.ma.MaskedArray:
    """For each scan, against the median one: how much of the usual change in grey value its organs show
    from outside to their cores, and how well their surroundings match the usual ones."""
    table = np.full((2, len(examples), len(examples[0])), np.nan)
    for organ in range(table.shape[2]):
        shown = {index: one for index, own in enumerate(examples) if (one := own[organ])}
        tissues, cubes = (np.ma.masked_invalid(kind) for kind in zip(*shown.values(), strict=True))
        profiles = (tissues - tissues.mean(1, keepdims=True)).reshape(len(shown), -1)
        edge, layout = np.ma.median(profiles, axis=0), np.ma.median(cubes, axis=0).filled(np.nan)
        table[0, list(shown), organ] = ((profiles * edge).sum(1) / (edge * edge).sum()).filled(np.nan)
        table[1, list(shown), organ] = [correlation(one.surroundings, layout) for one in shown.values()]
    fits = np.ma.median(np.ma.masked_invalid(table), axis=2)
    return fits / np.ma.median(fits, axis=1)[:, None]
