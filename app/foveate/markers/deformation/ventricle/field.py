"""A smooth field of displacement through the markers, by kriging, and its gradient in each segment.

The field is an even strain, plus the usual motions of a ventricle, plus smooth regional departures. How
large each part tends to be is learnt from the recording, so the errors grow where markers are few.
"""

from dataclasses import dataclass

import numpy as np

from foveate.arrays import Array
from foveate.markers.deformation.fitting import gaps, rigid_motion
from foveate.markers.deformation.ventricle.relief import matern
from foveate.markers.deformation.ventricle.segments import SAMPLES, Wall
from foveate.markers.deformation.ventricle.shape import Ventricle

# Lengths are in radii of the ventricle. Regional departures are inwards or in any direction, each
# with the distance over which it varies.
DEPARTURES = (("inwards", 1.2), ("inwards", 0.6), ("any", 1.2))
# The size expected, over that of the whole motion: the usual motions, DEPARTURES, and each marker's own.
EXPECTED_SIZES = np.array([1.0, 0.3, 0.15, 0.15, 0.03])
MOST_LEARNT_FROM = 80  # markers
LEARNING_ROUNDS = 12
DIFFERENCE_STEP = 0.03


@dataclass(frozen=True, eq=False)
class SegmentGradients:
    """Rows and columns are circumferential, longitudinal and radial."""

    gradients: Array  # (frames, 16, 3, 3)
    model_covariance: Array  # (16, 3, 3, 16, 3, 3) of the field between the markers, at the peak
    noise_covariance: Array  # the same from tracking noise
    activity: Array  # (frames,) the squared motion, over that at the peak


def fit_field(wall: Wall, rest: Array, points: Array, peak: Array, noise: float) -> SegmentGradients:
    """For markers that move from `rest` (markers, 3) to `points` (frames, markers, 3), furthest to `peak`."""
    ventricle = wall.ventricle
    prior, affine = _Prior(wall, rest), _affine_terms(ventricle, rest)
    at_peak = _displacements(peak[None], rest)[0] / ventricle.radius
    variances = _learn_variances(wall, rest, at_peak)
    covariance = prior.covariance(variances)
    precision, trend = _precision(covariance, affine)

    probes, reading = _gradient_reading(wall)
    probed = _Prior(wall, probes)
    cross = probed.against(prior, variances, reading)
    read_affine = reading @ _affine_terms(ventricle, probes)
    weights = cross @ precision + read_affine @ trend
    own = probed.against(probed, variances, reading) @ reading.T
    uncertainty = own - weights @ cross.T - cross @ weights.T + weights @ covariance @ weights.T
    # The even strain is read at each segment's centre, since a mean over turning directions would blur it.
    axes = wall.centre_axes
    at_centres = np.einsum("sia,sjb->sijba", axes, np.pad(axes, ((0, 0), (0, 0), (1, 0)))).reshape(-1, 12)
    weights += (at_centres - read_affine) @ np.linalg.pinv(affine)

    moves = _completed(_displacements(points, rest).reshape(len(points), -1) / ventricle.radius, precision)
    blocks = len(axes), 3, 3
    return SegmentGradients(
        np.eye(3) + (moves @ weights.T).reshape(-1, *blocks),
        uncertainty.reshape(blocks * 2),
        (2 * np.nan_to_num(noise / ventricle.radius) ** 2 * weights @ weights.T).reshape(blocks * 2),
        (moves**2).mean(1) / _mean_square(at_peak),
    )


def _displacements(points: Array, rest: Array) -> Array:
    turn, shift = rigid_motion(points, rest)
    return points @ turn + shift - rest


def _mean_square(displacements: Array) -> float:
    return max(float(np.nanmean(displacements**2)), 1e-16)


def _affine_terms(ventricle: Ventricle, places: Array) -> Array:
    """(3 × places, 12)"""
    return np.kron(np.c_[np.ones(len(places)), (places - ventricle.centre) / ventricle.radius], np.eye(3))


class _Prior:
    """How the displacements of some places vary, beyond an even strain. Rows run x, y, z for each place."""

    def __init__(self, wall: Wall, places: Array) -> None:
        ventricle = wall.ventricle
        self.places = offsets = (places - ventricle.centre) / ventricle.radius
        height, depth = offsets @ ventricle.axis[:, None], wall.relief.depths(places)[:, None]
        along, around = height * ventricle.axis, np.cross(ventricle.axis, offsets)
        outwards = offsets - along
        # A wall that keeps its volume moves most where it is nearest the centre.
        nearness = (1 + depth).clip(0.4) ** (ventricle.elongation - 3)
        motions = (
            *(height * around, depth * around, depth * height * around),  # twists
            *((nearness - 1) * outwards, (nearness - 1) * along),  # thickening
            *(0.3 * height * outwards, 0.3 * height * along),  # more contraction at one end
        )
        self.usual = np.stack(motions, -1).reshape(-1, len(motions))
        self.inwards = nearness * (offsets - ventricle.elongation / 2 * along)

    def covariance(self, variances: Array) -> Array:
        """Among markers at these places, given the variance of each part, as in EXPECTED_SIZES."""
        return self.against(self, variances) + variances[-1] * np.eye(self.places.size)

    def against(self, other: "_Prior", variances: Array, reading: Array | None = None) -> Array:
        """The covariance of these displacements, or of `reading` times them, with those of `other`."""
        apart = gaps(self.places, other.places)
        smooth = {kind: np.zeros_like(apart) for kind, _ in DEPARTURES}
        for variance, (kind, length) in zip(variances[1:], DEPARTURES, strict=False):
            if variance:
                smooth[kind] += variance * matern(apart, length)
        rows = (np.eye(self.places.size) if reading is None else reading).reshape(-1, len(self.places), 3)
        regional = ((rows * self.inwards).sum(-1) @ smooth["inwards"])[..., None] * other.inwards
        regional += np.tensordot(rows, smooth["any"], (1, 0)).swapaxes(1, 2)
        usual = variances[0] * rows.reshape(len(rows), -1) @ self.usual @ other.usual.T
        return usual + regional.reshape(len(rows), -1)


def _precision(covariance: Array, affine: Array) -> tuple[Array, Array]:
    """The inverse covariance of what no even strain explains, and the estimator of that even strain."""
    inverse = np.linalg.inv(covariance)
    trend = np.linalg.pinv(affine.T @ inverse @ affine, hermitian=True) @ affine.T @ inverse
    return inverse - inverse @ affine @ trend, trend


def _learn_variances(wall: Wall, rest: Array, displacements: Array) -> Array:
    """Restricted maximum likelihood, with each expected size counting as one more observation."""
    ventricle, used = wall.ventricle, np.flatnonzero(np.isfinite(displacements[:, 0]))
    used = used[np.argsort(ventricle.heights(rest[used]))][:: -(-len(used) // MOST_LEARNT_FROM)]
    prior, affine = _Prior(wall, rest[used]), _affine_terms(ventricle, rest[used])
    parts = np.array([prior.covariance(alone) for alone in np.eye(len(EXPECTED_SIZES))])
    variances = expected = EXPECTED_SIZES**2 * _mean_square(displacements)
    for _ in range(LEARNING_ROUNDS):
        precision = _precision(np.tensordot(variances, parts, 1), affine)[0]
        pull = precision @ displacements[used].ravel()
        explained, freedom = variances**2 * (parts @ pull @ pull), variances * np.tensordot(parts, precision)
        variances = (explained + expected) / (freedom + 1)
    return variances


def _gradient_reading(wall: Wall) -> tuple[Array, Array]:
    """Places, and the matrix that takes their displacements to each segment's mean gradient."""
    samples, areas, ventricle = wall.place(*SAMPLES), wall.areas, wall.ventricle
    axes, sides = wall.axes(*SAMPLES), np.array([-1.0, 1])
    probes = (
        samples[:, :, None, None] + DIFFERENCE_STEP * ventricle.radius * sides[:, None] * axes[..., None, :]
    )
    shares = areas / areas.sum(1, keepdims=True) / (2 * DIFFERENCE_STEP)
    within = np.einsum("sp,spic,jk,d->sijpkdc", shares, axes, np.eye(3), sides).reshape(len(areas), 9, -1)
    reading = np.einsum("sgp,st->sgtp", within, np.eye(len(areas)))
    return probes.reshape(-1, 3), reading.reshape(9 * len(areas), -1)


def _completed(moves: Array, precision: Array) -> Array:
    """`moves` (frames, 3 × markers), with each that is missing put where the field expects it."""
    missing = np.isnan(moves)
    moves[missing] = 0
    counts, ridge = missing.sum(1), 1e-9 * np.diag(precision).mean()
    for count in np.unique(counts[(counts > 0) & (counts < moves.shape[1])]):
        alike = np.flatnonzero(counts == count)
        for frames in np.array_split(alike, 1 + len(alike) * count**2 // 2**22):
            gone = np.nonzero(missing[frames])[1].reshape(-1, count)
            pull = np.take_along_axis(moves[frames] @ precision, gone, 1)
            stiffness = precision[gone[..., None], gone[:, None]] + ridge * np.eye(count)
            moves[frames[:, None], gone] = -np.linalg.solve(stiffness, pull[..., None])[..., 0]
    return moves
