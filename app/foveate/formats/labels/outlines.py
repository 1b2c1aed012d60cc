"""Between a plane of pixels and the closed outlines round them. Points are (row, column)."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from foveate.arrays import Array


def fill(outlines: Sequence[Array], shape: Sequence[int]) -> Array:
    """The pixels whose centres lie inside an odd number of the outlines, so that inner ones are holes."""
    return (windings(outlines, shape) & 1).view(bool)


def windings(outlines: Sequence[Array], shape: Sequence[int]) -> Array:
    """How often the outlines go round each pixel's centre, one way less the other, as int8."""
    starts = np.concatenate(outlines)
    ends = np.concatenate([np.roll(outline, -1, axis=0) for outline in outlines])
    # An edge crosses the rows from its top up to, but not including, its bottom.
    tops, bottoms = np.ceil(np.sort([starts[:, 0], ends[:, 0]], axis=0)).clip(0, shape[0]).astype(int)
    counts = bottoms - tops
    edges = np.repeat(np.arange(len(starts)), counts)
    rows = np.arange(len(edges)) + (bottoms - np.cumsum(counts))[edges]
    start, step = starts[edges], (ends - starts)[edges]
    columns = np.ceil(start[:, 1] + (rows - start[:, 0]) * step[:, 1] / step[:, 0]).clip(0, shape[1])
    crossings = np.zeros((shape[0], shape[1] + 1), np.int8)
    np.add.at(crossings, (rows, columns.astype(int)), np.sign(step[:, 0]).astype(np.int8))
    return crossings[:, :-1].cumsum(axis=1, dtype=np.int8)


def trace(pixels: Array) -> list[Array]:
    """Outlines halfway between the pixels inside and outside. `fill` gives the same pixels back."""
    from contourpy import contour_generator

    outlines = []
    for line in contour_generator(z=np.pad(pixels, 1), line_type="Separate").lines(0.5):
        points = np.asarray(line)[:-1, ::-1] - 1
        turns = np.roll(points, 1, axis=0) + np.roll(points, -1, axis=0) - 2 * points
        outlines.append(points[turns.any(axis=1)])
    return outlines
