"""How a study refers to the videos and scans that it does not hold."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from foveate.arrays import Array
from foveate.formats.input import reading
from foveate.markers.video import Video
from foveate.organs.image.scan import Scan

SAMPLED_FRAMES = 16
SAMPLED_BLOCKS, BLOCK_BYTES = 256, 2**17


@dataclass(frozen=True)
class FileReference:
    """A file or folder, with a fingerprint that tells whether it has changed.

    A scan's is of its voxels and their positions, so anonymising it, or adding a file to its
    folder, leaves it the same. A video is too long to read whole each time, so its own is of samples.
    """

    path: Path  # absolute
    fingerprint: str

    @classmethod
    def of_video(cls, path: Path, video: Video) -> FileReference:
        """Reads some megabytes, so call it off the GUI thread."""
        if path.is_dir():
            sampled = np.unique(np.linspace(0, len(video) - 1, SAMPLED_FRAMES).astype(int)).tolist()
            return cls(path.resolve(), _digest([np.array([len(video)]), *map(video.frame, sampled)]))
        with reading(path, "the video"):
            return cls(path.resolve(), _digest_of_file(path))

    @classmethod
    def of_scan(cls, path: Path, scan: Scan, *later: Scan) -> FileReference:
        """`later` are the other phases of a cine. Reads every voxel, so call it off the GUI thread."""
        grid = scan.grid
        micrometres = np.round(np.r_[grid.origins, [grid.row_step, grid.column_step]] * 1000)
        planes = [plane for phase in (scan, *later) for plane in phase.voxels]
        return cls(path.resolve(), _digest([micrometres.astype("<i8"), *planes]))

    def relative_to(self, folder: Path) -> str:
        """The path as a study in `folder` stores it, the same on every system."""
        folder = folder.resolve()
        if self.path.anchor != folder.anchor:  # No relative path leads to another drive.
            return self.path.as_posix()
        return Path(os.path.relpath(self.path, folder)).as_posix()


def _digest(arrays: Iterable[Array]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(repr(array.shape).encode())
        # As float32, so that the type in which a reader returns the values does not count.
        digest.update(np.ascontiguousarray(array, "<f4").data)
    return digest.hexdigest()


def _digest_of_file(path: Path) -> str:
    """Of its size and of blocks spread evenly through it, which cover a small file wholly."""
    size = path.stat().st_size
    digest = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        for start in range(0, size, max(BLOCK_BYTES, size // SAMPLED_BLOCKS)):
            file.seek(start)
            digest.update(file.read(BLOCK_BYTES))
    return digest.hexdigest()
