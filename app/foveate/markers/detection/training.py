"""From videos to a trained detector, with no labels."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.markers.detection.appearance import Appearance, NoMarkers
from foveate.markers.detection.dead_pixels import find_dead_pixels
from foveate.markers.detection.detector import CandidateDetector, Detector
from foveate.markers.detection.learning.samples import Footage, Sampler
from foveate.markers.detection.learning.survey import survey
from foveate.markers.detection.learning.watching import watching
from foveate.markers.detection.paper1999.preset import learn_as_in_paper
from foveate.markers.detection.picture import SIDE
from foveate.markers.detection.settings import Box, DetectorSettings
from foveate.markers.video import Video
from foveate.nets.layers import Network
from foveate.nets.optimisers import AdamW
from foveate.nets.training import Batch, train
from foveate.nets.watch import Watch
from foveate.progress import SILENT, Progress
from foveate.threads import in_parallel, one_blas_thread

FRAMES_LEARNT, FRAMES_SEARCHED = 8, 32  # the second is for markers that show in only a part of the video
HIDDEN, STEPS, RATE = (64, 32), 900, 0.008
STAGES = ("Synthetic markers", 0.4), ("The video's own look-alikes", 0.3), ("The hardest look-alikes", 0.3)
THRESHOLD, COUNTED = 0.5, 0.9  # scores
SIZE_SLACK, DEPTH_SLACK = 1.3, 1.8  # factors by which a reused detector may be off
SMALLEST_REGION = 8


def train_detector(
    videos: Sequence[Video],
    settings: DetectorSettings = DetectorSettings(),  # noqa: B008
    progress: Progress = SILENT,
    watch: Watch | None = None,
) -> Detector:
    """One detector for all of `videos`; see `Detector.for_view`. Raises NoMarkers if one has none."""
    with one_blas_thread():
        footage = gather_footage(videos, settings, progress.part(0, 0.25))
        detector = learn(footage, settings, progress.part(0.25, 1), watch)
        # Only the default network, trained in full, can count the markers or tell that there are none.
        is_default = (settings.method, settings.steps, settings.hidden) == ("network", None, None)
        if not is_default or progress.finish_early.is_set():
            return detector
        counts = in_parallel(lambda view: _count(detector.for_view(view), footage[view]), range(len(videos)))
    if 0 in counts:
        raise _no_markers(videos[counts.index(0)], settings)
    counted = zip(detector.appearances, counts, strict=True)
    return replace(detector, appearances=tuple(replace(a, count=settings.markers or n) for a, n in counted))


def learn(
    footage: Sequence[Footage], settings: DetectorSettings, progress: Progress, watch: Watch | None = None
) -> Detector:
    method = _learn_from_candidates if settings.method == "network" else learn_as_in_paper
    return method(footage, settings, progress, watch)


def check_reuse(
    detector: Detector, videos: Sequence[Video], settings: DetectorSettings, progress: Progress = SILENT
) -> None:
    """Refuse videos with no markers, or with others than those that a saved detector has learnt."""
    for view, footage in enumerate(gather_footage(videos, settings, progress)):
        learnt, seen = detector.for_view(view).appearance, footage.appearance
        if seen.count and not all(any(_agree(one, known) for known in learnt.sizes) for one in seen.sizes):
            raise InputError(
                f"{videos[view].name}: has {seen.kind} with contrast {seen.depth:.2f}, but the saved "
                f"detector learnt {learnt.kind} with contrast {learnt.depth:.2f}; train a new one"
            )


def _agree(seen: Appearance, learnt: Appearance) -> bool:
    ratios = np.r_[seen.size / learnt.size, seen.depth / learnt.depth]
    is_off = np.maximum(ratios, 1 / ratios) > (SIZE_SLACK, SIZE_SLACK, DEPTH_SLACK)
    return seen.bright == learnt.bright and not is_off.any()


def gather_footage(videos: Sequence[Video], settings: DetectorSettings, progress: Progress) -> list[Footage]:
    """Frames from all over each video, and what its markers look like."""

    boxes = [region_of(video, settings, view) for view, video in enumerate(videos)]

    def examine(view: int) -> tuple[list[Array], Appearance | None]:
        video, box = videos[view], boxes[view]
        told = progress if view == 0 else Progress(cancel=progress.cancel)
        frames = [video.frame(index) for index in spread_frames(video, settings.frames, FRAMES_LEARNT)]
        dead = find_dead_pixels(frames)
        frames = list(map(dead.filled, frames))
        appearance = survey(frames[::2], box, settings, told.part(0, 0.5))
        if appearance is None and len(frames) > 1:
            indices = spread_frames(video, settings.frames, FRAMES_SEARCHED)
            frames = [dead.filled(video.frame(index)) for index in told.part(0.5, 0.7).each(indices)]
            appearance = survey(frames, box, settings, told.part(0.7, 1))
        return frames, appearance

    seen = in_parallel(examine, range(len(videos)))
    # Markers that are unclear in one view are taken to look as they do in the other.
    usual = next((appearance for _, appearance in seen if appearance), None)
    if usual is None:
        raise _no_markers(videos[0], settings)
    return [
        Footage(frames, boxes[view], looks or replace(usual, count=0))
        for view, (frames, looks) in enumerate(seen)
    ]


def spread_frames(video: Video, frames: tuple[int, int] | None, count: int) -> list[int]:
    """Up to `count` frame numbers, evenly over the video or over its range `frames`."""
    numbers = frame_range(video, frames)
    return [
        numbers[index] for index in np.unique(np.linspace(0, len(numbers) - 1, count).round().astype(int))
    ]


def frame_range(video: Video, frames: tuple[int, int] | None) -> range:
    numbers = range(len(video))[slice(*frames) if frames else slice(None)]
    if not numbers or (frames and frames[0] < 0):
        raise InputError(f"{video.name}: the chosen frames lie outside its frames 0 to {len(video) - 1}")
    return numbers


def region_of(video: Video, settings: DetectorSettings, view: int) -> Box | None:
    box = settings.regions[view] if view < len(settings.regions) else None
    height, width = video.shape
    corners = np.reshape(box or (0, 0, width, height), (2, 2)).clip(0, (width, height))
    if not np.all(corners[1] - corners[0] >= SMALLEST_REGION):
        what = "the region holds" if box else "it has"
        size = f"{SMALLEST_REGION} × {SMALLEST_REGION} pixels of its {width} × {height} frames"
        raise InputError(f"{video.name}: {what} less than {size}")
    return box


def _no_markers(video: Video, settings: DetectorSettings) -> NoMarkers:
    size = "4 to 20" if settings.diameter is None else f"about {settings.diameter:g}"
    where = " in the chosen region and frames" if any(settings.regions) or settings.frames else ""
    advice = "" if settings.markers else "; if there are only one or two, give their number"
    return NoMarkers(f"{video.name}: no markers found{where} (round spots {size} px wide){advice}")


def _learn_from_candidates(
    footage: Sequence[Footage], settings: DetectorSettings, progress: Progress, watch: Watch | None
) -> Detector:
    progress.update(0, "Making synthetic markers")
    sampler, rng = Sampler(footage, settings.seed), np.random.default_rng(settings.seed)
    network = Network.dense([SIDE * SIDE, *(settings.hidden or HIDDEN), 1], rng)
    appearances = tuple(each.appearance for each in footage)
    detector = CandidateDetector("network", network, appearances, THRESHOLD, floor=sampler.floor)

    def held_out() -> tuple[Batch, Array]:
        return sampler.held_out(np.random.default_rng([settings.seed, 1]))

    done = 0.0
    for stage, share in STAGES:
        if done:
            sampler.revise(network)
        steps = max(1, round(share * (settings.steps or STEPS)))
        after_step = watching(watch, stage, steps, detector, held_out)
        part = progress.part(done, done + share)
        with closing(sampler.batches(rng.spawn(1)[0])) as batches:
            train(AdamW(network, RATE), lambda _: next(batches), steps, progress=part, after_step=after_step)
        done += share
        if progress.finish_early.is_set():
            break
    network.parameters()[-1][0] -= sampler.caution(network)
    return detector


def _count(detector: Detector, footage: Footage) -> int:
    """Markers in a frame that has any. The survey's clear ones are the least."""
    counts = [len(detector.detect(frame, COUNTED, box=footage.box)) for frame in footage.frames]
    return max(int(np.ceil(np.median([count for count in counts if count] or [0]))), footage.appearance.count)
