"""The length of a path through markers, as a muscle's or a fascicle's."""

from dataclasses import dataclass

import numpy as np

from foveate.arrays import Array


@dataclass(frozen=True, eq=False)
class LengthCurve:
    tracks: list[int]
    length: Array  # (frames,)
    rest: float  # L₀
    velocity: Array  # (frames,) a second, negative while it shortens; NaN without a frame rate

    @property
    def relative(self) -> Array:
        return self.length / self.rest


def measure_length(points: Array, tracks: list[int], rest: float | None, rate: float | None) -> LengthCurve:
    """Along `points` (frames, markers, 3), those of `tracks`. By default `rest` is the first length."""
    length = np.linalg.norm(np.diff(points, axis=1), axis=-1).sum(1)
    rest = rest or float(next(iter(length[length > 0]), np.nan))
    steps = np.diff(length, prepend=np.nan, append=np.nan)
    before, after = steps[:-1], steps[1:]
    # A central difference, and a one-sided one at the ends of a stretch.
    slope = np.where(np.isnan(before), after, np.where(np.isnan(after), before, (before + after) / 2))
    return LengthCurve(tracks, length, rest, slope * (rate or np.nan))
