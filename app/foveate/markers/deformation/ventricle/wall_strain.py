"""The strain of the wall's segments, of its rings and of the whole of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foveate.arrays import Array
from foveate.markers.deformation.fitting import gaps
from foveate.markers.deformation.strain.measures import Measured, Strain
from foveate.markers.deformation.strain.regions import Kind, Region
from foveate.markers.deformation.ventricle.field import SegmentGradients, fit_field
from foveate.markers.deformation.ventricle.segments import RINGS, SEGMENTS, WHOLE_WALL, Wall

FARTHEST_MARKER = 0.9  # radii from a segment's centre; with none nearer, the segment has no value
TRANSMURAL_FROM = 40  # markers, which must also lie at different depths to give strain through the wall
LEAST_DEPTH_SPREAD = 0.04  # radii


@dataclass(frozen=True, eq=False)
class WallStrain(Strain):
    """The mean by area over some segments. `gradient` is (frames, segments, 3, dimensions).

    `covariance` (frames, 2) says how much of each of the two `uncertainties` a frame has.
    """

    shares: Array  # (segments,) of the area
    uncertainties: Array  # (2, n, n) of a frame's gradient, laid flat

    def values(self, measure: str) -> Array:
        return self.by_segment(measure) @ self.shares

    def by_segment(self, measure: str) -> Array:
        """(frames, segments)"""
        return self._each.values(measure).reshape(-1, len(self.shares))

    def measure(self, measure: str) -> Measured:
        values = self.values(measure)
        if not self.has(measure):
            return Measured(values, values)
        pull = self._each.sensitivity(measure)[1].reshape(self.gradient.shape) * self.shares[:, None, None]
        pull = pull.reshape(len(values), -1)
        variances = ((pull @ self.uncertainties) * pull).sum(-1).T * self.covariance
        return Measured(values, np.sqrt(abs(variances.sum(1))) + 0 * values)

    @cached_property
    def _each(self) -> Strain:
        """With a row for each segment of each frame."""
        gradient = self.gradient.reshape(-1, *self.gradient.shape[2:])
        determined, unused = self.determined.repeat(len(self.shares)), np.empty(0)
        return Strain(self.region, gradient, unused, determined, determined, unused)


@dataclass(frozen=True, eq=False)
class WallFit:
    wall: Wall
    markers: Array  # indices
    segment_of: Array  # (markers,) an index in SEGMENTS for each
    seen: Array  # (frames, markers) bool
    covered: list[int]  # the segments that have a marker near enough
    is_transmural: bool
    field: SegmentGradients
    determined: Array  # (frames,) bool

    def regions(self) -> dict[str, Strain]:
        """The whole wall, its rings and, where the septum is known, its segments."""
        groups = {WHOLE_WALL: self.covered}
        groups |= {ring: [index for index in self.covered if SEGMENTS[index].ring == ring] for ring in RINGS}
        groups |= {SEGMENTS[index].name: [index] for index in self.covered if self.wall.has_septum}
        return {name: self.strain(name, segments) for name, segments in groups.items() if segments}

    def strain(self, name: str, segments: Sequence[int]) -> WallStrain:
        dimensions = 3 if self.is_transmural else 2
        areas, centres = self.wall.areas.sum(1)[segments], self.wall.centres[segments]
        shares, is_own = areas / areas.sum(), np.isin(self.segment_of, segments)
        axes = self.wall.centre_axes[segments[0]]
        kind = Kind.WALL if self.is_transmural else Kind.SURFACE
        region = Region(
            name, self.markers[is_own], kind, shares @ centres, axes[:dimensions], axes[None], True
        )
        entries = np.arange(9 * len(SEGMENTS)).reshape(-1, 3, 3)[segments, :, :dimensions].ravel()
        sources = np.reshape([self.field.model_covariance, self.field.noise_covariance], (2, 144, 144))
        present = self.seen[:, is_own].sum(1)
        sparseness = (is_own.sum() + 1) / (present + 1)  # The error grows where its own markers are hidden.
        return WallStrain(
            region,
            self.field.gradients[:, segments, :, :dimensions],
            np.c_[self.field.activity * sparseness, sparseness],
            self.determined,
            self.determined,
            present,
            shares,
            sources[:, entries[:, None], entries],
        )


def fit_wall(wall: Wall, whole: Strain, points: Array, shape: Array, peak: Array, noise: float) -> WallFit:
    """`whole` is the strain of all the markers, which go from `shape` (markers, 3) furthest to `peak`."""
    markers, ventricle = whole.region.markers, wall.ventricle
    rest, tracks = shape[markers], points.take(markers, 1)
    segment_of = wall.segment_of(rest)
    is_covered = gaps(wall.centres, rest).min(1) < FARTHEST_MARKER * ventricle.radius
    is_covered[segment_of] = True
    field = fit_field(wall, rest, tracks, peak[markers], noise)
    determined = whole.is_well_seen & (abs(np.linalg.det(field.gradients)) > 1e-6).all(1)
    field.gradients[~determined] = np.eye(3)
    seen, covered = np.isfinite(tracks[..., 0]), np.flatnonzero(is_covered).tolist()
    is_transmural = len(rest) >= TRANSMURAL_FROM and wall.relief.depths(rest).std() > LEAST_DEPTH_SPREAD
    return WallFit(wall, markers, segment_of, seen, covered, bool(is_transmural), field, determined)
