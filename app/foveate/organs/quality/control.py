"""Which district a scan shows, and whether each organ found in it is plausible."""

from typing import NamedTuple

import numpy as np

from foveate.arrays import Array
from foveate.nets.layers import sigmoid
from foveate.organs.attention import retina
from foveate.organs.attention.prediction import Look
from foveate.organs.attention.views import nearness
from foveate.organs.image.resampling import Block
from foveate.organs.model import District, OrganModel
from foveate.organs.quality.finding import Finding

STRANGE, STRANGEST = 2.5, 4.0  # standard deviations of the grey values
WORST_MATCH = 0.6  # of the surroundings, against the worst training scan
TINY, SMALLEST, LARGEST, HUGE = 0.25, 0.5, 1.7, 2.4  # volumes, against the least and the most in training
WIDEST, WIDEST_SLACK_MM = 1.15, 15.0  # widths, against the most in training
CONCORD = 0.9  # the agreement of the focuser and the finder that outweighs one sign
A_TRACE = 0.02  # of the least volume; anything smaller is no organ
CUT_VOTE = 0.8  # the most that an organ cut by the scan's edge counts for
LEAST_SURE = 0.7  # the mean probability inside the outline


class Verdict(NamedTuple):
    finding: Finding
    vote: float  # for the district if positive, against it if negative


def district_chances(model: OrganModel, glances: list[Block | None]) -> list[Array]:
    """For each district, how well each slice of its glance fits it, from 0 to 1."""
    chances = []
    for index, (district, glance) in enumerate(zip(model.districts, glances, strict=True)):
        images = retina.retina(glance) if glance else np.zeros((0, retina.SIDE, retina.SIDE), np.float32)
        if model.selector:
            chances.append(model.selector(images.reshape(-1, retina.SIDE**2))[:, index])
        else:
            chances.append(nearness(images, district.views.pictures).max(1))
    return chances


def judge(look: Look | None, glance: Block, district: District, organ: int) -> Verdict:
    shape = district.anatomy.shapes[organ]
    least, most = shape.volumes
    if look is None:
        return Verdict(Finding("absent"), 0)
    if look.volume < A_TRACE * least:
        # With a margin, since a little of an organ at the scan's edge is easily missed.
        is_due = glance.lattice.holds(look.fovea.fixation.centre, -shape.reach.mean(0) / 2)
        return Verdict(Finding("absent", "not found where it should be" if is_due else ""), -float(is_due))
    likenesses = district.likenesses[organ]
    strangeness = min(one.strangeness(look.fovea.values, look.inside) for one in likenesses)
    is_misplaced = (
        not shape.sparse and max(one.match(glance, look.centroid) for one in likenesses) < WORST_MATCH
    )
    widths = ((look.ends[1] - look.ends[0]) * look.fovea.lattice.spacing)[1:]
    is_sprawling = (widths > WIDEST * shape.reach.sum(0)[1:] + WIDEST_SLACK_MM).any() and not shape.sparse
    is_large = look.volume > LARGEST * most or is_sprawling
    is_disputed = look.agreement is not None and look.agreement < likenesses[0].least_agreement
    signs = {
        "its grey values are unlike those learnt": strangeness > STRANGE,
        "its surroundings are unlike those learnt": is_misplaced,
        "much larger than any learnt": is_large,
        "the focuser sees it elsewhere": is_disputed,
    }
    lesser = {
        "much smaller than any learnt": look.volume < SMALLEST * least and not look.is_cut,
        "the network is unsure of it": sigmoid(look.logits[look.inside]).mean() < LEAST_SURE,
    }
    doubt = "; ".join(reason for reason, holds in (signs | lesser).items() if holds)
    is_absurd = look.volume > HUGE * most or (look.volume < TINY * least and not look.is_cut)
    # Patients differ, so one sign alone proves little, and nothing where both networks see the same organ.
    count = sum(map(bool, signs.values()))
    is_excused = count == 1 and not is_disputed and (look.agreement or 0) > CONCORD
    is_against = is_absurd or strangeness > STRANGEST or count > 1
    vote = -1 if is_against else int(count == 0 or is_excused)
    weight = min(CUT_VOTE, np.sqrt(look.volume / least)) if look.is_cut else 1.0
    return Verdict(Finding("partial" if look.is_cut else "whole", doubt), vote * weight)


def is_recognised(verdicts: list[Verdict]) -> bool:
    """One organ of many is not enough: the cord also runs through the chest."""
    return sum(verdict.vote for verdict in verdicts) > min(len(verdicts), 5) / 4
