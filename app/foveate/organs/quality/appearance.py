"""Whether what was found looks like what was learnt.

A network answers anything that it is shown. So each organ is also held against two plain summaries of
the training scans: the grey values in and round it, and the layout of its surroundings.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foveate.arrays import Array
from foveate.organs.attention.anatomy import Anatomy, Labelled, Shape, centroid_of
from foveate.organs.image.resampling import Block, Lattice

LAYERS = (0.02, 0.2, 0.5, 0.8, 1.01)  # of the blurred mask: from outside the boundary to the core
TISSUE_FLOOR = 0.12  # the least spread credited to a grey value, for sets too small to show it
ENOUGH_SCANS = 7  # With fewer, the floors rise.
DISCORD_FLOOR, DISCORD_GROWTH = 0.05, 4  # The few held-out scans are seldom the hardest.
SURROUNDINGS_MM, SURROUNDINGS_SIDE = 30.0, 14
LOOSEST_LAYOUT = 0.35  # Where the training scans agree less than this, the layout proves nothing.
SUREST_LAYOUT = 0.75  # A few scans of one kind promise no better match than this.


@dataclass(frozen=True, eq=False)
class Likeness:
    """One organ's appearance."""

    tissue: Array  # (layers, thirds)
    spread: Array
    reach: Array  # (2, 3): how far the surroundings go before and after the centroid, in mm
    surroundings: Array
    least_match: float  # of a training scan with the mean of the others
    least_agreement: float = 0.0  # to expect of the focuser and the finder, once they have learnt

    def strangeness(self, values: Array, mask: Array) -> float:
        """How many standard deviations the grey values lie from the usual ones."""
        away = (tissue_of(values, mask) - self.tissue) / self.spread
        return float(np.sqrt(np.nanmean(away**2))) if np.isfinite(away).any() else np.inf

    def match(self, glance: Block, centroid: Array) -> float:
        """How well the surroundings fit, where 1 is as well as the worst training scan."""
        if self.least_match < LOOSEST_LAYOUT:
            return 1.0
        return _correlation(_surroundings(glance, centroid, self.reach), self.surroundings) / self.least_match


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


def _surroundings(glance: Block, centroid: Array, reach: Array) -> Array:
    """A small cube of samples round a patient point; NaN outside the scan."""
    from scipy import ndimage

    centre, spacing = glance.to_index(centroid), glance.lattice.spacing
    lines = np.linspace(centre - reach[0] / spacing, centre + reach[1] / spacing, SURROUNDINGS_SIDE).T
    blur = np.maximum(1, np.round(lines[:, 1] - lines[:, 0])).astype(int)
    smooth = ndimage.uniform_filter(glance.values, blur, mode="nearest")
    samples = ndimage.map_coordinates(smooth, np.meshgrid(*lines, indexing="ij"), order=1, mode="nearest")
    for axis, (line, side, size) in enumerate(zip(lines, glance.box, glance.lattice.shape, strict=True)):
        samples.swapaxes(0, axis)[(line + side.start < -0.5) | (line + side.start > size - 0.5)] = np.nan
    return samples


def _correlation(one: Array, other: Array) -> float:
    both = np.isfinite(one + other)
    if both.sum() < 2:
        return 0.0
    one, other = one[both] - one[both].mean(), other[both] - other[both].mean()
    return float(one @ other / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-9))


def _mean(samples: Array) -> Array:
    """The mean of the finite values along the first axis; NaN where there are none."""
    return np.ma.masked_invalid(samples).mean(0).filled(np.nan)


def least_agreement(held_out: Sequence[float], scans: int) -> float:
    """What to expect of an unseen scan, from the agreements on what a training on `scans` held out."""
    floor = DISCORD_FLOOR * max(1, ENOUGH_SCANS / scans)
    return float(1 - floor - DISCORD_GROWTH * (1 - np.median(held_out))) if len(held_out) else 0.0


def learn_likeness(cases: Sequence[Labelled], anatomy: Anatomy) -> list[Likeness]:
    glances = [anatomy.glance(scan) for scan, _ in cases]
    return [_likeness(cases, glances, anatomy, shape) for shape in anatomy.shapes]


def _likeness(cases: Sequence[Labelled], glances: list[Block], anatomy: Anatomy, shape: Shape) -> Likeness:
    reach = shape.reach + SURROUNDINGS_MM
    tissues, cubes = [], []
    for (scan, organs), glance in zip(cases, glances, strict=True):
        if organ := organs[anatomy.shapes.index(shape)]:
            lattice = Lattice(scan.grid, anatomy.slicing, shape.spacing)
            centre = centroid_of(lattice, organ)
            box = shape.fovea(lattice, centre)
            tissues.append(
                tissue_of(anatomy.see(scan, lattice, box), lattice.take(organ.mask.read, box) > 0.4)
            )
            cubes.append(_surroundings(glance, lattice.to_patient(centre), reach))
    tissue = _mean(np.array(tissues))
    spread = np.sqrt(_mean((tissues - tissue) ** 2) + TISSUE_FLOOR**2 * max(1, ENOUGH_SCANS / len(tissues)))
    matches = [
        _correlation(cube, _mean(np.delete(cubes, own, 0)))
        for own, cube in enumerate(cubes)
        if len(cubes) > 1
    ]
    return Likeness(tissue, spread, reach, _mean(np.array(cubes)), min([SUREST_LAYOUT, *matches]))
