"""How a detector does at every threshold, from one pass over frames whose markers are known."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal, NamedTuple

import numpy as np

from foveate.arrays import Array
from foveate.markers.detection.detector import Detector
from foveate.markers.detection.picture import distances, within
from foveate.markers.detection.truth import KnownFrame, Truth
from foveate.progress import SILENT, Progress
from foveate.threads import WORKERS, in_parallel

HIT_PX, HIT_DIAMETERS = 2.5, 0.25  # a detection counts within the larger of the two
MOST_FALSE = 16  # an image, for `area`: with the paper's 14 markers, that makes its 30 detections
PLACE = np.dtype(
    [("view", int), ("frame", int), ("x", float), ("y", float), ("score", float), ("true", bool)]
)


class Counts(NamedTuple):
    found: int
    false: int
    missed: int


class Mistake(NamedTuple):
    kind: Literal["false", "missed"]
    view: int
    frame: int
    x: float
    y: float
    score: float


@dataclass(frozen=True, eq=False)
class Roc:
    detections: Array  # of PLACE, best first
    markers: Array  # of PLACE: every known marker, with its detection's score, or 0 if it has none
    images: int

    @cached_property
    def thresholds(self) -> Array:
        return np.ascontiguousarray(self.detections["score"])

    @cached_property
    def found(self) -> Array:
        """True detections down to each of the thresholds."""
        return np.cumsum(self.detections["true"])

    @property
    def recall(self) -> Array:
        return self.found / max(1, len(self.markers))

    @property
    def false_per_image(self) -> Array:
        return np.cumsum(~self.detections["true"]) / self.images

    @property
    def average_precision(self) -> float:
        precision = self.found / np.arange(1, len(self.found) + 1)
        return float(precision[self.detections["true"]].sum() / max(1, len(self.markers)))

    @property
    def area(self) -> float:
        return self.area_up_to(MOST_FALSE)

    def area_up_to(self, false_per_image: float) -> float:
        """The mean recall from no false detections to that many an image."""
        spent = self.false_per_image[self.detections["true"]] / false_per_image
        return float(np.maximum(1 - spent, 0).sum() / max(1, len(self.markers)))

    def at(self, threshold: float) -> Counts:
        accepted = int(np.count_nonzero(self.thresholds >= threshold))
        found = int(self.found[accepted - 1]) if accepted else 0
        return Counts(found, accepted - found, len(self.markers) - found)

    def mistakes(self, threshold: float, count: int = 20) -> list[Mistake]:
        """Those whose score is farthest on the wrong side of the threshold come first."""
        false = self.detections[~self.detections["true"] & (self.thresholds >= threshold)]
        missed = self.markers[~self.markers["true"] | (self.markers["score"] < threshold)]
        wrong = [Mistake("false", *place[:5]) for place in false[:count].tolist()]
        wrong += [Mistake("missed", *place[:5]) for place in missed.tolist()]
        return sorted(wrong, key=lambda mistake: -abs(mistake.score - threshold))[:count]


def evaluate(detector: Detector, truth: Truth, progress: Progress = SILENT) -> Roc:
    results = []
    for start in progress.each(range(0, len(truth.frames), WORKERS), "Measuring the detector"):
        results += in_parallel(partial(_match, detector), truth.frames[start : start + WORKERS])
    detections, markers = map(np.concatenate, zip(*results, strict=True))
    return Roc(detections[np.argsort(-detections["score"], kind="stable")], markers, len(truth.frames))


def _match(detector: Detector, known: KnownFrame) -> tuple[Array, Array]:
    """Best first, each detection claims the nearest marker that is still free."""
    detector = detector.for_view(known.view)
    found = detector.centres(known.pixels, detector.detect(known.pixels, 0))
    found = found[~within(found, known.ignored, detector.appearance.size.max())]
    detections, markers = _places(known, found), _places(known, known.markers)
    detections["score"] = found[:, 2]
    gaps, reach = distances(found, known.markers), max(HIT_PX, HIT_DIAMETERS * detector.appearance.size.max())
    for row in np.flatnonzero((gaps < reach).any(axis=1)):
        nearest = gaps[row].argmin()
        if gaps[row, nearest] < reach:
            detections["true"][row] = markers["true"][nearest] = True
            markers["score"][nearest], gaps[:, nearest] = found[row, 2], np.inf
    return detections, markers


def _places(known: KnownFrame, points: Array) -> Array:
    places = np.zeros(len(points), PLACE)
    places["view"], places["frame"] = known.view, known.index
    places["x"], places["y"] = points[:, :2].T
    return places
