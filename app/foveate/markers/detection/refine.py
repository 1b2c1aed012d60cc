"""Exact centres for detections, with merged markers split."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from foveate.arrays import Array
from foveate.markers.centring import Centres, breadth_of, elongation_of, fit_centres, mass_of, snap
from foveate.markers.detection.appearance import Appearance
from foveate.markers.detection.picture import distances, sizes_at

# In diameters:
RESOLVED = 0.3  # the least distance at which two centres can be told apart
COUNTABLE = 0.2  # the least at which two markers show as two, though their centres are rough
TOUCHING = 0.7
FARTHEST = 0.4  # a fit that moves farther has slid onto something else
# In units of one marker's attenuation, which scattered rays lower in dark places:
MAY_BE_TWO, WHOLE_MARKER, FAINTEST_HALF, BOTH_HALVES = 1.15, 0.68, 0.45, 1.25
AS_WELL, CLEARLY_BETTER = 1.1, 0.8  # the residual of two markers, over that of one blob of any shape
LONG = 1.1  # length over width
BREADTH_SCATTER, MASS_SCATTER = 0.08, 0.25  # among markers of one size, in logarithms


def size_class(looks: Array, sizes: Array, aspect: float = 1.0) -> Array:
    """For each blob, which of `sizes` (k, 5) it is. A long blob may be two markers of its breadth."""
    if len(sizes) == 1:
        return np.zeros(len(looks), int)
    broader = np.log(breadth_of(looks, aspect)[:, None] / breadth_of(sizes, aspect))
    heavier = np.log(mass_of(looks)[:, None] / mass_of(sizes))
    most = np.log(2) * (elongation_of(looks, aspect)[0][:, None] > LONG**2)
    return np.argmin(
        np.abs(broader) / BREADTH_SCATTER + np.abs(heavier - heavier.clip(0, most)) / MASS_SCATTER, 1
    )


@dataclass(frozen=True, eq=False)
class Fitter:
    """Fits the markers of one video."""

    appearance: Appearance
    sizes: Array  # (k, 5): the usual looks of each size of marker

    def usual(self, looks: Array) -> Array:
        """For each blob, the looks of a single marker of its size."""
        return self.sizes[size_class(looks, self.sizes, self.appearance.aspect)]

    def centre(
        self, frame: Array, points: Array, looks: Array | None = None, wanted: Array | None = None
    ) -> Centres:
        """As `fit_centres`, each marker in a window for its own size."""
        known = np.zeros(len(points), bool) if looks is None else np.isfinite(looks[:, 0])
        size = np.empty(len(points), int)
        size[~known] = sizes_at(frame, self.appearance, points[~known])
        if looks is not None:
            size[known] = size_class(looks[known], self.sizes, self.appearance.aspect)
        return self._fit(frame, points, size, looks, wanted)

    def centre_all(self, frame: Array, points: Array) -> Centres:
        """Markers that touch are held to the usual looks, since their pixels leave too much open."""
        size = sizes_at(frame, self.appearance, points)
        radii = self.appearance.diameters[size] / 2
        touching = (distances(points, points) < TOUCHING * (radii[:, None] + radii)).sum(axis=1) > 1
        looks = np.where(touching[:, None], self.sizes[size], np.nan) if touching.any() else None
        return self._fit(frame, points, size, looks, None)

    def _fit(
        self, frame: Array, points: Array, size: Array, looks: Array | None, wanted: Array | None
    ) -> Centres:
        marker = self.appearance
        return fit_centres(frame, points, marker.diameters[size], marker.bright, marker.aspect, looks, wanted)

    def split(
        self, frame: Array, fit: Centres, murky: float = np.inf, nearest: float = RESOLVED
    ) -> tuple[Centres, Array]:
        """Replace a blob by two markers where they explain it clearly better than one marker can.

        Returns the centres with the second halves added, and which blob each came from.
        A residual above `murky` shows something that is no marker.
        The two are `nearest` diameters apart or more.
        """
        origins, usual, aspect = list(range(len(fit.points))), self.usual(fit.looks), self.appearance.aspect
        least = (
            mass_of(fit.looks) / mass_of(usual) * (1 - 2 / np.maximum(fit.significance, 1))
        )  # Less two errors.
        if not (least > MAY_BE_TWO).any():
            return fit, np.array(origins, int)
        (length, axes), diameters = elongation_of(fit.looks, aspect), breadth_of(usual, aspect)
        long = length > LONG + 14 * fit.spread / diameters  # Noise alone lengthens a faint spot.
        for spot in np.flatnonzero(long & (least > MAY_BE_TWO)).tolist():
            halves, trial = [spot, len(fit.points)], fit[[*range(len(fit.points)), spot]]
            trial.points[halves] += np.outer([1, -1], axes[spot] / usual[spot, 1])
            trial.looks[halves] = usual[spot]
            two = self.centre(frame, trial.points, trial.looks, np.bincount(halves) > 0)
            masses, residual = mass_of(two.looks[halves]) / mass_of(usual[spot]), two.residual[halves].mean()
            apart = np.sort(distances(two.points[halves], two.points), axis=1)[:, 1]
            # Close markers fit one long blob as well as two. Their attenuation must then tell, beyond noise.
            is_double = masses.min() > WHOLE_MARKER and least[spot] > 2 * WHOLE_MARKER
            if (
                masses.min() > FAINTEST_HALF
                and masses.sum() > BOTH_HALVES
                and (apart > nearest * diameters[spot]).all()
                and (distances(two.points[halves], fit.points[[spot]]) < diameters[spot]).all()
                and residual < min(murky, (AS_WELL if is_double else CLEARLY_BETTER) * fit.residual[spot])
            ):
                trial.table[halves] = two.table[halves]
                fit = trial
                origins.append(spot)
        return fit, np.array(origins, int)


def refine(frame: Array, appearance: Appearance, found: Array) -> Array:
    """`found` (n, 3) with fitted centres. The second of two merged markers gets a row of its own."""
    fitter = Fitter(appearance, appearance.looks)
    fit = fitter.centre_all(frame, found[:, :2])
    widths = breadth_of(fitter.usual(fit.looks), appearance.aspect)
    moved = np.linalg.norm((fit.points - found[:, :2]) / (1, appearance.aspect), axis=1) / widths
    fit.points[moved > FARTHEST], fit.spread[moved > FARTHEST] = found[moved > FARTHEST, :2], np.inf
    fit, origins = fitter.split(frame, fit, nearest=COUNTABLE)
    return np.c_[fit.points, found[origins, 2]]


def snap_among(
    frame: Array, point: Array, appearance: Appearance, others: Array, is_new: bool
) -> Array | None:
    """The centre of the marker that the user points at, given the `others` (n, 2) tracked in the frame.

    A track that lies on the same spot is either a marker that overlaps it, or has strayed there.
    A marker that `is_new` is not put on top of such a one.
    """
    diameter = appearance.diameters[sizes_at(frame, appearance, point[None])[0]]
    gaps = np.linalg.norm(others - point, axis=1)
    close, rest = others[gaps <= diameter / 2], others[gaps > diameter / 2]
    if len(close):
        fitter, points = Fitter(appearance, appearance.looks), np.vstack([point, close, rest])
        fit = fitter.centre_all(frame, points)[list(range(1 + len(close)))]
        whole = mass_of(fit.looks) > WHOLE_MARKER * mass_of(fitter.usual(fit.looks))
        if whole.all() and distances(fit.points[:1], fit.points[1:]).min() > RESOLVED * diameter:
            return fit.points[0]
        if is_new:
            return None
    return snap(frame, point, diameter, appearance.bright, appearance.aspect, rest)
