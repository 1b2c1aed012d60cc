"""One training scan as another patient on another scanner: warped, redrawn, and now and then diseased."""

from dataclasses import dataclass

import numpy as np

from foveate.arrays import Array
from foveate.organs.attention.anatomy import Anatomy
from foveate.organs.image import contrast
from foveate.organs.training.samples import INSIDE, OUTSIDE, UNKNOWN, Coded, Sample, decoded
from foveate.organs.training.warping import warped

UNWARPED_SHARE = 0.2  # These patches are not blurred by resampling, like a scan being segmented.
TURN, TILT, ZOOM, STRETCH = 0.17, 0.12, 0.09, 0.07  # standard deviations, in radians and log scale
BEND = 0.2  # the standard deviation of the slope that each wave of the elastic warp adds
REDRAWN_SHARE, REMOVED_SHARE, LESION_SHARE, THICK_SHARE = 0.5, 0.15, 0.2, 0.25
FAT_HU, UNENHANCED_HU = -100, 45
_NO_BALL = np.array([-9, -9, -9, 1, 1, 1.0]) * (1e4, 1e4, 1e4, 1, 1, 1)
_NOISE = np.random.default_rng(0).standard_normal(1 << 19, np.float32)


@dataclass(frozen=True)
class Style:
    strength: float  # 0 to 1: a short training has no time for the rarer changes
    any_contrast: bool


class Variation:
    """Every patch cut from one variation shows the same made-up patient, at any scale.

    A patch is given by the places of its slices, rows and columns, in mm from `middle`.
    """

    def __init__(
        self, sample: Sample, middle: Array, anatomy: Anatomy, style: Style, rng: np.random.Generator
    ) -> None:
        self.sample, self.anatomy, self.rng, self.middle = sample, anatomy, rng, middle
        self.is_warped = rng.random() > UNWARPED_SHARE
        self._shape(style.strength)
        states = np.tile(sample.states, (2, 1))
        self.greys = _ct_greys(states, style, rng) if anatomy.hounsfield else self._mr_greys(states, style)
        self.ball = _NO_BALL
        if sample.points and rng.random() < REMOVED_SHARE * style.strength:
            self._remove_organ(states)
        # A thick slice has too little context to see through a lesion, and would learn to ignore contrast.
        elif sample.points and not anatomy.slicing.thick and rng.random() < LESION_SHARE * style.strength:
            self._add_lesion(states)
        self.greys = np.minimum(self.greys, anatomy.ceiling).astype(np.float32)
        if anatomy.is_symmetric and rng.random() < 0.5:
            self.matrix[:, 2] *= -1
            states = states[:, [shape.twin for shape in anatomy.shapes]]
        self.table = np.ascontiguousarray(np.c_[states == INSIDE, states != UNKNOWN], np.float32)
        self.noise = rng.exponential(12 if anatomy.hounsfield else 0.035) * style.strength * rng.integers(2)
        self.blur = np.zeros(3)  # voxels of the finder
        if self.is_warped and rng.random() < THICK_SHARE * style.strength:
            axis = 0 if anatomy.hounsfield or rng.random() < 0.6 else rng.integers(1, 3)
            self.blur = rng.uniform(0, 0.6) + rng.uniform(0.4, 1.3) * (np.arange(3) == axis)
            self.blur[0] *= not anatomy.slicing.thick

    def cut(self, block: Coded, places: list[Array], taps: Array, labels: bool = True) -> tuple[Array, Array]:
        """Levelled values, and the targets followed by how far each is known. `taps` are in mm."""
        lines, gains = [], []
        for axis, along in enumerate(places):
            wave = np.sin(along[:, None] * self.waves[axis] + self.phases[axis])
            wave -= np.sin(self.phases[axis])
            lines.append((along[:, None] * self.matrix[:, axis] + wave @ self.bends[axis]) / block.spacing)
            gains.append(np.exp(wave @ self.shading[axis]).astype(np.float32))
        lines[0] += (self.middle - block.corner) / block.spacing
        if self.anatomy.slicing.flat:  # Neighbours of the first and the last slice repeat them.
            lines[0][:, 0] = lines[0][:, 0].round()
        ball = np.r_[(self.ball[:3] - block.corner) / block.spacing, self.ball[3:] * block.spacing]
        values, truth = warped(
            block.codes,
            block.kinds,
            self.greys,
            self.table if labels else np.zeros((len(self.table), 0), np.float32),
            tuple(line.astype(np.float32) for line in lines),
            (taps @ self.matrix.T / block.spacing).astype(np.float32),
            ball.astype(np.float32),
            float(contrast.air(self.anatomy.hounsfield)) if len(taps) else 1e10,
        )
        if not self.anatomy.hounsfield:
            values *= gains[0][:, None, None] * (gains[1][:, None] * gains[2])
        return values, truth

    def degraded(self, values: Array, scale: float = 1.0) -> Array:
        """With thicker slices and noise, on voxels `scale` times the finder's."""
        for axis, sigma in enumerate(self.blur / scale):
            if sigma > 0.3:
                apart = np.subtract.outer(*[np.arange(values.shape[axis])] * 2)
                weights = np.exp(-np.minimum((apart / sigma) ** 2 / 2, 30)).astype(np.float32)
                values = np.moveaxis(
                    np.tensordot(weights / weights.sum(1)[:, None], values, (1, axis)), 0, axis
                )
        if self.noise:
            start = self.rng.integers(len(_NOISE) - values.size)
            noise = _NOISE[start : start + values.size].reshape(values.shape)
            values = values + noise * np.float32(self.noise / scale)
            values = np.minimum(values, self.anatomy.ceiling) if self.anatomy.hounsfield else np.abs(values)
        return np.ascontiguousarray(values)

    def _shape(self, strength: float) -> None:
        anatomy, rng, is_flat = self.anatomy, self.rng, self.anatomy.slicing.flat
        size = (2 * anatomy.coarse_spacing[1]) * np.array([32, 12, 6])  # the waves' lengths
        self.waves = 2 * np.pi / size * rng.uniform(0.7, 1.4, (3, 3))
        self.phases = rng.uniform(0, 2 * np.pi, (3, 3))
        self.shading = rng.normal(0, 0.25 * strength * rng.random(), (3, 3)) * (1, 0.3, 0)
        self.matrix, self.bends = np.eye(3), np.zeros((3, 3, 3))
        if self.is_warped:
            yaw, pitch, roll = rng.normal(0, (TURN, TILT, TILT)) * (1, not is_flat, not is_flat)
            if anatomy.any_way_up:
                yaw = rng.uniform(-np.pi, np.pi) if rng.random() < 0.4 + 0.6 * strength else 2 * yaw
            scale = np.exp(rng.normal(0, ZOOM * (1 + anatomy.any_way_up)) + rng.normal(0, STRETCH, 3))
            self.matrix = rotation(yaw, 1, 2) @ rotation(pitch, 0, 1) @ rotation(roll, 0, 2) * scale
            self.bends = rng.normal(0, BEND * strength * rng.random(), (3, 3, 3)) / self.waves[..., None]
        elif block := self.sample.near:
            self.middle = (
                block.corner + ((self.middle - block.corner) / block.spacing).round() * block.spacing
            )
        if is_flat:
            self.matrix[0, 0] = rng.choice([-1, 1]) if anatomy.any_way_up else 1
            self.bends[0] = self.bends[..., 0] = 0

    def _mr_greys(self, states: Array, style: Style) -> Array:
        rng, values = self.rng, decoded(False)
        bent = np.sign(values) * np.abs(values) ** np.exp(rng.normal(0, 0.12 + 0.13 * style.strength))
        if rng.random() < 0.3 * style.strength:  # Scanners clip the brightest fat.
            bent = np.minimum(bent, rng.uniform(1.3, 3))
        greys = np.tile(bent, (len(states), 1))
        if (style.any_contrast or self.sample.base is None) and rng.random() < REDRAWN_SHARE:
            greys[:] = any_contrast(values, 0.0, rng) * (rng.random() > 0.04 or not self.sample.points)
            is_organ = (states == INSIDE).any(1)
            greys[is_organ] = any_contrast(values, rng.choice([rng.uniform(0, 0.4), rng.uniform(1, 3)]), rng)
            greys[is_organ] *= np.exp(np.tile(rng.normal(0, 0.05, (is_organ.sum() // 2, 1)), (2, 1)))
        return greys

    def _remove_organ(self, states: Array) -> None:
        """Surgery leaves fat, muscle or fluid. One that looks like the organ would teach nothing."""
        organ = self.rng.choice(list(self.sample.points))
        is_own, values = states[:, organ] == INSIDE, decoded(self.anatomy.hounsfield)
        if not self.anatomy.hounsfield or self.anatomy.shapes[organ].overlaps:
            return
        mean, filler = self.sample.means[organ], self.rng.normal(self.rng.choice([FAT_HU, FAT_HU, 0, 50]), 8)
        if abs(filler - np.interp(mean, values, self.greys[is_own.argmax()])) > 40 and mean > FAT_HU:
            self.greys[is_own] = filler + self.rng.uniform(-0.3, 0.3) * np.clip(values - mean, -40, 40)
            states[is_own, organ] = OUTSIDE

    def _add_lesion(self, states: Array) -> None:
        """A cyst or a mass is part of its organ, though of no part within that. Metal changes no label."""
        rng, shapes, hounsfield = self.rng, self.anatomy.shapes, self.anatomy.hounsfield
        outer = [index for index in self.sample.points if not shapes[index].within]
        sizes = np.cbrt([shapes[index].volumes[0] for index in outer])
        if not outer or not sizes.all():
            return
        chosen = rng.choice(len(outer), p=sizes / sizes.sum())
        organ, radii = outer[chosen], sizes[chosen] * rng.uniform(0.12, 0.5) * rng.uniform(0.8, 1.2, 3)
        is_second = np.arange(len(states)) >= len(states) // 2
        if hounsfield and rng.random() < 0.2:
            radii, self.greys[is_second] = np.minimum(radii, rng.uniform(2, 12, 3)), 3000
        else:
            is_hit = is_second & (states[:, organ] == INSIDE)
            grey = rng.uniform(-10, 60) if hounsfield else rng.choice([0.3, 2.5]) * rng.random()
            self.greys[is_hit if rng.random() < 0.6 else is_second] = grey  # Some hide the organ's edge.
            states[np.ix_(is_hit, [shape.within == shapes[organ].name for shape in shapes])] = OUTSIDE
        self.ball = np.r_[rng.choice(self.sample.points[organ]), 1 / radii]


def _ct_greys(states: Array, style: Style, rng: np.random.Generator) -> Array:
    """Another phase of contrast, or none; and a scanner's own calibration."""
    values = decoded(True)
    greys = np.tile(values, (len(states), 1))
    if rng.random() < 0.6 * style.strength:
        uptake, enhanced = rng.uniform(0.1, 1.4), np.clip(values - UNENHANCED_HU, 0, 250)
        # Outside the organs the brightest values are bone, which takes up nothing.
        greys += (uptake - 1) * enhanced * np.clip((275 - values) / 110, 0, 1)
        own = uptake * np.exp(rng.normal(0, 0.3, states.shape[1]))
        for kind in np.flatnonzero((states == INSIDE).any(1)):
            greys[kind] = values + (own[(states[kind] == INSIDE).argmax()] - 1) * enhanced
    return np.maximum(greys * rng.normal(1, 0.07) + rng.normal(0, 8), contrast.AIR_HU)


def any_contrast(values: Array, darkest: float, rng: np.random.Generator) -> Array:
    """A random piecewise-linear map of levelled MR values, which need not keep their order."""
    knots = np.array([0.05, 0.3, 0.65, 1.0, 1.35, 2.2]) * np.exp(rng.normal(0, 0.08, 6))
    greys = np.r_[darkest, rng.uniform(0.1, 1.6, 5)]
    if rng.random() < 0.5:
        greys[1:] = np.sort(greys[1:])[:: -1 if darkest > 1 else 1]
    return np.interp(values, np.sort(knots), greys)


def rotation(angle: float, one: int, other: int) -> Array:
    matrix = np.eye(3)
    matrix[one, one] = matrix[other, other] = np.cos(angle)
    matrix[one, other], matrix[other, one] = -np.sin(angle), np.sin(angle)
    return matrix


def taps(voxel: Array, block: Coded) -> Array:
    """Offsets in mm that cover a coarse voxel about as finely as the block's voxels lie."""
    counts = np.clip(np.ceil(voxel / block.spacing - 0.1), 1, 4).astype(int)
    lines = [((np.arange(n) + 0.5) / n - 0.5) * size for n, size in zip(counts, voxel, strict=True)]
    return np.stack(np.meshgrid(*lines), -1).reshape(-1, 3)
