"""From a recording to its strains, torsion and beats."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import call
from typing import Any

import numpy as np

from foveate.arrays import Array
from foveate.markers.deformation.axis import estimate_ventricle, ventricle_along
from foveate.markers.deformation.beats import Beat, find_beats
from foveate.markers.deformation.filtering import low_pass, tracking_noise
from foveate.markers.deformation.fitting import mean_and_deviation, mean_shape
from foveate.markers.deformation.reference import choose_reference, reference_shape
from foveate.markers.deformation.regions import Kind, automatic_groups, describe_region
from foveate.markers.deformation.rigid import Body, Distances, find_bodies, measure_distances, usual_tolerance
from foveate.markers.deformation.settings import EVERY_MARKER, DeformationSettings, Recording
from foveate.markers.deformation.strain import Measured, Strain, fit_strain
from foveate.markers.deformation.torsion import fit_torsion
from foveate.markers.deformation.ventricle import Ventricle
from foveate.progress import SILENT, Progress
from foveate.threads import in_parallel

MOST_MARKERS = 1000
WEAK, SURELY_WEAK = 0.42, 0.55  # of the better regions' shrinking: as measured, and with its error added
LEAST_SHRINKING = 0.05  # of the better regions' area; with less, nothing contracts and so nothing is weak


@dataclass(frozen=True, eq=False)
class Deformation:
    recording: Recording  # with the points as they were given
    settings: DeformationSettings
    points: Array  # filtered
    reference: int
    shape: Array  # (markers, 3) at the reference
    noise: float  # the deviation of one unfiltered coordinate; NaN for a few frames
    ventricle: Ventricle | None
    strains: dict[str, Strain]  # by region, EVERY_MARKER first
    torsion: Measured  # degrees
    beats: list[Beat]
    notes: list[str]

    @property
    def whole(self) -> Strain:
        return self.strains[EVERY_MARKER]

    @property
    def length(self) -> float:
        """Of the stretch of the long axis that has markers, over which `torsion` is measured."""
        known = self.shape[self.whole.region.markers]
        return float(np.ptp(self.ventricle.heights(known))) if self.ventricle else np.nan

    @cached_property
    def peaks(self) -> list[int]:
        """The frames of end-systole or, with no whole beat, the one that differs most from the reference."""
        return [beat.end_systole for beat in self.beats] or [_most_deformed(self.whole)]

    def at_peak(self, region: str, measure: str) -> Measured:
        """The mean over `peaks`."""
        return mean_measured(self.strains[region].at(self.peaks).measure(measure))

    @property
    def peak_torsion(self) -> Measured:
        return mean_measured(Measured(*(part[self.peaks] for part in self.torsion)))

    @cached_property
    def shrinking(self) -> dict[str, float]:
        """The share of its area that each piece of wall loses from end-diastole to end-systole."""
        starts = [beat.start for beat in self.beats] or [self.reference]
        shares = {}
        for name, strain in self.strains.items():
            if strain.region.is_on_wall:
                full, squeezed = (strain.at(frames).values("area_ratio") for frames in (starts, self.peaks))
                shares[name] = float(1 - mean_and_deviation(squeezed / full)[0])
        return {name: share for name, share in shares.items() if np.isfinite(share)}

    @cached_property
    def weak(self) -> list[str]:
        """The regions that hardly contract beside the rest, weakest first."""
        ventricle = self.ventricle
        if not (ventricle and self.shrinking):
            return []
        # A healthy wall shrinks less on its outside, so every share is brought to the mean depth.
        radii = {name: ventricle.radii(self.strains[name].region.centre) for name in self.shrinking}
        shares = {
            name: share * (radii[name] / ventricle.radius) ** (3 - ventricle.elongation)
            for name, share in self.shrinking.items()
        }
        better = np.quantile(list(shares.values()), 0.75)
        if better < LEAST_SHRINKING:
            return []

        def is_weak(name: str) -> bool:
            at_most = shares[name] + np.nan_to_num(self.at_peak(name, "area_ratio").error)
            # A low share counts too, unless its error is so large that it says nothing.
            is_low = shares[name] < WEAK * better and at_most < better
            return bool(is_low or at_most < SURELY_WEAK * better)

        return sorted(filter(is_weak, shares), key=shares.__getitem__)

    def rigid_bodies(self, progress: Progress = SILENT) -> tuple[Distances, list[Body]]:
        """The distances are of the unfiltered points, since a filter would flatter their precision."""
        distances = measure_distances(self.recording.points, progress)
        tolerance = self.settings.rigid_tolerance or usual_tolerance(distances, self.noise)
        return distances, find_bodies(self.points, distances, tolerance, self.reference)


def mean_measured(measured: Measured) -> Measured:
    """Beats share their reference and their misfit, so a mean is taken to be no surer than one beat."""
    return Measured(*(mean_and_deviation(part)[0] for part in measured))


def analyse(
    recording: Recording, settings: DeformationSettings | None = None, progress: Progress = SILENT
) -> Deformation:
    settings = settings or DeformationSettings()
    _check(recording)
    reference, notes = choose_reference(recording, settings.reference)
    points = low_pass(recording, settings.cutoff, progress.part(0, 0.3))
    shape, remarks = reference_shape(points, reference, recording.names)
    notes += remarks
    if np.isfinite(points[..., 0]).any(1).sum() == 1:
        notes.append("Only one frame has markers, so every strain is zero.")
    if recording.doubtful:
        notes.append(f"These results rest on tracks that are in doubt: {', '.join(recording.doubtful)}.")
    known = np.flatnonzero(np.isfinite(shape[:, 0]))
    noise = left = tracking_noise(recording.points, shape)
    if settings.cutoff and recording.rate:
        left = noise * min(1, np.sqrt(2 * settings.cutoff / recording.rate))

    progress.update(0.3, "Fitting strain")
    plain = fit_strain(describe_region(EVERY_MARKER, known, shape, None), points, shape, left)
    beats = find_beats(plain.size().value)
    ventricle = _choose_ventricle(recording, settings, shape, _far_shape(points, plain, beats))
    if ventricle is None:
        notes.append(
            "The markers surround no chamber. "
            "Set a long axis to get strains about it, thickening and torsion."
        )

    groups = region_groups(recording, settings, shape, ventricle)
    notes += [
        f"The region {name!r} has no marker in the reference frame."
        for name in settings.regions
        if name not in groups
    ]

    def fit(name: str) -> Strain:
        progress.update(0.4 + 0.5 * list(groups).index(name) / len(groups), "Fitting strain")
        region = describe_region(name, groups[name], shape, ventricle)
        if name == EVERY_MARKER and region.kind in (
            Kind.CHAMBER,
            Kind.SOLID,
        ):  # the same fit, newly described
            return replace(plain, region=region)
        return fit_strain(region, points, shape, left)

    fits: list[Callable[[], Any]] = [partial(fit_torsion, points, shape, plain, ventricle, left)]
    torsion, *fitted = in_parallel(call, fits + [partial(fit, name) for name in groups])
    strains = dict(zip(groups, fitted, strict=True))
    return Deformation(
        recording, settings, points, reference, shape, noise, ventricle, strains, torsion, beats, notes
    )


def _check(recording: Recording) -> None:
    if len(recording.names) > MOST_MARKERS:
        raise recording.error(f"has {len(recording.names)} markers; the most is {MOST_MARKERS}")
    if recording.rate is not None and not 0 < recording.rate < np.inf:
        raise recording.error(f"cannot have {recording.rate:g} frames a second")
    if (np.abs(recording.points) > 1e12).any():
        raise recording.error("has coordinates too large to be lengths")


def _most_deformed(whole: Strain) -> int:
    stretch = np.einsum("fij,fik->fjk", whole.gradient, whole.gradient) - np.eye(len(whole.region.basis))
    return int(((stretch**2).sum((1, 2)) * whole.determined).argmax())


def _far_shape(points: Array, whole: Strain, beats: list[Beat]) -> Array:
    """The markers at the phase that differs most from the reference, in the mean over beats."""
    frames = [_most_deformed(whole)]
    if beats:
        size = whole.at(np.ravel(beats)).size().value.reshape(-1, 3)[:, :2]
        frames = np.array(beats)[:, abs(np.log(abs(size))).mean(0).argmax()].tolist()
    return mean_shape(points[frames], points[frames[int(whole.markers[frames].argmax())]])


def _present(recording: Recording, names: tuple[str, ...], known: Array, role: str) -> Array:
    markers = np.intersect1d(recording.indices(names), known).astype(int)
    if not len(markers):
        raise recording.error(f"the reference frame has no marker of {role}")
    return markers


def _choose_ventricle(
    recording: Recording, settings: DeformationSettings, shape: Array, deformed: Array
) -> Ventricle | None:
    known = np.flatnonzero(np.isfinite(shape[:, 0]))
    apex = None
    if settings.apex and settings.base:
        apex = shape[_present(recording, settings.apex, known, "the apex")].mean(0)
        direction = shape[_present(recording, settings.base, known, "the base")].mean(0) - apex
    elif settings.direction:
        direction = np.array(settings.direction, float)
    else:
        return estimate_ventricle(shape[known], deformed[known])
    if not 0 < np.linalg.norm(direction) < np.inf:
        raise recording.error("the long axis has no direction")
    return ventricle_along(shape[known], deformed[known], direction, apex)


def region_groups(
    recording: Recording, settings: DeformationSettings, shape: Array, ventricle: Ventricle | None
) -> dict[str, Array]:
    """The markers of each region that has any in `shape`: all, then the user's, then the automatic ones."""
    if EVERY_MARKER in settings.regions:
        raise recording.error(f"the region {EVERY_MARKER!r} is every marker; give yours another name")
    known = np.flatnonzero(np.isfinite(shape[:, 0]))
    groups = {EVERY_MARKER: known}
    for name, markers in settings.regions.items():
        if len(present := np.intersect1d(recording.indices(markers), known).astype(int)):
            groups[name] = present
    automatic = automatic_groups(recording.names, shape, ventricle) if settings.automatic_regions else {}
    return groups | {name: markers for name, markers in automatic.items() if name not in settings.regions}
