"""The detectors of the 1999 paper, which slide a square window of grey values over the whole frame.

Template matching is the same thing with a network of one linear node.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from foveate.arrays import Array
from foveate.markers.centring import grey_levels_of
from foveate.markers.detection.appearance import Appearance
from foveate.markers.detection.detector import Detector
from foveate.markers.detection.picture import inside, within
from foveate.markers.detection.settings import Box

BLACK = 0.04  # of white: the frame round an image intensifier's disc
MOST_CANDIDATES = 1000
VALUES_AT_ONCE = 1_000_000


@dataclass(frozen=True, eq=False)
class WindowDetector(Detector):
    window: int = 7

    def _search(self, frame: Array, near: Array | None, reach: float, box: Box | None) -> Array:
        from scipy.ndimage import maximum_filter

        response = self.response(frame)
        highest = maximum_filter(response, 2 * int(self.window / 3) + 1)
        y, x = np.nonzero((response == highest) & (response > 0))
        found = np.c_[x, y, response[y, x]].astype(float)
        found = found[inside(found, box)] if box else found
        found = found if near is None else found[within(found, near, reach)]
        return found[np.argsort(-found[:, 2], kind="stable")[:MOST_CANDIDATES]]

    def score(self, frame: Array, points: Array) -> Array:
        known, scores = np.isfinite(points[:, :2]).all(axis=1), np.zeros(len(points))
        x, y = nearest_pixels(frame, points[known])
        scores[known] = self.judge(windows(frame, self.appearance, self.window)[y, x])
        return scores

    def response(self, frame: Array) -> Array:
        """Zero outside the region of interest."""
        every = windows(frame, self.appearance, self.window)
        strips = np.array_split(every, min(len(every), -(-every.size // VALUES_AT_ONCE)))
        scores = np.concatenate([self.judge(strip) for strip in strips]).reshape(frame.shape)
        return scores * region_of_interest(frame, self.appearance, self.window)

    def judge(self, windows: Array) -> Array:
        """Scores of windows (..., side, side). The paper's o₁ − o₂ is mapped from −1…1 to 0…1."""
        outputs = self.network(window_inputs(windows))
        if self.method == "paper":
            return (1 + outputs[:, 0] - outputs[:, 1]) / 2
        match = np.maximum(outputs[:, 0], 0)  # 1 for a marker of the usual contrast
        return match / (1 + match)

    def centres(self, frame: Array, found: Array) -> Array:
        """The centre of gravity of the darkness within the marker's outline."""
        looks = self.appearance
        side = 2 * int(looks.size.max() / 2) + 1
        x, y = nearest_pixels(frame, found)
        offsets = np.stack(np.meshgrid(*[np.arange(side) - side // 2] * 2), axis=-1)
        disc = np.linalg.norm(offsets / looks.size, axis=-1) <= 0.5
        values = windows(frame, looks, side)[y, x][:, disc]
        weights = values.max(axis=1, keepdims=True) - values + 1e-6
        return np.c_[np.c_[x, y] + weights @ offsets[disc] / weights.sum(axis=1, keepdims=True), found[:, 2]]


def grey_levels(frame: Array, appearance: Appearance) -> Array:
    """The frame from 0 to 255, with dark markers."""
    grey = frame * np.float32(255 / max(grey_levels_of(frame) - 1, 1))
    return 255 - grey if appearance.bright else grey


def windows(frame: Array, appearance: Appearance, side: int) -> Array:
    """(rows, columns, side, side): the grey levels round every pixel, as a view."""
    return sliding_window_view(np.pad(grey_levels(frame, appearance), side // 2, "edge"), (side, side))


def window_inputs(windows: Array) -> Array:
    """Each window's mean is set to zero; its amplitude is left as it is."""
    flat = windows.reshape(-1, windows.shape[-1] ** 2).astype(np.float32, copy=False)
    return flat - (flat @ np.full(flat.shape[1], 1 / flat.shape[1], np.float32))[:, None]


def nearest_pixels(frame: Array, points: Array) -> Array:
    return points[:, :2].round().clip(0, np.array(frame.shape[::-1]) - 1).astype(int).T


def region_of_interest(frame: Array, appearance: Appearance, margin: int) -> Array:
    """A mask of the disc inside the black frame, less a margin; everything, if the corners are not black."""
    lit = grey_levels(frame, appearance) > 255 * BLACK
    if lit[[0, 0, -1, -1], [0, -1, 0, -1]].sum() > 1 or not lit.any():
        return np.ones(frame.shape, bool)
    rows = np.flatnonzero(lit.any(axis=1))
    x = np.r_[lit[rows].argmax(axis=1), lit.shape[1] - 1 - lit[rows, ::-1].argmax(axis=1)]
    rim = np.c_[x, np.r_[rows, rows] / appearance.aspect]
    # Dense anatomy is black too, and bites into the disc: the outer points decide.
    for _ in range(4):
        centre = np.linalg.lstsq(np.c_[2 * rim, np.ones(len(rim))], np.sum(rim**2, axis=1))[0][:2]
        radii = np.linalg.norm(rim - centre, axis=1)
        rim = rim[radii >= np.quantile(radii, 0.2)]
    y, x = np.ogrid[: frame.shape[0], : frame.shape[1]]
    return np.hypot(x - centre[0], y / appearance.aspect - centre[1]) < np.median(radii) - margin
