"""Finds the beads in a picture of the calibration object, and tells which look unlike the rest."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from foveate.arrays import Array
from foveate.progress import SILENT, Progress

DARK_LEVEL = 0.03  # of white; keeps the noise in black pixels from dominating the logarithm
WIDEST_SHAPE = 24  # in Gaussian scales, of which a bead is about 3.5 wide
USUAL_AREA_SPREAD, USUAL_LOBES = 0.3, 0.06


@dataclass(frozen=True)
class Blobs:
    centres: Array  # (n, 2), recorded pixels
    oddness: Array  # (n,): above 1, a blob's size or outline is not that of a plain bead
    roundness: Array  # (n,): 1 for a disc from any side, 0.955 for a rectangle, 0.83 for a triangle
    diameter: float  # of a plain bead
    is_bright: bool


def find_blobs(picture: Array, expected: int, progress: Progress = SILENT) -> Blobs:
    """Polarity and size are those at which a good part of the `expected` beads stand out most."""
    light = picture.astype(np.float32) / max(float(picture.max()), 1)
    is_bright, scale, samples = _bead_scale(light, max(expected // 4, 6), progress)
    light = ndimage.gaussian_filter(1 - light if is_bright else light, max(0.6, scale / 5))
    shadow = -np.log(light + DARK_LEVEL)
    background = ndimage.grey_opening(ndimage.gaussian_filter(shadow, 1), round(WIDEST_SHAPE * scale) | 1)
    shadow -= background
    progress.update(0.9, "Finding the beads")
    depth = np.median(shadow[samples[:, 1], samples[:, 0]])
    labels, _ = ndimage.label(shadow > 0.45 * depth)
    is_outside = background > np.median(background[samples[:, 1], samples[:, 0]]) + 1.5
    is_outside[[0, -1]] = is_outside[:, [0, -1]] = True
    cut_off = set(np.unique(labels[ndimage.maximum_filter(is_outside, 3)]).tolist())
    found = []
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        inside = labels[box] == label
        if (
            label not in cut_off
            and max(inside.shape) < WIDEST_SHAPE * scale
            and inside.sum() > 1.2 * scale**2
        ):
            found.append(_measure(ndimage.binary_fill_holes(inside), box))
    if not found:
        return Blobs(np.empty((0, 2)), np.empty(0), np.empty(0), 3 * scale, is_bright)
    x, y, areas, lobes, roundness = np.transpose(found)
    usual = np.median(areas)
    lobe_spread = max(USUAL_LOBES, 0.45 / usual**0.5)  # A few pixels never make a good disc.
    oddness = np.maximum(np.log(areas / usual) / USUAL_AREA_SPREAD, (lobes - np.median(lobes)) / lobe_spread)
    return Blobs(np.c_[x, y], oddness, roundness, 2.2 * float(np.sqrt(usual / np.pi)), is_bright)


def _bead_scale(light: Array, count: int, progress: Progress) -> tuple[bool, float, Array]:
    """The polarity and the Gaussian scale of the strongest `count` round spots, and their pixels.

    The weaker curvature of the brightness answers to spots and not to edges or rods.
    """
    best, stride = (-1.0, False, 2.0, np.zeros((1, 2), int)), 1
    scales = [scale for scale in 1.5 * 2 ** (np.arange(8) / 2) if scale < max(min(light.shape) / 60, 2)]
    for scale in progress.part(0, 0.8).each(scales, "Finding the beads"):
        if scale / stride > 2.9:
            light, stride = ndimage.uniform_filter(light, 3)[::2, ::2], 2 * stride
        smooth = np.pad(ndimage.gaussian_filter(light, scale / stride), 1, "edge")
        xx, yy = np.diff(smooth[1:-1], 2, axis=1), np.diff(smooth[:, 1:-1], 2, axis=0)
        xy = (smooth[2:, 2:] + smooth[:-2, :-2] - smooth[2:, :-2] - smooth[:-2, 2:]) / 4
        mean, difference = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
        for is_bright, curvature in ((False, mean - difference), (True, -mean - difference)):
            is_peak = (curvature > 0.2 * curvature.max()) & (
                curvature == ndimage.maximum_filter(curvature, 5)
            )
            rows, columns = np.nonzero(is_peak)
            top = np.argsort(-curvature[rows, columns])[:count]
            strength = (
                curvature[rows[top[-1]], columns[top[-1]]] * (scale / stride) ** 2 if len(top) == count else 0
            )
            if strength > max(best[0], 0):
                best = strength, is_bright, float(scale), stride * np.c_[columns[top], rows[top]]
    return best[1:]


def _measure(inside: Array, box: tuple[slice, ...]) -> tuple[float, ...]:
    """A region's centre and area, how strongly it has two to five lobes (0 for a disc), and its roundness."""
    rows, columns = np.nonzero(inside)
    offsets = columns - columns.mean() + 1j * (rows - rows.mean())
    lobes = max(abs((offsets**k).sum()) / ((abs(offsets) ** k).sum() + 1e-9) / k**0.5 for k in range(2, 6))
    ellipse = 4 * np.pi * np.linalg.det(np.cov(rows, columns, bias=True) + np.eye(2) / 12) ** 0.5
    return box[1].start + columns.mean(), box[0].start + rows.mean(), len(rows), lobes, len(rows) / ellipse
