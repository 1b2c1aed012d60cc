"""From two videos and their cameras to named 3D tracks, with no clicks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.markers.calibration.refine import refine_pose
from foveate.markers.camera import Camera, triangulate
from foveate.markers.tracking.association.gap_closing import rejoin
from foveate.markers.tracking.association.grow import grow_trails
from foveate.markers.tracking.association.unmatched import adopt_orphans
from foveate.markers.tracking.clip import Clip
from foveate.markers.tracking.detection.finder import Finder, log_odds
from foveate.markers.tracking.detection.search import find_spots
from foveate.markers.tracking.detection.spots import LASTING, NONE, Spots
from foveate.markers.tracking.draft import Draft
from foveate.markers.tracking.names import names_from_trial, numbered, same_tracks
from foveate.markers.tracking.quality.checks import check_calibration, check_sizes, measure_rig
from foveate.markers.tracking.quality.doubts import double_worries, list_doubts, pairing_worries, untracked
from foveate.markers.tracking.quality.filtering import sift
from foveate.markers.tracking.refinement.constraints import hold_to_pins
from foveate.markers.tracking.refinement.fill import fill_gaps
from foveate.markers.tracking.refinement.refit import revisit
from foveate.markers.tracking.rig import Rig
from foveate.markers.tracking.settings import NamedPoints, TrackResult, TrackSettings
from foveate.markers.tracking.stretches import track_stretches
from foveate.markers.tracks import Source, Tracks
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
    detector: Detector | None = None,
    fixed: Tracks | None = None,
    progress: Progress = SILENT,
    watch: Callable[[Snapshot], None] | None = None,
    names_from: NamedPoints | None = None,
) -> TrackResult:
    """Track every marker that both videos show. Raises InputError if the cameras do not fit them.

    Without a `detector`, one is trained on the videos while `watch` looks on. Of `fixed`, the tracks
    of an earlier run, the names and the points set or deleted by hand are kept.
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
            return track(videos, cameras, own, detector, kept, progress)

        return track_stretches(one, clip.stretches, cameras, kept.names, names_from, progress)
    finders = in_parallel(
        lambda view: Finder.learn(detector.for_view(view), settings.threshold, clip.views[view]), range(2)
    )

    spots = find_spots(finders, progress.part(0, 0.65))
    rig, notes = _calibrate(spots, clip, cameras, settings)
    draft, spots = _identify(spots, clip, finders, rig, progress.part(0.65, 0.8))
    revisit(draft, spots, clip, finders, rig, progress.part(0.8, 0.95))
    draft, remarks = _keep_markers(draft, spots, clip, finders[0].detector.threshold, settings)
    notes += remarks

    names: list[str | None] = [None] * draft.markers
    if fixed is not None and fixed.names:
        draft, names, pins, earlier = _continue(draft, fixed, clip, spots.diameter)
        hold_to_pins(draft, pins, earlier, spots, clip, finders, rig, progress.part(0.95, 0.96))
        _delete_as_before(draft, fixed, clip)
    elif names_from is not None:
        names, note = names_from_trial(names_from, draft.points(rig) / rig.pixels_per_unit)
        notes.append(note)
    if settings.refine_cameras:
        rig, note = _refine(draft, rig)
        notes.append(note)
    fill_gaps(draft, clip, rig, spots.diameter, progress.part(0.96, 1))
    others = names_from.names if names_from else []
    tracks = _finish(draft, numbered(names, others), len(videos[0]), clip, rig, spots.diameter)
    return TrackResult(tracks, list(rig.cameras), detector, [_summary(tracks, clip, detector), *notes])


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
        return train_detector(clip.views, chosen, progress, watch)
    if first_run:
        check_reuse(given, clip.views, chosen, progress)
    return given


def _keep_markers(
    draft: Draft, spots: Spots, clip: Clip, threshold: float, settings: TrackSettings
) -> tuple[Draft, list[str]]:
    """The tracks that are markers, and notes on what seems to be left out."""
    least_odds = float(log_odds(np.array(threshold)))
    draft = sift(draft, spots, least_odds, settings.threshold is not None, settings.markers)
    if not draft.markers:
        raise _no_markers(clip)
    if settings.markers:
        short = f"Only {draft.markers} of the {settings.markers} markers were found in both views."
        return draft, [short] if draft.markers < settings.markers else []
    notes = [
        f"{view.name} also shows about {left} marker-like spot{'s' * (left > 1)} with no track."
        for view, left in zip(clip.views, untracked(draft, spots), strict=True)
        if left
    ]
    if len(clip) < LASTING and (draft.picks == NONE).any():
        notes.append(
            "The clip is short and some markers are faint in it, so others may have no track. "
            "Check their number, or track more frames."
        )
    return draft, notes


def _no_markers(clip: Clip) -> InputError:
    return InputError(f"{clip.name}: no markers were found that both videos show.")


def _calibrate(
    spots: Spots, clip: Clip, cameras: Sequence[Camera], settings: TrackSettings
) -> tuple[Rig, list[str]]:
    for index, view in enumerate(clip.views):
        if not len(spots.rows[spots.of_view(index)]):
            raise InputError(f"{view.name}: no markers were found.")
    cameras, fit, notes = check_calibration(
        spots, clip.views, cameras, settings.offset, settings.refine_cameras, dlt_origin=settings.dlt_origin
    )
    if settings.refine_cameras:
        notes.append(f"With the cameras as given, the best-matched markers were {fit.error:.2f} px off.")
        for lenient in (True, True, False):  # A better pose matches more chains rightly.
            cameras = refine_pose(cameras, fit.pixels.astype(float)).cameras
            cameras, fit, _ = check_calibration(spots, clip.views, cameras, settings.offset, lenient)
    return measure_rig(spots, cameras, fit), notes


def _refine(draft: Draft, rig: Rig) -> tuple[Rig, str]:
    refined = refine_pose(rig.cameras, draft.pixels[draft.measured.all(axis=2)])
    note = (
        f"The second camera's pose was refined, to a median reprojection error of {refined.after_px:.2f} px."
    )
    return replace(rig, cameras=refined.cameras), note


def _identify(
    spots: Spots, clip: Clip, finders: Sequence[Finder], rig: Rig, progress: Progress
) -> tuple[Draft, Spots]:
    trails, contested = grow_trails(spots, rig, progress.part(0, 0.7))
    if not trails:
        raise _no_markers(clip)
    trails, contested, spots = adopt_orphans(trails, contested, spots, finders, rig, progress.part(0.7, 0.8))
    draft = rejoin(trails, spots, rig.ideal_spots(spots), rig, progress.part(0.8, 1))
    draft.worries += [*pairing_worries(draft, spots, contested), *double_worries(draft, spots)]
    if (left := min(untracked(draft, spots))) > 2 * (draft.source > 0).all(axis=2).sum() / len(clip) + 1:
        raise InputError(
            f"{clip.name}: the calibration does not fit these videos. Each shows {left} or more markers "
            "that have no partner in the other. Are they of one trial, and in step?"
        )
    return draft, spots


def _continue(
    draft: Draft, fixed: Tracks, clip: Clip, diameter: float
) -> tuple[Draft, list[str | None], Array, Array]:
    """The draft with the earlier markers first, the names, the points set by hand, and the earlier points."""
    rows = slice(clip.frames.start, clip.frames.stop)
    successors = same_tracks(fixed.points2d[rows], draft.pixels, diameter)
    new = [marker for marker in range(draft.markers) if marker not in successors]
    added = [(0, 0), (0, len(new)), (0, 0), (0, 0)]
    earlier = np.pad(fixed.points2d[rows], added, constant_values=np.nan)
    pins = np.where(np.pad(fixed.source[rows, ..., None] == Source.MANUAL, added), earlier, np.nan)
    return draft.select([*successors, *new]), [*fixed.names, *[None] * len(new)], pins, earlier


def _delete_as_before(draft: Draft, fixed: Tracks, clip: Clip) -> None:
    deleted = np.nonzero(fixed.source[clip.frames.start : clip.frames.stop] == Source.DELETED)
    draft.pixels[deleted], draft.source[deleted] = np.nan, Source.DELETED


def _finish(draft: Draft, names: list[str], frames: int, clip: Clip, rig: Rig, diameter: float) -> Tracks:
    used = [marker for marker in range(draft.markers) if draft.source[:, marker].any()]
    if len(used) < draft.markers:
        draft, names = draft.select([*used]), [names[marker] for marker in used]
    tracks, rows = Tracks.empty(frames, names), slice(clip.frames.start, clip.frames.stop)
    tracks.points2d[rows], tracks.source[rows] = draft.pixels, draft.source
    tracks.points3d[rows], tracks.error[rows] = triangulate(rig.cameras, draft.pixels)
    tracks.doubts = list_doubts(draft, names, tracks.error[rows], clip, rig, diameter)
    return tracks


def _summary(tracks: Tracks, clip: Clip, detector: Detector) -> str:
    seen = (tracks.source == Source.SEEN).all(axis=2)
    marker, share = detector.appearance, seen.sum() / len(clip) / len(tracks.names)
    return (
        f"Tracked {len(tracks.names)} {'bright' if marker.bright else 'dark'} markers about "
        f"{marker.visible_width:.1f} px wide over {len(clip)} frame{'s' * (len(clip) > 1)}. "
        f"{share:.1%} of their positions were seen in both views, with a mean reprojection error of "
        f"{tracks.error[seen].sum() / max(seen.sum(), 1):.2f} px."
    )
