"""Marker detection: accuracy and speed beside the peers."""

import json
import re

import numpy as np

from foveate.formats.video.open import open_video
from foveate.markers.detection.comparison import rivals
from foveate.markers.detection.roc import evaluate
from foveate.markers.detection.training import train_detector
from foveate.markers.detection.truth import synthetic_truth
from foveate.markers.video import ArrayVideo
from tests.benchmarks.harness import Figure, command, data, seconds, tool

RECORDINGS = {"pig/clip2": 5, "wrist": 7, "heart": 7}  # with the marker width that the peer is told


def recording(name, camera):
    return next(path for path in (data() / "markers" / name).glob(f"cam{camera}*") if path.suffix != ".txt")


def bench_average_precision(work):
    def score(name, camera):
        truth = data() / "markers" / name / "points2d.csv"
        return json.loads(tool("score_markers.py", "detections", truth, camera, work / "found.csv"))[
            "average_precision"
        ]

    for name, width in RECORDINGS.items():
        ours, theirs = [], {"opencv": [], "trackpy": [], "hessian": []}
        for camera in (1, 2):
            command("detect", recording(name, camera), "--all", "--out", work / "found.csv")
            ours.append(score(name, camera))
            for peer, scores in theirs.items():
                tool("peer_markers.py", peer, recording(name, camera), width, work / "found.csv")
                scores.append(score(name, camera))
        best = max(theirs, key=lambda peer: min(theirs[peer]))
        yield Figure(f"Average precision, {name}, worse camera", min(ours), "", min(theirs[best]), best)


def bench_search(work):
    path = recording("pig/clip2", 1)
    videos = [open_video(recording("pig/clip2", camera)) for camera in (1, 2)]
    detector, frame = train_detector(videos), videos[0].frame(0)
    yield Figure("Survey and training, two 1024² videos", seconds(lambda: train_detector(videos)))
    opencv = float(
        re.search(r"([\d.]+) ms", tool("peer_markers.py", "opencv", path, 5, work / "peer.csv"))[1]
    )
    whole = 1000 * seconds(lambda: detector.detect(frame), 20)
    yield Figure("Search of a whole 1024² frame", whole, "ms", opencv, "OpenCV's correlation")
    large = np.tile(frame, (2, 5))
    tenfold = 1000 * seconds(lambda: detector.detect(large), 5)
    yield Figure("Search of a frame ten times as large", tenfold, "ms", 10 * whole, "ten small frames")
    known = detector.detect(frame)[:10, :2]
    near = 1000 * seconds(lambda: detector.detect(frame, near=known, reach=15), 20)
    yield Figure("Search near ten predicted markers", near, "ms", whole, "the whole frame")
    long = ArrayVideo(np.broadcast_to(frame, (20_000, *frame.shape)))
    yield Figure(
        "Survey and training, one video of 20,000 frames", seconds(lambda: train_detector([long]), 1)
    )


def bench_command(work):
    path = recording("pig/clip2", 1)
    trackpy = seconds(lambda: tool("peer_markers.py", "trackpy", path, 5, work / "peer.csv"), 1)
    ours = command("detect", path, "--out", work / "found.csv")[0]
    yield Figure("foveate detect, 25 frames of 1024², start-up included", ours, "s", trackpy, "trackpy")


def bench_roc(work):
    videos = [open_video(recording("pig/clip2", camera)) for camera in (1, 2)]
    detector = train_detector(videos)
    truth = synthetic_truth(videos, detector)
    three = seconds(lambda: [evaluate(each, truth) for each in rivals(videos, detector).values()], 1)
    yield Figure("ROC curves of the three methods, with the paper's training", three)
    roc = evaluate(detector, truth)
    yield Figure("Counts at a new threshold", 1000 * seconds(lambda: roc.at(0.3), 100), "ms")
