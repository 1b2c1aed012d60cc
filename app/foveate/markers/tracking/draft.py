"""The tracks while they are being worked on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from foveate.arrays import Array
from foveate.markers.alignment import Alignment, second_view_from
from foveate.markers.tracking.detection.spots import NONE, take
from foveate.markers.tracking.rig import Rig
from foveate.markers.tracks import Source


class Worry(NamedTuple):
    """A doubt about a marker that has no name yet."""

    marker: int  # or NONE for every marker
    frames: range
    reason: str  # may name the marker {other}
    other: int = NONE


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

    @property
    def measured_pixels(self) -> Array:
        return np.where(self.measured[..., None], self.pixels, np.nan)

    @property
    def vacant(self) -> Array:
        """(frames, markers, 2): where a better point may be put."""
        return (self.source == Source.MISSING) | (self.source == Source.FILLED)

    def points(self, rig: Rig) -> Array:
        """(frames, markers, 3) in the rig's world."""
        return rig.triangulate(rig.to_ideal(rig.alignment.aligned(self.pixels))).astype(np.float32)

    def as_recorded(self, points: Array, alignment: Alignment) -> Draft:
        """With the second view back in its own frames, and each spot at its recorded place in `points`."""
        rows = alignment.nearest_frames
        picks = second_view_from(self.picks, rows, NONE)
        source = second_view_from(self.source, rows, Source.MISSING)
        return Draft(take(points, picks).astype(float), source, picks, self.worries)

    def exchange(self, first: int, second: int, frames: slice, views: slice = slice(None)) -> None:
        for values in (self.pixels, self.source, self.picks):
            values[frames, [first, second], views] = values[frames, [second, first], views]

    def top_down(self, markers: list[int]) -> list[int]:
        """`markers` from the top of the first view to its bottom."""
        heights = np.ma.masked_invalid(self.pixels[:, markers, 0, 1]).mean(axis=0)
        return [markers[index] for index in np.argsort(heights.filled(np.inf), kind="stable")]

    def select(self, markers: Sequence[int | None]) -> Draft:
        """These markers in this order; None adds one that is missing throughout."""
        blank = np.array([marker is None for marker in markers], bool)
        chosen = np.array([marker or 0 for marker in markers], int)
        pixels, source, picks = (
            values.take(chosen, axis=1) for values in (self.pixels, self.source, self.picks)
        )
        pixels[:, blank], source[:, blank], picks[:, blank] = np.nan, Source.MISSING, -1
        now = {NONE: NONE} | {marker: index for index, marker in enumerate(markers) if marker is not None}
        worries = [
            w._replace(marker=now[w.marker], other=now.get(w.other, NONE))
            for w in self.worries
            if w.marker in now
        ]
        return Draft(pixels, source, picks, worries)
