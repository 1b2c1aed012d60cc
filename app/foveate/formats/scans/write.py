"""Writes a scan, or any other image on its grid, in the format that the file's ending names."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats import limits
from foveate.formats.output import replacing
from foveate.formats.scans.even import evened, written_grid
from foveate.formats.scans.read import ending_of
from foveate.formats.scans.volume import is_upright
from foveate.organs.image.scan import Scan
from foveate.organs.image.turning import as_filed

SCAN_FORMATS = {".nii.gz": "NIfTI", ".nii": "NIfTI, uncompressed", ".nrrd": "NRRD", ".mha": "MetaImage"}


def write_scan(path: Path, scan: Scan, inputs: Iterable[Path] = ()) -> list[str]:
    """A path with no ending becomes a folder of DICOM slices. Returns what the user should be told."""
    scan = as_filed(scan)
    if not path.suffix:
        from foveate.formats.scans.dicom.write import write_series

        write_series(path, scan)
        return []
    if ending_of(path) not in SCAN_FORMATS:
        raise InputError(f"{path}: a scan is written as {', '.join(SCAN_FORMATS)}, or to a folder as DICOM")
    return write_image(path, scan.voxels, scan, inputs)


def write_image(
    path: Path, voxels: Array, scan: Scan, inputs: Iterable[Path], names: Mapping[str, str] | None = None
) -> list[str]:
    """`names` are the header fields of a label image: NRRD takes them all, the others only "comment"."""
    grid, notes = written_grid(scan.grid), []
    if not scan.is_oriented and names is None:
        notes.append(f"{path}: its source does not say which way the patient lies, so it is written as axial")
    if grid is not scan.grid:
        limits.check(path, "voxels", grid.shape[0] * grid.shape[1] * grid.shape[2], limits.VOXELS)
        voxels = evened(voxels, scan.grid, grid, is_labels=names is not None)
        notes.append(
            f"{path}: this format cannot hold uneven slices, so they were resampled in place to "
            f"{grid.shape[0]} slices {grid.spacing[0]:.3g} mm apart; DICOM keeps them as they are"
        )
    if ending_of(path).startswith(".nii") and not is_upright(grid):
        notes.append(f"{path}: keeps the scan's tilt, which ITK refuses in NIfTI; NRRD suits it")
    comment = (names or {}).get("comment", "")
    with replacing(path, [*scan.files, *inputs]) as partial:
        if ending_of(path).endswith(".nrrd"):
            from foveate.formats.scans import nrrd

            nrrd.write(partial, voxels, grid, names)
        elif ending_of(path) == ".mha":
            from foveate.formats.scans import metaimage

            metaimage.write(partial, voxels, grid, comment)
        else:
            from foveate.formats.scans import nifti

            nifti.write(partial, voxels, grid, scan, comment)
    return notes
