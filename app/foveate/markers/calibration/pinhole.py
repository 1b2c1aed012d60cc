"""The pinhole camera: fitted to points, and taken apart into intrinsics and pose."""

from __future__ import annotations

import numpy as np

from foveate.arrays import Array


def decompose(matrix: Array) -> tuple[Array, Array, Array]:
    """K, R and t with `matrix` proportional to K [R | t], R a rotation and the focal lengths positive."""
    matrix = matrix * np.sign(np.linalg.det(matrix[:, :3]))
    q, r = np.linalg.qr(matrix[::-1, :3].T)
    intrinsics, rotation = r.T[::-1, ::-1], q.T[::-1]
    signs = np.sign(intrinsics.diagonal())
    intrinsics, rotation = intrinsics * signs, rotation * signs[:, None]
    return intrinsics / intrinsics[2, 2] + 0.0, rotation, np.linalg.solve(intrinsics, matrix[:, 3])


def compose(intrinsics: Array, rotation: Array, translation: Array) -> Array:
    return intrinsics @ np.c_[rotation, translation]


def project(matrix: Array, points: Array) -> Array:
    """World points (n, 3) to ideal pixels (..., n, 2), through one matrix or a stack of them."""
    seen = points @ matrix[..., :3].swapaxes(-1, -2) + matrix[..., None, :, 3]
    return seen[..., :2] / seen[..., 2:]
