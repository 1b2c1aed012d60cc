"""Estimates the points that were not measured, and fills those that the evidence supports."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from foveate.arrays import Array
from foveate.markers.tracking.association.motion import Motion, runs
from foveate.markers.tracking.clip import Clip
from foveate.markers.tracking.draft import Draft
from foveate.markers.tracking.rig import Rig
from foveate.markers.tracks import Source
from foveate.progress import Progress

# In marker diameters:
SHARED_SPOT_SPREAD = 0.25
FILLED_WITHIN = 0.22  # the expected error that a filled point may have


@dataclass(frozen=True)
class Estimate:
    """Where one marker should be in some frames that lack a measurement in at least one view."""

    marker: int
    frames: Array
    pixels: Array  # (frames, 2, 2), recorded
    error: Array  # (frames,), in pixels
    supported: Array  # (frames,): by the other markers' motion, or by a spot in each view


def estimate_gaps(draft: Draft, rig: Rig, diameter: float, progress: Progress) -> Iterator[Estimate]:
    motion, measured = Motion(draft.points(rig)), draft.measured
    for marker in range(draft.markers):
        unknown = ~(measured[:, marker, 0] & measured[:, marker, 1])
        # A marker that is seldom alone in both views has to be learnt from the spots that it shares.
        rough = (~unknown).sum() < max(6, motion.seen[:, marker].sum() / 10)
        known = np.flatnonzero(motion.seen[:, marker] if rough else ~unknown)
        for gap in runs(unknown) if len(known) else []:
            learnt = known[(known < gap.start) | (known >= gap.stop)] if rough else known
            path = motion.points[:, marker]
            for frames, guess in motion.predict(path, learnt if len(learnt) else known, gap, [marker]):
                progress.update(
                    (marker + frames[0] / len(unknown)) / draft.markers, "Estimating hidden markers"
                )
                ideal = rig.to_ideal(draft.pixels[frames, marker])
                spread = np.where(measured[frames, marker], rig.tolerance, SHARED_SPOT_SPREAD * diameter)
                leeway = np.clip(guess.error, rig.tolerance, 20 * diameter)
                points = rig.combine(guess.points, leeway, ideal, spread)
                # A prediction that misses the view in which the marker is seen is at least that wrong.
                error = np.maximum(guess.error, 0.7 * np.linalg.norm(points - guess.points, axis=1))
                sighted = motion.seen[frames, marker]
                error[sighted] = np.minimum(error[sighted], FILLED_WITHIN * diameter)
                yield Estimate(marker, frames, rig.project(points), error, guess.supported | sighted)


def fill_gaps(draft: Draft, clip: Clip, rig: Rig, diameter: float, progress: Progress) -> None:
    """Measured and deleted points stay as they are, and nothing is filled outside a picture."""
    for estimate in estimate_gaps(draft, rig, diameter, progress):
        trusted = estimate.supported & (estimate.error <= FILLED_WITHIN * diameter)
        for index, view in enumerate(clip.views):
            at = estimate.frames, estimate.marker, index
            source, pixels = draft.source[at], draft.pixels[at]
            vacant = (source == Source.MISSING) | (source == Source.FILLED)
            filled = vacant & trusted & view.holds(estimate.pixels[:, index])
            source[vacant], pixels[vacant] = Source.MISSING, np.nan
            source[filled], pixels[filled] = Source.FILLED, estimate.pixels[filled, index]
            draft.source[at], draft.pixels[at] = source, pixels
