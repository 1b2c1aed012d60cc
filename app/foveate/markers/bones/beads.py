"""Finding metal beads in a CT scan: small, round, and brighter than all that is round them."""

from __future__ import annotations

import logging
from itertools import product
from typing import NamedTuple

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.progress import SILENT, Progress

METAL_HU = 2000  # above nearly all bone
LARGEST_RADIUS_MM = 2.5
FINEST_STEP_MM = 0.1  # a finer scan is sampled at about this step
LEAST_PROMINENCE = 0.2  # of the peak's height above air
LONGEST_AXIS_RATIO = 1.7
LEVELS = np.arange(1, 10) / 10  # of the way from a peak's background up to the peak
MOST_CANDIDATES, FITTED_VOXELS = 5000, 4000
NEIGHBOURS = np.array([step for step in product((-1, 0, 1), repeat=3) if any(step)])
log = logging.getLogger(__name__)


class Beads(NamedTuple):
    centres: Array  # (beads, 3) fractional voxel indices
    diameters: Array  # (beads,) in mm, at half the peak's height; the scan's blur adds to them
    threshold: float


def find_beads(
    voxels: Array, spacing: Array, threshold: float | None = None, progress: Progress = SILENT
) -> Beads:
    """In `voxels` with `spacing` (3,) in mm. A bead's brightest voxel reaches `threshold`."""
    from scipy import ndimage

    strides = np.maximum(1, FINEST_STEP_MM / spacing + 1e-6).astype(int)
    voxels, spacing = voxels[:: strides[0], :: strides[1], :: strides[2]], spacing * strides
    air, usual = np.percentile(voxels[::3, ::5, ::5], [1, 50])
    if threshold is None:  # Negative values show that the scale is Hounsfield's.
        threshold = METAL_HU if air < 0 else float(usual + voxels.max()) / 2
    air = -1000 if air < 0 else air
    reach = np.ceil(LARGEST_RADIUS_MM / spacing).astype(int) + 1
    peaks, taken, found = (
        _peaks(voxels, threshold, air, reach, progress.part(0, 0.7)),
        set[tuple[int, ...]](),
        [],
    )
    for peak in progress.part(0.7, 1).each(list(peaks), "Measuring the beads"):
        if tuple(peak) in taken:
            continue
        corner = np.maximum(peak - reach, 0)
        box = voxels[tuple(map(slice, corner, peak + reach + 1))].astype(float)
        top, background = float(voxels[tuple(peak)]), float(np.median(box))
        # The lowest level at which it stands alone as a ball takes in most of the bead.
        for level in background + LEVELS * (top - background):
            if top - level < LEAST_PROMINENCE * (top - air):
                break
            parts = ndimage.label(box > level, np.ones((3, 3, 3)))[0]
            inside = np.argwhere(parts == parts[tuple(peak - corner)])
            if _is_ball(inside, box.shape, spacing) and (values := box[*inside.T]).max() <= top:
                volume = (values > (top + background) / 2).sum() * spacing.prod()
                found.append([*corner + _centre(box, inside, values - level), np.cbrt(6 * volume / np.pi)])
                taken.update(map(tuple, inside + corner))
                break
    log.info("%d beads among %d bright peaks above %g", len(found), len(peaks), threshold)
    rows = np.reshape(found, (-1, 4))
    rows = rows[np.lexsort(rows[:, 2::-1].T)]
    return Beads((rows[:, :3] * strides), rows[:, 3], threshold)


def _peaks(voxels: Array, threshold: float, air: float, reach: Array, progress: Progress) -> Array:
    """The local maxima (n, 3) that are brighter than nearly all at `reach` from them, brightest first."""
    last, kept = np.subtract(voxels.shape, 1), [np.zeros((0, 3), int)]
    shell = np.rint(NEIGHBOURS / np.linalg.norm(NEIGHBOURS, axis=1, keepdims=True) * reach).astype(int)
    for number in progress.each(range(len(voxels)), "Looking for metal"):
        bright = np.flatnonzero(voxels[number] >= threshold)
        if not len(bright):
            continue
        at = np.c_[np.full(len(bright), number), *np.divmod(bright, voxels.shape[2])]
        for step in NEIGHBOURS:
            at = at[voxels[*at.T] >= voxels[*np.clip(at + step, 0, last).T]]
        tops = voxels[*at.T].astype(float)
        around = np.sort(voxels[*np.clip(at + shell[:, None], 0, last).T], axis=1)
        kept.append(at[tops - around[:, -4] >= LEAST_PROMINENCE * (tops - air)])  # Some may be other beads.
    peaks = np.concatenate(kept)
    if len(peaks) > MOST_CANDIDATES:  # A saturated bead is a plateau of many maxima, and any one will do.
        peaks = peaks[np.unique(peaks // np.maximum(reach // 4, 1), axis=0, return_index=True)[1]]
    if len(peaks) > MOST_CANDIDATES:
        raise InputError(f"over {MOST_CANDIDATES:,} bright specks reach {threshold:g}; raise the threshold")
    return peaks[np.argsort(-voxels[*peaks.T].astype(float), kind="stable")]


def _is_ball(inside: Array, box: tuple[int, ...], spacing: Array) -> bool:
    if inside.min() == 0 or (inside.max(0) + 1 == box).any():
        return False
    # No shape shows that is finer than the coarsest step.
    variances = np.linalg.eigvalsh(np.cov((inside * spacing).T, ddof=0)) + spacing.max() ** 2 / 4
    return bool(variances[2] <= LONGEST_AXIS_RATIO**2 * variances[0])


def _centre(box: Array, inside: Array, weights: Array) -> Array:
    """Of a blurred ball on a sloping background, cut off where the scan saturates.

    A plain centroid is drawn towards the bone on one side of the bead.
    """
    from scipy.optimize import least_squares
    from scipy.special import expit

    start, radii = np.average(inside, 0, weights), np.ptp(inside, axis=0) / 2 + 0.5
    at = np.argwhere(np.ones(box.shape))
    at = at[np.linalg.norm((at - start) / (radii * 1.15 + 1.5), axis=1) < 1]
    at = at[:: len(at) // FITTED_VOXELS + 1]
    values = (box[*at.T] - box[*at.T].min()) / np.ptp(box[*at.T])
    ceiling = 1 if (values == 1).sum() > 1 else np.inf

    def misfit(guess: Array) -> Array:
        centre, widths, slope, (height, base, edge) = guess.reshape(4, 3)
        ball = expit(edge * (1 - np.linalg.norm((at - centre) / widths, axis=1)))
        return np.minimum(height * ball + base + (at - start) @ slope, ceiling) - values

    centre = least_squares(misfit, np.r_[start, 0.8 * radii, 0, 0, 0, 1.5, 0.2, 4], max_nfev=30).x[:3]
    return centre if (np.abs(centre - start) < radii / 2 + 0.25).all() else start
