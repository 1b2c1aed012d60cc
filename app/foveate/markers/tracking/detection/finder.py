"""Finds and centres the markers of one frame. What the detector takes for one may be two."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from foveate.arrays import Array
from foveate.markers.centring import Centres, attenuation_levels, diameter_of, fit_centres
from foveate.markers.detection.picture import distances
from foveate.markers.tracking.clip import View
from foveate.markers.tracking.detection.spots import (
    LOOKS,
    RESIDUAL,
    RESOLVED,
    SCORE,
    SPREAD,
    VAGUE,
    elongation_of,
    mass_of,
    surest,
)

if TYPE_CHECKING:
    from foveate.markers.detection.detector import Detector

ATTENTION = 4.0  # diameters round each known spot
LENIENCE = 0.05  # of the threshold
CLUTTER = 3  # spots in a frame
FAINTEST = 2.5  # standard errors
MURKY = 2.5  # times the usual residual
DRAGGED = 0.2  # diameters
RIM = 0.85 * np.stack([turn(np.linspace(0, 2 * np.pi, 24, endpoint=False)) for turn in (np.cos, np.sin)], 1)
ROUND = 1.35  # length over width
SAMPLED_FRAMES, MOST_SPOTS = 3, 400
MAY_BE_TWO, LONG = 1.15, 1.1  # times the usual attenuation, and length over width
# In units of the usual marker's attenuation, which scattered rays lower in dark places:
WHOLE_MARKER, FAINTEST_HALF, BOTH_HALVES = 0.68, 0.45, 1.25


def log_odds(scores: Array) -> Array:
    chances = scores.clip(1e-9, 1 - 1e-9)
    return np.log(chances / (1 - chances))


def _rows(fit: Centres, scores: Array) -> Array:
    return np.column_stack([fit.points, scores, fit.spread, fit.looks, fit.residual]).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Finder:
    detector: Detector
    threshold: float
    view: View
    looks: Array | None = None  # of the usual marker; until they are known, no spot is split
    sure_odds: float = -np.inf  # from which a spot is hardly ever clutter
    murky: float = np.inf  # the residual that shows something besides markers in the window

    @classmethod
    def learn(cls, detector: Detector, chosen: float | None, view: View) -> Finder:
        """Look at a few frames for the usual marker, and for the lowest score that lets in little clutter.

        Noise fools a detector in one frame but not in the next, which tells how much clutter there is.
        A threshold `chosen` by the user is never exceeded.
        """
        detector = detector if chosen is None else replace(detector, threshold=chosen)
        lenient = cls(detector, LENIENCE * detector.threshold, view)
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
        murky = max(MURKY * usual[RESIDUAL], usual[LOOKS][0] / 12)
        lowest = min(rows[order[flooded], SCORE].max(initial=-np.inf), 0.7 * sure_odds)
        threshold = float(
            np.clip(1 / (1 + np.exp(-lowest)), lenient.threshold, 1 if chosen is None else chosen)
        )
        return cls(detector, threshold, view, usual[LOOKS], sure_odds, murky)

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
            repeated = np.tril(distances(fit.points, fit.points) < RESOLVED * self.diameter, -1).any(axis=1)
            if not repeated.any():
                return self._vet(frame, found, fit)
            found = found[~repeated]

    def dragged(self, fit: Centres, starts: Array) -> Array:
        """The fits that slid onto something that is no marker, such as a wire."""
        moved = np.linalg.norm(fit.points - starts, axis=1) > DRAGGED * self.diameter
        return moved & (fit.residual > self.murky)

    def _vet(self, frame: Array, found: Array, fit: Centres) -> Array:
        """Drop what the fit does not confirm, and split what it shows to be two."""
        confident, dragged = found[:, 2] >= self.detector.threshold, self.dragged(fit, found[:, :2])
        stayed = np.linalg.norm(fit.points - found[:, :2], axis=1) < 0.7 * self.diameter
        kept = (stayed | dragged) & (fit.significance > FAINTEST) & (confident | self._looks_usual(fit.looks))
        whole = _rows(fit, log_odds(found[:, 2]))[kept]
        rows = self._split(frame, whole)
        starts, dragged = found[kept, :2], dragged[kept]
        for spot in np.flatnonzero(
            (rows[: len(whole)] == whole).all(axis=1) & (whole[:, RESIDUAL] > self.murky)
        ):
            beside = self.centre_beside_wire(frame, starts[spot], np.delete(rows[:, :2], spot, axis=0))
            if beside is not None:
                rows[spot] = _rows(beside, np.full(len(beside.points), rows[spot, SCORE]))[0]
            elif dragged[
                spot
            ]:  # The detector's position is then the better, but too rough for a measurement.
                rows[spot, :2], rows[spot, SPREAD] = starts[spot], 2 * VAGUE * self.diameter
        return rows

    def centre_beside_wire(self, frame: Array, start: Array, others: Array) -> Centres | None:
        """Fit a usual marker (the first centre) with a free blob wherever something dark leaves its rim."""
        if self.looks is None:
            return None
        marker = self.detector.appearance
        rim = start + RIM * marker.size
        x, y = rim.round().astype(int).clip(0, np.array(frame.shape[::-1]) - 1).T
        dark = attenuation_levels(frame, marker.bright)[frame[y, x]]
        dark = (np.roll(dark, 1) + dark + np.roll(dark, -1)) / 3
        peaks = (dark >= np.roll(dark, 1)) & (dark > np.roll(dark, -1))
        peaks &= dark > np.quantile(dark, 0.25) + self.looks[0] / 4
        peaks &= distances(rim, others).min(axis=1, initial=np.inf) > 0.6 * self.diameter
        if not 0 < peaks.sum() <= 3:
            return None
        points = np.vstack([start, rim[peaks], others])
        looks = np.tile(self.looks, (len(points), 1))
        looks[1 : 1 + peaks.sum()] = np.nan
        fit = self.centre(frame, points, looks, np.arange(len(points)) == 0)
        near = np.linalg.norm(fit.points[0] - start) < 0.45 * self.diameter
        whole = mass_of(fit.looks[0]) > WHOLE_MARKER * mass_of(self.looks)
        return fit if near and whole and fit.residual[0] < self.murky else None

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

    def _split(self, frame: Array, rows: Array) -> Array:
        """Replace each dark, long spot by two usual markers, if they explain its pixels as well."""
        if self.looks is None:
            return rows
        usual, (length, axes) = mass_of(self.looks), self._elongation(rows[:, LOOKS])
        long = length > LONG + 14 * rows[:, SPREAD] / self.diameter  # Noise alone lengthens a faint spot.
        for spot in np.flatnonzero(long & (mass_of(rows[:, LOOKS]) > MAY_BE_TWO * usual)):
            halves = [int(spot), len(rows)]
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
                < (1.1 if masses.min() > WHOLE_MARKER else 0.95) * rows[spot, RESIDUAL]
                and fit.residual[halves].mean() < self.murky
            ):
                trial[halves] = _rows(fit, trial[:, SCORE])[halves]
                rows = trial
        return rows
