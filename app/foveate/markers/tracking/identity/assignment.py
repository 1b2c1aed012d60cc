"""Assigns one frame's candidates to markers jointly, by a beam search, and keeps the rival assignments."""

from __future__ import annotations

import numpy as np

from foveate.arrays import Array
from foveate.markers.tracking.detection.spots import NONE
from foveate.markers.tracking.identity.candidates import Candidates
from foveate.markers.tracking.identity.model import Expectation, distances_between

BEAM, BEAM_ODDS = 96, 30.0  # the most assignments kept, and how far in log odds below the best
OPTIONS = 32  # candidates for a marker


def assignments(
    expected: Expectation, markers: Array, candidates: Candidates, free: Array, odds: Array
) -> tuple[Array, Array]:
    """Rows with one of the candidates `free`, or NONE, for each of `markers`; and their log odds, best first.

    `odds` (markers, free) are those that do not depend on the choices for the other `markers`.
    """
    points, noise = candidates.points[free], candidates.variance[free]
    apart, picks, alone = distances_between(points, points), candidates.picks[free], ~candidates.merged[free]
    clash = ((picks[:, None] == picks) & alone[:, None] & alone).any(axis=2) | np.eye(len(free), dtype=bool)
    ties = (expected.weights / np.sqrt(expected.variance))[np.ix_(markers, markers)]
    choices, totals = np.full((1, len(markers)), NONE), np.zeros(1)
    # Each next marker is the one most firmly tied to those before it, so that wrong beginnings soon fail.
    pull, done = 1e-6 * odds.max(axis=1), np.zeros(len(markers), bool)
    for _ in markers:
        row = int(np.where(done, -np.inf, pull).argmax())
        options, partners = np.argsort(-odds[row])[:OPTIONS], np.flatnonzero(done & (ties[row] > 0))
        held, taken = choices[:, partners, None], choices[:, done, None]
        pairs = expected.pair_odds(
            markers[row], markers[partners, None], apart[held, options], noise[held] + noise[options]
        )
        gains = odds[row, options] + (pairs * (held != NONE)).sum(axis=1)
        gains[(clash[taken, options] & (taken != NONE)).any(axis=1)] = -np.inf
        grown = (totals[:, None] + np.c_[gains, np.zeros(len(gains))]).ravel()
        best = np.argsort(-grown)[:BEAM]
        best = best[grown[best] > grown[best[0]] - BEAM_ODDS]
        choices, totals = choices[best // (len(options) + 1)], grown[best]
        choices[:, row] = np.append(options, NONE)[best % (len(options) + 1)]
        done[row], pull = True, pull + ties[row]
    return np.append(free, NONE)[choices], totals
