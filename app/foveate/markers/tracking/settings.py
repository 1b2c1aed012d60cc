"""What the user may choose before tracking, and what comes back."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.markers.camera import Camera
from foveate.markers.readings import DLT_ORIGINS
from foveate.markers.tracks import Tracks

if TYPE_CHECKING:
    from foveate.markers.detection.detector import Detector

Region = tuple[float, float, float, float]  # left, top, right, bottom, in pixels


@dataclass(frozen=True, kw_only=True)
class TrackSettings:
    """Whatever is None is estimated, or unrestricted. Every field is plain JSON."""

    diameter: float | None = None  # a marker's visible width in pixels
    markers: int | None = None  # keep at most this many tracks, the best supported
    regions: tuple[Region | None, Region | None] = (None, None)  # one for each camera
    frames: tuple[int, int] | None = None  # start and stop, as in `range`, in the first video
    offset: int = 0  # frame t of the first video was taken with frame t + offset of the second
    threshold: float | None = None  # the lowest detector score that counts, if not the detector's own
    refine_cameras: bool = False  # adjust the cameras' relative pose to the markers
    seed: int = 0
    dlt_origin: str | None = None  # how a DLT file counts pixels: 1-up, 1-down, 0-up or 0-down

    def __post_init__(self) -> None:
        if self.dlt_origin not in (None, *DLT_ORIGINS):
            raise InputError(f"A DLT's origin is one of {', '.join(DLT_ORIGINS)}, not {self.dlt_origin!r}")


@dataclass(frozen=True, eq=False)
class NamedPoints:
    """The markers of another trial of the same animal, whose names should carry over."""

    names: list[str]
    points3d: Array  # (frames, markers, 3), NaN where missing


@dataclass(eq=False)
class TrackResult:
    tracks: Tracks
    cameras: list[Camera]  # with a DLT file's origin resolved, and the pose refined if asked
    detector: Detector
    notes: list[str] = field(default_factory=list)  # sentences for the user: what was estimated or chosen
    rejected: Tracks | None = None  # those taken for no marker, each with the reason as its doubt
    frames: range | None = None  # that were tracked, if they are consecutive
