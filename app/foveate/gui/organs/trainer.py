"""Teaching from the open scan and training from labelled folders, watched in the Training panel."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.gui.loader import Loader
from foveate.gui.organs.preview import Preview
from foveate.gui.organs.runner import Runner, resolved
from foveate.gui.organs.session import Session
from foveate.gui.organs.views.layout import Views
from foveate.gui.settings import home
from foveate.gui.training.options import Choice, Number
from foveate.gui.training.panel import Respond, TrainingPanel
from foveate.gui.viewers.canvas import to_grey
from foveate.gui.widgets import controls, dialogs
from foveate.nets.watch import Snapshot, Watch
from foveate.organs.image.mask import Case, Mask, Organ
from foveate.organs.quality.roc import worst_slices
from foveate.organs.settings import LONGEST_BUDGET, WIDTHS, TrainingSettings
from foveate.progress import Progress
from foveate.study.history import Together
from foveate.study.organs import runs, teaching
from foveate.study.organs.entry import Entry, Section
from foveate.study.organs.taught import TaughtScans

if TYPE_CHECKING:
    from foveate.organs.model import OrganModel
    from foveate.organs.segment import Segmentation

HINT = (
    "Train learns from this scan's labelled slices and accepted organs or, with none, from labelled folders."
)
LOST_SCANS = (
    "{} of the scans learnt from earlier have moved or changed, so the model may have forgotten them."
)
MISTAKES = 8
FIRST_SHOWN_STEP = 20
OPTIONS: list[Choice | Number] = [
    Choice(
        "preset", "Preset", {"Default": "default", "1992 paper": "paper"}, "The networks and how they learn"
    ),
    Choice(
        "width",
        "Size",
        {f"{width} channels": width for width in WIDTHS},
        "Wider learns more, and more slowly",
    ),
    Number(
        "budget",
        "Time",
        1,
        LONGEST_BUDGET,
        round(TrainingSettings.budget),
        "s",
        "About this long on two cores",
        5,
    ),
    Choice(
        "goes_on",
        "Start from",
        {"The model in use": True, "Nothing": False},
        "It goes on from the model in use only where that knows these organs, with this preset and size",
    ),
    Choice(
        "any_contrast",
        "MR contrast",
        {"As in these scans": False, "Any": True},
        "Also learns the scans redrawn in other contrasts, which needs some minutes",
    ),
    Choice(
        "keep_outliers",
        "Odd labels",
        {"Leave out": False, "Learn too": True},
        "Of five scans or more, those whose labels disagree with the rest",
    ),
    Number("seed", "Seed", 0, 9999, 0, tip="The same seed gives the same model"),
]


@dataclass(frozen=True)
class Learnt:
    model: OrganModel
    district: str = ""  # to segment the open scan as
    taught: Mapping[str, Entry] = field(default_factory=dict)  # by the model's names
    warning: str = ""


Learn = Callable[[Progress, Watch], Learnt]
Outcome: TypeAlias = "tuple[Learnt, Segmentation | None, list[tuple[str, object]]]"  # with the mistakes


class Trainer:
    def __init__(self, session: Session, views: Views, runner: Runner, reveal: Callable[[], object]) -> None:
        self._session, self._views, self._runner, self._reveal = session, views, runner, reveal
        self._preview, self._loader = Preview(), Loader(session)
        self._shows_drafts = False
        self._save = controls.button(
            "Save…", runner.save_model, "content-save-outline", "Save the model in use"
        )
        load = controls.button("Load…", runner.choose_model, "folder-open-outline", "Use a saved model")
        folders = controls.button(
            "Folders…", self.train_from_folders, "folder-multiple-outline", "Train from labelled folders"
        )
        self.panel = panel = TrainingPanel(session.shell.jobs, OPTIONS, HINT, folders, load, self._save)
        panel.respond = self._respond
        panel.train_requested.connect(lambda: self.teach() if self.can_teach else self.train_from_folders())
        panel.watched.connect(self._show_drafts)
        panel.model_chosen.connect(self._use)
        panel.mistake_chosen.connect(self._go_to_mistake)
        session.moved.connect(panel.refresh_response)
        session.opened.connect(lambda: panel.show_mistakes([]))
        runner.model_changed.connect(lambda: self._save.setEnabled(runner.model is not None))
        self._save.setEnabled(False)

    @property
    def can_teach(self) -> bool:
        return self._session.has_scan and any(entry.can_teach for entry in self._session.organs)

    def teach(self) -> None:
        if not (part := self._session.part):
            return
        (settings, goes_on), in_use = self._settings(), self._runner.model
        labels, entries = teaching.teaching_labels(part), [one for one in part.organs if one.can_teach]
        case, taught = teaching.teaching_case(labels), TaughtScans(home() / "taught")
        # A shipped district that was forced on this scan is no place to start from.
        is_own = goes_on and in_use is part.model and (in_use or not part.is_district_named)
        district = next((one.region for one in entries if one.region), part.district) if is_own else ""

        def learn(progress: Progress, watch: Watch) -> Learnt:
            task = teaching.training_task(labels, resolved(in_use) if district else None, district, settings)
            cases, lost = taught.earlier_cases(task, progress.part(0, 0.02))
            cases.append(teaching.teaching_case(task.labels))
            learnt = _train({task.district: cases}, settings, task.start, progress.part(0.02, 1), watch)
            model, notes = (
                learnt.model,
                list(filter(None, [learnt.warning, LOST_SCANS.format(lost) * bool(lost)])),
            )
            try:
                taught.remember(task, model)
            except InputError as error:
                notes.append(f"{error}, so the next training may forget this scan.")
            named = {one.name: entry for one, entry in zip(task.labels.organs, entries, strict=True)}
            return Learnt(model, task.district, named, " ".join(notes))

        self._start(" + ".join(organ.name for organ in case.organs), learn, case.organs)

    def train_from_folders(self) -> None:
        shell, folders = self._session.shell, list[Path]()
        title = "A folder of NAME_image and NAME_label files, with labels.json"
        while folder := dialogs.open_folder(shell, title):
            folders.append(folder)
            question = f"Train on {len(folders)} {'folder' if len(folders) == 1 else 'folders'}?"
            detail = "\n".join(
                ["Each is one body region in one kind of scan, such as head MR.", "", *map(str, folders)]
            )
            answer = dialogs.ask(shell, question, "Train", "Add another folder…", detail=detail)
            if answer == "Train":
                self._train_folders(folders)
            if answer != "Add another folder…":
                return

    def train_on(self, districts: Mapping[str, Sequence[Case]], settings: TrainingSettings) -> None:
        """Train on cases in memory, then segment the open scan as the first district."""

        def learn(progress: Progress, watch: Watch) -> Learnt:
            return replace(_train(districts, settings, None, progress, watch), district=next(iter(districts)))

        self._start(" + ".join(districts), learn, [])

    def _train_folders(self, folders: Sequence[Path]) -> None:
        settings, goes_on = self._settings()
        in_use = self._runner.model if goes_on else None

        def learn(progress: Progress, watch: Watch) -> Learnt:
            from foveate.formats.labels.cases import LabelledFolder
            from foveate.study.training_run import district_folders

            districts = {name: LabelledFolder(folder) for name, folder in district_folders(folders).items()}
            is_known = all(teaching.can_go_on(in_use, name, settings) for name in districts)
            start = in_use if is_known else None
            return _train(districts, settings, start, progress, watch)

        self._start(" + ".join(folder.name for folder in folders), learn, None)

    def _settings(self) -> tuple[TrainingSettings, bool]:
        values: dict[str, Any] = self.panel.options.values()
        goes_on = values.pop("goes_on")
        return TrainingSettings(**values), goes_on

    def _start(self, subject: str, learn: Learn, labels: list[Organ] | None) -> None:
        """`labels` are the open scan's, to find mistakes by. None if the training is not for that scan."""
        session, part = self._session, self._session.part
        truth = {organ.name: organ for organ in [*(labels or []), *(part.references if part else [])]}
        truth |= {entry.learnt_as: truth[entry.name] for entry in session.organs if entry.name in truth}
        foveae = runs.placed_foveae(part) if part else {}

        def work(progress: Progress, watch: Watch) -> Outcome:
            from foveate.organs.segment import segment

            learnt = learn(progress.part(0, 0.98), watch)
            if not (part and learnt.district):
                return learnt, None, []
            last = progress.part(0.98, 1)
            run = segment(part.scan, learnt.model, learnt.district, foveae=foveae, progress=last)
            return learnt, run, _mistakes(run, truth)

        def done(outcome: Outcome) -> None:
            learnt, run, mistakes = outcome
            model = learnt.model
            session.shell.complain(learnt.warning)
            self._preview.reset(run)
            self.panel.refresh_response()
            self._runner.use_model(model)
            self.panel.show_mistakes(mistakes)
            self.panel.show_summary(model.district(run.district).describe() if run else model.describe())
            if part and run:
                adoption = runs.adopt_run(part, run, model, True, True, learnt.taught)
                self._runner.show_run(Together("Train", [adoption]))
            else:
                self._runner.save_model()  # No study holds it yet.

        session.shell.complain("")
        self._reveal()
        self._shows_drafts = labels is not None
        self.panel.run("Training", work, done, lambda outcome: outcome[0].model, self._end_drafts, subject)

    def _show_drafts(self, snapshot: Snapshot) -> None:
        if not (self._shows_drafts and self._session.part and self._has_begun(snapshot)):
            return
        scan, organs = self._session.scan, self._session.organs

        def show(run: Segmentation) -> None:
            named = {
                getattr(runs.entry_for(organs, one.name), "name", one.name): one.mask for one in run.organs
            }
            self._session.show_drafts({name: partial(_whole, mask) for name, mask in named.items()})

        self._loader.request(lambda: self._preview.of(scan, snapshot.current(), may_lag=True), show)

    @staticmethod
    def _has_begun(snapshot: Snapshot) -> bool:
        """An untrained network sees the organ everywhere, which is slow to show and tells nothing."""
        return snapshot.step >= min(FIRST_SHOWN_STEP, snapshot.steps)

    def _end_drafts(self) -> None:
        self._shows_drafts = False
        self._preview.reset()
        self._loader.drop()
        self._session.show_drafts({})

    def _respond(self) -> Respond | None:
        session = self._session
        latest = self.panel.shown.latest if self.panel.shown else None
        if not (session.part and session.has_scan) or (
            session.is_training and latest and not self._has_begun(latest)
        ):
            return None
        scan, plane, section, levels = session.scan, session.plane, session.section, self._views.levels
        may_lag, district = not self._runner.is_idle, session.part.district

        def respond(model: OrganModel) -> tuple[Array, Array]:
            trace = self._preview.of(scan, model, may_lag, district).trace
            image = to_grey(plane.cut(scan.voxels, section[1]), levels)
            response = np.zeros(image.shape, np.float32)
            for box, probability in map(trace.probability, trace.predictions):
                side, place = box[plane.axis], tuple(box[axis] for axis in plane.within)
                if side.start <= section[1] < side.stop:
                    response[place] = np.maximum(
                        response[place], plane.cut(probability, section[1] - side.start)
                    )
            return plane.show_square(image), plane.show_square(response)

        return respond

    def _use(self, model: OrganModel) -> None:
        self._runner.use_model(model)
        part = self._session.part
        self._runner.segment(part.district if part and part.district in model.names else None)

    def _go_to_mistake(self, mistake: tuple[str, Array]) -> None:
        self._session.select(runs.entry_for(self._session.organs, mistake[0]))
        self._session.move_to(mistake[1])


def _train(
    districts: Mapping[str, Sequence[Case]],
    settings: TrainingSettings,
    start: OrganModel | None,
    progress: Progress,
    watch: Watch,
) -> Learnt:
    from foveate.organs.train import train
    from foveate.study.training_run import settings_after

    notes: list[str] = []
    settings = settings_after(start, districts, **vars(settings))
    model = train(districts, settings, start=start, progress=progress, watch=watch, notify=notes.append)
    return Learnt(model, warning=" ".join(f"{note}." for note in notes))


def _whole(mask: Mask, section: Section) -> Mask:
    return mask


def _mistakes(run: Segmentation, truth: Mapping[str, Organ]) -> list[tuple[str, object]]:
    worst = [
        (organ.name, *mistake)
        for organ in run.organs
        if organ.name in truth
        for mistake in worst_slices(organ.mask, truth[organ.name], MISTAKES)
    ]
    worst.sort(key=lambda mistake: -mistake[1] - mistake[2])
    return [
        (f"{name}, slice {voxel[0] + 1}: {false} false, {missed} missed", (name, voxel))
        for name, false, missed, voxel in worst[:MISTAKES]
    ]
