"""Centres a marker that lies on a wire, by fitting the wire too: a curved ridge across the window."""

from __future__ import annotations

from itertools import product
from typing import NamedTuple

import numpy as np

from foveate.arrays import Array
from foveate.markers.centring import attenuation_levels, diameter_of

# Lengths are in marker diameters.
WINDOW, MASKED = 0.9, 0.55  # radii: of the pixels fitted, and of those left out round other markers
STEPS, SETTLED = 12, 0.002
# A guess is the marker's x and y, and the wire's angle, offset, curvature and log width.
LONGEST_STEP = np.array([0.1, 0.1, 0.2, 0.1, 0.2, 0.3])
_NUDGES = np.vstack([np.zeros(6), 1e-4 * np.eye(6)])
_PLACES = np.array(list(product(np.arange(-2, 3) / 8, repeat=2)))
_WIRES = np.array(list(product(np.arange(10) * np.pi / 10, np.arange(-4, 5) / 7, (-0.6, 0, 0.6), [-1.9])))


class WireFit(NamedTuple):
    point: Array
    depth: float
    residual: float  # in log intensity


def fit_on_wire(frame: Array, start: Array, looks: Array, bright: bool, others: Array) -> WireFit | None:
    """The marker of known `looks` near `start`, or None if no wire is there. `others` (n, 2) are avoided."""
    diameter = float(diameter_of(looks))
    span = np.arange(-int(WINDOW * diameter) - 1, int(WINDOW * diameter) + 2)
    pixels = np.stack(np.meshgrid(span, span), -1).reshape(-1, 2) + start.round().astype(int)
    used = ((pixels >= 0) & (pixels < frame.shape[::-1])).all(axis=1)
    used &= np.linalg.norm(pixels - start, axis=1) < WINDOW * diameter
    used &= (np.linalg.norm(pixels[:, None] - others, axis=2) > MASKED * diameter).all(axis=1)
    if used.sum() < max(30, len(used) / 3):
        return None
    x, y = ((pixels[used] - start) / diameter).T
    background = np.linalg.qr(np.c_[np.ones(len(x)), x, y, x * x, x * y, y * y])[0]

    def flattened(values: Array) -> Array:
        return values - values @ background @ background.T

    values = flattened(attenuation_levels(frame, bright)[frame[pixels[used, 1], pixels[used, 0]]])

    def misfits(guesses: Array) -> tuple[Array, Array]:
        """For each guess, what is left of the pixels, and the depths of the marker and the wire."""
        shapes = flattened(
            np.stack([_markers(guesses[:, :2], x, y, looks), _wires(guesses[:, 2:], x, y, looks)], 1)
        )
        depths = np.linalg.solve(shapes @ shapes.swapaxes(1, 2) + 1e-9 * np.eye(2), shapes @ values[:, None])
        depths = depths.clip(0)
        return values - (depths * shapes).sum(axis=1), depths[..., 0]

    markers, wires = looks[0] * _markers(_PLACES, x, y, looks), _wires(_WIRES, x, y, looks)
    guess = _best_start(values, flattened(markers), flattened(wires))
    for _ in range(STEPS):
        left, depths = misfits(guess + _NUDGES)
        slopes = (left[1:] - left[0]) / 1e-4
        normal = slopes @ slopes.T
        step = -np.linalg.solve(normal + (1e-4 * normal.trace() + 1e-12) * np.eye(6), slopes @ left[0])
        guess = guess + step / max(1, np.abs(step / LONGEST_STEP).max())
        if np.abs(step[:2]).max() < SETTLED:
            break
    if depths[0, 1] < looks[0] / 5:
        return None
    return WireFit(start + diameter * guess[:2], float(depths[0, 0]), float(left[0].std()))


def _profile(squares: Array, flat: float) -> Array:
    """As in `blob_fit`."""
    q = squares / 2
    return np.exp(-np.minimum((1 - flat) * q + flat * q * q, 20))


def _markers(places: Array, x: Array, y: Array, looks: Array) -> Array:
    (a, b, c), dx, dy = looks[1:4] * diameter_of(looks), x - places[:, :1], y - places[:, 1:]
    return _profile((a * dx + b * dy) ** 2 + (b * dx + c * dy) ** 2, looks[4])


def _wires(wires: Array, x: Array, y: Array, looks: Array) -> Array:
    angle, offset, curvature, width = wires.T[..., None]
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    return _profile(((across - offset - curvature * along**2 / 2) / np.exp(width)) ** 2, looks[4])


def _best_start(values: Array, markers: Array, wires: Array) -> Array:
    """The fit has many false minima, so every wire is tried with the marker at every place."""
    rest = values - markers
    taken = (rest @ wires.T).clip(0) ** 2 / ((wires**2).sum(axis=1) + 1e-9)
    place, wire = np.unravel_index(((rest**2).sum(axis=1)[:, None] - taken).argmin(), taken.shape)
    return np.r_[_PLACES[place], _WIRES[wire]]
