"""Decides what some files are, and hands them to whatever opens that."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from foveate.errors import InputError
from foveate.formats.kinds import is_not
from foveate.gui.shell.pages import PagedShell
from foveate.gui.shell.registry import WORKSPACES
from foveate.gui.shell.workspace import Claim, workspace_class
from foveate.gui.widgets import dialogs
from foveate.study.study import ENDING

CONTENTS = {"X-ray video": "markers", "A scan": "organs"}


def open_files(window: PagedShell, paths: Sequence[Path]) -> None:
    if len(paths) == 1 and _is_study(paths[0]):
        window.document.open(paths[0])
    elif paths:
        window.jobs.run(
            f"Opening {paths[0].name}", lambda _: _opener(window, paths), lambda open_them: open_them()
        )


def _opener(window: PagedShell, paths: Sequence[Path]) -> Callable[[], object]:
    """What to do on the GUI thread. Finding that out reads folders and loads modules, so it is a job."""
    from foveate.formats.input import reading
    from foveate.formats.table import read_records
    from foveate.study.batch.summary import studies_by_doubt, summary_at

    first = paths[0]
    with reading(first, "it"):
        for path in paths:
            if not path.exists():
                raise InputError(f"{path}: there is no such file or folder")
        if len(paths) == 1 and (summary := summary_at(first)):
            cases = studies_by_doubt(summary)
            doubts = {
                cells["name"]: cells.get("doubts", "")
                for _, cells in read_records(summary, required=["name"])
            }
            return partial(_open_batch, window, cases, doubts)
        if studies := list(filter(_is_study, paths)):
            return partial(_open_studies, window, studies)
        claims = {name: workspace_class(name).claim(paths) for name in WORKSPACES}
        if max(claims.values()) < Claim.YES and (studies := _studies_in(paths)):
            return partial(_open_studies, window, studies)
    if max(claims.values()) == Claim.NO:
        raise InputError(is_not(first, "a study, video, calibration, scan or label file that Foveate reads"))
    return partial(
        _hand_over, window, paths, [name for name in claims if claims[name] == max(claims.values())]
    )


def _is_study(path: Path) -> bool:
    return path.suffix.lower() == ENDING


def _studies_in(paths: Sequence[Path]) -> list[Path]:
    return sorted(paths[0].glob(f"[!.]*{ENDING}")) if len(paths) == 1 else []


def _open_batch(window: PagedShell, cases: dict[str, Path], doubts: dict[str, str]) -> None:
    window.cases.open(cases, notes=doubts)
    if failed := [name for name in doubts if name not in cases]:
        window.complain(
            f"{len(failed)} of the {len(doubts)} cases failed or were not run, first {failed[0]}."
        )


def _open_studies(window: PagedShell, studies: Sequence[Path]) -> None:
    names = [path.stem for path in studies]
    if len(studies) == 1:
        window.document.open(studies[0])
    else:
        window.cases.open(
            dict(zip(names if len(set(names)) == len(names) else map(str, studies), studies, strict=True))
        )


def _hand_over(window: PagedShell, paths: Sequence[Path], claimants: Sequence[str]) -> None:
    name = claimants[0] if len(claimants) == 1 else window.page
    if name not in claimants:
        name = CONTENTS.get(dialogs.ask(window, f"What does {paths[0].name} hold?", *CONTENTS) or "", "")
    if name:
        window.show_page(name)
        window.workspace(name).open_files(paths)
