"""Edits of what tracks are made from: the calibration and the settings. Tracks follow at once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from foveate.errors import InputError
from foveate.markers.camera import Camera, triangulate
from foveate.markers.readings import as_in_file, named_pair, readings
from foveate.markers.tracks import Tracks
from foveate.study.history import Assign, Edit, Together
from foveate.study.markers.blocks import copy_of, retriangulate, shift_second_view
from foveate.study.markers.doubts import rechecked, unusual_error
from foveate.study.markers.part import MarkersPart

if TYPE_CHECKING:
    from foveate.markers.detection.detector import Detector

SAMPLED_POINTS = 2000
MISFIT_PX = 1.5
TIED_ERRORS, TIED_PX = 1.25, 0.005  # reprojection errors within this ratio and margin decide nothing


def set_cameras(
    part: MarkersPart, cameras: Sequence[Camera], unit: str = "", title: str = "Set calibration"
) -> Assign:
    """The unit is the calibration's, so an old one never carries over to a new calibration."""
    tracks = copy_of(part.tracks)
    cameras = resolved_cameras(replace(part, cameras=list(cameras)), tracks)
    if tracks.alignment:  # The shift was measured against the old calibration.
        tracks.alignment = replace(tracks.alignment, shift=np.zeros_like(tracks.alignment.shift))
    retriangulate(tracks, cameras)
    errors = tracks.error[np.isfinite(tracks.error)]
    if len(errors) and (error := np.median(errors)) > MISFIT_PX:
        raise InputError(f"That calibration does not fit these tracks, which it puts {error:.1f} px off")
    _recheck(part, tracks)
    return Assign(title, part, cameras=cameras, unit=unit, tracks=tracks)


def _recheck(part: MarkersPart, tracks: Tracks) -> None:
    """The doubts follow the new reprojection errors."""
    everywhere = range(len(tracks.source))
    tracks.doubts = rechecked(tracks.doubts, tracks, everywhere, part.dismissed, unusual_error(tracks))


def change_settings(part: MarkersPart, **changes: Any) -> Edit:
    settings = replace(part.settings, **changes)
    also: dict[str, Any] = {}
    if settings.diameter != part.settings.diameter:  # The detector was trained for the old size.
        settings, also["detector"] = replace(settings, threshold=None), None
    if shift := settings.offset - part.settings.offset:
        whole = part.with_settings(settings)
        also |= {name: getattr(whole, name) for name in ("videos", "video_notes", "truth", "reviewed")}
        also["rejected_tracks"] = None
        also["tracks"] = tracks = copy_of(whole.tracks)
        shift_second_view(tracks, shift)  # Its points stay on their own video frames.
        retriangulate(tracks, part.cameras)
        _recheck(part, tracks)
    return Assign("Change settings", part, settings=settings, **also)


def set_dlt_origin(part: MarkersPart, origin: str | None) -> Edit:
    """With None, the markers decide."""
    settings = replace(part.settings, dlt_origin=origin)
    cameras = part.cameras
    if len(cameras) == len(part.videos):
        cameras = [
            as_in_file(camera, video.shape[0]) for camera, video in zip(cameras, part.videos, strict=True)
        ]
    edit = set_cameras(replace(part, settings=settings), cameras, part.unit)
    edit.target = part
    return Together("Set the DLT's pixel origin", [edit, Assign("", part, settings=settings)])


def set_detector(part: MarkersPart, detector: Detector | None, threshold: float | None = None) -> Edit:
    """A threshold belongs to the detector for which it was chosen."""
    settings = replace(part.settings, threshold=threshold)
    return Assign(
        "Set detector" if detector else "Discard detector", part, detector=detector, settings=settings
    )


def resolved_cameras(part: MarkersPart, tracks: Tracks) -> list[Camera]:
    """The part's cameras, in the likeliest reading under which these tracks' two views agree."""
    if len(part.cameras) < 2 or len(part.videos) != 2:
        return part.cameras
    candidates = readings(part.videos, part.cameras, part.settings.dlt_origin)
    paired = tracks.points2d[np.isfinite(tracks.points2d).all(axis=(2, 3))]
    if len(candidates) < 2 or not len(paired):
        return candidates[0].cameras if len(candidates) == 1 else part.cameras
    sample = paired[:: len(paired) // SAMPLED_POINTS + 1]
    errors = np.array([np.median(triangulate(each.cameras, sample)[1]) for each in candidates])
    tied = list(compress(candidates, errors <= TIED_ERRORS * errors.min() + TIED_PX))
    is_open = len({each.pair for each in tied}) > 1 and tied[0].pair != named_pair(part.videos)
    return part.cameras if is_open else tied[0].cameras
