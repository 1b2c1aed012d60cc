"""Detection over a whole video."""

from collections.abc import Iterator

import numpy as np

from foveate.arrays import Array
from foveate.markers.detection.dead_pixels import without_dead_pixels
from foveate.markers.detection.detector import Detector
from foveate.markers.detection.settings import Box
from foveate.markers.video import Video
from foveate.progress import SILENT, Progress
from foveate.threads import WORKERS, in_parallel, one_blas_thread

STRETCH = 32  # consecutive frames that one thread decodes


def search_video(
    video: Video,
    detector: Detector,
    frames: range,
    box: Box | None = None,
    threshold: float | None = None,
    most: int | None = None,
    progress: Progress = SILENT,
) -> Iterator[Array]:
    """Rows of frame, x, y and score, a stretch of frames at a time, with the `most` best of each frame."""
    video = without_dead_pixels(video)
    lowest = detector.threshold if threshold is None else threshold

    def search(start: int) -> Array:
        rows = []
        for index, frame in enumerate(video.frames(start, min(start + stretch, frames.stop)), start):
            progress.check()
            found = detector.centres(frame, detector.detect(frame, lowest, box=box))
            found = found[found[:, 2] >= lowest][:most]
            rows.append(np.c_[np.full(len(found), index), found])
        return np.concatenate(rows)

    stretch = min(STRETCH, -(-len(frames) // WORKERS))
    starts = frames[::stretch]
    with one_blas_thread():
        for first in progress.each(range(0, len(starts), WORKERS), "Detecting markers"):
            yield from in_parallel(search, starts[first : first + WORKERS])
