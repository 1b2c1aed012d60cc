"""Estimates the delay and the second picture's shift from the spots alone, before any is identified.

A true pair's distance from the epipolar line is

    r = delay(t) · (speed across the line) + shift(t) + bias(place) + noise.

Votes give the delay and the shift roughly, with their change points. Regression then refines them.
"""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np

from foveate.arrays import Array
from foveate.markers.alignment import Alignment
from foveate.markers.camera import Camera, fundamental_matrix
from foveate.markers.tracking.alignment.retime import retime, steps_of
from foveate.markers.tracking.alignment.votes import (
    SHIFTS,
    cheapest_path,
    delay_votes,
    nearest_partners,
    shift_votes,
)
from foveate.markers.tracking.association.motion import runs
from foveate.markers.tracking.detection.spots import NONE, Spots
from foveate.markers.tracking.rig import epipolar_lines

log = logging.getLogger(__name__)

LARGEST_DELAY = 10  # frames
EQUAL_VOTES = 0.15  # the share by which two counts may differ by chance
CHANGE_COST = 3.0  # in frames with no vote at all
BLOCK = 8  # frames that vote together, so that a motion of all markers cannot pass for a shift
PARTNER_PX = 1.5  # from the line, at the rough delay and shift
EXPLAINED = 0.2  # of the pairs' variance: a fraction of a frame that explains less is taken as none
LOCAL_FRAMES = 15  # over which the shift and a pair's bias count as steady
MOVED_PX, STEADY_PX = 0.5, 0.1  # a shift that shows a camera's movement, and one that is mere noise
CLEAR_ODDS = 5.0  # log odds


@dataclass(frozen=True)
class Estimate:
    alignment: Alignment
    slips: list[range] = field(default_factory=list)  # the frames among which each change of delay lies
    moves: list[range] = field(default_factory=list)  # in which a camera is not where it was calibrated


@dataclass(frozen=True, eq=False)
class _Views:
    spots: Spots
    cameras: Sequence[Camera]

    @cached_property
    def ideal(self) -> Array:
        views = (c.to_ideal(self.spots.points[self.spots.of_view(v)]) for v, c in enumerate(self.cameras))
        return np.concatenate(list(views), dtype=float)

    @cached_property
    def lines(self) -> Array:
        return epipolar_lines(fundamental_matrix(*self.cameras), self.ideal[self.spots.of_view(0)])

    @cached_property
    def ballot(self) -> tuple[Array, Array, Array, Array]:
        return self.lines, self.ideal, np.nan_to_num(steps_of(self.spots)), self.spots.first

    def delayed(self, delay: Array) -> _Views:
        return (
            self
            if not delay.any()
            else _Views(retime(self.spots, Alignment(delay, np.zeros((len(delay), 2))))[0], self.cameras)
        )

    def partners(self, shift: Array) -> tuple[Array, Array]:
        return nearest_partners(self.lines, self.ideal, self.spots.first, shift)

    def pairs(self, shift: Array) -> tuple[Array, Array]:
        """The pairs of spots (n, 2) that last into a neighbouring frame, and their distances less `shift`."""
        partners, distances = self.partners(shift)
        own = np.flatnonzero(np.abs(distances) < PARTNER_PX)
        mine, theirs = self.spots.links[:2, own], self.spots.links[:2, partners[own]]
        own = own[((mine != NONE) & (theirs != NONE) & (partners[mine] == theirs)).any(axis=0)]
        return np.c_[own, partners[own]], distances[own]


def _steadiest(votes: Array, values: Array, frames: float = 1) -> Array:
    """For each row of so many `frames` one of `values`, which changes, or is not 0, only if votes insist."""
    best = votes.max(axis=1, keepdims=True)
    costs = np.maximum((1 - EQUAL_VOTES) * best - votes, 0) * frames
    change = CHANGE_COST * (float(np.quantile(best, 0.9)) + 1)
    return values[cheapest_path(costs, change * (values != 0) / 2 + 1e-3 * np.abs(values), change)]


def _split(stretch: Array, moments: Array, powers: Array) -> Array:
    """Halve each stretch where its regression differs by about a frame, which in slow motion no vote shows.

    `moments` and `powers` are each frame's share of the slope's numerator and denominator.
    """
    cuts = np.r_[0, np.diff(stretch)]
    for start, stop in pairwise([0, *np.flatnonzero(cuts).tolist(), len(cuts)]):
        early = np.cumsum([moments[start:stop], powers[start:stop]], axis=1)
        late = early[:, -1:] - early
        jumps = early[0] / (early[1] + 1) - late[0] / (late[1] + 1)
        odds = jumps**2 * early[1] * late[1] / (early[1] + late[1] + 1) / 2
        if odds.max() > CLEAR_ODDS and abs(jumps[odds.argmax()]) > 0.5:
            cuts[start + odds.argmax() + 1] = 1
    return np.cumsum(cuts)


def _refine_delay(views: _Views, delay: Array, stretch: Array, shift: Array) -> tuple[Array, Array]:
    """One regression for each `stretch`, which may be split. A fraction that explains little is dropped."""
    views = views.delayed(delay)
    spots, (pairs, distances) = views.spots, views.pairs(shift)
    distances += shift[spots.frame[pairs[:, 0]]]
    speed = (steps_of(spots)[pairs[:, 1]].mean(axis=1) * views.lines[pairs[:, 0], :2]).sum(axis=1)
    pairs, both = pairs[np.isfinite(speed)], np.c_[speed, distances][np.isfinite(speed)]
    frames = spots.frame[pairs[:, 0]]
    # A pair's own mean over a few frames takes the bias and the shift out.
    keys = spots.chain[pairs] @ np.array([len(spots), 1]) * spots.frames + frames // LOCAL_FRAMES
    group = np.unique(keys, return_inverse=True)[1]
    speed, distances = (each - (np.bincount(group, each) / np.bincount(group))[group] for each in both.T)

    def total(values: Array) -> Array:
        return np.bincount(stretch[frames], values, stretch[-1] + 1)[stretch]

    if len(pairs) < LOCAL_FRAMES:
        return delay.round(), stretch
    slope = np.zeros(len(delay))
    for turn in range(5):
        misses = (distances - slope[frames] * speed) ** 2
        weights = 1 / (misses + 10 * np.median(misses) + 1e-6)  # Cauchy's, against wrong pairs
        if turn == 2:
            sums = (np.bincount(frames, weights * speed * each, len(delay)) for each in (distances, speed))
            stretch = _split(stretch, *sums)
        power = total(weights * speed**2)
        slope = total(weights * speed * distances) / (power + 1)
    delay = delay + slope
    explained = (delay - delay.round()) ** 2 * power
    is_fraction = explained > EXPLAINED * total(weights * misses) + CLEAR_ODDS
    return np.where(is_fraction, delay, delay.round()), stretch


def _locate(views: _Views, delay: Array, shift: Array) -> list[range]:
    """Move each change of `delay` to the frame where it fits best. Returns the frames where each may lie."""
    changes = np.flatnonzero(np.diff(delay)) + 1
    if not len(changes):
        return []
    edges = [0, *((changes[1:] + changes[:-1] + 1) // 2).tolist(), len(delay)]
    before, after = (np.repeat(delay[changes + side], np.diff(edges)) for side in (-1, 0))
    gaps = np.abs([views.delayed(each).partners(shift)[1] for each in (before, after)])
    noise = 2 * np.quantile(gaps.min(axis=0).clip(max=PARTNER_PX), 0.4) + 0.01
    frames = views.spots.frame[views.spots.of_view(0)]
    fits = np.log(0.05 + np.exp(-((gaps / noise) ** 2) / 2))
    early, late = (np.r_[0, np.cumsum(np.bincount(frames, each, len(delay)))] for each in fits)
    slips = []
    for start, stop in pairwise(edges):
        jump = after[start] - before[start]
        skipped = min(max(round(jump), 0), stop - start)  # The first camera's frames that have no partner.
        starts = np.arange(start, stop - skipped + 1)
        odds = early[starts] - late[starts + skipped]
        best, likely = starts[odds.argmax()], starts[odds > odds.max() - CLEAR_ODDS]
        delay[start:stop] = np.interp(
            range(start, stop), [best - 1, best + skipped], [before[start], after[start]]
        )
        if round(jump):
            slips.append(range(max(likely[0] - (not skipped), 0), min(likely[-1] + max(skipped, 1), stop)))
    return slips


def _refine_shift(views: _Views, rough: Array) -> Array:
    """The pairs' usual distance over time, less the calibration's bias, which depends on their place."""
    pairs, distances = views.pairs(rough)
    if len(pairs) < LOCAL_FRAMES:
        return np.zeros(len(rough))
    known, group, counts = np.unique(views.spots.frame[pairs[:, 0]], return_inverse=True, return_counts=True)
    place = views.ideal[pairs].reshape(-1, 4)
    place = (place - place.mean(axis=0)) / (place.std() + 1)
    terms = np.c_[place, (place[:, :, None] * place[:, None])[:, *np.triu_indices(4)], distances]
    # Only the differences between the markers of one frame tell of the bias.
    within = terms - (np.add.reduceat(terms, np.cumsum(counts) - counts) / counts[:, None])[group]
    moments = within.T @ within / len(within)
    bias = terms[:, :-1] @ np.linalg.solve(
        moments[:-1, :-1] + 1e-3 * np.eye(len(moments) - 1), moments[:-1, -1]
    )
    left = distances - bias + bias.mean()
    medians = rough[known] + left[np.lexsort((left, group))][np.cumsum(counts) - (counts + 1) // 2]
    padded = np.pad(medians, LOCAL_FRAMES // 2, "reflect")
    smooth = np.median(np.lib.stride_tricks.sliding_window_view(padded, LOCAL_FRAMES), axis=1)
    return np.interp(np.arange(len(rough)), known, smooth)


def _movement(shift: Array) -> tuple[Array, list[range]]:
    """The shift since that end of the trial which fits the calibration, and the stretches that have one."""
    shift = shift - shift[-1 if abs(shift[-1]) < abs(shift[0]) - MOVED_PX / 2 else 0]
    moves = [run for run in runs(np.abs(shift) > STEADY_PX) if np.abs(shift[run]).max() > MOVED_PX]
    return shift * np.isin(np.arange(len(shift)), [t for run in moves for t in run]), moves


def estimate_alignment(spots: Spots, readings: Sequence[Sequence[Camera]]) -> Estimate:
    """`readings` are the cameras under each convention that their files leave open, the likeliest first."""
    frames, reach = spots.frames, max(min(LARGEST_DELAY, spots.frames // 2, spots.frames - 4), 0)
    if not reach or not np.diff(spots.first).any(axis=1).all():
        return Estimate(Alignment.none(frames))
    delays = np.arange(-4 * reach, 4 * reach + 1) / 4
    edges = np.linspace(0, frames, max(frames // BLOCK, 1) + 1).astype(int)
    blocks, options = np.c_[edges[:-1], edges[1:]], [_Views(spots, cameras) for cameras in readings]
    sample = blocks[:: len(blocks) // 5 + 1].copy()
    support = np.array([delay_votes(*each.ballot, sample, delays).max(axis=1).sum() for each in options])
    views = options[np.argmax(support >= (1 - EQUAL_VOTES) * support.max())]

    votes, rows = delay_votes(*views.ballot, blocks, delays), np.arange(frames)[:, None] - delays
    # A frame with no partner says nothing against a delay.
    beyond = np.add.reduceat((rows < -0.5) | (rows >= frames - 0.5), edges[:-1]) / np.diff(blocks)
    votes += beyond * votes.max(axis=1, keepdims=True)
    delay = np.repeat(_steadiest(votes, delays, frames / len(blocks)), np.diff(edges))
    stretch = np.r_[0, np.cumsum(np.diff(delay) != 0)]
    for _ in range(6):
        shift = _steadiest(shift_votes(*views.ballot, delay), SHIFTS)
        rough, (delay, stretch) = delay, _refine_delay(views, delay, stretch, shift)
        if np.abs(delay - rough).max() < 0.01:
            break
    slips = _locate(views, delay, shift)
    shift = _steadiest(shift_votes(*views.ballot, delay), SHIFTS) if slips else shift
    shift, moves = _movement(_refine_shift(views.delayed(delay), shift))
    log.info(
        "The delay is %.2f to %.2f frames, with %d jumps; the second picture shifts by up to %.2f px",
        *(delay.min() + 0, delay.max() + 0, len(slips), np.abs(shift).max()),
    )
    across = views.lines[:, :2].mean(axis=0)
    return Estimate(Alignment(delay, shift[:, None] * across / (across @ across)), slips, moves)
