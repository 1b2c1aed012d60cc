"""Follows one marker through both views, keeping several hypotheses until later frames decide.

Each hypothesis is a Kalman filter over the marker's place, its own speed beyond the flow, and its
steady distance from the epipolar line. In each view it takes a spot as the marker alone, takes a
spot as the marker merged with another, or takes none. Scores are log odds against clutter.
"""

from typing import NamedTuple

import numpy as np

from foveate.arrays import Array
from foveate.markers.kernels import compiled, dot
from foveate.markers.tracking.association.flow import Flow, flow_at

# A hypothesis is one row: the state, its covariance, and then these.
STATE, SPEED, BIAS = 7, 3, 6
SCORE, PARENT, PICK, MERGED, LAST, JOLTED, UNSEEN, RESTLESS, ROW = 56, 57, 58, 60, 62, 64, 65, 66, 67

BEAM, MARGIN = 20, 22.0
SCORE_STEPS = 16
LONGEST_UNSEEN = 12  # frames; after that the marker is found anew and recognised by `identity`
SPEED_KEPT, BIAS_KEPT = 0.85, 0.995
MISS, JOLT, BROKEN_CHAIN = -2.0, -6.0, -2.5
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
    across: Array  # (2,): the direction across the second view's epipolar lines
    bias: float
    diameter: float


@compiled
def _copy(source: Array, target: Array) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@compiled
def _widen(row: Array, place: float, speed: float) -> None:
    for axis in range(3):
        row[STATE + (STATE + 1) * axis] += place
        row[STATE + (STATE + 1) * (SPEED + axis)] += speed


@compiled
def _predict(row: Array, step: Array, unrest: float, bias: float) -> None:
    variance = max(unrest**2, row[RESTLESS])  # A marker in the tongue is wilder than those in the jaw.
    _widen(row, 0.25 * variance, 0.6 * variance)
    for axis in range(3):
        row[axis] += step[axis] + row[SPEED + axis]
        row[SPEED + axis] *= SPEED_KEPT
    row[BIAS] *= BIAS_KEPT
    for along, across in ((1, STATE), (STATE, 1)):  # The covariance's rows, then its columns.
        for k in range(STATE):
            at = STATE + k * across
            for axis in range(3):
                row[at + axis * along] += row[at + (SPEED + axis) * along]
                row[at + (SPEED + axis) * along] *= SPEED_KEPT
            row[at + BIAS * along] *= BIAS_KEPT
    row[STATE + (STATE + 1) * BIAS] += (1 - BIAS_KEPT**2) * bias**2


@compiled
def _expect(row: Array, matrix: Array, across: Array, view: int, work: Array) -> tuple[float, ...]:
    """The expected x and y, and their covariance xx, xy, yy. Leaves H and P Hᵀ in `work` (4, 7)."""
    depth = dot(matrix[2, :3], row[:3]) + matrix[2, 3]
    x = (dot(matrix[0, :3], row[:3]) + matrix[0, 3]) / depth
    y = (dot(matrix[1, :3], row[:3]) + matrix[1, 3]) / depth
    for axis in range(2):
        for k in range(3):
            work[axis, k] = (matrix[axis, k] - (y if axis else x) * matrix[2, k]) / depth
        work[axis, BIAS] = view * across[axis]
        for k in range(STATE):
            work[2 + axis, k] = dot(row[STATE * (k + 1) : STATE * (k + 2)], work[axis])
    x, y = x + work[0, BIAS] * row[BIAS], y + work[1, BIAS] * row[BIAS]
    return x, y, dot(work[0], work[2]), dot(work[0], work[3]), dot(work[1], work[3])


@compiled
def _update(row: Array, work: Array, dx: float, dy: float, xx: float, xy: float, yy: float) -> None:
    size = xx * yy - xy * xy
    for i in range(STATE):
        gain_x, gain_y = (
            (work[2, i] * yy - work[3, i] * xy) / size,
            (work[3, i] * xx - work[2, i] * xy) / size,
        )
        row[i] += gain_x * dx + gain_y * dy
        for j in range(i + 1):
            shrunk = row[STATE * (i + 1) + j] - gain_x * work[2, j] - gain_y * work[3, j]
            row[STATE * (i + 1) + j] = row[STATE * (j + 1) + i] = shrunk


@compiled
def _admit(pool: Array, count: int, row: Array, view: int, pick: int, merged: int, score: float) -> int:
    """The place in the pool for this child of `row`, or -1. Of those that end alike, the best stays."""
    last, other = pick if pick >= 0 else row[LAST + view], 1 - view
    place = count
    for k in range(count):
        alike = pool[k, LAST + view] == last and pool[k, MERGED + view] == merged
        alike = alike and pool[k, LAST + other] == row[LAST + other] and pool[k, JOLTED] == row[JOLTED]
        if alike and (view == 0 or pool[k, MERGED] == row[MERGED]):
            place = k
        elif pool[k, SCORE] > score + MARGIN:
            return -1
    if place == BEAM:
        place = int(pool[:, SCORE].argmin())
    if place < count and pool[place, SCORE] >= score:
        return -1
    _copy(row, pool[place])
    child = pool[place]
    child[SCORE], child[PICK + view], child[MERGED + view], child[LAST + view] = score, pick, merged, last
    return place


@compiled
def _branch(scene: Scene, t: int, view: int, back: int, rows: Array, pool: Array, work: Array) -> int:
    """Fill `pool` with the best ways in which `rows` can go on in one view. Returns how many."""
    count, diameter = 0, scene.diameter
    ideal, links, claimed = scene.ideal, scene.links, scene.claimed
    for row in rows:
        x, y, xx, xy, yy = _expect(row, scene.matrices[view], scene.across, view, work)
        previous = int(row[PICK + view])
        successor = links[back, previous] if previous >= 0 else -1
        miss = row[SCORE] + MISS
        count = max(count, 1 + _admit(pool, count, row, view, np.int64(-1), np.int64(0), miss))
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
                place = _admit(pool, count, row, view, spot, merged, row[SCORE] + prior + odds)
                if place >= 0:
                    _update(pool[place], work, dx, dy, wide_x, xy, wide_y)
                    pool[place, UNSEEN] *= merged
                    if spot == successor and not merged:
                        pool[place, RESTLESS] += (max(gap / 3 - 2 * variance, 0.0) - row[RESTLESS]) / 8
                    count = max(count, place + 1)
    return count


@compiled
def _surprise(scene: Scene, row: Array, back: int, work: Array) -> float:
    """The squared distance by which the chains that `row` is on leave its prediction, if they do."""
    surprise = 0.0
    for view in range(2):
        previous = int(row[PICK + view])
        if previous >= 0 and not row[MERGED + view] and scene.links[back, previous] >= 0:
            x, y, xx, _, yy = _expect(row, scene.matrices[view], scene.across, view, work)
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
    history = np.empty((length, BEAM, 6), np.int32)
    rows, pool, work = np.zeros((2 * BEAM, ROW)), np.zeros((BEAM, ROW)), np.zeros((4, STATE))
    _copy(place, rows[0])
    for view in range(2):
        rows[0, PICK + view] = rows[0, LAST + view] = picks[view]
    _widen(rows[0], scene.sigma[picks[0]] ** 2 + scene.sigma[picks[1]] ** 2, 9 * flow.unrest[start] ** 2)
    rows[0, STATE + (STATE + 1) * BIAS] = scene.bias**2
    count, best, best_score, best_step, best_row, step = 1, 0, 0.0, -1, 0, np.zeros(3)
    for done in range(length):
        t = start - done - 1 if back else start + done + 1
        for axis in range(3):
            place[axis] = rows[best, axis] + step[axis] / 2
        flow_at(flow.first, flow.middles, flow.steps, t + back - 1, place, scene.diameter, step)
        for axis in range(3):
            step[axis] *= 1 - 2 * back
        for k in range(count):
            rows[k, PARENT], rows[k, JOLTED] = k, 0
            rows[k, UNSEEN] += 1
            _predict(rows[k], step, flow.unrest[t + 2 * back - 1], scene.bias)
            surprise = _surprise(scene, rows[k], back, work)
            if surprise > 0:
                _copy(rows[k], rows[count])
                _widen(rows[count], surprise / 2, surprise / 4)
                rows[count, SCORE] += JOLT
                rows[count, JOLTED] = 1
                count += 1
        count = _branch(scene, t, np.int64(0), back, rows[:count], pool, work)
        count = _branch(scene, t, np.int64(1), back, pool[:count], rows[:BEAM], work)
        for k in range(count):
            for column in range(5):
                history[done, k, column] = rows[k, PARENT + column]
            history[done, k, 5] = SCORE_STEPS * rows[k, SCORE]
        best = int(rows[:count, SCORE].argmax())
        if rows[best, SCORE] > best_score:
            best_score, best_step, best_row = rows[best, SCORE], done, best
        if rows[best, UNSEEN] > LONGEST_UNSEEN:
            break
    path = np.empty((best_step + 1, 5), np.int32)
    for done in range(best_step, -1, -1):
        for column in range(5):
            path[done, column] = history[done, best_row, 1 + column]
        best_row = history[done, best_row, 0]
    return path
