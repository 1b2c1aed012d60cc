"""From a scan to its organs: recognise its body regions, attend to each, and join their outlines."""

import logging
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.organs.attention.attend import Attention, Glimpse, attend, glimpse
from foveate.organs.attention.joining import joined_finding, pieces_of
from foveate.organs.attention.trace import Trace
from foveate.organs.image.contrast import is_ct
from foveate.organs.image.mask import Mask, Organ
from foveate.organs.image.scan import Scan
from foveate.organs.model import District, OrganModel
from foveate.organs.paper1992.views import slice_chances
from foveate.organs.quality.finding import Finding, UnknownDistrict
from foveate.progress import SILENT, Progress
from foveate.threads import in_parallel, one_blas_thread

# A region is taken if the retina's chance times the outlines' expected Dice reaches this.
LEAST_EVIDENCE = 0.4
LEAST_SHARE = 1 / 3  # of a region's organs
UNSKILLED = 2 / 3  # what that chance is worth from a recogniser that tells no levels apart, or from none

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Segmentation:
    district: str  # the main body region; each finding names its own
    organs: list[Organ]  # on the scan's grid; an absent one has an empty mask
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
    progress.update(0, "Recognising the body region")
    considered = [model.district(district)] if district else model.districts
    if organs is not None:
        organs = _known_names(organs, considered)
        considered = [one for one in considered if organs & set(one.organs)]
    if not district:
        hounsfield = is_ct(scan)
        considered = [one for one in considered if one.anatomy.hounsfield == hounsfield]
    seen = in_parallel(lambda one: glimpse(scan, one), considered)
    glimpses = {
        one.name: _with_paper_chances(model, one, own) for one, own in zip(considered, seen, strict=True)
    }
    log.info("The retina's chances: %s", [round(one.placement.chance, 2) for one in glimpses.values()])
    # A region is beyond question if it is named, or if it alone has a fovea that is placed by hand.
    given = [one for one in considered if district or set(foveae or ()) & set(one.organs)]
    given = given if len(given) == 1 else []
    tried = [
        one for one in considered if one in given or glimpses[one.name].placement.chance >= LEAST_EVIDENCE
    ]
    # One organ of many is not enough: the cord and the oesophagus run through the neighbouring regions too.
    tried = [one for one in tried if one in given or _share_in_field(one, glimpses[one.name]) >= LEAST_SHARE]
    attentions = []
    for number, one in enumerate(tried):
        part = progress.part(0.1 + 0.7 * number / len(tried), 0.1 + 0.7 * (number + 1) / len(tried))
        attentions.append(attend(scan, one, glimpses[one.name], organs, foveae, part))
    log.info("The outlines' mean expected Dice: %s", [round(one.credence, 2) for one in attentions])
    found = _found(attentions, given, organs is not None)
    if not found:
        raise UnknownDistrict(scan.name, model.names, _what_was_seen(scan, glimpses, attentions))
    progress.update(0.8, "Drawing the outlines")
    return _result(Trace(scan, model, glimpses, found, pieces_of(found)), lists_all=organs is not None)


def _known_names(organs: Collection[str], districts: list[District]) -> set[str]:
    known = {name.casefold(): name for one in districts for name in one.organs}
    if unknown := [name for name in organs if name.casefold() not in known]:
        raise InputError(f"The model has no organ {unknown[0]!r}; it knows {', '.join(known.values())}")
    return {known[name.casefold()] for name in organs}


def _share_in_field(district: District, seen: Glimpse) -> float:
    exact = replace(seen.placement, slack=0)
    return float(np.mean([exact.may_hold(shape).any() for shape in district.anatomy.shapes]))


def _with_paper_chances(model: OrganModel, district: District, seen: Glimpse) -> Glimpse:
    if not district.views:
        return seen
    chances = slice_chances(district.views, seen.overview, model.selector, model.districts.index(district))
    return replace(seen, placement=replace(seen.placement, chances=chances))


def _found(attentions: list[Attention], given: list[District], is_limited: bool) -> list[Attention]:
    """The regions that the scan shows, the one with most of its organs first."""

    def extent(one: Attention) -> float:
        findings = [verdict.finding for verdict in one.verdicts.values()]
        return float(np.mean([(own.quality or 0) / (1 if own.state == "whole" else 2) for own in findings]))

    def is_shown(one: Attention) -> bool:
        skill = one.district.recogniser.usual if one.district.recogniser else 0
        chance = one.glimpse.placement.chance * (UNSKILLED + (1 - UNSKILLED) * skill)
        # A few named organs may all be absent from a scan that is clearly of their region.
        return (
            one.district in given
            or chance * max(one.credence, UNSKILLED * is_limited * skill) >= LEAST_EVIDENCE
        )

    found: list[Attention] = []
    ranks = {
        one: extent(one) * (one.glimpse.placement.chances.mean() if one.district.views else 1)
        for one in attentions
    }
    for one in sorted(filter(is_shown, attentions), key=ranks.__getitem__, reverse=True):
        # Only a recogniser can tell a second region from a second opinion on the first.
        is_new = one.district.recogniser and all(
            set(one.district.organs) - set(o.district.organs) for o in found
        )
        if not found or (is_new and extent(one)):
            found.append(one)
    return found


def _what_was_seen(scan: Scan, glimpses: Mapping[str, Glimpse], attentions: list[Attention]) -> str:
    kind = "CT" if is_ct(scan) else "not CT in Hounsfield units"
    if not glimpses:
        return f"It is {kind}, unlike all of them."
    if np.ptp(scan.voxels[:, ::2, ::2]) == 0:
        return "It is blank."
    if turned := [name for name, one in glimpses.items() if one.placement.is_upside_down]:
        return f"It resembles {turned[0]} upside down: check the header's orientation."
    if attentions:
        best = max(attentions, key=lambda one: one.credence)
        return (
            f"Its slices resemble {best.district.name}, but the organs are not there or are too unclear "
            f"to outline (expected Dice {best.credence:.2f})."
        )
    chance, name = max((one.placement.chance, name) for name, one in glimpses.items())
    if chance >= LEAST_EVIDENCE:
        return f"It shows only the edge of {name}."
    return f"It is {kind}, and its slices resemble none: the nearest is {name}, at {chance:.0%}."


def _result(trace: Trace, lists_all: bool) -> Segmentation:
    in_parallel(lambda piece: piece[1].on_scan, [piece for own in trace.pieces.values() for piece in own])
    findings = {name: joined_finding(name, trace.attentions, trace.pieces) for name in trace.organs}
    if not lists_all:  # Of a region that the scan only reaches into, what lies outside is not news.
        main = trace.district.organs
        findings = {name: one for name, one in findings.items() if name in main or one.quality or one.doubt}

    def organ(name: str) -> Organ:
        district = trace.district_of(name)
        shape = district.anatomy.shapes[district.organs.index(name)]
        mask = Mask.empty(trace.scan.grid.shape) if findings[name].state == "absent" else trace.mask(name)
        return Organ(name, shape.value, mask, shape.colour)

    organs, values = in_parallel(organ, findings), set[int]()
    for one in organs:  # Regions that were taught apart may share label values.
        one.value = max(other.value for other in organs) + 1 if one.value in values else one.value
        values.add(one.value)
        if not one.mask.voxels.size:
            findings[one.name] = replace(findings[one.name], state="absent", quality=None)
    doubted = sum(bool(one.doubt) for one in findings.values())
    log.info(
        "Outlined %d organs of %d regions; %d are in doubt", len(trace.pieces), len(trace.attentions), doubted
    )
    return Segmentation(trace.district.name, organs, findings, trace)
