"""Compiles the inner loops ahead of their first use, by running a tiny job of each kind."""

from __future__ import annotations

import hashlib
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from foveate.progress import SILENT, Progress

PACKAGE = Path(__file__).parents[1]


def warm_up(progress: Progress = SILENT) -> bool:
    """Returns False, at once, if this code has been compiled for this processor before."""
    stamp = _stamp()
    if stamp.exists():
        return False
    with TemporaryDirectory(prefix="foveate-") as folder:
        for job in progress.each(JOBS, "Compiling"):
            job(Path(folder))
    stamp.touch()
    return True


def _stamp() -> Path:
    """It lies among the compiled code, so that deleting that deletes it too."""
    import numba
    from llvmlite.binding import get_host_cpu_name

    from foveate.markers.kernels import dot

    processor = numba.config.CPU_NAME or get_host_cpu_name()
    digest = hashlib.sha256(f"{numba.__version__} {sys.version} {processor}".encode())
    for source in sorted(PACKAGE.rglob("*.py")):
        digest.update(source.read_bytes())
    return Path(dot.stats.cache_path, f"warm-{digest.hexdigest()[:16]}")


def _track(folder: Path) -> None:
    """Each depth of pixel has loops of its own, so the two cameras differ in it."""
    import tifffile

    from foveate.formats.cameras.mayacam import write_mayacam
    from foveate.simulate.heart import Heart
    from foveate.study.tracking_run import track_files

    heart = Heart(frames=12, markers=10, size=(256, 192))
    videos, cameras = ([folder / f"cam{view}{ending}" for view in (1, 2)] for ending in (".tif", ".txt"))
    for view, depth in enumerate((np.uint8, np.uint16)):
        frames = np.stack(list(heart.videos[view].frames())).astype(depth)
        tifffile.imwrite(videos[view], frames)
        write_mayacam(cameras[view], heart.cameras[view])
    track_files(videos[0], videos[1], cameras, folder / "tracks")


def _learn_and_segment(folder: Path) -> None:
    from foveate.formats.scans.write import write_scan
    from foveate.organs.settings import TrainingSettings
    from foveate.organs.train import train
    from foveate.simulate.phantom import head_phantom
    from foveate.study.segmenting.options import SegmentOptions
    from foveate.study.segmenting.single import segment_file

    heads = [head_phantom(seed, heights=range(-48, 49, 12), organs="D") for seed in range(2)]
    model = train({"head": heads}, TrainingSettings(budget=1))
    scan, grid = heads[0].scan, heads[0].scan.grid
    voxels = scan.voxels.repeat(2, axis=1).repeat(2, axis=2)  # finer, so that it is binned and resampled
    grid = replace(
        grid, shape=voxels.shape, row_step=0.48 * grid.row_step, column_step=0.48 * grid.column_step
    )
    for depth in np.uint8, np.int16, np.float32:
        write_scan(
            folder / "head.nii",
            replace(scan, grid=grid, voxels=voxels.clip(0, 255).astype(depth)),
        )
        segment_file(folder / "head.nii", folder / "organs", "head", model, SegmentOptions(district="head"))


JOBS: Sequence[Callable[[Path], None]] = _track, _learn_and_segment
