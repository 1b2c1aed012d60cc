"""Finds the tracks whose two views could as well be paired crosswise, with another track or a spare chain.

Two markers can be exchanged in one view only where they meet, so each stretch between meetings is
judged on its own: by how much worse the other pairing keeps to the epipolar lines.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from foveate.arrays import Array
from foveate.markers.tracking.association.follow import MERGE_SPREAD
from foveate.markers.tracking.association.motion import runs
from foveate.markers.tracking.association.pair import GATE, uncertainty
from foveate.markers.tracking.detection.spots import NONE, Spots, take
from foveate.markers.tracking.draft import Draft, Worry
from foveate.markers.tracking.rig import Rig, epipolar_lines, off_line

CLEAR_MARGIN = 5.0  # log odds
LASTING_ERROR = 0.5  # log odds in each frame: a centre that is biased misleads in all of them alike
MOST_OF_IT = 0.7  # of a stretch, over which the other pairing must be possible
MOST_SPARE = 20  # chains
REASON = "it lies on one epipolar line with {other}, so the two views may be paired wrongly"


def _spare_chains(draft: Draft, spots: Spots) -> Array:
    """The longest chains that no track explains, as the picks (frames, chains, 2) of tracks with one view."""
    left = np.flatnonzero(spots.unexplained(draft.picks))
    chains, lengths = np.unique(spots.chain[left], return_counts=True)
    picks = np.full((spots.frames, min(len(chains), MOST_SPARE), 2), NONE)
    for column, chain in enumerate(chains[np.argsort(-lengths)[:MOST_SPARE]]):
        own = left[spots.chain[left] == chain]
        picks[spots.frame[own], column, int(chain >= spots.first[1, 0])] = own
    return picks


def _misfits(distances: Array, variance: Array, rig: Rig) -> Array:
    """The log odds against one pairing: from the changing part of its distances, and from the steady part."""
    weights = np.where(np.isfinite(distances), 1 / variance, 0)
    if not weights.any():
        return np.zeros(2)
    mean = np.nansum(weights * distances) / weights.sum()
    changing = np.nansum(np.minimum(weights * (distances - mean) ** 2, GATE**2))
    return np.array([changing, mean**2 / (rig.tolerance**2 + 1 / weights.sum())]) / 2


def pairing_worries(draft: Draft, spots: Spots, rig: Rig) -> Iterator[Worry]:
    """`draft` and `spots` are aligned."""
    picks = np.concatenate([draft.picks, _spare_chains(draft, spots)], axis=1)
    ideal, sigma = take(rig.ideal_spots(spots), picks), uncertainty(spots, rig)[picks]
    sigma[:, : draft.markers][~draft.measured] = MERGE_SPREAD * spots.diameter
    lines, variance = epipolar_lines(rig.fundamental, ideal[:, :, 0]).astype(np.float32), sigma**2

    def pairing(frames: slice | Array, first: slice | int, second: slice | int) -> tuple[Array, Array]:
        distances = off_line(lines[frames, first], ideal[frames, second, 1])
        return distances, variance[frames, first, 0] + variance[frames, second, 1]

    for marker in range(draft.markers):
        every, own, later = slice(None), slice(marker, marker + 1), slice(marker + 1, None)
        crossed = (pairing(every, own, later), pairing(every, later, own))
        fitting = np.fmax(*(distances**2 / (noise + rig.bias**2) for distances, noise in crossed)) < GATE**2
        paired = (picks[:, marker] != NONE).all(axis=1)
        fitting &= paired[:, None]
        for column in np.flatnonzero(fitting.sum(axis=0) >= min(3, spots.frames)).tolist():
            other = marker + 1 + column
            meeting = (np.linalg.norm(ideal[:, marker] - ideal[:, other], axis=2) < spots.diameter).any(
                axis=1
            )
            for stretch in runs(~meeting):
                frames = stretch.start + np.flatnonzero(fitting[stretch.start : stretch.stop, column])
                if len(frames) < max(
                    MOST_OF_IT * paired[stretch.start : stretch.stop].sum(), min(3, spots.frames)
                ):
                    continue
                pairs = (marker, other), (other, marker), (marker, marker), (other, other)
                changing, steady = [1, 1, -1, -1] @ np.array(
                    [_misfits(*pairing(frames, *each), rig) for each in pairs]
                )
                if max(changing - LASTING_ERROR * len(frames), 0) + steady < CLEAR_MARGIN:
                    yield Worry(marker, stretch, REASON, other if other < draft.markers else NONE)
                    if other < draft.markers:
                        yield Worry(other, stretch, REASON, marker)
