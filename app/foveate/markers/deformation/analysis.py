"""From a recording to its strains, torsion and beats."""

import logging
from dataclasses import replace

import numpy as np

from foveate.arrays import Array
from foveate.markers.deformation.beats import Beat, end_diastoles, find_beats
from foveate.markers.deformation.filtering import low_pass, tracking_noise
from foveate.markers.deformation.fitting import mean_shape
from foveate.markers.deformation.reference import first_full_frame, reference_shape
from foveate.markers.deformation.regional import choose_ventricle, fit_regions
from foveate.markers.deformation.result import Deformation
from foveate.markers.deformation.screening.strays import find_strays, overall_size
from foveate.markers.deformation.screening.subject import Subject, is_skeleton
from foveate.markers.deformation.screening.swaps import mend_tracks
from foveate.markers.deformation.settings import EVERY_MARKER, DeformationSettings, Recording
from foveate.markers.deformation.strain.measures import Strain, fit_strain
from foveate.markers.deformation.strain.regions import describe_region
from foveate.markers.deformation.ventricle.axis import is_apex_clear, is_axis_in_shape
from foveate.markers.deformation.ventricle.segments import WEAK_AREA
from foveate.markers.deformation.ventricle.torsion import fit_torsion
from foveate.progress import SILENT, Progress

MOST_MARKERS = 1000
ALIKE_BEATS = 0.6  # the least over the greatest
CLEAR_TORSION = 4  # standard errors

log = logging.getLogger(__name__)


def analyse(
    recording: Recording, settings: DeformationSettings | None = None, *, progress: Progress = SILENT
) -> Deformation:
    settings, names = settings or DeformationSettings(), recording.names
    _check(recording)
    start = first_full_frame(recording, settings.reference)
    unfiltered, notes = mend_tracks(recording.points, names)
    log.info("Swaps or jumps in the tracks: %s", "mended" if notes else "none")
    points = low_pass(replace(recording, points=unfiltered), settings.cutoff, progress.part(0, 0.3))
    noise = left = tracking_noise(unfiltered, points[start])
    if settings.cutoff and recording.rate:
        left = noise * min(1, np.sqrt(2 * settings.cutoff / recording.rate))

    progress.update(0.3, "Checking the markers")
    is_bone, tissue = is_skeleton(unfiltered, noise), points.copy()
    tissue[:, (unwanted := recording.indices(settings.left_out))] = np.nan
    start = first_full_frame(replace(recording, points=tissue), settings.reference)
    size = overall_size(tissue, tissue[start])
    kept = recording.indices([*settings.kept, *settings.apex, *settings.base, *settings.septum])
    tissue[:, (strays := [] if is_bone else find_strays(tissue, size, kept))] = np.nan
    start = first_full_frame(replace(recording, points=tissue), settings.reference)

    progress.update(0.4, "Finding beats")
    left_out, frames = sorted({*unwanted, *strays}), [start]
    shape, remarks = reference_shape(tissue, frames, names, left_out)
    whole = _fit_whole(tissue, shape, left)
    volume, beats = _find_beats(whole, size, is_bone)
    diastoles = end_diastoles(volume, beats) if settings.reference is None and not is_bone else []
    # Part of a cycle shows end-diastole only in a heart. Other tissue may have been stretched and let go.
    if diastoles and (
        beats or choose_ventricle(recording, settings, shape, tissue[_most_deformed(whole)], True)
    ):
        counts = np.isfinite(tissue[diastoles, :, 0]).sum(1)
        frames = [frame for frame, count in zip(diastoles, counts, strict=True) if count > counts.max() / 2]
        shape, remarks = reference_shape(tissue, frames, names, left_out)
        whole = _fit_whole(tissue, shape, left)

    progress.update(0.5, "Fitting strain")
    peaks = [beat.end_systole for beat in beats] or [_most_deformed(whole)]
    far = _far_shape(tissue, whole, beats, peaks)
    ventricle = choose_ventricle(recording, settings, shape, far, may_estimate=not is_bone)
    subject = Subject.SKELETON if is_bone else Subject.HEART if ventricle else Subject.TISSUE
    wall, strains = fit_regions(recording, settings, subject, ventricle, whole, tissue, shape, far, left)
    progress.update(0.9, "Fitting torsion")
    torsion = fit_torsion(tissue, shape, whole, ventricle, left)
    result = Deformation(
        *(recording, settings, subject, unfiltered, points, left_out, frames, shape, noise),
        *(ventricle, wall, strains, torsion, beats, peaks, notes),
    )
    if wall and not wall.wall.has_septum and settings.automatic_regions and result.weak_segments:
        weak_area = strains.get(WEAK_AREA) or wall.strain(WEAK_AREA, result.weak_segments)
        result = replace(result, strains=strains | {WEAK_AREA: weak_area})
    notes += _notes(result, strays, remarks)
    log.info(
        "Taken for %s: %d cycles, noise %.2g, %d markers left out, the reference is %d frames from %d on",
        *(subject, len(beats), noise, len(left_out), len(frames), frames[0]),
    )
    return result


def _check(recording: Recording) -> None:
    if len(recording.names) > MOST_MARKERS:
        raise recording.error(f"has {len(recording.names)} markers; the most is {MOST_MARKERS}")
    if recording.rate is not None and not 0 < recording.rate < np.inf:
        raise recording.error(f"cannot have {recording.rate:g} frames a second")
    if (np.abs(recording.points) > 1e12).any():
        raise recording.error("has coordinates too large to be lengths")


def _fit_whole(points: Array, shape: Array, noise: float) -> Strain:
    known = np.flatnonzero(np.isfinite(shape[:, 0]))
    return fit_strain(describe_region(EVERY_MARKER, known, shape, None), points, shape, noise)


def _find_beats(whole: Strain, size: Array, is_bone: bool) -> tuple[Array, list[Beat]]:
    """The signal that shows them, and the beats. `size` is the markers' overall size as a length."""
    volume = np.where(whole.is_well_seen, whole.size().value, np.nan)
    if (beats := find_beats(volume)) or is_bone:
        return volume, beats
    cubed = np.where(whole.is_well_seen, size**3, np.nan)  # A piece of wall keeps its volume as it beats.
    return (cubed, beats) if (beats := find_beats(cubed)) else (volume, [])


def _most_deformed(whole: Strain) -> int:
    stretch = np.einsum("fij,fik->fjk", whole.gradient, whole.gradient) - np.eye(len(whole.region.basis))
    return int(((stretch**2).sum((1, 2)) * whole.is_well_seen).argmax())


def _far_shape(points: Array, whole: Strain, beats: list[Beat], peaks: list[int]) -> Array:
    """The markers at the phase that differs most from the reference, in the mean over beats."""
    frames = peaks
    if beats:
        size = np.nan_to_num(whole.at(np.ravel(beats)).size().value, nan=1).reshape(-1, 3)
        if abs(size[:, 0] - 1).mean() > abs(size[:, 1] - 1).mean():
            frames = [beat.start for beat in beats]
    return mean_shape(points[frames], points[frames[int(whole.markers[frames].argmax())]])


def _notes(result: Deformation, strays: list[int], remarks: list[str]) -> list[str]:
    """What the user should know, the gravest first."""
    recording, settings, wall = result.recording, result.settings, result.wall
    lists = {
        f"Left out for not moving with the {'wall' if result.ventricle else 'rest'}": [
            recording.names[marker] for marker in strays
        ],
        "These results rest on tracks that are in doubt": recording.doubtful,
        "Left out by you": settings.left_out,
        "Regions with no marker in the reference frame": [
            name for name in settings.regions if name not in result.strains
        ],
    }
    notes = [f"{text}: {', '.join(names)}." for text, names in lists.items() if names] + remarks
    if np.isfinite(result.points[..., 0]).any(1).sum() == 1:
        notes.append("Only one frame has markers, so every strain is zero.")
    elif result.subject is Subject.HEART and not result.beats and settings.reference is None:
        notes.append(f"There is no whole beat, so check that frame {result.reference} is end-diastole.")
    if result.subject is Subject.HEART and len(result.beats) > 1:
        sizes = result.strains[EVERY_MARKER].at(np.ravel(result.beats)).size().value.reshape(-1, 3)
        lengths, strokes = np.diff(np.array(result.beats)[:, ::2]), sizes[:, 0] - sizes[:, 1]
        if lengths.min() + 1 < ALIKE_BEATS * lengths.max() or strokes.min() < ALIKE_BEATS * strokes.max():
            notes.append("The beats differ much in length or in stroke, and are averaged. See beats.csv.")
    if result.subject is Subject.TISSUE:
        notes.append("The markers surround no chamber. If they are in a heart, set its long axis.")
    is_estimated = not (settings.direction or (settings.apex and settings.base))
    if wall and is_estimated:
        ventricle, shape, (torsion, error) = (
            wall.wall.ventricle,
            result.shape[wall.markers],
            result.peak_torsion,
        )
        if not (abs(torsion) > CLEAR_TORSION * error or is_axis_in_shape(ventricle, shape)):
            notes.append("The long axis is uncertain, since neither twist nor shape shows it well. Set it.")
        elif not is_apex_clear(ventricle, shape):
            notes.append("The markers hardly narrow towards either end, so check which is the apex.")
    return notes
