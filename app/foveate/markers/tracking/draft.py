"""The tracks while they are being worked on."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from foveate.arrays import Array
from foveate.markers.tracking.rig import Rig
from foveate.markers.tracks import Source


class Worry(NamedTuple):
    """A doubt about a marker that has no name yet."""

    marker: int
    frames: range
    reason: str


@dataclass(eq=False)
class Draft:
    """Until the gaps are filled, a FILLED point is a spot that is shared, or only roughly placed."""

    pixels: Array  # (frames, markers, 2, 2), recorded
    source: Array  # (frames, markers, 2)
    picks: Array  # (frames, markers, 2): the spot that each point came from, or NONE
    worries: list[Worry] = field(default_factory=list)

    @property
    def markers(self) -> int:
        return self.source.shape[1]

    @property
    def measured(self) -> Array:
        """(frames, markers, 2): where a point is the marker's own centre."""
        return (self.source == Source.SEEN) | (self.source == Source.MANUAL)

    def points(self, rig: Rig) -> Array:
        """(frames, markers, 3) in the rig's world."""
        points = np.empty((*self.source.shape[:2], 3), np.float32)
        for marker in range(self.markers):
            points[:, marker] = rig.triangulate(rig.to_ideal(self.pixels[:, marker]))
        return points

    def exchange(self, first: int, second: int, frames: slice, views: slice = slice(None)) -> None:
        for values in (self.pixels, self.source, self.picks):
            values[frames, [first, second], views] = values[frames, [second, first], views]

    def select(self, markers: list[int | None]) -> Draft:
        """These markers in this order; None adds one that is missing throughout."""
        blank = [marker is None for marker in markers]
        chosen = [marker or 0 for marker in markers]
        pixels, source, picks = (
            values.take(chosen, axis=1) for values in (self.pixels, self.source, self.picks)
        )
        pixels[:, blank], source[:, blank], picks[:, blank] = np.nan, Source.MISSING, -1
        worries = [w._replace(marker=markers.index(w.marker)) for w in self.worries if w.marker in markers]
        return Draft(pixels, source, picks, worries)
