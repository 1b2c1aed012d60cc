"""Examples for the completion network: an organ, turned and redrawn, with marks such as a user makes."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage

from foveate.arrays import Array
from foveate.formats.scans.read import read_scan
from foveate.organs.editing.cells import Cells, box_between, ends_of
from foveate.organs.editing.completion import axis_order, box_round, first_box
from foveate.organs.editing.cues import cues
from foveate.organs.image.mask import Mask, bounding_box
from foveate.organs.image.scan import Grid, Scan

Random = np.random.Generator
MOST_VOXELS = 84  # along one side of an example's scan
STORED_SCALE = 32  # Cues are kept as bytes.


@dataclass
class Source:
    scan: Scan
    labels: Array
    organs: dict[str, list[int]]

    @classmethod
    def read(cls, image: Path) -> "Source":
        labels = image.with_name(image.name.replace("_image", "_label"))
        if (regions := image.parent.parent / "regions").is_dir():
            labels, organs = regions / labels.name, json.loads((regions / "regions.json").read_text())
            del organs["brain"]
        else:
            names = json.loads((image.parent / "labels.json").read_text())
            organs = {name: [int(value)] for value, name in names.items() if int(value)}
        return cls(read_scan(image), read_scan(labels).voxels.astype(np.uint8), organs)

    def mask(self, name: str) -> Mask:
        return Mask.from_array(np.isin(np.arange(256), self.organs[name])[self.labels])


def example(source: Source, organ: Mask, rng: Random) -> Array | None:
    """The cues and, last, the share of each cell that is organ; None if the organ came out too small."""
    scan, truth = _rescanned(source, organ, rng)
    if truth.sum() < 60:
        return None
    known = outlines(truth, rng) if rng.random() < 0.75 else scribbles(truth, rng)
    if rng.random() < 0.3:
        known |= _corrections(truth, rng)
    inside, marks = Mask.from_array(truth & known), Mask.from_array(known)
    if not inside.voxels.size:
        return None
    box = first_box(inside, marks, scan.grid)
    if rng.random() < 0.4:  # as in a later pass
        ends = ends_of(bounding_box(truth)).astype(float)
        ends += rng.normal(0, 0.06, (2, 3)) * (ends[1] - ends[0])
        ends = np.r_[ends, ends_of(inside.box)]
        box = box_round(box_between(ends.min(0), ends.max(0), truth.shape), scan.grid)
    cells = Cells(box)
    layers = np.concatenate([cues(scan, cells, inside, marks), cells.means(truth[box])[..., None]], -1)
    return np.rint(layers.transpose(*axis_order(cells, scan.grid), 3) * STORED_SCALE).astype(np.int8)


def largest_sections(truth: Array) -> list[int]:
    return [index for _, index in Mask.from_array(truth).largest_sections()]


def outlines(truth: Array, rng: Random) -> Array:
    """Mostly one section in each plane, at or near the largest."""
    known, at = np.zeros_like(truth), np.array(largest_sections(truth))
    start, stop = ends_of(bounding_box(truth))
    if rng.random() < 0.4:
        at = np.clip(np.rint(at + rng.normal(0, 0.12, 3) * (stop - start)), start, stop - 1).astype(int)
    for axis in rng.permutation(3)[: rng.choice([3, 2, 1], p=[0.88, 0.07, 0.05])]:
        known.swapaxes(0, axis)[at[axis]] = True
    for axis in rng.integers(0, 3, rng.choice([0, 1, 3], p=[0.8, 0.1, 0.1])):
        known.swapaxes(0, axis)[rng.integers(start[axis], stop[axis])] = True
    return known


def scribbles(truth: Array, rng: Random, planes: int = 0) -> Array:
    """In each plane, a line or two within the organ, and a broken ring round it."""
    known, at = np.zeros_like(truth), largest_sections(truth)
    for axis in rng.permutation(3)[: planes or rng.choice([3, 2, 1], p=[0.7, 0.15, 0.15])]:
        section = truth.swapaxes(0, axis)[at[axis]]
        depth, away = ndimage.distance_transform_edt(section), ndimage.distance_transform_edt(~section)
        core = depth >= depth.max() * rng.uniform(0.2, 0.5)
        points, pixels = np.argwhere(core), np.moveaxis(np.indices(section.shape), 0, -1)
        marks, width = np.zeros_like(section), max(0.7, depth.max() * rng.uniform(0.05, 0.2))
        for _ in range(rng.integers(1, 3)):
            one, other = points[rng.integers(len(points), size=2)]
            normal = np.array([one[1] - other[1], other[0] - one[0] + 1e-3])
            marks |= core & (abs((pixels - one) @ normal) <= width * np.linalg.norm(normal))
        gap = max(1.5, depth.max() * rng.uniform(0.2, 0.9))
        angle = np.arctan2(*np.moveaxis(pixels - points.mean(0), -1, 0))
        is_drawn = np.sin(angle * rng.integers(2, 5) + rng.uniform(0, 7)) > rng.uniform(-1.3, 0.3)
        known.swapaxes(0, axis)[at[axis]] |= marks | (is_drawn & (away > gap) & (away <= gap + 2 * width))
    return known


def _corrections(truth: Array, rng: Random) -> Array:
    """Dabs near the surface, each wholly inside or wholly outside."""
    known, surface = np.zeros_like(truth), np.argwhere(truth[1:] != truth[:-1])
    for _ in range(rng.integers(1, 7) if len(surface) else 0):
        centre = np.clip(rng.choice(surface) + rng.integers(-3, 4, 3), 0, np.subtract(truth.shape, 1))
        half = rng.permutation([0, rng.integers(0, 3), rng.integers(1, 8)])
        box = box_between(centre - half, centre + half + 1, truth.shape)
        known[box] |= truth[box] == truth[tuple(centre)]
    return known


def _rescanned(source: Source, organ: Mask, rng: Random) -> tuple[Scan, Array]:
    """As another scanner might have seen it: at another angle, contrast and slice thickness."""
    spacing, shape = source.scan.grid.spacing, np.array(source.labels.shape)
    start, stop = ends_of(organ.box)
    size = (stop - start) * spacing
    room = np.maximum(0.4 * np.maximum(size, size.mean()) / spacing, 4)
    box = box_between(start - room, stop + room, shape)
    span = np.diff(ends_of(box), axis=0)[0]
    step = np.maximum(span / MOST_VOXELS, 1) * rng.uniform(0.9, 1.15, 3)
    turn = rng.normal(0, 0.25, (3, 3)) * (rng.random() < 0.7)
    if spacing.max() > 2 * spacing.min():
        turn[0], turn[:, 0], step[0] = 0, 0, 1
    rotation = np.linalg.solve(np.eye(3) + (turn - turn.T) / 3, np.eye(3) - (turn - turn.T) / 3)
    matrix = rotation * (step * spacing) / spacing[:, None]
    counts = np.maximum(np.rint(span / step).astype(int), 1)
    offset = (span - 1) / 2 - matrix @ (counts - 1) / 2

    def moved(values: Array, order: int) -> Array:
        return ndimage.affine_transform(values, matrix, offset, tuple(counts), np.float32, order, "nearest")

    grey = source.scan.voxels[box].astype(np.float32)
    if rng.random() < 0.65:
        grey = _redrawn(grey, source.labels[box], rng)
    grey, share, widths = moved(grey, 1), moved(organ.read(box).astype(np.float32), 1), step * spacing
    if rng.random() < 0.4 and (thick := round(size[0] / widths[0] / rng.uniform(7, 26))) > 1:
        whole = len(grey) // thick * thick
        grey, share = (one[:whole].reshape(-1, thick, *one.shape[1:]).mean(1) for one in (grey, share))
        grey *= np.exp(rng.normal(0, 0.03, (len(grey), 1, 1))).astype(np.float32)
        widths[0] *= thick
    grey += rng.standard_normal(grey.shape, np.float32) * grey.std() * rng.uniform(0, 0.3) ** 2
    return Scan(grey, Grid.from_affine(grey.shape, np.diag([*widths, 1]))), share > 0.5


def _redrawn(grey: Array, labels: Array, rng: Random) -> Array:
    """Tissues get other greys, in no fixed order, and the whole a smooth shading."""
    low, high = np.quantile(grey[::3, ::3, ::3], [0.02, 0.995])
    grey = np.clip((grey - max(low, -200)) / (high - max(low, -200) + 1e-6), -0.2, 1.2)
    knots = rng.integers(3, 7)
    table = np.interp(np.linspace(0, 1, 256), np.linspace(0, 1, knots), rng.random(knots)).astype(np.float32)
    grey = table[((grey + 0.2) * (255 / 1.4)).astype(np.uint8)] if rng.random() < 0.7 else grey + 0.2
    offsets = rng.normal(0, rng.uniform(0, 0.6) * grey.std(), 256).astype(np.float32)
    if labels.max() < 150:  # A brain's many parcels are not different tissues.
        grey = grey + ndimage.uniform_filter(offsets[labels], 3)
    for axis, size in enumerate(grey.shape):
        wave = np.sin(np.linspace(0, rng.uniform(1, 5), size) + rng.uniform(0, 7)) * rng.uniform(0, 0.25)
        grey.swapaxes(axis, 2)[...] *= np.exp(wave).astype(np.float32)
    return grey
