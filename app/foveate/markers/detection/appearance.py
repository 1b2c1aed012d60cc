"""What one video's markers look like."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.markers.centring import round_looks

VISIBLE = 0.8
SEARCHED_TOGETHER = 1.35  # the ratio of two diameters that one search finds alike


class NoMarkers(InputError):
    """Nothing in the video looks like a set of markers."""


@dataclass(frozen=True)
class Appearance:
    diameter: float  # the width in pixels out to where the blur fades: four standard deviations
    aspect: float = 1.0  # the height over the width, which is not 1 where pixels are not square
    bright: bool = False
    depth: float = 0.5  # the attenuation at the centre, in log intensity
    flatness: float = 0.2  # 0 for a blurred marker, about 0.5 for a sharp sphere
    count: int = 0  # markers in a frame
    dark_level: float = 0.06  # of white, added before the logarithm so that noise in black stays small
    fitted_depth: float = 0.0  # the depth as the centre fit measures it, with its own dark level
    others: tuple[Appearance, ...] = ()  # the markers of other sizes, if there are any

    @property
    def sizes(self) -> tuple[Appearance, ...]:
        """One for each size of marker, the commonest first."""
        return self, *self.others

    @cached_property
    def scales(self) -> tuple[Appearance, ...]:
        """What to search for: the sizes, with those that differ little taken as one between them."""
        scales, left = [], sorted(self.sizes, key=lambda each: each.diameter)
        while left:
            group = [each for each in left if each.diameter < SEARCHED_TOGETHER * left[0].diameter]
            diameter, depth = np.mean([(each.diameter, each.depth) for each in group], axis=0).tolist()
            scales.append(replace(group[0], diameter=diameter, depth=depth, others=()))
            left = left[len(group) :]
        return tuple(scales)

    @cached_property
    def diameters(self) -> Array:
        return np.array([each.diameter for each in self.sizes])

    @cached_property
    def looks(self) -> Array:
        """(sizes, 5): what the centre fit gives for a marker of each size."""
        return np.array(
            [round_looks(s.diameter, s.aspect, s.fitted_depth or s.depth, s.flatness) for s in self.sizes]
        )

    @cached_property
    def size(self) -> Array:
        """The width and the height in pixels."""
        return np.array([self.diameter, self.diameter * self.aspect])

    @property
    def visible_width(self) -> float:
        """The width that a user would measure, at about a quarter of the depth."""
        return VISIBLE * self.diameter

    @property
    def kind(self) -> str:
        sizes = sorted(tuple(VISIBLE * each.size) for each in self.sizes)
        is_round = abs(self.aspect - 1) < 0.15
        *first, last = (
            f"{width:.1f}" if is_round else f"{width:.1f} × {height:.1f}" for width, height in sizes
        )
        listed = f"{', '.join(first)} and {last}" if first else last
        return f"{'bright' if self.bright else 'dark'} markers {listed} px{' wide' * is_round}"

    def __str__(self) -> str:
        return f"about {self.count} {self.kind}"
