"""Region finders that see one organ at a time, in a fovea of its usual size that follows it if it must."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from foveate.arrays import Array
from foveate.nets.layers import Layer
from foveate.organs.attention import unet
from foveate.organs.attention.anatomy import FOVEA_MARGIN, Anatomy, Overview
from foveate.organs.attention.fovea import Fixation, Fovea
from foveate.organs.attention.prediction import Prediction, finished
from foveate.organs.image import sampling
from foveate.organs.image.mask import Box
from foveate.organs.image.resampling import ResampledGrid, box_ends, box_of, box_within
from foveate.organs.image.scan import Scan
from foveate.progress import Progress
from foveate.threads import in_parallel

MOST_WIDENINGS, WIDENING = 3, 0.15  # of the fovea, on a side that the organ reaches
MIRRORED_UP_TO = 100_000  # voxels
STEADYING_MM = 1.5


class SingleFoveaFinder(ABC):
    @abstractmethod
    def outline(self, fovea: Fovea, anatomy: Anatomy, organ: int, progress: Progress) -> Prediction: ...

    def predict(
        self,
        scan: Scan,
        anatomy: Anatomy,
        overview: Overview,
        fixations: list[Fixation | None],
        wanted: list[int],
        progress: Progress,
    ) -> Mapping[int, Prediction]:
        def follow(organ: int) -> Prediction:
            fixation = fixations[organ]
            assert fixation
            return self.follow(scan, anatomy, organ, fixation, progress)

        return dict(zip(wanted, in_parallel(follow, wanted), strict=True))

    def follow(
        self, scan: Scan, anatomy: Anatomy, organ: int, fixation: Fixation, progress: Progress
    ) -> Prediction:
        shape = anatomy.shapes[organ]
        resampled = ResampledGrid(scan.grid, anatomy.slicing, shape.spacing)
        box = usual = shape.fovea(resampled, resampled.to_index(fixation.centre))
        for _ in range(MOST_WIDENINGS + 1):
            start, stop = box_ends(box)
            # A wider fovea must not change the grey scale.
            values = anatomy.see(scan, resampled, box, box_within(usual, box))
            found = self.outline(Fovea(resampled, box, values, fixation), anatomy, organ, progress)
            if not 0 < found.volume <= 3 * shape.volumes[1]:
                break
            before = (found.ends[0] == start) & (start > 0)
            after = (found.ends[1] == stop) & (stop < resampled.shape)
            if not (before | after).any():
                break
            fixation = replace(fixation, centre=found.centroid)
            usual, more = (
                shape.fovea(resampled, resampled.to_index(found.centroid)),
                WIDENING * (stop - start),
            )
            low = np.minimum(found.ends[0] - FOVEA_MARGIN - more * before, box_ends(usual)[0])
            high = np.maximum(found.ends[1] + FOVEA_MARGIN + more * after, box_ends(usual)[1])
            box = box_of(low, high - 1, resampled.shape)
        return found


@dataclass(frozen=True, eq=False)
class PositionFinder(SingleFoveaFinder):
    """The finder in models of format version 1. It takes each voxel's place, and no map."""

    network: Layer

    def outline(self, fovea: Fovea, anatomy: Anatomy, organ: int, progress: Progress) -> Prediction:
        from scipy import ndimage

        shape, values, spacing = anatomy.shapes[organ], fovea.values, fovea.resampled.spacing
        scale = spacing / np.maximum(shape.reach.mean(0), 4 * shape.spacing) * (not shape.sparse, 1, 1)
        ramps = scale[:, None] * np.c_[np.eye(3), -fovea.to_index(fovea.fixation.centre)]
        logits = unet.respond(self.network, values, partial(_inputs, ramps), progress)[organ]
        if values.size <= MIRRORED_UP_TO or shape.sparse:
            ramps[2, 3] = -ramps[2] @ (0, 0, values.shape[2] - 1, 1)
            mirrored = unet.respond(self.network, values[..., ::-1], partial(_inputs, ramps), progress)
            logits = (logits + mirrored[shape.twin, ..., ::-1]) / 2
        if unet.is_flat(self.network) and not (anatomy.slicing.thick or shape.sparse):
            logits = ndimage.gaussian_filter1d(logits, STEADYING_MM / spacing[0], axis=0, mode="nearest")
        return finished(fovea, logits, shape)


def _inputs(ramps: Array, block: Array, box: Box) -> Array:
    return sampling.channels(block, np.c_[ramps[:, :3], ramps @ np.r_[box_ends(box)[0], 1]])
