"""How the list of doubtful places follows edits, and how to walk through it."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from foveate.arrays import Array
from foveate.markers.tracking.association.motion import runs
from foveate.markers.tracks import Doubt, Source, Tracks

JUMP, STEPS_COMPARED = 4, 3  # times the usual step among so many on either side
LEAST_ERROR_PX, LEAST_JUMP_PX = 1.0, 4.0
UNUSUAL_ERROR = 4  # times the median
DISAGREE, JUMPS = "the two views disagree", "it jumps"  # how the reasons begin that points alone give


def reassigned(doubts: Iterable[Doubt], frames: range, owners: Mapping[str, str | None]) -> list[Doubt]:
    """Within `frames`, each doubt of a marker in `owners` passes to another marker, or to None and ends."""
    return [piece for doubt in doubts for piece in _pieces(doubt, frames, owners)]


def _pieces(doubt: Doubt, frames: range, owners: Mapping[str, str | None]) -> Iterator[Doubt]:
    first, last = max(doubt.first, frames.start), min(doubt.last, frames.stop - 1)
    if doubt.marker not in owners or first > last:
        yield doubt
        return
    if doubt.first < first:
        yield replace(doubt, last=first - 1)
    if (owner := owners[doubt.marker]) is not None:
        yield replace(doubt, marker=owner, first=first, last=last)
    if last < doubt.last:
        yield replace(doubt, first=last + 1)


def doubts_of(tracks: Tracks, least_error: float = LEAST_ERROR_PX) -> list[Doubt]:
    """What points betray by themselves: views that disagree, and sudden jumps as at a swap."""
    steps = np.fmax(*np.linalg.norm(np.diff(tracks.points2d, axis=0), axis=-1).transpose(2, 0, 1))
    doubts = []
    for marker, name in enumerate(tracks.names):
        errors, step = tracks.error[:, marker], steps[:, marker]
        for run in runs(errors > least_error):
            worst = errors[run.start : run.stop].max()
            doubts.append(Doubt(name, run[0], run[-1], f"{DISAGREE} by up to {worst:.1f} px"))
        for run in runs((step > JUMP * _usual_steps(step)) & (step > LEAST_JUMP_PX)):
            # Two steps in a row lead to one stray point and back.
            reason = f"{JUMPS} by {step[run.start : run.stop].max():.0f} px, as at a swap"
            doubts.append(Doubt(name, run[0] + 1, max(run[-1], run[0] + 1), reason))
    return doubts


def _usual_steps(steps: Array) -> Array:
    """The second longest of the steps round each, so that a stray point's two do not hide each other."""
    padded = np.pad(np.nan_to_num(steps, nan=-1), STEPS_COMPARED, constant_values=-1)
    offsets = np.delete(np.arange(2 * STEPS_COMPARED + 1), STEPS_COMPARED)
    second, longest = np.sort(padded[np.arange(len(steps))[:, None] + offsets], axis=1)[:, -2:].T
    return np.where(second >= 0, second, np.where(longest >= 0, longest, np.inf))


def unusual_error(tracks: Tracks) -> float:
    """The reprojection error that stands out among these tracks', whose calibration may be a little off."""
    errors = tracks.error[:: len(tracks.error) // 200 + 1]
    usual = float(np.median(errors[np.isfinite(errors)])) if np.isfinite(errors).any() else 0.0
    return float(np.clip(UNUSUAL_ERROR * usual, LEAST_ERROR_PX, UNUSUAL_ERROR * LEAST_ERROR_PX))


def rechecked(
    doubts: Iterable[Doubt],
    tracks: Tracks,
    frames: range,
    dismissed: Collection[Doubt],
    least_error: float,
    start: int = 0,
) -> list[Doubt]:
    """`doubts`, with what the points of `tracks` now betray in `frames`. Its first row is frame `start`."""
    found = [replace(d, first=d.first + start, last=d.last + start) for d in doubts_of(tracks, least_error)]
    found = [each for each in found if each.first < frames.stop and each.last >= frames.start]
    kept: list[Doubt] = []
    for doubt in doubts:
        pieces = [doubt]
        if doubt.reason.startswith((DISAGREE, JUMPS)):
            pieces = reassigned(pieces, frames, dict.fromkeys(tracks.names))
            for new in found:
                if doubt.reason.startswith(DISAGREE) == new.reason.startswith(DISAGREE):
                    pieces = reassigned(pieces, range(new.first, new.last + 1), {new.marker: None})
        kept += pieces
    # Where the views disagree, a jump is no news.
    astray = [each for each in found if each.reason.startswith(DISAGREE)]
    return kept + [
        each
        for each in found
        if each not in dismissed and (each in astray or not any(_adjoin(each, other) for other in astray))
    ]


def doubts_of_hand_edits(tracks: Tracks, known: Collection[Doubt]) -> list[Doubt]:
    """What points set by hand betray, and no doubt `known` covers. A run takes them on trust."""
    by_hand = (tracks.source == Source.MANUAL).any(axis=2)
    found = rechecked([], tracks, range(len(by_hand)), (), unusual_error(tracks)) if by_hand.any() else []
    return [
        doubt
        for doubt in found
        if by_hand[max(doubt.first - 1, 0) : doubt.last + 1, tracks.names.index(doubt.marker)].any()
        and not any(_adjoin(doubt, other) for other in known)
    ]


def _adjoin(one: Doubt, other: Doubt) -> bool:
    return one.marker == other.marker and one.first <= other.last + 1 and other.first <= one.last + 1


def markers_in(doubt: Doubt, tracks: Tracks) -> list[str]:
    """A doubt that names no marker is about whole frames."""
    return [doubt.marker] if doubt.marker in tracks.names else tracks.names


def in_order(doubts: Iterable[Doubt], hidden: Collection[str] = ()) -> list[Doubt]:
    return sorted((doubt for doubt in doubts if doubt.marker not in hidden), key=_place)


def next_doubt(ordered: list[Doubt], frame: int, shown: Doubt | None, step: int = 1) -> Doubt | None:
    """The doubt after (or, with `step` -1, before) the one `shown`, or else `frame`. It wraps round."""
    if not ordered:
        return None
    if shown in ordered and shown.first <= frame <= shown.last:
        return ordered[(ordered.index(shown) + step) % len(ordered)]
    earlier = sum(doubt.first < frame for doubt in ordered)
    return ordered[(earlier if step > 0 else earlier - 1) % len(ordered)]


def _place(doubt: Doubt) -> tuple[int, str, int, str]:
    return doubt.first, doubt.marker, doubt.last, doubt.reason
