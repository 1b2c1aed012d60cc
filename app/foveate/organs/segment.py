"""From a scan to its organs: recognise the district, place each fovea, and outline what is in it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from foveate.arrays import Array
from foveate.organs.attention.fovea import Fixation
from foveate.organs.attention.prediction import Look, look_at
from foveate.organs.attention.trace import Trace
from foveate.organs.image.contrast import is_ct
from foveate.organs.image.mask import Mask, Organ
from foveate.organs.image.resampling import Block, is_thick
from foveate.organs.image.scan import Scan
from foveate.organs.model import District, OrganModel
from foveate.organs.quality.control import Verdict, district_chances, is_recognised, judge
from foveate.organs.quality.finding import Finding, UnknownDistrict
from foveate.progress import SILENT, Progress
from foveate.threads import in_parallel, one_blas_thread

BLANK = 1e-3  # a range of normalised grey values that shows nothing


@dataclass(frozen=True, eq=False)
class Segmentation:
    district: str
    organs: list[Organ]  # all of the district's, on the scan's grid; an absent one has an empty mask
    findings: dict[str, Finding]
    trace: Trace


@one_blas_thread()
def segment(
    scan: Scan,
    model: OrganModel,
    district: str | None = None,
    *,
    organs: Collection[str] | None = None,
    foveae: Mapping[str, Array] | None = None,
    progress: Progress = SILENT,
) -> Segmentation:
    """Raises UnknownDistrict for a scan unlike any that the model has learnt, unless `district` is named.

    `organs` limits the run to those named. `foveae` places organs' foveae by hand, at patient points.
    """
    progress.update(0, "Recognising the district")
    hounsfield = is_ct(scan)
    wanted = (
        [model.district(district)]
        if district
        else [one for one in model.districts if one.anatomy.hounsfield == hounsfield]
    )
    glances = in_parallel(lambda one: one.anatomy.glance(scan) if one in wanted else None, model.districts)
    fits = [chance.mean() if len(chance) else -1 for chance in district_chances(model, glances)]
    is_sliced_alike = [one.anatomy.slicing.thick == is_thick(scan.grid) for one in model.districts]
    for index in np.lexsort((fits, is_sliced_alike))[::-1]:
        if glance := glances[index]:
            chosen = model.districts[index]
            looks, verdicts = _attend(scan, chosen, glance, foveae or {}, progress)
            if district or is_recognised(verdicts):
                result = _result(Trace(scan, model, chosen, glances, looks), verdicts)
                kept = [one for one in result.organs if organs is None or one.name in organs]
                return replace(result, organs=kept)
    raise UnknownDistrict(scan.name, model.names)


def _attend(
    scan: Scan, district: District, glance: Block, foveae: Mapping[str, Array], progress: Progress
) -> tuple[dict[str, Look], list[Verdict]]:
    progress.update(0.1, "Placing the foveae")
    fixations = district.focuser.locate(glance, district.anatomy, progress)
    if np.ptp(glance.values) < BLANK:
        fixations = [None] * len(fixations)
    progress.update(0.3, "Outlining")

    def attend(organ: int) -> tuple[Look | None, Verdict]:
        shape, fixation = district.anatomy.shapes[organ], fixations[organ]
        if shape.name in foveae:
            fixation = _moved(fixation, np.asarray(foveae[shape.name], float))
        if fixation is None or not glance.lattice.holds(fixation.centre, shape.reach.mean(0) / 2):
            return None, judge(None, glance, district, organ)
        look = look_at(scan, district, organ, fixation, progress)
        verdict = judge(look, glance, district, organ)
        if verdict.finding.doubt and fixation.second_choice is not None:
            other = look_at(scan, district, organ, replace(fixation, centre=fixation.second_choice), progress)
            second = judge(other, glance, district, organ)
            if second.vote > 0 and not second.finding.doubt:
                return other, second
        return look, verdict

    looks, verdicts = zip(*in_parallel(attend, range(len(fixations))), strict=True)
    return {name: look for name, look in zip(district.organs, looks, strict=True) if look}, list(verdicts)


def _moved(fixation: Fixation | None, centre: Array) -> Fixation:
    if fixation is None or fixation.axis is None:
        return Fixation(centre)
    return replace(fixation, centre=centre, axis=fixation.axis + centre - fixation.centre)


def _result(trace: Trace, verdicts: list[Verdict]) -> Segmentation:
    findings = {name: verdict.finding for name, verdict in zip(trace.district.organs, verdicts, strict=True)}
    in_parallel(lambda look: look.on_scan, trace.looks.values())
    organs = []
    for shape in trace.district.anatomy.shapes:
        is_absent = findings[shape.name].state == "absent"
        mask = Mask.empty(trace.scan.grid.shape) if is_absent else trace.mask(shape.name)
        organs.append(Organ(shape.name, shape.value, mask, shape.colour))
    return Segmentation(trace.district.name, organs, findings, trace)
