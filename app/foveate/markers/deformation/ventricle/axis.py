"""Finds the ventricle's long axis and centre.

A dozen markers outline its shape only roughly, but they also close in on the axis and twist about it.
The ventricle is the one that best explains both the shape and the motion.
"""

from dataclasses import replace

import numpy as np

from foveate.arrays import Array
from foveate.markers.deformation.fitting import gaps, principal_axes, rigid_motion, unit_vectors
from foveate.markers.deformation.ventricle.shape import FEWEST_MARKERS, Ventricle

MOST_USED = 120  # markers
CLEAR_TAPER = 0.15
CLEAR_ELONGATION, CLEAR_SCATTER = 0.3, 0.06  # of a spheroid that shows its axis; of the markers about it
INWARD_WEIGHT = 0.25  # Regions differ most in how far they move inwards, so that counts for less.
TRUST = np.array([2, 1])  # in the shape and in the motion, whose misfits are alike in neighbours
CLOSING_SHARE = 0.65  # of the distances between a chamber's markers shorten together
STARTS, FOLLOWED = 24, 3  # directions tried, and how many of them to the end
# A guess is a row of seven: the axis, the centre, and an angle whose squared sine is the elongation.
AXIS, CENTRE = slice(0, 3), slice(3, 6)


def estimate_ventricle(shape: Array, deformed: Array) -> Ventricle | None:
    """For markers that move from `shape` (markers, 3) to `deformed`. None if they surround no chamber."""
    spreads, axes = principal_axes(shape)
    if len(shape) < FEWEST_MARKERS or spreads[2] < 0.2 * spreads[0] or _is_jointed(shape, deformed):
        return None
    steps = np.arange(STARTS) + 0.5
    height, turn = steps / STARTS, np.pi * (3 - np.sqrt(5)) * steps
    hemisphere = np.c_[height, np.sqrt(1 - height**2)[:, None] * np.c_[np.cos(turn), np.sin(turn)]]
    ventricle = _fit(shape, deformed, hemisphere @ axes, free=slice(0, 7))
    radii = ventricle.radii(shape)
    if radii.std() > 0.25 * radii.mean() or np.quantile(radii, 0.1) < 0.6 * radii.mean():
        return None
    if not (_closes_in(shape, deformed) or _only_twists(ventricle, shape, deformed)):
        return None
    return ventricle if _taper(ventricle, shape) > 0 else replace(ventricle, axis=-ventricle.axis)


def is_axis_in_shape(ventricle: Ventricle, shape: Array) -> bool:
    """Whether the markers' places alone show the long axis."""
    scatter = ventricle.radii(shape).std() / ventricle.radius
    return bool(ventricle.elongation > CLEAR_ELONGATION and scatter < CLEAR_SCATTER)


def is_apex_clear(ventricle: Ventricle, shape: Array) -> bool:
    """Whether the markers narrow towards the apex so much that it cannot be the base."""
    return _taper(ventricle, shape) > CLEAR_TAPER


def _taper(ventricle: Ventricle, shape: Array) -> float:
    """How much wider the markers lie at the base than at the apex, in radii."""
    heights = ventricle.heights(shape)
    widths = np.linalg.norm(np.cross(shape - ventricle.centre, ventricle.axis), axis=1)
    return float(np.cov(heights, widths)[0, 1] / heights.var(ddof=1) * np.ptp(heights) / ventricle.radius)


def ventricle_along(shape: Array, deformed: Array, direction: Array, through: Array | None) -> Ventricle:
    """The best fit with a given axis, which may have to pass `through` a point."""
    ventricle = _fit(shape, deformed, unit_vectors(direction)[None], free=slice(3, 7))
    if through is None:
        return ventricle
    ventricle = replace(ventricle, centre=through - ventricle.axis * ventricle.heights(through))
    return replace(ventricle, radius=max(float(ventricle.radii(shape).mean()), 1e-3 * ventricle.radius))


def _distance_changes(shape: Array, deformed: Array) -> Array:
    before, after = (gaps(points, points)[np.triu_indices(len(shape), 1)] for points in (shape, deformed))
    return (after - before)[np.isfinite(after)]


def _is_jointed(shape: Array, deformed: Array) -> bool:
    """Whether many distances stay as they are while others change much, as between bones."""
    changes = abs(_distance_changes(shape, deformed))
    return len(changes) > 0 and bool(np.quantile(changes, 0.35) < 0.03 * np.quantile(changes, 0.9))


def _closes_in(shape: Array, deformed: Array) -> bool:
    """Whether it contracts or fills all round, as a limb or a skull does not."""
    changes = _distance_changes(shape, deformed)
    least = 0.1 * np.quantile(abs(changes), 0.9) if len(changes) else 0
    return max((changes > least).sum(), (changes < -least).sum()) > CLOSING_SHARE * len(changes)


def _only_twists(ventricle: Ventricle, shape: Array, deformed: Array) -> bool:
    """Whether an even strain and a twist about the axis explain nearly all of its motion, if it has any."""
    seen = np.isfinite(deformed[:, 0])
    if seen.sum() < FEWEST_MARKERS:
        return False
    turn, shift = rigid_motion(deformed, shape)
    offsets, motion = (shape - ventricle.centre)[seen], (deformed @ turn + shift - shape)[seen].ravel()
    twist = np.cross(ventricle.axis, offsets) * (offsets @ ventricle.axis)[:, None]
    design = np.c_[np.kron(np.c_[np.ones(len(offsets)), offsets], np.eye(3)), twist.ravel()]
    left = motion - design @ np.linalg.lstsq(design, motion)[0]
    return bool(left.std() < 0.1 * motion.std() + 1e-6 * ventricle.radius)


def _fit(shape: Array, deformed: Array, axes: Array, free: slice) -> Ventricle:
    middle, size = shape.mean(0), float(np.sqrt(shape.var(0).sum()))
    used = slice(None, None, -(-len(shape) // MOST_USED))
    evidence = _Evidence((shape[used] - middle) / size, deformed[used] / size)
    guesses = np.c_[axes, np.zeros((len(axes), 3)), np.full(len(axes), np.pi / 4)]
    best = evidence.improve(evidence.improve(guesses, free, 5)[:FOLLOWED], free, 20)[0]
    found = Ventricle(middle + size * best[CENTRE], unit_vectors(best[AXIS]), np.sin(best[6]) ** 2, size)
    return replace(found, radius=max(float(found.radii(shape).mean()), 1e-3 * size))


class _Evidence:
    """How far the markers' places and their motion are from what a guess predicts."""

    def __init__(self, rest: Array, moved: Array) -> None:
        self.rest, self.seen = rest, np.isfinite(moved[:, 0])
        self.seen &= self.seen.sum() >= FEWEST_MARKERS
        turn, shift = rigid_motion(moved, rest)
        self.motion = (moved @ turn + shift - rest)[self.seen]
        # The parts of a misfit: the shape, the motion, and a weak pull of the centre towards the markers.
        self.lengths = np.array([len(rest), self.motion.size, 3])
        self.freedom = np.maximum(self.lengths[:2] - (5, 16), 1)

    def misfits(self, guesses: Array) -> Array:
        axes, elongation = unit_vectors(guesses[:, None, AXIS]), np.sin(guesses[:, 6:, None]) ** 2
        offsets = self.rest - guesses[:, None, CENTRE]
        along = (offsets * axes).sum(-1, keepdims=True) * axes
        radii = np.sqrt((offsets**2 - elongation * along**2).sum(-1, keepdims=True).clip(0.04))
        # A wall that keeps its volume moves most where it is nearest the centre.
        nearness = radii ** (elongation - 3)
        twist = np.cross(axes, offsets) * (offsets * axes).sum(-1, keepdims=True)
        rigid = *np.eye(3), *np.cross(np.eye(3)[:, None], self.rest)
        fields = np.broadcast_arrays(offsets, along, twist, nearness * offsets, nearness * along, *rigid)
        normals = unit_vectors(offsets - elongation / 2 * along)[:, self.seen, :, None]
        table = np.concatenate([np.stack(fields, -1)[:, self.seen], self.motion[..., None] + 0 * normals], -1)
        table -= (1 - INWARD_WEIGHT) * normals * (normals.swapaxes(-1, -2) @ table)
        table = table.reshape(len(guesses), self.motion.size, len(fields) + 1)
        design, motion = table[..., :-1], table[..., -1:]
        left = motion - design @ _solve(design, motion, 1e-6)
        return np.hstack([(radii - radii.mean(1, keepdims=True))[..., 0], left[..., 0], guesses[:, CENTRE]])

    def judge(self, misfits: Array) -> tuple[Array, Array]:
        """Twice the negative log likelihood of each guess, and the weight of each of its misfits."""
        shape, motion, pull = (part.sum(1) for part in np.split(misfits**2, self.lengths.cumsum()[:2], 1))
        variances = np.c_[shape, motion] / self.freedom + (1e-4, 1e-6)
        weights = np.repeat(np.c_[(variances / TRUST) ** -0.5, np.full(len(pull), 2)], self.lengths, 1)
        return np.log(variances) @ (self.freedom * TRUST) + 4 * pull, weights

    def improve(self, guesses: Array, free: slice, rounds: int) -> Array:
        """Levenberg-Marquardt steps on all guesses at once. The best comes back first."""
        nudges, damping = np.eye(7)[free], np.full(len(guesses), 10.0)
        misfits = self.misfits(guesses)
        for _ in range(rounds):
            costs, weights = self.judge(misfits)
            nudged = self.misfits((guesses[:, None] + 1e-5 * nudges).reshape(-1, 7))
            slopes = (nudged.reshape(len(guesses), len(nudges), -1) - misfits[:, None]) / 1e-5
            design = (slopes * weights[:, None]).swapaxes(1, 2)
            steps = _solve(design, (weights * misfits)[..., None], damping[:, None, None])
            tried = guesses - steps[..., 0] @ nudges
            new = self.misfits(tried)
            better = self.judge(new)[0] < costs
            guesses, misfits = (
                np.where(better[:, None], tried, guesses),
                np.where(better[:, None], new, misfits),
            )
            damping = np.where(better, np.maximum(damping / 3, 0.1), damping * 6)
        return guesses[np.argsort(self.judge(misfits)[0])]


def _solve(designs: Array, values: Array, ridge: Array | float) -> Array:
    flipped = designs.swapaxes(1, 2)
    return np.linalg.solve(flipped @ designs + ridge * np.eye(designs.shape[2]), flipped @ values)
