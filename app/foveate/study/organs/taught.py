"""The labelled scans that each model was taught on, so that teaching it more forgets none of them.

Each is a study of its own in the user's folder. A model or a study that is passed on therefore holds
nothing of other patients.
"""

from __future__ import annotations

import hashlib
import logging
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from foveate.errors import InputError
from foveate.formats.file_names import file_name
from foveate.organs.image.mask import Case
from foveate.progress import Progress
from foveate.study.organs.teaching import TrainingTask, teaching_case
from foveate.study.saving import load_study, save_study
from foveate.study.study import ENDING, Study

if TYPE_CHECKING:
    from foveate.organs.model import OrganModel

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TaughtScans:
    folder: Path

    def earlier_cases(self, task: TrainingTask, progress: Progress) -> tuple[list[Case], int]:
        """The other scans that the task's starting model was taught on, and how many more cannot be read."""
        own = self._place(task.start, task) if task.start else None
        paths = sorted(set(own.parent.glob(f"[!.]*{ENDING}")) - {own}) if own else []
        cases = []
        for path in progress.each(paths, "Reading the earlier training scans"):
            with suppress(InputError):
                if labels := load_study(path).organs:
                    cases.append(teaching_case(labels))
        log.info("Teaching on this scan and %d of %d taught earlier", len(cases), len(paths))
        return cases, len(paths) - len(cases)

    def remember(self, task: TrainingTask, model: OrganModel) -> None:
        """`model` came of `task`. Raises InputError if the folder cannot be written."""
        if (
            task.start
            and (earlier := self._folder_of(task.start)).is_dir()
            and earlier != self._folder_of(model)
        ):
            try:
                shutil.copytree(earlier, self._folder_of(model), dirs_exist_ok=True)
            except OSError as error:
                raise InputError(f"{self.folder}: cannot be written") from error
        save_study(Study(organs=task.labels), self._place(model, task))

    def _place(self, model: OrganModel, task: TrainingTask) -> Path:
        return (
            self._folder_of(model)
            / file_name(task.district)
            / (task.labels.reference.fingerprint[:16] + ENDING)
        )

    def _folder_of(self, model: OrganModel) -> Path:
        """By the weights, which are the same in a study, in a model file and in memory."""
        from foveate.formats.model import pack_model

        digest = hashlib.sha256()
        for _, weights in sorted(pack_model(model)[1].items()):
            digest.update(weights.tobytes())
        return self.folder / digest.hexdigest()[:16]
