"""Which track is which marker of which bone: by name, or else by arrangement."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.markers.bones import arrangement
from foveate.markers.bones.arrangement import (
    CLEAR_LOG_ODDS,
    LARGEST_ERROR,
    LARGEST_UNNAMED_ERROR,
    SMALLEST_CREDIBLE_ERROR,
    UNMATCHED,
    Fit,
)
from foveate.markers.bones.skeleton import FEWEST_MARKERS, Bone, Skeleton, is_placeholder, placed, radius
from foveate.markers.deformation.fitting import gaps
from foveate.markers.deformation.rigid import poses

SAMPLED_FRAMES = 48
UNIT_RATIOS = 0.1, 10, 0.001, 1000, 0.01, 100  # between mm, cm and m
log = logging.getLogger(__name__)


class OtherUnit(InputError):
    """The arrangement is there once the CT coordinates are multiplied by `factor`."""

    def __init__(self, bone: str, factor: float) -> None:
        super().__init__(
            f"Bone {bone}: its CT coordinates are in another unit than the tracks, "
            f"and fit them when multiplied by {factor:g}"
        )
        self.bone, self.factor = bone, factor


@dataclass(frozen=True, eq=False)
class Match:
    tracks: Array  # (markers,) the track of each of a bone's markers, or UNMATCHED
    by_name: Array  # (markers,) bool; the others were found by arrangement


def match_bones(
    bones: Sequence[Bone], names: Sequence[str], points: Array
) -> tuple[dict[str, Match], dict[str, InputError]]:
    """The match of each bone among the tracks `points` (frames, tracks, 3), or else why it has none."""
    matches: dict[str, Match] = {}
    refusals: dict[str, InputError] = {}
    named = {bone.name: _tracks_by_name(bone, names) for bone in bones}
    waiting = sorted(bones, key=lambda bone: (-(named[bone.name] != UNMATCHED).sum(), -len(bone.markers)))
    while waiting:  # Each bone that is found leaves fewer tracks for the others, which may settle a doubt.
        for bone in waiting:
            taken = [track for match in matches.values() for track in match.tracks if track != UNMATCHED]
            try:
                matches[bone.name] = _match(bone, named[bone.name], names, points, taken)
                refusals.pop(bone.name, None)
            except InputError as refusal:
                refusals[bone.name] = refusal
        waiting = [bone for bone in waiting if bone.name in refusals] * any(
            b.name in matches for b in waiting
        )
    for number, bone in enumerate(bones, 1):
        if match := matches.get(bone.name):
            counts = (match.tracks != UNMATCHED).sum(), len(bone.markers), match.by_name.sum()
            log.info("Bone %d: %d of its %d markers have a track, %d of them by name", number, *counts)
        else:
            log.info("Bone %d: no clear match among %d tracks", number, len(names))
    return matches, {bone.name: refusals[bone.name] for bone in bones if bone.name in refusals}


def find_arrangement(name: str, shape: Array, sample: Array) -> Array:
    """The track (markers,) of each marker of `shape`, if one way to lay it on `sample` is clearly right."""
    fits = arrangement.search(shape, sample)
    best = fits[0] if fits and fits[0].is_credible else None

    def fits_better(other: Array) -> bool:
        found = arrangement.search(other, sample)
        needed = best.evidence + CLEAR_LOG_ODDS if best else -np.inf
        return bool(found) and found[0].is_credible and found[0].evidence > needed

    if len(shape) > FEWEST_MARKERS and fits_better(shape * (-1, 1, 1)):  # Any three fit their mirror image.
        raise _mirrored(name)
    if best is None or best.count < len(shape):
        for factor in UNIT_RATIOS:
            if fits_better(shape * factor):
                raise OtherUnit(name, factor)
    if best is None:
        raise InputError(f"Bone {name}: no tracks have the names or the arrangement of its markers")
    if arrangement.rival(fits, sample):
        raise InputError(
            f"Bone {name}: its markers' arrangement is ambiguous, since it fits the tracks in more than one "
            "way; name three of the tracks as in the CT file"
        )
    return best.tracks


def shared_names(
    skeleton: Skeleton, matches: Mapping[str, Match], names: Sequence[str]
) -> tuple[list[str], Skeleton]:
    """The tracks' names and the skeleton, changed so that each marker and its track have one name.

    A track that is only numbered takes the CT's name. One that somebody named keeps its own.
    """
    renamed, bones, used = list(names), [], set(names)
    for bone in skeleton.bones:
        markers, size = list(bone.markers), len(bone.markers)
        match = matches.get(bone.name, Match(np.full(size, UNMATCHED), np.zeros(size, bool)))
        for at, track in enumerate(match.tracks.tolist() if bone.name in matches or not names else []):
            if track != UNMATCHED and (match.by_name[at] or not is_placeholder(renamed[track])):
                markers[at] = renamed[track]
                continue
            if is_placeholder(markers[at]) or markers[at] in used:
                free = (f"{bone.name}_{number}" for number in count(at + 1))
                markers[at] = next(name for name in free if name not in {*used, *markers})
            if track != UNMATCHED:
                renamed[track] = markers[at]
        used.update(markers)
        bones.append(replace(bone, markers=tuple(markers)))
    lengths = skeleton.renamed(dict(zip(names, renamed, strict=True))).lengths
    return renamed, replace(skeleton, bones=tuple(bones), lengths=lengths)


def _tracks_by_name(bone: Bone, names: Sequence[str]) -> Array:
    exact = {name: track for track, name in enumerate(names)}
    folded = {name.casefold(): track for name, track in exact.items() if name not in bone.markers}
    return np.array([exact.get(name, folded.get(name.casefold(), UNMATCHED)) for name in bone.markers])


def _sampled(points: Array, tracks: Array | slice) -> Array:
    """Frames from all over the recording, each the one of its stretch that has most of `tracks`."""
    seen = np.isfinite(points[:, tracks, 0]).sum(1)
    usable = np.flatnonzero(seen >= FEWEST_MARKERS)
    stretches = np.split(usable, range(0, len(usable), len(usable) // SAMPLED_FRAMES + 1))
    return points[[stretch[seen[stretch].argmax()] for stretch in stretches if len(stretch)]]


def _match(bone: Bone, named: Array, names: Sequence[str], points: Array, taken: list[int]) -> Match:
    if np.isnan(poses(bone.shape, bone.shape[None])).any():
        raise InputError(f"Bone {bone.name}: its markers lie in a row, so its turn about that row is unknown")
    is_named = named != UNMATCHED
    is_meant = is_named & [not is_placeholder(name) for name in bone.markers]
    sample = _sampled(points, named[is_named])
    fit = arrangement.score(bone.shape, sample, named)
    # Numbers may agree by chance, so they count only if the fit is good too.
    if is_meant.sum() >= FEWEST_MARKERS and len(sample):
        _check_named(bone, fit, sample)
    elif not (fit.is_credible or (is_named.all() and fit.error <= LARGEST_UNNAMED_ERROR)):
        sample = _sampled(points, slice(None))
        sample[:, taken] = np.nan
        tracks = find_arrangement(bone.name, bone.shape, sample)
        if wrong := np.flatnonzero(is_meant & (tracks != UNMATCHED) & (tracks != named)).tolist():
            raise InputError(
                f"Bone {bone.name}: by arrangement {bone.markers[wrong[0]]} is the track "
                f"{names[tracks[wrong[0]]]}, but another track has that name"
            )
        return Match(tracks, np.zeros(len(tracks), bool))
    free = [
        track for track, name in enumerate(names) if is_placeholder(name) and track not in [*taken, *named]
    ]
    return Match(_completed(bone.shape, named, sample, free), is_named)


def _check_named(bone: Bone, fit: Fit, sample: Array) -> None:
    """Names say which track is which, but not that they are right, nor that the unit and handedness are."""
    own = arrangement.gather(sample, fit.tracks)
    as_named = arrangement.score(
        bone.shape, own, np.where(fit.tracks == UNMATCHED, UNMATCHED, range(own.shape[1]))
    )
    for best in arrangement.search(bone.shape, own)[:1] if fit.error > 2 * SMALLEST_CREDIBLE_ERROR else []:
        is_better = best.is_credible and best.evidence > as_named.evidence + CLEAR_LOG_ODDS
        if is_better and best.count == as_named.count:
            swapped = " and ".join(np.array(bone.markers)[best.tracks != as_named.tracks])
            raise InputError(f"Bone {bone.name}: by their arrangement, the names of {swapped} are swapped")
    mirror = arrangement.score(bone.shape * (-1, 1, 1), sample, fit.tracks)
    if mirror.error <= LARGEST_ERROR and mirror.evidence > fit.evidence + CLEAR_LOG_ODDS:
        raise _mirrored(bone.name)
    if fit.error <= LARGEST_ERROR:
        return
    for factor in UNIT_RATIOS:
        if arrangement.score(bone.shape * factor, sample, fit.tracks).error <= LARGEST_ERROR:
            raise OtherUnit(bone.name, factor)
    distances = np.nan_to_num(arrangement.misfits(bone.shape, own))
    worst = [bone.markers[at] for at in np.argsort(-distances.mean(0))[:2]]
    raise InputError(
        f"Bone {bone.name}: the tracks with its markers' names do not have the CT's arrangement (fit error "
        f"{fit.error * radius(bone.shape):.3g}); {worst[0]} and {worst[1]} are farthest off"
    )


def _completed(shape: Array, tracks: Array, sample: Array, free: list[int]) -> Array:
    """Named markers place the bone, and an unnamed track that stays on another of its markers is that one."""
    lacking, tracks = np.flatnonzero(tracks == UNMATCHED), tracks.copy()
    if len(lacking) and free:
        expected = placed(shape[lacking], poses(shape, arrangement.gather(sample, tracks)))
        distances = arrangement.root_mean_square(np.moveaxis(gaps(expected, sample[:, free]), 0, -1))
        is_near = distances < LARGEST_ERROR * radius(shape)
        rows, columns = np.nonzero(is_near & (is_near.sum(0) == 1) & (is_near.sum(1, keepdims=True) == 1))
        tracks[lacking[rows]] = np.array(free)[columns]
    return tracks


def _mirrored(name: str) -> InputError:
    return InputError(
        f"Bone {name}: its CT markers are a mirror image of the tracks; it is the other side's bone, "
        "or one axis of the CT or of the calibration is reversed"
    )
