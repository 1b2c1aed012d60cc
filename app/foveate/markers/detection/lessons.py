"""What the default network learns from: the videos' own pixels, and synthetic shadows laid on them."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from foveate.arrays import Array
from foveate.markers.detection.appearance import Appearance
from foveate.markers.detection.detector import chances, network_inputs
from foveate.markers.detection.picture import PLACES, Picture, within
from foveate.markers.detection.settings import Box
from foveate.markers.detection.survey import FAINT, clarity
from foveate.markers.detection.synthesis import Stamps
from foveate.nets.layers import Layer
from foveate.nets.losses import cross_entropy
from foveate.nets.training import Batch

SPOTS, PLAIN, STAMPS = 12_000, 4000, 3000  # patches of each kind to draw from
MARKERS, IMPOSTORS, HARD, EASY = 80, 32, 64, 32  # patches of each kind in a batch
DEPTHS = 0.4, 0.75, 1.25, 1.7  # of the usual marker: most lie between the middle two
FLOORS = 0.2, 0.4
CANDIDATES_A_MEGAPIXEL = 1500
SUSPECT = 0.3  # a spot that scores higher may be a real marker, and is no longer taught as background


class Footage(NamedTuple):
    """Frames of one video, and where in them to look."""

    frames: Sequence[Array]
    box: Box | None
    appearance: Appearance


class Lessons:
    """Patches are in marker depths. Real markers hide among the `spots`, which serve as negatives."""

    def __init__(self, footage: Sequence[Footage], seed: int) -> None:
        rng = np.random.default_rng(seed)
        views = [(Picture(frame, each.appearance), each.box) for each in footage for frame in each.frames]
        spots, strengths, plain, floors = zip(
            *(_harvest(*view, len(views), rng) for view in views), strict=True
        )
        self.spots, self.strengths, self.plain = map(np.concatenate, (spots, strengths, plain))
        self.floor = float(np.clip(np.median(floors), *FLOORS))
        stamps = Stamps(PLACES, float(np.mean([each.appearance.flatness for each in footage])), rng)
        self.markers, self.impostors = stamps.markers(STAMPS), stamps.impostors(STAMPS)
        self._teach((clarity(self.spots)[0] < FAINT) | (self.strengths < DEPTHS[0]), self.strengths)

    def revise(self, network: Layer) -> None:
        """Stop teaching the spots that now look like markers, and dwell on those that nearly do."""
        scores = chances(network, self.spots)
        self._teach(scores < SUSPECT, self.strengths + 10 * scores)

    def _teach(self, taught: Array, hardness: Array) -> None:
        self.negatives = np.concatenate([self.spots[taught], self.plain[:EASY]])
        odds = np.r_[np.minimum(hardness[taught], 1) ** 1.5, np.full(len(self.plain[:EASY]), 0.01)]
        self._odds = np.cumsum(odds / odds.sum())

    def draw(self, rng: np.random.Generator, times: int = 1) -> tuple[Array, Array]:
        """Patches, and 1 for each that shows a marker."""
        markers, impostors, hard, easy = (times * count for count in (MARKERS, IMPOSTORS, HARD, EASY))
        spots = self.negatives[np.searchsorted(self._odds[:-1], rng.random(hard))]
        grounds = _pick(self.plain, markers + impostors + easy, rng)
        shadows = np.concatenate([_pick(self.markers, markers, rng), _pick(self.impostors, impostors, rng)])
        depths = np.interp(rng.random(len(shadows)), (0, 0.3, 0.9, 1), DEPTHS).astype(np.float32)
        grounds[: len(shadows)] += shadows * depths[:, None, None]
        patches = np.rot90(np.concatenate([grounds, spots]), rng.integers(4), (1, 2))
        targets = (np.arange(len(patches)) < markers).astype(np.float32)
        return patches[:, ::-1] if rng.integers(2) else patches, targets

    def batches(self, rng: np.random.Generator, times: int = 1) -> list[Batch]:
        patches, targets = self.draw(rng, times)
        return [Batch(network_inputs(patches), partial(cross_entropy, targets[:, None], 1.0))]


def _pick(patches: Array, count: int, rng: np.random.Generator) -> Array:
    return patches[rng.integers(len(patches), size=count)]


def _harvest(
    picture: Picture, box: Box | None, frames: int, rng: np.random.Generator
) -> tuple[Array, Array, Array, float]:
    """One frame's strongest spots, their strengths, plain backgrounds, and a floor that keeps search quick."""
    looks = picture.appearance
    found = picture.candidates(0.03 * looks.depth, box)
    found = found[np.argsort(-found[:, 2])]
    strengths = found[:, 2] / looks.depth
    affordable = strengths[int(CANDIDATES_A_MEGAPIXEL * max(picture.pixels.size / 1e6, 0.5)) :]
    found, strengths = found[: SPOTS // frames], strengths[: SPOTS // frames]
    places = free_places(picture, box, found[strengths > 0.5][:300], PLAIN // frames, rng)
    spots, plain = picture.patches(found) / looks.depth, picture.patches(places) / looks.depth
    return spots, strengths, plain, affordable.max(initial=0)


def free_places(
    picture: Picture, box: Box | None, taken: Array, count: int, rng: np.random.Generator
) -> Array:
    """Up to `count` random points (n, 2) where a marker could show, away from those `taken`.

    A marker cannot show where the picture is already black, and is seldom in the empty beam.
    """
    corner = np.array(picture.pixels.shape[::-1]) - 1
    low, high = np.reshape(box or (0, 0, *corner), (2, 2)).clip(0, corner)
    places = rng.uniform(low, high, (3 * count, 2))
    x, y = places.round().astype(int).T
    level = picture.levels[picture.pixels[y, x]]
    unfit = 2.0 * (level > picture.levels.max() - picture.appearance.depth)
    unfit += 3.0 * within(places, taken, 0.8 * picture.appearance.size.max())
    unfit += 0.6 * (level < level.min() + 0.02 * np.ptp(level)) + rng.random(len(places))
    return places[np.argsort(unfit)[:count]]
