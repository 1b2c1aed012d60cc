"""Reading videos and point tables, and calibrating."""

import av
import numpy as np
import tifffile
from PIL import Image

from foveate.formats.points.read import read_points
from foveate.formats.points.xmalab import write_points3d
from foveate.formats.table import write_table
from foveate.formats.video.open import open_video
from foveate.markers.calibration.calibrate import State, calibrate
from foveate.markers.calibration.grid import fit_grid
from foveate.markers.camera import triangulate
from foveate.simulate.calibration import Intensifier, camera_round, cube, render_grid, render_target
from tests.benchmarks.bench_tracking import back_and_forth
from tests.benchmarks.harness import Figure, command, seconds
from tests.formats.video.recordings import movie, moving_frames


def _decode(path):
    with av.open(str(path)) as container:
        return sum(1 for _ in container.decode(video=0))


def _stream(path):
    return sum(1 for _ in open_video(path).frames())


def bench_motion_jpeg(work, sizes=(200, 2000)):
    for count in sizes:
        path = back_and_forth(work, count)[0]
        yield Figure(f"Open {count:,} pig frames", seconds(lambda path=path: open_video(path)))
        ours, bare = (seconds(lambda read=read, path=path: read(path), 1) for read in (_stream, _decode))
        yield Figure(f"Open and read {count:,} pig frames", ours, "s", bare, "FFmpeg's bare decoding")


def bench_seeking(work, sizes=(200, 2000)):
    for count in sizes:
        frames = moving_frames(count, (256, 256))
        tifffile.imwrite(work / "a.tif", frames)
        h264 = movie(work / "a.mp4", frames, "libx264", "yuv420p", g="50", preset="veryfast")
        wanted = np.random.default_rng(0).integers(count, size=100)
        for kind, path in (("H.264", h264), ("TIFF", work / "a.tif")):
            spent = seconds(lambda path=path, wanted=wanted: list(map(open_video(path).frame, wanted)), 1)
            yield Figure(f"Open {count:,} frames of {kind} and seek 100 times", spent)


def bench_point_tables(work, sizes=(2000, 20_000)):
    names, path = [f"m{number}" for number in range(50)], work / "points.csv"
    for count in sizes:
        points = np.random.default_rng(0).normal(size=(count, 50, 3))
        ours = seconds(lambda points=points: write_points3d(path, names, points), 1)
        plain = seconds(
            lambda points=points: np.savetxt(work / "b", points.reshape(-1, 150), "%.12g", ","), 1
        )
        yield Figure(f"Write {count:,} frames of 50 markers", ours, "s", plain, "numpy.savetxt")
        plain = seconds(lambda: np.loadtxt(path, delimiter=",", skiprows=1))
        yield Figure(
            f"Read {count:,} frames of 50 markers",
            seconds(lambda: read_points(path)),
            "s",
            plain,
            "numpy.loadtxt",
        )
        spent, memory = command("export", path, work / "a.trc", "--rate", 50, "--unit", "mm")
        yield Figure(f"foveate export of {count:,} frames to TRC", spent)
        yield Figure("  its peak memory", memory, "MB")


def bench_calibration(work):
    target, rng = cube(), np.random.default_rng(0)
    truth = [
        camera_round(target, 17 + apart, distortion=Intensifier((1024, 1024))) for apart in (0, 30, 90, 120)
    ]
    pictures = [render_target(camera, target, seed=seed) for seed, camera in enumerate(truth)]
    grid = render_grid(truth[0])
    starts, steps = rng.uniform(3, 16.5, (500, 3)), rng.normal(size=(500, 3))
    ends = starts, starts + 2 * steps / np.linalg.norm(steps, axis=1, keepdims=True)
    for label, warp in (("with a grid", fit_grid(grid).warp), ("without a grid", None)):
        results = [calibrate(picture, target, warp) for picture in pictures]
        yield Figure(
            f"Rendered cube {label}: largest RMS residual", max(each.rms_px for each in results), "px"
        )
        yield Figure(
            "  good beads rejected", sum(len(each.beads(State.OUTLIER)) for each in results), "beads"
        )
        for other, apart in enumerate((30, 90, 120), 1):
            pixels = (np.stack([truth[0].project(end), truth[other].project(end)], 1) for end in ends)
            a, b = (triangulate([results[0].camera, results[other].camera], seen)[0] for seen in pixels)
            worst = 10 * np.abs(np.linalg.norm(a - b, axis=1) - 2).max()
            yield Figure(f"  {apart}° apart: largest error of 500 distances of 20 mm", worst, "mm")
    for name, picture in (("a", pictures[0]), ("b", pictures[2]), ("grid", grid)):
        Image.fromarray(picture).save(work / f"{name}.png")
    write_table(work / "cube.csv", ["x y z"], target.beads)
    write_table(work / "cube.ref", None, [[target.label(bead)] for bead in target.references])
    options = "--object", work / "cube.csv", "--out", work / "out", *["--grid", work / "grid.png"] * 2
    yield Figure(
        "foveate calibrate, two cameras with grids",
        command("calibrate", work / "a.png", work / "b.png", *options)[0],
    )
