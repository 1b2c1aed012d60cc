"""Distances between markers, and the groups of markers that keep theirs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foveate.arrays import Array
from foveate.markers.deformation.fitting import centroid, mean_and_deviation, mean_shape, rigid_motion
from foveate.markers.deformation.strain.regions import FLAT
from foveate.progress import SILENT, Progress

USUAL_TOLERANCE = 0.005  # of the usual distance between markers


@dataclass(frozen=True, eq=False)
class Distances:
    """Over the frames that have both markers. Each is (markers, markers)."""

    mean: Array
    deviation: Array
    frames: Array


@dataclass(frozen=True, eq=False)
class Body:
    name: str
    markers: list[int]
    shape: Array  # (markers, 3) in the body's own frame
    poses: Array  # (frames, 4, 4): world = [x y z 1] @ pose; NaN where too few markers are there
    precision: float  # the mean standard deviation of the distances between its markers


def distance(points: Array, first: int, second: int) -> Array:
    """Between two markers of `points` (frames, markers, 3), in each frame."""
    return np.linalg.norm(points[:, first] - points[:, second], axis=-1)


def measure_distances(points: Array, progress: Progress = SILENT) -> Distances:
    tracks, count = np.ascontiguousarray(points.transpose(1, 2, 0)), points.shape[1]
    table = np.zeros((3, count, count))
    for marker in progress.each(range(count), "Measuring distances"):
        steps = tracks[marker:] - tracks[marker]
        lengths = np.sqrt(np.einsum("mcf,mcf->mf", steps, steps)).T
        row = *mean_and_deviation(lengths), np.isfinite(lengths).sum(0)
        table[:, marker, marker:] = table[:, marker:, marker] = row
    return Distances(table[0], table[1], table[2].astype(int))


def usual_tolerance(distances: Distances, noise: float) -> float:
    """What tracking alone may add to the deviation of a distance, given the `noise` of a coordinate."""
    lengths = distances.mean[distances.mean > 0]
    return float(
        np.fmax(USUAL_TOLERANCE * np.median(lengths) if len(lengths) else 0, 2.5 * np.sqrt(2) * noise)
    )


def rigid_groups(distances: Distances, tolerance: float) -> list[list[int]]:
    """The groups of three or more markers in which no distance deviates by more than `tolerance`."""
    # Two markers that were seen together only briefly have had no chance to part.
    seen = np.diag(distances.frames)
    is_tried = distances.frames >= np.maximum(2, 0.25 * np.maximum.outer(seen, seen))
    looseness = np.where(is_tried, distances.deviation, np.inf)
    np.fill_diagonal(looseness, np.inf)
    groups = [[marker] for marker in range(len(seen))]
    while looseness.min() <= tolerance:  # Join the two groups whose loosest distance is the tightest.
        first, second = np.unravel_index(looseness.argmin(), looseness.shape)
        groups[first], groups[second] = sorted(groups[first] + groups[second]), []
        looseness[first] = looseness[:, first] = np.maximum(looseness[first], looseness[second])
        looseness[second] = looseness[:, second] = np.inf
    return sorted(group for group in groups if len(group) >= 3)


def make_bodies(points: Array, groups: list[list[int]], distances: Distances, reference: int) -> list[Body]:
    """A body's own frame has its origin at the markers' centroid, and the world's axes at `reference`."""
    bodies = []
    for number, markers in enumerate(groups, 1):
        deviations = distances.deviation[np.ix_(markers, markers)][np.triu_indices(len(markers), 1)]
        shape = _own_shape(points[:, markers], reference)
        bodies.append(
            Body(f"body{number}", markers, shape, poses(shape, points[:, markers]), float(deviations.mean()))
        )
    return bodies


def rotation_angles(bodies: Sequence[Body]) -> dict[str, Array]:
    """Degrees in each frame that the first body has turned since the reference, and each other against it."""
    angles = {}
    for body in bodies:
        turn, name = body.poses[:, :3, :3], body.name
        if body is not bodies[0]:
            turn, name = turn @ bodies[0].poses[:, :3, :3].swapaxes(1, 2), f"{name} against {bodies[0].name}"
        angles[name] = np.degrees(np.arccos(((np.trace(turn, axis1=1, axis2=2) - 1) / 2).clip(-1, 1)))
    return angles


def _own_shape(points: Array, reference: int) -> Array:
    count = np.isfinite(points[..., 0]).sum(1)
    like = points[reference if count[reference] >= 3 else count.argmax()]
    shape = mean_shape(points, mean_shape(points, like))
    return shape - centroid(shape)


def poses(shape: Array, points: Array) -> Array:
    """The poses (frames, 4, 4) that carry `shape` (markers, 3) onto `points` (frames, markers, 3)."""
    turn, shift = rigid_motion(shape, points)
    found = np.zeros((len(points), 4, 4))
    found[:, :3, :3], found[:, 3:, :3], found[:, 3, 3] = turn, shift, 1
    present = shape + 0 * points
    offsets = np.nan_to_num(present - centroid(present))
    variances = np.linalg.eigvalsh(offsets.swapaxes(1, 2) @ offsets)
    found[variances[:, 1] <= (FLAT / 2) ** 2 * variances[:, 2]] = np.nan  # A row could turn about itself.
    return found
