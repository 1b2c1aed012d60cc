"""Looks again at the frames where a marker overlapped another or escaped the detector.

Now it is known how many markers lie at a place and what each looks like, so they can be fitted
together. The estimate only starts the fit: the centres come from the frame's pixels.
"""

from __future__ import annotations

import logging
from collections.abc import Sequence
from itertools import count

import numpy as np

from foveate.arrays import Array
from foveate.markers.alignment import second_view_from
from foveate.markers.centring import diameter_of, mass_of
from foveate.markers.detection.picture import distances
from foveate.markers.detection.refine import RESOLVED
from foveate.markers.tracking.clip import Clip
from foveate.markers.tracking.detection.finder import Finder
from foveate.markers.tracking.detection.spots import LOOKS, NONE, RESIDUAL, Spots
from foveate.markers.tracking.draft import Draft
from foveate.markers.tracking.refinement.fill import estimate_gaps
from foveate.markers.tracking.rig import Rig
from foveate.markers.tracks import Source
from foveate.markers.wire_fit import fit_on_wire
from foveate.progress import Progress
from foveate.threads import in_parallel

log = logging.getLogger(__name__)

# In marker diameters:
WORTH_A_LOOK = 0.5  # the expected error of an estimate
TOUCHING = 1.4
PRECISE = 0.07  # the standard error of a centre that counts as seen
NEAR_ESTIMATE = 0.25  # beyond twice the estimate's own error
SIGNIFICANCE = 3.5
WIRE_MISFIT = 1.25  # of the residual that is murky: no wire is just a ridge
LIKE_DEPTH = 0.35  # the share by which a marker on a wire may be deeper or paler than usual


def _usual_looks(draft: Draft, spots: Spots, view: int) -> Array:
    """(markers, 5): each marker's looks when it is alone, or else everyone's."""
    alone = (draft.source[..., view] == Source.SEEN) & (draft.picks[..., view] != NONE)
    picks = [draft.picks[alone[:, marker], marker, view] for marker in range(draft.markers)]
    everyone = (
        np.median(spots.rows[np.concatenate(picks), LOOKS], axis=0) if alone.any() else np.full(5, np.nan)
    )
    return np.array(
        [np.median(spots.rows[own, LOOKS], axis=0) if len(own) > 4 else everyone for own in picks]
    )


def _beside_clutter(draft: Draft, spots: Spots) -> Array:
    """The seen points that were fitted with a close neighbour which turned out to be no marker.

    Most often the two are the halves of one blurred marker.
    """
    unused, beside = np.ones(len(spots) + 1, bool), np.zeros(len(spots) + 1, bool)
    unused[draft.picks] = False
    for view, t in np.ndindex(2, spots.frames):
        here = spots.of_frame(view, t)
        if unused[here].any():
            points = spots.points[here]
            beside[here] = distances(points, points[unused[here]]).min(axis=1) < 0.8 * spots.diameter
    return beside[draft.picks] & (draft.source == Source.SEEN)


def _refit(finder: Finder, frame: Array, starts: Array, errors: Array, looks: Array) -> Array:
    """The centres (n, 2) of markers that have an error, or touch one that has; NaN where not clear."""
    diameter, doubtful = finder.diameter, errors > 0
    touching = np.linalg.norm(starts[:, None] - starts, axis=2) < TOUCHING * diameter
    wanted, crowded = touching[doubtful].any(axis=0), touching.sum(axis=1) > 1
    # A marker on its own gets no prior on its looks, so that the fit shows whether it is there at all.
    fit = finder.centre(frame, starts, np.where(crowded[:, None], looks, np.nan), wanted)
    apart = np.linalg.norm(fit.points[:, None] - fit.points, axis=2) + diameter * np.eye(len(starts))
    mass, width = mass_of(fit.looks) / mass_of(looks), fit.diameter / diameter_of(looks)
    clear = (
        wanted
        & (
            np.linalg.norm(fit.points - starts, axis=1)
            < NEAR_ESTIMATE * diameter + 2 * errors + crowded * ~doubtful * diameter / 4
        )
        & (apart.min(axis=1) > RESOLVED * diameter)
        & (fit.spread < PRECISE * diameter)
        & (fit.significance > SIGNIFICANCE)
        & ~finder.dragged(fit, starts)
        & (mass > np.where(crowded, 0.6, 0.4))
        & (np.abs(np.log(width)) < 0.4)
    )
    return np.where(clear[:, None], fit.points, np.nan)


def _spoilt(draft: Draft, spots: Spots, finders: Sequence[Finder]) -> Array:
    """The points whose spot was fitted badly or not at all."""
    murky = spots.rows[draft.picks, RESIDUAL] > np.array([finder.murky for finder in finders])
    return (murky | spots.vague[draft.picks]) & (draft.picks != NONE)


def _on_wire(finder: Finder, frame: Array, starts: Array, index: int, looks: Array) -> Array | None:
    """The centre of one of the markers at `starts`, if it and a wire explain the pixels there."""
    others, diameter = np.delete(starts, index, axis=0), finder.diameter
    gaps = np.linalg.norm(others - starts[index], axis=1)
    if finder.looks is None or (gaps < 0.8 * diameter).any():
        return None
    near = others[gaps < 2 * diameter]
    usual = finder.fitter.usual(looks[None])[0] if np.isfinite(looks).all() else finder.looks
    fit = fit_on_wire(frame, starts[index], usual, finder.detector.appearance.bright, near)
    if fit is None or fit.residual > WIRE_MISFIT * finder.murky or abs(fit.depth / usual[0] - 1) > LIKE_DEPTH:
        return None
    return fit.point if np.linalg.norm(fit.point - starts[index]) < WORTH_A_LOOK * diameter else None


def refit(
    draft: Draft, spots: Spots, clip: Clip, finders: Sequence[Finder], rig: Rig, progress: Progress
) -> None:
    starts, errors = draft.pixels.astype(np.float32), np.zeros(draft.source.shape, np.float32)
    estimates = estimate_gaps(draft, rig, spots.diameter, progress.part(0, 0.4))
    near = draft.vacant & estimates.within(WORTH_A_LOOK * spots.diameter, clip)
    starts[near], errors[near] = estimates.pixels[near], estimates.error[near] + 1e-3
    errors[_beside_clutter(draft, spots)] = NEAR_ESTIMATE * spots.diameter / 2
    centres = np.full_like(starts, np.nan)
    spoilt = _spoilt(draft, spots, finders)
    wanted = np.asarray((spoilt | (errors > 0)).any(axis=1))
    done, total, looking = count(), wanted.sum(), progress.part(0.4, 1)

    def look(view: int) -> None:
        looks = _usual_looks(draft, spots, view)
        for t, frame in clip.views[view].some_frames(np.flatnonzero(wanted[:, view])):
            looking.update(next(done) / total, "Separating overlapping markers")
            here = np.flatnonzero(np.isfinite(starts[t, :, view, 0]))
            centres[t, here, view] = _refit(
                finders[view], frame, starts[t, here, view], errors[t, here, view], looks[here]
            )
            failed = (errors[t, here, view] > 0) & np.isnan(centres[t, here, view, 0])
            for index in np.flatnonzero(failed | spoilt[t, here, view]).tolist():
                if (
                    centre := _on_wire(finders[view], frame, starts[t, here, view], index, looks[here[index]])
                ) is not None:
                    centres[t, here[index], view] = centre

    in_parallel(look, range(2))
    _adopt(draft, centres, starts, rig, spots.diameter)


def _adopt(draft: Draft, centres: Array, starts: Array, rig: Rig, diameter: float) -> None:
    """Take the new centres that agree with the other view."""
    found = np.isfinite(centres[..., 0]) & (draft.source != Source.MANUAL)
    now, before = (np.abs(rig.misses(each)) for each in (np.where(found[..., None], centres, starts), starts))
    was_seen = second_view_from(draft.measured, rig.alignment.nearest_rows, False).all(axis=2)
    astray = now > np.where(was_seen, before + 2 * rig.tolerance, 4 * rig.tolerance + PRECISE * diameter)
    found &= ~second_view_from(np.dstack([astray, astray]), rig.alignment.nearest_frames, False)
    log.info("%d points were fitted again from their pixels", found.sum())
    draft.pixels[found], draft.source[found] = centres[found], Source.SEEN
