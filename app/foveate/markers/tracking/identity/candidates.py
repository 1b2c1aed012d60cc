"""The 3D points that a marker can be in each frame: the tracklets', and other pairs on epipolar lines."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from foveate.arrays import Array
from foveate.markers.centring import mass_of
from foveate.markers.tracking.association.follow import MERGE_SPREAD
from foveate.markers.tracking.association.pair import near_lines, uncertainty
from foveate.markers.tracking.association.tracklet import UNLIKELY_MERGED, Tracklet
from foveate.markers.tracking.detection.spots import HEAVY, LOOKS, NONE, Spots
from foveate.markers.tracking.rig import Rig

LOOSE_PAIR = -4.0  # the log prior of a pair that is on no tracklet


@dataclass(frozen=True, eq=False)
class Candidates:
    """Those of frame t are rows first[t] to first[t + 1]. Lengths are about pixels."""

    first: Array
    frame: Array
    tracklet: Array  # or NONE
    picks: Array  # (n, 2)
    merged: Array  # (n, 2): whether the spot seems to hold another marker too
    points: Array  # (n, 3)
    variance: Array  # of a coordinate
    size: Array  # (n, 2): the log of each spot's attenuation, NaN if it is merged or vague
    prior: Array  # log odds

    @classmethod
    def gather(cls, tracklets: list[Tracklet], spots: Spots, rig: Rig) -> Candidates:
        ideal, sigma = rig.ideal_spots(spots), uncertainty(spots, rig)
        picks = np.concatenate([each.picks for each in tracklets])
        merged = np.concatenate([each.merged for each in tracklets])
        # A tracklet that shares both spots, though neither is as dark as two, merely repeats another.
        paired = (picks != NONE).all(axis=1) & ~(merged & (spots.weight[picks] < HEAVY)).all(axis=1)
        picks, merged = picks[paired], merged[paired]
        owner = np.repeat(np.arange(len(tracklets)), [len(each.picks) for each in tracklets])[paired]
        loose = near_lines(spots, ideal, sigma**2, rig, range(spots.frames))
        key = np.array([len(spots), 1])
        loose = loose[~np.isin(loose @ key, picks[~merged.any(axis=1)] @ key)]
        picks, merged = np.vstack([picks, loose]), np.vstack([merged, np.zeros(loose.shape, bool)])
        owner = np.r_[owner, np.full(len(loose), NONE)]
        order = np.argsort(spots.frame[picks[:, 0]], kind="stable")
        picks, merged, owner = picks[order], merged[order], owner[order]

        variance = (np.where(merged, MERGE_SPREAD * spots.diameter, sigma[picks]) ** 2).sum(axis=1)
        misfit = rig.off_line(*ideal[picks.T]) ** 2 / (variance + rig.bias**2)
        size = np.log(mass_of(spots.rows[:, LOOKS]).clip(1e-6))[picks]
        return cls(
            np.searchsorted(spots.frame[picks[:, 0]], np.arange(spots.frames + 1)),
            spots.frame[picks[:, 0]],
            owner,
            picks,
            merged,
            rig.triangulate(ideal[picks]),
            variance,
            np.where(merged | spots.vague[picks], np.nan, size),
            LOOSE_PAIR * (owner == NONE)
            + UNLIKELY_MERGED * (merged & (spots.weight[picks] < HEAVY)).sum(axis=1)
            - 2.5 * np.log1p(misfit / 4),  # Student's t
        )

    def of_frame(self, t: int) -> Array:
        return np.arange(self.first[t], self.first[t + 1])
