"""The detector as a study uses it: with the study's settings, and measured against the study's truth."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from foveate.markers.centring import fit_centres
from foveate.markers.detection.appearance import Appearance, NoMarkers
from foveate.markers.detection.settings import DetectorSettings
from foveate.progress import SILENT, Progress
from foveate.study.markers.blocks import copy_of, shift_second_view
from foveate.study.markers.part import MarkersPart

if TYPE_CHECKING:
    from foveate.markers.detection.detector import Detector
    from foveate.markers.detection.roc import Roc
    from foveate.markers.detection.truth import Truth
    from foveate.nets.watch import Watch

COMPARED_FRAMES = 200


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


def threshold_of(part: MarkersPart, detector: Detector) -> float:
    chosen = part.settings.threshold if detector is part.detector else None
    return detector.threshold if chosen is None else chosen


def export_detections(
    path: Path,
    part: MarkersPart,
    view: int,
    keeps_all: bool,
    inputs: Sequence[Path],
    progress: Progress = SILENT,
) -> None:
    """What `foveate detect` writes for one of the study's videos, with the study's detector and settings."""
    from foveate.study.detection_run import write_detections

    detector = part.detector or train(part, progress.part(0, 0.2))
    chosen = replace(detector.for_view(view), threshold=threshold_of(part, detector))
    write_detections(
        path, part.videos[view], chosen, detector_settings(part), keeps_all, inputs, progress.part(0.2, 1)
    )


@dataclass(frozen=True)
class Measurement:
    """Detectors, the study's own first, against one truth."""

    detectors: list[Detector]
    rocs: list[Roc]
    truth: Truth
    basis: tuple[object, ...]

    def holds_for(self, part: MarkersPart) -> bool:
        return self.basis == _basis(part) and part.detector in (None, *self.detectors)


def measure(part: MarkersPart, progress: Progress = SILENT, with_rivals: bool = False) -> Measurement:
    """ROC curves of the study's detector and, if asked, of the other methods for the same markers."""
    from foveate.markers.detection.comparison import rivals
    from foveate.markers.detection.roc import evaluate

    own = part.detector or train(part, progress.part(0, 0.2))
    others = rivals(part.videos, own, progress.part(0.2, 0.6)).values() if with_rivals else []
    detectors, truth = [own, *(other for other in others if other is not own)], _truth(part, own)
    shares = pairwise(np.linspace(0.6, 1, len(detectors) + 1).tolist())
    rocs = [
        evaluate(each, truth, progress.part(*share)) for each, share in zip(detectors, shares, strict=True)
    ]
    return Measurement(detectors, rocs, truth, _basis(part))


def _truth(part: MarkersPart, detector: Detector) -> Truth:
    """Imported points, or else the reviewed frames, or else held-out synthetic markers."""
    from foveate.markers.detection.truth import given_truth, synthetic_truth

    known, kind = part.truth, "reference"
    if known is None and part.reviewed.any() and part.tracks.names:
        known, kind = copy_of(part.tracks), "checked"
        known.points2d[~part.reviewed] = np.nan
        shift_second_view(known, -part.settings.offset)
    if known is None:
        return synthetic_truth(part.videos, detector)
    truth = given_truth(part.videos, known.points2d)
    return replace(truth, description=truth.description.replace("given", kind))


def _basis(part: MarkersPart) -> tuple[object, ...]:
    """What the truth was taken from, as far as is quick to compare."""
    reviewed = np.flatnonzero(part.reviewed)
    sample = part.tracks.points2d[reviewed[:: len(reviewed) // COMPARED_FRAMES + 1]]
    return tuple(part.videos), part.truth or (reviewed.tobytes(), sample.tobytes())
