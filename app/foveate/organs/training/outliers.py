"""Finds the training scans whose labels disagree with the rest, before they teach anything."""

from collections.abc import Sequence

import numpy as np

from foveate.arrays import Array
from foveate.organs.attention.anatomy import Anatomy
from foveate.organs.quality.appearance import Example, correlation
from foveate.organs.training.survey import Measured

FEWEST_SCANS = 5  # With fewer, nothing says which is the odd one.
FAR = 4.0  # robust standard deviations
# The least spreads credited: patients differ this much, however alike a few of them are.
VOLUME_SPREAD, EDGE_SPREAD = 0.4, 0.1


def outliers(
    scans: Sequence[Measured], examples: Sequence[Sequence[Example | None]], anatomy: Anatomy
) -> dict[int, str]:
    """The reason for each such scan, by its index."""
    if sum(any(scan.extents) for scan in scans) < FEWEST_SCANS:
        return {}
    reasons: dict[int, str] = {}
    volumes = np.array([[np.log(one.volume) if one else np.nan for one in scan.extents] for scan in scans])
    is_cut = np.array(
        [[bool(one and (one.is_cut.any() or one.sparse)) for one in scan.extents] for scan in scans]
    )
    sizes = _deviations(volumes, VOLUME_SPREAD)
    sizes = np.ma.where(is_cut, np.ma.maximum(sizes, 0), sizes)
    for index in np.flatnonzero(np.ma.filled(np.ma.median(abs(sizes), axis=1) > FAR, False)):
        reasons[int(index)] = "its organs are of quite another size than in the other scans"
    for index in np.flatnonzero(np.ma.filled(np.ma.median(_edge_deviations(examples), axis=1) < -FAR, False)):
        reasons.setdefault(
            int(index), "its labels do not lie on the edges that they follow in the other scans"
        )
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
                reasons.setdefault(int(index), f"{twin.name} and {shape.name} are on each other's side")
    return reasons if 2 * len(reasons) < len(scans) else {}


def _deviations(table: Array, least_spread: float) -> np.ma.MaskedArray:
    """Each value's distance from its column's median, in robust standard deviations."""
    away = np.ma.masked_invalid(table) - np.ma.median(np.ma.masked_invalid(table), axis=0)
    return away / np.ma.maximum(1.48 * np.ma.median(abs(away), axis=0), least_spread)


def _edge_deviations(examples: Sequence[Sequence[Example | None]]) -> np.ma.MaskedArray:
    """How much of its usual change in grey value, from outside to the core, each organ shows in each scan."""
    table = np.full((len(examples), len(examples[0])), np.nan)
    for organ in range(table.shape[1]):
        shown = {index: one.tissue for index, own in enumerate(examples) if (one := own[organ])}
        profiles = np.ma.masked_invalid(list(shown.values()))
        profiles = (profiles - profiles.mean(1, keepdims=True)).reshape(len(shown), -1)
        usual = np.ma.median(profiles, axis=0).filled(np.nan)
        table[list(shown), organ] = [correlation(one.filled(np.nan), usual) for one in profiles]
    return _deviations(table, EDGE_SPREAD)
