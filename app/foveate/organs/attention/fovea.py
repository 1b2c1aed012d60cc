"""Where attention rests, and what it sees there."""

from dataclasses import dataclass

from foveate.arrays import Array
from foveate.organs.image.resampling import Block


@dataclass(frozen=True, eq=False)
class Fixation:
    """An organ's centroid in patient space. The paper's focuser gives one for each slice as well."""

    centre: Array
    axis: Array | None = None  # (slices, 3)
    levels: Array | None = None  # (slices, views): the code of each slice's characteristic view
    sight: Block | None = None  # the focuser's coarse logits for the organ, like the overview


@dataclass(frozen=True, eq=False)
class Fovea(Block):
    fixation: Fixation
