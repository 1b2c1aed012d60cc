"""Lists the stretches of the finished tracks that a person should look at."""

from __future__ import annotations

import logging
from collections.abc import Iterator

import numpy as np

from foveate.arrays import Array
from foveate.markers.tracking.association.motion import runs
from foveate.markers.tracking.clip import Clip
from foveate.markers.tracking.detection.spots import NONE, Spots
from foveate.markers.tracking.draft import Draft, Worry
from foveate.markers.tracking.rig import Rig
from foveate.markers.tracks import EVERY_MARKER, Doubt, Source

log = logging.getLogger(__name__)

LONG_FILL = 5  # frames
NEAR_BORDER = 3.0  # diameters within which a marker may simply leave the picture
SUSPECT_ERROR = 0.1  # diameters
SPARE_WEIGHT = 0.6  # of a marker
SAME_EPISODE = 5  # frames


def _episodes(flags: Array) -> list[range]:
    """The runs of `flags`, with those that follow closely taken as one."""
    episodes: list[range] = []
    for run in runs(flags):
        joined = episodes and run.start - episodes[-1].stop <= SAME_EPISODE
        episodes.append(range(episodes.pop().start, run.stop) if joined else run)
    return episodes


def double_worries(draft: Draft, spots: Spots) -> Iterator[Worry]:
    """A spot that is darker than the tracks on it explain holds something else, which pulls its centre."""
    picked = draft.picks != NONE
    too_dark = spots.weight > np.bincount(draft.picks[picked], minlength=len(spots)) + SPARE_WEIGHT
    for marker in range(draft.markers):
        heavy = too_dark[draft.picks[:, marker]] & picked[:, marker]
        # Two markers that touch in the body are one spot in both views.
        if heavy.all(axis=1).mean() > 0.5:
            yield Worry(marker, range(spots.frames), "as dark as two markers in both views, so it may be two")
            continue
        for run in _episodes(heavy.any(axis=1)):
            if heavy[run].any(axis=1).sum() >= LONG_FILL:
                yield Worry(
                    marker, run, "overlaps a wire or a marker with no track, so its centre may be off"
                )


def untracked(draft: Draft, spots: Spots) -> list[int]:
    """For each view, how many markers it shows in the usual frame that no track explains."""
    left = spots.unexplained(draft.picks)
    return [round(left[spots.of_view(view)].sum() / spots.frames) for view in range(2)]


def split_worries(draft: Draft) -> Iterator[Worry]:
    """Two tracks that are never seen at once may be one marker, which was not recognised after hiding."""
    seen = (draft.source != Source.MISSING).all(axis=2).astype(np.float32)
    together = seen.T @ seen
    for marker, count in enumerate(np.diag(together)):
        frames = np.flatnonzero(seen[:, marker])
        for other in np.flatnonzero((together[marker] == 0) & (np.diag(together) >= count) & (count > 0))[:1]:
            reason = "it is never seen together with {other}, so the two may be one marker"
            yield Worry(marker, range(frames[0], frames[-1] + 1), reason, int(other))


def _gaps(draft: Draft, marker: int, lost: Array, clip: Clip, diameter: float) -> Iterator[Worry]:
    """`lost` are the frames in which the marker has no 3D point."""
    source, pixels = draft.source[:, marker], draft.pixels[:, marker]
    by_user = (source == Source.DELETED).any(axis=1)
    for gap in runs(lost & ~by_user):
        edges = pixels[[t for t in (gap.start - 1, gap.stop) if 0 <= t < len(source)]]
        inside = [
            view.holds(edges[:, index], NEAR_BORDER * diameter) for index, view in enumerate(clip.views)
        ]
        if np.all(inside, axis=0).any() or not len(edges):
            one_view = draft.measured[gap.start : gap.stop, marker].any(axis=1).mean() > 0.5
            what = "seen in one view only" if one_view else "not found"
            yield Worry(marker, gap, f"{what}, and the other markers' motion does not tell where it is")
    for gap in _episodes((source == Source.FILLED).any(axis=1) & ~by_user):
        filled = (source[gap.start : gap.stop] == Source.FILLED).any(axis=1).sum()
        if filled >= LONG_FILL:
            yield Worry(
                marker, gap, f"hidden or overlapped in {filled} frames, and filled from the others' motion"
            )


def _misfits(errors: Array, marker: int, rig: Rig, diameter: float) -> Iterator[Worry]:
    for run in _episodes(errors > max(SUSPECT_ERROR * diameter, 2.5 * rig.tolerance)):
        worst = np.nanmax(errors[run.start : run.stop])
        yield Worry(marker, run, f"the two views disagree by up to {worst:.1f} px")


def list_doubts(
    draft: Draft, names: list[str], errors: Array, clip: Clip, rig: Rig, diameter: float
) -> list[Doubt]:
    """In order of time, with frames counted as in the first video. `errors` are the reprojection errors."""
    by_hand = (draft.source == Source.MANUAL).any(axis=2)
    worries = [
        worry
        for worry in [*draft.worries, *split_worries(draft)]
        if worry.marker == NONE or not by_hand[worry.frames, worry.marker].any()
    ]
    blank = np.asarray(np.isnan(errors).all(axis=1)) & (draft.markers > 1)
    worries += [Worry(NONE, gap, "no marker is seen by both cameras at once") for gap in runs(blank)]
    for marker in range(draft.markers):
        worries += [
            *(
                gap
                for gap in _gaps(draft, marker, np.isnan(errors[:, marker]), clip, diameter)
                if not blank[gap.frames].all()
            ),
            *_misfits(errors[:, marker], marker, rig, diameter),
        ]
    log.info("%d stretches are in doubt", len(set(worries)))
    doubts = (
        Doubt(
            [*names, EVERY_MARKER][marker],
            clip.frames[at[0]],
            clip.frames[at[-1]],
            reason.format(other=[*names, "another marker"][other]),
        )
        for marker, at, reason, other in worries
    )
    return sorted(set(doubts), key=lambda doubt: (doubt.first, doubt.marker, doubt.reason))
