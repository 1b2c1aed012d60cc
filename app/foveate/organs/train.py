"""Learning body regions from labelled scans."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from foveate.nets.watch import Watch
from foveate.organs.image.mask import Case
from foveate.organs.model import OrganModel
from foveate.organs.paper1992.preset import train_selector
from foveate.organs.settings import TrainingSettings
from foveate.organs.training.region import learn_region
from foveate.organs.training.training_set import TrainingSet
from foveate.progress import SILENT, Progress

FOREIGN_SCANS = 6  # of each other region, from which a recogniser learns what its own is not


def train(
    districts: Mapping[str, Sequence[Case]],
    settings: TrainingSettings | None = None,
    *,
    start: OrganModel | None = None,
    progress: Progress = SILENT,
    watch: Watch | None = None,
    notify: Callable[[str], object] = warnings.warn,
) -> OrganModel:
    """A model of the named body regions. Those of `start` go on learning if named, or else stay.

    Cases are read one at a time, so they need not all be in memory. `notify` gets a line for each
    case whose labels disagree with the rest.
    """
    settings = settings or TrainingSettings()
    known = {district.name: district for district in start.districts} if start else {}
    sets = {
        name: TrainingSet(name, cases, settings, known.get(name), progress.part(0, 0))
        for name, cases in districts.items()
    }
    for number, (name, own) in enumerate(sets.items()):
        share = progress.part(number / len(sets), (number + 1) / len(sets))
        if number and progress.finish_early.is_set():
            break
        others = [cases for other, cases in districts.items() if other != name]
        foreign = (cases[k].scan for cases in others for k in range(min(len(cases), FOREIGN_SCANS)))
        known[name] = learn_region(own, foreign, notify=notify, progress=share, watch=watch)
    model = OrganModel(list(known.values()))
    if settings.preset == "paper" and len(known) > 1 and known.keys() == sets.keys():
        labelled = {name: [own[index] for index in own.kept] for name, own in sets.items()}
        return replace(model, selector=train_selector(model, labelled, settings.seed, progress.part(1, 1)))
    return model
