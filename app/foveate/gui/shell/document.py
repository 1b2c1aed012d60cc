"""Opens, saves and autosaves the window's study, and asks before anything could be lost."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PyQt6.QtCore import QCoreApplication, QEventLoop, QObject, QTimer, pyqtSignal

from foveate.errors import InputError
from foveate.gui import settings
from foveate.gui.loader import Loader
from foveate.gui.shell.interface import Shell
from foveate.gui.shell.recovery import Autosave
from foveate.gui.shell.workspace import workspace_class
from foveate.gui.widgets import dialogs
from foveate.progress import Progress
from foveate.study import saving
from foveate.study.study import ENDING, Study

STUDY_FILTER = f"Foveate studies (*{ENDING})"
AUTOSAVE_AFTER_MS = 5000


class Document(QObject):
    saved = pyqtSignal()

    def __init__(self, window: Shell) -> None:
        super().__init__(window)
        self._window = window
        self._saver, self._autosaver = Loader(self), Loader(self)
        self._autosave: Autosave | None = None
        self.autosave_timer = QTimer(self)
        self.autosave_timer.setSingleShot(True)
        self.autosave_timer.setInterval(AUTOSAVE_AFTER_MS)
        self.autosave_timer.timeout.connect(self._write_autosave)

    def open(self, path: Path) -> None:
        def start(study: Study) -> None:
            # Saving over the file now would make what was just read from it out of date.
            reverts = study.path == self._window.study.path and not self._window.study.history.is_clean
            question = f"Go back to {path.name} as it was saved?"
            if reverts and not dialogs.ask(self._window, question, "Discard changes"):
                return
            if self._window.start_study(study, discard=reverts):
                settings.remember_study(path)

        self._load(path, saving.Answers(), start)

    def recover(self, path: Path) -> None:
        """Open an abandoned autosave. It stays on disk until its work is saved or discarded."""

        def start(study: Study) -> None:
            if (autosave := Autosave.take(path)) and self._window.start_study(study):
                self._autosave = autosave
                self._window.say("Recovered. Save the study to keep it.")

        self._load(path, saving.Answers(), start)

    def save(self) -> None:
        if path := self._window.study.path:
            self._save_to(path)
        else:
            self.save_as()

    def save_as(self) -> None:
        study = self._window.study
        if path := dialogs.save_file(self._window, "Save the study", study.name + ENDING, STUDY_FILTER):
            self._save_to(path if path.suffix.lower() == ENDING else path.with_name(path.name + ENDING))

    def settle(self) -> bool:
        """Whether the study may be put away: it is saved, or the user lets its changes go."""
        self.wait()
        study = self._window.study
        if study.history.is_clean:
            return True
        answer = dialogs.ask(self._window, f"Save the changes to {study.name}?", "Save", "Discard")
        if answer == "Save":
            self.save()
            self.wait()
        return answer == "Discard" or study.history.is_clean

    def wait(self) -> None:
        """Until a save under way has ended. The window is drawn meanwhile, but takes no input."""
        _wait_for(self._saver)

    def follow_study(self) -> None:
        """The window has another study."""
        self._discard_autosave()
        if not self._window.study.history.is_clean:
            self.autosave_soon()

    def autosave_soon(self) -> None:
        if not self.autosave_timer.isActive():
            self.autosave_timer.start()

    def shut_down(self) -> None:
        self._discard_autosave()

    def _load(self, path: Path, answers: saving.Answers, start: Callable[[Study], None]) -> None:
        def work(progress: Progress) -> Study:
            study = saving.load_study(path, answers, progress=progress)
            for name in study.parts:
                workspace_class(name)  # Its modules load here, and not on the GUI thread.
            return study

        def done(study: Study) -> None:
            start(study)
            if study is self._window.study and answers.without_missing:
                lost = " and ".join(one.name for one in study.input_paths if not one.exists())
                self._window.complain(f"Opened without {lost}. You can review and export the results.")

        def failed(error: Exception) -> None:
            if not isinstance(error, saving.InputMoved | saving.InputChanged):
                self._window.jobs.failed.emit(error)
            elif more := self._ask_about_input(error, answers):
                self._load(path, more, start)
            else:
                self._window.complain(str(error))

        self.wait()
        self._window.jobs.run(f"Opening {path.name}", work, done, failed=failed)

    def _ask_about_input(
        self, error: saving.InputMoved | saving.InputChanged, answers: saving.Answers
    ) -> saving.Answers | None:
        name, choices = error.stated.name, ["Find the file…", "Find the folder…"]
        if isinstance(error, saving.InputChanged):
            question = f"{name} is not what this study was made from, so the results may not fit it."
            choices.append("Use it anyway")
        else:
            question = f"{name} is no longer where this study left it."
            choices.append("Open without it")
        answer = dialogs.ask(self._window, question, *choices, detail=str(error))
        if answer == "Use it anyway":
            return replace(answers, changed=answers.changed | {error.stated})
        if answer == "Open without it":
            return replace(answers, without_missing=True)
        browse = dialogs.open_file if answer == choices[0] else dialogs.open_folder
        if not (answer and (found := browse(self._window, f"Where is {name}?"))):
            return None
        found = found / name if (found / name).exists() else found
        return replace(answers, moved={**answers.moved, error.stated: found})

    def _save_to(self, path: Path, overwrite: bool = False) -> None:
        self.wait()
        study = self._window.study
        packed, last = saving.pack_study(study), study.history.to_undo

        def write() -> str | InputError:
            try:
                return saving.write_study(packed, path, overwrite)
            except InputError as error:
                return error

        def written(revision: str | InputError) -> None:
            self._window.say("" if isinstance(revision, InputError) else f"Saved {path}")
            if isinstance(revision, saving.SavedMeanwhile):
                self._resolve_conflict(path)
            elif isinstance(revision, InputError):
                self._window.complain(f"{revision}. The study is not saved; try File > Save study as.")
            else:
                study.path, study.revision = path.resolve(), revision
                study.history.mark_saved(last)
                settings.remember_study(path)
                self._write_autosave()
                self.saved.emit()
                self._window.refresh_actions()

        self._window.say(f"Saving {path.name}…")
        self._saver.request(write, written)

    def _resolve_conflict(self, path: Path) -> None:
        question = f"{path.name} was saved by another window or program after this one read it."
        answer = dialogs.ask(self._window, question, "Save under another name…", "Overwrite it")
        if answer == "Overwrite it":
            self._save_to(path, overwrite=True)
        elif answer:
            self.save_as()

    def _write_autosave(self) -> None:
        study = self._window.study
        if study.history.is_clean:
            self._discard_autosave()
            return
        self._autosave = self._autosave or Autosave.new(study.name)
        if self._autosave is None:
            self._window.complain(f"{settings.home()}: cannot be written, so there is no autosave")
            return
        write = partial(saving.write_autosave, saving.pack_study(study), self._autosave.path)
        self._autosaver.request(write, lambda _: None)

    def _discard_autosave(self) -> None:
        self.autosave_timer.stop()
        autosave, self._autosave = self._autosave, None
        if autosave:
            self._autosaver.drop()
            _wait_for(self._autosaver)
            autosave.discard()


def _wait_for(loader: Loader) -> None:
    flags = QEventLoop.ProcessEventsFlag
    while loader.busy:
        QCoreApplication.processEvents(flags.ExcludeUserInputEvents | flags.WaitForMoreEvents)
