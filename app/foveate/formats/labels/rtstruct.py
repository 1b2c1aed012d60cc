"""DICOM RT structure sets: closed contours in patient space, where an inner contour is a hole."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from pydicom import uid
from pydicom.dataelem import RawDataElement
from pydicom.dataset import Dataset
from pydicom.sr.codedict import codes
from pydicom.tag import Tag

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats import limits
from foveate.formats.labels import outlines, placing, terminology
from foveate.formats.labels.names import colour_of
from foveate.formats.labels.slabs import SAME_PLANE_MM, slabs
from foveate.formats.labels.source import by_series, check_belongs, is_drawn_on, reference_to, source_frames
from foveate.formats.output import replacing
from foveate.formats.scans.dicom.frames import Frame
from foveate.formats.scans.dicom.write import dataset_of, line_of, new_instance, save
from foveate.organs.image.mask import Mask, Organ
from foveate.organs.image.scan import Grid, Scan
from foveate.progress import Progress

_CONTOUR_DATA = Tag("ContourData")
_STUDY_CLASS = "1.2.840.10008.3.1.2.3.1"


def read_rtstruct(path: Path, dataset: Dataset, scan: Scan, progress: Progress) -> list[Organ]:
    if not {"StructureSetROISequence", "ROIContourSequence"} <= set(dataset.dir()):
        raise InputError(f"{path}: is cut short, or holds no contours")
    regions = dataset.StructureSetROISequence
    limits.check(path, "structures", len(regions), limits.ORGANS)
    spaces = [region.get("ReferencedFrameOfReferenceUID") for region in regions]
    series = _referenced_series(dataset)
    series_uids = [one.get("SeriesInstanceUID") for one in series]
    check_belongs(path, scan, spaces, series_uids)
    is_source = is_drawn_on(
        scan, series_uids, [image for one in series for image in one.get("ContourImageSequence", [])]
    )
    types = {
        one.get("ReferencedROINumber"): str(one.get("RTROIInterpretedType") or "")
        for one in dataset.get("RTROIObservationsSequence", [])
    }
    drawn = {int(one.ReferencedROINumber): one for one in dataset.ROIContourSequence}
    contours = {
        number: _closed_contours(path, drawn[number]) for number in progress.part(0, 0.4).each([*drawn])
    }
    everything = [np.array([points.mean(axis=0) for points in own]) for own in contours.values() if own]
    organs = []
    for region in progress.part(0.4, 1).each(regions, "Filling contours"):
        number, name = int(region.ROINumber), str(region.get("ROIName") or "")
        mask = _filled(path, name, contours.get(number, []), everything, scan.grid, is_source)
        colour, method = (
            colour_of(drawn.get(number, {}).get("ROIDisplayColor")),
            region.get("ROIGenerationAlgorithm"),
        )
        method = method if method in terminology.METHODS else ""
        organs.append(Organ(name, number, mask, colour, method=method, roi_type=types.get(number, "")))
    if everything and not any(organ.mask.voxels.size for organ in organs):
        raise InputError(f"{path}: lies wholly outside the scan {scan.name}, so it belongs to another")
    return organs


def write_rtstruct(path: Path, organs: Sequence[Organ], scan: Scan, inputs: Iterable[Path]) -> None:
    frames = source_frames(path, scan)
    dataset = new_instance(uid.RTStructureSetStorage, "RTSTRUCT", frames[0].header.dataset)
    dataset.StructureSetLabel, dataset.OperatorsName, dataset.ApprovalStatus = "Foveate", "", "UNAPPROVED"
    dataset.StructureSetDate, dataset.StructureSetTime = dataset.SeriesDate, dataset.SeriesTime
    series = [
        dataset_of(SeriesInstanceUID=name, ContourImageSequence=list(map(reference_to, own)))
        for name, own in by_series(frames).items()
    ]
    study = dataset_of(
        ReferencedSOPClassUID=_STUDY_CLASS,
        ReferencedSOPInstanceUID=dataset.StudyInstanceUID,
        RTReferencedSeriesSequence=series,
    )
    space = dataset.FrameOfReferenceUID
    dataset.ReferencedFrameOfReferenceSequence = [
        dataset_of(FrameOfReferenceUID=space, RTReferencedStudySequence=[study])
    ]
    dataset.StructureSetROISequence = [
        dataset_of(
            ROINumber=organ.value,
            ReferencedFrameOfReferenceUID=space,
            ROIName=line_of(organ.name),
            ROIGenerationAlgorithm=organ.method,
        )
        for organ in organs
    ]
    dataset.ROIContourSequence = [_contours_of(organ, scan.grid, frames) for organ in organs]
    dataset.RTROIObservationsSequence = list(map(_observation, organs))
    with replacing(path, [*scan.files, *inputs]) as partial:
        # Only the implicit encoding has room for a contour of more than 64 kB.
        save(partial, dataset, uid.ImplicitVRLittleEndian)


def _observation(organ: Organ) -> Dataset:
    observation = dataset_of(
        ObservationNumber=organ.value,
        ReferencedROINumber=organ.value,
        RTROIInterpretedType=terminology.roi_type(organ),
        ROIInterpreter="",
    )
    if term := terminology.term_of(organ.name):
        observation.SegmentedPropertyCategoryCodeSequence = terminology.coded(codes.SCT.AnatomicalStructure)
        observation.RTROIIdentificationCodeSequence = terminology.coded_term(term)
    return observation


def _referenced_series(dataset: Dataset) -> list[Dataset]:
    return [
        series
        for space in dataset.get("ReferencedFrameOfReferenceSequence", [])
        for study in space.get("RTReferencedStudySequence", [])
        for series in study.get("RTReferencedSeriesSequence", [])
    ]


def _closed_contours(path: Path, region: Dataset) -> list[Array]:
    """The text is split here, as pydicom would make an object of each of a million numbers."""
    contours = {}
    for contour in region.get("ContourSequence", []):
        if str(contour.get("ContourGeometricType")).startswith("CLOSED") and _CONTOUR_DATA in contour:
            text = (contour.get_item(_CONTOUR_DATA).value or b"").strip(b" \0")
            points = np.array(text.split(b"\\") if text else [], float).reshape(-1, 3)
            if not (np.abs(points) < 1e7).all():
                raise InputError(f"{path}: a contour's positions are damaged")
            # A contour that is stored twice would otherwise cancel itself.
            if len(points) >= 3:
                contours[text] = points
    return list(contours.values())


def _filled(
    path: Path, name: str, contours: list[Array], everything: list[Array], grid: Grid, is_source: bool
) -> Mask:
    if not contours:
        return Mask.empty(grid.shape)
    normal = _normal(contours, grid)
    if any(np.ptp(points @ normal) > max(0.5, grid.spacing.min()) for points in contours):
        raise InputError(f"{path}: the contours of {name!r} do not lie in parallel planes")
    centres = np.array([points.mean(axis=0) for points in contours])
    order = np.argsort(centres @ normal)
    apart = min(4 * SAME_PLANE_MM, grid.spacing.min() / 4)
    planes = np.split(order, np.flatnonzero(np.diff(centres[order] @ normal) > apart) + 1)
    reaches = slabs(centres[[plane[0] for plane in planes]], normal, everything, grid, is_source)
    sheets = (
        _sheet([contours[index] for index in plane], normal, slab, grid)
        for plane, slab in zip(planes, reaches, strict=True)
    )
    return placing.union(sheets, grid.shape)


def _normal(contours: list[Array], grid: Grid) -> Array:
    """That of the grid's own planes if the contours lie in them, which is more exact than a fit."""
    centred = np.concatenate([points - points.mean(axis=0) for points in contours])
    own = np.linalg.inv(grid.affine[:3, :3])
    for normal in own / np.linalg.norm(own, axis=1, keepdims=True):
        if np.abs(centred @ normal).max() < 2 * SAME_PLANE_MM:
            return normal
    return np.linalg.eigh(centred.T @ centred)[1][:, 0]


def _sheet(contours: list[Array], normal: Array, slab: Array, grid: Grid) -> Mask:
    """Fill one plane's contours on the grid's own voxel centres, as far as those lie in that plane."""
    centre = contours[0].mean(axis=0)
    nearest = grid.to_patient(grid.to_index(centre).round())
    axes = grid.affine[:3, :3].T
    axes = np.delete(axes, np.argmax(np.abs(axes @ normal) / np.linalg.norm(axes, axis=1)), axis=0)
    steps = axes - np.outer(axes @ normal, normal)
    origin, to_plane = nearest + (centre - nearest) @ normal * normal, np.linalg.pinv(steps)
    # Rounding keeps a contour that was drawn through voxel centres on them.
    drawn = [((points - origin) @ to_plane).round(3) for points in contours]
    middle = (grid.to_patient(np.divide(grid.shape, 2)) - origin) @ to_plane
    reach = np.linalg.norm(np.abs(grid.affine[:3, :3]) @ grid.shape) / np.linalg.norm(steps, axis=1)
    corners = np.concatenate(drawn).clip(middle - reach, middle + reach)
    low, high = np.floor(corners.min(axis=0)), np.ceil(corners.max(axis=0)) + 1
    pixels = outlines.fill([points - low for points in drawn], (high - low).astype(int).tolist())
    return placing.place_sheet(pixels, origin + low @ steps, list(steps), normal, slab, grid)


def _contours_of(organ: Organ, grid: Grid, frames: list[Frame]) -> Dataset:
    contours, (first, *corner) = [], organ.mask.corner
    for index, pixels in enumerate(organ.mask.voxels, first):
        for outline in outlines.trace(pixels):
            points = grid.origins[index] + (outline + corner) @ [grid.row_step, grid.column_step]
            text = "\\".join(map("{:.9g}".format, points.round(6).ravel().tolist())).encode()
            text += b" " * (len(text) % 2)
            contour = dataset_of(
                ContourImageSequence=[reference_to(frames[index])],
                ContourGeometricType="CLOSED_PLANAR",
                NumberOfContourPoints=len(points),
            )
            contour[_CONTOUR_DATA] = RawDataElement(_CONTOUR_DATA, "DS", len(text), text, 0, True, True)
            contour.set_original_encoding(True, True, "iso8859")  # so that pydicom writes the text as it is
            contours.append(contour)
    region = dataset_of(ReferencedROINumber=organ.value)
    if contours:
        region.ContourSequence = contours
    if organ.colour:
        region.ROIDisplayColor = list(map(int, organ.colour))
    return region
