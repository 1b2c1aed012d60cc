"""The 1999 paper's method as a preset: its learning set, its network and schedule, and its template."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.markers.detection.appearance import Appearance
from foveate.markers.detection.learning.samples import Footage
from foveate.markers.detection.learning.survey import FAINT, clarity
from foveate.markers.detection.learning.watching import watching
from foveate.markers.detection.paper1999.profile import (
    BORDER,
    ProfileFit,
    fit_profile,
    marker_window,
    synthetic_marker,
)
from foveate.markers.detection.paper1999.window import (
    WindowDetector,
    nearest_pixels,
    region_of_interest,
    window_inputs,
    windows,
)
from foveate.markers.detection.picture import Picture, inside, within
from foveate.markers.detection.settings import DetectorSettings
from foveate.nets.layers import Dense, Network
from foveate.nets.losses import squared_error
from foveate.nets.optimisers import Momentum
from foveate.nets.training import Batch, train
from foveate.nets.watch import Watch
from foveate.progress import SILENT, Progress

MARKERS, BACKGROUNDS, TRAINING_SHARE = 100, 7419, 0.8
CYCLES, RATE, MOMENTUM = 3000, 0.0001, 0.5
HIGH_CONTRAST, LOW_CONTRAST = (40.0, 70.0), (20.0, 40.0)  # grey levels of 255
HIDDEN, WINDOW = (5,), 7
FIRST_WEIGHTS = 0.05  # of the usual random size, since the inputs are whole grey levels
FAINTEST_MATCH = 0.6  # of the usual contrast: the template's threshold


@dataclass(frozen=True, eq=False)
class Material:
    """Frames to draw backgrounds from, each with the markers (n, 2) known in it."""

    footage: Sequence[Footage]
    markers: Sequence[Sequence[Array]]  # by video and frame

    @property
    def appearances(self) -> tuple[Appearance, ...]:
        return tuple(each.appearance for each in self.footage)

    @property
    def window(self) -> int:
        """The paper's 7 pixels, or more in proportion for larger markers."""
        return max(WINDOW, 2 * int(self.appearances[0].size.max() / 2) + 1)

    def profile(self) -> ProfileFit:
        real = []
        for each, points in zip(self.footage, self.markers, strict=True):
            for frame, markers in zip(each.frames, points, strict=True):
                x, y = nearest_pixels(frame, markers)
                real.append(windows(frame, each.appearance, self.window)[y, x])
        if not sum(map(len, real)):
            raise InputError("no marker is clear enough to fit the paper's profile to")
        return fit_profile(np.concatenate(real)[:300], self.appearances[0].aspect)

    def backgrounds(self, side: int, count: int, rng: np.random.Generator) -> Array:
        """Windows from random places in the region of interest that hold no known marker."""
        drawn, share = [], count // sum(len(each.frames) for each in self.footage) + 1
        for (frames, box, looks), points in zip(self.footage, self.markers, strict=True):
            for frame, markers in zip(frames, points, strict=True):
                places = np.argwhere(region_of_interest(frame, looks, side // 2))[:, ::-1]
                places = rng.choice(places[inside(places, box)] if box else places, 2 * share)
                x, y = places[np.argsort(within(places, markers, looks.size.max()), kind="stable")[:share]].T
                drawn.append(windows(frame, looks, side)[y, x])
        return rng.permutation(np.concatenate(drawn))[:count]


@dataclass(frozen=True, eq=False)
class LearningSet:
    """Windows (n, side²) with two targets each: marker, and background."""

    inputs: Array
    targets: Array

    @property
    def batch(self) -> Batch:
        return Batch(self.inputs, partial(squared_error, self.targets))

    def markers_only(self) -> "LearningSet":
        return LearningSet(self.inputs[self.targets[:, 0] == 1], self.targets[self.targets[:, 0] == 1])

    def correctness(self, detector: WindowDetector) -> float:
        return float(np.mean(detector.network(self.inputs).argmax(axis=1) == self.targets.argmax(axis=1)))


def learning_sets(
    material: Material,
    radius: float,
    side: int,
    contrasts: tuple[float, float] = HIGH_CONTRAST,
    blurred: bool = False,
    seed: int = 0,
) -> tuple[LearningSet, LearningSet]:
    """The training set and the test set. The same seed gives the same backgrounds and the same split."""
    rng = np.random.default_rng(seed)
    grounds = material.backgrounds(side + 2 * BORDER, MARKERS + BACKGROUNDS, rng)
    order = rng.permutation(len(grounds))
    marker = marker_window(side + 2 * BORDER, radius, material.appearances[0].aspect)
    markers = [synthetic_marker(ground, marker, contrasts, blurred, rng) for ground in grounds[:MARKERS]]
    inputs = window_inputs(np.concatenate([markers, grounds[MARKERS:, BORDER:-BORDER, BORDER:-BORDER]]))
    targets = np.eye(2, dtype=np.float32)[(np.arange(len(inputs)) >= MARKERS).astype(int)]
    learnt, tested = np.split(order, [int(TRAINING_SHARE * len(order))])
    return LearningSet(inputs[learnt], targets[learnt]), LearningSet(inputs[tested], targets[tested])


def train_window_network(
    sets: tuple[LearningSet, LearningSet],
    appearances: tuple[Appearance, ...],
    settings: DetectorSettings,
    progress: Progress = SILENT,
    watch: Watch | None = None,
) -> WindowDetector:
    """Off-line back-propagation: one change of the weights for each pass over the whole training set."""
    (training, test), cycles = sets, settings.steps or CYCLES
    pixels, rng = training.inputs.shape[1], np.random.default_rng(settings.seed)
    network = Network.dense([pixels, *(settings.hidden or HIDDEN), 2], rng, "sigmoid", "sigmoid")
    network.parameters()[0] *= FIRST_WEIGHTS
    detector = WindowDetector("paper", network, appearances, 0.5, window=round(pixels**0.5))

    def as_if_as_many(outputs: Array) -> tuple[float, Array]:  # The error is a sum over the cases.
        loss, gradient = test.batch.loss(outputs)
        return loss * len(training.inputs) / len(test.inputs), gradient

    held_out = Batch(test.inputs, as_if_as_many), test.targets[:, 0]
    after_step = watching(watch, "Back-propagation", cycles, detector, lambda: held_out)
    optimiser = Momentum(network, RATE, MOMENTUM)
    train(optimiser, lambda rng: [training.batch], cycles, progress=progress, after_step=after_step)
    return detector


def template_detector(appearances: tuple[Appearance, ...], radius: float, side: int) -> WindowDetector:
    """Correlation with Eq. 3, both means set to zero and neither amplitude normalised."""
    kernel = window_inputs(marker_window(side, radius, appearances[0].aspect)).T
    weights = kernel / np.float32(np.mean(HIGH_CONTRAST) * np.sum(kernel**2))
    network = Network([Dense(weights, np.zeros(1, np.float32), "linear")])
    return WindowDetector(
        "template", network, appearances, FAINTEST_MATCH / (1 + FAINTEST_MATCH), window=side
    )


def learn_as_in_paper(
    footage: Sequence[Footage], settings: DetectorSettings, progress: Progress, watch: Watch | None
) -> WindowDetector:
    """The paper's network or its template. The survey's clear markers stand in for hand-picked ones."""
    material = Material(footage, [[_clear_markers(frame, each) for frame in each.frames] for each in footage])
    progress.update(0, "Fitting the marker profile")
    radius, side = material.profile().radius, settings.window or material.window
    if settings.method == "template":
        return template_detector(material.appearances, radius, side)
    sets = learning_sets(material, radius, side, seed=settings.seed)
    return train_window_network(sets, material.appearances, settings, progress, watch)


def _clear_markers(frame: Array, footage: Footage) -> Array:
    picture = Picture(frame, footage.appearance)
    found = picture.candidates(0.5 * footage.appearance.depth, footage.box)
    return found[clarity(picture.patches(found))[0] > FAINT, :2]
