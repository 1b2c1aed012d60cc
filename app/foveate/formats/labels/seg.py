"""DICOM segmentations: frames, each with its own position and its own segment."""

from __future__ import annotations

import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydicom import uid
from pydicom.dataset import Dataset
from pydicom.sr.codedict import codes
from pydicom.tag import Tag

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats import limits
from foveate.formats.labels import placing, terminology
from foveate.formats.labels.image import overlaps
from foveate.formats.labels.names import colour_of
from foveate.formats.labels.slabs import slabs
from foveate.formats.labels.source import by_series, check_belongs, is_drawn_on, reference_to, source_frames
from foveate.formats.labels.terminology import coded
from foveate.formats.output import replacing
from foveate.formats.scans.dicom.frames import Frame, frames_of
from foveate.formats.scans.dicom.header import Header
from foveate.formats.scans.dicom.pixels import pictures
from foveate.formats.scans.dicom.write import dataset_of, decimals, line_of, new_instance, save
from foveate.formats.scans.even import evened, upright_grid, written_grid
from foveate.formats.scans.volume import affine_of, checked_grid, checked_shape, is_upright
from foveate.organs.image.mask import Mask, Organ
from foveate.organs.image.scan import EVEN_WITHIN_MM, Grid, Scan
from foveate.progress import Progress

_LAB_OFFSET, _LAB_SCALE = np.array([0, 128, 128]), 0xFFFF / np.array([100, 255, 255])


def read_seg(header: Header, scan: Scan, progress: Progress) -> list[Organ]:
    path, dataset, frames = header.path, header.dataset, frames_of(header)
    if not frames:
        raise InputError(f"{path}: its frames have no position in the patient")
    referred = dataset.get("ReferencedSeriesSequence", [])
    series = [one.get("SeriesInstanceUID") for one in referred]
    check_belongs(path, scan, [header["FrameOfReferenceUID"]], series)
    segments = {int(segment.SegmentNumber): segment for segment in dataset.SegmentSequence}
    limits.check(path, "segments", len(segments), limits.ORGANS)
    normal, stated = np.cross(*frames[0].steps), abs(frames[0].get("SpacingBetweenSlices") or 0)
    normal, positions = normal / np.linalg.norm(normal), np.array([frame.position for frame in frames])
    is_source = is_drawn_on(
        scan, series, [image for one in referred for image in one.get("ReferencedInstanceSequence", [])]
    )
    reaches = slabs(positions, normal, [positions], scan.grid, is_source, stated)
    sheets: dict[int, list[Mask]] = defaultdict(list)
    for frame, picture, slab in zip(
        progress.each(frames, "Reading segments"), pictures(header), reaches, strict=True
    ):
        for number, pixels in _segments_in(frame, picture).items():
            if number not in segments:
                raise InputError(f"{path}: is damaged: a frame belongs to no segment that it describes")
            if pixels.any():
                position = np.array(frame.position)
                sheets[number].append(
                    placing.place_sheet(pixels, position, frame.steps, normal, slab, scan.grid)
                )
    organs = [
        Organ(
            str(one.get("SegmentLabel") or ""),
            number,
            placing.union(sheets[number], scan.grid.shape),
            _colour(one),
            method=method if (method := one.get("SegmentAlgorithmType")) in terminology.METHODS else "",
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


def write_seg(path: Path, organs: Sequence[Organ], scan: Scan, inputs: Iterable[Path]) -> list[str]:
    """Segments are numbered from 1 in order, as the standard requires, whatever their label values."""
    frames = source_frames(path, scan)
    grid, masks, is_resampled = _on_even_slices([organ.mask for organ in organs], scan.grid)
    sources = [frames[index] for index in scan.grid.to_index(grid.origins)[:, 0].round().astype(int)]
    planes = [
        (number, index)
        for number, mask in enumerate(masks, 1)
        for index in (np.flatnonzero(mask.voxels.any(axis=(1, 2))) + mask.corner[0]).tolist()
    ] or [(1, 0)]
    dataset = new_instance(uid.SegmentationStorage, "SEG", frames[0].header.dataset)
    dataset.update(_image_module(grid, len(planes), frames[0]))
    dataset.ContentDate, dataset.ContentTime = dataset.SeriesDate, dataset.SeriesTime
    dataset.SegmentsOverlap = "YES" if overlaps(organs) else "NO"
    dataset.SegmentSequence = [_segment(number, organ) for number, organ in enumerate(organs, 1)]
    dataset.ReferencedSeriesSequence = [
        dataset_of(
            SeriesInstanceUID=name,
            ReferencedInstanceSequence=[reference_to(one, whole_file=True) for one in files],
        )
        for name, own in by_series(frames).items()
        for files in [{frame.header: frame for frame in own}.values()]
    ]
    ranks = {index: rank for rank, index in enumerate(sorted({index for _, index in planes}), 1)}
    dataset.PerFrameFunctionalGroupsSequence = [
        _frame_groups(number, ranks[index], grid.origins[index], sources[index], is_resampled)
        for number, index in planes
    ]
    # Bits run on from frame to frame, and eight frames always end on a whole byte.
    eights = (
        [masks[number - 1].plane(0, index) for number, index in planes[start : start + 8]]
        for start in range(0, len(planes), 8)
    )
    bits = b"".join(np.packbits(eight, bitorder="little").tobytes() for eight in eights)
    dataset.add_new("PixelData", "OB", bits + bytes(len(bits) % 2))
    with replacing(path, [*scan.files, *inputs]) as partial:
        save(partial, dataset, uid.ExplicitVRLittleEndian)
    note = (
        f"{path}: other programs misread a SEG of tilted or uneven slices, so it was resampled in place to "
        f"slices {grid.spacing[0]:.3g} mm apart; RTSTRUCT keeps them as they are"
    )
    return [note] * is_resampled


def _on_even_slices(masks: list[Mask], grid: Grid) -> tuple[Grid, list[Mask], bool]:
    """The masks on the slices that they span, and whether those had to be resampled."""
    spans = [mask.trimmed().box[0] for mask in masks if mask.voxels.any()] or [slice(0, 1)]
    start, stop = min(span.start for span in spans), max(span.stop for span in spans)

    def slices(start: int, stop: int) -> Grid:
        thickness = grid.voxel_volumes[start] / np.prod(grid.spacing[1:])
        origins = grid.origins[start:stop]
        return replace(grid, shape=(len(origins), *grid.shape[1:]), origins=origins, thickness=thickness)

    own = slices(start, stop)
    if written_grid(own) is not own:  # The first and the last reach halfway to the slices beyond.
        own = slices(start := max(start - 1, 0), stop + 1)
    masks = [Mask(own.shape, mask.corner - [start, 0, 0], mask.voxels) for mask in masks]
    if written_grid(own) is own and is_upright(own):
        return own, masks, False
    even = upright_grid(own)
    return (
        even,
        [Mask.from_array(evened(mask.full().view(np.uint8), own, even, True)) for mask in masks],
        True,
    )


def _segments_in(frame: Frame, picture: Array) -> dict[int, Array]:
    kind = frame.header["SegmentationType"]
    if kind == "LABELMAP":
        return {value: picture == value for value in np.unique(picture).tolist() if value}
    full = (frame.header["MaximumFractionalValue"] or 255) if kind == "FRACTIONAL" else 1
    return {frame.get("ReferencedSegmentNumber"): picture >= full / 2}


def _colour(segment: Dataset) -> tuple[int, int, int] | None:
    from skimage.color import lab2rgb

    if not (stated := segment.get("RecommendedDisplayCIELabValue")):
        return None
    with warnings.catch_warnings(action="ignore"):  # of a colour that screens lack, which is clipped
        return colour_of(lab2rgb(stated / _LAB_SCALE - _LAB_OFFSET).tolist(), 255)


def _segment(number: int, organ: Organ) -> Dataset:
    from skimage.color import rgb2lab

    term = terminology.term_of(organ.name)
    segment = dataset_of(
        SegmentNumber=number,
        SegmentLabel=line_of(organ.name),
        SegmentAlgorithmType=organ.method or "SEMIAUTOMATIC",
        SegmentedPropertyCategoryCodeSequence=coded(
            codes.SCT.AnatomicalStructure if term else codes.SCT.Tissue
        ),
        SegmentedPropertyTypeCodeSequence=terminology.coded_term(term) if term else coded(codes.SCT.Tissue),
    )
    if organ.method != "MANUAL":
        segment.SegmentAlgorithmName = "Foveate"
    if organ.colour:
        lab = (rgb2lab(np.divide(organ.colour, 255)) + _LAB_OFFSET) * _LAB_SCALE
        segment.RecommendedDisplayCIELabValue = lab.round().clip(0, 0xFFFF).astype(int).tolist()
    return segment


def _image_module(grid: Grid, count: int, source: Frame) -> Dataset:
    step = decimals(grid.spacing[:1])
    measures = dataset_of(
        PixelSpacing=decimals(source.spacing), SliceThickness=step, SpacingBetweenSlices=step
    )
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


def _frame_groups(number: int, rank: int, position: Array, source: Frame, is_resampled: bool) -> Dataset:
    reference = reference_to(source)
    reference.PurposeOfReferenceCodeSequence = coded(codes.DCM.SourceImageForImageProcessingOperation)
    is_moved = is_resampled or "MOSAIC" in (source.header["ImageType"] or ())
    reference.SpatialLocationsPreserved = "NO" if is_moved else "YES"
    derivation = dataset_of(
        SourceImageSequence=[reference], DerivationCodeSequence=coded(codes.DCM.SegmentationImageDerivation)
    )
    return dataset_of(
        DerivationImageSequence=[derivation],
        FrameContentSequence=[dataset_of(DimensionIndexValues=[number, rank])],
        PlanePositionSequence=[dataset_of(ImagePositionPatient=decimals(position))],
        SegmentIdentificationSequence=[dataset_of(ReferencedSegmentNumber=number)],
    )
