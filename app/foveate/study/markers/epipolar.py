"""Where in one view a point of the other view must lie."""

from collections.abc import Sequence

import numpy as np

from foveate.arrays import Array
from foveate.markers.alignment import resample
from foveate.markers.camera import Camera, fundamental_matrix
from foveate.study.markers.blocks import can_triangulate
from foveate.study.markers.part import MarkersPart

SAMPLES = 48


def epipolar_curve(cameras: Sequence[Camera], view: int, other: Array, shape: tuple[int, ...]) -> Array:
    """Points (n, 2) across `view`'s picture, given the `other` view's point. Distortion bends the line."""
    if not can_triangulate(cameras):
        return np.zeros((0, 2))
    here, there = cameras[view], cameras[1 - view]
    line = fundamental_matrix(there, here) @ np.r_[there.to_ideal(other[None])[0], 1]
    line /= np.linalg.norm(line[:2])
    size = np.array(shape[::-1])
    nearest = size / 2 - (line[:2] @ size / 2 + line[2]) * line[:2]
    steps = np.linspace(-0.55, 0.55, SAMPLES if here.distortion else 2) * np.linalg.norm(size)
    ideal = nearest + steps[:, None] * (-line[1], line[0])
    if here.distortion:  # A fitted distortion means nothing far outside the picture.
        ideal = ideal[(np.abs(ideal - size / 2) < 0.55 * size).all(axis=1)]
    curve = here.to_raw(ideal)
    return curve[np.isfinite(curve).all(axis=1)]


def partner_curve(part: MarkersPart, frame: int, marker: int, view: int, other: Array) -> Array:
    """The curve for a marker whose point in the other view is `other`, at this view's own time and pose."""
    tracks, shift = part.tracks, np.zeros(2)
    if alignment := tracks.alignment:
        path, delay = tracks.points2d[:, marker, 1 - view], alignment.delay[frame]
        moved = resample(path, np.array([frame + delay if view else frame - delay]))[0] - path[frame]
        other, shift = other + np.nan_to_num(moved), alignment.shift[frame]
    shape = part.videos[view].shape
    return epipolar_curve(part.cameras, view, other - (1 - view) * shift, shape) + view * shift
