"""An organ that runs through several body regions, such as the spinal cord, as one."""

from dataclasses import replace

import numpy as np

from foveate.organs.attention.attend import Attention
from foveate.organs.attention.prediction import NEGLIGIBLE, Prediction
from foveate.organs.quality.finding import Finding

Pieces = dict[str, list[tuple[Attention, Prediction]]]


def pieces_of(attentions: list[Attention]) -> Pieces:
    """Each sighted organ's predictions, the main region's first. Two that meet are cut so as to abut."""
    pieces: Pieces = {}
    for one in attentions:
        for index, prediction in one.predictions.items():
            if one.verdicts[index].finding.state != "absent":
                pieces.setdefault(one.district.organs[index], []).append((one, prediction))
    for own in pieces.values():
        for later in range(1, len(own)):
            for earlier in range(later):
                own[later] = own[later][0], _beyond(own[later][1], own[earlier][1])
        own[:] = [piece for piece in own if piece[1].volume]
    main = attentions[0]
    for index, prediction in main.predictions.items():  # The fovea of an absent organ can still be moved.
        pieces.setdefault(main.district.organs[index], [(main, prediction)])
    return pieces


def _beyond(prediction: Prediction, other: Prediction) -> Prediction:
    """Only the slices in which `other` has nothing."""
    fovea, filled = prediction.fovea, other.inside.sum((1, 2)) > 0
    points = fovea.to_patient(
        np.arange(len(fovea.values))[:, None] * (1, 0, 0) + fovea.to_index(other.centroid) * (0, 1, 1)
    )
    there = other.fovea.to_index(points)[:, 0].round().astype(int)
    is_taken = (there >= 0) & (there < len(filled)) & filled[there.clip(0, len(filled) - 1)]
    return replace(
        prediction, logits=np.where(is_taken[:, None, None], np.float32(2 * NEGLIGIBLE), prediction.logits)
    )


def joined_finding(name: str, attentions: list[Attention], pieces: Pieces) -> Finding:
    def finding(one: Attention) -> Finding:
        return one.verdicts[one.district.organs.index(name)].finding

    own = [(finding(one), prediction.volume) for one, prediction in pieces.get(name, [])]
    if len(own) < 2:
        return own[0][0] if own else finding(next(one for one in attentions if name in one.district.organs))
    findings, volumes = zip(*own, strict=True)
    return replace(
        findings[0],
        state="whole" if all(one.state == "whole" for one in findings) else "partial",
        doubt="; ".join(dict.fromkeys(one.doubt for one in findings if one.doubt)),
        quality=float(np.average([one.quality for one in findings], weights=volumes)),
    )
