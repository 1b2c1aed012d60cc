"""Finds and centres the markers of one frame. What the detector takes for one may be two."""

from __future__ import annotations

import logging
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from foveate.arrays import Array
from foveate.markers.centring import Centres, attenuation_levels, diameter_of, elongation_of, mass_of
from foveate.markers.detection.picture import distances, sizes_at
from foveate.markers.detection.refine import RESOLVED, WHOLE_MARKER, Fitter, size_class
from foveate.markers.tracking.clip import View
from foveate.markers.tracking.detection.spots import LOOKS, RESIDUAL, SCORE, SPREAD, VAGUE, surest

if TYPE_CHECKING:
    from foveate.markers.detection.detector import Detector

# Of the threshold: the lowest score that counts at all, and that which counts in a blob of any shape.
LENIENCE, CONFIDENT = 0.025, 0.1
UNCROWDED = 30  # markers; among more they overlap and score lower, so the lowest score falls in proportion
CLUTTER = 3  # spots in a frame
LEAST_SIGNIFICANCE = 2.5  # standard errors
MURKY = 2.5  # times the usual residual
DRAGGED = 0.2  # diameters
RIM = 0.85 * np.stack([turn(np.linspace(0, 2 * np.pi, 24, endpoint=False)) for turn in (np.cos, np.sin)], 1)
ROUND = 1.35  # length over width
SAMPLED_FRAMES, MOST_SPOTS = 3, 400
MOST_CLUTTER = 30  # spots in a sampled frame, beyond twice the markers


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
    sizes: Array | None = None  # (k, 5): the usual looks of each size. Until they are known, no spot is split
    sure_odds: float = -np.inf  # from which a spot is hardly ever clutter
    murky: float = np.inf  # the residual that shows something besides markers in the window
    most: int = MOST_SPOTS  # in a frame

    @classmethod
    def learn(cls, detector: Detector, chosen: float | None, view: View) -> Finder:
        """Look at a few frames for the usual marker, and for the lowest score that lets in little clutter.

        Noise fools a detector in one frame but not in the next, which tells how much clutter there is.
        A threshold `chosen` by the user is never exceeded.
        """
        detector = detector if chosen is None else replace(detector, threshold=chosen)
        most = (
            min(2 * detector.appearance.count + MOST_CLUTTER, MOST_SPOTS)
            if detector.appearance.count
            else MOST_SPOTS
        )
        lenience = LENIENCE * UNCROWDED / max(detector.appearance.count, UNCROWDED)
        lenient = cls(detector, lenience * detector.threshold, view, most=most)
        sampled = np.unique(np.linspace(0, max(len(view) - 2, 0), SAMPLED_FRAMES).astype(int)).tolist()
        frames = (list(view.frames(index, index + 2)) for index in sampled)
        pairs = [(lenient.find(pair[0]), lenient._detect(pair[-1])) for pair in frames]
        rows = np.vstack([pair[0] for pair in pairs])
        if not len(rows):
            return replace(lenient, most=MOST_SPOTS)
        steps = np.concatenate([distances(pair[0], pair[-1]).min(axis=1, initial=np.inf) for pair in pairs])
        sizes = detector.appearance.looks.copy()
        size = size_class(rows[:, LOOKS], sizes, detector.appearance.aspect)
        sure, expected = np.zeros(len(rows), bool), detector.appearance.count * len(sampled) // len(sizes)
        for each in np.unique(size):  # The detector is surer of large markers than of small ones.
            sure[size == each] = surest(rows[size == each, SCORE], expected)
        usual = np.array([np.median(rows[sure & (size == each)], axis=0) for each in np.unique(size)])
        sizes[np.unique(size)] = usual[:, LOOKS]
        lasting = steps < lenient.diameter / 3 + 1.5 * np.median(steps[sure])
        alike = mass_of(rows[:, LOOKS]) > WHOLE_MARKER * mass_of(sizes[size])
        order = np.argsort(-rows[:, SCORE])
        likely = (lasting & alike)[order]
        flooded = np.cumsum(~likely) > CLUTTER * len(sampled) + np.cumsum(likely) / 4
        sure_odds = min(usual[:, SCORE].min(), usual[:, SCORE].min() / 2)
        murky = max(MURKY * usual[:, RESIDUAL].max(), sizes[:, 0].max() / 12)
        lowest = min(rows[order[flooded], SCORE].max(initial=-np.inf), 0.7 * sure_odds)
        threshold = float(
            np.clip(1 / (1 + np.exp(-lowest)), lenient.threshold, 1 if chosen is None else chosen)
        )
        logging.getLogger(__name__).info(
            "Camera %d: keeping spots that score %.2f or more, since lower scores let in much clutter",
            detector.view + 1,
            threshold,
        )
        return cls(detector, threshold, view, sizes, sure_odds, murky)

    @property
    def looks(self) -> Array | None:
        """Those of the commonest size of marker."""
        return None if self.sizes is None else self.sizes[0]

    @cached_property
    def fitter(self) -> Fitter:
        marker = self.detector.appearance
        return Fitter(marker, marker.looks if self.sizes is None else self.sizes)

    @cached_property
    def diameter(self) -> float:
        """The mean of a marker's width and height. Of several sizes, that between the extremes."""
        means = [each.size.mean() for each in self.detector.appearance.sizes]
        return float(np.sqrt(min(means) * max(means)))

    def centre(
        self, frame: Array, points: Array, looks: Array | None = None, wanted: Array | None = None
    ) -> Centres:
        return self.fitter.centre(frame, points, looks, wanted)

    def find(self, frame: Array, near: Array | None = None, reach: float = 0.0) -> Array:
        """Rows as in `Spots`, from the whole frame or from within `reach` pixels of the points `near`."""
        found = self._detect(frame, near, reach)
        while True:
            fit = self.fitter.centre_all(frame, found[:, :2])
            same = distances(fit.points, fit.points) < RESOLVED * self.diameter
            if np.count_nonzero(same) <= len(same):
                return self._vet(frame, found, fit)
            found = found[~np.tril(same, -1).any(axis=1)]

    def _detect(self, frame: Array, near: Array | None = None, reach: float = 0.0) -> Array:
        found = self.detector.detect(frame, self.threshold, near=near, reach=reach)
        return found[self.view.holds(found[:, :2])][: self.most]

    def dragged(self, fit: Centres, starts: Array) -> Array:
        """The fits that slid onto something that is no marker, such as a wire."""
        moved = np.linalg.norm(fit.points - starts, axis=1) > DRAGGED * self.diameter
        return moved & (fit.residual > self.murky)

    def _vet(self, frame: Array, found: Array, fit: Centres) -> Array:
        """Drop what the fit does not confirm, and split what it shows to be two."""
        moved = np.hypot(*(fit.points - found[:, :2]).T) / self.diameter
        dragged, kept = self.dragged(fit, found[:, :2]), found[:, 2] >= CONFIDENT * self.detector.threshold
        if not kept.all():
            kept |= self._looks_usual(fit.looks)
        kept &= ((moved < 0.7) | dragged) & (fit.significance > LEAST_SIGNIFICANCE)
        whole = _rows(fit, log_odds(found[:, 2]))[kept]
        rows = whole
        if self.sizes is not None:
            fit, origins = self.fitter.split(frame, fit[kept], self.murky)
            rows = _rows(fit, whole[origins, SCORE])
        starts, dragged = found[kept, :2], dragged[kept]
        for spot in np.flatnonzero(
            (rows[: len(whole)] == whole).all(axis=1) & (whole[:, RESIDUAL] > self.murky)
        ):
            beside = self._centre_beside_wire(frame, starts[spot], np.delete(rows, spot, axis=0))
            if beside is not None:
                rows[spot] = _rows(beside, np.full(len(beside.points), rows[spot, SCORE]))[0]
            elif dragged[spot]:  # The detector's position is then better, but too rough to measure.
                rows[spot, :2], rows[spot, SPREAD] = starts[spot], 2 * VAGUE * self.diameter
        return rows

    def _centre_beside_wire(self, frame: Array, start: Array, others: Array) -> Centres | None:
        """Fit a usual marker (the first centre) with a free blob wherever something dark leaves its rim."""
        if self.sizes is None:
            return None
        size = int(sizes_at(frame, self.detector.appearance, start[None])[0])
        marker, usual = self.detector.appearance.sizes[size], self.sizes[size]
        rim = start + RIM * marker.size
        x, y = rim.round().astype(int).clip(0, np.array(frame.shape[::-1]) - 1).T
        dark = attenuation_levels(frame, marker.bright)[frame[y, x]]
        dark = (np.roll(dark, 1) + dark + np.roll(dark, -1)) / 3
        peaks = (dark >= np.roll(dark, 1)) & (dark > np.roll(dark, -1))
        peaks &= dark > np.quantile(dark, 0.25) + usual[0] / 4
        peaks &= distances(rim, others).min(axis=1, initial=np.inf) > 0.6 * self.diameter
        if not 0 < peaks.sum() <= 3:
            return None
        points = np.vstack([start, rim[peaks], others[:, :2]])
        looks = np.vstack([usual, np.full((peaks.sum(), 5), np.nan), self.fitter.usual(others[:, LOOKS])])
        fit = self.centre(frame, points, looks, np.arange(len(points)) == 0)
        near = np.linalg.norm(fit.points[0] - start) < 0.45 * self.diameter
        whole = mass_of(fit.looks[0]) > WHOLE_MARKER * mass_of(usual)
        return fit if near and whole and fit.residual[0] < self.murky else None

    def _looks_usual(self, looks: Array) -> Array:
        """A low score is forgiven in a blob of the usual size, depth and roundness."""
        if self.sizes is None:
            return np.ones(len(looks), bool)
        usual, length = self.fitter.usual(looks), elongation_of(looks, self.detector.appearance.aspect)[0]
        as_wide = np.abs(np.log(diameter_of(looks) / diameter_of(usual))) < 0.2
        return as_wide & (looks[:, 0] > usual[:, 0] / 2) & (length < ROUND)
