"""Works out which blob is which bead: from four beads outwards, as far as each next one is certain."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, permutations, product

import numpy as np
from scipy.spatial import KDTree

from foveate.arrays import Array
from foveate.markers.calibration.target import FEWEST_BEADS, Target, is_flat
from foveate.markers.calibration.view import INTENSIFIER_FIELDS, NO_FIELDS, USUAL_POWER, View
from foveate.progress import Progress

ODD_BLOBS, OTHER_BLOBS, GROWN_GUESSES = 16, 150, 24
GATE = 3.5  # standard deviations
TOUCHING = 1.25  # diameters between the centres of beads whose shadows merge


@dataclass(frozen=True)
class Match:
    view: View
    blob_of: Array  # for each bead its blob, or -1

    @property
    def count(self) -> int:
        return int((self.blob_of >= 0).sum())


@dataclass(frozen=True)
class Matcher:
    """`centres` are the blobs, already undistorted if `is_undistorted`."""

    target: Target
    centres: Array
    diameter: float
    size: tuple[int, int]
    is_undistorted: bool

    def from_picks(self, picks: Mapping[int, Array], is_mirrored: bool) -> Match | None:
        """From the pixels of four or more beads. Where they contradict `is_mirrored`, they win."""
        beads, seen = np.array(list(picks)), np.array(list(picks.values()), float)
        plain, mirrored = (self._grow(beads, seen, sign * USUAL_POWER) for sign in (1, -1))
        likely, other = (mirrored, plain) if is_mirrored else (plain, mirrored)
        best = likely if likely.count >= 0.9 * other.count else other
        misses = np.linalg.norm(best.view.pixels()[beads] - seen, axis=1)
        return best if self._is_sound(best) and misses.max() < 2 * self.diameter else None

    def from_shapes(self, oddness: Array, is_mirrored: bool, progress: Progress) -> Match | None:
        """From the specially shaped beads, if they leave just one way to see the object.

        A cube looks the same from 24 sides, so fitting well is no proof. The shaped beads must fall on
        odd blobs that no overlap of plain beads explains, and do so in no other pose.
        """
        fours = (np.array(four) for four in combinations(self.target.references, 4))
        beads = next((four for four in fours if not is_flat(self.target.beads[four])), None)
        odd = np.argsort(-oddness)[: min(ODD_BLOBS, int((oddness > 1).sum()))]
        if beads is None or len(odd) < 3:
            return None
        power = -USUAL_POWER if is_mirrored else USUAL_POWER
        for stage, (guesses, needed) in enumerate([(_all_odd(odd), 2), (_one_plain(odd, oddness), 3)]):
            likely = self._likeliest(beads, guesses, power)
            steps = progress.part(stage / 2, stage / 2 + 0.5).each(list(likely), "Matching the beads")
            matches = [self._grow(beads, self.centres[guess], power) for guess in steps]
            matches = [m for m in matches if self._is_sound(m) and m.view.is_mirrored == is_mirrored]
            if match := self._only_one(matches, oddness, needed):
                return match
        return None

    @property
    def _noise(self) -> float:
        return max(0.1 * self.diameter, 1.0)

    @cached_property
    def _points(self) -> Array:
        return self.target.beads - self.target.beads.mean(axis=0)

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.centres)

    def _affine(self, beads: Array, seen: Array, power: float) -> Array:
        """Parallel projections (m, 2, 4) through `seen` (m, k, 2), less the perspective of `power`."""
        inverse, middle = (
            np.linalg.pinv(np.c_[self._points[beads], np.ones(len(beads))]),
            np.array(self.size) / 2,
        )
        affine = (inverse @ seen).swapaxes(1, 2)
        for _ in range(2):
            depths = self._depths(affine, power)[:, beads, None]
            affine = (inverse @ ((seen - middle) * depths + middle)).swapaxes(1, 2)
        return affine

    def _depths(self, affine: Array, power: float) -> Array:
        axis = np.cross(affine[:, 0, :3], affine[:, 1, :3])
        axis /= np.sqrt(np.linalg.norm(axis, axis=1, keepdims=True) + 1e-12)
        return np.maximum(1 + axis @ self._points.T * power * 2 / max(self.size), 0.1)

    def _likeliest(self, beads: Array, guesses: Array, power: float) -> Array:
        """The guesses, each four blobs, that make a camera with square pixels and put most beads on blobs."""
        inverse = np.linalg.inv(np.c_[self._points[beads], np.ones(4)])[:3]
        rows = (self.centres @ [1, 1j])[guesses] @ inverse.T
        skew = np.abs((rows**2).sum(axis=1)) / ((np.abs(rows) ** 2).sum(axis=1) + 1e-12)
        guesses = guesses[np.argsort(skew)[: min(int((skew < 0.3).sum()), 12_000)]]
        affine, middle = self._affine(beads, self.centres[guesses], power), np.array(self.size) / 2
        flat = self._points @ affine[..., :3].swapaxes(1, 2) + affine[:, None, :, 3] - middle
        distances, blobs = self._tree.query(flat / self._depths(affine, power)[..., None] + middle)
        # Each blob counts once, or shrinking the object onto a few blobs would score best.
        closeness = np.zeros((len(guesses), len(self.centres)))
        near = np.exp(-((distances / (1.5 * self.diameter)) ** 2))
        np.maximum.at(closeness, (np.arange(len(guesses))[:, None], blobs), near)
        return guesses[np.argsort(-closeness.sum(axis=1))[:GROWN_GUESSES]]

    def _grow(self, beads: Array, seen: Array, power: float) -> Match:
        view = View.start(self.size, self._points, self._affine(beads, seen[None], power)[0], power)
        view = view.with_fields(NO_FIELDS if self.is_undistorted else INTENSIFIER_FIELDS)
        view, doubt = view.fitted(beads, seen, 2.5 * self._noise)
        match = self._spread(view, doubt, beads, seen)
        if self._is_sound(match):
            return match
        return max(match, self._spread(*self._settle(view), beads, seen), key=lambda each: each.count)

    def _spread(self, view: View, doubt: Array, beads: Array, seen: Array) -> Match:
        noise, blob_of = self._noise, np.full(len(self._points), -1)
        for _ in range(16):
            before, blob_of = blob_of, self._certain(view, doubt + noise**2 * np.eye(2), (blob_of >= 0).sum())
            found = np.flatnonzero(blob_of >= 0)
            if (before == blob_of).all():
                break
            noises = np.r_[np.full(len(beads), 2.5 * noise), np.full(len(found), noise)]
            view, doubt = view.fitted(
                np.r_[beads, found], np.r_[seen, self.centres[blob_of[found]]], noises, 2
            )
        misses = np.linalg.norm(view.pixels() - self.centres[blob_of], axis=1)
        return Match(view, np.where(misses < 2.5 * noise, blob_of, -1))

    def _settle(self, view: View) -> tuple[View, Array]:
        """Seen face on, beads line up in tight rows and none is certain. Draw each to its nearest blob."""
        for noise in self._noise * np.geomspace(6, 1, 10):
            pixels = view.pixels()
            beads = np.r_[np.arange(len(pixels)), KDTree(pixels).query(self.centres)[1]]
            seen = np.r_[self.centres[self._tree.query(pixels)[1]], self.centres]
            view, doubt = view.fitted(beads, seen, noise, 2)
        return view, doubt

    def _certain(self, view: View, doubt: Array, known: int) -> Array:
        """The blob of each bead that has exactly one where it is expected, the surest beads first."""
        offsets = self.centres - view.pixels()[:, None]
        inside = ((offsets @ np.linalg.inv(doubt)) * offsets).sum(axis=2) < GATE**2
        is_single = inside.sum(axis=1) == 1
        order = np.argsort(np.where(is_single, np.linalg.det(doubt), np.inf))[: 8 + 3 * known // 2]
        order = order[is_single[order]]
        blobs = inside[order].argmax(axis=1)
        is_alone = np.bincount(blobs, minlength=1)[blobs] == 1
        blob_of = np.full(len(doubt), -1)
        blob_of[order[is_alone]] = blobs[is_alone]
        return blob_of

    def _is_sound(self, match: Match) -> bool:
        """Whether it explains most of the blobs, or most of the beads."""
        enough = max(FEWEST_BEADS, 0.6 * min(len(self.centres), len(self._points)))
        return match.count >= enough and not is_flat(self._points[match.blob_of >= 0])

    def _only_one(self, matches: list[Match], oddness: Array, needed: int) -> Match | None:
        most = max((match.count for match in matches), default=0)
        rivals = [(self._evidence(match, oddness), match) for match in matches if match.count >= 0.9 * most]
        if not rivals:
            return None
        evidence, best = max(rivals, key=lambda rival: (rival[0], rival[1].count))
        for other_evidence, other in rivals:
            apart = np.median(np.linalg.norm(other.view.pixels() - best.view.pixels(), axis=1))
            if other_evidence >= evidence and apart > self.diameter:
                return None
        return best if evidence >= needed else None

    def _evidence(self, match: Match, oddness: Array) -> int:
        """How many shaped beads lie on odd blobs with no other bead touching, less the odd ones left over."""
        pixels = match.view.pixels()
        is_alone = KDTree(pixels).query(pixels, 2)[0][:, 1] > TOUCHING * self.diameter
        distances, blobs = self._tree.query(pixels)
        is_odd = is_alone & (distances < self.diameter) & (oddness[blobs] > 1)
        shaped = list(self.target.references)
        unexplained = np.delete(is_odd & (oddness[blobs] > 2.5), shaped).sum()
        return int(is_odd[shaped].sum() - unexplained)


def _all_odd(odd: Array) -> Array:
    """Two of the shapes may touch, and so be one blob."""
    return np.array([four for four in product(odd.tolist(), repeat=4) if len(set(four)) >= 3])


def _one_plain(odd: Array, oddness: Array) -> Array:
    """A round reference as small as a bead looks like one, so any blob may be the fourth."""
    threes, plain = np.array(list(permutations(odd[:10], 3))), np.argsort(-oddness)[len(odd) : OTHER_BLOBS]
    three, one = np.repeat(threes, len(plain), axis=0), np.tile(plain, len(threes))
    return np.concatenate([np.insert(three, place, one, axis=1) for place in range(4)])
