"""Pairs chains across the views, by how long and how closely they keep to one epipolar line."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from foveate.arrays import Array
from foveate.markers.tracking.detection.spots import HEAVY, NONE, SPREAD, VAGUE, Spots
from foveate.markers.tracking.rig import Rig, epipolar_lines, off_line

GATE = 4.0  # standard deviations
BLOCK = 512  # frames paired at a time, which bounds the memory


@dataclass(frozen=True)
class Stretch:
    """Spots (frames, 2) that may be one marker over consecutive frames, and the log odds that they are."""

    picks: Array
    evidence: float


def uncertainty(spots: Spots, rig: Rig) -> Array:
    """The standard deviation of each spot's coordinates, scaled to the noise that the pairs show."""
    spread = spots.rows[:, SPREAD]
    sigma = np.clip(spread / spots.usual(spread), 0.8, 6) * np.float32(rig.noise / np.sqrt(2))
    sigma[spots.vague] = VAGUE * spots.diameter
    return np.where(spots.weight > HEAVY, np.maximum(sigma, spots.diameter / 24), sigma)


def near_lines(spots: Spots, ideal: Array, variance: Array, rig: Rig, frames: range) -> Array:
    """Every pair of spots (pairs, 2) that lies near one epipolar line."""
    pairs = []
    for t in frames:
        first, second = spots.of_frame(0, t), spots.of_frame(1, t)
        distances = off_line(epipolar_lines(rig.fundamental, ideal[first])[:, None], ideal[second])
        near = distances**2 < GATE**2 * (variance[first, None] + variance[second] + rig.bias**2)
        pairs.append(np.argwhere(near) + np.array([first.start, second.start]))
    return np.concatenate(pairs).astype(np.int32)


def _stretches(spots: Spots, ideal: Array, variance: Array, rig: Rig, pairs: Array) -> list[Stretch]:
    if not len(pairs):
        return []
    pairs = pairs[np.lexsort((pairs[:, 0], *spots.chain[pairs].T))]
    starts = np.flatnonzero(np.r_[True, (spots.links[0][pairs[:-1]] != pairs[1:]).any(axis=1)])
    distances = rig.off_line(ideal[pairs[:, 0]], ideal[pairs[:, 1]])
    weights = 1 / variance[pairs].sum(axis=1)
    gains = np.log(spots.diameter * np.sqrt(np.minimum(weights, 0.5 / rig.noise**2)))
    gain, total, moment, square = np.add.reduceat(
        [gains, weights, weights * distances, weights * distances**2], starts, 1
    )
    # A steady distance may be the calibration's fault, and counts once. A changing one counts in every frame.
    mean = moment / total
    evidence = gain - (square - moment * mean) / 2 - mean**2 / (rig.bias**2 + 1 / total) / 2
    parts = zip(np.split(pairs, starts[1:]), evidence.tolist(), strict=True)
    return [Stretch(picks, odds) for picks, odds in parts if odds > 0 and len(picks) >= min(3, spots.frames)]


def pair(spots: Spots, ideal: Array, sigma: Array, rig: Rig) -> list[Stretch]:
    """Every plausible stretch, the best first. Rivals are all listed."""
    variance = sigma**2
    stretches = []
    for frames in np.array_split(np.arange(spots.frames), -(-spots.frames // BLOCK)):
        pairs = near_lines(spots, ideal, variance, rig, range(frames[0], frames[-1] + 1))
        stretches += _stretches(spots, ideal, variance, rig, pairs)
    return sorted(stretches, key=lambda stretch: -stretch.evidence)


def best_partners(spots: Spots, stretches: list[Stretch]) -> Array:
    """For each spot, its partner in the best stretch that no better one contradicts, or NONE."""
    partner = np.full(len(spots), NONE, np.int32)
    for stretch in stretches:
        free = (partner[stretch.picks] == NONE).all(axis=1)
        if free.mean() > 0.5:
            partner[stretch.picks[free]] = stretch.picks[free, ::-1]
    return partner
