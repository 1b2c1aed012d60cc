"""The reviewed organs of a study as files. Give these a `snapshot` to call them on another thread."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from foveate.errors import InputError
from foveate.formats.file_names import file_names
from foveate.formats.labels.write import write_labels
from foveate.formats.output_set import replacing_all
from foveate.formats.surface import write_surface
from foveate.formats.table import write_table
from foveate.organs.measures import measure
from foveate.organs.quality.finding import Finding
from foveate.organs.surface import surface
from foveate.study.organs.entry import Review
from foveate.study.segmenting import tables

if TYPE_CHECKING:
    from foveate.study.organs.part import OrgansPart


def export_labels(part: OrgansPart, path: Path, flatten: bool = False) -> list[str]:
    """Returns what the user should be told."""
    return write_labels(
        path, [entry.organ() for entry in part.exported], part.scan, part.input_files, flatten
    )


def surface_paths(part: OrgansPart, path: Path) -> list[Path]:
    """For `head.stl`, `head_brain.stl` and so on. A single organ takes `path` itself."""
    stems = file_names(entry.name for entry in part.exported if entry.mask.voxels.any())
    return (
        [path] if len(stems) == 1 else [path.with_name(f"{path.stem}_{stem}{path.suffix}") for stem in stems]
    )


def export_surfaces(part: OrgansPart, path: Path) -> None:
    meshes = [surface(entry.mask, part.scan.grid) for entry in part.exported if entry.mask.voxels.any()]
    if not meshes or path.suffix.lower() not in (".stl", ".ply"):
        raise InputError(
            f"{path}: " + ("must end in .stl or .ply" if meshes else "no organ has an outline yet")
        )
    with replacing_all(surface_paths(part, path), part.input_files) as partials:
        for partial, mesh in zip(partials, meshes, strict=True):
            write_surface(partial, mesh)


def export_measures(part: OrgansPart, path: Path) -> None:
    """The columns of volumes.csv, and the review. A rejected organ has a row, but no numbers."""
    rows = []
    for entry in part.organs:
        row: tables.Row = {"organ": entry.name}
        if entry.review != Review.REJECTED:
            finding = Finding(cast(Any, entry.state), entry.doubt)
            row = tables.volume_row(
                entry.organ(), measure(entry.mask, part.scan), finding, part.comparison_of(entry)
            )
        review = {"outline": entry.origin, "review": str(entry.review), "comment": entry.comment}
        rows.append({"scan": part.case_label or part.scan.name} | row | review)
    tables.write_rows(path, rows, part.input_files)


def export_sections(part: OrgansPart, path: Path) -> None:
    measured = ((entry.organ(), measure(entry.mask, part.scan)) for entry in part.exported)
    rows = [row for organ, measures in measured for row in tables.section_rows(organ, measures)]
    write_table(path, tables.SECTION_COLUMNS, rows, part.input_files)
