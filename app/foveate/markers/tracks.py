"""Named marker tracks in two views and in 3D."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from foveate.arrays import Array
from foveate.markers.alignment import Alignment

EVERY_MARKER = "all markers"  # in place of a name, for a doubt of whole frames


class Source(IntEnum):
    """Where one view's point came from. Tracking again keeps MANUAL and DELETED."""

    MISSING = 0
    SEEN = 1
    FILLED = 2
    MANUAL = 3
    DELETED = 4


class Status(IntEnum):
    """What is known of a marker in one frame, over both views."""

    MISSING = 0
    FILLED = 1
    ONE_VIEW = 2
    BOTH_VIEWS = 3
    MANUAL = 4


@dataclass(frozen=True)
class Doubt:
    """A stretch of one track to review, from frame `first` to `last` inclusive."""

    marker: str
    first: int
    last: int
    reason: str


@dataclass(eq=False)
class Tracks:
    """One row for every frame of the first camera's video. What is missing is NaN."""

    names: list[str]
    points2d: Array  # (frames, markers, views, 2), recorded pixels
    source: Array  # (frames, markers, views) uint8, a Source each
    points3d: Array  # (frames, markers, 3), in the calibration's unit
    error: Array  # (frames, markers), reprojection error in pixels
    doubts: list[Doubt] = field(default_factory=list)
    alignment: Alignment | None = None  # of the second view, where the 3D points need one

    @classmethod
    def empty(cls, frames: int, names: list[str]) -> Tracks:
        shape = frames, len(names)
        return cls(
            names,
            np.full((*shape, 2, 2), np.nan),
            np.zeros((*shape, 2), np.uint8),
            np.full((*shape, 3), np.nan),
            np.full(shape, np.nan),
        )

    def status(self, frames: slice = slice(None)) -> Array:
        """A Status for each (frame, marker)."""
        source = self.source[frames]
        return _STATUS_OF_SOURCES[source[..., 0], source[..., 1]]


def _status(*sources: Source) -> Status:
    if Source.MANUAL in sources:
        return Status.MANUAL
    if seen := sources.count(Source.SEEN):
        return Status.BOTH_VIEWS if seen == 2 else Status.ONE_VIEW
    return Status.FILLED if Source.FILLED in sources else Status.MISSING


_STATUS_OF_SOURCES = np.array([[_status(a, b) for b in Source] for a in Source], np.uint8)
