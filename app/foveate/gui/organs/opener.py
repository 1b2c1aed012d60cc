"""Opens scans, folders of scans, labels and models, asking for what a file leaves unsaid."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from foveate.errors import InputError
from foveate.formats.file_names import file_names
from foveate.formats.scans.read import SCAN_ENDINGS, format_of, is_dicom, scan_name
from foveate.formats.scans.volume import NeedsSpacing, SeveralVolumes
from foveate.gui.organs.runner import MODEL_ENDING, Runner
from foveate.gui.organs.session import Session
from foveate.gui.shell.workspace import Claim
from foveate.gui.widgets import dialogs
from foveate.organs.image.mask import Organ
from foveate.organs.image.planes import planes_of
from foveate.progress import Progress
from foveate.study.history import Assign, Edit, Together
from foveate.study.organs import edits
from foveate.study.organs.part import OrgansPart
from foveate.study.study import Study

_PATTERNS = " ".join(f"*{ending}" for ending in SCAN_ENDINGS)
SCAN_FILTER = f"Scans and labels ({_PATTERNS});;All files (*)"
MODALITIES = "CT", "MR", "PT", "RTSTRUCT", "SEG"
FILES_SAMPLED = 40


def claim(paths: Sequence[Path]) -> Claim:
    return max(map(_claim, paths[:FILES_SAMPLED]))


def _claim(path: Path) -> Claim:
    if path.is_dir():
        files = filter(Path.is_file, islice(path.rglob("*"), FILES_SAMPLED))
        return Claim.YES if any(_claim(file) == Claim.YES for file in files) else Claim.MAYBE
    if format_of(path) or path.suffix.lower() == MODEL_ENDING:
        return Claim.MAYBE if format_of(path) == "tiff" else Claim.YES
    if is_dicom(path):
        from foveate.formats.scans.dicom.header import read_header

        try:
            header = read_header(path)
        except InputError:
            return Claim.MAYBE
        return Claim.YES if header and header["Modality"] in MODALITIES else Claim.MAYBE
    return Claim.MAYBE if path.suffix.lower() in SCAN_ENDINGS else Claim.NO


class Opener:
    def __init__(self, session: Session, runner: Runner) -> None:
        self._session, self._shell, self._runner = session, session.shell, runner

    def open_files(self, paths: Sequence[Path]) -> None:
        others = [path for path in paths if path.suffix.lower() != MODEL_ENDING]
        if models := [path for path in paths if path not in others]:
            # Opening a scan cancels the jobs under way, so the model comes first.
            self._runner.load_model(models[-1], partial(self.open_files, others))
        elif others:
            self._shell.jobs.run(
                "Looking at the files", lambda _: _sorted(others), lambda kinds: self._open_sorted(*kinds)
            )

    def choose_folder(self) -> None:
        if folder := dialogs.open_folder(self._shell, "Open a DICOM series, or a folder of scans"):
            self._shell.complain("")
            self.open_files([folder])

    def choose_references(self) -> None:
        if paths := dialogs.open_files(
            self._shell, "Labels of this scan: an image, RTSTRUCT or DICOM SEG", SCAN_FILTER
        ):
            self.import_references(paths)

    def open_next(self, path: Path) -> None:
        """A folder's next scan, which is segmented at once if the one before it was."""
        part = self._session.part
        self.open_scan(path, self._runner.segment if part and part.district else None)

    def open_scan(self, path: Path, then: Callable[[], object] | None = None, **reading: Any) -> None:
        def work(progress: Progress) -> OrgansPart:
            is_dicom_file = path.is_file() and not format_of(path)  # It stands for all its cine's phases.
            part = OrgansPart.open(path, progress, **({"cine": True} if is_dicom_file else {}) | reading)
            for plane in planes_of(part.scan.grid).values():  # Lay out uneven slices off the GUI thread.
                plane.show(plane.cut(part.scan.voxels, 0))
            return part

        def done(part: OrgansPart) -> None:
            if self._shell.start_study(Study(organs=part)) and then:
                then()

        def failed(error: Exception) -> None:
            if not isinstance(error, SeveralVolumes | NeedsSpacing):
                self._shell.jobs.failed.emit(error)
            elif (
                answer := self._ask_volume(path, error)
                if isinstance(error, SeveralVolumes)
                else self._ask_spacing(path, error)
            ):
                self.open_scan(path, then, **reading | answer)

        self._shell.jobs.run(f"Opening {path.name}", work, done, failed=failed)

    def import_organs(self, paths: Sequence[Path]) -> None:
        part = self._session.part
        assert part

        def done(organs: list[Organ]) -> None:
            importing = edits.import_organs(part, organs)
            self._session.do(Together(importing.title, [importing, _noting(part, paths)]))
            self._session.select(part.organs[-len(organs)], go=True)
            self._shell.say(f"Opened as organs: {', '.join(organ.name for organ in organs)}")

        self._shell.jobs.run("Reading labels", partial(_drawn_in, paths, part), done)

    def import_references(self, paths: Sequence[Path]) -> None:
        part = self._session.part
        assert part

        def done(organs: list[Organ]) -> None:
            importing = edits.import_references(part, organs)
            self._session.do(Together(importing.title, [importing, _noting(part, paths)]))
            self._session.set_option("shows_references", True)
            is_unmatched = bool(part.organs) and not any(map(part.reference_of, part.organs))
            self._shell.say(
                f"Imported, and drawn dotted: {', '.join(organ.name for organ in organs)}"
                + ". To compare an organ with one, give it that name (F2)." * is_unmatched
            )

        self._shell.jobs.run("Reading labels", partial(_drawn_in, paths, part), done)

    def _open_sorted(self, scans: list[Path], labels: list[Path]) -> None:
        if len(scans) > 1:
            names = file_names([scan_name(path) for path in scans])
            self._shell.cases.open(dict(zip(names, scans, strict=True)), self.open_next)
        elif scans:
            self.open_scan(scans[0], partial(self.import_references, labels) if labels else None)
        elif self._session.part:
            self.import_references(labels)
        else:
            raise InputError(f"{labels[0]}: holds labels; open their scan first")

    def _ask_volume(self, path: Path, error: SeveralVolumes) -> dict[str, Any] | None:
        """A cine is one choice, and opens whole."""
        titles = dict(enumerate(error.choices, 1))
        for cine, title in zip(error.cines, error.cine_choices, strict=True):
            titles = {number: own for number, own in titles.items() if number not in cine[1:]} | {
                cine[0]: title
            }
        choices = {f"{number}: {title}": number for number, title in titles.items()}
        answer = next(iter(choices))
        if len(choices) > 1:
            answer = (
                dialogs.choose(
                    self._shell, f"{path.name} holds {len(choices)} scans. Open which?", [*choices]
                )
                or ""
            )
        if not answer:
            return None
        return {"volume": choices[answer], "cine": any(choices[answer] in cine for cine in error.cines)}

    def _ask_spacing(self, path: Path, error: NeedsSpacing) -> dict[str, Any] | None:
        unsaid = "where left and right are" if error.suggested else "how large its voxels are"
        question = f"{path.name} does not say {unsaid}.\nPixel width, height and slice spacing, in mm:"
        text, fault = " ".join(f"{size:g}" for size in (error.suggested or ())[::-1]), ""
        while (answer := dialogs.ask_text(self._shell, fault + question, text)) is not None:
            if sizes := _three_sizes(answer):
                return {"spacing": sizes[::-1]}
            text, fault = answer, "Three numbers are needed, such as 0.5 0.5 2.\n\n"
        return None


def _drawn_in(paths: Sequence[Path], part: OrgansPart, progress: Progress) -> list[Organ]:
    from foveate.formats.labels.read import read_labels, told_apart

    organs = [organ for path in paths for organ in read_labels(path, part.scan, progress=progress)]
    if not any(organ.mask.voxels.size for organ in organs):
        raise InputError(f"{paths[0]}: labels nothing in this scan")
    return told_apart([organ for organ in organs if organ.mask.voxels.size])


def _noting(part: OrgansPart, paths: Sequence[Path]) -> Edit:
    """So that no export overwrites them."""
    from foveate.formats.labels.read import mask_files

    masks = [file for folder in filter(Path.is_dir, paths) for file in mask_files(folder)]
    return Assign("", part, sources=(*part.sources, *paths, *masks))


def _three_sizes(text: str) -> list[float] | None:
    try:
        sizes = [
            float(word.rstrip(",;").replace(",", "."))
            for word in text.replace("x", " ").replace("×", " ").split()
        ]
    except ValueError:
        return None
    return sizes if len(sizes) == 3 and all(0 < size < 1e4 for size in sizes) else None


def _sorted(paths: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """The scans and the label files. Loose DICOM slices are one scan."""
    from foveate.formats.labels.cases import scans_in
    from foveate.formats.labels.read import holds_labels, is_label_file, is_mask_folder

    files = [path for path in paths if not path.is_dir() and path.suffix.lower() != ".json"]
    labels = [path for path in files if (is_label_file if format_of(path) else holds_labels)(path)]
    labels += [path for path in paths if path.is_dir() and is_mask_folder(path)]
    scans = [
        scan
        for folder in paths
        if folder.is_dir() and folder not in labels
        for scan in scans_in(folder) or [folder]
    ]
    scans += [path for path in files if format_of(path) and path not in labels]
    scans += [path for path in files if not format_of(path) and path not in labels][:1]
    return (scans, labels) if scans or labels else (list(paths[:1]), [])
