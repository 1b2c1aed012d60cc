"""Cut-short and altered files give a result or one clear line. A child with capped memory reads them."""

import subprocess
import sys
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pydicom
import tifffile
from PIL import Image

from foveate.errors import InputError
from foveate.formats.cameras.dlt import write_dlt
from foveate.formats.cameras.framespec import read_target
from foveate.formats.cameras.mayacam import write_mayacam
from foveate.formats.cameras.read import read_cameras
from foveate.formats.points.export import POINT_FORMATS
from foveate.formats.points.points import Points
from foveate.formats.points.read import read_points
from foveate.formats.table import write_table
from foveate.formats.video.open import open_video
from foveate.markers.calibration.distortion import PolynomialWarp
from foveate.simulate.calibration import camera_round, cube
from tests.formats.video.recordings import angiogram, cine, movie, moving_frames

COPIES, MEMORY_BYTES, PATIENCE_S = 30, 3 << 30, 600


def read_video(path):
    video = open_video(path, partial=True)
    assert all(frame.shape == video.shape for frame in [video.frame(-1), *video.frames(0, 50)])
    video.close()


def samples(at):
    frames, deep = moving_frames(8, (16, 32)), moving_frames(8, (16, 32), 4095)
    tifffile.imwrite(at / "a.tif", deep, compression="lzw")
    tifffile.imwrite(at / "b.tif", frames, imagej=True)
    Image.fromarray(frames[0]).save(at / "a.png")
    videos = [
        *at.iterdir(),
        movie(at / "a.avi", frames),
        movie(at / "b.avi", frames, "mpeg4", "yuv420p", bf="2"),
        movie(at / "a.mp4", frames, "libx264", "yuv420p"),
        cine(at / "a.cine", deep),
        cine(at / "b.cine", deep // 4, packing=256),
        angiogram(at / "a.dcm", deep, FrameTime=33),
        angiogram(at / "b.dcm", frames, pydicom.uid.RLELossless),
    ]
    yield from ((path, read_video) for path in videos)
    for key, kind in POINT_FORMATS.items():
        positions = np.random.default_rng(0).random((4, 2, 3) if kind.is_3d else (4, 2, 2, 2)).round(2)
        yield kind.write(at / f"{key}{kind.ending}", Points(["a", "b"], positions, 50, "mm"))[0], read_points
    camera = camera_round(cube(), 20)
    write_mayacam(at / "a.txt", replace(camera, distortion=PolynomialWarp(np.full(3, 500), np.ones((3, 2)))))
    write_dlt(at / "dlt.csv", [camera, camera])
    yield from ((at / name, lambda path: read_cameras([path])) for name in ("a.txt", "dlt.csv"))
    write_table(at / "cube.csv", ["x y z"], cube().beads[::5])
    yield at / "cube.csv", read_target


def damage(content, rng, is_text):
    if rng.random() < 0.3:
        return content[: rng.integers(len(content))]
    altered = np.frombuffer(content, np.uint8).copy()
    places = rng.integers(min(len(content), rng.choice([300, 1500, 10**9])), size=rng.integers(1, 6))
    altered[places] = rng.choice(
        list(b'0919e.,;-\n\t"_x ') if is_text else [0, 1, 127, 128, 255, 37], len(places)
    )
    return altered.tobytes()


def read_damaged_copies(at, copies):
    refused = 0
    for path, read in list(samples(at)):
        read(path)
        content = path.read_bytes()
        for seed in range(copies):
            print(path.name, seed, flush=True)
            path.write_bytes(damage(content, np.random.default_rng(seed), content.isascii()))
            try:
                read(path)
            except InputError as error:
                assert str(error).startswith(str(path)) and "\n" not in str(error), error
                refused += 1
    print(refused)


def test_damaged_copies_give_a_result_or_a_clear_error(tmp_path):
    line = [sys.executable, "-m", "tests.formats.test_damaged_marker_files", tmp_path, str(COPIES)]
    child = subprocess.run(
        line, capture_output=True, text=True, timeout=PATIENCE_S, cwd=Path(__file__).parents[2]
    )
    assert (child.returncode, child.stderr) == (0, ""), child.stdout.splitlines()[-1:]
    assert int(child.stdout.split()[-1]) > 5 * COPIES


if __name__ == "__main__":
    if sys.platform == "linux":  # Elsewhere the cap is not enforced.
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    warnings.simplefilter("default", RuntimeWarning)
    read_damaged_copies(Path(sys.argv[1]), int(sys.argv[2]))
