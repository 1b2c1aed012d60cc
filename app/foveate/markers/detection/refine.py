"""Exact centres for the default detector's detections, with merged markers parted."""

import numpy as np

from foveate.arrays import Array
from foveate.markers.centring import fit_centres
from foveate.markers.detection.appearance import Appearance

MAYBE_MERGED = 0.1
SMALLEST_HALF_GAP = 0.1  # diameters; a rounder spot is one marker, however dark
FARTHEST = 0.4  # diameters; a fit that moves farther has slid onto something else


def refine(frame: Array, appearance: Appearance, found: Array, merged: Array) -> Array:
    """`found` (n, 3) with fitted centres. `merged` is the chance that each is two markers.

    The second of two gets a row of its own, whose score includes that chance.
    """
    whole, looks = _fit(frame, appearance, found)
    half_gaps = _half_gaps(looks, appearance)
    is_long = np.linalg.norm(half_gaps / appearance.size, axis=1) > SMALLEST_HALF_GAP
    merged = np.where(is_long, merged, 0)
    double = np.flatnonzero(merged > MAYBE_MERGED)
    if not len(double):
        return whole
    half_gaps = half_gaps[double]
    parts = np.concatenate([whole, whole[double]])
    parts[double, :2] -= half_gaps
    parts[len(whole) :, :2] += half_gaps
    parts[len(whole) :, 2] *= merged[double]
    parts = _fit(frame, appearance, parts)[0]
    # Where one marker is likelier than two, the first row keeps the centre of the whole.
    parts[: len(whole)][merged < 0.5] = whole[merged < 0.5]
    return parts


def _fit(frame: Array, appearance: Appearance, found: Array) -> tuple[Array, Array]:
    fit = fit_centres(frame, found[:, :2], appearance.diameter, appearance.bright, appearance.aspect)
    stayed = np.linalg.norm((fit.points - found[:, :2]) / appearance.size, axis=1) < FARTHEST
    return np.c_[np.where(stayed[:, None], fit.points, found[:, :2]), found[:, 2]], fit.looks


def _half_gaps(looks: Array, appearance: Appearance) -> Array:
    """Two blobs at ±g have the spread of one, plus g gᵀ."""
    sharpness = looks[:, [[1, 2], [2, 3]]] * appearance.size  # In diameters, where one marker is round.
    spreads, directions = np.linalg.eigh(np.linalg.inv(sharpness.swapaxes(1, 2) @ sharpness))
    return directions[..., 1] * np.sqrt(np.diff(spreads)) * appearance.size
