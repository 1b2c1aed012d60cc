"""From the spots and the given cameras to the rig that fits them, or to a refusal."""

from __future__ import annotations

import logging
from collections.abc import Sequence

import numpy as np

from foveate.errors import InputError
from foveate.markers.calibration.refine import refine_pose
from foveate.markers.camera import Camera
from foveate.markers.readings import readings
from foveate.markers.tracking.alignment.estimate import Estimate, estimate_alignment
from foveate.markers.tracking.alignment.retime import retime, with_rows
from foveate.markers.tracking.clip import Clip
from foveate.markers.tracking.detection.spots import LASTING, SPREAD, Spots
from foveate.markers.tracking.quality.checks import check_calibration, measure_rig
from foveate.markers.tracking.rig import Rig
from foveate.markers.tracking.settings import TrackSettings

log = logging.getLogger(__name__)

STILL_PX = 0.3  # beyond its noise, the standard deviation of a chain that stands still
FEWEST_MOVING = 3  # spots in a picture


def moving_spots(spots: Spots) -> Spots:
    """Those that may be evidence. What stands still may be fixed to the picture, so it is the last resort."""
    chain, length = spots.chain, spots.chain_length
    moves = spots.points - spots.points[chain]
    mean = np.column_stack([np.bincount(chain, each)[chain] for each in moves.T]) / length[:, None]
    excess = ((moves - mean) ** 2).sum(axis=1) - (3 * spots.rows[:, SPREAD]) ** 2
    lasting = length >= min(LASTING, spots.frames)
    still = lasting & (np.bincount(chain, excess)[chain] < length * STILL_PX**2)
    views = [spots.of_view(view) for view in range(2)]
    pictures = [np.count_nonzero(np.diff(first)) for first in spots.first]
    moving = [(lasting & ~still)[view].sum() / count for view, count in zip(views, pictures, strict=True)]
    standing = [still[view].sum() / count for view, count in zip(views, pictures, strict=True)]
    if min(moving) < FEWEST_MOVING - 0.5 or not still.any():
        return spots
    log.info("%.0f and %.0f spots stand still in the views, and do not test the calibration", *standing)
    counts = [np.bincount(spots.frame[view][~still[view]], minlength=spots.frames) for view in views]
    return with_rows(spots, np.flatnonzero(~still), np.array(counts))


def calibrate(
    spots: Spots, clip: Clip, cameras: Sequence[Camera], settings: TrackSettings
) -> tuple[Rig, Estimate, list[str]]:
    """The rig, what was estimated of its time and pose, and notes for the user."""
    for index, view in enumerate(clip.views):
        if not len(spots.rows[spots.of_view(index)]):
            raise InputError(f"{view.name}: no markers were found.")
    spots, origin = moving_spots(spots), settings.dlt_origin
    orders = [cameras, cameras[::-1]] if len(cameras) == 2 else [cameras]  # The check names swapped ones.
    estimate = estimate_alignment(
        spots, [reading.cameras for order in orders for reading in readings(clip.views, order, origin)]
    )
    spots = retime(spots, estimate.alignment)[0]
    cameras, fit, notes = check_calibration(
        spots, clip.views, cameras, settings.refine_cameras, dlt_origin=origin
    )
    if settings.refine_cameras:
        notes.append(f"With the cameras as given, the best-matched markers were {fit.error:.2f} px off.")
        for lenient in (True, True, False):  # A better pose matches more chains rightly.
            cameras = refine_pose(cameras, fit.pixels.astype(float)).cameras
            cameras, fit, _ = check_calibration(spots, clip.views, cameras, lenient)
    rig = measure_rig(spots, cameras, fit, estimate.alignment)
    log.info("The calibration fits to %.2f px: noise %.2f px, bias %.2f px", fit.error, rig.noise, rig.bias)
    return rig, estimate, notes
