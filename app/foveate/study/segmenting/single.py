"""One scan, from its file to its labels, surfaces and measures. `segment` and `batch` both call this."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path

import numpy as np

from foveate.errors import InputError
from foveate.formats.file_names import file_names
from foveate.formats.input import reading
from foveate.formats.labels.image import Overlapping
from foveate.formats.labels.read import holds_labels, read_labels
from foveate.formats.labels.write import write_labels
from foveate.formats.scans.read import read_scan
from foveate.formats.surface import write_surface
from foveate.formats.table import write_table
from foveate.organs.compare import compare
from foveate.organs.image.mask import Organ
from foveate.organs.image.scan import Scan
from foveate.organs.measures import measure
from foveate.organs.model import OrganModel
from foveate.organs.quality.finding import UnknownDistrict
from foveate.organs.segment import Segmentation, segment
from foveate.organs.surface import surface
from foveate.progress import SILENT, Progress
from foveate.study.segmenting import tables
from foveate.study.segmenting.options import SegmentOptions
from foveate.threads import in_parallel


@dataclass(frozen=True, eq=False)
class Segmented:
    scan: Scan
    run: Segmentation
    references: list[Organ]
    rows: list[tables.Row]  # one for each organ
    notes: list[str]


def segment_file(
    path: Path,
    out: Path,
    name: str,
    model: OrganModel,
    options: SegmentOptions,
    reference: Path | None = None,
    progress: Progress = SILENT,
) -> Segmented:
    """Writes NAME_label, NAME_ORGAN surfaces and NAME_sections.csv into `out`, once all are computed."""
    if holds_labels(path):
        raise InputError(f"{path}: holds labels, not a scan")
    with ThreadPoolExecutor(1) as pool:
        pool.submit(_load_libraries)
        scan = read_scan(path, options.volume, options.spacing, progress.part(0, 0.3))
    references = read_labels(reference, scan, progress.part(0.3, 0.35)) if reference else []
    try:
        run = segment(scan, model, options.district, progress=progress.part(0.35, 0.7))
    except UnknownDistrict as refusal:
        raise InputError(f"{UnknownDistrict(str(path), refusal.districts)} (--district)") from refusal
    truths = [tables.matching(organ, references) for organ in run.organs]
    if len(references) == len(truths) == 1:
        truths = [references[0]]
    if reference and not any(truths):
        raise InputError(f"{reference}: names none of {', '.join(organ.name for organ in run.organs)}")
    progress.update(0.7, "Measuring")
    measures = in_parallel(lambda organ: measure(organ.mask, scan), run.organs)
    rows, sections = [], []
    for organ, measured, truth in zip(run.organs, measures, truths, strict=True):
        region = run.trace.box(organ.name) if truth else None
        comparison = compare(organ.mask, truth.mask, scan.grid, truth.known, region) if truth else None
        row = tables.volume_row(organ, measured, run.findings[organ.name], comparison)
        rows.append({"scan": name, "district": run.district} | row)
        sections += tables.section_rows(organ, measured)
    progress.update(0.8, "Making surfaces")
    inputs = [*scan.files, *filter(None, (reference, options.model))]
    notes = write_organs(out, name, run.organs, scan, options, inputs)
    write_table(out / f"{name}_sections.csv", tables.SECTION_COLUMNS, sections, inputs)
    if not scan.is_oriented:
        notes.append(f"{path}: does not say which way the patient lies; left and right are assumed")
    return Segmented(scan, run, references, rows, notes)


def _load_libraries() -> None:
    """The first call of any compiled loop loads much of numba. That can be done while the scan is read."""
    from foveate.organs.image import sampling

    sampling.channels(np.zeros((3, 1, 1), np.float32), np.zeros((0, 4)))
    import_module("scipy.ndimage")


def write_organs(
    out: Path, name: str, organs: Sequence[Organ], scan: Scan, options: SegmentOptions, inputs: Sequence[Path]
) -> list[str]:
    """The labels and the surfaces. Those of an earlier run that this one does not replace are removed."""
    meshes = in_parallel(lambda organ: surface(organ.mask, scan.grid), organs) if options.surfaces else []
    labels, exact = out / f"{name}_label{options.labels}", out / f"{name}_overlaps.seg.nrrd"
    organs, stale = [replace(organ, known=None) for organ in organs], []
    try:
        notes = write_labels(labels, organs, scan, inputs)
        stale.append(exact)
    except Overlapping:
        notes = write_labels(labels, organs, scan, inputs, flatten=True)
        write_labels(exact, organs, scan, inputs)
        notes.append(f"{labels}: shows the smaller organ where two overlap; {exact.name} holds each whole")
    for mesh, stem in zip(meshes, file_names(organ.name for organ in organs), strict=False):
        path = out / f"{name}_{stem}{options.surfaces}"
        if len(mesh.triangles):
            write_surface(path, mesh, inputs)
        else:
            stale.append(path)
    for path in stale:
        with reading(path, "the earlier result"):
            if path.exists() and not any(map(path.samefile, inputs)):
                path.unlink()
    return notes
