"""Track filtering: which tracks are no markers, and why. A wire's tip is a point in 3D too.

An overlap makes a true marker weak or misshapen in one view, so no single sign condemns a track.
"""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from foveate.arrays import Array
from foveate.markers.centring import elongation_of
from foveate.markers.tracking.association.grow import SHORTEST
from foveate.markers.tracking.detection.spots import LOOKS, NONE, SCORE, Spots
from foveate.markers.tracking.draft import Draft
from foveate.markers.tracking.settings import TrackSettings

log = logging.getLogger(__name__)

# As multiples of what is usual for markers of the track's size:
WEAK_SCORE, PALE, ELONGATED, POOR_FIT, BRIEF = 0.5, 0.75, 1.3, 1.3, 0.5
LINE = 3.0  # an elongation that no marker has, even on a wire
TYPICAL = 0.15  # of the log of such a multiple
MOSTLY = 0.7  # of the frames


@dataclass(frozen=True)
class Traits:
    """Of every track: (2, markers) for each view, or (markers,) for both."""

    odds: Array  # the detector's log odds above its threshold
    score: Array  # the same, and the next three, as multiples of the usual
    contrast: Array
    elongation: Array
    residual: Array  # of the blob's fit
    shared: Array  # whether most of its spots are shared or rough, and so tell nothing
    used: Array  # the share of its chains' spots in which it has both views
    duration: Array  # the frames in which both views show it, as a multiple of the usual
    length: Array  # the frames in which it has two spots, as a multiple of those that start a tracklet
    support: Array  # its summed log odds

    @property
    def unconvincing(self) -> Array:
        """Weak in one view, and not borne out by the other."""
        weak = self.score < WEAK_SCORE
        return np.asarray(weak.any(axis=0) & (weak | self.shared).all(axis=0))


def streak(track: Traits) -> Array:
    no_marker_on_it = (track.contrast < 1) | (track.elongation > LINE)
    faint = (track.score < WEAK_SCORE / 2) & no_marker_on_it & ~track.shared
    return np.asarray(((track.elongation > ELONGATED) & (faint | track.unconvincing)).any(axis=0))


def tip(track: Traits) -> Array:
    spoilt, pale, dark = track.residual > POOR_FIT, track.contrast < PALE, track.contrast > 1 / PALE
    return (
        track.unconvincing & (spoilt & pale).any(axis=0) & (spoilt & (pale | dark) | track.shared).all(axis=0)
    )


def flicker(track: Traits) -> Array:
    # A marker in a crowd is often hidden too, but has the usual looks where it is not.
    typical = ~track.shared & (np.abs(np.log([track.contrast, track.elongation])) < TYPICAL).all(axis=0)
    return ((track.score < WEAK_SCORE) & ~typical).all(axis=0) & (track.duration < BRIEF)


def fragment(track: Traits) -> Array:
    return track.length < 1


def chance_pair(track: Traits) -> Array:
    goes_on = (track.used < MOSTLY) & ~track.shared
    return goes_on.any(axis=0) & (goes_on | track.shared).all(axis=0) & (track.duration < MOSTLY)


RULES: dict[str, Callable[[Traits], Array]] = {
    "long and faint in one view, like a piece of wire or the edge of a bone": streak,
    "pale, and part of something larger, like the tip of a catheter or a tooth": tip,
    "unlike a marker in both views, and seen only now and then": flicker,
    "seen in too few frames to tell which marker it is": fragment,
    "two spots that share an epipolar line for a while, and otherwise go their own ways": chance_pair,
}


def traits_of(draft: Draft, spots: Spots, least_odds: float) -> Traits:
    odds, elongation = spots.rows[:, SCORE] - least_odds, elongation_of(spots.rows[:, LOOKS])[0]
    score = odds / np.maximum(spots.usual(odds), 1e-3)
    picked = draft.picks != NONE
    users = np.bincount(draft.picks[picked], minlength=len(spots))
    spare = np.bincount(spots.chain, users == 0)
    values = np.c_[odds, score, spots.relative_contrast, spots.relative_residual, (users > 1) | spots.vague]
    rows = np.ones((values.shape[1] + 2, 2, draft.markers))
    for marker, view in np.ndindex(draft.markers, 2):
        if len(own := draft.picks[picked[:, marker, view], marker, view]):
            paired = picked[:, marker].all(axis=1).sum()
            used = paired / (len(own) + spare[np.unique(spots.chain[own])].sum())
            # Overlaps and blur only ever make a marker longer, so its shape is the lower quartile.
            rows[:, view, marker] = *np.median(values[own], axis=0), np.quantile(elongation[own], 0.25), used
    odds, score, contrast, residual, shared, elongation, used = rows
    support = (np.maximum(odds, 0.01) * picked.sum(axis=0).T).sum(axis=0)
    usual = support >= support.max() / 3
    elongation /= np.median(elongation[:, usual], axis=1, keepdims=True)
    seen = draft.measured.all(axis=2).sum(axis=0)
    duration = seen / max(np.median(seen[usual]), 1)
    length = picked.all(axis=2).sum(axis=0) / min(SHORTEST, (spots.frames + 1) // 2)
    return Traits(odds, score, contrast, elongation, residual, shared > 0.5, used, duration, length, support)


def rejections(
    draft: Draft, spots: Spots, least_odds: float, settings: TrackSettings, vouched: Sequence[int] = ()
) -> list[str]:
    """For each track the reason to reject it, or nothing. The user has `vouched` for some."""
    traits, reasons = traits_of(draft, spots, least_odds), [""] * draft.markers
    verdicts = {reason: rule(traits) for reason, rule in RULES.items()}
    if settings.threshold is not None:
        verdicts["it scores under the threshold that you set"] = traits.odds.sum(axis=0) < 0
    kept = 0
    for marker in sorted(range(draft.markers), key=lambda at: (at not in vouched, -traits.support[at])):
        if marker not in vouched:
            reasons[marker] = next((reason for reason, applies in verdicts.items() if applies[marker]), "")
            if not reasons[marker] and settings.markers and kept >= settings.markers:
                reasons[marker] = f"not among the {settings.markers} best tracks that you asked for"
        kept += not reasons[marker]
    log.info(
        "%d of %d tracks are kept. Rejected: %s",
        kept,
        draft.markers,
        "; ".join(filter(None, reasons)) or "none",
    )
    return reasons
