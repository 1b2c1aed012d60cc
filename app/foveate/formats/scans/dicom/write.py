"""New DICOM instances. They join the source's study, and so are the only exports that name the patient."""

from __future__ import annotations

import uuid
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from shutil import rmtree
from typing import Any

import numpy as np
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.valuerep import format_number_as_ds

from foveate import __version__
from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats.scans.dicom.header import read_header
from foveate.organs.image.scan import Scan

_REQUIRED = (
    *("PatientName", "PatientID", "PatientBirthDate", "PatientSex", "PositionReferenceIndicator"),
    *("StudyDate", "StudyTime", "StudyID", "AccessionNumber", "ReferringPhysicianName"),
)
_OPTIONAL = ("IssuerOfPatientID", "StudyDescription")
_LINE_BYTES = 64
_AIR_HU = -900


def dataset_of(**attributes: Any) -> Dataset:
    dataset = Dataset()
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
    return dataset


def decimals(numbers: Iterable[float]) -> list[str]:
    return [format_number_as_ds(float(number)) for number in numbers]


def line_of(text: str) -> str:
    """DICOM's short text: one line, in which a backslash would start another value."""
    return " ".join(text.replace("\\", "/").split()).encode()[:_LINE_BYTES].decode(errors="ignore")


def new_instance(kind: str, modality: str, source: Dataset) -> Dataset:
    """The first instance of a new series, in the study and the frame of reference of `source`."""
    now = datetime.now()
    return dataset_of(
        SpecificCharacterSet="ISO_IR 192",
        **{keyword: str(source.get(keyword) or "") for keyword in _REQUIRED},
        **{keyword: str(source.get(keyword)) for keyword in _OPTIONAL if source.get(keyword)},
        **{
            name: source.get(name) or uid.generate_uid()
            for name in ("StudyInstanceUID", "FrameOfReferenceUID")
        },
        SOPClassUID=kind,
        SOPInstanceUID=uid.generate_uid(),
        InstanceNumber=1,
        Modality=modality,
        SeriesInstanceUID=uid.generate_uid(),
        SeriesNumber=900,
        SeriesDate=f"{now:%Y%m%d}",
        SeriesTime=f"{now:%H%M%S}",
        SeriesDescription="Foveate (research use only)",
        Manufacturer="Foveate",
        ManufacturerModelName="Foveate",
        SoftwareVersions=__version__,
    )


def save(path: Path, dataset: Dataset, syntax: uid.UID) -> None:
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.save_as(path, enforce_file_format=True)


def write_series(folder: Path, scan: Scan) -> None:
    """One file a slice, in a new folder. A scan of unstated modality is CT if it holds air's value."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: exists already; a DICOM series needs a new or empty folder")
    modality = scan.modality or ("CT" if -4000 < scan.voxels.min() < _AIR_HU else "MR")
    if modality not in ("CT", "MR"):
        raise InputError(f"{folder}: only CT and MR are written as DICOM; write NIfTI or NRRD")
    dataset, (slope, intercept) = _series(scan, modality), _scale(scan.voxels)
    if modality == "CT" or (slope, intercept) != (1, 0):
        dataset.RescaleSlope, dataset.RescaleIntercept = decimals([slope, intercept])
    dataset.PixelRepresentation = int(scan.voxels.dtype != np.uint16)
    partial = folder.absolute().with_name(f".{uuid.uuid4().hex[:8]}.partial")
    try:
        partial.mkdir(parents=True)
        for number, (plane, origin) in enumerate(zip(scan.voxels, scan.grid.origins, strict=True), 1):
            dataset.SOPInstanceUID, dataset.InstanceNumber = uid.generate_uid(), number
            dataset.ImagePositionPatient = decimals(origin)
            stored = plane if (slope, intercept) == (1, 0) else np.rint((plane - intercept) / slope)
            dataset.add_new("PixelData", "OW", stored.astype("<i2").tobytes())
            save(partial / f"{number:05}.dcm", dataset, uid.ExplicitVRLittleEndian)
        if folder.exists():
            folder.rmdir()
        partial.rename(folder)
    except OSError as error:
        raise InputError(f"{folder}: cannot be written ({error.strerror or error})") from error
    finally:
        rmtree(partial, ignore_errors=True)


def _scale(voxels: Array) -> tuple[np.float64, np.float64]:
    """The slope and intercept that fit the values into 16 bits."""
    low, high = np.float64(voxels.min()), np.float64(voxels.max())
    if voxels.dtype.kind in "iu" and voxels.dtype.itemsize <= 2:
        return np.float64(1), np.float64(0)
    return (high - low) / 65_000 or np.float64(1), (high + low) / 2


def _series(scan: Scan, modality: str) -> Dataset:
    header = read_header(scan.files[0]) if scan.files else None
    kind = uid.CTImageStorage if modality == "CT" else uid.MRImageStorage
    dataset, grid = new_instance(kind, modality, header.dataset if header else Dataset()), scan.grid
    along, down = grid.column_step / grid.spacing[2], grid.row_step / grid.spacing[1]
    if abs(along @ down) > 1e-3:
        raise InputError(f"{scan.name}: its rows and columns are not at right angles, which DICOM needs")
    if modality == "CT":
        own = dataset_of(KVP="", AcquisitionNumber="")
    else:
        unknown = ("ScanOptions", "MRAcquisitionType", "RepetitionTime", "EchoTime", "EchoTrainLength")
        own = dataset_of(ScanningSequence="RM", SequenceVariant="NONE", **dict.fromkeys(unknown, ""))
    shared = dataset_of(
        ImageType=["DERIVED", "SECONDARY", "AXIAL" if modality == "CT" else "OTHER"],
        PatientPosition=(header and header["PatientPosition"]) or "",
        Laterality="",
        ImageOrientationPatient=decimals([*along, *down]),
        PixelSpacing=decimals(grid.spacing[1:]),
        SliceThickness=decimals(grid.spacing[:1]),
        Rows=grid.shape[1],
        Columns=grid.shape[2],
        SamplesPerPixel=1,
        PhotometricInterpretation="MONOCHROME2",
        BitsAllocated=16,
        BitsStored=16,
        HighBit=15,
    )
    dataset.update(own)
    dataset.update(shared)
    return dataset
