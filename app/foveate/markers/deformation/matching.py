"""Which marker is which, between two recordings that share no names, pose, size or order."""

from dataclasses import dataclass

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.markers.deformation.fitting import gaps, rigid_motion
from foveate.progress import SILENT, Progress

FEWEST = 4
NEIGHBOURS = 20  # a triangle's corners are looked for among this many
TRIANGLES, GUESSES, FOLLOWED = 16, 300, 3  # triangles tried; guesses scored for each; the best refined
REACH = 0.5  # of the usual gap between neighbours: no pair is farther apart
RIVAL = 0.75  # another matching with this share of the evidence makes the best one ambiguous


@dataclass(frozen=True, eq=False)
class Matching:
    pairs: Array  # (pairs, 2): a marker's index before and after
    errors: Array  # (pairs,) how far apart the two lie after the best fit, in the later unit
    scale: float
    ambiguous: bool  # a quite different matching fits nearly as well, so somebody has to look


def match_markers(before: Array, after: Array, progress: Progress = SILENT) -> Matching:
    """Pair the markers (n, 3) and (m, 3). One that is NaN, lost or too near another stays unpaired.

    Each triangle before that has the shape of one after is a guess at the pose and the size. The
    guesses that bring most other markers together are refined, and the best is kept.
    """
    known = [np.flatnonzero(np.isfinite(points).all(1)) for points in (before, after)]
    old, new = before[known[0]], after[known[1]]
    if min(len(np.unique(points, axis=0)) for points in (old, new)) < FEWEST:
        raise InputError(f"matching needs at least {FEWEST} markers in each recording")
    reach = REACH * float(np.median(np.sort(gaps(*[np.unique(new, axis=0)] * 2))[:, 1]))
    tried = [_refine(old, new, moved, reach) for moved in _guesses(old, new, reach, progress)]
    evidence, pairs = max(tried, key=lambda trial: trial[0], default=(0, set()))
    if len(pairs) < max(FEWEST, min(len(old), len(new)) / 2):
        raise InputError("the markers of the two recordings do not have the same arrangement")
    rival = max((other for other, its in tried if len(its & pairs) < 0.75 * len(its)), default=0)

    chosen, errors = _clear_pairs(old, new, np.array(sorted(pairs)), reach)
    if len(chosen) < FEWEST:
        raise InputError("too few markers of the two recordings can be told apart")
    turn, _ = rigid_motion(old[chosen[:, 0]], new[chosen[:, 1]], scaled=True)
    indices = np.c_[known[0][chosen[:, 0]], known[1][chosen[:, 1]]]
    return Matching(indices, errors, float(np.linalg.norm(turn[0])), rival > RIVAL * evidence)


def _triangles(points: Array, neighbours: int) -> tuple[Array, Array]:
    """Each marker with each two of its neighbours: corners and log sides, both (markers, triangles, 3)."""
    apart = gaps(points, points)
    near = np.argsort(apart)[:, 1 : neighbours + 1]
    second, third = np.nonzero(~np.eye(near.shape[1], dtype=bool))
    corners = np.stack(
        np.broadcast_arrays(np.arange(len(points))[:, None], near[:, second], near[:, third]), -1
    )
    return corners, np.log(apart[corners, np.roll(corners, 1, -1)] + 1e-9 * apart.max())


def _guesses(old: Array, new: Array, reach: float, progress: Progress) -> list[Array]:
    """`old`, moved in each of the most promising ways."""
    log_scale = np.log(new.var(0).sum() / old.var(0).sum()) / 2
    offers, offered_sides = (array.reshape(-1, 3) for array in _triangles(new, NEIGHBOURS))
    corners, _ = _triangles(old, NEIGHBOURS if len(new) <= NEIGHBOURS else NEIGHBOURS // 2)
    apart, used, guesses = gaps(old, old), np.zeros(len(old)), []
    for marker in progress.each(np.linspace(0, len(old), TRIANGLES, endpoint=False).astype(int).tolist()):
        first, second, third = old[corners[marker]].swapaxes(0, 1)
        areas = np.linalg.norm(np.cross(second - first, third - first), axis=1)
        # Large triangles fix the pose best, but they must not all lean on one marker, which may be lost.
        triangle = corners[marker, (areas * 0.6 ** used[corners[marker]].sum(1)).argmax()]
        used[triangle] += 1
        change = offered_sides - np.log(apart[triangle, np.roll(triangle, 1)] + 1e-9 * apart.max())
        unlike = change.var(1) + 0.05 * (change.mean(1) - log_scale) ** 2
        turn, shift = rigid_motion(old[triangle], new[offers[np.argsort(unlike)[:GUESSES]]], scaled=True)
        probes = old[np.argsort(apart[marker])[:12]] @ turn + shift
        squares = (probes**2).sum(-1)[..., None] + (new**2).sum(-1) - 2 * probes @ new.T
        scores = _evidence(np.sqrt(squares.min(-1).clip(0)), reach).sum(1)
        guesses += [old @ turn[best] + shift[best] for best in np.argsort(-scores)[:FOLLOWED]]
    return guesses


def _evidence(errors: Array, reach: float) -> Array:
    """The log of how much nearer a pair is than chance would have it."""
    return -np.log(np.clip(errors / reach, 0.05, 1))


def _mutual(apart: Array, reach: float) -> Array:
    """The pairs within reach in which each marker is the other's nearest."""
    rows, nearest = np.arange(len(apart)), apart.argmin(1)
    return np.c_[rows, nearest][(apart.argmin(0)[nearest] == rows) & (apart[rows, nearest] < reach)]


def _refine(old: Array, new: Array, moved: Array, reach: float) -> tuple[float, set[tuple[int, int]]]:
    for _ in range(5):
        pairs = _mutual(gaps(moved, new), reach)
        if len(pairs) < 3:
            return 0.0, set()
        turn, shift = rigid_motion(old[pairs[:, 0]], new[pairs[:, 1]], scaled=True)
        moved = old @ turn + shift
    errors = np.linalg.norm(moved[pairs[:, 0]] - new[pairs[:, 1]], axis=1)
    return float(_evidence(errors, reach).sum()), set(map(tuple, pairs.tolist()))


def _clear_pairs(old: Array, new: Array, pairs: Array, reach: float) -> tuple[Array, Array]:
    """The pairs that leave no doubt once uneven growth is allowed for, with their errors."""
    for _ in range(3):
        turn, shift = rigid_motion(old[pairs[:, 0]], new[pairs[:, 1]], scaled=True)
        moved = old @ turn + shift
        if len(pairs) >= 8:  # enough that a stretch cannot explain a wrong pair away
            design = np.c_[(moved - moved.mean(0)) / reach, np.ones(len(old))]
            misfit = new[pairs[:, 1]] - moved[pairs[:, 0]]
            moved = moved + design @ np.linalg.lstsq(design[pairs[:, 0]], misfit, rcond=0.03)[0]
        apart = gaps(moved, new)
        usual = np.median(apart[*pairs.T])
        pairs = _mutual(apart, min(reach, max(5 * usual, reach / 3)))
        if len(pairs) < 3:
            break
    errors = apart[*pairs.T]
    next_best = np.minimum(np.sort(apart, 1)[pairs[:, 0], 1], np.sort(apart, 0)[1, pairs[:, 1]])
    clear = next_best > errors + usual
    return pairs[clear], errors[clear]
