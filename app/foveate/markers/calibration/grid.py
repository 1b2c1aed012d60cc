"""Measures an image intensifier's distortion from a picture of a perforated sheet."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.markers.calibration.distortion import PolynomialWarp, monomials
from foveate.progress import SILENT, Progress

FEWEST_HOLES = 60
LARGEST_RESIDUAL_PX = 1.0
_STEPS = [(1, 0), (0, 1), (-1, 0), (0, -1)]


@dataclass(frozen=True)
class GridFit:
    warp: PolynomialWarp
    holes: Array  # (n, 2): the centres that were used, in recorded pixels
    misses: Array  # (n, 2): from each to where the warp puts it

    @property
    def rms_px(self) -> float:
        return float(np.sqrt((self.misses**2).sum(axis=1).mean()))


def fit_grid(picture: Array, name: str = "the grid picture", progress: Progress = SILENT) -> GridFit:
    """The holes may be bright or dark, in a hexagonal or a square pattern of any pitch.

    The ideal picture has the recorded one's position, scale and direction at its centre.
    """
    holes, cells = np.empty((0, 2)), np.empty((0, 2))
    for done, light in enumerate([picture, picture.max() - picture]):
        progress.update(0.4 * done, "Finding the grid's holes")
        found = _number_holes(_find_holes(light.astype(np.float32)))
        holes, cells = found if len(found[0]) > len(holes) else (holes, cells)
    if len(holes) < FEWEST_HOLES:
        raise InputError(f"{name}: shows no regular grid of {FEWEST_HOLES} holes or more")
    progress.update(0.8, "Fitting the distortion")
    fit = _fit_warp(_ideal_positions(holes, cells), holes)
    if fit.rms_px > LARGEST_RESIDUAL_PX:
        raise InputError(f"{name}: its holes miss a smooth grid by {fit.rms_px:.1f} px")
    return fit


def _find_holes(light: Array) -> Array:
    """The centres of the bright, round regions."""
    smooth, window = ndimage.gaussian_filter(light, 1), max(light.shape) // 12
    low, high = ndimage.minimum_filter(smooth, window), ndimage.maximum_filter(smooth, window)
    low, high = ndimage.uniform_filter(low, window), ndimage.uniform_filter(high, window)
    # At the field's rim, the minimum is the black outside and not the sheet. Closing restores the sheet.
    sheet = ndimage.grey_opening(smooth, window)
    contrast = np.maximum(high - low, 0.25 * (high - low).max() + 1e-6)
    openness = (smooth - sheet) / np.minimum(contrast, np.maximum(high - sheet, 0.5 * contrast))
    labels, count = ndimage.label(openness > 0.5)
    # Weights that fade across the hole's edge place it far more finely than its outline does.
    grown = np.where(labels > 0, labels, ndimage.maximum_filter(labels, 3))
    rows, columns = np.nonzero(grown)
    owner, weight = grown[rows, columns], (openness[rows, columns] - 0.3).clip(0, 0.4)
    mass = np.bincount(owner, weight, count + 1) + 1e-9

    def mean(values: Array) -> Array:
        return np.bincount(owner, weight * values, count + 1) / mass

    x, y = mean(columns), mean(rows)
    dx, dy = columns - x[owner], rows - y[owner]
    spread, stretch = mean(dx**2 + dy**2), np.hypot(mean(dx**2 - dy**2), mean(2 * dx * dy))
    is_hole = (mass > 2.5) & (stretch < 0.3 * spread)
    is_hole[np.r_[0, labels[0], labels[-1], labels[:, 0], labels[:, -1]]] = False
    centres, mass = np.c_[x, y][is_hole], mass[is_hole]
    if len(centres) < FEWEST_HOLES:
        return centres
    neighbours = KDTree(centres).query(centres, 9)[1]
    return centres[np.abs(mass / np.median(mass[neighbours], axis=1) - 1) < 0.2]  # The rest are cut off.


def _number_holes(holes: Array) -> tuple[Array, Array]:
    """The holes that join up into one lattice, and the two whole-number coordinates of each."""
    best: dict[int, tuple[int, int]] = {}
    if len(holes) >= FEWEST_HOLES:
        tree = KDTree(holes)
        for seed in tree.query(np.median(holes, axis=0), 5)[1]:
            best = max(best, _spread_from(int(seed), holes, tree), key=len)
            if len(best) > len(holes) / 2:
                break
    return holes[list(best)], np.array(list(best.values())).reshape(-1, 2)


def _spread_from(seed: int, holes: Array, tree: KDTree) -> dict[int, tuple[int, int]]:
    """Step from hole to hole, carrying the two lattice vectors along as the distortion bends them."""
    arms = holes[tree.query(holes[seed], 5)[1][1:]] - holes[seed]
    sines = np.abs(arms @ [arms[0, 1], -arms[0, 0]]) / np.linalg.norm(arms, axis=1) / np.linalg.norm(arms[0])
    cells, taken = {seed: (0, 0)}, {(0, 0)}
    queue = deque([(seed, arms[[0, np.argmax(sines > 0.5)]])])
    while queue:
        hole, basis = queue.popleft()
        distances, found = tree.query(holes[hole] + _STEPS @ basis)
        reach = 0.2 * np.linalg.norm(basis, axis=1).min()
        for (i, j), distance, other in zip(_STEPS, distances, found.tolist(), strict=True):
            cell = cells[hole][0] + i, cells[hole][1] + j
            if distance < reach and other not in cells and cell not in taken:
                cells[other] = cell
                taken.add(cell)
                bent = basis.copy()
                bent[abs(j)] = (bent[abs(j)] + (i + j) * (holes[other] - holes[hole])) / 2
                queue.append((other, bent))
    return cells


def _ideal_positions(holes: Array, cells: Array) -> Array:
    """A perfectly regular lattice, laid over the holes near the centre."""
    central = np.argsort(np.linalg.norm(holes - holes.mean(axis=0), axis=1))[:37]
    ones = np.ones(len(cells))
    first, second, _ = np.linalg.lstsq(np.c_[cells, ones][central], holes[central] @ [1, 1j])[0]
    angles = np.radians([-120, -90, -60, 60, 90, 120])
    lattice = cells @ [1, np.exp(1j * angles[np.abs(angles - np.angle(second / first)).argmin()])]
    design = np.c_[lattice, ones]
    ideal = design @ np.linalg.lstsq(design[central], holes[central] @ [1, 1j])[0]
    return np.c_[ideal.real, ideal.imag]


def _fit_warp(ideal: Array, holes: Array) -> GridFit:
    """The polynomial of the degree that best predicts each hole from the others, without the outliers."""
    centre = (ideal.min(axis=0) + ideal.max(axis=0)) / 2
    radius = 1.03 * np.linalg.norm(ideal - centre, axis=1).max()
    candidates = []
    for degree in (3, 4, 5, 7, 9):
        design, kept = monomials((ideal - centre) / radius, degree), np.ones(len(holes), bool)
        if design.shape[1] > len(holes) / 5:
            break
        for _ in range(4):
            inverse = np.linalg.pinv(design[kept])
            coefficients, used = inverse @ (holes - ideal)[kept], kept
            misses = ideal + design @ coefficients - holes
            lengths = np.linalg.norm(misses, axis=1)
            kept = lengths < max(4 * np.median(lengths), 0.1)
        lengths[used] /= np.maximum(1 - np.einsum("ij,ji->i", design[used], inverse), 1e-3)
        fit = GridFit(PolynomialWarp(np.r_[centre, radius], coefficients), holes[used], misses[used])
        candidates.append((np.minimum(lengths, 2).mean() * (1 + 0.01 * degree), fit))
    return min(candidates, key=lambda candidate: candidate[0])[1]
