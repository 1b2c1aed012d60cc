"""The default attention focuser: a network looks at the region coarsely, and says where each organ is."""

from dataclasses import dataclass

import numpy as np

from foveate.arrays import Array
from foveate.nets.layers import Layer, sigmoid
from foveate.organs.attention import unet
from foveate.organs.attention.anatomy import Anatomy, Overview, Shape, centre_of
from foveate.organs.attention.fovea import Fixation
from foveate.organs.attention.recogniser import Placement
from foveate.organs.image.resampling import Block
from foveate.progress import Progress

UNSEEN, SIGHTED, SURE = -6.0, -2.0, 4.0  # logits
WHOLE_VOXELS = 600_000  # An overview is seen in one piece, since context is what the focuser is for.
SMALLEST_SIGHTING = 0.1  # of the strongest


@dataclass(frozen=True, eq=False)
class Focuser:
    network: Layer

    def locate(
        self, overview: Overview, anatomy: Anatomy, placement: Placement, progress: Progress
    ) -> list[Fixation | None]:
        """Looks only at the levels at which the organs can be."""
        possible = np.array([placement.may_hold(shape) for shape in anatomy.shapes])
        logits = np.full((len(possible), *overview.values.shape), UNSEEN, np.float32)
        if len(slab := np.flatnonzero(possible.any(0))):
            within = slice(slab[0], slab[-1] + 1)
            values = overview.values[within]
            logits[:, within] = unet.respond(self.network, values, unet.plain_inputs, progress, WHOLE_VOXELS)
        logits[~possible] = UNSEEN
        return [_fixation(own, shape, overview) for own, shape in zip(logits, anatomy.shapes, strict=True)]


def _fixation(logits: Array, shape: Shape, overview: Overview) -> Fixation | None:
    """The strongest sighting, with those that one organ could span together with it."""
    from scipy import ndimage

    labels, count = ndimage.label(logits > SIGHTED, np.ones((3, 3, 3)))
    if not count:
        return None
    voxels = np.nonzero(labels)
    blob, weight = labels[voxels] - 1, sigmoid(logits[voxels]) ** 2
    masses = np.bincount(blob, weight)
    centres = np.transpose([np.bincount(blob, weight * index) / masses for index in voxels])
    apart = np.abs(centres - centres[masses.argmax()]) * overview.resampled.spacing
    is_near = (apart < shape.reach.sum(0) * (1 if shape.parts > 1 else 0.7)).all(1)
    kept = np.r_[False, is_near & (masses > SMALLEST_SIGHTING * masses.max())][labels]
    sight = np.where(ndimage.maximum_filter(kept, 5), logits, np.float32(UNSEEN))
    centre = overview.to_patient(centre_of(kept * sigmoid(logits)))
    return Fixation(centre, sight=Block(overview.resampled, overview.box, sight))


def hints(logits: Array) -> Array:
    """The focuser's logits as the region finder takes them: 0 for nothing, 1 for even odds."""
    return 1 - np.clip(logits, UNSEEN, SURE) / np.float32(UNSEEN)
