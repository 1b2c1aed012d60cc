"""The actions that are there on every page."""

from functools import partial

from foveate.gui.shell import help_pages
from foveate.gui.shell.actions import Action
from foveate.gui.shell.document import STUDY_FILTER
from foveate.gui.shell.pages import PagedShell
from foveate.gui.widgets import dialogs
from foveate.study.study import Study

PAGES = {"start": "home-outline", "markers": "target", "organs": "brain"}


def window_actions(window: PagedShell) -> list[Action]:
    return [*_pages(window), *_file(window), *_cases(window), *_edit(window), *_help(window)]


def choose_study(window: PagedShell) -> None:
    if path := dialogs.open_file(window, "Open a study", STUDY_FILTER):
        window.open_files([path])


def choose_folder(window: PagedShell) -> None:
    if folder := dialogs.open_folder(window, "Open a DICOM folder, a folder of scans, or a batch's results"):
        window.open_files([folder])


def _pages(window: PagedShell) -> list[Action]:
    def is_shown(name: str) -> bool:
        return window.page == name

    def reset() -> None:
        if window.current:
            window.current.reset_layout()

    pages = [
        Action(
            name.capitalize(),
            partial(window.show_page, name),
            "View",
            f"Ctrl+{number}",
            icon,
            checked=partial(is_shown, name),
            titled=True,
            group="pages",
        )
        for number, (name, icon) in enumerate(PAGES.items(), 1)
    ]
    return [*pages, Action("Reset panels", reset, "View/Panels", enabled=lambda: window.current)]


def _file(window: PagedShell) -> list[Action]:
    def choose_files() -> None:
        window.open_files(
            dialogs.open_files(window, "Open a study, videos with their calibration, or a scan")
        )

    in_file = partial(Action, menu="File", group="study")
    on_study = partial(in_file, enabled=lambda: window.study.parts)
    return [
        in_file("Open…", choose_files, shortcut="Ctrl+O", icon="folder-open-outline", toolbar=True),
        in_file("Open folder…", partial(choose_folder, window), shortcut="Ctrl+Shift+O"),
        on_study(
            "Save study", window.document.save, shortcut="Ctrl+S", icon="content-save-outline", toolbar=True
        ),
        on_study("Save study as…", window.document.save_as, shortcut="Ctrl+Shift+S"),
        on_study("Close study", lambda: window.start_study(Study()), shortcut="Ctrl+W"),
        in_file("Quit", window.close, shortcut="Ctrl+Q", group="last"),
    ]


def _cases(window: PagedShell) -> list[Action]:
    cases = window.cases
    return [
        Action(
            title, partial(cases.step, by), "File", key, enabled=partial(cases.can_step, by), group="cases"
        )
        for title, by, key in (("Next case", 1, "Ctrl+Right"), ("Previous case", -1, "Ctrl+Left"))
    ]


def _edit(window: PagedShell) -> list[Action]:
    in_edit = partial(Action, menu="Edit", toolbar=True, group="study")
    return [
        in_edit(
            "Undo",
            lambda: window.study.history.undo(),
            shortcut="Ctrl+Z",
            icon="undo",
            enabled=lambda: window.study.history.to_undo,
        ),
        in_edit(
            "Redo",
            lambda: window.study.history.redo(),
            shortcut=("Ctrl+Shift+Z", "Ctrl+Y"),
            icon="redo",
            enabled=lambda: window.study.history.to_redo,
        ),
    ]


def _help(window: PagedShell) -> list[Action]:
    return [
        Action(
            "Keys and mouse", partial(help_pages.show_shortcuts, window), "Help", "F1", "keyboard-outline"
        ),
        Action("About Foveate", partial(help_pages.show_about, window), "Help", group="last"),
    ]
