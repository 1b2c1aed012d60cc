"""The detector as a study uses it: with the study's settings, and measured against the study's truth."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from foveate.arrays import Array
from foveate.markers.centring import fit_centres
from foveate.markers.detection.appearance import Appearance, NoMarkers
from foveate.markers.detection.settings import DetectorSettings
from foveate.progress import SILENT, Progress
from foveate.study.markers.blocks import copy_of, shift_second_view
from foveate.study.markers.part import MarkersPart

if TYPE_CHECKING:
    from foveate.markers.detection.detector import Detector
    from foveate.markers.detection.roc import Roc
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


@dataclass(frozen=True)
class Measurement:
    """Each method by its title, the study's own detector first, against one truth."""

    detectors: dict[str, Detector]
    rocs: list[Roc]
    truth: str  # what it was, in a sentence


def known_points(part: MarkersPart) -> tuple[Array, str] | None:
    """Points that the user vouches for, by each video's own frames, and where they come from."""
    if part.truth:
        return part.truth.points2d, "imported"
    if not (part.reviewed.any() and part.tracks.names):
        return None
    reviewed = copy_of(part.tracks)
    reviewed.points2d[~part.reviewed] = np.nan
    shift_second_view(reviewed, -part.settings.offset)
    return reviewed.points2d, "reviewed"


def measure(part: MarkersPart, progress: Progress = SILENT) -> Measurement:
    """ROC curves against imported points, or else reviewed frames, or else held-out synthetic markers."""
    from foveate.markers.detection.comparison import rivals
    from foveate.markers.detection.roc import evaluate
    from foveate.markers.detection.truth import given_truth, synthetic_truth

    own = part.detector or train(part, progress.part(0, 0.2))
    detectors = rivals(part.videos, own, progress.part(0.2, 0.6))
    detectors = dict(sorted(detectors.items(), key=lambda item: item[1] is not own))
    known = known_points(part)
    truth = (
        given_truth(part.videos, known[0][:, :, : len(part.videos)])
        if known
        else synthetic_truth(part.videos, own)
    )
    shares = np.linspace(0.6, 1, len(detectors) + 1).tolist()
    rocs = [
        evaluate(each, truth, progress.part(*shares[at : at + 2]))
        for at, each in enumerate(detectors.values())
    ]
    return Measurement(detectors, rocs, truth.description)
