"""Opens a scan of any format."""

from __future__ import annotations

import logging
import re
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

import numpy as np

from foveate.errors import InputError
from foveate.formats.input import check_file, reading
from foveate.formats.scans.volume import NeedsSpacing, SeveralVolumes, Volume, axial_grid, check_field_of_view
from foveate.organs.image.scan import Scan
from foveate.progress import SILENT, Progress

log = logging.getLogger(__name__)

# Each module has `volumes(path)`. DICOM is recognised by its content.
_READERS = {
    **dict.fromkeys((".nii.gz", ".nii", ".hdr", ".img", ".hdr.gz", ".img.gz"), "nifti"),
    **dict.fromkeys((".seg.nrrd", ".nrrd", ".nhdr"), "nrrd"),
    **dict.fromkeys((".mha", ".mhd"), "metaimage"),
    **dict.fromkeys((".ome.tif", ".ome.tiff", ".tif", ".tiff"), "tiff"),
}
SCAN_ENDINGS = (*_READERS, ".dcm", ".ima", ".dicom")
_SAYS_NOTHING = re.compile(r"(dicom|dcm|images?|series|scans?|ser?|st|[^\W\d])?[\d\W_]*", re.I)
_FOLDERS_ABOVE = 3


def read_scan(
    path: Path | str,
    *,
    volume: int | None = None,
    spacing: Sequence[float] | None = None,
    progress: Progress = SILENT,
) -> Scan:
    """Read a file, a folder of slices, or the series that one DICOM slice belongs to.

    `volume`, counted from 1, answers SeveralVolumes. `spacing`, the mm between slices, rows and
    columns, answers NeedsSpacing, and is used only if the file does not place its voxels.
    """
    path = Path(path)
    offered = list_volumes(path, progress.part(0, 0.4))
    offered = [one for one in offered if path in one.files] or offered  # A slice of a cine names its phase.
    return scan_of(path, chosen_volume(path, offered, volume), spacing, progress.part(0.4, 1))


def chosen_volume(path: Path, offered: Sequence[Volume], volume: int | None) -> Volume:
    if volume is None and len(offered) > 1:
        raise SeveralVolumes(path, offered)
    if volume is not None and not 1 <= volume <= len(offered):
        raise InputError(f"{path}: has no volume {volume}; it holds {len(offered)}, counted from 1")
    return offered[(volume or 1) - 1]


def scan_of(path: Path, volume: Volume, spacing: Sequence[float] | None, progress: Progress = SILENT) -> Scan:
    if volume.grid is None and spacing is None:
        raise NeedsSpacing(path, volume.spacing)
    grid = volume.grid or axial_grid(path, volume.shape, () if spacing is None else spacing)
    check_field_of_view(path, grid)
    with reading(path, "the voxels"):
        voxels = volume.read(progress)
    is_slice = path.is_file() and not format_of(path) and len(volume.files) > 1
    name = _series_name(path) if is_slice else scan_name(path)
    is_oriented = volume.is_oriented and volume.grid is not None
    log.info("Read %s voxels of %s mm, with %d gaps", grid.shape, grid.spacing.round(2), len(grid.gaps))
    return Scan(voxels, grid, name, volume.modality, volume.identity, volume.files, is_oriented)


def _series_name(one_slice: Path) -> str:
    """A slice's own name is a number. So the nearest folder names the series, unless it says as little."""
    folders = [folder.name for folder in one_slice.resolve().parents][:_FOLDERS_ABOVE]
    return next((name for name in folders if not _SAYS_NOTHING.fullmatch(name)), folders[0] or "scan")


def list_volumes(path: Path, progress: Progress = SILENT) -> list[Volume]:
    """What a file or folder holds, from its headers alone. Never empty."""
    with reading(path, "the header"), np.errstate(all="ignore"):  # Damaged numbers are refused further on.
        if path.is_dir():
            slices = [file for file in path.iterdir() if format_of(file) == "tiff" and file.name[0] != "."]
            if len(slices) > 1:
                return [import_module(f"{__package__}.tiff").folder_volume(path, slices)]
        else:
            check_file(path)
            if format_of(path) and not is_dicom(path):
                return import_module(f"{__package__}.{format_of(path)}").volumes(path)
        from foveate.formats.scans.dicom import series

        return series.volumes(path, progress)


def is_dicom(path: Path) -> bool:
    with reading(path, "the file"), path.open("rb") as file:
        start = file.read(132)
    # Older files have no preamble, and begin with an early element of group 2 or 8.
    return start[128:] == b"DICM" or bool(
        re.match(rb"[\x02\x08]\0[\0-\x18]\0([A-Z]{2}|.\0\0\0)", start, re.S)
    )


def ending_of(path: Path) -> str:
    """The known ending, in lower case, or nothing."""
    return next((ending for ending in SCAN_ENDINGS if path.name.lower().endswith(ending)), "")


def format_of(path: Path) -> str:
    return _READERS.get(ending_of(path), "")


def scan_name(path: Path) -> str:
    """The file's name less `_image` and its ending, or the folder's name."""
    if path.is_dir():
        return path.resolve().name or "scan"
    return path.name[: len(path.name) - len(ending_of(path))].removesuffix("_image") or "scan"
