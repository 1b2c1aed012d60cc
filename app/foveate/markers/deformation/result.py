"""What an analysis finds, and the summaries that follow from it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foveate.arrays import Array
from foveate.markers.deformation.beats import Beat
from foveate.markers.deformation.fitting import mean_and_deviation
from foveate.markers.deformation.rigid import (
    Body,
    Distances,
    make_bodies,
    measure_distances,
    rigid_groups,
    usual_tolerance,
)
from foveate.markers.deformation.screening.subject import Subject, truly_rigid
from foveate.markers.deformation.settings import EVERY_MARKER, DeformationSettings, Recording
from foveate.markers.deformation.strain.measures import Measured, Strain
from foveate.markers.deformation.ventricle.segments import RINGS, SEGMENTS, WEAK_AREA, WHOLE_WALL
from foveate.markers.deformation.ventricle.shape import Ventricle
from foveate.markers.deformation.ventricle.wall_strain import WallFit
from foveate.progress import SILENT, Progress

# A region is hypokinetic under these shares of the better segments' contraction: as measured, and with
# its error added.
WEAK_SHARE, SURELY_WEAK_SHARE = 0.42, 0.55
LEAST_CONTRACTION = 0.05  # of the better segments' area; with less, nothing contracts and so nothing is weak


@dataclass(frozen=True, eq=False)
class Deformation:
    recording: Recording  # with the points as they were given
    settings: DeformationSettings
    subject: Subject
    unfiltered: Array  # with swaps undone and jumps taken out
    points: Array  # the same, filtered
    left_out: list[int]  # markers that are in no strain
    reference_frames: list[int]  # whose mean shape has no strain
    shape: Array  # (markers, 3): that shape, lying as in the first of them
    noise: float  # the deviation of one unfiltered coordinate; NaN for a few frames
    ventricle: Ventricle | None
    wall: WallFit | None
    strains: dict[str, Strain]  # by region, EVERY_MARKER first
    torsion: Measured  # degrees
    beats: list[Beat]
    peaks: list[int]  # the frames of end-systole or, with no whole beat, the one that is most deformed
    notes: list[str]

    @property
    def reference(self) -> int:
        return self.reference_frames[0]

    @property
    def whole(self) -> Strain:
        return self.strains[EVERY_MARKER]

    @property
    def length(self) -> float:
        """Of the stretch of the long axis that has markers, over which `torsion` is measured."""
        known = self.shape[self.whole.region.markers]
        return float(np.ptp(self.ventricle.heights(known))) if self.ventricle else np.nan

    def at_peak(self, region: str, measure: str) -> Measured:
        """The mean over `peaks`."""
        return mean_measured(self._at_peaks[region].measure(measure))

    @property
    def peak_torsion(self) -> Measured:
        return mean_measured(Measured(*(part[self.peaks] for part in self.torsion)))

    @cached_property
    def contraction(self) -> dict[str, float]:
        """The share of its area that each piece of wall loses from end-diastole to end-systole."""
        pieces = {name: strain for name, strain in self.strains.items() if strain.region.is_on_wall}
        shares = {name: self._contraction(strain).value for name, strain in pieces.items()}
        return {name: float(share) for name, share in shares.items() if np.isfinite(share)}

    @cached_property
    def weak_segments(self) -> list[int]:
        """Indices in SEGMENTS, whether or not the septum is known."""
        return [index for index, share in self._segment_contractions.items() if self._is_weak(share)]

    @cached_property
    def weak(self) -> list[str]:
        """The hypokinetic regions, which hardly contract beside the rest, weakest first."""
        if not self.wall:
            return []
        standard = {WHOLE_WALL, WEAK_AREA, *RINGS, *(segment.name for segment in SEGMENTS)}
        ventricle, found = self.wall.wall.ventricle, {}
        for name in self.contraction:
            share, error = self._contraction(self.strains[name])
            if name not in standard:  # A healthy wall contracts less on its outside.
                depth = ventricle.radii(self.strains[name].region.centre) / ventricle.radius
                share = share * depth ** (3 - ventricle.elongation)
            if name == WEAK_AREA or self._is_weak(Measured(share, error)):
                found[name] = share
        return sorted(found, key=found.__getitem__)

    def rigid_bodies(self, progress: Progress = SILENT) -> tuple[Distances, list[Body]]:
        """The distances are of the unfiltered points, since a filter would flatter their precision.

        A heart has no bodies, unless the user gives a tolerance.
        """
        distances, given = measure_distances(self.unfiltered, progress), self.settings.rigid_tolerance
        groups = []
        if given or self.subject is not Subject.HEART:
            groups = rigid_groups(distances, given or usual_tolerance(distances, self.noise))
        if not given and self.subject is Subject.TISSUE:
            groups = truly_rigid(groups, distances, self.noise)
        return distances, make_bodies(self.points, groups, distances, self.reference)

    @cached_property
    def _at_peaks(self) -> dict[str, Strain]:
        return {name: strain.at(self.peaks) for name, strain in self.strains.items()}

    def _contraction(self, strain: Strain) -> Measured:
        full = strain.at([beat.start for beat in self.beats] or [self.reference]).values("area_ratio")
        squeezed, error = strain.at(self.peaks).measure("area_ratio")
        return mean_measured(Measured(1 - squeezed / full, error))

    @cached_property
    def _segment_contractions(self) -> dict[int, Measured]:
        wall = self.wall
        return {index: self._contraction(wall.strain("", [index])) for index in wall.covered} if wall else {}

    def _is_weak(self, contraction: Measured) -> bool:
        better = np.quantile([share for share, _ in self._segment_contractions.values()], 0.75)
        share, at_most = contraction.value, contraction.value + np.nan_to_num(contraction.error)
        # A low share counts too, unless its error is so large that it says nothing.
        is_low = share < WEAK_SHARE * better and at_most < better
        return bool(better >= LEAST_CONTRACTION and (is_low or at_most < SURELY_WEAK_SHARE * better))


def mean_measured(measured: Measured) -> Measured:
    """Beats share their reference and their misfit, so a mean is taken to be no surer than one beat."""
    return Measured(*(mean_and_deviation(part)[0] for part in measured))
