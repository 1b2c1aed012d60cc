"""The 1992 paper's region finder: a pixel is judged by its 9 × 9 window, its place and its slice's view."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from foveate.arrays import Array
from foveate.nets.layers import Layer
from foveate.organs.attention.anatomy import FOVEA_MARGIN, Anatomy, Shape
from foveate.organs.attention.fovea import Fovea
from foveate.organs.attention.prediction import Prediction, without_strays
from foveate.organs.attention.single_fovea import SingleFoveaFinder
from foveate.organs.paper1992 import retina
from foveate.progress import Progress

WINDOW, RIM = 9, 4  # pixels
GREY_LIMIT = 1.0  # Far brighter or darker tissue would saturate the sigmoids.
LEAST_CHANCE = 1e-6


@dataclass(frozen=True, eq=False)
class PaperFinder(SingleFoveaFinder):
    networks: list[Layer]  # one for each organ
    greys: Array  # (organs, 3): the arguments of `windows`

    def outline(self, fovea: Fovea, anatomy: Anatomy, organ: int, progress: Progress) -> Prediction:
        network, shape = self.networks[organ], anatomy.shapes[organ]
        seen = windows(fovea.values, *self.greys[organ])
        pixels = np.moveaxis(np.indices(fovea.values.shape[1:]), 0, -1)
        chances = np.zeros(fovea.values.shape, np.float32)
        for number, (centroid, level) in enumerate(zip(*self._axis(fovea), strict=True)):
            progress.check()
            places = in_fovea((pixels - centroid) * fovea.resampled.spacing[1:], shape)
            within = (np.abs(places) <= 1).all(2)
            if count := int(within.sum()):
                inputs = finder_inputs(seen[number][within], places[within], np.tile(level, (count, 1)))
                chances[number][within] = network(inputs)[:, 0]
        chances = chances.clip(LEAST_CHANCE, 1 - LEAST_CHANCE)
        return Prediction(fovea, without_strays(np.log(chances / (1 - chances)), fovea, shape))

    def _axis(self, fovea: Fovea) -> tuple[Array, Array]:
        """For each slice of the fovea: the centroid's row and column, and the code of the view."""
        axis, levels = fovea.fixation.axis, fovea.fixation.levels
        if axis is None or levels is None:  # placed by hand, where the focuser saw no such organ
            # The position subnetwork's weights follow the two layers of the grey-level one.
            views = len(self.networks[0].parameters()[4]) - 2 * retina.SIDE
            axis, levels = fovea.fixation.centre[None], np.full((1, views), 1 / views)
        index = fovea.to_index(axis)
        nearest = np.abs(np.arange(len(fovea.values))[:, None] - index[:, 0]).argmin(1)
        return index[nearest, 1:], levels[nearest]


def rims(values: Array) -> Array:
    """The grey value of the tissue round the organ in each slice.

    It is the peak in the histogram of the slice's border that mean shift reaches from the slice's median.
    """
    is_rim = np.ones(values.shape[1:], bool)
    is_rim[RIM:-RIM, RIM:-RIM] = False
    rim, whole = values[:, is_rim], values.reshape(len(values), -1)
    level = np.median(whole, axis=1, keepdims=True)
    width = 2 * np.quantile(np.abs(whole - level), 0.3, axis=1, keepdims=True) + 1e-6
    for _ in range(10):
        weights = np.exp(-np.minimum(((rim - level) / width) ** 2 / 2, 30))
        level = np.average(rim, 1, weights, keepdims=True)
    return level[:, 0]


def windows(values: Array, follow: float, offset: float, gain: float) -> Array:
    """Each voxel's window (slices, rows, columns, 9, 9), with the organ's boundary at about zero.

    Where slices differ in brightness, that zero follows each one's rim by the share `follow`.
    """
    greys = ((values - follow * rims(values)[:, None, None] - offset) * gain).clip(-GREY_LIMIT, GREY_LIMIT)
    padded = np.pad(greys.astype(np.float32), [(0, 0), *[(WINDOW // 2,) * 2] * 2], "symmetric")
    return sliding_window_view(padded, (WINDOW, WINDOW), (1, 2))


def in_fovea(offsets: Array, shape: Shape) -> Array:
    """Millimetres (..., 2) from a slice's centroid, as -1 to 1 across the organ's fovea."""
    return offsets / (shape.reach.max(0) + FOVEA_MARGIN * shape.spacing)[1:]


def finder_inputs(seen: Array, places: Array, levels: Array) -> Array:
    code = retina.sparse_code((places.clip(-1, 1) + 1) * (retina.SIDE - 1) / 2)
    return np.concatenate([seen.reshape(len(seen), -1), code, levels], axis=1, dtype=np.float32)
