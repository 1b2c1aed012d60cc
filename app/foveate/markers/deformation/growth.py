"""How the heart changed between two recordings, at the same phase of the beat."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.markers.deformation.fitting import mean_and_deviation, mean_shape, rigid_motion
from foveate.markers.deformation.matching import Matching, match_markers
from foveate.markers.deformation.regional import fit_regions
from foveate.markers.deformation.result import Deformation
from foveate.markers.deformation.screening.subject import Subject
from foveate.markers.deformation.settings import EVERY_MARKER, Recording
from foveate.markers.deformation.strain.measures import Measured, Strain, fit_strain
from foveate.markers.deformation.strain.regions import describe_region
from foveate.markers.deformation.ventricle.axis import estimate_ventricle
from foveate.markers.deformation.ventricle.shape import FEWEST_MARKERS
from foveate.markers.deformation.ventricle.wall_strain import WallFit
from foveate.progress import SILENT, Progress

MILLIMETRES = {"mm": 1.0, "cm": 10.0, "m": 1000.0, "in": 25.4}
ALIKE = 1.5  # the most misfit of a frame at the same phase, over the variance that noise gives


class Phase(StrEnum):
    END_DIASTOLE = "end-diastole"
    END_SYSTOLE = "end-systole"


@dataclass(frozen=True, eq=False)
class Visit:
    """One recording's markers (markers, 3) at one phase."""

    deformation: Deformation
    shape: Array
    moment: str  # which frames that is, in words

    @property
    def recording(self) -> Recording:
        return self.deformation.recording


@dataclass(frozen=True, eq=False)
class Growth:
    before: Visit
    after: Visit
    pairs: Array  # (pairs, 2): a marker's index before and after
    misfits: Array  # (pairs,) from an even growth, in the earlier recording's unit
    wall: WallFit | None
    strains: dict[str, Strain]  # by region, each of one frame
    notes: list[str]

    def lengthening(self, region: str) -> Measured:
        """The mean change of length, 0.1 for 10%: along the wall in a piece of wall, or else all round."""
        return lengthening(self.strains[region])


def lengthening(strain: Strain) -> Measured:
    root = 2 if strain.has("area_ratio") else max(len(strain.region.basis), 1)
    ratio, error = strain.measure("area_ratio") if root == 2 else strain.size()
    length = np.cbrt(ratio) if root == 3 else ratio ** (1 / root)
    return Measured(length[0] - 1, (length * error / (root * ratio))[0])


def visit(deformation: Deformation, phase: Phase = Phase.END_DIASTOLE) -> Visit:
    """The mean over the beats or, with no whole beat, the frame of the largest or smallest size."""
    beats, is_full = deformation.beats, phase is Phase.END_DIASTOLE
    if beats:
        frames = [beat.start if is_full else beat.end_systole for beat in beats]
        moment = f"{phase}, the mean of {len(beats)} beat{'s' * (len(beats) > 1)}"
    else:
        size = deformation.whole.size().value
        frames = [int(np.nanargmax(size if is_full else -size))]
        moment = f"frame {frames[0]}, the {'largest' if is_full else 'smallest'} (it has no whole beat)"
    return Visit(deformation, _shape_at(deformation, frames), moment)


def _shape_at(deformation: Deformation, frames: list[int]) -> Array:
    """The mean shape in `frames`, and in all others that differ from it by no more than noise."""
    points = deformation.points.copy()
    points[:, deformation.left_out] = np.nan
    shape = mean_shape(points[frames], deformation.shape)
    turn, shift = rigid_motion(points, shape)
    squares = ((points @ turn + shift - shape) ** 2).mean(-1)
    is_full = np.isfinite(squares).sum(1) >= max(4, 0.75 * np.isfinite(shape[:, 0]).sum())
    expected = deformation.noise**2 * (1 + 1 / len(frames))
    alike = np.flatnonzero(is_full & (mean_and_deviation(squares.T)[0] < ALIKE * expected))
    return mean_shape(points[np.union1d(frames, alike)], deformation.shape)


def match_visits(before: Visit, after: Visit, progress: Progress = SILENT) -> Matching:
    try:
        return match_markers(before.shape, after.shape, progress)
    except InputError as error:
        raise after.recording.error(f"cannot be matched to {before.recording.source}: {error}") from error


def measure_growth(before: Visit, after: Visit, pairs: Array | Sequence[tuple[int, int]]) -> Growth:
    """The strain from one visit to the other, over `pairs` of marker indices."""
    pairs = np.array(pairs, int).reshape(-1, 2)
    for side, markers in zip((before, after), pairs.T, strict=True):
        if repeated := [marker for marker in markers if (markers == marker).sum() > 1]:
            raise side.recording.error(f"{side.recording.names[repeated[0]]!r} is matched twice")
    pairs = pairs[np.isfinite(before.shape[pairs[:, 0]] + after.shape[pairs[:, 1]]).all(1)]
    if len(pairs) < 3:
        raise after.recording.error("growth needs at least three matched markers")
    factor, notes = _unit_factor(before.recording, after.recording)
    notes += [
        f"{side.recording.source} is taken at {side.moment}, which may be another phase."
        for side in (before, after)
        if not side.deformation.beats
    ]
    later = np.full_like(before.shape, np.nan)
    later[pairs[:, 0]] = factor * after.shape[pairs[:, 1]]
    shape = before.shape + 0 * later

    earlier = before.deformation
    noise = float(np.sqrt((earlier.noise**2 + (factor * after.deformation.noise) ** 2) / 2))
    known = np.sort(pairs[:, 0])
    whole = fit_strain(describe_region(EVERY_MARKER, known, shape, None), later[None], shape, noise)
    # A heart that is recorded at rest is rigid, and yet it has rings.
    ventricle = earlier.ventricle or (
        None if earlier.beats else estimate_ventricle(shape[known], shape[known])
    )
    septum = [name for name in earlier.settings.septum if before.recording.names.index(name) in known]
    if len(septum) < len(earlier.settings.septum):
        notes.append("A marker of the septum is not matched, so the segments may be turned or missing.")
    settings = replace(earlier.settings, septum=tuple(septum) * (len(known) >= FEWEST_MARKERS))
    subject = Subject.HEART if ventricle else Subject.TISSUE
    wall, strains = fit_regions(
        before.recording, settings, subject, ventricle, whole, later[None], shape, later, noise
    )
    turn, shift = rigid_motion(shape, later, scaled=True)
    misfits = np.linalg.norm(shape @ turn + shift - later, axis=1)[pairs[:, 0]]
    return Growth(before, after, pairs, misfits, wall, strains, notes)


def _unit_factor(before: Recording, after: Recording) -> tuple[float, list[str]]:
    """What turns the later lengths into the earlier unit, and what that takes for granted."""
    if not (before.unit and after.unit):
        return 1.0, ["A length unit is not stated, so the two recordings are taken to have the same one."]
    if before.unit == after.unit:
        return 1.0, []
    if before.unit not in MILLIMETRES or after.unit not in MILLIMETRES:
        raise after.error(f"is in {after.unit}, which cannot be turned into {before.unit}")
    return MILLIMETRES[after.unit] / MILLIMETRES[before.unit], []
