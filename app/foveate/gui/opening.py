"""Decides what some files are, and hands them to whatever opens that."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from foveate.errors import InputError
from foveate.gui import dialogs
from foveate.gui.workspace import WORKSPACES, Claim, workspace_class
from foveate.study.study import ENDING

if TYPE_CHECKING:
    from foveate.gui.window import MainWindow

CONTENTS = {"X-ray video": "markers", "A scan": "organs"}


def open_files(window: MainWindow, paths: Sequence[Path]) -> None:
    if not paths:
        return
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: there is no such file or folder")
    if studies := [path for path in paths if path.suffix.lower() == ENDING]:
        window.keeper.open(studies[0])
    elif name := _whose(window, paths):
        window.show_page(name)
        window.workspace(name).open_files(paths)


def _whose(window: MainWindow, paths: Sequence[Path]) -> str | None:
    claims = {name: workspace_class(name).claim(paths) for name in WORKSPACES}
    strongest = max(claims.values())
    if strongest == Claim.NO:
        raise InputError(
            f"{paths[0]}: is not a study, video, calibration, scan or label file that Foveate reads"
        )
    names = [name for name, claim in claims.items() if claim == strongest]
    if len(names) == 1:
        return names[0]
    if window.page in names:
        return window.page
    return CONTENTS.get(dialogs.ask(window, f"What does {paths[0].name} hold?", *CONTENTS) or "")
