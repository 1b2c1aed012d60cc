"""Finds and centres the markers of one frame. What the detector takes for one may be two."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from foveate.arrays import Array
from foveate.markers.centring import Centres, fit_centres
from foveate.markers.tracking.clip import View
from foveate.markers.tracking.spots import LOOKS, RESOLVED, SCORE, SPREAD, elongation_of, mass_of, surest

if TYPE_CHECKING:
    from foveate.markers.detection.detector import Detector

ATTENTION = 4.0  # diameters round each known spot
LENIENCE = 0.02  # of the threshold
CLUTTER = 5  # spots in a frame, unlike the markers, that a lower threshold may let in
FAINTEST = 2.5  # standard errors
SAMPLED_FRAMES, MOST_SPOTS = 3, 400
MAY_BE_TWO, LONG = 1.1, 1.17  # times the usual attenuation, and length over width
WHOLE_MARKER = 0.68  # of the usual attenuation; the halves of one blurred marker have less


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

    @classmethod
    def learn(cls, detector: Detector, threshold: float, view: View) -> Finder:
        """A track is held to `threshold`, but single spots may score less, unless that floods the frame."""
        lenient = cls(detector, LENIENCE * threshold, view)
        sampled = np.unique(np.linspace(0, len(view) - 1, SAMPLED_FRAMES).astype(int))
        rows = np.vstack([lenient.find(view.frame(index)) for index in sampled.tolist()])
        if not len(rows):
            return lenient
        rows = rows[np.argsort(-rows[:, SCORE])]
        usual = np.median(rows[surest(rows[:, SCORE])], axis=0)
        alike = (mass_of(rows[:, LOOKS]) > WHOLE_MARKER * mass_of(usual[LOOKS])) & (
            rows[:, SPREAD] < 2 * usual[SPREAD]
        )
        flooded = np.cumsum(~alike) > CLUTTER * len(sampled) + np.cumsum(alike) / 4
        lowest = 1 / (1 + np.exp(-rows[flooded, SCORE].max(initial=-np.inf)))
        return cls(detector, float(np.clip(lowest, lenient.threshold, threshold)), view, usual[LOOKS])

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
                return self._split(frame, _rows(fit, log_odds(found[:, 2]))[clear], fit.residual[clear])
            found = found[~repeated]

    def _looks_if_touching(self, points: Array) -> Array | None:
        if self.looks is None:
            return None
        touching = (distances(points, points) < 0.7 * self.diameter).sum(axis=1) > 1
        return np.where(touching[:, None], self.looks, np.nan)

    def _split(self, frame: Array, rows: Array, residuals: Array) -> Array:
        """Replace each dark, long spot by two usual markers, if they explain its pixels as well."""
        if self.looks is None:
            return rows
        usual, aspect = mass_of(self.looks), self.looks[1] / self.looks[3]
        round_again = rows[:, LOOKS] * np.array([1, 1, aspect**0.5, aspect, 1])
        length, axes = elongation_of(round_again)
        for spot in np.flatnonzero((mass_of(rows[:, LOOKS]) > MAY_BE_TWO * usual) & (length > LONG)):
            halves = [spot, len(rows)]
            trial = np.vstack([rows, rows[spot]])
            trial[halves, :2] += np.outer([1, -1], axes[spot] * (1, aspect) / self.looks[1])
            trial[halves, LOOKS] = self.looks
            fit = self.centre(frame, trial[:, :2], trial[:, LOOKS], np.isin(np.arange(len(trial)), halves))
            apart = np.sort(distances(fit.points[halves], fit.points), axis=1)[:, 1]
            if (
                (mass_of(fit.looks[halves]) > WHOLE_MARKER * usual).all()
                and (apart > RESOLVED * self.diameter).all()
                and (distances(fit.points[halves], rows[[spot], :2]) < self.diameter).all()
                and fit.residual[halves].mean() < 1.1 * residuals[spot]
            ):
                trial[halves] = _rows(fit, trial[:, SCORE])[halves]
                rows = trial
        return rows
