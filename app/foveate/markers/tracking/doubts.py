"""Lists the stretches of the finished tracks that a person should look at."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from foveate.arrays import Array
from foveate.markers.tracking.clip import Clip
from foveate.markers.tracking.draft import Draft, Worry
from foveate.markers.tracking.motion import runs
from foveate.markers.tracking.rig import Rig
from foveate.markers.tracking.spots import Spots
from foveate.markers.tracks import Doubt, Source

LONG_FILL = 5  # frames
NEAR_BORDER = 3.0  # diameters within which a marker may simply leave the picture
LEAST_SUSPECT_PX = 0.5


def pairing_worries(draft: Draft, spots: Spots, contested: list[Array]) -> Iterator[Worry]:
    """`contested` holds runs of spots that another partner fits as well."""
    doubtful = np.zeros(len(spots) + 1, bool)  # The last answers for the pick NONE.
    for picks in contested:
        doubtful[picks] = True
    reason = "another marker lies on the same epipolar line, so the two views may be paired wrongly"
    for marker in range(draft.markers):
        for run in runs(doubtful[draft.picks[:, marker, 0]] | doubtful[draft.picks[:, marker, 1]]):
            yield Worry(marker, run, reason)


def _gaps(draft: Draft, marker: int, clip: Clip, diameter: float) -> Iterator[Worry]:
    source, pixels = draft.source[:, marker], draft.pixels[:, marker]
    by_user = (source == Source.DELETED).any(axis=1)
    for gap in runs((source == Source.MISSING).any(axis=1) & ~by_user):
        edges = pixels[[t for t in (gap.start - 1, gap.stop) if 0 <= t < len(source)]]
        inside = [
            view.holds(edges[:, index], NEAR_BORDER * diameter) for index, view in enumerate(clip.views)
        ]
        if np.all(inside, axis=0).any() or not len(edges):
            one_view = draft.measured[gap.start : gap.stop, marker].any(axis=1).mean() > 0.5
            what = "seen in one view only" if one_view else "not found"
            yield Worry(marker, gap, f"{what}, and the other markers' motion does not tell where it is")
    for gap in runs((source == Source.FILLED).any(axis=1) & ~by_user):
        if len(gap) >= LONG_FILL:
            yield Worry(
                marker, gap, f"hidden or overlapped for {len(gap)} frames, and filled from the others' motion"
            )


def _misfits(errors: Array, marker: int, rig: Rig) -> Iterator[Worry]:
    for run in runs(errors > max(LEAST_SUSPECT_PX, 2.5 * rig.tolerance)):
        worst = errors[run.start : run.stop].max()
        yield Worry(marker, run, f"the two views disagree by up to {worst:.1f} px")


def list_doubts(
    draft: Draft, names: list[str], errors: Array, clip: Clip, rig: Rig, diameter: float
) -> list[Doubt]:
    """In order of time, with frames counted as in the first video. `errors` are the reprojection errors."""
    by_hand = (draft.source == Source.MANUAL).any(axis=2)
    worries = [worry for worry in draft.worries if not by_hand[worry.frames, worry.marker].any()]
    for marker in range(draft.markers):
        worries += [*_gaps(draft, marker, clip, diameter), *_misfits(errors[:, marker], marker, rig)]
    doubts = (
        Doubt(names[marker], clip.frames[at[0]], clip.frames[at[-1]], reason)
        for marker, at, reason in worries
    )
    return sorted(set(doubts), key=lambda doubt: (doubt.first, doubt.marker, doubt.reason))
