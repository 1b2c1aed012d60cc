"""The default region finder: a network outlines the organs in their foveae, from the focuser's rough map."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from foveate.arrays import Array
from foveate.nets.layers import Layer
from foveate.organs.attention import focuser, unet
from foveate.organs.attention.anatomy import FOVEA_MARGIN, Anatomy, Overview, Shape
from foveate.organs.attention.fovea import Fixation, Fovea
from foveate.organs.attention.prediction import Prediction, finished
from foveate.organs.image import contrast, sampling
from foveate.organs.image.mask import Box, bounding_box
from foveate.organs.image.resampling import Block, ResampledGrid, box_ends, box_of, box_within
from foveate.organs.image.scan import Scan
from foveate.progress import Progress
from foveate.threads import in_parallel

MIRRORED_UP_TO = 400_000  # voxels; smaller foveae are also seen in a mirror, and the answers averaged
DARKEST_ORGAN = 0.4  # of bright tissue


@dataclass(frozen=True, eq=False)
class Finder:
    """Every organ is context for its neighbours, so one pass answers for all the foveae."""

    network: Layer

    def predict(
        self,
        scan: Scan,
        anatomy: Anatomy,
        overview: Overview,
        fixations: list[Fixation | None],
        wanted: list[int],
        progress: Progress,
    ) -> Mapping[int, Prediction]:
        resampled = ResampledGrid(scan.grid, anatomy.slicing, anatomy.shapes[0].spacing)
        sights = [_sight(one, shape, overview) for one, shape in zip(fixations, anatomy.shapes, strict=True)]
        boxes = {organ: _fovea(sights[organ], overview, resampled) for organ in wanted}
        ends = np.concatenate([box_ends(box) for box in boxes.values()])
        whole = tuple(map(slice, ends.min(0).tolist(), ends.max(0).tolist()))
        hints = focuser.hints(np.stack(sights, -1))
        values = anatomy.take(scan, resampled, whole)
        if not anatomy.hounsfield:
            bright = overview.bright[whole[0]] if len(overview.bright) > 1 else overview.bright
            values = values / (bright * organ_level(overview.levelled, hints))
        seen = Block(resampled, whole, contrast.compressed(values, anatomy.hounsfield))
        at = [
            (seen.places(axis) - overview.corner[axis]) / overview.resampled.spacing[axis]
            for axis in range(3)
        ]
        foveae = [box_within(box, whole) for box in boxes.values()]
        logits = unet.respond(self.network, seen.values, partial(_inputs, hints, at), progress, needed=foveae)
        if anatomy.is_symmetric and seen.values.size <= MIRRORED_UP_TO:
            twins = [shape.twin for shape in anatomy.shapes]
            inputs = partial(_inputs, np.ascontiguousarray(hints[..., twins]), [*at[:2], at[2][::-1].copy()])
            logits += unet.respond(self.network, seen.values[..., ::-1], inputs, progress)[twins, ..., ::-1]
            logits /= 2

        def prediction(organ: int) -> Prediction:
            own, fixation = box_within(boxes[organ], whole), fixations[organ]
            assert fixation
            fixation = replace(fixation, sight=Block(overview.resampled, overview.box, sights[organ]))
            fovea = Fovea(resampled, boxes[organ], seen.values[own], fixation)
            return finished(fovea, logits[organ][own], anatomy.shapes[organ])

        return dict(zip(wanted, in_parallel(prediction, wanted), strict=True))


def organ_level(levelled: Array, hints: Array) -> float:
    """How bright the sighted organs are. MR is measured against that, which cancels a coil's gain."""
    weights = np.maximum(hints.max(-1) - 0.7, 0) ** 2
    return max(DARKEST_ORGAN, float((np.vdot(weights, levelled) + 0.1) / (weights.sum() + 0.1)))


def _inputs(hints: Array, at: list[Array], block: Array, box: Box) -> Array:
    return sampling.with_hints(block, hints, *(line[side] for line, side in zip(at, box, strict=True)))


def _sight(fixation: Fixation | None, shape: Shape, overview: Overview) -> Array:
    """The focuser's logits; or, for a fovea that was placed by hand, an ellipsoid of the organ's size."""
    if fixation is None:
        return np.full(overview.values.shape, focuser.UNSEEN, np.float32)
    if fixation.sight:
        return fixation.sight.values
    radii = shape.reach.mean(0) + shape.spacing
    radii = radii * min(1, np.cbrt(shape.volumes.mean() / (4 / 3 * np.pi * radii.prod())))
    radii = np.maximum(radii / overview.resampled.spacing, 1)
    offsets = np.moveaxis(np.indices(overview.values.shape), 0, -1) - overview.to_index(fixation.centre)
    return (focuser.SURE * (1 - np.square(offsets / radii).sum(-1))).astype(np.float32)


def _fovea(sight: Array, overview: Overview, resampled: ResampledGrid) -> Box:
    start, stop = box_ends(bounding_box(sight >= min(focuser.SIGHTED, sight.max())))
    low, high = resampled.to_index(overview.to_patient(np.array([start - 1, stop])))
    return box_of(low - FOVEA_MARGIN, high + FOVEA_MARGIN, resampled.shape)
