"""Estimates the points that were not measured, and fills those that the evidence supports."""

from __future__ import annotations

import logging
from dataclasses import dataclass

import numpy as np

from foveate.arrays import Array
from foveate.markers.alignment import second_view_from
from foveate.markers.tracking.association.motion import Motion, runs
from foveate.markers.tracking.clip import Clip
from foveate.markers.tracking.draft import Draft
from foveate.markers.tracking.rig import Rig
from foveate.markers.tracks import Source
from foveate.progress import Progress

log = logging.getLogger(__name__)

# In marker diameters:
SHARED_SPOT_SPREAD = 0.25
FILLED_WITHIN = 0.22  # the expected error that a filled point may have


@dataclass(frozen=True)
class Estimates:
    """Where each marker should be in each recorded picture, if it lacks a measurement in either view."""

    pixels: Array  # (frames, markers, 2, 2)
    error: Array  # (frames, markers, 2), in pixels; infinite where there is no estimate
    supported: Array  # (frames, markers, 2): by the other markers' motion, or by a spot in each view

    def within(self, error: float, clip: Clip) -> Array:
        """Those that are this good, and lie in the picture."""
        inside = [view.holds(self.pixels[:, :, index]) for index, view in enumerate(clip.views)]
        return (self.error <= error) & np.stack(inside, axis=2)


def estimate_gaps(draft: Draft, rig: Rig, diameter: float, progress: Progress) -> Estimates:
    motion, alignment = Motion(draft.points(rig)), rig.alignment
    pixels = alignment.aligned(draft.pixels).copy()
    measured = second_view_from(draft.measured, alignment.nearest_rows, False) & np.isfinite(pixels[..., 0])
    errors, supported = np.full(measured.shape, np.inf), np.zeros(measured.shape, bool)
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
                at = frames, marker
                spread = np.where(measured[at], rig.tolerance, SHARED_SPOT_SPREAD * diameter)
                leeway = np.clip(guess.error, rig.tolerance, 20 * diameter)
                points = rig.combine(guess.points, leeway, rig.to_ideal(pixels[at]), spread)
                # A prediction that misses the view in which the marker is seen is at least that wrong.
                error = np.maximum(guess.error, 0.7 * np.linalg.norm(points - guess.points, axis=1))
                sighted = motion.seen[at]
                error[sighted] = np.minimum(error[sighted], FILLED_WITHIN * diameter)
                pixels[at], errors[at] = rig.project(points), error[:, None]
                supported[at] = (guess.supported | sighted)[:, None]
    rows = alignment.nearest_frames
    return Estimates(
        alignment.recorded(pixels),
        second_view_from(errors, rows, np.inf),
        second_view_from(supported, rows, False),
    )


def fill_gaps(draft: Draft, clip: Clip, rig: Rig, diameter: float, progress: Progress) -> None:
    """Measured and deleted points stay as they are, and nothing is filled outside a picture."""
    estimates, vacant = estimate_gaps(draft, rig, diameter, progress), draft.vacant
    filled = vacant & estimates.supported & estimates.within(FILLED_WITHIN * diameter, clip)
    log.info("%d of %d unmeasured points were filled", filled.sum(), vacant.sum())
    draft.source[vacant], draft.pixels[vacant] = Source.MISSING, np.nan
    draft.source[filled], draft.pixels[filled] = Source.FILLED, estimates.pixels[filled]
