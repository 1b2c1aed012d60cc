"""The two cameras as tracking uses them: ideal pixels, and a world whose unit is about one pixel."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foveate.arrays import Array
from foveate.markers.alignment import Alignment
from foveate.markers.camera import Camera, fundamental_matrix, triangulate
from foveate.markers.tracking.detection.spots import Spots


def epipolar_lines(fundamental: Array, first: Array) -> Array:
    """Lines (..., 3) in the second view, scaled so that line · (x, y, 1) is a distance in pixels."""
    lines = first @ fundamental[:, :2].T + fundamental[:, 2]
    return lines / np.hypot(lines[..., :1], lines[..., 1:2])


def off_line(lines: Array, second: Array) -> Array:
    """The signed distance of points from lines, broadcast against each other."""
    return lines[..., 0] * second[..., 0] + lines[..., 1] * second[..., 1] + lines[..., 2]


def project_with_slopes(matrix: Array, points: Array) -> tuple[Array, Array]:
    """Pixels (..., 2) and their derivatives (..., 2, 3) with respect to the world points."""
    seen = points @ matrix[:, :3].T + matrix[:, 3]
    pixels = seen[..., :2] / seen[..., 2:]
    return pixels, (matrix[:2, :3] - pixels[..., None] * matrix[2, :3]) / seen[..., 2:, None]


@dataclass(frozen=True, eq=False)
class Rig:
    """`noise` and `bias` are what the markers show of the distance from the epipolar line.

    The noise changes from frame to frame. The bias is the calibration's error at a marker, and stays.
    """

    cameras: Sequence[Camera]
    pixels_per_unit: float
    noise: float
    bias: float
    alignment: Alignment

    @cached_property
    def matrices(self) -> Array:
        return np.stack([camera.matrix * [1, 1, 1, self.pixels_per_unit] for camera in self.cameras])

    @cached_property
    def fundamental(self) -> Array:
        return fundamental_matrix(*self.cameras)

    @property
    def tolerance(self) -> float:
        """One standard deviation of a true pair's distance from the epipolar line."""
        return float(np.hypot(self.noise, self.bias))

    def to_ideal(self, pixels: Array) -> Array:
        """Recorded pixels (..., 2, 2) of both views to ideal ones."""
        return np.stack([camera.to_ideal(pixels[..., v, :]) for v, camera in enumerate(self.cameras)], -2)

    def ideal_spots(self, spots: Spots) -> Array:
        views = (camera.to_ideal(spots.points[spots.of_view(v)]) for v, camera in enumerate(self.cameras))
        return np.concatenate(list(views), dtype=np.float32)

    def triangulate(self, ideal: Array) -> Array:
        return triangulate([Camera(matrix) for matrix in self.matrices], ideal)[0]

    def project(self, points: Array) -> Array:
        """World points (..., 3) to recorded pixels (..., 2, 2)."""
        return np.stack([camera.project(points / self.pixels_per_unit) for camera in self.cameras], -2)

    def off_line(self, first: Array, second: Array) -> Array:
        return off_line(epipolar_lines(self.fundamental, first), second)

    def misses(self, pixels: Array, frames: slice = slice(None)) -> Array:
        """For some `frames` of recorded tracks (frames, markers, 2, 2), the distances from the lines."""
        ideal = self.to_ideal(self.alignment.aligned(pixels, frames))
        return self.off_line(ideal[..., 0, :], ideal[..., 1, :])

    def combine(self, guess: Array, leeway: Array, ideal: Array, spread: Array) -> Array:
        """The likeliest world points (n, 3), given a `guess` and pixels (n, 2, 2), of which any may be NaN.

        `leeway` (n,) and `spread` (n, 2) are the standard deviations of the two.
        """
        weights = np.where(np.isfinite(ideal[..., 0]), spread**-2.0, 0)
        points = guess
        for _ in range(2):
            normal = np.eye(3) / leeway[:, None, None] ** 2
            pull = normal @ (guess - points)[..., None]
            for view, matrix in enumerate(self.matrices):
                pixels, slopes = project_with_slopes(matrix, points)
                weighted = weights[:, view, None, None] * slopes.swapaxes(1, 2)
                normal = normal + weighted @ slopes
                pull = pull + weighted @ np.nan_to_num(ideal[:, view] - pixels)[..., None]
            points = points + np.linalg.solve(normal, pull)[..., 0]
        return points
