"""How the list of doubtful places follows edits, and how to walk through it."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from foveate.markers.tracking.association.motion import runs
from foveate.markers.tracks import Doubt, Tracks

JUMP = 4  # times the steps before and after
LEAST_ERROR_PX, LEAST_JUMP_PX = 1.0, 4.0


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


def doubts_of(tracks: Tracks) -> list[Doubt]:
    """What imported points betray by themselves: views that disagree, and sudden jumps as at a swap."""
    steps = np.linalg.norm(np.diff(tracks.points2d, axis=0), axis=-1)
    doubts = []
    for marker, name in enumerate(tracks.names):
        errors = tracks.error[:, marker]
        for run in runs(errors > LEAST_ERROR_PX):
            worst = errors[run.start : run.stop].max()
            doubts.append(Doubt(name, run[0], run[-1], f"the two views disagree by up to {worst:.1f} px"))
        step = np.fmax(*steps[:, marker].T)
        around = np.fmax(np.r_[np.nan, step][:-1], np.r_[step, np.nan][1:])
        for frame in np.flatnonzero((step > JUMP * around) & (step > LEAST_JUMP_PX)).tolist():
            doubts.append(
                Doubt(name, frame + 1, frame + 1, f"it jumps by {step[frame]:.0f} px, as at a swap")
            )
    return doubts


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
