"""One scan, from its file to a study, and from that to its results. `segment` and `batch` both call this."""

from __future__ import annotations

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path

import numpy as np

from foveate.errors import InputError
from foveate.formats.labels.read import holds_labels, read_labels
from foveate.formats.own_results import discard, own_results
from foveate.organs.model import OrganModel
from foveate.organs.quality.finding import UnknownDistrict
from foveate.progress import SILENT, Progress
from foveate.study.organs.cine.curve import leading_phase
from foveate.study.organs.cine.phases import segment_phases
from foveate.study.organs.part import OrgansPart
from foveate.study.organs.results import exports, tables
from foveate.study.organs.results.measuring import measure_organs
from foveate.study.organs.runs import adopt_run
from foveate.study.saving import save_study
from foveate.study.segmenting.options import SegmentOptions
from foveate.study.study import ENDING, Study


@dataclass(frozen=True, eq=False)
class Segmented:
    part: OrgansPart
    rows: list[tables.Row]  # one for each organ
    notes: list[str]


def segment_file(
    path: Path | str,
    out: Path | str,
    name: str,
    model: OrganModel,
    options: SegmentOptions,
    reference: Path | None = None,
    progress: Progress = SILENT,
) -> Segmented:
    """Writes NAME_label, NAME_ORGAN surfaces and NAME_sections.csv into `out`."""
    part, kept = segmented_part(Path(path), model, options, reference, progress.part(0, 0.7)), list[str]()
    with own_results("segment", kept.append, Path(out)):
        result = write_results(part, Path(out), name, options, progress=progress.part(0.7, 1))
    return replace(result, notes=[*result.notes, *kept])


def segmented_part(
    path: Path,
    model: OrganModel,
    options: SegmentOptions,
    reference: Path | None = None,
    progress: Progress = SILENT,
) -> OrgansPart:
    """What the window holds after opening the scan and its reference labels, and pressing Segment.

    Of a cine, it is the phase at end-diastole.
    """
    if holds_labels(path):
        raise InputError(f"{path}: holds labels, not a scan")
    reading = {name: value for name in ("volume", "spacing", "cine") if (value := getattr(options, name))}
    with ThreadPoolExecutor(1) as pool:
        pool.submit(_load_libraries)
        part = OrgansPart.open(path, progress.part(0, 0.4), is_saved=options.study, **reading)
    scan = part.scan
    if reference and part.cine:
        raise InputError(f"{reference}: labels one phase; say which with --volume N")
    part.sources = tuple(filter(None, (reference, options.model)))
    part.references = read_labels(reference, scan, progress=progress.part(0.4, 0.5)) if reference else []
    organs = options.organs_in(model)
    try:
        runs = segment_phases(part.phases, model, options.district, organs, progress=progress.part(0.5, 1))
    except UnknownDistrict as refusal:
        raise InputError(f"{path}: {str(refusal).removeprefix(f'{scan.name}: ')} (--district)") from refusal
    if not (run := runs[0]).organs:
        raise InputError(f"{path}: shows the body region {run.district}, which holds none of these organs")
    for phase, own in zip(part.phases, runs, strict=True):
        adopt_run(phase, own, model if options.model else None, bool(options.district)).apply()
        phase.trace, phase.sources = None, part.sources  # A trace is large, and only the window shows it.
    if reference and not any(map(part.reference_of, part.organs)):
        raise InputError(f"{reference}: names none of {', '.join(organ.name for organ in run.organs)}")
    return leading_phase(part)


def write_results(
    part: OrgansPart,
    out: Path,
    name: str,
    options: SegmentOptions,
    earlier_organs: Collection[str] = (),
    progress: Progress = SILENT,
) -> Segmented:
    """What an earlier run left for this scan and this one does not replace is cleared away."""
    progress.update(0, "Measuring")
    measured = measure_organs(part)
    progress.update(0.2, "Writing the results")
    labels = out / f"{name}_label{options.labels}"
    written, notes = exports.export_labels(part, labels)
    possible = exports.label_companions(labels)
    if options.surfaces:
        names = list(dict.fromkeys([*(entry.name for entry in part.organs), *earlier_organs]))
        paths = exports.surface_paths(names, out / f"{name}{options.surfaces}")
        present = {entry.name: paths[entry.name] for entry in part.exported if entry.mask.voxels.any()}
        exports.write_surfaces(part, present)
        written, possible = [*written, *present.values()], [*possible, *paths.values()]
    exports.export_sections(part, out / f"{name}_sections.csv", measured)
    possible.append(curves := out / f"{name}_curves.csv")
    if part.cine:
        from foveate.study.organs.cine.results import export_curves

        export_curves(part, curves)
        written.append(curves)
        for number, phase in enumerate(part.phases, 1):
            exports.export_labels(phase, out / f"{name}_phase{number:02}_label{options.labels}")
    if options.report:
        from foveate.study.organs.results.report import write_report

        write_report(part, out / f"{name}_report.pdf", measured)
    if options.study:
        save_study(Study(organs=part), out / f"{name}{ENDING}")
    for path in possible:
        if path not in written and path.exists() and not any(map(path.samefile, part.input_files)):
            discard(path)
    if part.notice:
        notes.append(f"{part.reference.path}: {part.notice}")
    if not part.scan.is_oriented:
        notes.append(
            f"{part.reference.path}: does not say which way the patient lies; left and right are assumed"
        )
    return Segmented(part, [{"scan": name} | tables.volume_row(*one) for one in measured.items()], notes)


def _load_libraries() -> None:
    """The first call of any compiled loop loads much of numba. That can be done while the scan is read."""
    from foveate.organs.image import sampling

    sampling.channels(np.zeros((3, 1, 1), np.float32), np.zeros((0, 4)))
    import_module("scipy.ndimage")
