"""Finds and centres the markers of one frame. What the detector takes for one may be two."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from foveate.arrays import Array
from foveate.markers.centring import Centres, diameter_of, fit_centres
from foveate.markers.tracking.clip import View
from foveate.markers.tracking.spots import LOOKS, RESOLVED, SCORE, SPREAD, elongation_of, mass_of, surest

if TYPE_CHECKING:
    from foveate.markers.detection.detector import Detector

ATTENTION = 4.0  # diameters round each known spot
LENIENCE = 0.05  # of the threshold
CLUTTER = 3  # spots in a frame
FAINTEST = 2.5  # standard errors
ROUND = 1.35  # length over width
SAMPLED_FRAMES, MOST_SPOTS = 3, 400
MAY_BE_TWO, LONG = 1.15, 1.1  # times the usual attenuation, and length over width
# In units of the usual marker's attenuation, which scattered rays lower in dark places:
WHOLE_MARKER, FAINTEST_HALF, BOTH_HALVES = 0.68, 0.45, 1.25


def distances(first: Array, second: Array) -> Array:
    return np.hypot(first[:, None, 0] - second[:, 0], first[:, None, 1] - second[:, 1])


def log_odds(scores: Array) -> Array:
    chances = scores.clip(1e-9, 1 - 1e-9)
    return np.log(chances / (1 - chances))


def _rows(fit: Centres, scores: Array) -> Array:
    return np.column_stack([fit.points, scores, fit.spread, fit.looks]).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Finder:
    detector: Detector
    threshold: float
    view: View
    looks: Array | None = None  # of the usual marker; until they are known, no spot is split
    sure_odds: float = -np.inf  # from which a spot is hardly ever clutter

    @classmethod
    def learn(cls, detector: Detector, threshold: float, view: View) -> Finder:
        """Look at a few frames for the usual marker, and for the lowest score that lets in little clutter.

        Noise fools a detector in one frame but not in the next, which tells how much clutter there is.
        """
        lenient = cls(detector, LENIENCE * threshold, view)
        sampled = np.unique(np.linspace(0, max(len(view) - 2, 0), SAMPLED_FRAMES).astype(int)).tolist()
        pairs = [[lenient.find(frame) for frame in view.frames(index, index + 2)] for index in sampled]
        rows = np.vstack([pair[0] for pair in pairs])
        if not len(rows):
            return lenient
        steps = np.concatenate([distances(pair[0], pair[-1]).min(axis=1, initial=np.inf) for pair in pairs])
        sure = surest(rows[:, SCORE])
        usual = np.median(rows[sure], axis=0)
        lasting = steps < lenient.diameter / 3 + 1.5 * np.median(steps[sure])
        alike = mass_of(rows[:, LOOKS]) > WHOLE_MARKER * mass_of(usual[LOOKS])
        order = np.argsort(-rows[:, SCORE])
        likely = (lasting & alike)[order]
        flooded = np.cumsum(~likely) > CLUTTER * len(sampled) + np.cumsum(likely) / 4
        sure_odds = min(usual[SCORE], usual[SCORE] / 2)
        lowest = min(rows[order[flooded], SCORE].max(initial=-np.inf), 0.7 * sure_odds)
        return cls(
            detector, max(float(1 / (1 + np.exp(-lowest))), lenient.threshold), view, usual[LOOKS], sure_odds
        )

    @property
    def diameter(self) -> float:
        """The mean of a marker's width and height."""
        return self.detector.appearance.diameter * (1 + self.detector.appearance.aspect) / 2

    def centre(
        self, frame: Array, points: Array, looks: Array | None = None, wanted: Array | None = None
    ) -> Centres:
        marker = self.detector.appearance
        return fit_centres(frame, points, marker.diameter, marker.bright, marker.aspect, looks, wanted)

    def find(self, frame: Array, near: Array | None = None) -> Array:
        """Rows as in `Spots`, from the whole frame or from round the points `near`."""
        found = self.detector.detect(frame, self.threshold, near=near, reach=ATTENTION * self.diameter)
        found = found[self.view.holds(found[:, :2])][:MOST_SPOTS]
        while True:
            fit = self.centre(frame, found[:, :2], self._looks_if_touching(found[:, :2]))
            strayed = np.linalg.norm(fit.points - found[:, :2], axis=1) > 0.7 * self.diameter
            repeated = np.tril(distances(fit.points, fit.points) < RESOLVED * self.diameter, -1).any(axis=1)
            if not repeated.any():
                clear = ~strayed & (fit.significance > FAINTEST)
                clear &= (found[:, 2] >= self.detector.threshold) | self._looks_usual(fit.looks)
                return self._split(frame, _rows(fit, log_odds(found[:, 2]))[clear], fit.residual[clear])
            found = found[~repeated]

    def _looks_usual(self, looks: Array) -> Array:
        """A low score is forgiven in a blob of the usual size, depth and roundness."""
        if self.looks is None:
            return np.ones(len(looks), bool)
        sizes = np.abs(np.log(diameter_of(looks) / diameter_of(self.looks))) < 0.2
        return sizes & (looks[:, 0] > self.looks[0] / 2) & (self._elongation(looks)[0] < ROUND)

    def _elongation(self, looks: Array) -> tuple[Array, Array]:
        aspect = self.detector.appearance.aspect
        length, axes = elongation_of(looks * np.array([1, 1, aspect**0.5, aspect, 1]))
        return length, axes * (1, aspect)

    def _looks_if_touching(self, points: Array) -> Array | None:
        if self.looks is None:
            return None
        touching = (distances(points, points) < 0.7 * self.diameter).sum(axis=1) > 1
        return np.where(touching[:, None], self.looks, np.nan)

    def _split(self, frame: Array, rows: Array, residuals: Array) -> Array:
        """Replace each dark, long spot by two usual markers, if they explain its pixels as well."""
        if self.looks is None:
            return rows
        usual, (length, axes) = mass_of(self.looks), self._elongation(rows[:, LOOKS])
        long = length > LONG + 14 * rows[:, SPREAD] / self.diameter  # Noise alone lengthens a faint spot.
        for spot in np.flatnonzero(long & (mass_of(rows[:, LOOKS]) > MAY_BE_TWO * usual)):
            halves = [spot, len(rows)]
            trial = np.vstack([rows, rows[spot]])
            trial[halves, :2] += np.outer([1, -1], axes[spot] / self.looks[1])
            trial[halves, LOOKS] = self.looks
            wanted = np.bincount(halves) > 0
            fit = self.centre(frame, trial[:, :2], trial[:, LOOKS], wanted)
            masses = mass_of(fit.looks[halves]) / usual
            apart = np.sort(distances(fit.points[halves], fit.points), axis=1)[:, 1]
            if (
                masses.min() > FAINTEST_HALF
                and masses.sum() > BOTH_HALVES
                and (apart > RESOLVED * self.diameter).all()
                and (distances(fit.points[halves], rows[[spot], :2]) < self.diameter).all()
                and fit.residual[halves].mean()
                < (1.1 if masses.min() > WHOLE_MARKER else 0.95) * residuals[spot]
            ):
                trial[halves] = _rows(fit, trial[:, SCORE])[halves]
                rows = trial
        return rows
