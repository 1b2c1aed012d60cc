"""From two videos and their cameras to named 3D tracks, with no clicks."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from foveate.errors import InputError
from foveate.markers.calibration.refine import refine_pose
from foveate.markers.camera import Camera, triangulate
from foveate.markers.tracking.alignment.calibrate import calibrate
from foveate.markers.tracking.alignment.remarks import alignment_doubts, alignment_notes
from foveate.markers.tracking.alignment.retime import retime
from foveate.markers.tracking.association.grow import grow_tracklets
from foveate.markers.tracking.association.unmatched import match_unmatched
from foveate.markers.tracking.clip import Clip
from foveate.markers.tracking.detection.finder import Finder, log_odds
from foveate.markers.tracking.detection.search import find_spots
from foveate.markers.tracking.detection.spots import LASTING, NONE, Spots
from foveate.markers.tracking.draft import Draft, Worry
from foveate.markers.tracking.identity.identify import identify
from foveate.markers.tracking.names import in_order_of, names_from_trial, numbered
from foveate.markers.tracking.quality.checks import check_sizes
from foveate.markers.tracking.quality.doubts import double_worries, list_doubts, untracked
from foveate.markers.tracking.quality.filtering import rejections
from foveate.markers.tracking.quality.pairing import pairing_worries
from foveate.markers.tracking.refinement.constraints import continue_tracks, named_tracks
from foveate.markers.tracking.refinement.fill import fill_gaps
from foveate.markers.tracking.refinement.refit import refit
from foveate.markers.tracking.rig import Rig
from foveate.markers.tracking.settings import NamedPoints, TrackResult, TrackSettings
from foveate.markers.tracking.stretches import track_stretches
from foveate.markers.tracks import Doubt, Source, Tracks
from foveate.markers.video import Video, for_offset
from foveate.progress import SILENT, Progress
from foveate.threads import in_parallel

if TYPE_CHECKING:
    from foveate.markers.detection.detector import Detector
    from foveate.nets.watch import Snapshot

TRAINING_IN_FRAMES = 600  # training takes about as long as tracking this many frames


def track(
    videos: Sequence[Video],
    cameras: Sequence[Camera],
    settings: TrackSettings = TrackSettings(),  # noqa: B008
    *,
    detector: Detector | None = None,
    fixed: Tracks | None = None,
    progress: Progress = SILENT,
    watch: Callable[[Snapshot], None] | None = None,
    names_from: NamedPoints | None = None,
) -> TrackResult:
    """Track every marker that both videos show. Raises InputError if the cameras do not fit them.

    Without a `detector`, one is trained on the videos while `watch` looks on. Of `fixed`, the tracks
    of an earlier run, the names and the points set or deleted by hand are kept. If `progress` is told
    to finish early, the frames searched so far are tracked.
    """
    check_sizes(videos, cameras)
    videos = for_offset(videos, settings.offset)
    clip = Clip.of(videos, settings)
    share = 0.01 if detector else TRAINING_IN_FRAMES / (TRAINING_IN_FRAMES + len(clip))
    detector = _detector_for(clip, settings, detector, fixed is None, progress.part(0, share), watch)
    progress = progress.part(share, 1)
    if len(clip.stretches) > 1:
        kept = fixed or Tracks.empty(len(videos[0]), [])

        def one(frames: range, cameras: Sequence[Camera], progress: Progress) -> TrackResult:
            own = replace(settings, frames=(frames.start, frames.stop))
            return track(videos, cameras, own, detector=detector, fixed=kept, progress=progress)

        return track_stretches(one, clip.stretches, cameras, kept.names, names_from, progress)
    finders = in_parallel(
        lambda view: Finder.learn(detector.for_view(view), settings.threshold, clip.views[view]), range(2)
    )
    recorded, notes = find_spots(finders, progress.part(0, 0.65)), []
    if recorded.frames < len(clip):
        clip = Clip.of(videos, replace(settings, frames=(clip.frames.start, clip.frames[recorded.frames])))
        finders = [replace(finder, view=view) for finder, view in zip(finders, clip.views, strict=True)]
        notes.append(
            f"Tracking was stopped early, so only frames {clip.frames[0]} to {clip.frames[-1]} have tracks."
        )

    rig, estimate, remarks = calibrate(recorded, clip, cameras, settings)
    notes += [*remarks, *alignment_notes(estimate, clip.frames, settings.offset)]
    draft, spots = _associate(recorded, clip, finders, rig, progress.part(0.65, 0.8))
    refit(draft, spots, clip, finders, rig, progress.part(0.8, 0.95))
    least_odds = float(log_odds(np.array(finders[0].detector.threshold)))
    reasons = rejections(draft, spots, least_odds, settings, named_tracks(draft, fixed, clip, spots.diameter))
    rejected = _rejected(draft, reasons, len(videos[0]), clip, rig)
    draft = draft.select(draft.top_down([marker for marker, reason in enumerate(reasons) if not reason]))
    if not draft.markers:
        raise _no_markers(clip)
    notes += _left_out(draft, rejected, spots, clip, settings)

    names: list[str | None] = [None] * draft.markers
    if fixed is not None and fixed.names:
        draft, names = continue_tracks(draft, fixed, recorded, clip, finders, rig, progress.part(0.95, 0.96))
        names_from = None
    elif names_from is not None:
        names, note = names_from_trial(names_from, draft.points(rig) / rig.pixels_per_unit)
        notes.append(note)
    if settings.refine_cameras:
        rig, note = _refine(draft, rig)
        notes.append(note)
    fill_gaps(draft, clip, rig, spots.diameter, progress.part(0.96, 1))
    draft.worries += [Worry(NONE, *doubt) for doubt in alignment_doubts(estimate, draft.measured_pixels)]
    others = names_from.names if names_from else []
    tracks = _finish(draft, numbered(names, others), len(videos[0]), clip, rig, spots.diameter)
    notes.insert(0, _summary(tracks, clip, detector))
    return TrackResult(in_order_of(others, tracks), list(rig.cameras), detector, notes, rejected, clip.frames)


def _detector_for(
    clip: Clip,
    settings: TrackSettings,
    given: Detector | None,
    first_run: bool,
    progress: Progress,
    watch: Callable[[Snapshot], None] | None,
) -> Detector:
    from foveate.markers.detection.settings import DetectorSettings
    from foveate.markers.detection.training import check_reuse, train_detector

    chosen = DetectorSettings(
        diameter=settings.diameter, markers=settings.markers, regions=settings.regions, seed=settings.seed
    )
    if given is None:
        trained = train_detector(clip.views, chosen, progress, watch)
        progress.finish_early.clear()  # It ended the training, and may now end the search.
        return trained
    if first_run:
        check_reuse(given, clip.views, chosen, progress)
    return given


def _rejected(draft: Draft, reasons: list[str], frames: int, clip: Clip, rig: Rig) -> Tracks:
    """The tracks that have a reason against them, each with that as its one doubt."""
    markers = draft.top_down([marker for marker, reason in enumerate(reasons) if reason])
    tracks = _as_tracks(
        draft.select(markers), [f"rejected{n + 1}" for n in range(len(markers))], frames, clip, rig
    )
    for name, marker in zip(tracks.names, markers, strict=True):
        first, last = np.flatnonzero(draft.source[:, marker].any(axis=1))[[0, -1]]
        tracks.doubts.append(Doubt(name, clip.frames[first], clip.frames[last], reasons[marker]))
    return tracks


def _left_out(
    draft: Draft, rejected: Tracks, spots: Spots, clip: Clip, settings: TrackSettings
) -> Iterator[str]:
    if count := len(rejected.names):
        tracks = "1 track was" if count == 1 else f"{count} tracks were"
        yield f"{tracks} rejected. To see why, or to restore, choose Tracking ▸ Rejected tracks."
    if settings.markers:
        if draft.markers < settings.markers:
            yield f"Only {draft.markers} of the {settings.markers} markers were found in both views."
        return
    for view, left in zip(clip.views, untracked(draft, spots), strict=True):
        if left:
            yield f"{view.name} also shows about {left} marker-like spot{'s' * (left > 1)} with no track."
    if len(clip) < LASTING and (draft.picks == NONE).any():
        yield (
            "The clip is short and some markers are faint in it, so others may have no track. "
            "Check their number, or track more frames."
        )


def _no_markers(clip: Clip) -> InputError:
    return InputError(f"{clip.name}: no markers were found that both videos show.")


def _refine(draft: Draft, rig: Rig) -> tuple[Rig, str]:
    refined = refine_pose(rig.cameras, rig.alignment.aligned(draft.measured_pixels))
    note = (
        f"The second camera's pose was refined, to a median reprojection error of {refined.after_px:.2f} px."
    )
    return replace(rig, cameras=refined.cameras), note


def _associate(
    recorded: Spots, clip: Clip, finders: Sequence[Finder], rig: Rig, progress: Progress
) -> tuple[Draft, Spots]:
    """The tracks, and the spots that they pick from, which are aligned in time and pose."""
    spots, origin = retime(recorded, rig.alignment)
    tracklets = grow_tracklets(spots, rig, progress.part(0, 0.6))
    if not tracklets:
        raise _no_markers(clip)
    tracklets, spots, moved = match_unmatched(tracklets, spots, finders, rig, progress.part(0.6, 0.7))
    draft = identify(tracklets, spots, rig, progress.part(0.7, 1))
    draft.worries += [*pairing_worries(draft, spots, rig), *double_worries(draft, spots)]
    if (left := min(untracked(draft, spots))) > 2 * (draft.source > 0).all(axis=2).sum() / len(clip) + 1:
        raise InputError(
            f"{clip.name}: the calibration does not fit these videos. Each shows {left} or more markers "
            "that have no partner in the other. Are they of one trial, and in step?"
        )
    points, second = spots.points.copy(), spots.of_view(1)
    points[second] += rig.alignment.shift[spots.frame[second]]
    points[moved] = recorded.points[origin]
    return draft.as_recorded(points, rig.alignment), spots


def _as_tracks(draft: Draft, names: list[str], frames: int, clip: Clip, rig: Rig) -> Tracks:
    tracks, rows = Tracks.empty(frames, names), slice(clip.frames.start, clip.frames.stop)
    tracks.points2d[rows], tracks.source[rows] = draft.pixels, draft.source
    tracks.points3d[rows], tracks.error[rows] = triangulate(rig.cameras, rig.alignment.aligned(draft.pixels))
    tracks.alignment = rig.alignment.within(frames, clip.frames)
    return tracks


def _finish(draft: Draft, names: list[str], frames: int, clip: Clip, rig: Rig, diameter: float) -> Tracks:
    used = [marker for marker in range(draft.markers) if draft.source[:, marker].any()]
    if len(used) < draft.markers:
        draft, names = draft.select(used), [names[marker] for marker in used]
    tracks = _as_tracks(draft, names, frames, clip, rig)
    tracks.doubts = list_doubts(
        draft, names, tracks.error[clip.frames.start : clip.frames.stop], clip, rig, diameter
    )
    return tracks


def _summary(tracks: Tracks, clip: Clip, detector: Detector) -> str:
    seen = (tracks.source == Source.SEEN).all(axis=2)
    share = seen.sum() / len(clip) / len(tracks.names)
    return (
        f"Tracked {len(tracks.names)} {detector.appearance.kind} "
        f"over {len(clip)} frame{'s' * (len(clip) > 1)}. "
        f"{share:.1%} of their positions were seen in both views, with a mean reprojection error of "
        f"{np.nansum(tracks.error[seen]) / max(seen.sum(), 1):.2f} px."
    )
