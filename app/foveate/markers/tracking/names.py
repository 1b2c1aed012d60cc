"""Names for the tracks: from the run before, from another trial, or by number."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import count

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.markers.tracking.settings import NamedPoints
from foveate.markers.tracks import Doubt, Tracks

COMPARED_FRAMES = 200
NUMBERED = re.compile(r"marker\d+")


def numbered(names: list[str | None], taken: list[str]) -> list[str]:
    """Give each None the first free name of XMALab's series marker001, marker002, ..."""
    free = (name for name in map("marker{:03}".format, count(1)) if name not in taken and name not in names)
    return [name or next(free) for name in names]


def in_order_of(known: Sequence[str], tracks: Tracks) -> Tracks:
    """With the `known` names first, found or not, so that each trial of an animal has the same columns."""
    if not set(known) & set(tracks.names):
        return tracks
    ordered = Tracks.empty(len(tracks.source), list(dict.fromkeys([*known, *tracks.names])))
    columns = [ordered.names.index(name) for name in tracks.names]
    for array in ("points2d", "source", "points3d", "error"):
        getattr(ordered, array)[:, columns] = getattr(tracks, array)
    lost = (name for name in known if name not in tracks.names)
    last = len(tracks.source) - 1
    ordered.doubts = [
        *(Doubt(name, 0, last, "not recognised in this trial") for name in lost),
        *tracks.doubts,
    ]
    ordered.alignment = tracks.alignment
    return ordered


def same_tracks(old: Array, new: Array, diameter: float) -> list[int | None]:
    """For each old track of pixels (frames, markers, 2, 2), the new one that covers most of it."""
    votes = np.zeros((old.shape[1], new.shape[1]))
    for marker in range(old.shape[1]):
        frames = np.flatnonzero(np.isfinite(old[:, marker]).any(axis=(1, 2)))
        frames = frames[:: len(frames) // COMPARED_FRAMES + 1]
        near = np.linalg.norm(new[frames] - old[frames, marker, None], axis=-1) < diameter / 2
        votes[marker] = near.sum(axis=(0, 2)) / max(2 * len(frames), 1)
    successors: list[int | None] = [None] * len(votes)
    while votes.max(initial=0) > 0.2:
        marker, successor = map(int, np.unravel_index(votes.argmax(), votes.shape))
        successors[marker] = successor
        votes[marker], votes[:, successor] = 0, 0
    return successors


def _poses(points: Array) -> list[Array]:
    """A few of the frames (markers, 3) that hold the most markers, after their mean."""
    present = np.isfinite(points[..., 0]).sum(axis=1)
    fullest = points[present == present.max()]
    same = fullest[(np.isfinite(fullest) == np.isfinite(fullest[0])).all(axis=(1, 2))]
    return [same.mean(axis=0), *fullest[np.unique(np.linspace(0, len(fullest) - 1, 3).astype(int))]]


def names_from_trial(other: NamedPoints, points: Array) -> tuple[list[str | None], str]:
    """The names of the markers `points` (frames, markers, 3) that are recognised, and a note."""
    from foveate.markers.deformation.matching import match_markers

    names: list[str | None] = [None] * points.shape[1]
    matchings, cause = [], "the markers' arrangement fits in more than one way"
    for before in _poses(other.points3d):
        try:
            matchings.append(match_markers(before, _poses(points)[0]))
        except InputError as refusal:
            cause = str(refusal)
    clear = [matching for matching in matchings if not matching.ambiguous]
    if not clear:
        return names, f"No names were carried over: {cause}."
    best = max(clear, key=lambda matching: (len(matching.pairs), -matching.errors.mean()))
    for old, new in best.pairs.tolist():
        names[new] = other.names[old]
    return names, f"{len(best.pairs)} of the other trial's {len(other.names)} names were carried over."
