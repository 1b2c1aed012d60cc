"""A study's organs as files, for the window and the commands alike. A rejected organ is left out.

Give these a `snapshot` to call them on another thread.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from foveate.errors import InputError
from foveate.formats.file_names import file_names
from foveate.formats.labels.image import Overlapping
from foveate.formats.labels.write import LABEL_FORMATS, write_labels
from foveate.formats.output_set import replacing_all
from foveate.formats.scans.read import ending_of
from foveate.formats.surface import SURFACE_FORMATS, write_surface
from foveate.formats.table import write_table
from foveate.organs.image.turning import as_filed
from foveate.organs.surface import surface
from foveate.study.organs.entry import Entry
from foveate.study.organs.part import OrgansPart
from foveate.study.organs.results import tables
from foveate.study.organs.results.measuring import Measured, measure_organs
from foveate.threads import in_parallel

_HOLDS_OVERLAPS = (".seg.nrrd", ".dcm")


def export_organs(part: OrgansPart, path: Path, are_sections: bool = False) -> list[str]:
    """The export that the ending of `path` names. Returns the files written, then any notes."""
    written, notes, ending = [path], list[str](), path.suffix.lower()
    if not part.organs:
        raise InputError(f"{path}: there is no organ to write; segment the scan first")
    if ending == ".csv":
        (export_sections if are_sections else export_measures)(part, path)
    elif ending == ".pdf":
        from foveate.study.organs.results.report import write_report

        write_report(part, path)
    elif ending in SURFACE_FORMATS:
        written = export_surfaces(part, path)
    elif ending_of(path):
        written, notes = export_labels(part, path)
    else:
        endings = ", ".join([*LABEL_FORMATS, *SURFACE_FORMATS, ".csv", ".pdf"])
        raise InputError(f"{path}: organs are written as {endings}")
    rejected = ", ".join(entry.name for entry in part.organs if entry.is_rejected)
    return [*map(str, written), *notes, *[f"Left out, as rejected: {rejected}"] * bool(rejected)]


def export_labels(part: OrgansPart, path: Path) -> tuple[list[Path], list[str]]:
    """Returns the files written, and what the user should be told.

    Where the format holds one label a voxel, nested organs go in a file beside `path`. If others
    overlap, the smaller wins, and a third file holds every organ whole.
    """
    if ending_of(path) == ".dcm" and not part.has_scan:
        raise InputError(f"{path}: DICOM labels refer to the scan's own files, and the scan is missing")

    def write(path: Path, entries: Sequence[Entry], flatten: bool = False) -> list[str]:
        organs = [entry.organ() for entry in entries]
        return write_labels(path, organs, part.scan, inputs=part.input_files, flatten=flatten)

    (parts, overlaps), written = label_companions(path), [path]
    outer = [entry for entry in part.exported if not entry.within or ending_of(path) in _HOLDS_OVERLAPS]
    nested = [entry for entry in part.exported if entry not in outer]
    try:
        notes = write(path, outer or nested, flatten=not outer)
    except Overlapping:
        notes = write(path, outer, flatten=True)
        write(overlaps, part.exported)
        written.append(overlaps)
        notes.append(f"{path}: shows the smaller organ where two overlap; {overlaps.name} holds each whole")
    if outer and nested:
        write(parts, nested, flatten=True)
        written.append(parts)
    return written, notes


def label_companions(path: Path) -> list[Path]:
    """For `head_label.nii.gz` or `head.nii.gz`: `head_parts.nii.gz` and `head_overlaps.seg.nrrd`."""
    ending = path.name[len(path.name) - len(ending_of(path)) :]
    stem = re.sub(r"_label$", "", path.name.removesuffix(ending))
    return [path.with_name(f"{stem}_parts{ending}"), path.with_name(f"{stem}_overlaps.seg.nrrd")]


def surface_paths(names: Sequence[str], path: Path) -> dict[str, Path]:
    """For `head.stl`: `head_liver.stl` and so on, by the organs' names."""
    return {
        name: path.with_stem(f"{path.stem}_{stem}")
        for name, stem in zip(names, file_names(names), strict=True)
    }


def surface_files(part: OrgansPart, path: Path) -> dict[str, Path]:
    """Where an export to `path` puts each organ that has an outline. A single one takes `path` itself."""
    names = [entry.name for entry in part.exported if entry.mask.voxels.any()]
    return {names[0]: path} if len(names) == 1 else surface_paths(names, path)


def export_surfaces(part: OrgansPart, path: Path) -> list[Path]:
    if path.suffix.lower() not in SURFACE_FORMATS:
        raise InputError(f"{path}: must end in {' or '.join(SURFACE_FORMATS)}")
    if not (paths := surface_files(part, path)):
        raise InputError(f"{path}: no organ has an outline yet")
    write_surfaces(part, paths)
    return list(paths.values())


def write_surfaces(part: OrgansPart, paths: Mapping[str, Path]) -> None:
    """All or none. Each mesh is written as it is made, so that few are in memory at once."""
    masks, grid = {entry.name: entry.mask for entry in part.exported}, as_filed(part.scan).grid
    with replacing_all(list(paths.values()), part.input_files) as partials:
        largest_first = sorted(zip(paths, partials, strict=True), key=lambda job: -masks[job[0]].voxels.size)
        in_parallel(lambda job: write_surface(job[1], surface(masks[job[0]], grid)), largest_first)


def export_measures(part: OrgansPart, path: Path) -> None:
    """A rejected organ has a row, but no numbers."""
    scan, measured = part.case_label or part.scan.name, measure_organs(part)
    rows = [tables.reviewed_row(scan, entry, measured.get(entry)) for entry in part.organs]
    tables.write_rows(path, rows, part.input_files)


def export_sections(part: OrgansPart, path: Path, measured: Mapping[Entry, Measured] | None = None) -> None:
    rows = tables.section_rows(measured or measure_organs(part))
    write_table(path, tables.SECTION_COLUMNS, rows, part.input_files)
