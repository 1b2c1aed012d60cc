"""Spots: the centred detections of both views, before anything is known of their identity."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foveate.arrays import Array
from foveate.markers.centring import diameter_of, mass_of
from foveate.markers.detection.refine import size_class
from foveate.markers.tracking.association.link import link

NONE = -1
VAGUE = 0.15  # diameters: the standard error of a spot that only says roughly where a marker is
HEAVY = 1.4  # times the usual attenuation, above which a spot may be two markers
LASTING = 10  # frames, for which clutter seldom passes for a marker

# A spot's row: x, y, the detector's log odds, the centre's standard error, its looks and the fit's residual.
POINT, SCORE, SPREAD, LOOKS, RESIDUAL, COLUMNS = slice(0, 2), 2, 3, slice(4, 9), 9, 10


def take(values: Array, picks: Array) -> Array:
    """`values[picks]`, and NaN where a pick is NONE."""
    taken = values[picks]
    taken[picks == NONE] = np.nan
    return taken


def surest(odds: Array, expected: int = 0) -> Array:
    """Which spots the detector is about as sure of as its best ones, however much clutter there is.

    `expected` is how many of them are markers, if that is known.
    """
    best = np.sort(odds)[-1 - min(len(odds) // 20, expected // 5 or len(odds))]
    return odds >= min(best, 0.55 * best)


@dataclass(frozen=True, eq=False)
class Spots:
    """One table, ordered by view and then frame. Spots linked from frame to frame form a chain."""

    rows: Array  # (spots, COLUMNS) float32
    first: Array  # (2, frames + 1): the spots of a frame are first[view, t] to first[view, t + 1]
    diameter: float
    sizes: tuple[Array, ...] = ()  # for each view, the usual looks (k, 5) of each size of marker

    @classmethod
    def gather(
        cls, rows: Sequence[Array], counts: Array, diameter: float, sizes: tuple[Array, ...] = ()
    ) -> Spots:
        """From blocks of rows in order, and the number of spots (2, frames) in each picture."""
        ends = np.cumsum(counts).reshape(counts.shape)
        return cls(np.concatenate(rows, dtype=np.float32), np.c_[[0, ends[0, -1]], ends], diameter, sizes)

    def with_more(self, rows: Array, counts: Array) -> tuple[Spots, Array]:
        """The table with `rows` added, `counts` (2, frames) to a picture; and where the old spots now are."""
        own = np.diff(self.first)
        pictures = [np.repeat(np.arange(own.size), each.ravel()) for each in (own, counts)]
        order = np.argsort(np.concatenate(pictures), kind="stable")
        more = Spots.gather([np.vstack([self.rows, rows])[order]], own + counts, self.diameter, self.sizes)
        return more, np.flatnonzero(order < len(self)).astype(np.int32)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def frames(self) -> int:
        return self.first.shape[1] - 1

    @property
    def points(self) -> Array:
        return self.rows[:, POINT]

    @property
    def width(self) -> Array:
        """Each spot's own diameter, in pixels."""
        return diameter_of(self.rows[:, LOOKS])

    @property
    def contrast(self) -> Array:
        """Each spot's own attenuation at its centre, in log intensity."""
        return self.rows[:, LOOKS.start]

    @cached_property
    def relative_contrast(self) -> Array:
        return self.contrast / self.usual(self.contrast)

    @cached_property
    def relative_residual(self) -> Array:
        return self.rows[:, RESIDUAL] / np.maximum(self.usual(self.rows[:, RESIDUAL]), 1e-6)

    def of_view(self, view: int) -> slice:
        return slice(self.first[view, 0], self.first[view, -1])

    def of_frame(self, view: int, frame: int) -> slice:
        return slice(self.first[view, frame], self.first[view, frame + 1])

    @cached_property
    def frame(self) -> Array:
        return np.repeat(np.tile(np.arange(self.frames, dtype=np.int32), 2), np.diff(self.first).ravel())

    @cached_property
    def links(self) -> Array:
        """(3, spots): each spot's successor, its predecessor, and the first spot of its chain."""
        return link(np.ascontiguousarray(self.points), self.first, self.diameter)

    @property
    def chain(self) -> Array:
        return self.links[2]

    @cached_property
    def chain_length(self) -> Array:
        """For each spot, the number of spots in its chain."""
        return np.bincount(self.chain).astype(np.int32)[self.chain]

    @cached_property
    def size(self) -> Array:
        """Which of its view's `sizes` each spot is."""
        size = np.zeros(len(self), np.int8)
        for view, sizes in enumerate(self.sizes):
            aspect = sizes[0, 1] / sizes[0, 3]
            size[self.of_view(view)] = size_class(self.rows[self.of_view(view), LOOKS], sizes, aspect)
        return size

    def usual(self, values: Array) -> Array:
        """For each spot, the median of `values` over the surest, lasting spots of its view and size."""
        usual = np.ones(len(self), np.float32)
        for view in map(self.of_view, range(2)):
            for size in np.unique(self.size[view]):
                own = view.start + np.flatnonzero(self.size[view] == size)
                long = own[self.chain_length[own] >= min(4, self.chain_length[own].max())]
                usual[own] = np.median(values[long][surest(self.rows[long, SCORE])])
        return usual

    def unexplained(self, picks: Array) -> Array:
        """Which spots are not among `picks`, although they last and are about as convincing."""
        used = np.zeros(len(self) + 1, bool)  # The last answers for the pick NONE.
        used[picks] = True
        left = ~used[:-1] & (self.chain_length >= min(LASTING, max(self.frames // 2, 3), self.frames))
        for view in map(self.of_view, range(2)):
            odds = self.rows[view, SCORE]
            left[view] &= odds >= 0.7 * np.median(odds[used[view]])
        return left

    @cached_property
    def vague(self) -> Array:
        return self.rows[:, SPREAD] >= VAGUE * self.diameter

    @cached_property
    def weight(self) -> Array:
        """Each spot's attenuation, as a multiple of that of one marker of its size."""
        mass = mass_of(self.rows[:, LOOKS])
        return mass / self.usual(mass)
