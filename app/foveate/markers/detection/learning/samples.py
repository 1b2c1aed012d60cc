"""What the default network learns from: the videos' own pixels, and synthetic shadows laid on them."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from foveate.arrays import Array
from foveate.markers.detection.appearance import Appearance
from foveate.markers.detection.detector import chances, network_inputs
from foveate.markers.detection.learning.survey import FAINT, clarity
from foveate.markers.detection.learning.synthesis import Stamps
from foveate.markers.detection.picture import PLACES, Picture, within
from foveate.markers.detection.settings import Box
from foveate.nets.layers import Layer
from foveate.nets.losses import cross_entropy
from foveate.nets.training import Batch
from foveate.threads import in_parallel

SPOTS, PLAIN, STAMPS = 12_000, 4000, 3000  # patches of each kind to draw from
MARKERS, IMPOSTORS, HARD, EASY = 96, 60, 52, 20  # patches of each kind in a batch
HELD_OUT, VALIDATION_BATCHES = 10, 4  # every tenth patch is never learnt from
DRAWN_TOGETHER = 5  # batches
DEPTHS = 0.4, 0.75, 1.25, 1.7  # of the usual marker: most lie between the middle two
FLOORS = 0.2, 0.4
CANDIDATES_A_MEGAPIXEL = 1500
WEAK = 0.45  # of a marker's depth. At first only weaker spots are taught, since no marker is among them
SURE, SUSPECT = 0.995, 0.1  # scores
SPARED = 1.5  # times the number of sure markers: so many suspects are never taught as background
ACCEPTED = 1.2  # times that number: about so many spots pass the threshold in the end
UNSURE_SPARED, UNSURE_ACCEPTED = 3, 1  # more of either in each frame, for markers too faint to be sure of
MOST_CAUTION = 3.5  # in log odds


class Footage(NamedTuple):
    """Frames of one video, and where in them to look."""

    frames: Sequence[Array]
    box: Box | None
    appearance: Appearance


class Sampler:
    """Patches are in marker depths. Real markers hide among the `spots`, which serve as negatives."""

    def __init__(self, footage: Sequence[Footage], seed: int) -> None:
        rng = np.random.default_rng(seed)
        views = [
            (Picture(frame, size), each.box)
            for each in footage
            for frame in each.frames
            for size in each.appearance.scales
        ]
        stamps = Stamps(PLACES, float(np.mean([each.appearance.flatness for each in footage])), rng)
        jobs: list[Callable[[], Any]] = [lambda: (stamps.markers(STAMPS), stamps.impostors(STAMPS))]
        jobs += [partial(_harvest, *view, len(views), rng.spawn(1)[0]) for view in views]
        (self.markers, self.impostors), *harvests = in_parallel(lambda job: job(), jobs)
        spots, strengths, plain, floors = zip(*harvests, strict=True)
        self.spots, self.strengths, self.plain = map(np.concatenate, (spots, strengths, plain))
        is_finest = [
            any(each.appearance.scales[0] is view.appearance for each in footage) for view, _ in views
        ]
        self.floor = float(np.clip(np.median(np.array(floors)[is_finest]), *FLOORS))  # Noise is fine-grained.
        self._surveyed = sum(len(each.frames) * each.appearance.count for each in footage)
        self._frames = sum(len(each.frames) for each in footage)
        self.clear = clarity(self.spots)[0] > FAINT
        self._teach((self.strengths < WEAK) & ~self.clear, self.strengths)

    def revise(self, network: Layer) -> None:
        """Teach all spots but the few that look most like markers, and dwell on those that nearly do."""
        scores, likely = self._rate(network)
        rank = np.argsort(np.argsort(-scores))
        self._teach(
            (scores < SUSPECT) | (rank >= SPARED * likely + UNSURE_SPARED * self._frames),
            self.strengths + 3 * scores,
        )

    def caution(self, network: Layer) -> float:
        """What to take off the logits, since markers are far rarer among spots than in a batch."""
        scores, likely = self._rate(network)
        doubtful = (
            np.sort(scores)[::-1][int(ACCEPTED * likely) + UNSURE_ACCEPTED * self._frames :]
            .max(initial=0.5)
            .clip(max=SURE)
        )
        rarity = max(np.sum(scores > SUSPECT) / max(likely, 1), 1)  # of markers, among spots that might be
        return min(float(np.log(max(doubtful / (1 - doubtful), rarity))), MOST_CAUTION)

    def _rate(self, network: Layer) -> tuple[Array, int]:
        """Each spot's score, and how many of the spots are surely markers."""
        scores = chances(network, self.spots)
        return scores, max(
            int(np.sum(scores > SURE)), int(np.sum(self.clear & (scores > 0.5))), self._surveyed
        )

    def _teach(self, taught: Array, hardness: Array) -> None:
        self.negatives = np.concatenate([self.spots[taught], self.plain[:EASY]])
        odds = np.r_[np.minimum(hardness[taught], 1) ** 1.5, np.full(len(self.plain[:EASY]), 0.01)]
        is_held_out = np.arange(len(odds)) % HELD_OUT == 0
        self._odds = [np.cumsum(part / part.sum()) for part in (odds * ~is_held_out, odds * is_held_out)]

    def draw(self, rng: np.random.Generator, times: int, held_out: bool = False) -> tuple[Array, Array]:
        """The inputs of `times` batches, and for each whether it shows a marker."""
        markers, impostors, hard, easy = (times * count for count in (MARKERS, IMPOSTORS, HARD, EASY))

        def pick(pool: Array, count: int) -> Array:
            rows = HELD_OUT * rng.integers(len(pool) // HELD_OUT, size=count)
            return rows if held_out else rows + rng.integers(1, HELD_OUT, count)

        spots = self.negatives[np.searchsorted(self._odds[held_out][:-1], rng.random(hard))]
        spots *= rng.uniform(0.9, 1.4, (hard, 1, 1)).astype(np.float32)
        grounds, chosen = (
            self.plain[pick(self.plain, markers + impostors + easy)],
            pick(self.markers, markers),
        )
        shadows = np.concatenate([self.markers[chosen], self.impostors[pick(self.impostors, impostors)]])
        depths = np.interp(rng.random(len(shadows)), (0, 0.3, 0.9, 1), DEPTHS).astype(np.float32)
        grounds[: len(shadows)] += shadows * depths[:, None, None]
        patches = np.rot90(np.concatenate([grounds, spots]), int(rng.integers(4)), (1, 2))
        targets = (np.arange(len(patches)) < markers).astype(np.float32)[:, None]
        return network_inputs(patches[:, ::-1] if rng.integers(2) else patches), targets

    def held_out(self, rng: np.random.Generator) -> tuple[Batch, Array]:
        """A batch that is never learnt from, and its classes."""
        inputs, targets = self.draw(rng, VALIDATION_BATCHES, held_out=True)
        return _batch(inputs, targets), targets[:, 0]

    def batches(self, rng: np.random.Generator) -> Generator[list[Batch], None, None]:
        """Without end. The next few are drawn on another core while the network learns from these."""
        with ThreadPoolExecutor(1) as drawer:
            coming = drawer.submit(self.draw, rng, DRAWN_TOGETHER)
            while True:
                inputs, targets = coming.result()
                coming = drawer.submit(self.draw, rng, DRAWN_TOGETHER)
                for first in range(DRAWN_TOGETHER):
                    yield [_batch(inputs[first::DRAWN_TOGETHER], targets[first::DRAWN_TOGETHER])]


def _batch(inputs: Array, targets: Array) -> Batch:
    return Batch(inputs, partial(cross_entropy, targets, np.full_like(targets, 2)))


def _harvest(
    picture: Picture, box: Box | None, frames: int, rng: np.random.Generator
) -> tuple[Array, Array, Array, float]:
    """One frame's strongest spots, their strengths, plain backgrounds, and a floor for quick search."""
    looks = picture.appearance
    found = picture.candidates(0.03 * looks.depth, box)
    found = found[np.argsort(-found[:, 2])]
    strengths = found[:, 2] / looks.depth
    affordable = strengths[int(CANDIDATES_A_MEGAPIXEL * max(picture.pixels.size / 1e6, 0.5)) :]
    found, strengths = found[: SPOTS // frames], strengths[: SPOTS // frames]
    spots = picture.patches(found) / looks.depth
    taken = found[(strengths > WEAK) & (clarity(spots)[0] > FAINT / 2)][:300]
    plain = picture.patches(free_places(picture, box, taken, PLAIN // frames, rng)) / looks.depth
    return spots, strengths, plain, affordable.max(initial=0)


def free_places(
    picture: Picture, box: Box | None, taken: Array, count: int, rng: np.random.Generator
) -> Array:
    """Up to `count` random points (n, 2) where a marker could show, away from those `taken`.

    A marker cannot show where the picture is already black, and is seldom in the empty beam.
    """
    corner = np.array(picture.pixels.shape[::-1]) - 1
    low, high = np.reshape(box or (0, 0, *corner), (2, 2)).clip(0, corner)
    places = rng.uniform(low, high, (4 * count, 2))
    around = places + picture.appearance.size * np.array([[[0, 0]], [[1, 0]], [[0, 1]], [[-1, 0]], [[0, -1]]])
    x, y = around.round().clip(0, corner).astype(int).T
    levels = picture.levels[picture.pixels[y, x]]
    level = levels[:, 0]
    unfit = 2.0 * (level > picture.levels.max() - picture.appearance.depth)
    unfit += 3.0 * within(places, taken, 0.8 * picture.appearance.size.max())
    unfit += 0.6 * (level < level.min() + 0.02 * np.ptp(level)) + rng.random(len(places))
    unfit -= 0.8 * np.minimum(np.ptp(levels, axis=1) / picture.appearance.depth, 1)
    return places[np.argsort(unfit)[:count]]
