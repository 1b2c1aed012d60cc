"""The ways in which a calibration may apply to two videos, where its files leave that open.

A DLT file does not say where it counts pixels from, nor a calibration of three cameras which two took
the videos, nor any whether its program turned a cine upside down. The fit to the markers decides.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import permutations, product

import numpy as np

from foveate.arrays import Array
from foveate.markers.camera import Camera
from foveate.markers.video import Video

# The first pixel's number and the direction of y, likeliest first.
DLT_ORIGINS = {
    "1-up": "from 1 with y up (XMALab, DLTdv 7)",
    "1-down": "from 1 with y down (DLTdv 8)",
    "0-up": "from 0 with y up",
    "0-down": "from 0 with y down",
}
CAMERA_IN_NAME = re.compile(r"[_-]?cam(?:era)?[ _]?0?(\d)(?!\d)", re.I | re.ASCII)


@dataclass(frozen=True, eq=False)
class Reading:
    cameras: list[Camera]  # one for each video
    pair: tuple[int, ...]  # which of the calibration's cameras they are, from 0
    origin: str  # one of DLT_ORIGINS, or empty if the files state it
    turned: tuple[bool, ...]  # for each video, whether the calibration is for its picture upside down


def readings(
    videos: Sequence[Video], cameras: Sequence[Camera], dlt_origin: str | None = None
) -> list[Reading]:
    """Likeliest first. `dlt_origin` is the user's word on it."""
    heights, found = [video.shape[0] for video in videos], list[Reading]()
    for pair in _pairs(videos, cameras):
        own = [cameras[index] for index in pair]
        if dlt_origin:
            own = [
                c if c.dlt_origin == dlt_origin else as_in_file(c, h)
                for c, h in zip(own, heights, strict=True)
            ]
        origins = [dlt_origin] if dlt_origin else list(DLT_ORIGINS)
        flips = product(*([False, True] if video.has_flip_flag else [False] for video in videos))
        for turns, origin in product(flips, [""] if all(c.origin_known for c in own) else origins):
            each = zip(own, heights, turns, strict=True)
            applied = [
                turned(_with_origin(c, h, origin), h) if turn else _with_origin(c, h, origin)
                for c, h, turn in each
            ]
            if not any(_same(applied, other.cameras) for other in found):  # Turning can undo y up.
                found.append(Reading(applied, pair, origin, turns))
    return found


def camera_number(name: str) -> int | None:
    """From 1, as in cam2.avi or cube_MayaCam2.txt. The last counts, since a trial may be named so too."""
    numbers = CAMERA_IN_NAME.findall(name)
    return int(numbers[-1]) if numbers else None


def named_pair(videos: Sequence[Video]) -> tuple[int, ...]:
    """The cameras that the videos' names state, from 0, or -1."""
    return tuple((camera_number(video.name) or 0) - 1 for video in videos)


def as_in_file(camera: Camera, height: int) -> Camera:
    """A DLT's camera with its pixel origin open again. Any other stays as it is."""
    if not camera.dlt_origin:
        return camera
    camera = turned(camera, height) if camera.turned_height else camera
    matrix = np.linalg.solve(_to_our_pixels(camera.dlt_origin, height), camera.matrix)
    return replace(camera, matrix=matrix, origin_known=False, dlt_origin="")


def _pairs(videos: Sequence[Video], cameras: Sequence[Camera]) -> list[tuple[int, ...]]:
    if len(cameras) == 2:
        return [(0, 1)]
    fitting = [
        pair
        for pair in permutations(range(len(cameras)), 2)
        if all(cameras[k].size in (None, video.shape[::-1]) for k, video in zip(pair, videos, strict=True))
        and not share_a_source(*(cameras[k] for k in pair))
    ]
    return sorted(fitting, key=lambda pair: pair != named_pair(videos))


def share_a_source(first: Camera, second: Camera) -> bool:
    one, other = (np.linalg.svd(camera.matrix)[2][-1] for camera in (first, second))
    return bool(np.linalg.norm(one - other * np.sign(one @ other)) < 1e-9)


def _same(these: Sequence[Camera], those: Sequence[Camera]) -> bool:
    pairs = zip(these, those, strict=True)
    return all(not a.distortion and np.allclose(a.matrix, b.matrix, rtol=1e-9, atol=0) for a, b in pairs)


def _to_our_pixels(origin: str, height: int) -> Array:
    first = int(origin[0])
    y_row = [0, -1, height - 1 + first] if origin.endswith("up") else [0, 1, -first]
    return np.array([[1, 0, -first], y_row, [0, 0, 1]])


def _with_origin(camera: Camera, height: int, origin: str) -> Camera:
    if camera.origin_known:
        return camera
    matrix = _to_our_pixels(origin, height) @ camera.matrix
    return replace(camera, matrix=matrix, origin_known=True, dlt_origin=origin)


def turned(camera: Camera, height: int) -> Camera:
    """The camera of the same picture upside down."""
    matrix = _to_our_pixels("0-up", height) @ camera.matrix
    return replace(camera, matrix=matrix, turned_height=0 if camera.turned_height else height)
