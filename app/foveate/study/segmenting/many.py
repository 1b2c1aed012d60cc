"""Many scans into one folder with one volumes.csv. A scan that is refused does not stop the others."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from foveate.errors import InputError
from foveate.formats.file_names import file_names
from foveate.formats.input import check_folder
from foveate.formats.labels.cases import files_named, scans_in
from foveate.formats.scans.read import format_of, list_volumes, scan_name
from foveate.progress import SILENT, Progress
from foveate.study.organs.results.tables import Row, as_text
from foveate.study.reference import FileReference
from foveate.study.segmenting.options import SegmentOptions
from foveate.study.segmenting.single import segmented_part, write_results
from foveate.study.segmenting.volumes import REFUSED, VolumesTable

AT_ONCE = 2  # While one scan waits for its files, the other has the processor.


@dataclass(frozen=True)
class Outcome:
    name: str
    rows: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    refusal: str = ""


def segment_files(
    paths: Sequence[Path],
    out: Path,
    options: SegmentOptions | None = None,
    references: Path | None = None,
    progress: Progress = SILENT,
    done: Callable[[Outcome], None] = lambda outcome: None,
) -> list[Outcome]:
    """`paths` are scans or folders of scans. `references` is a label file, or a folder of NAME_label files.

    What earlier runs put in `out` for other scans stays, also in volumes.csv.
    """
    check_folder(out)
    options = options or SegmentOptions()
    model, scans, table = options.load_model(), _scans(paths), VolumesTable(out)
    sources = [as_text(FileReference(scan.resolve(), "").relative_to(out)) for scan in scans]
    names, truths = _names(scans, sources, table.names()), _references(references, scans)
    shares = [0.0] * len(scans)

    def work(index: int) -> Outcome:
        def report(fraction: float, text: str) -> None:
            shares[index] = fraction
            progress.update(sum(shares) / len(shares), f"{names[index]}: {text}")

        scan, name, own = scans[index], names[index], Progress(report, stop.cancel)
        try:
            if name not in table.earlier_organs:
                _check_free(out / f"{name}_label{options.labels}", scan)
            part = segmented_part(scan, model, options, truths[index], own.part(0, 0.7))
            with table.writing(sources[index], name) as name:
                earlier = table.earlier_organs.get(name, [])
                result = write_results(part, out, name, options, earlier, own.part(0.7, 1))
            outcome = Outcome(name, result.rows, result.notes)
        except InputError as error:
            outcome = Outcome(name, refusal=str(error))
        table.add(sources[index], name, outcome.rows or [{"state": REFUSED, "doubt": outcome.refusal}])
        shares[index] = 1
        return outcome

    outcomes: list[Outcome] = []
    stop, pool = Progress(), ThreadPoolExecutor(AT_ONCE)
    try:
        # The first runs alone, since it loads the libraries and the compiled loops.
        for group in (range(1), range(1, len(scans))):
            for outcome in pool.map(work, group):
                outcomes.append(outcome)
                done(outcome)
    finally:
        stop.cancel.set()
        pool.shutdown(cancel_futures=True)
        table.write()
    return outcomes


def _scans(paths: Sequence[Path]) -> list[Path]:
    """Each scan once, also where every slice of a DICOM series was named."""
    given = [scan for path in paths for scan in (path.is_dir() and scans_in(path)) or [path]]
    scans, seen = [], set()
    for scan in given:
        if scan.resolve() not in seen:
            scans.append(scan)
            seen.add(scan.resolve())
            if len(given) > 1 and scan.is_file() and not format_of(scan):
                with suppress(InputError):
                    seen |= {file.resolve() for volume in list_volumes(scan) for file in volume.files}
    if not scans:
        raise InputError("There is no scan to segment")
    return scans


def _names(scans: Sequence[Path], sources: Sequence[str], earlier: Mapping[str, str]) -> list[str]:
    """A scan keeps the name that it had. Scans of one name get that of the folder that tells them apart."""
    had = dict(earlier)
    new = {source: scan for source, scan in zip(sources, scans, strict=True) if source not in had}
    wanted = {source: scan_name(scan) for source, scan in new.items()}
    for name in [name for name, count in Counter(wanted.values()).items() if count > 1]:
        alike = [source for source in wanted if wanted[source] == name]
        levels = zip(*(new[source].resolve().parent.parts for source in alike), strict=False)
        folders = next((level for level in levels if len(set(level)) > 1), ())
        wanted |= {source: f"{folder}_{name}" for source, folder in zip(alike, folders, strict=False)}
    had |= zip(wanted, file_names(wanted.values(), reserved=had.values()), strict=True)
    return [had[source] for source in sources]


def _references(references: Path | None, scans: Sequence[Path]) -> list[Path | None]:
    if references is None or (not references.is_dir() and len(scans) == 1):
        return [references] * len(scans)
    if not references.is_dir():
        raise InputError(f"{references}: is not a folder of NAME_label files, which several scans need")
    files, names = (
        files_named(references, "_label"),
        [scan_name(scan).removesuffix("_image") for scan in scans],
    )
    if not files.keys() & names:
        raise InputError(f"{references}: holds no NAME_label file for any of the scans")
    if shared := [name for name, count in Counter(names).items() if count > 1 and name in files]:
        raise InputError(f"{files[shared[0]]}: could belong to any of several scans named {shared[0]}")
    return [files.get(name) for name in names]


def _check_free(labels: Path, scan: Path) -> None:
    """Labels that lie beside their scan are someone's work, and have just the name of our result."""
    if labels.exists() and labels.resolve().parent == scan.resolve().parent:
        raise InputError(
            f"{labels}: is this scan's own label file and would be overwritten; choose another --out"
        )
