"""One body region's stages on one scan: place the slices, place the foveae, outline, and judge."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from foveate.arrays import Array
from foveate.organs.attention.anatomy import Overview
from foveate.organs.attention.fovea import Fixation
from foveate.organs.attention.prediction import Prediction
from foveate.organs.attention.recogniser import Placement
from foveate.organs.image.scan import Scan
from foveate.organs.model import District
from foveate.organs.quality import coverage
from foveate.organs.quality.control import Verdict, judge
from foveate.progress import SILENT, Progress
from foveate.threads import in_parallel

BLANK = 1e-3  # a range of normalised grey values that shows nothing
SURE_OF_LEVELS = 0.5  # With less chance, the region was named or barely recognised, and is sought everywhere.


@dataclass(frozen=True, eq=False)
class Glimpse:
    """A scan as one region's retina sees it."""

    overview: Overview
    placement: Placement


@dataclass(frozen=True, eq=False)
class Attention:
    district: District
    glimpse: Glimpse
    predictions: Mapping[int, Prediction]  # of the organs that were sighted
    verdicts: dict[int, Verdict]  # of those that were sought

    @property
    def credence(self) -> float:
        """How far the outlines bear out that this is the region: their mean expected Dice.

        An organ that is missing from its place counts as 0, and one that is cut off counts half.
        """
        findings = [one.finding for one in self.verdicts.values() if one.finding.quality or one.finding.doubt]
        weights = np.array([0.5 if one.state == "partial" else 1 for one in findings])
        return float(weights @ [one.quality or 0 for one in findings] / weights.sum()) if findings else 0.0


def glimpse(scan: Scan, district: District) -> Glimpse:
    overview = district.anatomy.overview(scan)
    if district.recogniser:
        return Glimpse(overview, district.recogniser.place(overview, district.anatomy))
    return Glimpse(overview, Placement(1.0, np.ones(len(overview.values))))


def attend(
    scan: Scan,
    district: District,
    seen: Glimpse | None = None,
    organs: Collection[str] | None = None,
    foveae: Mapping[str, Array] | None = None,
    progress: Progress = SILENT,
) -> Attention:
    seen, anatomy = seen or glimpse(scan, district), district.anatomy
    overview, placement = seen.overview, seen.placement
    if placement.chance < SURE_OF_LEVELS:
        placement = replace(placement, slack=np.inf)
    progress.update(0, "Placing the foveae")
    fixations = district.focuser.locate(overview, anatomy, placement, progress)
    if np.ptp(overview.values) < BLANK:
        fixations = [None] * len(fixations)
    for index, name in enumerate(district.organs):
        if foveae and name in foveae:
            fixations[index] = _moved(fixations[index], np.asarray(foveae[name], float), overview)
    sought = [index for index, name in enumerate(district.organs) if organs is None or name in organs]
    progress.update(0.2, "Outlining")
    twins = [anatomy.shapes[index].twin for index in sought]  # An organ is judged against its other side.
    sighted = [index for index in sorted({*sought, *twins}) if fixations[index]]
    predictions = (
        district.finder.predict(scan, anatomy, overview, fixations, sighted, progress) if sighted else {}
    )
    holes = coverage.holes_in(scan)
    verdicts = in_parallel(
        lambda organ: judge(scan, district, organ, predictions, overview, placement, holes), sought
    )
    predictions = {index: one for index, one in predictions.items() if index in sought}
    return Attention(district, seen, predictions, dict(zip(sought, verdicts, strict=True)))


def _moved(fixation: Fixation | None, centre: Array, overview: Overview) -> Fixation:
    """A fovea that is placed on what the focuser saw keeps that sight."""
    if fixation and fixation.axis is not None:
        return replace(fixation, centre=centre, axis=fixation.axis + centre - fixation.centre)
    if fixation and fixation.sight:
        at = overview.to_index(centre).round().astype(int).clip(0, np.subtract(overview.values.shape, 1))
        if fixation.sight.values[tuple(at)] > 0:
            return replace(fixation, centre=centre)
    return Fixation(centre)
