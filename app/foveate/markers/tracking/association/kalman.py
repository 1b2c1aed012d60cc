"""The Kalman filter of one hypothesis about one marker.

The state x is the marker's place p, its own speed v beyond the neighbours' flow f, and its steady
distance b from the epipolar line. From one frame to the next, with a random acceleration of variance q:

    p' = p + f + v        v' = SPEED_KEPT v        b' = BIAS_KEPT b        P' = F (P + Q) Fᵀ

A spot z with the variance r is expected at h(x) = projection(p) + b n, where n points across the
epipolar lines in the second view and is 0 in the first. With H the derivative of h:

    S = H P Hᵀ + r I        K = P Hᵀ S⁻¹        x' = x + K (z - h(x))        P' = P - K H P
"""

import numpy as np

from foveate.arrays import Array
from foveate.markers.kernels import compiled, dot

PLACE, SPEED, BIAS, STATE = 0, 3, 6, 7  # where each starts in the state, and its length
SPEED_KEPT, BIAS_KEPT = 0.85, 0.995
PLACE_NOISE, SPEED_NOISE = 0.25, 0.6  # Q, in units of q

HYPOTHESIS = np.dtype(
    [
        ("state", float, STATE),
        ("covariance", float, (STATE, STATE)),
        ("unrest", float),  # q as this marker has shown it: one in the tongue is wilder than one in the jaw
        ("score", float),  # log odds against clutter
        ("parent", int),  # its hypothesis in the frame before
        ("pick", int, 2),  # each view's spot in this frame, or -1
        ("merged", int, 2),  # whether that spot holds another marker too
        ("last", int, 2),  # each view's latest spot
        ("jolted", int),  # whether it supposes a sudden change of speed in this frame
        ("unseen", int),  # frames since it had a spot to itself
    ]
)


@compiled
def widen(covariance: Array, place: float, speed: float) -> None:
    for axis in range(3):
        covariance[PLACE + axis, PLACE + axis] += place
        covariance[SPEED + axis, SPEED + axis] += speed


@compiled
def _advance(vector: Array) -> None:
    """Multiply by F."""
    for axis in range(3):
        vector[PLACE + axis] += vector[SPEED + axis]
        vector[SPEED + axis] *= SPEED_KEPT
    vector[BIAS] *= BIAS_KEPT


@compiled
def predict(state: Array, covariance: Array, flow: Array, unrest: float, bias: float) -> None:
    widen(covariance, PLACE_NOISE * unrest, SPEED_NOISE * unrest)
    _advance(state)
    for axis in range(3):
        state[PLACE + axis] += flow[axis]
    for k in range(STATE):
        _advance(covariance[:, k])
    for k in range(STATE):
        _advance(covariance[k])
    covariance[BIAS, BIAS] += (1 - BIAS_KEPT**2) * bias**2


@compiled
def expect(state: Array, covariance: Array, matrix: Array, across: Array, work: Array) -> tuple[float, ...]:
    """h(x), and the elements xx, xy, yy of H P Hᵀ. Leaves H and H P in `work` (4, STATE)."""
    place = state[:SPEED]
    depth = dot(matrix[2, :3], place) + matrix[2, 3]
    x = (dot(matrix[0, :3], place) + matrix[0, 3]) / depth
    y = (dot(matrix[1, :3], place) + matrix[1, 3]) / depth
    for axis in range(2):
        for k in range(3):
            work[axis, PLACE + k] = (matrix[axis, k] - (y if axis else x) * matrix[2, k]) / depth
        work[axis, BIAS] = across[axis]
        for k in range(STATE):
            work[2 + axis, k] = dot(covariance[k], work[axis])
    x, y = x + across[0] * state[BIAS], y + across[1] * state[BIAS]
    return x, y, dot(work[0], work[2]), dot(work[0], work[3]), dot(work[1], work[3])


@compiled
def update(
    state: Array, covariance: Array, work: Array, dx: float, dy: float, xx: float, xy: float, yy: float
) -> None:
    """With z - h(x), the elements of S, and `work` as `expect` left it."""
    size = xx * yy - xy * xy
    for i in range(STATE):
        gain_x = (work[2, i] * yy - work[3, i] * xy) / size
        gain_y = (work[3, i] * xx - work[2, i] * xy) / size
        state[i] += gain_x * dx + gain_y * dy
        for j in range(i + 1):
            covariance[i, j] = covariance[j, i] = covariance[i, j] - gain_x * work[2, j] - gain_y * work[3, j]
