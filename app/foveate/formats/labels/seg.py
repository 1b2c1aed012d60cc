"""DICOM segmentations: frames, each with its own position and its own segment."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from highdicom.color import CIELabColor
from pydicom import uid
from pydicom.dataset import Dataset
from pydicom.sr.coding import Code
from pydicom.tag import Tag

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats import limits
from foveate.formats.labels import placing
from foveate.formats.labels.image import overlaps
from foveate.formats.labels.names import colour_of
from foveate.formats.labels.source import check_belongs, reference_to, source_frames
from foveate.formats.output import replacing
from foveate.formats.scans.dicom.frames import Frame, frames_of
from foveate.formats.scans.dicom.header import Header
from foveate.formats.scans.dicom.pixels import pictures
from foveate.formats.scans.dicom.write import dataset_of, decimals, line_of, new_instance, save
from foveate.formats.scans.volume import affine_of, checked_grid, checked_shape
from foveate.organs.image.mask import Mask, Organ
from foveate.organs.image.scan import EVEN_WITHIN_MM, Grid, Scan
from foveate.progress import Progress

_STRUCTURE = Code("91723000", "SCT", "Anatomical Structure")
_SEGMENTATION = Code("113076", "DCM", "Segmentation")
_SOURCE = Code("121322", "DCM", "Source image for image processing operation")


def read_seg(header: Header, scan: Scan, progress: Progress) -> list[Organ]:
    path, dataset, frames = header.path, header.dataset, frames_of(header)
    if not frames:
        raise InputError(f"{path}: its frames have no position in the patient")
    series = [one.get("SeriesInstanceUID") for one in dataset.get("ReferencedSeriesSequence", [])]
    check_belongs(path, scan, [header["FrameOfReferenceUID"]], series)
    segments = {int(segment.SegmentNumber): segment for segment in dataset.SegmentSequence}
    limits.check(path, "segments", len(segments), limits.ORGANS)
    normal, stated = np.cross(*frames[0].steps), abs(frames[0].get("SpacingBetweenSlices") or 0)
    positions = np.array([frame.position for frame in frames])
    thickness = placing.sheet_thickness(positions, normal / np.linalg.norm(normal), scan.grid, stated)
    sheets: dict[int, list[Mask]] = defaultdict(list)
    for frame, picture in zip(progress.each(frames, "Reading segments"), pictures(header), strict=True):
        for number, pixels in _segments_in(frame, picture).items():
            if number not in segments:
                raise InputError(f"{path}: is damaged: a frame belongs to no segment that it describes")
            if pixels.any():
                position = np.array(frame.position)
                sheets[number].append(
                    placing.place_sheet(pixels, position, frame.steps, thickness, scan.grid)
                )
    organs = [
        Organ(
            str(one.get("SegmentLabel") or ""),
            number,
            placing.union(sheets[number], scan.grid.shape),
            _colour(one),
        )
        for number, one in segments.items()
        if number  # A label map describes its background as segment 0.
    ]
    if any(sheets.values()) and not any(organ.mask.voxels.size for organ in organs):
        raise InputError(f"{path}: lies wholly outside the scan {scan.name}, so it belongs to another")
    return organs


def own_grid(header: Header) -> Grid | None:
    """The even grid that holds every frame, if there is one. Empty frames may have been left out."""
    frames = frames_of(header)
    if not frames or len({frame.orientation + frame.spacing for frame in frames}) > 1:
        return None
    normal = np.cross(*np.reshape(frames[0].orientation, (2, 3)))
    positions = np.unique([frame.position for frame in frames], axis=0)
    positions = positions[np.argsort(positions @ normal)]
    heights = (positions - positions[0]) @ normal
    gap = abs(frames[0].get("SpacingBetweenSlices") or np.diff(heights).min(initial=np.inf))
    gap = gap if gap < np.inf else frames[0].get("SliceThickness") or 0
    if gap < 1e-3:
        return None
    numbers = np.round(heights / gap)
    step = (positions[-1] - positions[0]) / numbers[-1] if numbers[-1] else normal * gap
    if np.abs(positions[0] + numbers[:, None] * step - positions).max() > EVEN_WITHIN_MM:
        return None
    shape = checked_shape(header.path, (numbers[-1] + 1, *frames[0].shape))
    return checked_grid(header.path, shape, affine_of([step, *frames[0].steps], positions[0]))


def write_seg(path: Path, organs: Sequence[Organ], scan: Scan, inputs: Iterable[Path]) -> None:
    """Segments are numbered from 1 in order, as the standard requires, whatever their label values."""
    frames = source_frames(path, scan)
    planes = [
        (number, index)
        for number, organ in enumerate(organs, 1)
        for index in (np.flatnonzero(organ.mask.voxels.any(axis=(1, 2))) + organ.mask.corner[0]).tolist()
    ] or [(1, 0)]
    dataset = new_instance(uid.SegmentationStorage, "SEG", frames[0].header.dataset)
    dataset.update(_image_module(scan.grid, len(planes), frames[0]))
    dataset.ContentDate, dataset.ContentTime = dataset.SeriesDate, dataset.SeriesTime
    dataset.SegmentsOverlap = "YES" if overlaps(organs) else "NO"
    dataset.SegmentSequence = [_segment(number, organ) for number, organ in enumerate(organs, 1)]
    files = {frame.header: reference_to(frame, whole_file=True) for frame in frames}
    dataset.ReferencedSeriesSequence = [
        dataset_of(
            SeriesInstanceUID=frames[0].header["SeriesInstanceUID"],
            ReferencedInstanceSequence=[*files.values()],
        )
    ]
    ranks = {index: rank for rank, index in enumerate(sorted({index for _, index in planes}), 1)}
    dataset.PerFrameFunctionalGroupsSequence = [
        _frame_groups(number, ranks[index], frames[index]) for number, index in planes
    ]
    # Bits run on from frame to frame, and eight frames always end on a whole byte.
    eights = (
        [organs[number - 1].mask.plane(0, index) for number, index in planes[start : start + 8]]
        for start in range(0, len(planes), 8)
    )
    bits = b"".join(np.packbits(eight, bitorder="little").tobytes() for eight in eights)
    dataset.add_new("PixelData", "OB", bits + bytes(len(bits) % 2))
    with replacing(path, [*scan.files, *inputs]) as partial:
        save(partial, dataset, uid.ExplicitVRLittleEndian)


def _segments_in(frame: Frame, picture: Array) -> dict[int, Array]:
    kind = frame.header["SegmentationType"]
    if kind == "LABELMAP":
        return {value: picture == value for value in np.unique(picture).tolist() if value}
    full = (frame.header["MaximumFractionalValue"] or 255) if kind == "FRACTIONAL" else 1
    return {frame.get("ReferencedSegmentNumber"): picture >= full / 2}


def _colour(segment: Dataset) -> tuple[int, int, int] | None:
    stated = segment.get("RecommendedDisplayCIELabValue")
    return colour_of(CIELabColor.from_dicom_value(stated).to_rgb(clip=True)) if stated else None


def _coded(code: Code) -> list[Dataset]:
    return [
        dataset_of(
            CodeValue=code.value, CodingSchemeDesignator=code.scheme_designator, CodeMeaning=code.meaning
        )
    ]


def _segment(number: int, organ: Organ) -> Dataset:
    segment = dataset_of(
        SegmentNumber=number,
        SegmentLabel=line_of(organ.name),
        SegmentAlgorithmType="SEMIAUTOMATIC",
        SegmentAlgorithmName="Foveate",
        SegmentedPropertyCategoryCodeSequence=_coded(_STRUCTURE),
        SegmentedPropertyTypeCodeSequence=_coded(_STRUCTURE),
    )
    if organ.colour:
        segment.RecommendedDisplayCIELabValue = list(CIELabColor.from_rgb(*map(int, organ.colour)).value)
    return segment


def _image_module(grid: Grid, count: int, source: Frame) -> Dataset:
    measures = dataset_of(PixelSpacing=decimals(source.spacing), SliceThickness=decimals([grid.spacing[0]]))
    if grid.is_even:
        measures.SpacingBetweenSlices = measures.SliceThickness
    plane = dataset_of(ImageOrientationPatient=decimals(source.orientation))
    organisation = uid.generate_uid()
    dimensions = {
        "ReferencedSegmentNumber": "SegmentIdentificationSequence",
        "ImagePositionPatient": "PlanePositionSequence",
    }
    return dataset_of(
        ImageType=["DERIVED", "PRIMARY"],
        SegmentationType="BINARY",
        ContentLabel="FOVEATE",
        ContentDescription="",
        ContentCreatorName="",
        DeviceSerialNumber="0",
        LossyImageCompression=source.header["LossyImageCompression"] or "00",
        SamplesPerPixel=1,
        PhotometricInterpretation="MONOCHROME2",
        PixelRepresentation=0,
        BitsAllocated=1,
        BitsStored=1,
        HighBit=0,
        Rows=grid.shape[1],
        Columns=grid.shape[2],
        NumberOfFrames=count,
        SharedFunctionalGroupsSequence=[
            dataset_of(PixelMeasuresSequence=[measures], PlaneOrientationSequence=[plane])
        ],
        DimensionOrganizationSequence=[dataset_of(DimensionOrganizationUID=organisation)],
        DimensionIndexSequence=[
            dataset_of(
                DimensionOrganizationUID=organisation,
                DimensionIndexPointer=Tag(index),
                FunctionalGroupPointer=Tag(group),
            )
            for index, group in dimensions.items()
        ],
    )


def _frame_groups(number: int, rank: int, source: Frame) -> Dataset:
    reference = reference_to(source)
    reference.PurposeOfReferenceCodeSequence = _coded(_SOURCE)
    reference.SpatialLocationsPreserved = "NO" if "MOSAIC" in (source.header["ImageType"] or ()) else "YES"
    derivation = dataset_of(SourceImageSequence=[reference], DerivationCodeSequence=_coded(_SEGMENTATION))
    return dataset_of(
        DerivationImageSequence=[derivation],
        FrameContentSequence=[dataset_of(DimensionIndexValues=[number, rank])],
        PlanePositionSequence=[dataset_of(ImagePositionPatient=decimals(source.position))],
        SegmentIdentificationSequence=[dataset_of(ReferencedSegmentNumber=number)],
    )
