"""One body region's labelled scans, with their organs in one order and their measures at hand."""

import math
from collections.abc import Sequence

from foveate.errors import InputError
from foveate.organs.attention.anatomy import Anatomy, Labelled
from foveate.organs.image.mask import Case, Organ
from foveate.organs.model import District, OrganModel
from foveate.organs.segment import segment
from foveate.organs.settings import TrainingSettings
from foveate.organs.training import survey
from foveate.organs.training.plan import patch_voxels
from foveate.progress import Progress


class TrainingSet:
    """An organ with no voxels counts as not labelled, unless it is `known` throughout the scan."""

    def __init__(
        self,
        name: str,
        cases: Sequence[Case],
        settings: TrainingSettings,
        old: District | None,
        progress: Progress,
    ) -> None:
        self.name, self.cases, self.settings, self.old = name, cases, settings, old
        if old and (old.card.settings.preset, old.card.settings.width) != (settings.preset, settings.width):
            was = old.card.settings
            raise InputError(
                f"{name}: can go on only with its own preset and width ({was.preset}, {was.width})"
            )
        self._guessed: dict[int, dict[str, Organ]] = {}
        self._measure(progress)
        if (
            len(
                {one.hounsfield for one in self.measures.values()}
                | ({old.anatomy.hounsfield} if old else set())
            )
            > 1
        ):
            raise InputError(f"{name}: mixes CT with other scans; make each kind a body region of its own")
        shown = map(any, zip(*(scan.extents for scan in self.measures.values()), strict=True))
        if missing := [organ for organ, is_shown in zip(self.organs, shown, strict=True) if not is_shown]:
            raise InputError(f"{name}: no scan shows {', '.join(missing)}, which the model would forget")
        self.kept = list(self.measures)

    def _measure(self, progress: Progress) -> None:
        """Names and slicing are known only after the last scan, so some scans are measured again."""
        values: dict[str, int] = {}
        slicings, measures, orders = {}, {}, {}
        is_paper = self.settings.preset == "paper"
        self.organs: list[str] = []
        for index in progress.each(range(len(self.cases)), "Surveying the labels"):
            case = self.cases[index]
            values |= {one.name: one.value for one in case.organs if one.mask.count()}
            self.organs = list(
                dict.fromkeys(
                    [*(self.old.organs if self.old else []), *sorted(values, key=values.__getitem__)]
                )
            )
            if any(map(_is_labelled, case.organs)):
                labelled = self._ordered(case, index)
                slicings[index] = survey.slicing_of(labelled)
                slicing = (
                    self.old.anatomy.slicing
                    if self.old
                    else survey.common_slicing([slicings[index]], is_paper)
                )
                measures[index], orders[index] = survey.measured(labelled, slicing), (self.organs, slicing)
        if not values:
            raise InputError(f"{self.name}: no organ is labelled in any scan")
        own = [slicing for index, slicing in slicings.items() if any(measures[index].extents)]
        self.slicing = self.old.anatomy.slicing if self.old else survey.common_slicing(own, is_paper)
        if self.old and (unlabelled := set(self.old.organs) - set(values)):
            # Without examples a network forgets, so the old model labels the organs that the user did not.
            for index in progress.each(list(measures), "Outlining the organs that are not labelled"):
                found = segment(self.cases[index].scan, OrganModel([self.old]), self.name, organs=unlabelled)
                self._guessed[index] = {one.name: one for one in found.organs if one.mask.count()}
        self.measures = {
            index: one
            if orders[index] == (self.organs, self.slicing) and index not in self._guessed
            else survey.measured(self[index], self.slicing)
            for index, one in progress.each(list(measures.items()), "Surveying the labels")
        }

    def __getitem__(self, index: int) -> Labelled:
        return self._ordered(self.cases[index], index)

    def _ordered(self, case: Case, index: int) -> Labelled:
        drawn = {one.name: one for one in case.organs if _is_labelled(one)}
        drawn |= self._guessed.get(index, {})
        return case.scan, [drawn.get(name) for name in self.organs]

    def anatomy(self) -> tuple[Anatomy, dict[int, float | None]]:
        """Of the scans that are kept, with each one's height of level 0."""
        voxels = None if self.settings.preset == "paper" else patch_voxels(self.settings)
        anatomy, bases = survey.survey([self.measures[index] for index in self.kept], self.slicing, voxels)
        if len({shape.value for shape in anatomy.shapes}) < len(anatomy.shapes):
            raise InputError(f"{self.name}: two organs have the same label value")
        if self.old:
            shift = survey.level_shift(self.old.anatomy, anatomy)
            bases = [None if base is None else base - shift for base in bases]
            anatomy = survey.widened(self.old.anatomy, anatomy)
        return anatomy, dict(zip(self.kept, bases, strict=True))


def _is_labelled(organ: Organ) -> bool:
    return bool(organ.mask.count() or (organ.known and organ.known.count() == math.prod(organ.mask.shape)))
