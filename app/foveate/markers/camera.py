"""Cameras, and the geometry between two of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from foveate.arrays import Array

POINTS_AT_A_TIME = 8192  # bounds the memory for a long recording


class Distortion(Protocol):
    """Moves points (..., 2) between the recorded picture and the ideal pinhole picture."""

    def to_ideal(self, points: Array) -> Array: ...

    def to_raw(self, points: Array) -> Array: ...


@dataclass(frozen=True, eq=False)
class Camera:
    """`matrix` (3, 4) takes world points, in the calibration's unit, to ideal pixels.

    A DLT file states neither the image `size` (width, height) nor where its pixel origin is. Its
    camera has `origin_known` false until tracking has found the convention that fits.
    """

    matrix: Array
    size: tuple[int, int] | None = None
    distortion: Distortion | None = None
    origin_known: bool = True
    dlt_origin: str = ""  # the convention in which a DLT was then read
    turned_height: int = 0  # of the picture, if it was calibrated upside down; `matrix` is already turned

    def to_ideal(self, points: Array) -> Array:
        return self._turn(self.distortion.to_ideal(self._turn(points))) if self.distortion else points

    def to_raw(self, points: Array) -> Array:
        return self._turn(self.distortion.to_raw(self._turn(points))) if self.distortion else points

    def _turn(self, points: Array) -> Array:
        return points * (1, -1) + (0, self.turned_height - 1) if self.turned_height else points

    def project(self, points: Array) -> Array:
        """World points (..., 3) to recorded pixels (..., 2)."""
        seen = points @ self.matrix[:, :3].T + self.matrix[:, 3]
        return self.to_raw(seen[..., :2] / seen[..., 2:])


def triangulate(cameras: Sequence[Camera], pixels: Array) -> tuple[Array, Array]:
    """Recorded pixels (..., cameras, 2) to world points (..., 3) and their mean reprojection error.

    A point that is NaN in any view comes back as NaN.
    """
    flat = pixels.reshape(-1, len(cameras), 2)
    points, error = np.full((len(flat), 3), np.nan), np.full(len(flat), np.nan)
    seen = np.flatnonzero(np.isfinite(flat).all(axis=(1, 2)))
    for start in range(0, len(seen), POINTS_AT_A_TIME):
        block = seen[start : start + POINTS_AT_A_TIME]
        points[block], error[block] = _intersect_rays(cameras, flat[block].astype(float))
    return points.reshape(*pixels.shape[:-2], 3), error.reshape(pixels.shape[:-2])


def _intersect_rays(cameras: Sequence[Camera], raw: Array) -> tuple[Array, Array]:
    ideal = np.stack([camera.to_ideal(raw[:, view]) for view, camera in enumerate(cameras)], 1)
    matrices = np.stack([camera.matrix / np.linalg.norm(camera.matrix[2, :3]) for camera in cameras])
    planes = ideal[..., None] * matrices[:, 2:] - matrices[:, :2]
    depth = np.ones((len(raw), len(cameras)))
    for _ in range(2):  # Dividing by the depth turns the algebraic error into pixels.
        rows = (planes / depth[..., None, None]).reshape(len(raw), 2 * len(cameras), 4)
        normal = rows[..., :3].swapaxes(1, 2) @ rows
        found = np.linalg.solve(normal[..., :3], -normal[..., 3:])[..., 0]
        depth = found @ matrices[:, 2, :3].T + matrices[:, 2, 3]
    again = np.stack([camera.project(found) for camera in cameras], 1)
    return found, np.linalg.norm(again - raw, axis=-1).mean(1)


def fundamental_matrix(first: Camera, second: Camera) -> Array:
    """F, such that F @ (x, y, 1) of an ideal pixel in `first` is its epipolar line in `second`."""
    source = np.linalg.svd(first.matrix)[2][-1]
    return np.cross(second.matrix @ source, second.matrix @ np.linalg.pinv(first.matrix), axis=0)
