"""The detector as a study uses it: with the study's settings, and measured against the study's truth."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from foveate.markers.centring import fit_centres
from foveate.markers.detection.appearance import Appearance, NoMarkers
from foveate.markers.detection.settings import DetectorSettings
from foveate.progress import SILENT, Progress
from foveate.study.markers.part import MarkersPart

if TYPE_CHECKING:
    from foveate.markers.detection.detector import Detector
    from foveate.nets.watch import Watch


def detector_settings(part: MarkersPart, **chosen: Any) -> DetectorSettings:
    own = part.settings
    shared = DetectorSettings(
        diameter=own.diameter, markers=own.markers, regions=own.regions, frames=own.frames
    )
    return replace(shared, seed=own.seed, **chosen)


def train(
    part: MarkersPart, progress: Progress = SILENT, watch: Watch | None = None, **chosen: Any
) -> Detector:
    from foveate.markers.detection.training import train_detector

    return train_detector(part.videos, detector_settings(part, **chosen), progress, watch)


def prepare_centring(part: MarkersPart, progress: Progress = SILENT) -> list[Appearance]:
    """What the markers look like in each view, or nothing if none show. It also loads the compiled fit."""
    from foveate.markers.detection.training import gather_footage

    fit_centres(part.videos[0].frame(0), np.zeros((1, 2)), 6.0)
    if part.detector:
        return [part.detector.for_view(view).appearance for view in range(len(part.videos))]
    with suppress(NoMarkers):
        return [
            footage.appearance for footage in gather_footage(part.videos, detector_settings(part), progress)
        ]
    return [Appearance(part.settings.diameter)] * len(part.videos) if part.settings.diameter else []
