"""The 1992 paper's attention focuser: each slice's characteristic view, then each organ's centroid in it."""

from dataclasses import dataclass

import numpy as np

from foveate.nets.layers import Layer
from foveate.organs.attention.anatomy import Anatomy
from foveate.organs.attention.fovea import Fixation
from foveate.organs.attention.recogniser import Placement
from foveate.organs.image.resampling import Block
from foveate.organs.paper1992 import retina
from foveate.organs.paper1992.views import Views
from foveate.progress import Progress


@dataclass(frozen=True, eq=False)
class PaperFocuser:
    views: Views
    networks: list[Layer]  # for each organ: from a retina image and a view's code to a sparse centroid

    def locate(
        self, overview: Block, anatomy: Anatomy, placement: Placement, progress: Progress
    ) -> list[Fixation | None]:
        images = retina.retina(overview)
        levels = self.views.levels(images)
        inputs = np.c_[images.reshape(len(images), -1), levels]
        areas = self.views.sizes[levels.argmax(1)] ** 2
        fixations: list[Fixation | None] = []
        for network, area in zip(self.networks, areas.T, strict=True):
            progress.check()
            pixels = retina.to_pixels(overview, retina.decoded(network(inputs)))
            axis = overview.to_patient(np.c_[np.arange(len(pixels)), pixels])
            fixations.append(Fixation(area @ axis / area.sum(), axis, levels) if area.any() else None)
        return fixations
