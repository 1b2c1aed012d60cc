"""Detection from file to file, as `foveate detect` does it."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from foveate.formats.detector import read_detector
from foveate.formats.table import write_table
from foveate.formats.video.open import open_video
from foveate.formats.video.pair import dropped_frames_note
from foveate.markers.detection.detector import Detector
from foveate.markers.detection.search import search_video
from foveate.markers.detection.settings import DetectorSettings
from foveate.markers.detection.training import check_reuse, frame_range, region_of, train_detector
from foveate.markers.video import Video
from foveate.progress import SILENT, Progress

COLUMNS = "frame", "x", "y", "score"


class DetectionRun(NamedTuple):
    detector: Detector
    notes: list[str]  # sentences for the user


def detect_file(
    path: Path,
    out: Path,
    settings: DetectorSettings,
    saved: Path | None = None,
    keep_all: bool = False,
    progress: Progress = SILENT,
) -> DetectionRun:
    """Write the markers of the video at `path` to a table. With a `saved` detector, nothing is trained."""
    detector = read_detector(saved) if saved else None
    with closing(open_video(path, progress=progress.part(0, 0.05))) as video:
        if detector:
            check_reuse(detector, [video], settings, progress.part(0.05, 0.3))
        else:
            detector = train_detector([video], settings, progress.part(0.05, 0.3))
        inputs = [path, saved] if saved else [path]
        rows = write_detections(out, video, detector, settings, keep_all, inputs, progress.part(0.3, 1))
        frames, kind = len(frame_range(video, settings.frames)), "candidates" if keep_all else "detections"
        notes = [f"Looked for {detector.appearance}.", f"Wrote {rows} {kind} from {frames} frames to {out}."]
        return DetectionRun(detector, list(filter(None, [dropped_frames_note(video), *notes])))


def write_detections(
    out: Path,
    video: Video,
    detector: Detector,
    settings: DetectorSettings,
    keep_all: bool = False,
    inputs: Iterable[Path] = (),
    progress: Progress = SILENT,
) -> int:
    """Search the frames and the region of `settings` that are for the detector's view. Counts the rows."""
    frames, box = frame_range(video, settings.frames), region_of(video, settings, detector.view)
    threshold, most = (0.0, None) if keep_all else (None, settings.markers)
    count = 0

    def rows() -> Iterator[Any]:
        nonlocal count
        for stretch in search_video(video, detector, frames, box, threshold, most, progress):
            stretch[:, 1:3] = stretch[:, 1:3].round(3)
            count += len(stretch)
            yield from stretch

    write_table(out, COLUMNS, rows(), inputs)
    return count
