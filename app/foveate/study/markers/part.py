"""The markers' share of a study."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from foveate.arrays import Array
from foveate.markers.bones.skeleton import Skeleton
from foveate.markers.camera import Camera
from foveate.markers.tracking.settings import NamedPoints, TrackSettings
from foveate.markers.tracks import Doubt, Tracks
from foveate.markers.video import Video, for_offset
from foveate.progress import SILENT, Progress
from foveate.study.markers import packing
from foveate.study.markers.blocks import lengthened
from foveate.study.reference import FileReference
from foveate.study.study import Header

if TYPE_CHECKING:
    from foveate.markers.detection.detector import Detector

ROLES = "cam1", "cam2"


@dataclass(eq=False)
class MarkersPart:
    """Two videos and their tracks. One video serves for detection alone, and none for 3D points alone."""

    videos: list[Video]
    tracks: Tracks
    references: list[FileReference] = field(default_factory=list)
    sources: list[Path] = field(default_factory=list)  # other files that were read; no export may replace one
    cameras: list[Camera] = field(default_factory=list)
    settings: TrackSettings = field(default_factory=TrackSettings)
    detector: Detector | None = None
    notes: list[str] = field(default_factory=list)  # what the last run had to say
    video_notes: list[str] = field(default_factory=list)  # of dropped frames and unequal lengths
    hidden: frozenset[str] = frozenset()
    colours: dict[str, int] = field(default_factory=dict)  # by name, since tracks were last removed
    rejected: tuple[Array, ...] = ()  # the sightings of each track that the user deleted
    rejected_tracks: Tracks | None = None  # those that the last run took for no markers; see TrackResult
    dismissed: tuple[Doubt, ...] = ()  # those that the user looked at and found right
    unit: str = ""  # of the calibration; empty until somebody states it
    rate: float | None = None  # frames a second
    truth: Tracks | None = None  # imported points for ROC curves, by each video's own frames
    reviewed: Array = field(default_factory=lambda: np.zeros(0, bool))  # (frames,)
    deformation: dict[str, Any] = field(default_factory=dict)  # that panel's settings, as JSON values
    trial: str = ""  # its name in a batch's manifest; otherwise its videos name it
    skeleton: Skeleton = field(default_factory=Skeleton)
    known_markers: NamedPoints | None = None  # of another trial of this animal, to name new tracks after

    def __post_init__(self) -> None:
        if not len(self.reviewed):
            self.reviewed = np.zeros(self.frames, bool)

    @classmethod
    def open(
        cls, videos: Sequence[Path], calibration: Sequence[Path] = (), progress: Progress = SILENT
    ) -> Self:
        """One or two videos with no tracks yet."""
        from foveate.formats.cameras.read import read_cameras

        cameras = read_cameras(calibration) if calibration else []
        opened, references, notes = _open_videos(videos, progress)
        tracks = Tracks.empty(len(opened[0]), [])
        return cls(
            opened, tracks, references, list(calibration), cameras, video_notes=notes, rate=opened[0].rate
        )

    @property
    def frames(self) -> int:
        return len(self.tracks.source)

    @property
    def unit_label(self) -> str:
        return self.unit or "calibration units"

    def colour_numbers(self) -> dict[str, int]:
        """Each track's place in the palette, by name. One that is not in `colours` takes the next free."""
        free = count(max(self.colours.values(), default=-1) + 1)
        return {
            name: self.colours[name] if name in self.colours else next(free) for name in self.tracks.names
        }

    def frame_of(self, view: int, frame: int) -> int | None:
        """The frame of a view's video that a row of the tracks belongs to, if the video has it."""
        index = frame + (self.settings.offset if view else 0)
        return index if view < len(self.videos) and 0 <= index < len(self.videos[view]) else None

    def with_settings(self, settings: TrackSettings) -> Self:
        """A copy. An offset brings back the frames that one camera took after the other had stopped."""
        from foveate.formats.video.pair import AFTER_THE_END

        videos = for_offset(self.videos, settings.offset)
        if videos and len(videos[0]) < self.frames:  # An earlier offset gave it rows for them.
            videos = [video.uncut() for video in videos]
        if videos == self.videos:
            return replace(self, settings=settings)
        frames = max(len(videos[0]), self.frames)
        return replace(
            self,
            settings=settings,
            videos=videos,
            video_notes=[note for note in self.video_notes if AFTER_THE_END not in note],
            tracks=lengthened(self.tracks, frames),
            truth=self.truth and lengthened(self.truth, frames),
            rejected_tracks=None,
            reviewed=np.pad(self.reviewed, (0, frames - len(self.reviewed))),
        )

    def close(self) -> None:
        for video in self.videos:
            video.close()

    @property
    def inputs(self) -> dict[str, FileReference]:
        return dict(zip(ROLES, self.references, strict=False))

    def pack(self) -> tuple[Header, dict[str, Array]]:
        return packing.pack(self)

    @classmethod
    def unpack(
        cls,
        header: Header,
        arrays: Mapping[str, Array],
        paths: Mapping[str, Path],
        progress: Progress = SILENT,
    ) -> Self:
        fields = packing.unpack(header, arrays)
        videos, references, notes = _open_videos([paths[role] for role in ROLES if role in paths], progress)
        return cls(videos, references=references, video_notes=notes, **fields).with_settings(
            fields["settings"]
        )

    @classmethod
    def unpack_alone(
        cls, header: Header, arrays: Mapping[str, Array], lost: Mapping[str, FileReference]
    ) -> Self:
        references = [lost[role] for role in ROLES if role in lost]
        return cls([], references=references, **packing.unpack(header, arrays))


def _open_videos(
    paths: Sequence[Path], progress: Progress
) -> tuple[list[Video], list[FileReference], list[str]]:
    from foveate.formats.video.open import open_pair, open_video
    from foveate.formats.video.pair import dropped_frames_note

    videos: Sequence[Video]
    if len(paths) == 2:
        videos, notes = open_pair(paths[0], paths[1], progress=progress)
    else:
        videos = alone = [open_video(path, progress=progress) for path in paths]
        notes = list(filter(None, map(dropped_frames_note, alone)))
    return list(videos), list(map(FileReference.of_video, paths, videos)), notes
