"""Reads organ labels of any format onto a scan's grid."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from foveate.errors import InputError
from foveate.formats import limits
from foveate.formats.input import check_file, reading
from foveate.formats.labels import names as naming
from foveate.formats.labels.image import read_image
from foveate.formats.labels.placing import union
from foveate.formats.scans.read import (
    SCAN_ENDINGS,
    ending_of,
    format_of,
    is_dicom,
    list_volumes,
    read_scan,
    scan_name,
)
from foveate.organs.image.mask import Mask, Organ
from foveate.organs.image.scan import Scan
from foveate.organs.image.turning import as_filed
from foveate.progress import SILENT, Progress
from foveate.threads import WORKERS, in_parallel

LABEL_ENDINGS = SCAN_ENDINGS
LABEL_WORD = "(labels?|labelmap|masks?|segs?|segmentations?)"
_FEWEST_ORGAN_NAMES = 2  # A scan too may be called brain.nii.gz.
_HAS_LABEL_WORD = re.compile(rf"(^|[\W_]){LABEL_WORD}([\W_]|$)", re.I)


def read_labels(
    path: Path | str, scan: Scan, *, progress: Progress = SILENT, names: Mapping[int, str] | None = None
) -> list[Organ]:
    """Each organ has a name and a value of its own. One that is named but not drawn has an empty mask.

    A label image takes `names` or, if it has none of its own, those of a labels.json beside it. What is
    named `unlabelled` is no organ: it is left out of every organ's `known`. A folder holds a mask for each
    organ, in a file of its name.
    """
    path, scan = Path(path), as_filed(scan)
    if path.is_dir():
        return _read_masks(path, scan, progress)
    check_file(path)
    with reading(path, "the labels"), np.errstate(all="ignore"):
        if is_dicom(path):
            organs = _read_dicom(path, scan, progress)
        elif not format_of(path):
            raise InputError(f"{path}: is not a label image, RTSTRUCT or DICOM SEG, or is cut short")
        else:
            organs = read_image(path, scan, names, progress)
    unknown = union((one.mask for one in organs if naming.is_unlabelled(one.name)), scan.grid.shape)
    known = Mask.from_array(~unknown.full()) if unknown.voxels.size else None
    return told_apart([replace(one, known=known) for one in organs if not naming.is_unlabelled(one.name)])


def blank_scan(path: Path, spacing: Sequence[float] | None = None) -> Scan | None:
    """A scan on the label file's own grid. None for RTSTRUCT, which has no grid."""
    if is_dicom(path):
        from foveate.formats.labels.seg import own_grid
        from foveate.formats.scans.dicom.header import read_header

        with reading(path, "the labels"):
            header = read_header(path)
            grid = own_grid(header) if header and header["Modality"] == "SEG" else None
        return Scan(np.broadcast_to(0, grid.shape), grid, scan_name(path)) if grid else None
    # Several volumes are layers, or else `read_labels` refuses them.
    return read_scan(path, volume=1, spacing=spacing)


def told_apart(organs: Sequence[Organ]) -> list[Organ]:
    """Layers and structure sets may repeat a value or a name, or lack one."""
    spare = max((organ.value for organ in organs), default=0)
    result: dict[str, Organ] = {}
    values = set()
    for organ in organs:
        value = organ.value
        if value < 1 or value in values:
            value = spare = max(spare, 0) + 1
        name = organ.name.strip() or str(value)
        while name in result:
            name = f"{name} ({value})"
        values.add(value)
        result[name] = replace(organ, name=name, value=value)
    return list(result.values())


def is_label_file(path: Path) -> bool:
    """By its content where the format says so, and otherwise by a word such as "label" in its name."""
    return holds_labels(path) or bool(format_of(path) and _HAS_LABEL_WORD.search(path.name))


def holds_labels(path: Path) -> bool:
    """Whether the file is certainly labels: RTSTRUCT, SEG, NAME_label.*, or an image that names organs."""
    try:
        if path.is_file() and is_dicom(path):
            from foveate.formats.scans.dicom.header import LABEL_MODALITIES, read_header

            header = read_header(path)
            return bool(header and header["Modality"] in LABEL_MODALITIES)
        if not format_of(path):
            return False
        if ending_of(path) == ".seg.nrrd" or path.name[: -len(ending_of(path))].endswith("_label"):
            return True
        with reading(path, "the labels"):
            return naming.stored_labels(list_volumes(path)[0].fields) is not None
    except InputError:  # Whichever reader gets the file will name the fault.
        return False


def mask_files(folder: Path) -> list[Path]:
    with reading(folder, "the folder"):
        files = sorted(file for file in folder.iterdir() if format_of(file) and file.name[0] != ".")
    return [file for file in files if not ending_of(file).startswith(".img")]


def is_mask_folder(folder: Path) -> bool:
    """Whether its images are named after organs, as TotalSegmentator names them."""
    if len(names := [scan_name(file) for file in mask_files(folder)]) < _FEWEST_ORGAN_NAMES:
        return False
    from foveate.formats.labels.terminology import term_of

    return sum(term_of(name) is not None for name in names) >= _FEWEST_ORGAN_NAMES


def _read_masks(folder: Path, scan: Scan, progress: Progress) -> list[Organ]:
    """Empty masks are passed over: there is one for every organ that the scan does not reach."""
    files = mask_files(folder)
    limits.check(folder, "masks", len(files), limits.ORGANS)
    if not files:
        raise InputError(f"{folder}: holds no label images")

    def read(file: Path) -> list[Organ]:
        drawn = [organ for organ in read_labels(file, scan, names={}) if organ.mask.voxels.size]
        name = scan_name(file)
        return [
            replace(organ, name=name if len(drawn) == 1 else f"{name} {organ.name}", value=0)
            for organ in drawn
        ]

    batches = [files[start : start + WORKERS] for start in range(0, len(files), WORKERS)]
    found = (
        organs for batch in progress.each(batches, "Reading masks") for organs in in_parallel(read, batch)
    )
    return told_apart([organ for organs in found for organ in organs])


def _read_dicom(path: Path, scan: Scan, progress: Progress) -> list[Organ]:
    from foveate.formats.scans.dicom.header import read_header

    header = read_header(path)
    if header and header["Modality"] == "RTSTRUCT":
        from foveate.formats.labels.rtstruct import read_rtstruct

        return read_rtstruct(path, header.dataset, scan, progress)
    if header and header["Modality"] == "SEG":
        from foveate.formats.labels.seg import read_seg

        return read_seg(header, scan, progress)
    raise InputError(f"{path}: is DICOM, but neither RTSTRUCT nor SEG")
