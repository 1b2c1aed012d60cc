"""A scan or a label file in another format."""

from __future__ import annotations

from pathlib import Path

from foveate.errors import InputError
from foveate.formats.file_names import file_names
from foveate.formats.labels.read import blank_scan, holds_labels, mask_files, read_labels
from foveate.formats.labels.write import write_labels
from foveate.formats.output_set import replacing_all
from foveate.formats.scans.read import ending_of, read_scan
from foveate.formats.scans.volume import Spacing
from foveate.formats.scans.write import write_scan
from foveate.formats.surface import SURFACE_FORMATS, write_surface
from foveate.organs.image.mask import Organ
from foveate.organs.image.scan import Scan
from foveate.organs.surface import surface
from foveate.progress import SILENT, Progress


def convert_file(
    source: Path,
    out: Path,
    like: Path | None = None,
    volume: int | None = None,
    spacing: Spacing | None = None,
    flatten: bool = False,
    progress: Progress = SILENT,
) -> list[str]:
    """`source` is labels if it says so, if `like` names its scan, or if `out` can hold nothing else.

    `volume` and `spacing` are for the scan. Returns what the user should be told.
    """
    if source.is_dir() and not like and out.suffix.lower() in SURFACE_FORMATS:
        raise InputError(f"{source}: is a folder; if it holds masks, name their scan with --like SCAN")
    is_surface = out.suffix.lower() in SURFACE_FORMATS
    is_labels = like or holds_labels(source)
    if not is_labels and ending_of(out) == ".dcm":
        raise InputError(f"{out}: labels need --like SCAN, and a scan is written as DICOM to a folder")
    if not (is_labels or is_surface or ending_of(out) == ".seg.nrrd"):
        read = read_scan(source, volume=volume, spacing=spacing, progress=progress.part(0, 0.5))
        return [f"{source}: {read.notice}"] * bool(read.notice) + write_scan(out, read)
    scan = (
        read_scan(like, volume=volume, spacing=spacing, progress=progress.part(0, 0.3))
        if like
        else blank_scan(source, spacing)
    )
    if scan is None or (not like and ending_of(out) == ".dcm"):
        raise InputError(f"{source}: name the scan that these labels belong to with --like SCAN")
    organs = read_labels(source, scan, progress=progress.part(0.3, 0.6))
    notes = [f"{like}: {scan.notice}"] * bool(scan.notice)
    if is_surface:
        return notes + _write_surfaces(out, organs, scan, [source, *scan.files], progress.part(0.6, 1))
    return notes + write_labels(
        out, organs, scan, inputs=mask_files(source) if source.is_dir() else [source], flatten=flatten
    )


def _write_surfaces(
    out: Path, organs: list[Organ], scan: Scan, inputs: list[Path], progress: Progress
) -> list[str]:
    """One organ goes to `out` itself, and several to a file each."""
    drawn = [organ for organ in organs if organ.mask.voxels.size]
    if not drawn:
        raise InputError(f"{inputs[0]}: holds no organ, so there is no surface")
    several = [out.with_stem(f"{out.stem}_{name}") for name in file_names(organ.name for organ in drawn)]
    paths = several if len(drawn) > 1 else [out]
    with replacing_all(paths, inputs) as partials:
        for organ, partial in zip(progress.each(drawn, "Making surfaces"), partials, strict=True):
            write_surface(partial, surface(organ.mask, scan.grid))
    return [f"Wrote {path}" for path in paths]
