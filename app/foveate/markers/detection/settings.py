"""What the user may choose before a detector is trained."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Method: TypeAlias = Literal["network", "paper", "template"]
Box: TypeAlias = tuple[float, float, float, float]  # left, top, right, bottom, in pixels

TITLES: dict[Method, str] = {
    "network": "Default network",
    "paper": "The paper's network",
    "template": "Template matching",
}
NARROWEST, WIDEST = 2.5, 40.0  # the marker widths in pixels that can be asked for


@dataclass(frozen=True)
class DetectorSettings:
    """Whatever is None is estimated, unrestricted or the method's own. Every field is plain JSON."""

    method: Method = "network"
    diameter: float | None = None  # a marker's visible width in pixels
    markers: int | None = None
    bright: bool | None = None  # whether markers are brighter than their surroundings
    regions: tuple[Box | None, ...] = ()  # where to learn, for each video
    frames: tuple[int, int] | None = None  # start and stop, as in `range`
    steps: int | None = None
    hidden: tuple[int, ...] | None = None  # the widths of the hidden layers
    window: int | None = None  # the odd side in pixels of the paper's window or template
    seed: int = 0
