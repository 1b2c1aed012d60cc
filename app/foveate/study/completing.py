"""Whole organs from a label file that holds a few outlines or scribbles."""

from dataclasses import replace
from pathlib import Path

from foveate.errors import InputError
from foveate.formats.labels.read import read_labels
from foveate.formats.labels.write import write_labels
from foveate.formats.scans.read import read_scan
from foveate.formats.scans.volume import Spacing
from foveate.organs.editing.completion import complete
from foveate.progress import SILENT, Progress


def complete_file(
    scan_path: Path,
    labels: Path,
    out: Path,
    *,
    volume: int | None = None,
    spacing: Spacing | None = None,
    progress: Progress = SILENT,
) -> list[str]:
    """Returns what the user should be told. Where a format allows no overlap, the smaller organ is kept."""
    scan = read_scan(scan_path, volume=volume, spacing=spacing, progress=progress.part(0, 0.2))
    marked = [
        organ
        for organ in read_labels(labels, scan, progress=progress.part(0.2, 0.3))
        if organ.mask.voxels.size
    ]
    if not marked:
        raise InputError(f"{labels}: holds no organ to complete")
    if any(organ.known is None for organ in marked):
        raise InputError(
            f"{labels}: has no voxels named `unlabelled`, so nothing is left to complete. "
            "Give that name to all that you have not outlined, in the file or in a labels.json beside it."
        )
    organs = [
        replace(organ, mask=complete(scan, organ), known=None)
        for organ in progress.part(0.3, 0.9).each(marked, "Completing")
    ]
    notes = write_labels(out, organs, scan, inputs=[scan_path, labels, *scan.files], flatten=True)
    areas = ((organ, organ.mask.voxels.sum((1, 2))) for organ in organs)
    volumes = [
        f"{one.name}: {area @ scan.grid.voxel_volumes[one.mask.box[0]] / 1000:.1f} ml" for one, area in areas
    ]
    return [*volumes, *filter(None, [scan.notice]), *notes, f"Wrote {out}"]
