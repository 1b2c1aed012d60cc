"""What one video's markers look like."""

from dataclasses import dataclass

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError

VISIBLE = 0.8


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

    @property
    def size(self) -> Array:
        """The width and the height in pixels."""
        return np.array([self.diameter, self.diameter * self.aspect])

    @property
    def visible_width(self) -> float:
        """The width that a user would measure, at about a quarter of the depth."""
        return VISIBLE * self.diameter

    @property
    def kind(self) -> str:
        width, height = VISIBLE * self.size
        size = f"{width:.1f} px wide" if abs(self.aspect - 1) < 0.15 else f"{width:.1f} × {height:.1f} px"
        return f"{'bright' if self.bright else 'dark'} markers {size}"

    def __str__(self) -> str:
        return f"about {self.count} {self.kind}"
