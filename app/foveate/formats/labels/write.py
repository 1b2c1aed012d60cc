"""Writes organ labels in the format that the file's ending names."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

from foveate.errors import InputError
from foveate.formats.labels.image import write_label_image
from foveate.formats.labels.names import UNLABELLED
from foveate.formats.labels.placing import union
from foveate.formats.labels.read import told_apart
from foveate.formats.scans.read import ending_of
from foveate.formats.scans.write import SCAN_FORMATS
from foveate.organs.image.mask import Mask, Organ
from foveate.organs.image.scan import Scan
from foveate.organs.image.turning import as_filed

LABEL_FORMATS = {
    ".nii.gz": "NIfTI",
    ".seg.nrrd": "3D Slicer segmentation",
    ".nrrd": "NRRD",
    ".mha": "MetaImage",
    ".rtstruct.dcm": "DICOM RTSTRUCT",
    ".seg.dcm": "DICOM SEG",
}


def write_labels(
    path: Path | str,
    organs: Sequence[Organ],
    scan: Scan,
    *,
    inputs: Iterable[Path] = (),
    flatten: bool = False,
) -> list[str]:
    """Returns what the user should be told.

    Organs that overlap raise `image.Overlapping` in NIfTI and MetaImage, unless `flatten` gives each
    shared voxel to the smaller organ. What lies outside an organ's `known` is written as `unlabelled`.
    """
    scan = as_filed(scan)
    path, organs = Path(path), told_apart([*organs, *_unlabelled(organs, scan)])
    if ending_of(path) in (*SCAN_FORMATS, ".seg.nrrd"):
        return write_label_image(path, organs, scan, inputs, flatten)
    if ending_of(path) != ".dcm":
        raise InputError(f"{path}: labels are written as {', '.join(LABEL_FORMATS)}")
    if not organs:
        raise InputError(f"{path}: there is no organ to write, and DICOM needs one")
    if is_seg(path):
        from foveate.formats.labels.seg import write_seg

        return write_seg(path, organs, scan, inputs)
    from foveate.formats.labels.rtstruct import write_rtstruct

    write_rtstruct(path, organs, scan, inputs)
    return []


def is_seg(path: Path) -> bool:
    """A .dcm file is RTSTRUCT unless its name ends in "seg", as liver.seg.dcm and seg.dcm do."""
    return path.stem.lower().endswith("seg")


def _unlabelled(organs: Sequence[Organ], scan: Scan) -> list[Organ]:
    """One value stands for all organs, so it covers whatever is unknown of any and is in none."""
    knowns = {organ.known for organ in organs if organ.known is not None}
    unknown = union((Mask.from_array(~known.full()) for known in knowns), scan.grid.shape)
    for organ in organs if unknown.voxels.size else ():
        unknown.voxels &= ~organ.mask.read(unknown.box)
    return [Organ(UNLABELLED, 0, unknown.trimmed())] if unknown.voxels.any() else []
