"""Appearance statistics: whether what was found looks like what was learnt.

A network answers anything that it is shown. So each organ is also held against two plain summaries of
the training scans: the grey values in and round it, and the layout of its surroundings.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foveate.arrays import Array
from foveate.organs.attention.anatomy import FOVEA_MARGIN, Anatomy, Labelled, Shape, box_around, centre_of
from foveate.organs.attention.prediction import Prediction
from foveate.organs.image.contrast import expanded
from foveate.organs.image.resampling import Block, ResampledGrid, box_ends, box_of

LAYERS = (0.02, 0.2, 0.5, 0.8, 1.01)  # of the blurred mask: from outside the boundary to the core
TISSUE_FLOOR = 0.12  # the least spread credited to a grey value, for sets too small to show it
ENOUGH_SCANS = 7  # With fewer, the floor rises.
SURROUNDINGS_MM, SURROUNDINGS_SIDE = 30.0, 14
LEAST_SPREAD_HU = 5
LOOSEST_LAYOUT = 0.35  # Where the training scans agree less than this, the layout proves nothing.
SUREST_LAYOUT = 0.75  # A few scans of one kind promise no better match than this.


@dataclass(frozen=True, eq=False)
class Appearance:
    """One organ's appearance."""

    tissue: Array  # (layers, thirds)
    spread: Array
    reach: Array  # (2, 3): how far the surroundings go before and after the centroid, in mm
    surroundings: Array
    least_match: float  # of a training scan with the mean of the others

    def strangeness(self, tissue: Array) -> float:
        """How many standard deviations the grey values lie from the usual ones."""
        away = (tissue - self.tissue) / self.spread
        return float(np.sqrt(np.nanmean(away**2))) if np.isfinite(away).any() else 0.0

    def match(self, overview: Block, centroid: Array, any_way_up: bool) -> float:
        """How well the surroundings fit, where 1 is as well as a poor training scan."""
        if self.least_match < LOOSEST_LAYOUT:
            return 1.0
        cubes = [_surroundings(overview, centroid, self.reach)]
        if any_way_up:
            cubes = [np.rot90(cubes[0], turns, (1, 2)) for turns in range(4)]
            cubes = [cube[::up, ::side] for cube in cubes for up in (1, -1) for side in (1, -1)]
        return max(correlation(cube, self.surroundings) for cube in cubes) / self.least_match


class Example(NamedTuple):
    """One organ in one training scan."""

    tissue: Array
    surroundings: Array


def tissue_of(values: Array, mask: Array) -> Array:
    """The mean of the darkest, middle and brightest third of each layer round the mask's boundary, or NaN."""
    from scipy import ndimage

    chosen = np.flatnonzero(mask.any((1, 2)))
    chosen = chosen[:: len(chosen) // 16 + 1]
    depth = ndimage.uniform_filter(mask[chosen].astype(np.float32), (1, 7, 7), mode="nearest")
    near = depth > LAYERS[0]
    layer, values = np.digitize(depth[near], LAYERS), values[chosen][near]
    layers = [np.sort(values[layer == number]) for number in range(1, len(LAYERS))]
    return np.array(
        [list(map(np.mean, np.array_split(one, 3))) if len(one) > 8 else [np.nan] * 3 for one in layers]
    )


def asymmetry(one: Prediction, other: Prediction) -> float:
    """How far two organs in CT differ in median density, in interquartile ranges, and in that range.

    Patients' glands differ far more than a patient's two do, so this shows a removal that nothing else would.
    """
    quartiles = [
        expanded(np.quantile(own.fovea.values[own.inside], (0.25, 0.5, 0.75))) for own in (one, other)
    ]
    medians, spreads = np.array(quartiles)[:, 1], np.ptp(quartiles, axis=1) + LEAST_SPREAD_HU
    return float(np.ptp(medians) / np.sqrt(spreads.prod()) + np.ptp(np.log(spreads)))


def _surroundings(overview: Block, centroid: Array, reach: Array) -> Array:
    """A small cube of samples round a patient point; NaN outside the scan."""
    from scipy import ndimage

    centre, spacing = overview.to_index(centroid), overview.resampled.spacing
    lines = np.linspace(centre - reach[0] / spacing, centre + reach[1] / spacing, SURROUNDINGS_SIDE).T
    blur = np.maximum(1, np.round(lines[:, 1] - lines[:, 0])).astype(int)
    smooth = ndimage.uniform_filter(overview.values, blur, mode="nearest")
    samples = ndimage.map_coordinates(smooth, np.meshgrid(*lines, indexing="ij"), order=1, mode="nearest")
    for axis, (line, side, size) in enumerate(
        zip(lines, overview.box, overview.resampled.shape, strict=True)
    ):
        samples.swapaxes(0, axis)[(line + side.start < -0.5) | (line + side.start > size - 0.5)] = np.nan
    return samples


def correlation(one: Array, other: Array) -> float:
    both = np.isfinite(one + other)
    if both.sum() < 2:
        return 0.0
    one, other = one[both] - one[both].mean(), other[both] - other[both].mean()
    return float(one @ other / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-9))


def _mean(samples: Array) -> Array:
    """The mean of the finite values along the first axis; NaN where there are none."""
    return np.ma.masked_invalid(samples).mean(0).filled(np.nan)


def examples_of(case: Labelled, anatomy: Anatomy, overview: Block) -> list[Example | None]:
    scan, examples = case[0], list[Example | None]([None] * len(anatomy.shapes))
    for index, (organ, shape) in enumerate(zip(case[1], anatomy.shapes, strict=True)):
        if organ and organ.mask.count():
            resampled = ResampledGrid(scan.grid, anatomy.slicing, shape.spacing)
            start, stop = box_ends(box_around(resampled, organ.mask.trimmed().box))
            box = box_of(start - 2 * FOVEA_MARGIN, stop + 2 * FOVEA_MARGIN, resampled.shape)
            inside = Block(resampled, box, resampled.take(organ.mask.read, box) > 0.4)
            around = _surroundings(overview, inside.to_patient(centre_of(inside.values)), _reach(shape))
            examples[index] = Example(tissue_of(anatomy.see(scan, resampled, box), inside.values), around)
    return examples


def learn_appearance(examples: Sequence[Example], shape: Shape) -> Appearance:
    tissues, cubes = map(np.array, zip(*examples, strict=True))
    tissue = _mean(tissues)
    spread = np.sqrt(_mean((tissues - tissue) ** 2) + TISSUE_FLOOR**2 * max(1, ENOUGH_SCANS / len(tissues)))
    others = (_mean(np.delete(cubes, own, 0)) for own in range(len(cubes)))
    matches = list(map(correlation, cubes, others)) if len(cubes) > 1 else [1.0]
    least = min(SUREST_LAYOUT, float(np.quantile(matches, 0.05)))
    return Appearance(tissue, spread, _reach(shape), _mean(cubes), least)


def _reach(shape: Shape) -> Array:
    return shape.reach + SURROUNDINGS_MM
