"""Quality control: what to say of each organ that one region's networks looked for."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from foveate.arrays import Array
from foveate.organs.attention.anatomy import Overview
from foveate.organs.attention.prediction import Prediction
from foveate.organs.attention.recogniser import Placement
from foveate.organs.image.scan import Scan
from foveate.organs.model import District
from foveate.organs.quality import coverage
from foveate.organs.quality.appearance import asymmetry, tissue_of
from foveate.organs.quality.finding import Finding

A_TRACE = 0.03  # of the least volume learnt; anything smaller is no organ
# An outline is in doubt when its expected Dice is under the first, or the second under its organ's usual.
DOUBTFUL, DOUBTFUL_FALL = 0.65, 0.12
USUAL_STRANGENESS, WORST_STRANGENESS = 1.5, 8.0  # standard deviations
USUAL_ASYMMETRY = 0.5
NOT_FOUND = "not found where it should be: it may have been removed, or look very unusual"


class Verdict(NamedTuple):
    finding: Finding
    signs: Array | None = None  # None where there is no outline


def judge(
    scan: Scan,
    district: District,
    organ: int,
    predictions: Mapping[int, Prediction],
    overview: Overview,
    placement: Placement,
    holes: list[coverage.Hole],
) -> Verdict:
    shape, estimator = district.anatomy.shapes[organ], district.estimator
    prediction = predictions.get(organ)
    if prediction is None or prediction.volume < A_TRACE * shape.volumes[0] or not prediction.volume:
        doubt = NOT_FOUND if placement.must_hold(shape) else ""
        return Verdict(Finding("absent", doubt, None, district.name, shape.within))
    doubts = coverage.holes_at(prediction, holes)
    is_partial = bool(doubts) or coverage.is_cut(prediction, shape)
    signs = _signs(scan, district, organ, prediction, overview, placement, is_partial)
    twin = predictions.get(shape.twin) if district.anatomy.hounsfield and not is_partial else None
    is_paired = twin and twin is not prediction and twin.volume > shape.volumes[0] / 2
    signs = np.r_[
        signs, np.clip(asymmetry(prediction, twin) - USUAL_ASYMMETRY, 0, 1) if twin and is_paired else 0
    ]
    quality = estimator.expected(organ, signs)
    if quality < max(DOUBTFUL, estimator.expected(organ, estimator.usual[organ]) - DOUBTFUL_FALL):
        doubts.append(estimator.reason(organ, signs))
    finding = Finding(
        "partial" if is_partial else "whole", "; ".join(doubts), quality, district.name, shape.within
    )
    return Verdict(finding, signs)


def _signs(
    scan: Scan,
    district: District,
    organ: int,
    prediction: Prediction,
    overview: Overview,
    placement: Placement,
    is_partial: bool,
) -> Array:
    """Those of `estimator.SIGNS` that need no other organ. All but the first are 0 on an ordinary scan."""
    anatomy, fovea, appearances = district.anatomy, prediction.fovea, district.appearances[organ]
    shape, error = anatomy.shapes[organ], np.clip(1 - prediction.certainty, 1e-3, 0.9)
    strangeness, match = 0.0, 1.0
    if not district.card.settings.any_contrast:
        values = fovea.values if anatomy.hounsfield else anatomy.see(scan, fovea.resampled, fovea.box)
        tissue = tissue_of(values, prediction.inside)
        strangeness = min(WORST_STRANGENESS, *(one.strangeness(tissue) for one in appearances))
        if not (shape.sparse or is_partial):
            match = max(one.match(overview, prediction.centroid, anatomy.any_way_up) for one in appearances)
    departures = [
        0 if prediction.agreement is None else 1 - prediction.agreement,
        np.log(prediction.volume / min(shape.volumes[1], 1e12)),
        0 if is_partial else np.log(shape.volumes[0] / prediction.volume),
        strangeness - USUAL_STRANGENESS,
        min(1 - match, 1),
        1 - placement.chance,
    ]
    return np.r_[np.log(error / (1 - error)), np.maximum(departures, 0)]
