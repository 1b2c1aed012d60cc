"""Keeps the tracks that are markers. A wire's tip is a point in 3D too, but looks different."""

from __future__ import annotations

import numpy as np

from foveate.arrays import Array
from foveate.markers.centring import diameter_of
from foveate.markers.tracking.detection.spots import LOOKS, NONE, RESIDUAL, SCORE, Spots, elongation_of
from foveate.markers.tracking.draft import Draft

# Against the usual track:
ROUND, LONGEST, WIDEST, FAINTEST = 1.15, 1.7, 1.5, 0.5
PALE, MISFIT, STREAK, TYPICAL = 0.75, 1.3, 1.5, 0.1
UNCONVINCING = 0.5  # of its log odds above the threshold
BRIEF = 0.5  # of its frames
PATCHY = 0.7  # of the frames that a track spans


def _describe(picks: Array, spots: Spots, view: int) -> Array:
    """A track's log odds, depth, width, elongation and count of spots in one view."""
    own = picks[:, view][picks[:, view] != NONE]
    looks = spots.rows[own, LOOKS]
    # The lower quartile, because overlaps and blur only ever make a marker wider and longer.
    shape = np.quantile([diameter_of(looks), elongation_of(looks)[0]], 0.25, axis=1)
    odds, depth, residual = np.median(spots.rows[own][:, [SCORE, LOOKS.start, RESIDUAL]], axis=0)
    return np.array([odds, depth, *shape, residual, len(own)])


def _borrowed(draft: Draft, spots: Spots) -> Array:
    """(2, markers): the views in which most of a track's spots are shared or rough, and tell nothing."""
    picked = draft.picks != NONE
    telling = (np.bincount(draft.picks[picked], minlength=len(spots)) == 1) & ~spots.vague
    return (2 * (telling[draft.picks] & picked).sum(axis=0) < picked.sum(axis=0)).T


def _is_twin(draft: Draft, marker: int, diameter: float) -> bool:
    """Whether it exists only beside a longer track, as the second half of a blurred marker does."""
    paired = (draft.picks != NONE).all(axis=2)
    frames = np.flatnonzero(paired[:, marker])
    sample = frames[:: len(frames) // 100 + 1]
    beside = (
        np.linalg.norm(draft.pixels[sample] - draft.pixels[sample, marker, None], axis=3) < diameter
    ).all(axis=2)
    return bool(((beside.mean(axis=0) > 0.7) & (len(frames) < PATCHY * paired.sum(axis=0))).any())


def sift(draft: Draft, spots: Spots, least_odds: float, strict: bool, most: int | None) -> Draft:
    """At most `most` tracks, in order from the top of the first view to its bottom.

    If `strict`, a track must reach `least_odds` however much it looks and moves like a marker.
    """
    tracks = [draft.picks[:, marker] for marker in range(draft.markers)]
    odds, depth, width, length, residual, counts = np.array(
        [[_describe(picks, spots, v) for v in range(2)] for picks in tracks]
    ).T
    odds = odds - least_odds
    support = (np.maximum(odds, 0.01) * counts).sum(axis=0)
    usual = support >= support.max() / 3

    def relative(values: Array) -> Array:
        return values / np.maximum(np.median(values[:, usual], axis=1, keepdims=True), 1e-3)

    seen = draft.measured.all(axis=2).sum(axis=0)
    present = (draft.picks != NONE).any(axis=2)
    spans = len(present) - present.argmax(axis=0) - present[::-1].argmax(axis=0)
    brief, patchy = seen < BRIEF * np.median(seen[usual]), seen < PATCHY * spans
    weak, long = relative(odds) < UNCONVINCING, relative(length) > ROUND
    misshapen = (relative(length) > LONGEST) | (np.abs(np.log(relative(width))) > np.log(WIDEST))
    misshapen |= relative(depth) < FAINTEST
    # The end of a catheter is paler or longer than a marker, and its shaft spoils the fit.
    pale, spoilt = relative(depth) < PALE, relative(residual) > MISFIT
    tip = spoilt & (np.sum([weak, long, pale], axis=0) >= 2)
    borrowed = _borrowed(draft, spots)
    # A marker that is often hidden in one view is still a round blob of the usual size in the other.
    typical = ~borrowed & ~long & (np.abs(np.log(relative(width))) < TYPICAL)
    typical &= np.abs(np.log(relative(depth))) < -np.log(PALE)
    flickers = brief & patchy & ~(typical.any(axis=0) & ~tip.any(axis=0))
    # A marker out of one camera's sight may be paired with a streak there. One on a wire is darker.
    streak = (relative(odds) < UNCONVINCING / 2) & (relative(length) > STREAK) & (relative(depth) < 1)
    # Overlaps make a true marker weak or misshapen in one view, so no single sign condemns it.
    rejected = (
        (misshapen.all(axis=0) & weak.any(axis=0))
        | (weak.all(axis=0) & (misshapen.any(axis=0) | flickers | (brief & (spans < len(present) / 2))))
        | (misshapen & weak).any(axis=0) & flickers
        | ((odds < 0) & long).any(axis=0) & (long.all(axis=0) | patchy)
        | (long.all(axis=0) & weak.any(axis=0) & brief & patchy)
        | ((tip | pale & spoilt | borrowed).all(axis=0) & (tip | weak & borrowed).any(axis=0))
        | (streak & ~borrowed).any(axis=0)
        | (strict & (odds.sum(axis=0) < 0))
        | np.array([_is_twin(draft, marker, spots.diameter) for marker in range(draft.markers)])
    )
    kept = [marker for marker in np.argsort(-support, kind="stable").tolist() if not rejected[marker]][:most]
    return draft.select(sorted(kept, key=lambda marker: np.nanmean(draft.pixels[:, marker, 0, 1])))
