"""What a preset hands to the training: its networks, and how to teach them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from foveate.arrays import Array
from foveate.nets.optimisers import Muon
from foveate.nets.training import Batch, Course
from foveate.organs.attention import finder, focuser, unet
from foveate.organs.attention.anatomy import Anatomy, Labelled
from foveate.organs.attention.views import Views
from foveate.organs.model import AttentionFocuser, RegionFinder
from foveate.organs.settings import TrainingSettings
from foveate.organs.training.sparse import with_gaps_guessed

FINDER_STEPS_A_SECOND, FOCUSER_STEPS_A_SECOND = 44, 10
FEWEST_STEPS = 20
RATE, DECAY, SHARDS = 0.006, 0.15, 2


@dataclass(frozen=True, eq=False)
class Plan:
    views: Views
    focuser: AttentionFocuser
    finder: RegionFinder
    # Courses on the given cases, with the same optimisers each time. The first is a region finder's.
    courses: Callable[[Sequence[Labelled]], list[Course]]
    pictures: Callable[[Batch], tuple[Array, Array]]  # a first course's batch, as samples and targets
    filters: Callable[[], Array]


def default_plan(anatomy: Anatomy, views: Views, settings: TrainingSettings) -> Plan:
    rng = np.random.default_rng(settings.seed)
    fine, coarse = (
        Muon(unet.build(inputs, len(anatomy.shapes), flat, settings.width, rng), RATE, DECAY)
        for inputs, flat in ((6, finder.suits_slices(anatomy)), (3, anatomy.slicing.flat))
    )
    seconds = settings.budget * (16 / settings.width) ** 2
    fine_steps, coarse_steps = (
        max(FEWEST_STEPS, round(seconds * rate)) for rate in (FINDER_STEPS_A_SECOND, FOCUSER_STEPS_A_SECOND)
    )

    def courses(cases: Sequence[Labelled]) -> list[Course]:
        cases = [with_gaps_guessed(case, anatomy) for case in cases]
        foveae = [lesson for case in cases for lesson in finder.lessons(case, anatomy)]
        glances = [lesson for case in cases for lesson in focuser.lessons(case, anatomy)]
        return [
            Course(fine, finder.Teacher(foveae, anatomy), fine_steps, SHARDS, evened=True),
            Course(coarse, focuser.Teacher(glances, anatomy), coarse_steps, SHARDS, evened=True),
        ]

    def filters() -> Array:
        """The weights on each voxel's own slice."""
        return fine.parameters[0][0, :, :, 1].transpose(2, 0, 1).copy()

    return Plan(
        views, focuser.Focuser(coarse.network), finder.Finder(fine.network), courses, finder.pictures, filters
    )
