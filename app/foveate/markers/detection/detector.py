"""A trained detector, and the default one: a cheap filter proposes candidates and a network judges them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from foveate.arrays import Array
from foveate.markers.detection.appearance import Appearance
from foveate.markers.detection.picture import PLACES, SIDE, Picture, distances, inside, ring_level
from foveate.markers.detection.refine import refine
from foveate.markers.detection.settings import Box, Method
from foveate.nets.layers import Layer, sigmoid

PATCHES_AT_ONCE = 4096
UNLIKELY = 0.02  # a score
SAME_MARKER = 0.45  # diameters
PRINTED_DEPTH = 2.2  # times a marker's: a spot so deep, and wholly black, is lettering
_MIDDLE = (np.hypot(*np.meshgrid(PLACES, PLACES)) < 1.1).ravel()
_MEAN_OF_MIDDLE = (_MIDDLE / _MIDDLE.sum()).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Detector(ABC):
    """Finds markers in a frame (rows, columns) of uint8 or uint16. Safe to use from any thread."""

    method: Method
    network: Layer
    appearances: tuple[Appearance, ...]  # one for each video that it learnt from
    threshold: float
    view: int = 0

    @property
    def appearance(self) -> Appearance:
        return self.appearances[min(self.view, len(self.appearances) - 1)]

    @property
    def lowest_score(self) -> float:
        return 0.0

    @property
    def highest_score(self) -> float:
        return 1.0

    def for_view(self, view: int) -> Self:
        """The same detector, set for the markers as that camera shows them."""
        return replace(self, view=view)

    def detect(
        self,
        frame: Array,
        threshold: float | None = None,
        near: Array | None = None,
        reach: float = 0.0,
        box: Box | None = None,
    ) -> Array:
        """(n, 3) x, y and score, best first. Positions are good to about half a pixel; see `centres`.

        A threshold of 0 keeps every candidate. With `near` (m, 2), only the places within `reach`
        pixels of those points are searched.
        """
        if near is not None:
            near = near[np.isfinite(near).all(axis=1)]
        found = self._search(frame, near, reach, box)
        found = found[found[:, 2] >= (self.threshold if threshold is None else threshold)]
        found = found[inside(found, box)] if box else found
        return found[np.argsort(-found[:, 2], kind="stable")]

    @abstractmethod
    def _search(self, frame: Array, near: Array | None, reach: float, box: Box | None) -> Array:
        """Every candidate, with its score."""

    @abstractmethod
    def score(self, frame: Array, points: Array) -> Array:
        """From 0 to 1, how much each of `points` (n, 2) looks like the centre of a marker."""

    @abstractmethod
    def response(self, frame: Array) -> Array:
        """The scores as a picture of the frame's shape."""

    @abstractmethod
    def centres(self, frame: Array, found: Array) -> Array:
        """The detections `found`, with positions to a fraction of a pixel."""


@dataclass(frozen=True, eq=False)
class CandidateDetector(Detector):
    floor: float = 0.25  # the weakest candidate, as a share of a marker's depth

    def _search(self, frame: Array, near: Array | None, reach: float, box: Box | None) -> Array:
        each = [self._candidates(Picture(frame, size), near, reach, box) for size in self.appearance.scales]
        if len(each) == 1:
            return each[0][:, [0, 1, 3]]
        # A marker may be a candidate at several sizes. It is strongest at its own.
        found, sizes = np.vstack(each), np.repeat(np.arange(len(each)), list(map(len, each)))
        radii = SAME_MARKER * np.array([each.diameter for each in self.appearance.scales])[sizes]
        merit, likely = found[:, 2] * found[:, 3], found[:, 3] > UNLIKELY
        rivals, radii, merit, sizes = found[likely], radii[likely], merit[likely], sizes[likely]
        beaten = (merit[:, None] < merit) & (sizes[:, None] != sizes)
        beaten &= distances(rivals, rivals) < np.maximum(radii[:, None], radii)
        return np.vstack([rivals[~beaten.any(axis=1)], found[~likely]])[:, [0, 1, 3]]

    def _candidates(self, picture: Picture, near: Array | None, reach: float, box: Box | None) -> Array:
        """(n, 4) x, y, strength and score."""
        floor = self.floor * picture.appearance.depth
        found = (
            picture.candidates(floor, box) if near is None else picture.candidates_near(floor, near, reach)
        )
        return np.column_stack([found, self._classify(picture, found)])

    def score(self, frame: Array, points: Array) -> Array:
        known, scores = np.isfinite(points[:, :2]).all(axis=1), np.zeros(len(points))
        each = [self._classify(Picture(frame, size), points[known]) for size in self.appearance.scales]
        scores[known] = np.max(each, axis=0)
        return scores

    def _classify(self, picture: Picture, points: Array) -> Array:
        scores = np.empty(len(points))
        for start in range(0, len(points), PATCHES_AT_ONCE):
            part = slice(start, start + PATCHES_AT_ONCE)
            patches = picture.patches(points[part]) / picture.appearance.depth
            scores[part] = chances(self.network, patches)
            if len(black := np.flatnonzero(picture.is_ink(points[part]))):
                depths = patches[black, SIDE // 2, SIDE // 2] - ring_level(patches[black], 0.25)
                scores[start + black[depths > PRINTED_DEPTH]] = 0
        return scores

    def response(self, frame: Array) -> Array:
        """The network sees only candidates, so each is drawn as a disc of its score."""
        found, response = self.detect(frame, 0.002), np.zeros(frame.shape, np.float32)
        reach = np.arange(-int(self.appearance.size.max()), int(self.appearance.size.max()) + 1)
        disc = np.stack(np.meshgrid(reach, reach), axis=-1).reshape(-1, 2)
        disc = disc[np.linalg.norm(disc / self.appearance.size, axis=1) <= 0.5]
        x, y = (found[:, None, :2].round().astype(int) + disc).clip(0, np.array(frame.shape[::-1]) - 1).T
        np.maximum.at(response, (y, x), np.broadcast_to(found[:, 2], x.shape).astype(np.float32))
        return response

    def centres(self, frame: Array, found: Array) -> Array:
        """Fits the marker model, and parts merged markers. A rejected candidate stays where it is."""
        likely = found[:, 2] >= min(self.threshold, UNLIKELY)
        found = np.concatenate([refine(frame, self.appearance, found[likely]), found[~likely]])
        return found[np.argsort(-found[:, 2], kind="stable")]


def network_inputs(patches: Array) -> Array:
    """Patches (n, SIDE, SIDE) in marker depths, freed of their brightness and of extremes."""
    flat = patches.reshape(-1, SIDE * SIDE)
    inputs = flat - (flat @ _MEAN_OF_MIDDLE)[:, None]
    inputs *= 2
    return np.arcsinh(inputs, out=inputs)


def chances(network: Layer, patches: Array) -> Array:
    """That each patch shows a marker."""
    # In double precision, so that the scores of clear markers do not all round to 1.
    return sigmoid(network(network_inputs(patches))[:, 0].astype(float))
