"""The compiled least-squares fit behind `centring`.

A blob is the row (x, y, depth, a, b, c, flatness). With (u, v) = [[a, b], [b, c]] (dx, dy) and
q = (u² + v²) / 2, it attenuates by depth · exp(-(1 - flatness) q - flatness q²): a Gaussian at
flatness 0, and close to the shadow of a sharp sphere at 0.5.
"""

import numpy as np

from foveate.arrays import Array
from foveate.markers.kernels import compiled, dot, invert, rank

BLOB = 7
BACKGROUND = 6  # the terms of a quadratic surface
MOST_FITTED_TOGETHER = 4
MOST_STEPS = 25
SETTLED_PX = 0.003


@compiled
def _subtract(blob: Array, xs: Array, ys: Array, weights: Array, rest: Array, slopes: Array) -> None:
    """Take one blob from the weighted pixels `rest`, and write its derivatives to `slopes`."""
    depth, a, b, c, flat = blob[2], blob[3], blob[4], blob[5], blob[6]
    for i in range(len(rest)):
        dx, dy = xs[i] - blob[0], ys[i] - blob[1]
        u, v = a * dx + b * dy, b * dx + c * dy
        q = (u * u + v * v) / 2
        power = (1 - flat) * q + flat * q * q
        shape = weights[i] * np.exp(-power) if power < 9 else 0.0
        rest[i] -= depth * shape
        fall = depth * shape * (1 - flat + 2 * flat * q)
        slopes[0, i] = fall * (a * u + b * v)
        slopes[1, i] = fall * (b * u + c * v)
        slopes[2, i] = shape
        slopes[3, i] = -fall * u * dx
        slopes[4, i] = -fall * (u * dy + v * dx)
        slopes[5, i] = -fall * v * dy
        slopes[6, i] = depth * shape * q * (1 - q)


@compiled
def _window(
    frame: Array, levels: Array, blobs: Array, members: Array, reach: Array
) -> tuple[Array, Array, Array, Array]:
    """x, y, weight and weighted attenuation of the pixels round the members.

    The weights taper to zero, so a centre does not jump when a pixel enters the window.
    """
    left, top, right, bottom = frame.shape[1], frame.shape[0], 0, 0
    for m in members:
        x, y = blobs[m, 0], blobs[m, 1]
        left, right = min(left, int(x - reach[m, 0])), max(right, int(x + reach[m, 0]) + 1)
        top, bottom = min(top, int(y - reach[m, 1])), max(bottom, int(y + reach[m, 1]) + 1)
    left, top, right, bottom = max(left, 0), max(top, 0), min(right, frame.shape[1]), min(bottom, len(frame))
    pixels = np.empty((4, max(0, right - left) * max(0, bottom - top)))
    count = 0
    for row in range(top, bottom):
        for column in range(left, right):
            nearest = 1.0
            for m in members:
                dx, dy = (column - blobs[m, 0]) / reach[m, 0], (row - blobs[m, 1]) / reach[m, 1]
                nearest = min(nearest, dx * dx + dy * dy)
            if nearest < 1:
                weight = 1 - nearest * nearest
                pixels[0, count], pixels[1, count], pixels[2, count] = column, row, weight
                pixels[3, count] = weight * levels[frame[row, column]]
                count += 1
    return pixels[0, :count], pixels[1, :count], pixels[2, :count], pixels[3, :count]


@compiled
def _neighbours(blobs: Array, target: int, reach: Array) -> tuple[Array, int]:
    """The blobs that may darken the target's window, nearest first, and how many to fit with it."""
    near, gaps = np.empty(len(blobs), np.int64), np.empty(len(blobs))
    count = touching = 0
    for m in range(len(blobs)):
        dx = 2 * (blobs[m, 0] - blobs[target, 0]) / (reach[m, 0] + reach[target, 0])
        dy = 2 * (blobs[m, 1] - blobs[target, 1]) / (reach[m, 1] + reach[target, 1])
        gap = -1.0 if m == target else dx * dx + dy * dy
        if gap < 9:
            count = rank(near, gaps, count, m, gap)
            touching += gap < 1.5
    return near[:count], min(touching, MOST_FITTED_TOGETHER)


@compiled
def _advance(blob: Array, step: Array, usual: Array, longest: float) -> float:
    """Apply a step, kept within what a marker can look like. Returns how far the centre moved."""
    moved = np.hypot(step[0], step[1])
    share = min(1.0, longest / (moved + 1e-12))
    for p in range(BLOB):
        blob[p] += share * step[p]
    blob[2] = max(blob[2], 1e-4)
    blob[3] = min(max(blob[3], 0.25 * usual[3]), 2.5 * usual[3])
    blob[5] = min(max(blob[5], 0.25 * usual[5]), 2.5 * usual[5])
    shear = 0.7 * np.sqrt(blob[3] * blob[5])
    blob[4] = min(max(blob[4], -shear), shear)
    blob[6] = min(max(blob[6], 0.0), 0.8)
    return moved


@compiled
def _normal_equations(slopes: Array, rest: Array, normal: Array, gradient: Array) -> None:
    for p in range(len(slopes)):
        gradient[p] = dot(slopes[p], rest)
        for r in range(p + 1):
            normal[p, r] = normal[r, p] = dot(slopes[p], slopes[r])
        normal[p, p] += 1e-9


@compiled
def _fit_group(
    window: tuple[Array, Array, Array, Array],
    blobs: Array,
    members: Array,
    usual: Array,
    firmness: Array,
    reach: Array,
    quality: Array,
) -> None:
    """Gauss-Newton steps on the members and a background, until the first member settles."""
    xs, ys, weights, values = window
    count, size = len(xs), BACKGROUND + BLOB * len(members)
    slopes, rest = np.empty((size, count)), np.empty(count)
    normal, gradient, step = np.empty((size, size)), np.empty(size), np.empty(size)
    for i in range(count):
        dx, dy = (xs[i] - blobs[members[0], 0]) / reach[0], (ys[i] - blobs[members[0], 1]) / reach[1]
        for term, value in enumerate((1.0, dx, dy, dx * dx, dx * dy, dy * dy)):
            slopes[term, i] = weights[i] * value
    freedom = max(dot(weights, weights) - BACKGROUND, 1.0)
    noise, pace, last = 0.0, 1.0, np.inf
    for turn in range(MOST_STEPS):
        for i in range(count):
            rest[i] = values[i]
        for k, m in enumerate(members):
            _subtract(blobs[m], xs, ys, weights, rest, slopes[BACKGROUND + BLOB * k :])
        _normal_equations(slopes, rest, normal, gradient)
        data_gradient = gradient.copy()
        for k, m in enumerate(members):
            for p in range(BLOB):
                # The first step finds only the depths, and the noise against which the priors weigh.
                pull = noise * firmness[m, p] if turn else (0.0 if p == 2 else 1e9)
                at = BACKGROUND + BLOB * k + p
                normal[at, at] += pull
                gradient[at] += pull * (usual[m, p] - blobs[m, p]) if turn else 0.0
        invert(normal)
        for p in range(size):
            step[p] = dot(normal[p], gradient)
        noise = max((dot(rest, rest) - dot(step, data_gradient)) / freedom, 1e-8)
        moved = np.hypot(step[BACKGROUND], step[BACKGROUND + 1])
        if turn > 2 and moved > 0.8 * last:  # Swinging to and fro.
            pace = max(0.25, 0.7 * pace)
        last = moved
        for p in range(size):
            step[p] *= pace
        for k, m in enumerate(members):
            moved = max(moved, _advance(blobs[m], step[BACKGROUND + BLOB * k :], usual[m], 0.15 * reach[0]))
        if turn > 1 and moved < SETTLED_PX:
            break
    x, y, depth = BACKGROUND, BACKGROUND + 1, BACKGROUND + 2
    quality[0] = np.sqrt(noise * abs(normal[x, x] + normal[y, y]) / 2)
    quality[1] = blobs[members[0], 2] / np.sqrt(noise * abs(normal[depth, depth]))
    quality[2] = np.sqrt(noise)


@compiled
def fit_blobs(
    frame: Array, levels: Array, usual: Array, firmness: Array, wanted: Array, reach: Array
) -> tuple[Array, Array]:
    """Fit the `wanted` blobs, each together with those that it touches.

    `levels` turns a pixel's value into attenuation. `usual` (n, 7) is both the start and the mean of
    a prior whose inverse variances are `firmness`. `reach` (n, 2) is each window's half width and height.
    Returns the blobs, and (n, 3) qualities: the centre's standard error, the depth in standard
    errors, and the root mean square residual.
    """
    blobs, quality = usual.copy(), np.zeros((len(usual), 3))
    again = wanted.copy()
    for _ in range(3):  # The window follows the centre, and the neighbours improve.
        for target in range(len(blobs)):
            if not again[target]:
                continue
            near, together = _neighbours(blobs, target, reach)
            x, y = blobs[target, 0], blobs[target, 1]
            xs, ys, weights, values = _window(frame, levels, blobs, near[:together], reach)
            if len(xs) < 2 * (BACKGROUND + BLOB):
                quality[target, 0] = np.inf
                continue
            unused = np.empty((BLOB, len(xs)))
            for m in near[together:]:
                _subtract(blobs[m], xs, ys, weights, values, unused)
            window = xs, ys, weights, values
            _fit_group(window, blobs, near[:together], usual, firmness, reach[target], quality[target])
            moved = np.hypot(blobs[target, 0] - x, blobs[target, 1] - y)
            again[target] = moved > (0.05 if len(near) > 1 else 0.3)
    return blobs, quality
