"""Edits of what tracks are made from: the calibration and the settings. Tracks follow at once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from foveate.errors import InputError
from foveate.markers.camera import Camera, triangulate
from foveate.markers.tracks import Tracks
from foveate.study.history import Assign, Edit
from foveate.study.markers.blocks import can_triangulate, copy_of, retriangulate, shift_second_view
from foveate.study.markers.part import MarkersPart

if TYPE_CHECKING:
    from foveate.markers.detection.detector import Detector

SAMPLED_POINTS = 2000
MISFIT_PX = 1.5


def set_cameras(
    part: MarkersPart, cameras: Sequence[Camera], unit: str = "", title: str = "Set calibration"
) -> Assign:
    """The unit is the calibration's, so an old one never carries over to a new calibration."""
    tracks = copy_of(part.tracks)
    cameras = resolved_cameras(replace(part, cameras=list(cameras)), tracks)
    retriangulate(tracks, cameras)
    errors = tracks.error[np.isfinite(tracks.error)]
    if len(errors) and (error := np.median(errors)) > MISFIT_PX:
        raise InputError(f"That calibration does not fit these tracks, which it puts {error:.1f} px off")
    return Assign(title, part, cameras=cameras, unit=unit, tracks=tracks)


def change_settings(part: MarkersPart, **changes: Any) -> Edit:
    settings = replace(part.settings, **changes)
    also: dict[str, Any] = {}
    if settings.diameter != part.settings.diameter:  # The detector was trained for the old size.
        settings, also["detector"] = replace(settings, threshold=None), None
    if shift := settings.offset - part.settings.offset:
        also["tracks"] = tracks = copy_of(part.tracks)
        shift_second_view(tracks, shift)  # Its points stay on their own video frames.
        retriangulate(tracks, part.cameras)
    return Assign("Change settings", part, settings=settings, **also)


def set_detector(part: MarkersPart, detector: Detector | None, threshold: float | None = None) -> Edit:
    """A threshold belongs to the detector for which it was chosen."""
    settings = replace(part.settings, threshold=threshold)
    return Assign("Set detector" if detector else "Drop detector", part, detector=detector, settings=settings)


def resolved_cameras(part: MarkersPart, tracks: Tracks) -> list[Camera]:
    """The part's cameras, with a DLT file's pixel origin chosen so that these tracks' two views agree."""
    paired = tracks.points2d[np.isfinite(tracks.points2d).all(axis=(2, 3))]
    if can_triangulate(part.cameras) or len(part.cameras) != 2 or not len(paired):
        return part.cameras
    from foveate.markers.tracking.quality.checks import readings  # Slow to load, and seldom needed.

    sample = paired[:: len(paired) // SAMPLED_POINTS + 1]
    return min(
        readings(part.videos, part.cameras).values(), key=lambda each: np.median(triangulate(each, sample)[1])
    )
