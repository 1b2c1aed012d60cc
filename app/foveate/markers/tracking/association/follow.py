"""Follows one marker through both views, keeping several hypotheses until later frames decide.

Each hypothesis is a Kalman filter. In each view it takes a spot as the marker alone, takes a spot as
the marker merged with another, or takes none. Scores are log odds against clutter.
"""

from typing import Any, NamedTuple

import numpy as np

from foveate.arrays import Array
from foveate.markers.kernels import compiled
from foveate.markers.tracking.association.flow import Flow, flow_at
from foveate.markers.tracking.association.kalman import (
    BIAS,
    HYPOTHESIS,
    STATE,
    expect,
    predict,
    update,
    widen,
)

BEAM, BEAM_ODDS = 20, 22.0  # the most hypotheses kept, and how far in log odds below the best
SCORE_STEPS = 16  # to a unit of log odds, so that a score is stored as an integer
LONGEST_UNSEEN = 12  # frames; a longer gap is closed later, by the marker's identity
MISS, JOLT, BROKEN_CHAIN = -2.0, -6.0, -2.5  # log priors
MERGE_REACH, MERGE_SPREAD = 0.85, 0.25  # in diameters


class Scene(NamedTuple):
    """The spots and cameras, as the compiled loop needs them."""

    first: Array
    ideal: Array  # (spots, 2)
    sigma: Array
    merge_odds: Array  # the log prior that a spot holds a second marker
    links: Array
    claimed: Array  # by another marker, as that marker alone
    matrices: Array
    across: Array  # (2, 2): 0, and the direction across the second view's epipolar lines
    bias: float
    diameter: float


@compiled
def _admit(pool: Array, count: int, parent: Any, view: int, pick: int, merged: int, score: float) -> int:
    """The place in the pool for this child of `parent`, or -1. Of those that end alike, the best stays."""
    last, other = pick if pick >= 0 else parent.last[view], 1 - view
    place, worst = count, 0
    for k in range(count):
        rival = pool[k]
        alike = rival.last[view] == last and rival.merged[view] == merged
        alike = alike and rival.last[other] == parent.last[other] and rival.jolted == parent.jolted
        if alike and (view == 0 or rival.merged[0] == parent.merged[0]):
            place = k
        elif rival.score > score + BEAM_ODDS:
            return -1
        if rival.score < pool[worst].score:
            worst = k
    if place == BEAM:
        place = worst
    if place < count and pool[place].score >= score:
        return -1
    pool[place] = parent
    child = pool[place]
    child.score, child.pick[view], child.merged[view], child.last[view] = score, pick, merged, last
    return place


@compiled
def _branch(scene: Scene, t: int, view: int, back: int, parents: Array, pool: Array, work: Array) -> int:
    """Fill `pool` with the best ways in which `parents` can go on in one view. Returns how many."""
    count, diameter = 0, scene.diameter
    ideal, links, claimed = scene.ideal, scene.links, scene.claimed
    for parent in parents:
        x, y, xx, xy, yy = expect(
            parent.state, parent.covariance, scene.matrices[view], scene.across[view], work
        )
        previous = parent.pick[view]
        successor = links[back, previous] if previous >= 0 else -1
        miss = parent.score + MISS
        count = max(count, 1 + _admit(pool, count, parent, view, np.int64(-1), np.int64(0), miss))
        for spot in range(scene.first[view, t], scene.first[view, t + 1]):
            dx, dy = ideal[spot, 0] - x, ideal[spot, 1] - y
            gap = dx * dx + dy * dy
            if gap > diameter**2 + 16 * (xx + yy) and spot != successor:
                continue
            intruding = links[1 - back, spot] >= 0 and spot != successor
            for merged in range(2):
                if merged:
                    allowed = gap < (MERGE_REACH * diameter) ** 2
                    variance, prior = (MERGE_SPREAD * diameter) ** 2, scene.merge_odds[spot]
                else:
                    allowed = not claimed[spot] and not (intruding and gap > diameter**2)
                    variance = scene.sigma[spot] ** 2
                    prior = BROKEN_CHAIN * (intruding + (successor >= 0 and spot != successor))
                wide_x, wide_y = xx + variance, yy + variance
                size = wide_x * wide_y - xy * xy
                distance = (dx * dx * wide_y - 2 * dx * dy * xy + dy * dy * wide_x) / size
                if not allowed or distance > 30:
                    continue
                odds = np.log(16 * diameter**2 / np.sqrt(size)) - 6 * np.log1p(distance / 10)  # Student's t
                place = _admit(pool, count, parent, view, spot, merged, parent.score + prior + odds)
                if place >= 0:
                    child = pool[place]
                    update(child.state, child.covariance, work, dx, dy, wide_x, xy, wide_y)
                    child.unseen *= merged
                    if spot == successor and not merged:
                        child.unrest += (max(gap / 3 - 2 * variance, 0.0) - parent.unrest) / 8
                    count = max(count, place + 1)
    return count


@compiled
def _surprise(scene: Scene, own: Any, back: int, work: Array) -> float:
    """The squared distance by which the chains that a hypothesis is on leave its prediction, if they do."""
    surprise = 0.0
    for view in range(2):
        previous = own.pick[view]
        if previous >= 0 and not own.merged[view] and scene.links[back, previous] >= 0:
            x, y, xx, _, yy = expect(
                own.state, own.covariance, scene.matrices[view], scene.across[view], work
            )
            spot = scene.links[back, previous]
            gap = (scene.ideal[spot, 0] - x) ** 2 + (scene.ideal[spot, 1] - y) ** 2
            if gap > 6 * (xx + yy) + (MERGE_SPREAD * scene.diameter) ** 2:
                surprise = max(surprise, gap)
    return surprise


@compiled
def follow(scene: Scene, flow: Flow, start: int, picks: Array, place: Array, back: int) -> Array:
    """From two spots at `place` in frame `start`, onwards or (`back` = 1) backwards.

    Returns a row for each further frame, up to where the score is highest: both views' spots or -1,
    whether each is merged, and the score so far times SCORE_STEPS.
    """
    length = start if back else scene.first.shape[1] - 2 - start
    parents, history = np.empty((length, BEAM), np.int8), np.empty((length, BEAM, 5), np.int32)
    beam, pool, work = np.zeros(2 * BEAM, HYPOTHESIS), np.zeros(BEAM, HYPOTHESIS), np.zeros((4, STATE))
    seed = beam[0]
    for axis in range(3):
        seed.state[axis] = place[axis]
    for view in range(2):
        seed.pick[view] = seed.last[view] = picks[view]
    widen(
        seed.covariance, scene.sigma[picks[0]] ** 2 + scene.sigma[picks[1]] ** 2, 9 * flow.unrest[start] ** 2
    )
    seed.covariance[BIAS, BIAS] = scene.bias**2
    count, best, best_score, best_step, best_row, step = 1, 0, 0.0, -1, 0, np.zeros(3)
    for done in range(length):
        t = start - done - 1 if back else start + done + 1
        for axis in range(3):
            place[axis] = beam[best].state[axis] + step[axis] / 2
        flow_at(flow.first, flow.middles, flow.steps, t + back - 1, place, scene.diameter, step)
        for axis in range(3):
            step[axis] *= 1 - 2 * back
        for k in range(count):
            own = beam[k]
            own.parent, own.jolted, own.unseen = k, 0, own.unseen + 1
            unrest = max(flow.unrest[t + 2 * back - 1] ** 2, own.unrest)
            predict(own.state, own.covariance, step, unrest, scene.bias)
            surprise = _surprise(scene, own, back, work)
            if surprise > 0:
                beam[count] = own
                jolted = beam[count]
                widen(jolted.covariance, surprise / 2, surprise / 4)
                jolted.score, jolted.jolted = own.score + JOLT, 1
                count += 1
        count = _branch(scene, t, np.int64(0), back, beam[:count], pool, work)
        count = _branch(scene, t, np.int64(1), back, pool[:count], beam[:BEAM], work)
        best = 0
        for k in range(count):
            own, row = beam[k], history[done, k]
            row[0], row[1], row[2], row[3] = own.pick[0], own.pick[1], own.merged[0], own.merged[1]
            parents[done, k], row[4] = own.parent, SCORE_STEPS * own.score
            if own.score > beam[best].score:
                best = k
        if beam[best].score > best_score:
            best_score, best_step, best_row = beam[best].score, done, best
        if beam[best].unseen > LONGEST_UNSEEN:
            break
    path = np.empty((best_step + 1, 5), np.int32)
    for done in range(best_step, -1, -1):
        for column in range(5):
            path[done, column] = history[done, best_row, column]
        best_row = parents[done, best_row]
    return path
