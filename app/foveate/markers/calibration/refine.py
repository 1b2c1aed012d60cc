"""Corrects the cameras' relative pose from tracked markers, as after a tube was nudged."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.markers.camera import Camera, fundamental_matrix, triangulate

FEWEST_PAIRS, MOST_PAIRS = 8, 4000
EXPECTED_TURN = np.radians(0.5)
# A marker's centring error repeats from frame to frame, so more pairs than this add no evidence.
INDEPENDENT_PAIRS = 100


@dataclass(frozen=True)
class Refinement:
    """The cameras, and the median reprojection error in pixels with the old and the new ones."""

    cameras: list[Camera]
    before_px: float
    after_px: float


def refine_pose(cameras: Sequence[Camera], pixels: Array) -> Refinement:
    """Move the second camera so that the recorded `pixels` (..., 2 views, 2) meet in 3D.

    The first camera and the distance between the two sources stay, and with them the world's axes and
    its scale. Two narrow views leave some motions undetermined; of these, none is made.
    """
    from scipy.optimize import least_squares

    first, second = cameras
    if not (first.origin_known and second.origin_known):
        raise InputError("The DLT's pixel origin is not known yet: track once before refining the pose")
    pairs = pixels.reshape(-1, 2, 2)
    pairs = pairs[np.isfinite(pairs).all(axis=(1, 2))]
    if len(pairs) < FEWEST_PAIRS:
        raise InputError(
            f"Refining the pose needs {FEWEST_PAIRS} points seen in both views, not {len(pairs)}"
        )
    pairs = pairs[np.random.default_rng(0).permutation(len(pairs))[:MOST_PAIRS]]
    ideal = [
        np.c_[camera.to_ideal(pairs[:, view]), np.ones(len(pairs))] for view, camera in enumerate(cameras)
    ]
    share = min(1, INDEPENDENT_PAIRS / len(pairs)) ** 0.5

    def misses(turns: Array) -> Array:
        return _sampson(fundamental_matrix(first, _moved(first, second, turns)), *ideal)

    def weighted(turns: Array, weights: Array) -> Array:
        return np.r_[weights * misses(turns), turns]

    turns = np.zeros(5)
    for _ in range(6):  # Cauchy weights, on a scale that shrinks with the fit, leave out wrong pairs.
        miss = misses(turns)
        noise = max(1.5 * np.median(np.abs(miss)), 0.01)
        turns = least_squares(weighted, turns, args=(share / np.hypot(noise, miss / 2.4),)).x
    refined = [first, _moved(first, second, turns)]
    before, after = (float(np.median(triangulate(pair, pairs)[1])) for pair in (cameras, refined))
    return (
        Refinement(refined, before, after) if after < before else Refinement([first, second], before, before)
    )


def _moved(first: Camera, second: Camera, turns: Array) -> Camera:
    """`second`, turned about its source by three of `turns`, and swung round `first` by the other two."""
    from scipy.spatial.transform import Rotation

    anchor, source = (-np.linalg.solve(each.matrix[:, :3], each.matrix[:, 3]) for each in (first, second))
    across = np.linalg.svd((source - anchor)[None])[2][1:]
    turn, swing = Rotation.from_rotvec(EXPECTED_TURN * np.array([turns[:3], turns[3:] @ across])).as_matrix()
    rays = second.matrix[:, :3] @ turn
    return replace(second, matrix=np.c_[rays, -rays @ (anchor + swing @ (source - anchor))])


def _sampson(fundamental: Array, first: Array, second: Array) -> Array:
    """How far each pair of homogeneous pixels must move to lie on each other's epipolar lines."""
    in_second, in_first = first @ fundamental.T, second @ fundamental
    return (second * in_second).sum(axis=1) / np.linalg.norm(np.c_[in_second[:, :2], in_first[:, :2]], axis=1)
