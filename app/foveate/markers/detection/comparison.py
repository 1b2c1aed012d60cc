"""The three methods side by side."""

from collections.abc import Sequence

from foveate.markers.detection.detector import Detector
from foveate.markers.detection.learning.samples import Footage
from foveate.markers.detection.settings import TITLES, DetectorSettings
from foveate.markers.detection.training import FRAMES_LEARNT, learn, spread_frames
from foveate.markers.video import Video
from foveate.progress import SILENT, Progress


def rivals(videos: Sequence[Video], detector: Detector, progress: Progress = SILENT) -> dict[str, Detector]:
    """A detector of each method by its title: `detector` itself, and the others for the same markers."""
    footage = []
    for view, video in enumerate(videos):
        frames = [video.frame(index) for index in spread_frames(video, None, FRAMES_LEARNT)]
        footage.append(Footage(frames, None, detector.for_view(view).appearance))
    detectors = {}
    for done, (method, title) in enumerate(TITLES.items()):
        part = progress.part(done / len(TITLES), (done + 1) / len(TITLES))
        detectors[title] = (
            detector if method == detector.method else learn(footage, DetectorSettings(method), part)
        )
    return detectors
