"""Tracking: accuracy on real and simulated recordings, and the command's time and memory."""

import json
import os
import shutil

import av
import numpy as np

from foveate.formats.cameras.read import read_cameras
from foveate.formats.points.read import read_points
from foveate.formats.points.xmalab import write_points3d
from foveate.formats.video.open import open_video
from foveate.markers.camera import triangulate
from foveate.markers.tracking.track import track
from foveate.markers.video import ArrayVideo
from foveate.simulate.heart import Heart
from foveate.study.saving import load_study
from tests.benchmarks.harness import Figure, command, data, tool
from tests.markers.scenes import score

TROUBLES = (
    *("plain", "two_bones", "one_view", "two_sizes", "three_sizes", "dead_pixels", "time_stamp"),
    *("slow_camera", "ring", "beam_off", "dropped_frame", "half_frame_late", "bumped", "drifting"),
)


def track_pig(videos, out):
    return command("track", *videos, "--calibration", data() / "markers/pig/dlt.csv", "--out", out)


def pig_videos(clip):
    return [data() / f"markers/pig/clip{clip}/cam{view}.avi" for view in (1, 2)]


def back_and_forth(work, frames):
    """Both pig clips, played to and fro. Their JPEG pictures are copied, not encoded again."""
    paths = [work / f"{frames}_cam{view}.avi" for view in (1, 2)]
    for path, clips in zip(paths, zip(pig_videos(1), pig_videos(2), strict=True), strict=True):
        with av.open(clips[0]) as first, av.open(clips[1]) as second, av.open(path, "w") as out:
            pictures = [
                bytes(packet) for clip in (first, second) for packet in clip.demux(video=0) if packet.size
            ]
            stream, last = out.add_stream_from_template(first.streams.video[0]), len(pictures) - 1
            for index in range(frames):
                packet = av.Packet(pictures[abs((index + last) % (2 * last) - last)])
                packet.stream, packet.time_base, packet.is_keyframe = (
                    stream,
                    first.streams.video[0].time_base,
                    True,
                )
                packet.pts = packet.dts = index
                out.mux(packet)
    return paths


def peer_seconds(method, work, images):
    """The peer's median time on the 25 images of one video, scaled up to `images`. It leaves out decoding."""
    printed = tool("peer_markers.py", method, pig_videos(2)[0], 5, work / "peer.csv")
    return float(printed.split()[1]) / 1000 * images


def scores(name, found, wrong, extra):
    yield Figure(f"{name}: found", 100 * found, "%")
    yield Figure(f"{name}: wrong", wrong, "points")
    yield Figure(f"{name}: extra", extra, "tracks")


def bench_real(work):
    def scored(*arguments):
        return json.loads(tool("score_markers.py", *arguments))

    found = work / "points2d.csv", work / "points3d.csv"
    for clip in (1, 2):
        truth = data() / f"markers/pig/clip{clip}/points2d.csv"
        track_pig(pig_videos(clip), work)
        result = scored("tracks", truth, found[0])
        yield from scores(f"pig clip {clip}", result["found"], 500 * result["wrong"], result["extra_tracks"])
        published = work / "published3d.csv"
        points = read_points(truth).positions
        cameras = load_study(work / "tracks.foveate").markers.cameras
        write_points3d(published, read_points(truth).names, triangulate(cameras, points)[0])
        ours, theirs = (scored("rigid", truth, *each)["precision_mm"] for each in (found, (truth, published)))
        yield Figure(
            f"pig clip {clip}: deviation of rigid distances",
            ours,
            "mm",
            theirs,
            "the published XMALab points",
        )
    heart = data() / "markers/heart"
    cameras = heart / "cam1.txt", heart / "cam2.txt"
    command("track", heart / "cam1.tif", heart / "cam2.tif", "--calibration", *cameras, "--out", work)
    result = scored("tracks", heart / "points2d.csv", found[0], heart / "points3d.csv", found[1])
    yield from scores("heart", result["found"], 1792 * result["wrong"], result["extra_tracks"])
    yield Figure("heart: median 3D error", result["median_3d"], "mm")


def bench_variants(work):
    pig, rng = data() / "markers/pig", np.random.default_rng(0)
    truth = read_points(pig / "clip2/points2d.csv").positions
    pixels = [np.array(list(open_video(path).frames())) for path in pig_videos(2)]
    variants = {
        "at three times the speed": (3, lambda frames: frames),
        "reversed": (-1, lambda frames: frames),
        "inverted": (1, lambda frames: 255 - frames),
        "with noise of 10 grey levels": (
            1,
            lambda frames: (frames + rng.normal(0, 10, frames.shape)).clip(0, 255),
        ),
    }
    for name, (step, change) in variants.items():
        videos = [ArrayVideo(change(frames[::step]).astype(np.uint8)) for frames in pixels]
        tracks = track(videos, read_cameras([pig / "dlt.csv"])).tracks
        yield from scores(f"pig {name}", *score(truth[::step], tracks)[:3])


def bench_simulated(work):
    hearts = {
        "20 hearts of 12 to 18 markers": [Heart(seed) for seed in range(500, 520)],
        "markers 4.5 px wide": [Heart(25, marker_width=4.5)],
        "markers 16 px wide at 768 × 576": [Heart(26, frames=32, marker_width=16, size=(768, 576))],
        "6 hearts of 100 markers": [Heart(seed, markers=100) for seed in range(520, 526)],
    }
    for name, group in hearts.items():
        results = np.array(
            [score(heart.points2d, track(heart.videos, heart.cameras).tracks)[:3] for heart in group]
        )
        yield from scores(name, results[:, 0].mean(), *results[:, 1:].sum(axis=0))
        yield Figure(f"{name}: found in the worst", 100 * results[:, 0].min(), "%")


def bench_troubled(work):
    """Fourteen recordings with the troubles that labs have. FOVEATE_BENCH_SEED draws other ones."""
    seed = os.environ.get("FOVEATE_BENCH_SEED", 100)
    for name in TROUBLES:
        tool("hard_recordings.py", work, seed, name)
        videos = [work / name / f"cam{view}.tif" for view in (1, 2)]
        track_pig(videos, work / name / "result")
        trust = json.loads(
            tool("score_markers.py", "trust", work / name / "points3d.csv", work / name / "result")
        )
        shutil.rmtree(work / name)
        for what, share in ("found", "found"), ("wrong with no doubt", "silent"), ("in doubt", "doubted"):
            yield Figure(f"{name}: {what}", 100 * trust[share], "%")


def bench_speed(work):
    track_pig(pig_videos(1), work)  # Fills the compile cache.
    short, _ = track_pig(pig_videos(2), work)
    yield Figure(
        "foveate track, 25 pairs at 1024²",
        short,
        "s",
        peer_seconds("trackpy", work, 50),
        "trackpy's detection, scaled up from 25 images",
    )
    long, _ = track_pig(back_and_forth(work, 1000), work)
    baseline = peer_seconds("opencv", work, 2000)
    yield Figure(
        "foveate track, 1,000 pairs at 1024² (50 frames played to and fro)",
        long,
        "s",
        baseline,
        "OpenCV's detection, scaled up from 25 images",
    )


def bench_memory(work):
    """FOVEATE_BENCH_FRAMES=2000 compares 2,000 pairs with 20,000, which takes minutes and 3 GB of disk."""
    frames = int(os.environ.get("FOVEATE_BENCH_FRAMES", 200))
    few, many = (track_pig(back_and_forth(work, count), work) for count in (frames, 10 * frames))
    for what, unit, index in ("time", "s", 0), ("peak memory", "MB", 1):
        yield Figure(
            f"foveate track, {10 * frames:,} pairs (50 frames played to and fro): {what}",
            many[index],
            unit,
            few[index],
            f"{frames:,} pairs",
        )
